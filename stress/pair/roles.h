/* The ways to take part in a two-host run. Each reports its result and returns the exit status. */
#pragma once

#include "stress/control/handshake.h"
#include "stress/output/report.h"
#include "stress/plan/settings.h"

/* Completes and checks the plan of an active side, or says what is wrong with the options. */
bool active_plan(struct stock_block *block, const struct pair_settings *options,
                 struct verdict *why);
int active_run(const struct pair_settings *options, const struct stock_block *block,
               struct run_report *report);

int passive_run(const struct pair_settings *options, struct run_report *report);
/* The same, on a listener that is already open. */
int passive_serve(const struct pair_settings *options, struct control_listener *listener,
                  struct run_report *report);

/* The active side, against a passive side in a child process. */
int local_run(const struct pair_settings *options, const struct stock_block *block,
              struct run_report *report);

/* --sweep: an active or local run for each step, until one fails. */
int sweep_run(const struct pair_settings *options, struct run_report *report);
