/* The contents of one state file after it has been read, and the sums of several. */
#pragma once

#include "rds/state/array.h"
#include "rds/state/format.h"

struct contents {
    struct state_header header;
    uint64_t inode;
    bool alive;
    struct state_counters counters;
    struct array links;    /* struct urds_link_info */
    struct array messages; /* struct urds_queued_message */
    struct array pairs;    /* struct urds_pair_view */
    struct array history;  /* struct urds_history_view */
    struct array folded;   /* uint64_t */
};

void contents_init(struct contents *contents);
void contents_free(struct contents *contents);

/* Adds the counters, pairs and history of a file to a sum. Returns 0 or -ENOMEM. */
int contents_add(struct contents *sum, const struct contents *file);
/* Merges the items of each address pair and sorts them, and sorts the history by time. */
void contents_sort(struct contents *sum);

array_order pair_order, id_order;
void pair_add(struct urds_pair_view *sum, const struct urds_pair_view *more);
