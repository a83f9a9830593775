/* The command line of --report. */
#pragma once

#include "common/output/verdict.h"
#include "stress/plan/bandwidth.h"

struct report_request {
    const char **names, **baseline_names; /* each list ends in NULL */
    const char **baseline_operands;       /* the names after `--baseline LOG` */
    const char *html_path, *topology_path;
    uint64_t min_rate;
    int64_t max_p99_ns;
    struct bandwidth_limit min_bandwidth;
    double max_regression; /* a percentage, or NAN */
    bool json, help;
    /* The command line leaves open which run some logs are of, so their times must be checked. */
    bool may_hold_baseline; /* of `names` */
    bool may_hold_run;      /* of `baseline_names` */
};

/* Returns false, and says why, for bad usage. Either way, call request_free. */
bool request_parse(struct report_request *request, int argc, char **argv, struct verdict *why);
void request_free(struct report_request *request);
