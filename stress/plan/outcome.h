/* The result of a run, as one side knows it. */
#pragma once

#include <urds.h>

#include "common/base/clock.h"
#include "common/base/histogram.h"
#include "stress/plan/judge.h"

/* A host's figures at one moment. */
struct sample {
    int64_t time_ns;
    int64_t spare_ns; /* the CPU time of a -c spinner; negative without -c */
    struct counts counts;
};

/* A run that never began has a reason in its verdict, and is otherwise all zeros. */
struct outcome {
    struct verdict verdict;
    bool cut_short;            /* a failure stopped the traffic; missing a limit does not count */
    bool stock_peer;           /* the peer is the stock tool, whose totals are never known */
    struct run_side sides[2];  /* this one first */
    size_t side_count;         /* how many sides' totals are known */
    struct sample first, last; /* the measured period; 0 if there was none */
    struct histogram rtt;
    struct urds_path path;               /* its transport is 0 if there was none */
    uint64_t slowest_task, fastest_task; /* requests answered, or served if the side sends none */
};
