/* Opening and destroying a relayed endpoint, and its table of operations. */
#include "rds/backend/relayed/backend.h"

#include <unistd.h>

#include "rds/backend/relayed/endpoint.h"
#include "rds/base/addr.h"
#include "rds/base/device_pin.h"
#include "rds/base/shared_memory.h"
#include "rds/socket/alarm.h"

static void on_socket(struct watch *socket, uint32_t events)
{
    (void)events;
    container_of(socket, struct relayed_endpoint, socket)->next_socket_poll = 0;
}

static void on_retry(struct watch *retry, uint32_t events)
{
    (void)events;
    alarm_set(retry, NEVER);
    container_of(retry, struct relayed_endpoint, retry)->next_socket_poll = 0;
}

static void init(struct relayed_endpoint *client)
{
    client->base.poll_fd = client->base.loop.sleep_epoll;
    client->last_id = client->base.attr.first_id - 1;
    client->socket.ready = on_socket;
    CDS_INIT_LIST_HEAD(&client->blocked);
    CDS_INIT_LIST_HEAD(&client->regions);
    event_queue_init(&client->events);
    request_queue_init(&client->requests);
}

static int map_memory(struct relayed_endpoint *client)
{
    int fd = shared_memory_create("urds-relay", relay_memory_size());
    int result = fd < 0 ? fd
                        : loop_add(&client->base.loop, &client->memory, WATCH_FORK_ONLY, fd, 0)
                              ?: relay_map(&client->relay, fd, false);

    if (!result)
        return 0;
    return explain(result,
                   "cannot map %zu MiB of address space to share with the gateway: %s; "
                   "check `ulimit -n`, `-v` and `-f`",
                   relay_memory_size() >> 20, strerror(-result));
}

static int attach_to_gateway(struct relayed_endpoint *client)
{
    int result = alarm_open(&client->base.loop, &client->retry, on_retry);

    if (result)
        return explain(result, "cannot open a timer: %s; check `ulimit -n`", strerror(-result));

    int socket = relayed_find_gateway(client);

    return socket < 0 ? socket : relayed_attach(client, socket);
}

static int check_device(const struct relayed_endpoint *client)
{
    const struct urds_attr *attr = &client->base.attr;
    struct device_pin pin = {0};
    char host[URDS_ADDR_TEXT];

    if (!attr->device)
        return 0;

    int result = device_pin_parse(&pin, attr->device);

    if (result || device_pin_allows(&pin, client->path.device, client->path.port))
        return result;
    return explain(-ENXIO, "%s does not belong to %s: `rds-info --devices` lists the addresses",
                   urds_addr_host(&attr->local, host), attr->device);
}

static void destroy(struct urds_endpoint *endpoint)
{
    struct relayed_endpoint *client = relayed_of(endpoint);

    relayed_detach(client);
    relayed_leave_gateway(client);
    relayed_drop_requests(client);
    request_queue_destroy(&client->requests);
    relayed_free_regions(client);
    destinations_free(client);
    event_queue_destroy(&client->events);
    free(client->outgoing);
    relay_unmap(&client->relay);
    if (client->memory.active) {
        loop_remove(&endpoint->loop, &client->memory);
        close(client->memory.fd);
    }
    alarm_close(&endpoint->loop, &client->retry);
}

static int open_endpoint(struct urds_endpoint *endpoint)
{
    struct relayed_endpoint *client = relayed_of(endpoint);
    char host[URDS_ADDR_TEXT];
    int result = relay_check_transport(endpoint->attr.transport);

    if (result)
        return result;
    if (addr_is_wildcard(&endpoint->attr.local))
        return explain(
            -EINVAL,
            "an endpoint for kernel peers cannot bind to %s; give one address of this host",
            urds_addr_host(&endpoint->attr.local, host));
    init(client);
    result = map_memory(client) ?: attach_to_gateway(client) ?: check_device(client);
    if (result) {
        destroy(endpoint);
        return result;
    }
    backend_publish(endpoint, client->path.tos, 1); /* the gateway publishes the links */
    return 0;
}

static uint64_t last_id(const struct urds_endpoint *endpoint)
{
    return relayed_of(endpoint)->last_id;
}

static uint64_t recv_cookie(const struct urds_endpoint *endpoint)
{
    return relayed_of(endpoint)->received_cookie;
}

static void counters(struct urds_endpoint *endpoint, uint64_t values[URDS_COUNTERS])
{
    for (size_t i = 0; i < URDS_COUNTERS; i++)
        values[i] = atomic_load(&relayed_of(endpoint)->relay.control->counters[i]);
}

const struct backend_ops relayed_backend = {
    .endpoint_size = sizeof(struct relayed_endpoint),
    .max_message = KERNEL_MAX_MESSAGE,
    .uses_control_thread = true,
    .open = open_endpoint,
    .linger = relayed_linger,
    .destroy = destroy,
    .send = relayed_send,
    .reserve = relayed_reserve,
    .commit = relayed_commit,
    .last_id = last_id,
    .flush = relayed_flush,
    .cancel = relayed_cancel,
    .reset = relayed_reset,
    .recv = relayed_recv,
    .borrow = relayed_borrow,
    .release = relayed_release,
    .recv_cookie = recv_cookie,
    .wait = relayed_wait,
    .arm = relayed_arm,
    .next_event = relayed_next_event,
    .counters = counters,
    .link = relayed_link,
    .region_register = relayed_region_register,
    .region_release = relayed_region_release,
    .region_cookie = relayed_region_cookie,
    .send_request = relayed_send_request,
    .next_notices = relayed_next_notices,
};
