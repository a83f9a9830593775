#include "info/links/connections.h"

#include <string.h>

#include "info/view/fields.h"

static int hosts_order(const struct in6_addr *local, const struct in6_addr *peer,
                       const struct urds_pair_view *pair)
{
    return memcmp(local, &pair->local, sizeof(*local)) ?: memcmp(peer, &pair->peer, sizeof(*peer));
}

static bool is_wanted(const struct connection_cursor *cursor, unsigned transport)
{
    return cursor->transport == URDS_TRANSPORT_AUTO || transport == cursor->transport;
}

static bool same_connection(const struct urds_pair_view *a, const struct urds_pair_view *b)
{
    return hosts_order(&a->local, &a->peer, b) == 0 && a->scope_id == b->scope_id &&
           a->tos == b->tos;
}

static void add_totals(struct urds_pair_view *sum, const struct urds_pair_view *pair)
{
    if (pair->connected_ns > sum->connected_ns) {
        sum->connected_ns = pair->connected_ns;
        sum->transport = pair->transport;
    }
    if (pair->attempt_ns > sum->attempt_ns)
        sum->attempt_ns = pair->attempt_ns;
    if (pair->reset_ns >= sum->reset_ns && pair->reason != URDS_REASON_NONE) {
        sum->reset_ns = pair->reset_ns;
        sum->reason = pair->reason;
    }
    sum->sent += pair->sent;
    sum->sent_bytes += pair->sent_bytes;
    sum->received += pair->received;
    sum->received_bytes += pair->received_bytes;
    sum->attempts += pair->attempts;
    sum->resets += pair->resets;
}

static void add_link(struct stock_connection *connection, const struct urds_link_info *link)
{
    if (!connection->link || (link_is_up(link) && !link_is_up(connection->link)))
        connection->link = link;
    connection->connected |= link_is_up(link);
    connection->sending |= link_is_up(link) && link->queued;
    connection->connecting |= link->state == URDS_LINK_CONNECTING;
    connection->failed |= link->state == URDS_LINK_DOWN && link->reason != URDS_REASON_NONE;
}

/* Links and pairs are both in order of their hosts, so the cursor only moves forward. */
static void add_links(struct connection_cursor *cursor, struct stock_connection *connection)
{
    const struct urds_pair_view *pair = &connection->totals;
    const struct urds_link_view *view;

    for (size_t i = cursor->link; (view = urds_snapshot_link(cursor->snapshot, i)); i++) {
        const struct urds_link_info *link = &view->info;
        int order = hosts_order(&link->local.ip, &link->peer.ip, pair)
                        ?: number_order(link->peer.scope_id, pair->scope_id)
                        ?: number_order(link->path.tos, pair->tos);

        if (order > 0)
            break;
        cursor->link = i + 1;
        if (order == 0 && link->state != URDS_LINK_CLOSED &&
            is_wanted(cursor, link->path.transport))
            add_link(connection, link);
    }
}

bool connection_next(struct connection_cursor *cursor, struct stock_connection *connection)
{
    const struct urds_pair_view *pair;
    bool found = false;

    for (; (pair = urds_snapshot_pair(cursor->snapshot, cursor->pair)); cursor->pair++) {
        if (found && !same_connection(pair, &connection->totals))
            break;
        if (!is_wanted(cursor, pair->transport))
            continue;
        if (found)
            add_totals(&connection->totals, pair);
        else
            *connection = (struct stock_connection){.totals = *pair};
        found = true;
    }
    if (found)
        add_links(cursor, connection);
    return found;
}

struct json_object *connection_row_begin(const char *type,
                                         const struct stock_connection *connection)
{
    struct json_object *row = jsonl_line(type);

    field_address(row, "local_addr", &connection->totals.local);
    field_address(row, "remote_addr", &connection->totals.peer);
    jsonl_add_uint(row, "tos", connection->totals.tos);
    jsonl_add_uint(row, "sent_bytes", connection->totals.sent_bytes);
    jsonl_add_uint(row, "received_bytes", connection->totals.received_bytes);
    return row;
}
