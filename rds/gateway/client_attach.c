/* Finding a gateway or running one, calling it, and outliving it. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "rds/core/device_pin.h"
#include "rds/core/error.h"
#include "rds/endpoint/control.h"
#include "rds/gateway/client.h"
#include "rds/socket/alarm.h"
#include "rds/socket/disposal.h"
#include "rds/socket/packet.h"
#include "rds/state/publisher.h"
#include "rds/system/shared_memory.h"

#define CALL_PATIENCE (10 * SECOND)
#define LOOK_INTERVAL (50 * MILLISECOND)

/* One for each address from which this process found no gateway to use. */
struct private_gateway {
    struct cds_list_head node;
    struct urds_gateway *gateway;
    unsigned holders;
};

static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(clients);
static CDS_LIST_HEAD(private_gateways);

static void lock_process(void)
{
    pthread_mutex_lock(&process_lock);
}

static void unlock_process(void)
{
    pthread_mutex_unlock(&process_lock);
}

/* A child that kept the sockets would keep its parent's ports after the parent's death. */
static void after_fork_in_child(void)
{
    struct private_gateway *each;
    struct client *client;

    cds_list_for_each_entry(client, &clients, in_process) {
        host_disown(&client->host);
        publisher_disown(client->publisher);
        close(client->memory);
    }
    cds_list_for_each_entry(each, &private_gateways, node) {
        host_disown(&each->gateway->host);
        publisher_disown(each->gateway->publisher);
    }
    CDS_INIT_LIST_HEAD(&clients);
    CDS_INIT_LIST_HEAD(&private_gateways);
    unlock_process();
}

/* This follows control_hold, so that our lock is taken before those of the control thread. */
static void watch_forks(void)
{
    pthread_atfork(lock_process, unlock_process, after_fork_in_child);
}

static int await_answer(const struct client *client, int socket, struct relay_answer *answer)
{
    uint64_t deadline = monotonic_now() + CALL_PATIENCE;

    for (uint64_t now; (now = monotonic_now()) < deadline;) {
        struct timespec left = timespec_of(deadline - now);
        ssize_t length = relay_receive(socket, answer, sizeof(*answer), NULL);

        if (length == -EAGAIN)
            ppoll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, &left, NULL);
        else if (length < 0)
            return explain(-ECONNRESET, "the gateway has gone; start `rdsd --gateway` again");
        else if (length != RELAY_BELL && answer->serial == client->serial)
            return 0;
    }
    return explain(-ETIMEDOUT, "the gateway has not answered in 10 s; check that the process that "
                               "runs it, usually rdsd, is not stopped");
}

static int call_on(struct client *client, int socket, struct relay_call call,
                   struct relay_answer *answer)
{
    *answer = (struct relay_answer){0};
    call.magic = RELAY_MAGIC;
    call.serial = ++client->serial;
    packet_send(socket, &call, sizeof(call), &client->memory, call.verb == RELAY_ATTACH);

    int result = await_answer(client, socket, answer);

    if (result || answer->result >= 0)
        return result ? result : answer->result;
    return explain(answer->result, "%.*s", (int)sizeof(answer->explanation) - 1,
                   answer->explanation);
}

int client_call(struct client *client, struct relay_call call, struct relay_answer *answer)
{
    struct relay_answer unwanted;

    if (!client_is_attached(client))
        return explain(-ECONNRESET, "the gateway has gone; start `rdsd --gateway` again");

    int result = call_on(client, client->socket.fd, call, answer ? answer : &unwanted);

    if (result == -ECONNRESET)
        client_tend(client, true);
    return result;
}

/* Takes over the socket. */
static int attach(struct client *client, int socket)
{
    const struct relay_call call = {.verb = RELAY_ATTACH,
                                    .addr = client->attr.local,
                                    .transport = client->attr.transport,
                                    .tos = client->attr.tos,
                                    .receive_buffer = client->attr.receive_buffer,
                                    .give_up_ms = client->attr.give_up_ms};
    struct relay_answer answer;
    int result = call_on(client, socket, call, &answer);

    if (result ||
        (result = host_watch(&client->host, &client->socket, WATCH_DATA, socket, EPOLLIN))) {
        dispose_of_socket(socket);
        return result;
    }
    client->attr.local.port = answer.link.local.port;
    client->path = answer.link.path;
    client->path.device[sizeof(client->path.device) - 1] = '\0';
    client->attr.transport = client->path.transport;
    alarm_set(&client->retry, NEVER);
    return 0;
}

static void hang_up(struct client *client)
{
    if (!client_is_attached(client))
        return;
    host_unwatch(&client->host, &client->socket);
    dispose_of_socket(client->socket.fd);
}

void client_add_event(struct client *client, const struct destination *destination,
                      struct urds_event event)
{
    struct own_event *own = malloc(sizeof(*own));

    if (!own) {
        atomic_fetch_add(&client->relay.board->events_dropped, 1);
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
    hang_up(client);
    client->detached_at = now;
    for (uint32_t i = 0; i < client->destination_count; i++) {
        client_add_event(client, client->destinations[i],
                         (struct urds_event){.type = URDS_EVENT_LINK_DOWN, .was_up = 1});
        atomic_fetch_add(&client->relay.board->counters[URDS_CONN_RESET], 1);
    }
    client_forget_keys(client);
    client_abandon(client, true);
}

/* It waits for rdsd to return, and does not take its place. */
static void seek_gateway(struct client *client, uint64_t now)
{
    int socket = relay_connect(&client->attr.local);

    if (socket >= 0 && attach(client, socket) == 0)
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
    struct relay_answer late;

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

static void note_readiness(struct watch *socket, uint32_t events)
{
    (void)events;
    container_of(socket, struct client, socket)->socket_ready = true;
}

static void stop_alarm(struct watch *alarm, uint32_t events)
{
    (void)events;
    alarm_set(alarm, NEVER);
}

static struct private_gateway *find_private_gateway(const struct urds_addr *local)
{
    struct private_gateway *each;

    cds_list_for_each_entry(each, &private_gateways, node)
        if (IN6_ARE_ADDR_EQUAL(&each->gateway->attr.local.ip, &local->ip))
            return each;
    return NULL;
}

static int start_private_gateway(const struct urds_addr *local)
{
    struct private_gateway *started = calloc(1, sizeof(*started));

    if (!started)
        return explain(-ENOMEM, "no memory for a gateway");

    int result = gw_open(&started->gateway, &(struct urds_gateway_attr){.local = *local}, true);

    if (result)
        free(started);
    else
        cds_list_add(&started->node, &private_gateways);
    return result;
}

/* Returns a socket. Another process may win the race to start a gateway, and will then say so. */
static int find_gateway(struct client *client)
{
    const struct urds_addr *local = &client->attr.local;
    int socket = relay_connect(local);

    if (socket == -ECONNREFUSED) {
        int result = start_private_gateway(local);

        if (result && result != -EADDRINUSE)
            return result;
        socket = relay_connect(local);
    }
    client->private_gateway = find_private_gateway(local);
    if (client->private_gateway)
        client->private_gateway->holders++;
    if (socket < 0)
        return explain(socket, "cannot reach the gateway to kernel peers: %s", strerror(-socket));
    return socket;
}

static int check_device(const struct client *client, const char *device)
{
    struct device_pin pin = {0};
    char host[URDS_ADDR_TEXT];
    int result = device_pin_parse(&pin, device);

    if (result || device_pin_allows(&pin, client->path.device, client->path.port))
        return result;
    return explain(-ENXIO, "%s does not belong to %s: `rds-info --devices` lists the addresses",
                   urds_addr_host(&client->attr.local, host), device);
}

static int go_live(struct client *client, const char *device)
{
    client->memory = shared_memory_create("urds-relay", relay_memory_size());

    int result =
        client->memory < 0 ? client->memory : relay_map(&client->relay, client->memory, false);

    if (result)
        return explain(result,
                       "cannot map %zu MiB of address space to share with the gateway: %s; "
                       "check `ulimit -n`, `-v` and `-f`",
                       relay_memory_size() >> 20, strerror(-result));
    if ((result = alarm_open(&client->host, &client->retry, stop_alarm)))
        return explain(result, "cannot open a timer: %s; check `ulimit -n`", strerror(-result));
    lock_process();
    cds_list_add(&client->in_process, &clients);
    result = find_gateway(client);
    unlock_process();
    if (result < 0 || (result = attach(client, result)) ||
        (device && (result = check_device(client, device))))
        return result;
    client->publisher = publisher_open(&(struct published_endpoint){
        .local = client->attr.local,
        .transport = client->attr.transport,
        .tos = client->path.tos,
        .send_buffer = client->attr.send_buffer,
        .receive_buffer = client->attr.receive_buffer,
        .max_peers = 1,
    });
    return 0;
}

static struct client *new_client(const struct urds_attr *attr)
{
    struct client *client = calloc(1, sizeof(*client));

    if (!client)
        return NULL;
    client->attr = *attr;
    client->attr.device = NULL;
    client->last_id = attr->first_id - 1;
    client->socket.ready = note_readiness;
    CDS_INIT_LIST_HEAD(&client->in_process);
    CDS_INIT_LIST_HEAD(&client->own_events);
    CDS_INIT_LIST_HEAD(&client->blocked);
    CDS_INIT_LIST_HEAD(&client->regions);
    CDS_INIT_LIST_HEAD(&client->ended);
    return client;
}

int client_open(struct client **opened, const struct urds_attr *attr)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int result = relay_check_transport(attr->transport);

    if (!result && IN6_IS_ADDR_UNSPECIFIED(&attr->local.ip))
        result = explain(-EINVAL, "an endpoint for kernel peers needs an address other than ::");
    if (result || (result = control_hold()))
        return result;
    pthread_once(&once, watch_forks);

    struct client *client = new_client(attr);

    if (!client || (result = host_open(&client->host))) {
        result = client ? result : explain(-ENOMEM, "no memory for an endpoint");
        free(client);
        control_release();
    } else if ((result = go_live(client, attr->device))) {
        client_free(client);
    } else {
        *opened = client;
    }
    return result;
}

static void leave_process(struct client *client)
{
    struct private_gateway *held = client->private_gateway;

    lock_process();
    cds_list_del(&client->in_process);
    if (held && !--held->holders) {
        urds_gateway_close(held->gateway);
        cds_list_del(&held->node);
        free(held);
    }
    unlock_process();
}

void client_free(struct client *client)
{
    struct own_event *event, *next;

    hang_up(client);
    leave_process(client);
    client_drop_errands(client);
    while (client_next_notices(client, &(struct urds_notice){0}, 1) > 0)
        continue;
    client_free_regions(client);
    client_forget_destinations(client);
    cds_list_for_each_entry_safe(event, next, &client->own_events, node)
        free(event);
    publisher_close(client->publisher);
    relay_unmap(&client->relay);
    if (client->memory >= 0)
        close(client->memory);
    alarm_close(&client->host, &client->retry);
    host_close(&client->host);
    free(client);
    control_release();
}
