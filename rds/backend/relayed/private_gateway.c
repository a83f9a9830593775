/* Finding a gateway. Where the host runs none, a process runs a private one for each address that
 * it uses, for as long as it has an endpoint there. */
#include "rds/backend/relayed/endpoint.h"
#include "rds/base/fork.h"
#include "rds/gateway/gateway.h"
#include "rds/state/publisher.h"

struct private_gateway {
    struct cds_list_head node;
    struct urds_gateway *gateway;
    unsigned endpoints;
};

static pthread_mutex_t gateways_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(gateways);

static void lock_gateways(void)
{
    pthread_mutex_lock(&gateways_lock);
}

static void unlock_gateways(void)
{
    pthread_mutex_unlock(&gateways_lock);
}

/* A child that kept the sockets open would hold its parent's ports after the parent's death. */
static void disown_gateways(void)
{
    struct private_gateway *each;

    cds_list_for_each_entry(each, &gateways, node) {
        loop_disown(&each->gateway->loop);
        publisher_disown(each->gateway->publisher);
    }
    CDS_INIT_LIST_HEAD(&gateways);
    unlock_gateways();
}

FORK_HANDLERS(FORK_ORDER_PRIVATE_GATEWAYS, lock_gateways, unlock_gateways, disown_gateways)

static struct private_gateway *find_private_gateway(const struct urds_addr *local)
{
    struct private_gateway *each;

    cds_list_for_each_entry(each, &gateways, node)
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
        cds_list_add(&started->node, &gateways);
    return result;
}

/* Another process may win the race to start a gateway. We then connect to that one, and its refusal
 * explains the conflict. */
static int connect_or_start(const struct urds_addr *local)
{
    int socket = relay_connect(local);

    if (socket == -ECONNREFUSED) {
        int result = start_private_gateway(local);

        if (result && result != -EADDRINUSE)
            return result;
        socket = relay_connect(local);
    }
    if (socket < 0)
        return explain(socket, "cannot reach the gateway to kernel peers: %s", strerror(-socket));
    return socket;
}

int relayed_find_gateway(struct relayed_endpoint *client)
{
    lock_gateways();

    int socket = connect_or_start(&client->base.attr.local);

    client->private_gateway = find_private_gateway(&client->base.attr.local);
    if (client->private_gateway)
        client->private_gateway->endpoints++;
    unlock_gateways();
    return socket;
}

void relayed_leave_gateway(struct relayed_endpoint *client)
{
    struct private_gateway *used = client->private_gateway;

    lock_gateways();
    if (used && !--used->endpoints) {
        urds_gateway_close(used->gateway);
        cds_list_del(&used->node);
        free(used);
    }
    unlock_gateways();
}
