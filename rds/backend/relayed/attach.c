/* The endpoint's socket to its gateway: making calls, and carrying on when the gateway stops.
 *
 * The endpoint attaches to the next gateway at its next call, or within 50 ms if it is waiting. */
#include <poll.h>
#include <sys/epoll.h>

#include "rds/backend/relayed/endpoint.h"
#include "rds/socket/alarm.h"
#include "rds/socket/deferred_close.h"
#include "rds/socket/packet.h"

#define CALL_TIMEOUT (10 * SECOND)
#define SOCKET_POLL_INTERVAL (50 * MILLISECOND)

static int explain_no_gateway(void)
{
    return explain(-ECONNRESET, "the gateway has gone; start `rdsd --gateway` again");
}

static int await_reply(const struct relayed_endpoint *client, int socket, struct relay_reply *reply)
{
    uint64_t deadline = monotonic_now() + CALL_TIMEOUT;

    for (uint64_t now; (now = monotonic_now()) < deadline;) {
        struct timespec left = timespec_of(deadline - now);
        ssize_t length = relay_receive(socket, reply, sizeof(*reply), NULL);

        if (length == -EAGAIN)
            ppoll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, &left, NULL);
        else if (length < 0)
            return explain_no_gateway();
        else if (length != RELAY_DOORBELL_SIZE && reply->serial == client->serial)
            return 0;
    }
    return explain(-ETIMEDOUT, "the gateway has not answered in 10 s; check that the process that "
                               "runs it, usually rdsd, is not stopped");
}

static int call_on(struct relayed_endpoint *client, int socket, struct relay_call call,
                   struct relay_reply *reply)
{
    *reply = (struct relay_reply){0};
    call.magic = RELAY_MAGIC;
    call.serial = ++client->serial;
    packet_send(socket, &call, sizeof(call), &client->memory.fd, call.opcode == RELAY_ATTACH);

    int result = await_reply(client, socket, reply);

    if (result || reply->result >= 0)
        return result ? result : reply->result;
    return explain(reply->result, "%.*s", (int)sizeof(reply->explanation) - 1, reply->explanation);
}

int relayed_call(struct relayed_endpoint *client, struct relay_call call, struct relay_reply *reply)
{
    struct relay_reply unwanted;

    if (!relayed_is_attached(client))
        return explain_no_gateway();

    int result = call_on(client, client->socket.fd, call, reply ? reply : &unwanted);

    if (result == -ECONNRESET) {
        client->next_socket_poll = 0;
        relayed_poll_gateway(client);
    }
    return result;
}

int relayed_attach(struct relayed_endpoint *client, int socket)
{
    const struct relay_call call = {.opcode = RELAY_ATTACH,
                                    .addr = client->base.attr.local,
                                    .transport = client->base.attr.transport,
                                    .tos = client->base.attr.tos,
                                    .receive_buffer = client->base.attr.receive_buffer,
                                    .give_up_ms = client->base.attr.give_up_ms};
    struct relay_reply reply;
    int result = call_on(client, socket, call, &reply);

    if (result ||
        (result = loop_add(&client->base.loop, &client->socket, WATCH_DATA, socket, EPOLLIN))) {
        deferred_close_socket(socket);
        return result;
    }
    client->base.attr.local.port = relay_reply_link(&reply).local.port;
    client->has_loopback = reply.key & RELAY_HAS_LOOPBACK;
    client->path = relay_reply_link(&reply).path;
    client->path.device[sizeof(client->path.device) - 1] = '\0';
    client->base.attr.transport = client->path.transport;
    alarm_set(&client->retry, NEVER);
    return 0;
}

void relayed_detach(struct relayed_endpoint *client)
{
    if (!relayed_is_attached(client))
        return;
    loop_remove(&client->base.loop, &client->socket);
    deferred_close_socket(client->socket.fd);
}

static void lose_gateway(struct relayed_endpoint *client, uint64_t now)
{
    relayed_detach(client);
    client->detached_at = now;
    for (uint32_t i = 0; i < client->destination_count; i++) {
        relayed_add_event(client, client->destinations[i],
                          (struct urds_event){.type = URDS_EVENT_LINK_DOWN, .was_up = 1});
        relayed_count(client, URDS_CONN_RESET, 1);
    }
    relayed_forget_keys(client);
    destinations_give_up(client, true);
}

/* This does not start a private gateway, which would keep rdsd from starting again. */
static void try_to_reattach(struct relayed_endpoint *client, uint64_t now)
{
    int socket = relay_connect(&client->base.attr.local);

    if (socket >= 0 && relayed_attach(client, socket) == 0)
        return;
    alarm_set(&client->retry, monotonic_now() + SOCKET_POLL_INTERVAL);
    if (now >= client->detached_at + client->base.attr.give_up_ms * MILLISECOND) {
        destinations_give_up(client, false);
        client->detached_at = now;
    }
}

void relayed_poll_gateway(struct relayed_endpoint *client)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC_COARSE);
    struct relay_reply ignored; /* a doorbell, or the reply to a call that timed out */

    if (now < client->next_socket_poll)
        return;
    client->next_socket_poll = now + SOCKET_POLL_INTERVAL;
    if (relayed_is_attached(client)) {
        ssize_t length = relay_receive(client->socket.fd, &ignored, sizeof(ignored), NULL);

        if (length < 0 && length != -EAGAIN)
            lose_gateway(client, now);
    }
    if (!relayed_is_attached(client))
        try_to_reattach(client, now);
}
