/* The output of a run with --hosts: a row for each host, and the verdict on the whole list.
 *
 * The rows are in the file's order, and --details adds the median of the responder's delay. The
 * cause and remedy go to stderr for the first 16 hosts that failed. */
#pragma once

#include "ping/run.h"

/* Returns whether every host passed. */
bool host_report_print(const struct ping_run *run);
