/* The pair matrix of a logged cluster run, with the names of its nodes and subnets. */
#pragma once

#include <json-c/json_object.h>
#include <stdint.h>

#include "common/measure/matrix.h"
#include "stress/logreport/budget.h"

#define PAIRS_MAX_SUBNETS 32U
#define PAIRS_MAX_FLAGGED 40U

/* The value of a pair's outliers if the log calls it one, but no figure is past the last limits. */
#define OUTLIER_WITHIN_LIMITS (1 << METRICS)

struct logged_node {
    char *name;
    struct json_object *entry; /* in the summary's nodes; may be NULL */
    double median[METRICS];    /* of the pairs that it is in */
    size_t pairs, outliers, failures;
    uint32_t place; /* in the order of ranks */
    bool suspect;
    bool in_failure; /* a finding that fails the run names it, as a suspect or not */
};

/* What the run judged one figure of a subnet by. NAN if it was not judged. */
struct logged_limit {
    double reference, limit;
};

struct pairs {
    struct matrix matrix;
    struct logged_node *nodes;
    size_t node_count, subnet_count;
    char *subnets[PAIRS_MAX_SUBNETS]; /* empty for pairs that name none */
    double median[METRICS], subnet_median[PAIRS_MAX_SUBNETS][METRICS];
    struct logged_limit limits[PAIRS_MAX_SUBNETS][METRICS];
    struct json_object *index;   /* from a node's name to its number */
    struct json_object *flagged; /* the first few outliers and failures, in words */
    size_t flagged_count;        /* including those that are not listed */
};

/* Adds one logged pair. The first call allocates *pairs. */
void pairs_add(struct pairs **pairs, struct json_object *pair, struct budget *budget);
/* Adds the summary's nodes and suspects, and works out the medians. The summary must outlive the
 * pairs. They stay NULL if it is not a cluster's. */
void pairs_complete(struct pairs **pairs, struct json_object *summary, struct budget *budget);
void pairs_free(struct pairs *pairs);
/* Returns subnet_count if there is none. */
size_t pairs_subnet(const struct pairs *pairs, const char *name);
/* NULL if there is none. */
const struct logged_node *pairs_find(const struct pairs *pairs, const char *name);
