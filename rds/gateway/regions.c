/* The parts of a client's bounce area that kernels may read or write. */
#include <errno.h>
#include <stdlib.h>

#include "rds/base/cookie.h"
#include "rds/base/error.h"
#include "rds/gateway/rc.h"

struct region {
    struct cds_list_head node;
    struct ibv_mr *mr;
    bool once;
};

int gw_regions_open(struct gw_client *client)
{
    struct urds_addr local = client->local;
    struct rdma_cm_id *probe = NULL;
    struct cause cause;

    if (client->device)
        return 0;
    local.port = 0;

    int result = rc_bind(client->gateway, &local, &probe);

    if (result)
        return result;
    id_describe(probe, 0, &client->path);
    client->device = rc_device_for(client->gateway, probe, &cause);
    cm_destroy_id(&probe);
    return client->device ? 0
                          : explain(-EIO, "the gateway cannot open the device: %s", cause.detail);
}

static unsigned access_for(uint32_t flags)
{
    return (flags & URDS_REGION_READ ? IBV_ACCESS_REMOTE_READ : 0U) |
           (flags & URDS_REGION_WRITE ? IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE : 0U);
}

static int explain_refusal(const struct gw_client *client, size_t length, int error)
{
    struct cause cause;

    explain_allocation(&cause, adapter_name(&client->device->adapter), "the region",
                       locked_size_of(NULL, length), error);
    return explain(-ENOMEM, "the gateway cannot lock a region of %zu bytes: %s", length,
                   cause.detail);
}

int gw_region_register(struct gw_client *client, const struct relay_call *call,
                       struct relay_reply *reply)
{
    if (client->transport != &gw_rc || !relay_bounce_holds(call->bounce_offset, call->length))
        return explain(-EINVAL, "the gateway cannot register that region");

    int result = gw_regions_open(client);

    if (result)
        return result;

    uint8_t *memory = client->relay.bounce + call->bounce_offset;
    uint32_t address = call->region_flags & RELAY_ANY_ADDRESS ? cookie_address_of(memory) : 0;
    struct region *region = malloc(sizeof(*region));

    if (!region)
        return explain(-ENOMEM, "the gateway has no memory for a region");
    region->once = call->region_flags & URDS_REGION_ONCE;
    region->mr = ibv_reg_mr_iova2(client->device->adapter.pd, memory, call->length, address,
                                  access_for(call->region_flags));
    if (!region->mr) {
        int error = errno;

        free(region);
        return explain_refusal(client, call->length, error);
    }
    cds_list_add_tail(&region->node, &client->regions);
    reply->key = region->mr->rkey;
    reply->address = address;
    return 0;
}

static void release(struct region *region)
{
    ibv_dereg_mr(region->mr);
    cds_list_del(&region->node);
    free(region);
}

void gw_region_release(struct gw_client *client, uint32_t key, bool only_if_once)
{
    struct region *region;

    cds_list_for_each_entry(region, &client->regions, node) {
        if (region->mr->rkey == key) {
            if (region->once || !only_if_once)
                release(region);
            return;
        }
    }
}

void gw_regions_close(struct gw_client *client)
{
    struct region *region, *next;

    cds_list_for_each_entry_safe(region, next, &client->regions, node)
        release(region);
    if (client->device)
        atomic_store(&client->relay.control->keys_lost, 1);
    client->device = NULL;
}
