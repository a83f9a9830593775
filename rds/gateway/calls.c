/* Answers the calls that endpoints make over their sockets. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "rds/base/error.h"
#include "rds/gateway/rc.h"
#include "rds/rdma/lookup.h"
#include "rds/socket/deferred_close.h"
#include "rds/socket/packet.h"

#define MESSAGES_PER_TURN 256U
#define PACKETS_PER_TURN 8
#define WHOLE_RING (1U << 16) /* more messages than an outgoing ring holds */

static int send_answer(int socket, const struct relay_call *call, struct relay_reply *answer)
{
    answer->serial = call->serial;
    if (answer->result < 0)
        snprintf(answer->explanation, sizeof(answer->explanation), "%s", urds_last_error());
    return packet_send(socket, answer, sizeof(*answer), NULL, 0);
}

static int check_client(const struct urds_gateway *gateway, int socket,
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

static int choose_port(struct urds_gateway *gateway, struct urds_addr *addr)
{
    char text[URDS_ADDR_TEXT];

    if (!addr->port)
        addr->port = gw_free_port(gateway, addr);
    if (addr->port == KERNEL_PROBE_PORT)
        return explain(-EINVAL, "kernel RDS keeps port 1 for itself; choose another port");
    if (!addr->port || gw_client_find(gateway, addr, addr->port))
        return explain(-EADDRINUSE,
                       "%s is in use on the gateway to kernel peers; choose another port",
                       urds_addr_text(addr, text));
    return 0;
}

static const struct gw_transport *transport_for(const struct relay_call *call)
{
    if (call->transport == URDS_TRANSPORT_AUTO)
        return address_find_port(&call->addr, NULL) == ADDRESS_RDMA ? &gw_rc : &gw_tcp;
    return call->transport == URDS_TRANSPORT_TCP ? &gw_tcp : &gw_rc;
}

static struct gw_client *attach(struct urds_gateway *gateway, int socket, struct relay_call *call,
                                int *result)
{
    struct gw_client *client = NULL;
    int memory = -1;

    if (relay_receive(socket, call, sizeof(*call), &memory) != sizeof(*call) ||
        call->magic != RELAY_MAGIC || call->opcode != RELAY_ATTACH) {
        *result = explain(-EPROTO,
                          "the gateway (version %s) does not understand this program, or is out "
                          "of descriptors; restart `rdsd --gateway` after an upgrade",
                          URDS_VERSION);
    } else if (!(*result = check_client(gateway, socket, &call->addr))) {
        const struct gw_transport *transport = transport_for(call);

        if (!(*result = gw_listen(gateway, transport)) &&
            !(*result = choose_port(gateway, &call->addr)))
            client = gw_client_add(gateway, call, transport, socket, memory, result);
    }
    if (memory >= 0)
        deferred_close(memory);
    return client;
}

static struct urds_link_info describe_link(struct gw_client *client, const struct gw_flow *flow,
                                           const struct urds_addr *peer)
{
    struct urds_link_info info = {.state = URDS_LINK_CLOSED, .path = client->path};
    const struct gw_route route = gw_client_route(client, peer);
    const struct gw_connection *connection = gw_connection_find(client->gateway, &route);

    if (connection && (flow || connection->up))
        gw_describe(connection, flow ? flow : &connection->own, &info);
    return info;
}

/* A link is shared by all clients, so a client may reset only the links that it uses. */
static int reset_links(struct gw_client *client, const struct urds_addr *peer)
{
    const struct gw_flow *flow;
    int count = 0;

    cds_list_for_each_entry(flow, &client->flows, of_client) {
        const struct gw_connection *connection = flow->connection;

        if (connection->up && !connection->link->shutdown_deadline &&
            (IN6_IS_ADDR_UNSPECIFIED(&peer->ip) ||
             IN6_ARE_ADDR_EQUAL(&peer->ip, &connection->route.remote.ip))) {
            gw_link_shut_down(connection->link, URDS_REASON_RESET, "a local program asked for it");
            count++;
        }
    }
    return count;
}

static int perform(struct gw_client *client, const struct relay_call *call,
                   struct relay_reply *answer)
{
    struct gw_flow *flow = call->flow < RELAY_FLOWS ? client->flow_table[call->flow] : NULL;

    switch (call->opcode) {
    case RELAY_LINK:
        relay_reply_set_link(answer, describe_link(client, flow, &call->addr));
        return 0;
    case RELAY_CANCEL:
        return flow ? gw_flow_cancel(flow) : 0;
    case RELAY_RESET:
        return reset_links(client, &call->addr);
    case RELAY_REGISTER:
        return gw_region_register(client, call, answer);
    case RELAY_RELEASE:
        gw_region_release(client, call->key, false);
        return 0;
    default:
        return explain(-EINVAL, "the gateway does not know call %u", call->opcode);
    }
}

/* A call takes effect after the messages that were sent before it. */
static int answer_call(struct gw_client *client, const struct relay_call *call)
{
    struct relay_reply answer = {0};
    int result = gw_client_read_outgoing(client, WHOLE_RING);

    if (result < 0)
        return result;
    answer.result = perform(client, call, &answer);
    return send_answer(client->watch.fd, call, &answer);
}

/* Reads doorbells and answers calls. Fails once the endpoint has gone. */
static int answer_calls(struct gw_client *client)
{
    struct relay_call call;
    int result = 0;

    for (int i = 0; i < PACKETS_PER_TURN && !result; i++) {
        ssize_t length = relay_receive(client->watch.fd, &call, sizeof(call), NULL);

        if (length == RELAY_DOORBELL_SIZE || length == -EAGAIN)
            return 0;
        result = length < 0 ? (int)length : answer_call(client, &call);
    }
    return result;
}

static void run_client(struct gw_client *client)
{
    int result = client->called ? answer_calls(client) : 0;

    client->called = false;
    cds_list_del_init(&client->busy);
    if (!result)
        result = gw_client_read_outgoing(client, MESSAGES_PER_TURN);
    if (!result) {
        atomic_store(&client->relay.control->gateway_asleep, 1);
        result = gw_client_read_outgoing(client, 1);
    }
    if (result < 0) {
        gw_client_remove(client);
        return;
    }
    if (result)
        gw_client_schedule(client);
    gw_client_update_congestion(client);
}

void gw_run_clients(struct urds_gateway *gateway)
{
    struct cds_list_head due;

    list_move_all(&due, &gateway->busy);
    while (!list_is_empty(&due))
        run_client(cds_list_first_entry(&due, struct gw_client, busy));
}

/* An endpoint may close and at once reopen on the same port, so notice closed sockets before
 * attaching a new client. */
static void catch_up(struct urds_gateway *gateway)
{
    loop_sleep(&gateway->loop, 0);
    gw_run_clients(gateway);
}

void gw_accept_client(struct listener *client_listener, int socket)
{
    struct urds_gateway *gateway =
        container_of(client_listener, struct urds_gateway, client_listener);
    struct relay_reply answer = {0};
    struct relay_call call = {0};

    catch_up(gateway);

    struct gw_client *client = attach(gateway, socket, &call, &answer.result);

    if (client) {
        answer.key = RELAY_HAS_LOOPBACK;
        relay_reply_set_link(&answer,
                             (struct urds_link_info){.local = client->local, .path = client->path});
    }

    int result = send_answer(socket, &call, &answer);

    if (!client)
        deferred_close_socket(socket);
    else if (result)
        gw_client_remove(client);
}
