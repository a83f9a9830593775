/* Hosts' clocks can be hours apart, so the logs of one run need not overlap in time. */
#pragma once

#include "stress/logreport/record.h"

/* Moves the times of each record onto the clock of the record that knows most about its run. A
 * rank that never joined a run is moved to the nearest run that missed it. Leaves the records
 * sorted by their start. */
void clocks_align(struct record *records, size_t count, struct budget *budget);
