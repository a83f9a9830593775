/* One side of a two-host run, from the end of the handshake to the agreed verdict. */
#pragma once

#include "stress/control/control.h"
#include "stress/output/report.h"
#include "stress/plan/settings.h"

/* Returns the exit status, once the result is reported and the connection closed. */
int session_run(const struct pair_settings *options, struct control *control,
                struct run_report *report);
