/* Opening and closing a gateway, and its thread.
 *
 * The gateway adds no field to the kernel's protocol. It makes these choices within it:
 * - Its sequence numbers start at the wall clock in nanoseconds. It drops a message as a duplicate
 *   only if that is flagged as retransmitted and its number is old.
 * - Over RC it acknowledges a message once that is in the endpoint's ring. Over TCP, TCP's own
 *   acknowledgement counts.
 * - Its congestion map goes first on each link. Messages to a port that the kernel's map marks as
 *   congested wait here, and others pass them. Past send_buffer the sender gets -EAGAIN.
 * - It asks for one path on each TCP link. tcp.c and rc_connect.c have the rules for dials.
 * - It answers the heartbeats of Oracle's kernels and skips their extensions, so it does not check
 *   their payload checksum.
 * - To leave, it waits up to DRAIN_TIMEOUT for pongs and acknowledgements, clears its map,
 *   acknowledges, and disconnects. */
#include "rds/gateway/gateway.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "rds/base/addr.h"
#include "rds/base/control_thread.h"
#include "rds/base/error.h"
#include "rds/base/sized.h"
#include "rds/base/thread.h"
#include "rds/gateway/rc.h"
#include "rds/socket/deferred_close.h"
#include "rds/state/publisher.h"

#define PUBLISH_INTERVAL (100 * MILLISECOND)
#define RELISTEN_INTERVAL SECOND
#define DRAIN_TIMEOUT (300 * MILLISECOND)

static const struct gw_transport *const transports[] = {&gw_rc, &gw_tcp};

static void wake_at(struct urds_gateway *gateway, uint64_t time)
{
    gateway->deadline = min_u64(gateway->deadline, time);
}

static void run_connections(struct urds_gateway *gateway)
{
    struct gw_connection *connection, *next;

    cds_list_for_each_entry_safe(connection, next, &gateway->active, active) {
        if (connection->deadline <= gateway->now) {
            connection->deadline = NEVER;

            uint64_t deadline = gw_connection_run(connection);

            connection->deadline = min_u64(connection->deadline, deadline);
        }
        if (connection->deadline == NEVER)
            cds_list_del_init(&connection->active);
        wake_at(gateway, connection->deadline);
    }
}

/* A turn's changes are published soon after it. An idle gateway publishes once a second, to show
 * that it is alive. */
static void run_periodic_work(struct urds_gateway *gateway)
{
    if (gateway->now >= gateway->follow_addresses_at)
        gateway->follow_addresses_at = rc_follow_addresses(gateway);
    if (gateway->now >= gateway->relisten_at)
        gateway->relisten_at =
            gw_listen(gateway, &gw_rc) ? gateway->now + RELISTEN_INTERVAL : NEVER;
    if (gateway->now >= gateway->publish_at) {
        gw_publish(gateway);
        gateway->publish_at = gateway->now + SECOND;
    } else {
        gateway->publish_at = min_u64(gateway->publish_at, gateway->now + PUBLISH_INTERVAL);
    }
    wake_at(gateway, min_u64(gateway->relisten_at, gateway->publish_at));
    wake_at(gateway, gateway->follow_addresses_at);
    wake_at(gateway, cm_channel_tick(&gateway->channel, gateway->now));
}

void gw_run_once(struct urds_gateway *gateway)
{
    gw_run_clients(gateway);
    gateway->deadline = list_is_empty(&gateway->busy) ? NEVER : 0;
    run_connections(gateway);
    while (!list_is_empty(&gateway->to_wake))
        gw_client_wake(cds_list_first_entry(&gateway->to_wake, struct gw_client, to_wake));
    run_periodic_work(gateway);
}

static void sleep_and_turn(struct urds_gateway *gateway, uint64_t until)
{
    until = min_u64(until, gateway->deadline);
    loop_sleep(&gateway->loop, time_until(until));
    gateway->now = monotonic_now();
    if (gateway->loop.control_ready)
        loop_run_control(&gateway->loop);
    gw_run_once(gateway);
}

static bool is_busy(const struct gw_connection *connection)
{
    return connection->up && (connection->pings_open || gw_awaits_kernel(connection) ||
                              !list_is_empty(&connection->turns));
}

static bool has_link(const struct gw_connection *connection)
{
    return connection->link;
}

static bool any_connection(const struct urds_gateway *gateway,
                           bool (*test)(const struct gw_connection *))
{
    const struct gw_connection *connection;

    cds_list_for_each_entry(connection, &gateway->connections, all)
        if (test(connection))
            return true;
    return false;
}

/* The protocol has no goodbye. But we try not to leave a kernel with pongs that it would replay, or
 * with a congestion map that blocks a port for ever. Each link's shutdown has its own deadline. */
static void shut_down_links(struct urds_gateway *gateway)
{
    uint64_t until = gateway->now + DRAIN_TIMEOUT;
    struct gw_connection *connection;

    gateway->stopping = true;
    while (gateway->now < until && any_connection(gateway, is_busy))
        sleep_and_turn(gateway, until);
    cds_list_for_each_entry(connection, &gateway->connections, all) {
        connection->map_due |= !list_is_empty(&gateway->congested);
        if (connection->link)
            gw_link_shut_down(connection->link, URDS_REASON_CLOSED, "the gateway has stopped");
    }
    while (any_connection(gateway, has_link))
        sleep_and_turn(gateway, NEVER);
}

static void *serve(void *argument)
{
    struct urds_gateway *gateway = argument;

    while (!atomic_load(&gateway->asked_to_stop))
        sleep_and_turn(gateway, NEVER);
    shut_down_links(gateway);
    return NULL;
}

int gw_init(struct urds_gateway *gateway)
{
    struct cds_list_head *lists[] = {&gateway->connections, &gateway->active,  &gateway->clients,
                                     &gateway->busy,        &gateway->to_wake, &gateway->congested,
                                     &gateway->devices};

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        CDS_INIT_LIST_HEAD(lists[i]);
    gateway->now = gateway->opened_at = monotonic_now();
    gateway->relisten_at = gateway->follow_addresses_at = NEVER;
    cm_channel_init(&gateway->channel, &gateway->loop, &rc_cm_handlers);
    if (getrandom(gateway->seed, sizeof(gateway->seed), 0) < 0)
        return explain(-errno, "cannot get random numbers from the kernel: %m");
    return loop_open(&gateway->loop);
}

/* The clients' listener closes last, so that whoever finds it gone also finds the ports free. */
void gw_destroy(struct urds_gateway *gateway)
{
    gateway->stopping = true;
    while (!list_is_empty(&gateway->clients))
        gw_client_remove(cds_list_first_entry(&gateway->clients, struct gw_client, all));
    gw_publish(gateway);
    while (!list_is_empty(&gateway->connections))
        gw_connection_free(cds_list_first_entry(&gateway->connections, struct gw_connection, all));
    for (size_t i = 0; i < COUNT_OF(transports); i++)
        transports[i]->stop_listening(gateway);
    if (gateway->client_listener.watch.active)
        listener_close(&gateway->client_listener);
    publisher_close(gateway->publisher);
    loop_close(&gateway->loop);
}

static int listen_for_clients(struct urds_gateway *gateway)
{
    int fd = relay_bind(&gateway->attr.local);

    if (fd == -EADDRINUSE)
        return explain(fd, "another gateway to kernel peers is running; one serves all users");
    gateway->client_listener = (struct listener){.handshake_size = 1,
                                                 .on_handshake = gw_accept_client,
                                                 .close_socket = deferred_close_socket};

    int result =
        fd < 0 ? fd : listener_open(&gateway->client_listener, &gateway->loop, PENDING_LIMIT, fd);

    return result ? explain(result, "cannot open the gateway's socket: %s", strerror(-result)) : 0;
}

/* With auto, we skip a transport that this host lacks or that its own kernel RDS uses. */
static int listen_for_kernels(struct urds_gateway *gateway)
{
    bool automatic = gateway->attr.transport == URDS_TRANSPORT_AUTO;
    int result = 0;

    for (size_t i = 0; i < COUNT_OF(transports); i++) {
        const struct gw_transport *transport = transports[i];

        if (!automatic && transport->id != gateway->attr.transport)
            continue;
        result = gw_listen(gateway, transport);
        gateway->serves[transport->id] = !result;
        if (result == -ENODEV && automatic && host_awaits_first_device())
            gateway->relisten_at = gateway->now + RELISTEN_INTERVAL;
        if (result && result != -ENODEV && !gw_check_local_kernel(transport))
            return result;
    }
    return gateway->serves[URDS_TRANSPORT_VERBS] ? 0 : result;
}

static int start(struct urds_gateway *gateway)
{
    struct published_endpoint published = {
        .local = gateway->attr.local, .transport = gateway->attr.transport, .max_peers = 4096};
    int result = listen_for_clients(gateway);

    /* A private gateway takes only the port of the transport that its endpoints turn out to use. */
    if (result || (!gateway->is_private && (result = listen_for_kernels(gateway))))
        return result;
    gateway->publisher = publisher_open(&published);
    return thread_start(&gateway->thread, "urds-gateway", serve, gateway);
}

static int create(struct urds_gateway **opened, const struct urds_gateway_attr *attr,
                  bool is_private)
{
    struct urds_gateway *gateway = calloc(1, sizeof(*gateway));

    if (!gateway)
        return explain(-ENOMEM, "no memory for a gateway");
    gateway->attr = *attr;
    gateway->attr.local.port = 0;
    gateway->is_private = is_private;

    int result = gw_init(gateway);

    if (!result && (result = start(gateway)))
        gw_destroy(gateway);
    if (result)
        free(gateway);
    else
        *opened = gateway;
    return result;
}

/* The control thread reads the asynchronous events of the gateway's devices. */
int gw_open(struct urds_gateway **opened, const struct urds_gateway_attr *attr, bool is_private)
{
    int result = control_thread_hold();

    if (!result && (result = create(opened, attr, is_private)))
        control_thread_release();
    return result;
}

int urds_gateway_open(struct urds_gateway **gateway, const struct urds_gateway_attr *given)
{
    struct urds_gateway_attr attr;
    int result = sized_read(&attr, sizeof(attr), given, "urds_gateway_attr");

    if (result || (result = relay_check_transport(attr.transport)))
        return result;
    if (!gateway)
        return refuse_null(__func__, "a place for the gateway");
    if (addr_is_wildcard(&attr.local))
        attr.local.ip = in6addr_any;
    return gw_open(gateway, &attr, false);
}

int urds_gateway_serves(const struct urds_gateway *gateway, enum urds_transport transport)
{
    if (!gateway)
        return refuse_null(__func__, "a gateway");
    return (size_t)transport < COUNT_OF(gateway->serves) && gateway->serves[transport];
}

void urds_gateway_close(struct urds_gateway *gateway)
{
    if (!gateway)
        return;
    atomic_store(&gateway->asked_to_stop, true);
    eventfd_raise(gateway->loop.wakeup_fd);
    pthread_join(gateway->thread, NULL);
    gw_destroy(gateway);
    free(gateway);
    control_thread_release();
}
