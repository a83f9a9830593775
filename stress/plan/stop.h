/* Why a process ended a run, and the reason that fails a run which had a planned length. */
#pragma once

#include "common/output/verdict.h"

/* A stop cause is the number of a signal, or this value, or 0 if the cause is not known. */
#define STOP_OUTPUT_LOST 255U
#define STOP_CAUSE_MAX STOP_OUTPUT_LOST

/* Adds the reason that a host or side, named by who, ended the run before its time. */
void stop_fail_early(struct verdict *verdict, const char *who, uint64_t cause, uint64_t lasted_ns,
                     uint64_t planned_ns);
