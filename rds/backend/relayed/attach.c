/* Calling the gateway, and outliving it. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "rds/backend/relayed/client.h"
#include "rds/base/error.h"
#include "rds/socket/alarm.h"
#include "rds/socket/deferred_close.h"
#include "rds/socket/packet.h"

#define CALL_PATIENCE (10 * SECOND)
#define LOOK_INTERVAL (50 * MILLISECOND)

static int await_answer(const struct client *client, int socket, struct relay_reply *answer)
{
    uint64_t deadline = monotonic_now() + CALL_PATIENCE;

    for (uint64_t now; (now = monotonic_now()) < deadline;) {
        struct timespec left = timespec_of(deadline - now);
        ssize_t length = relay_receive(socket, answer, sizeof(*answer), NULL);

        if (length == -EAGAIN)
            ppoll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, &left, NULL);
        else if (length < 0)
            return explain(-ECONNRESET, "the gateway has gone; start `rdsd --gateway` again");
        else if (length != RELAY_DOORBELL_SIZE && answer->serial == client->serial)
            return 0;
    }
    return explain(-ETIMEDOUT, "the gateway has not answered in 10 s; check that the process that "
                               "runs it, usually rdsd, is not stopped");
}

static int call_on(struct client *client, int socket, struct relay_call call,
                   struct relay_reply *answer)
{
    *answer = (struct relay_reply){0};
    call.magic = RELAY_MAGIC;
    call.serial = ++client->serial;
    packet_send(socket, &call, sizeof(call), &client->memory, call.opcode == RELAY_ATTACH);

    int result = await_answer(client, socket, answer);

    if (result || answer->result >= 0)
        return result ? result : answer->result;
    return explain(answer->result, "%.*s", (int)sizeof(answer->explanation) - 1,
                   answer->explanation);
}

int client_call(struct client *client, struct relay_call call, struct relay_reply *answer)
{
    struct relay_reply unwanted;

    if (!client_is_attached(client))
        return explain(-ECONNRESET, "the gateway has gone; start `rdsd --gateway` again");

    int result = call_on(client, client->socket.fd, call, answer ? answer : &unwanted);

    if (result == -ECONNRESET)
        client_tend(client, true);
    return result;
}

int client_attach(struct client *client, int socket)
{
    const struct relay_call call = {.opcode = RELAY_ATTACH,
                                    .addr = client->attr.local,
                                    .transport = client->attr.transport,
                                    .tos = client->attr.tos,
                                    .receive_buffer = client->attr.receive_buffer,
                                    .give_up_ms = client->attr.give_up_ms};
    struct relay_reply answer;
    int result = call_on(client, socket, call, &answer);

    if (result ||
        (result = loop_add(&client->loop, &client->socket, WATCH_DATA, socket, EPOLLIN))) {
        deferred_close_socket(socket);
        return result;
    }
    client->attr.local.port = relay_reply_link(&answer).local.port;
    client->path = relay_reply_link(&answer).path;
    client->path.device[sizeof(client->path.device) - 1] = '\0';
    client->attr.transport = client->path.transport;
    alarm_set(&client->retry, NEVER);
    return 0;
}

void client_hang_up(struct client *client)
{
    if (!client_is_attached(client))
        return;
    loop_remove(&client->loop, &client->socket);
    deferred_close_socket(client->socket.fd);
}

void client_add_event(struct client *client, const struct destination *destination,
                      struct urds_event event)
{
    struct own_event *own = malloc(sizeof(*own));

    if (!own) {
        atomic_fetch_add(&client->relay.control->events_dropped, 1);
        return;
    }
    event.size = sizeof(event);
    event.time_ns = clock_read(CLOCK_REALTIME);
    event.local = client->attr.local;
    event.peer = destination->addr;
    event.path = client->path;
    event.reason = URDS_REASON_DISCONNECTED;
    snprintf(event.detail, sizeof(event.detail),
             "it is this host's gateway that has stopped: start `rdsd --gateway` again");
    own->event = event;
    cds_list_add_tail(&own->node, &client->own_events);
}

static void lose_gateway(struct client *client, uint64_t now)
{
    client_hang_up(client);
    client->detached_at = now;
    for (uint32_t i = 0; i < client->destination_count; i++) {
        client_add_event(client, client->destinations[i],
                         (struct urds_event){.type = URDS_EVENT_LINK_DOWN, .was_up = 1});
        atomic_fetch_add(&client->relay.control->counters[URDS_CONN_RESET], 1);
    }
    client_forget_keys(client);
    client_abandon(client, true);
}

/* It waits for rdsd to return, and does not take its place. */
static void seek_gateway(struct client *client, uint64_t now)
{
    int socket = relay_connect(&client->attr.local);

    if (socket >= 0 && client_attach(client, socket) == 0)
        return;
    alarm_set(&client->retry, monotonic_now() + LOOK_INTERVAL);
    if (now >= client->detached_at + client->attr.give_up_ms * MILLISECOND) {
        client_abandon(client, false);
        client->detached_at = now;
    }
}

void client_tend(struct client *client, bool at_once)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC_COARSE);
    struct relay_reply late;

    if (!at_once && now < client->next_look)
        return;
    client->next_look = now + LOOK_INTERVAL;
    if (client_is_attached(client)) {
        ssize_t length = relay_receive(client->socket.fd, &late, sizeof(late), NULL);

        if (length < 0 && length != -EAGAIN)
            lose_gateway(client, now);
    }
    if (!client_is_attached(client))
        seek_gateway(client, now);
}
