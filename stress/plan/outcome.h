/* The result of a run, as one side knows it. */
#pragma once

#include <math.h>
#include <urds.h>

#include "common/base/clock.h"
#include "common/base/histogram.h"
#include "common/paths/path_verdict.h"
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
    char port_name[80];                  /* of this side's RDMA port; empty if it used none */
    double port_rate, port_sent, port_received; /* bytes a second; the rate is 0 if unknown */
    bool port_measured;
    const struct path_verdict *paths; /* of --paths, or NULL */
};

/* The result points into the outcome. */
static inline struct port_total outcome_port_total(const struct outcome *outcome)
{
    return (struct port_total){
        .host = outcome->sides[0].host,
        .port = outcome->port_name[0] ? outcome->port_name : NULL,
        .rate = outcome->port_rate > 0 ? outcome->port_rate : NAN,
        .sent = outcome->port_measured ? outcome->port_sent : NAN,
        .received = outcome->port_measured ? outcome->port_received : NAN,
        .idle_rtt_us = NAN,
        .loaded_rtt_us =
            outcome->rtt.count ? (double)histogram_percentile(&outcome->rtt, 50) / NS_PER_US : NAN,
    };
}
