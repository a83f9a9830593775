/* Opening and freeing an endpoint, which finds a gateway or runs one in this process. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "rds/backend/relayed/client.h"
#include "rds/base/control_thread.h"
#include "rds/base/device_pin.h"
#include "rds/base/error.h"
#include "rds/base/fork.h"
#include "rds/base/shared_memory.h"
#include "rds/socket/alarm.h"
#include "rds/state/publisher.h"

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
        loop_disown(&client->loop);
        publisher_disown(client->publisher);
        close(client->memory);
    }
    cds_list_for_each_entry(each, &private_gateways, node) {
        loop_disown(&each->gateway->loop);
        publisher_disown(each->gateway->publisher);
    }
    CDS_INIT_LIST_HEAD(&clients);
    CDS_INIT_LIST_HEAD(&private_gateways);
    unlock_process();
}

FORK_HANDLERS(FORK_ORDER_PRIVATE_GATEWAYS, lock_process, unlock_process, after_fork_in_child)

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
    if ((result = alarm_open(&client->loop, &client->retry, stop_alarm)))
        return explain(result, "cannot open a timer: %s; check `ulimit -n`", strerror(-result));
    lock_process();
    cds_list_add(&client->in_process, &clients);
    result = find_gateway(client);
    unlock_process();
    if (result < 0 || (result = client_attach(client, result)) ||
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
    int result = relay_check_transport(attr->transport);

    if (!result && IN6_IS_ADDR_UNSPECIFIED(&attr->local.ip))
        result = explain(-EINVAL, "an endpoint for kernel peers needs an address other than ::");
    if (result || (result = control_thread_hold()))
        return result;

    struct client *client = new_client(attr);

    if (!client || (result = loop_open(&client->loop))) {
        result = client ? result : explain(-ENOMEM, "no memory for an endpoint");
        free(client);
        control_thread_release();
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

    client_hang_up(client);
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
    alarm_close(&client->loop, &client->retry);
    loop_close(&client->loop);
    free(client);
    control_thread_release();
}
