/* Turns surveyed flows into findings. Only the way out of a flow is traced, so only the loss on the
 * way out can name a link. The rest is put down to a host or a pair. */
#pragma once

#include "common/measure/blame.h"
#include "common/paths/hop_graph.h"

struct path_verdict {
    /* The caller sets these, and zeroes the rest. */
    struct flows flows;       /* they are the verdict's from then on */
    struct blame_input names; /* without observations */
    size_t subnet_count;
    struct loss_limit limit;

    struct flow_path *paths;
    size_t path_count;
    struct hop_graph graph;
    struct findings findings;
    bool *is_explained; /* by path: a link or switch that is to blame accounts for its loss */
    bool *is_dead;      /* by path: it ends at a link that is to blame for dropping everything */
    bool has_dead_link;
    size_t *flows_to;   /* by subnet and host */
    bool (*crosses)[2]; /* by subnet and host: it sent, or was sent, a flow of such a path */
};

/* If memory runs out, it adds a finding that says so and fails. */
void path_verdict_judge(struct path_verdict *verdict);
void path_verdict_free(struct path_verdict *verdict);
/* Whether other traffic between two hosts may have crossed a link or switch that is to blame, so
 * that its faults say nothing about them. */
bool path_verdict_explains(const struct path_verdict *verdict, size_t subnet, size_t a, size_t b);
