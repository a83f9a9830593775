/* What kernel RDS calls a connection: all the links between two addresses with one ToS. */
#pragma once

#include <stdbool.h>
#include <urds_inspect.h>

#include "common/output/jsonl.h"

struct connection {
    struct urds_pair_view totals; /* with the transport that was used last */
    /* The open link that stands for the others, one that is up if any is; or NULL. */
    const struct urds_link_info *link;
    bool sending, connecting, connected, failed; /* whether any link is */
};

/* Zero it, and set the snapshot and, to see one transport only, that. */
struct connection_cursor {
    const struct urds_snapshot *snapshot;
    enum urds_transport transport;
    size_t pair, link;
};

bool connection_next(struct connection_cursor *cursor, struct connection *connection);
/* A row with the addresses, the ToS and the bytes each way. */
struct json_object *connection_row_begin(const char *type, const struct connection *connection);
