/* The limits that --report applies anew to a logged run. */
#pragma once

#include "stress/logreport/logs.h"
#include "stress/logreport/request.h"

/* Adds the reasons, and the run's findings, of --min-rate, --max-p99 and --min-bandwidth. */
void report_apply_limits(const struct report_request *request, struct run *run,
                         struct verdict *verdict);
