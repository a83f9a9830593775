/* The output of a run with --hosts: a row for each host, and the verdict on the whole list. */
#pragma once

#include "ping/run.h"

/* Returns whether every host passed. */
bool host_report_print(const struct ping_run *run);
