/* The verdict on a run, and for a failure its cause and remedy. */
#pragma once

#include "ping/run.h"

/* Call at once after ping_setup has failed, while urds_last_error still explains it. */
void ping_diagnose_setup(struct ping_run *run);
/* Applies the limits to a finished run. */
void ping_judge(struct ping_run *run);
