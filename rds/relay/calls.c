/* The gateway's answers to what endpoints ask over their sockets. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "rds/base/error.h"
#include "rds/gateway/rc.h"
#include "rds/socket/deferred_close.h"
#include "rds/socket/packet.h"

#define PACKETS_PER_TURN 8
#define WHOLE_RING (1U << 16) /* more messages than an outgoing ring holds */

static int send_answer(int socket, const struct relay_call *call, struct relay_answer *answer)
{
    answer->serial = call->serial;
    if (answer->result < 0)
        snprintf(answer->explanation, sizeof(answer->explanation), "%s", urds_last_error());
    return packet_send(socket, answer, sizeof(*answer), NULL, 0);
}

static int check_caller(const struct urds_gateway *gateway, int socket,
                        const struct urds_addr *addr)
{
    const struct in6_addr *served = &gateway->attr.local.ip;
    struct ucred caller = {0};
    char host[URDS_ADDR_TEXT];

    urds_addr_host(addr, host);
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &caller, &(socklen_t){sizeof(caller)});
    if (gateway->is_private && caller.pid != getpid())
        return explain(-EBUSY,
                       "process %d is already talking to kernel peers from %s, and a kernel allows "
                       "one link per address; start `rdsd --gateway` to share it among processes",
                       getpid(), host);
    if (gateway->stopping)
        return explain(-ESHUTDOWN, "the gateway for %s is stopping; try again", host);
    if (!urds_addr_is_local(addr) ||
        !(IN6_IS_ADDR_UNSPECIFIED(served) || IN6_ARE_ADDR_EQUAL(served, &addr->ip)))
        return explain(-EADDRNOTAVAIL, "%s is not an address that the gateway serves", host);
    return 0;
}

static int settle_port(struct urds_gateway *gateway, struct urds_addr *addr)
{
    char text[URDS_ADDR_TEXT];

    if (!addr->port)
        addr->port = gw_free_port(gateway, addr);
    if (addr->port == GW_PROBE_PORT)
        return explain(-EINVAL, "kernel RDS keeps port 1 for itself; choose another port");
    if (!addr->port || gw_tenant_find(gateway, addr, addr->port))
        return explain(-EADDRINUSE,
                       "%s is in use on the gateway to kernel peers; choose another port",
                       urds_addr_text(addr, text));
    return 0;
}

static const struct gw_carrier *carrier_for(const struct relay_call *call)
{
    if (call->transport == URDS_TRANSPORT_AUTO)
        return verbs_interface_has_rdma(&call->addr) ? &gw_rc : &gw_tcp;
    return call->transport == URDS_TRANSPORT_TCP ? &gw_tcp : &gw_rc;
}

static struct gw_tenant *attach(struct urds_gateway *gateway, int socket, struct relay_call *call,
                                int *result)
{
    struct gw_tenant *tenant = NULL;
    int memory = -1;

    if (relay_receive(socket, call, sizeof(*call), &memory) != sizeof(*call) ||
        call->magic != RELAY_MAGIC || call->verb != RELAY_ATTACH) {
        *result = explain(-EPROTO,
                          "the gateway (version %s) does not understand this program, or is out "
                          "of descriptors; restart `rdsd --gateway` after an upgrade",
                          URDS_VERSION);
    } else if (!(*result = check_caller(gateway, socket, &call->addr))) {
        const struct gw_carrier *carrier = carrier_for(call);

        if (!(*result = gw_listen(gateway, carrier)) &&
            !(*result = settle_port(gateway, &call->addr)))
            tenant = gw_tenant_admit(gateway, call, carrier, socket, memory, result);
    }
    if (memory >= 0)
        dispose_of_descriptor(memory);
    return tenant;
}

/* An endpoint that has just closed may be the one that comes back for its port. */
static void catch_up(struct urds_gateway *gateway)
{
    loop_sleep(&gateway->loop, 0);
    gw_run_tenants(gateway);
}

void gw_greet(struct listener *door, int socket)
{
    struct urds_gateway *gateway = container_of(door, struct urds_gateway, door);
    struct relay_answer answer = {0};
    struct relay_call call = {0};

    catch_up(gateway);

    struct gw_tenant *tenant = attach(gateway, socket, &call, &answer.result);

    if (tenant) {
        answer.link.local = tenant->local;
        answer.link.path = tenant->path;
    }

    int result = send_answer(socket, &call, &answer);

    if (!tenant)
        dispose_of_socket(socket);
    else if (result)
        gw_tenant_remove(tenant);
}

static void describe_link(struct gw_tenant *tenant, const struct gw_flow *flow,
                          const struct urds_addr *peer, struct urds_link_info *info)
{
    const struct gw_route route = gw_tenant_route(tenant, peer);
    const struct gw_connection *connection = gw_connection_find(tenant->gateway, &route);

    if (connection && (flow || connection->up))
        gw_describe(connection, flow ? flow : &connection->own, info);
    else
        *info = (struct urds_link_info){.state = URDS_LINK_CLOSED, .path = tenant->path};
}

/* A link serves every tenant, so each may break only those that it uses. */
static int reset_links(struct gw_tenant *tenant, const struct urds_addr *peer)
{
    const struct gw_flow *flow;
    int count = 0;

    cds_list_for_each_entry(flow, &tenant->flows, of_tenant) {
        const struct gw_connection *connection = flow->connection;

        if (connection->up && !connection->line->leave_by &&
            (IN6_IS_ADDR_UNSPECIFIED(&peer->ip) ||
             IN6_ARE_ADDR_EQUAL(&peer->ip, &connection->route.remote.ip))) {
            gw_line_leave(connection->line, URDS_REASON_RESET, "a local program asked for it");
            count++;
        }
    }
    return count;
}

static int perform(struct gw_tenant *tenant, const struct relay_call *call,
                   struct relay_answer *answer)
{
    struct gw_flow *flow = call->flow < RELAY_FLOWS ? tenant->flow_table[call->flow] : NULL;

    switch (call->verb) {
    case RELAY_LINK:
        describe_link(tenant, flow, &call->addr, &answer->link);
        return 0;
    case RELAY_CANCEL:
        return flow ? gw_flow_cancel(flow) : 0;
    case RELAY_RESET:
        return reset_links(tenant, &call->addr);
    case RELAY_REGISTER:
        return gw_region_register(tenant, call, &answer->key);
    case RELAY_RELEASE:
        gw_region_release(tenant, call->key, false);
        return 0;
    default:
        return explain(-EINVAL, "the gateway does not know call %u", call->verb);
    }
}

/* A call comes after the messages that were sent before it. */
static int answer_call(struct gw_tenant *tenant, const struct relay_call *call)
{
    struct relay_answer answer = {0};
    int result = gw_tenant_collect(tenant, WHOLE_RING);

    if (result < 0)
        return result;
    answer.result = perform(tenant, call, &answer);
    return send_answer(tenant->watch.fd, call, &answer);
}

int gw_answer_calls(struct gw_tenant *tenant)
{
    struct relay_call call;
    int result = 0;

    for (int i = 0; i < PACKETS_PER_TURN && !result; i++) {
        ssize_t length = relay_receive(tenant->watch.fd, &call, sizeof(call), NULL);

        if (length == RELAY_BELL || length == -EAGAIN)
            return 0;
        result = length < 0 ? (int)length : answer_call(tenant, &call);
    }
    return result;
}
