/* Dialling and accepting links. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rds/transport/verbs/internal.h"

/* The private data of a request, an answer or a rejection. Only a rejection has the text. */
struct private_data {
    struct hello_bytes hello;
    uint8_t mtu;       /* enum ibv_mtu: the most that the sender's port takes */
    char refusal[115]; /* why the transport could not accept; empty if the engine refused */
};

#define SIZE_WITHOUT_TEXT offsetof(struct private_data, refusal)

_Static_assert(sizeof(struct private_data) == CM_PRIVATE_DATA_MAX, "it fills a rejection");

static struct private_data private_data_of(const struct cm_event *event)
{
    struct private_data data;

    memcpy(&data, event->private_data, sizeof data);
    return data;
}

static struct verbs_link *new_link(struct verbs *verbs)
{
    struct verbs_link *link = calloc(1, sizeof *link);

    if (!link)
        return NULL;
    link->base.transport = &verbs->base;
    cds_list_add(&link->node, &verbs->links);
    return link;
}

/* ---- Dialling ---- */

struct link *verbs_dial(struct transport *transport, struct peer *peer, const struct route *route,
                        const struct hello_bytes *hello)
{
    struct verbs *verbs = verbs_of(transport);
    struct verbs_link *link = new_link(verbs);
    struct cause cause;

    if (!link)
        return NULL;
    link->base.peer = peer;
    link->hello = *hello;
    if (verbs_listen(verbs, &cause) < 0 || id_check_port(verbs->listener, &cause) < 0 ||
        cm_dial(&link->cm, &verbs->channel, &route->local, &route->remote, route->tos, &cause) < 0)
        verbs_fail(link, &cause);
    return &link->base;
}

static int send_request(struct verbs_link *link, struct cause *cause)
{
    const struct private_data data = {.hello = link->hello, .mtu = link->cm.port_mtu};

    return verbs_create_qp(link, cause) ?: cm_connect(&link->cm, &data, SIZE_WITHOUT_TEXT, cause);
}

static int take_answer(struct verbs_link *link, const struct cm_event *event, struct cause *cause)
{
    const struct private_data data = private_data_of(event);

    link->cm.mtu = data.mtu;

    int result = verbs_start_qp(link, cause) ?: cm_establish(&link->cm, cause);

    if (result == 0)
        link_accepted(&link->base, &data.hello);
    return result;
}

/* The peer's program, and not its kernel, has rejected our request. */
static int take_rejection(struct verbs_link *link, const struct cm_event *event,
                          struct cause *cause)
{
    struct private_data data = private_data_of(event);
    size_t length = strnlen(data.refusal, sizeof data.refusal);

    if (length == 0) {
        link_rejected(&link->base, &data.hello);
        return 0;
    }
    for (size_t i = 0; i < length; i++)
        if (!isascii(data.refusal[i]) || !isprint(data.refusal[i]))
            data.refusal[i] = '?';
    return explain_cause(cause, -ECONNREFUSED, URDS_REASON_REJECTED, "the peer says: %.*s",
                         (int)length, data.refusal);
}

/* ---- Accepting ---- */

static void take_request(struct verbs *verbs, const struct cm_event *event)
{
    const struct private_data data = private_data_of(event);
    const struct urds_addr remote = cm_remote_address(&verbs->channel, event->id);
    struct verbs_link *link = new_link(verbs);

    if (!link) {
        rdma_destroy_id(event->id);
        return;
    }
    cm_take_request(&link->cm, &verbs->channel, event);
    link->cm.mtu = data.mtu;

    const struct urds_addr local = link->cm.local; /* a copy, as the engine may free the link */

    link_requested(&link->base, &local, &remote, &data.hello);
}

void verbs_accept(struct link *base, const struct hello_bytes *hello)
{
    struct verbs_link *link = verbs_link_of(base);
    const struct private_data answer = {.hello = *hello, .mtu = link->cm.port_mtu};
    struct private_data rejection = {0};
    struct cause cause;

    if (verbs_create_qp(link, &cause) == 0 && verbs_start_qp(link, &cause) == 0 &&
        cm_accept(&link->cm, &answer, SIZE_WITHOUT_TEXT, &cause) == 0)
        return;
    memcpy(rejection.refusal, cause.detail, strnlen(cause.detail, sizeof rejection.refusal));
    rdma_reject(link->cm.id, &rejection, sizeof rejection);
    verbs_fail(link, &cause);
}

void verbs_reject(struct link *base, const struct hello_bytes *hello)
{
    const struct private_data data = {.hello = *hello};

    rdma_reject(verbs_link_of(base)->cm.id, &data, sizeof data);
    verbs_close(base);
}

/* ---- Events ---- */

/* After a success the link may be gone, because the engine has been called. */
static int handle_link_event(struct verbs_link *link, const struct cm_event *event,
                             struct cause *cause)
{
    bool dialling = link->cm.state == CM_DIALLING;

    link->base.transport->dials_are_costly |= link->cm.is_infiniband;
    if (event->type == RDMA_CM_EVENT_ROUTE_RESOLVED)
        return send_request(link, cause);
    if (event->type == RDMA_CM_EVENT_CONNECT_RESPONSE)
        return take_answer(link, event, cause);
    if (event->type == RDMA_CM_EVENT_ESTABLISHED)
        return 0;
    if (event->type == RDMA_CM_EVENT_REJECTED && dialling && event->status == REJECT_BY_CONSUMER)
        return take_rejection(link, event, cause);
    explain_cm_event(cause, event->type, event->status, dialling);
    return -EIO;
}

void verbs_handle_cm_event(struct cm_channel *channel, const struct cm_event *event)
{
    struct verbs *verbs = container_of(channel, struct verbs, channel);
    struct cause cause;

    if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST) {
        take_request(verbs, event);
    } else if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL && event->id->verbs) {
        verbs_lose_device(verbs, event->id->verbs, true,
                          "was removed (RDMA_CM_EVENT_DEVICE_REMOVAL)");
    } else if (event->connection) {
        struct verbs_link *link = container_of(event->connection, struct verbs_link, cm);

        if (!link->failed && handle_link_event(link, event, &cause) < 0)
            verbs_fail(link, &cause);
    } else if (event->type == RDMA_CM_EVENT_ADDR_CHANGE && !verbs->config.wildcard) {
        verbs->address_may_have_moved = true;
    }
}
