/* What kernel RDS calls a connection: all the links between two addresses with one ToS. */
#pragma once

#include <stdbool.h>
#include <urds_inspect.h>

#include "common/output/jsonl.h"

struct stock_connection {
    struct urds_pair_view totals; /* with the transport that was used last */
    /* One open link to represent the rest, preferably one that is up. NULL if none is open. */
    const struct urds_link_info *link;
    bool sending, connecting, connected, failed; /* each is true if any link is so */
};

/* Set the snapshot and leave the rest zero. To see only one transport, set that too. */
struct connection_cursor {
    const struct urds_snapshot *snapshot;
    enum urds_transport transport;
    size_t pair, link;
};

bool connection_next(struct connection_cursor *cursor, struct stock_connection *connection);
/* A row with the addresses, the ToS and the bytes each way. */
struct json_object *connection_row_begin(const char *type,
                                         const struct stock_connection *connection);
