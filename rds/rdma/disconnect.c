/* Closing connections. The id of a closed connection is usually destroyed at once, but it is kept
 * in two cases.
 *
 * Destroying an id makes the kernel send the peer a message. Soft-RoCE in Linux 6.1 never receives
 * a connection message again once it has failed to send one. So the id is kept while its port is
 * down or its address is missing. Waiting also lets the message reach the peer.
 *
 * Destroying an id does not recall a path query from the subnet manager. So the id is kept until
 * the query ends, and the query still counts against the channel's limit. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rds/rdma/connection.h"

#define RETRY_INTERVAL (250 * MILLISECOND)

struct closed_id {
    struct cds_list_head node;
    struct rdma_cm_id *id;
    struct urds_addr local;
    bool connected, querying_path;
};

/* The id's own port matters too, because the address may have moved to another. */
static bool can_send(struct cm_channel *channel, const struct closed_id *closed)
{
    struct cause cause;
    int result =
        id_check_port(closed->id, &cause) ?: cm_check_source(channel, &closed->local, &cause);

    return result != -ENETDOWN && result != -EADDRNOTAVAIL;
}

static void disconnect(struct cm_channel *channel, const struct closed_id *closed)
{
    if (closed->connected)
        rdma_disconnect(closed->id);
    rdma_destroy_id(closed->id);
    channel->path_queries -= closed->querying_path;
}

static void release(struct cm_channel *channel, struct closed_id *closed)
{
    disconnect(channel, closed);
    cds_list_del(&closed->node);
    free(closed);
}

void cm_close(struct cm_connection *connection)
{
    struct cm_channel *channel = connection->channel;
    const struct closed_id closed = {.id = connection->id,
                                     .local = connection->local,
                                     .connected = connection->state == CM_CONNECTED,
                                     .querying_path = connection->querying_path};

    if (!closed.id)
        return;
    cds_list_del(&connection->awaiting_path_query);
    connection->id = NULL;
    closed.id->context = NULL;

    bool must_wait =
        closed.querying_path || (connection->known_to_peer && !can_send(channel, &closed));
    struct closed_id *kept = must_wait ? malloc(sizeof *kept) : NULL;

    if (!kept) {
        disconnect(channel, &closed);
        return;
    }
    *kept = closed;
    cds_list_add_tail(&kept->node, &channel->closed_ids);
}

bool closed_ids_end_query(struct cm_channel *channel, const struct rdma_cm_id *id)
{
    struct closed_id *closed;

    cds_list_for_each_entry(closed, &channel->closed_ids, node) {
        if (closed->id == id && closed->querying_path) {
            closed->querying_path = false;
            release(channel, closed);
            return true;
        }
    }
    return false;
}

static bool have_same_source(const struct closed_id *a, const struct closed_id *b)
{
    return a->id->verbs == b->id->verbs && a->id->port_num == b->id->port_num &&
           IN6_ARE_ADDR_EQUAL(&a->local.ip, &b->local.ip);
}

uint64_t closed_ids_retry(struct cm_channel *channel, uint64_t now)
{
    const struct closed_id *blocked = NULL;
    struct closed_id *closed, *next;

    if (list_is_empty(&channel->closed_ids))
        return NEVER;
    if (now < channel->retry_closed_at)
        return channel->retry_closed_at;
    cds_list_for_each_entry_safe(closed, next, &channel->closed_ids, node) {
        if (closed->querying_path || (blocked && have_same_source(blocked, closed)))
            continue;
        if (can_send(channel, closed))
            release(channel, closed);
        else
            blocked = closed;
    }
    channel->retry_closed_at = now + RETRY_INTERVAL;
    return blocked ? channel->retry_closed_at : NEVER;
}

void closed_ids_destroy(struct cm_channel *channel, const struct ibv_context *cm_context)
{
    struct closed_id *closed, *next;

    cds_list_for_each_entry_safe(closed, next, &channel->closed_ids, node)
        if (!cm_context || closed->id->verbs == cm_context)
            release(channel, closed);
}
