/* The life of a link, as rdma_cm tells it. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rds/transport/verbs/internal.h"

#define ADDRESS_TIMEOUT_MS 1500 /* room for two neighbour probes */
#define ROUTE_TIMEOUT_MS 2000
#define REJECT_BY_CONSUMER 28
#define EVENTS_PER_TURN 64

/* The private data of a request, an answer and a rejection. Only a rejection has room for text. */
struct connect_data {
    struct hello_bytes hello;
    uint8_t mtu;       /* enum ibv_mtu: the most that the sender's port takes */
    char refusal[115]; /* why the transport could not accept; empty if the engine refused */
};

#define OFFER_SIZE offsetof(struct connect_data, refusal)

/* A copy, because destroying an id waits until its events are acknowledged, which frees them. */
struct cm_event {
    struct rdma_cm_id *id;
    enum rdma_cm_event_type type;
    int status;
    uint8_t read_depth;
    struct connect_data data;
};

static struct verbs_link *new_link(struct verbs *verbs, enum link_phase phase)
{
    struct verbs_link *link = calloc(1, sizeof *link);

    if (!link)
        return NULL;
    link->base.transport = &verbs->base;
    link->phase = phase;
    link->read_depth = UINT8_MAX;
    cds_list_add(&link->node, &verbs->links);
    return link;
}

static int cm_fault(struct fault *fault, const char *call)
{
    int error = errno;
    enum urds_reason reason = URDS_REASON_NO_ROUTE;

    if (error == ENOMEM || error == EMFILE || error == ENOSPC || error == EADDRINUSE)
        reason = URDS_REASON_RESOURCES;
    return verbs_fault(fault, -error, reason, "%s failed: %s", call, strerror(error));
}

static void fail_with(struct verbs_link *link, const struct fault *fault)
{
    verbs_fail(link, fault->reason, "%s", fault->text);
}

/* Calls rdma_connect or rdma_accept. */
static int offer(struct verbs_link *link, const struct hello_bytes *hello,
                 int (*call)(struct rdma_cm_id *, struct rdma_conn_param *))
{
    struct connect_data data = {.hello = *hello, .mtu = link->own_mtu};
    struct rdma_conn_param terms = {
        .private_data = &data,
        .private_data_len = OFFER_SIZE,
        .responder_resources = link->read_depth,
        .initiator_depth = link->read_depth,
        .retry_count = RETRY_COUNT,
        .rnr_retry_count = RNR_RETRY_FOREVER,
        .srq = 1,
        .qp_num = link->qp_number,
    };

    return call(link->id, &terms);
}

/* ---- Dialling ---- */

static int start_dial(struct verbs *verbs, struct verbs_link *link, const struct route *route,
                      struct fault *fault)
{
    struct urds_addr local = route->local;
    struct sockaddr_storage remote;
    char text[URDS_ADDR_TEXT];
    uint8_t tos = route->tos;

    int result = verbs_listen(verbs, fault);
    if (result == 0)
        result = verbs_check_port(verbs->listener, fault);
    if (result < 0)
        return result;
    local.port = 0;
    result = verbs_bind(verbs, &local, &link->id);
    if (result < 0)
        return verbs_fault(fault, result,
                           result == -ENOMEM ? URDS_REASON_RESOURCES : URDS_REASON_PORT_DOWN,
                           "cannot dial from %s on %s port %u: %s", urds_addr_host(&local, text),
                           verbs->home.device, verbs->home.port, strerror(-result));
    link->id->context = link;
    if (tos && rdma_set_option(link->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof tos) != 0)
        return cm_fault(fault, "setting the type of service");
    urds_addr_to_sockaddr(&route->remote, &remote);
    if (rdma_resolve_addr(link->id, NULL, (struct sockaddr *)&remote, ADDRESS_TIMEOUT_MS) != 0)
        return cm_fault(fault, "resolving the address");
    return 0;
}

struct link *verbs_dial(struct transport *transport, struct peer *peer, const struct route *route,
                        const struct hello_bytes *hello)
{
    struct verbs_link *link = new_link(verbs_of(transport), PHASE_DIALLING);
    struct fault fault;

    if (!link)
        return NULL;
    link->base.peer = peer;
    link->hello = *hello;
    if (start_dial(verbs_of(transport), link, route, &fault) < 0)
        fail_with(link, &fault);
    return &link->base;
}

static int resolve_route(struct verbs_link *link, struct fault *fault)
{
    if (rdma_resolve_route(link->id, ROUTE_TIMEOUT_MS) != 0)
        return cm_fault(fault, "resolving the route");
    return 0;
}

static int send_request(struct verbs_link *link, struct fault *fault)
{
    int result = verbs_create_qp(link, fault);

    if (result < 0)
        return result;
    link->own_mtu = verbs_port_mtu(link->id);
    return offer(link, &link->hello, rdma_connect) == 0 ? 0 : cm_fault(fault, "connecting");
}

static int take_answer(struct verbs_link *link, const struct cm_event *event, struct fault *fault)
{
    link->mtu = event->data.mtu;
    link->read_depth = (uint8_t)min_u32(link->read_depth, event->read_depth);
    int result = verbs_start_qp(link, fault);
    if (result < 0)
        return result;
    if (rdma_establish(link->id) != 0)
        return verbs_fault(fault, -ECONNRESET, URDS_REASON_DISCONNECTED,
                           "the peer accepted, but confirming that failed: %s", strerror(errno));
    link_accepted(&link->base, &event->data.hello);
    return 0;
}

static void take_rejection(struct verbs_link *link, struct cm_event *event)
{
    char *text = event->data.refusal;
    size_t length = strnlen(text, sizeof event->data.refusal);

    if (link->phase != PHASE_DIALLING || event->status != REJECT_BY_CONSUMER) {
        verbs_fail_cm_event(link, event->type, event->status);
    } else if (length == 0) {
        link_rejected(&link->base, &event->data.hello);
    } else {
        for (size_t i = 0; i < length; i++)
            if (!isascii(text[i]) || !isprint(text[i]))
                text[i] = '?';
        verbs_fail(link, URDS_REASON_REJECTED, "the peer says: %.*s", (int)length, text);
    }
}

/* ---- Answering ---- */

static void take_request(struct verbs *verbs, const struct cm_event *event)
{
    struct verbs_link *link = new_link(verbs, PHASE_REQUESTED);
    struct rdma_cm_id *id = event->id;
    struct urds_addr local, remote;

    if (!link) {
        rdma_destroy_id(id);
        return;
    }
    id->context = link;
    link->id = id;
    link->mtu = event->data.mtu;
    link->read_depth = event->read_depth;
    verbs_id_address(verbs, id, rdma_get_local_addr(id), &local);
    verbs_id_address(verbs, id, rdma_get_peer_addr(id), &remote);
    link_requested(&link->base, &local, &remote, &event->data.hello);
}

void verbs_accept(struct link *base, const struct hello_bytes *hello)
{
    struct verbs_link *link = verbs_link_of(base);
    struct connect_data data = {0};
    struct fault fault;

    link->own_mtu = verbs_port_mtu(link->id);
    if (verbs_create_qp(link, &fault) == 0 && verbs_start_qp(link, &fault) == 0) {
        if (offer(link, hello, rdma_accept) == 0)
            return;
        verbs_fault(&fault, -errno, URDS_REASON_DISCONNECTED, "accepting failed: %s",
                    strerror(errno));
    }
    memcpy(data.refusal, fault.text, strnlen(fault.text, sizeof data.refusal));
    rdma_reject(link->id, &data, sizeof data);
    fail_with(link, &fault);
}

void verbs_reject(struct link *base, const struct hello_bytes *hello)
{
    struct connect_data data = {.hello = *hello};

    rdma_reject(verbs_link_of(base)->id, &data, sizeof data);
    verbs_close(base);
}

/* ---- Events ---- */

static void handle_link_event(struct verbs_link *link, struct cm_event *event)
{
    struct fault fault;
    int result = 0;

    switch (event->type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        result = resolve_route(link, &fault);
        break;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        result = send_request(link, &fault);
        break;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        result = take_answer(link, event, &fault);
        break;
    case RDMA_CM_EVENT_REJECTED:
        take_rejection(link, event);
        break;
    case RDMA_CM_EVENT_ESTABLISHED:
    case RDMA_CM_EVENT_TIMEWAIT_EXIT:
        break;
    default:
        verbs_fail_cm_event(link, event->type, event->status);
    }
    if (result < 0)
        fail_with(link, &fault);
}

/* Listeners and anchors have no context. */
static void handle_event(struct verbs *verbs, struct cm_event *event)
{
    struct verbs_link *link = event->id->context;

    if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST)
        take_request(verbs, event);
    else if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL && event->id->verbs)
        verbs_lose_device(verbs, event->id->verbs, true,
                          "was removed (RDMA_CM_EVENT_DEVICE_REMOVAL)");
    else if (link && !link->failed && !link->closing)
        handle_link_event(link, event);
    else if (!link && event->type == RDMA_CM_EVENT_ADDR_CHANGE)
        verbs->listener_in_doubt = !verbs->config.wildcard;
}

static bool read_event(struct verbs *verbs, struct cm_event *copy)
{
    struct rdma_cm_event *event;

    if (rdma_get_cm_event(verbs->channel, &event) != 0)
        return false;
    const struct rdma_conn_param *terms = &event->param.conn;
    *copy = (struct cm_event){
        .id = event->id,
        .type = event->event,
        .status = event->status,
        .read_depth = (uint8_t)min_u32(terms->responder_resources, terms->initiator_depth),
    };
    if (terms->private_data)
        memcpy(&copy->data, terms->private_data,
               min_u32(terms->private_data_len, sizeof copy->data));
    rdma_ack_cm_event(event);
    return true;
}

/* A flood of dials must not keep the owner from its links; the watch fires again for the rest. */
void verbs_take_cm_events(struct watch *watch, uint32_t epoll_events)
{
    struct verbs *verbs = container_of(watch, struct verbs, channel_watch);
    struct cm_event event;

    (void)epoll_events;
    for (int i = 0; i < EVENTS_PER_TURN && read_event(verbs, &event); i++)
        handle_event(verbs, &event);
}
