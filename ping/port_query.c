#include "ping/port_query.h"

#include <errno.h>
#include <string.h>

#include "common/cli/signals.h"
#include "ping/setup.h"

#define MIN_TIMEOUT_NS (2 * NS_PER_S)

static int compare_with_target(const void *address, const void *target)
{
    return probe_address_order(address, &(*(struct ping_target *const *)target)->probe.address);
}

static void keep_reply(struct ping_target *target, const void *message, size_t length)
{
    struct listed_port ports[PORT_LIST_MAX];
    int count = port_list_read(ports, message, length);
    target->listing = LISTING_UNSUPPORTED;
    if (count < 0 || !(target->ports = calloc((size_t)count + 1, sizeof(*ports))))
        return;
    memcpy(target->ports, ports, (size_t)count * sizeof(*ports));
    target->port_count = (size_t)count;
    target->listing = LISTING_RECEIVED;
}

/* Returns whether the message was a reply that was owed. */
static bool receive_reply(const struct ping_group *group, struct urds_endpoint *endpoint)
{
    struct urds_addr from;
    const void *message;
    ssize_t length = urds_recv_borrow(endpoint, &from, &message);
    if (length < 0)
        return false;
    struct ping_target **slot = bsearch(&from, group->targets, group->count,
                                        sizeof(struct ping_target *), compare_with_target);
    bool is_owed = slot && from.port == URDS_PING_PORT && (*slot)->listing == LISTING_UNANSWERED;
    if (is_owed)
        keep_reply(*slot, message, (size_t)length);
    urds_recv_release(endpoint);
    return is_owed;
}

static size_t send_requests(const struct ping_group *group, struct urds_endpoint *endpoint)
{
    size_t sent = 0;
    for (size_t i = 0; i < group->count; i++) {
        struct urds_addr to = group->targets[i]->probe.address;
        to.port = URDS_PING_PORT;
        if (group->targets[i]->listing == LISTING_UNANSWERED)
            sent += urds_send(endpoint, &to, PORT_LIST_REQUEST, PORT_LIST_HEADER_BYTES, 0) == 0;
    }
    return sent;
}

static void ask_over(const struct ping_group *group, enum urds_transport transport)
{
    const struct ping_target model = {.source = group->targets[0]->source, .transport = transport};
    struct urds_endpoint *endpoint;
    if (setup_endpoint(&endpoint, &model, group->options) < 0)
        return;
    size_t owed = send_requests(group, endpoint);
    int64_t until_ns = clock_now_ns() + MAX(group->options->timeout_ns, MIN_TIMEOUT_NS);
    while (owed && clock_now_ns() < until_ns && !signals_stop_requested()) {
        int ready = urds_wait(endpoint, URDS_READABLE, SIGNAL_CHECK_NS);
        if (ready < 0 && ready != -EINTR)
            break;
        owed -= ready > 0 && receive_reply(group, endpoint);
    }
    urds_close(endpoint);
}

/* The list may name a management network, and the RDMA path to a listed address may be the very one
 * that is broken. So a host that cannot be asked over its own transport is asked over tcp. No ping
 * is sent that way, so no port can pass because of it. */
void port_query_run(const struct ping_group *group)
{
    enum urds_transport transport = group->targets[0]->transport;
    if (transport != URDS_TRANSPORT_TCP && transport != URDS_TRANSPORT_KERNEL)
        ask_over(group, transport);
    ask_over(group, URDS_TRANSPORT_TCP);
}
