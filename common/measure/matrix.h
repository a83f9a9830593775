/* The figures of each ordered pair of nodes on each subnet. A live cluster run fills the matrix as
 * it goes, and --report fills it from a log. It holds only the pairs that were tested. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MATRIX_MAX_NODES 65536U
#define MATRIX_ALL_SUBNETS SIZE_MAX

enum metric {
    METRIC_RTT,        /* of small probes on the idle fabric, in microseconds */
    METRIC_BANDWIDTH,  /* in bytes a second */
    METRIC_LOADED_RTT, /* of the same probes during the load */
    METRICS
};

/* One direction between two nodes. A figure that was not measured is NAN. */
struct matrix_pair {
    float of[METRICS];    /* the best of its tests in the last lap; the loaded one is the latest */
    float worst[METRICS]; /* of the same tests */
    const char *error;    /* why it failed, or NULL. The matrix does not own the text. */
    uint32_t lap, breaks;
    uint16_t from, to;
    uint8_t subnet;
    uint8_t tests;    /* in that lap */
    uint8_t outliers; /* a bit for each metric in which it was confirmed as an outlier */
    bool unsent;      /* of a rank's own pairs: the leader does not have these figures yet */
};

/* All zeros is an empty matrix. */
struct matrix {
    struct matrix_pair *pairs; /* in the order in which they were added */
    size_t count;
    uint32_t *index; /* a hash table of places in pairs, counted from 1 */
    size_t slots;
};

void matrix_free(struct matrix *matrix);
/* NULL if the pair was never added. */
struct matrix_pair *matrix_find(const struct matrix *matrix, size_t subnet, size_t from, size_t to);
/* Finds or adds the pair; NULL if memory runs out. Adding a pair may move all the others. */
struct matrix_pair *matrix_add(struct matrix *matrix, size_t subnet, size_t from, size_t to);

/* Adds the figures of one test. A new lap starts the pair's figures afresh, but a confirmed
 * outlier keeps those that made it one. */
void matrix_pair_add_test(struct matrix_pair *pair, uint32_t lap, const float figures[METRICS]);

/* The median over the pairs of a subnet, or of MATRIX_ALL_SUBNETS. NAN if none has the figure, or
 * memory runs out. */
double matrix_median(const struct matrix *matrix, size_t subnet, enum metric metric);

struct node_medians {
    double of[METRICS];
};

/* For each node, the medians over the pairs that it is in, in either direction. Every node of the
 * matrix must be below node_count. The caller frees the array, which is NULL without memory. */
struct node_medians *matrix_node_medians(const struct matrix *matrix, size_t subnet,
                                         size_t node_count);
