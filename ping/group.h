/* Runs that leave by one source address and transport, and so share an endpoint. */
#pragma once

#include "ping/run.h"

struct group {
    struct ping_run **runs; /* each has its route; in order of destination, with no repeats */
    size_t count;
};

int group_destination_order(const struct urds_addr *a, const struct urds_addr *b);
/* Takes each run from its route to its verdict. Groups can do so in threads of their own. */
void group_run(const struct group *group);
/* Sets answers_empty of the finished runs whose size may be why they had no reply. It takes a new
 * endpoint, because on the old links an empty ping would wait behind those that cannot pass. */
void group_probe_empty(const struct group *group);
