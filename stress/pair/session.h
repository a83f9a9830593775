/* One side of a two-party run, from the end of the handshake to the agreed verdict. */
#pragma once

#include "stress/control/control.h"
#include "stress/options.h"
#include "stress/output/report.h"

/* Returns the exit status, once the result is reported and the connection closed. */
int session_run(const struct options *options, struct control *control, struct report *report);
