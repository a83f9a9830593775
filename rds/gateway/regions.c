/* The parts of a tenant's stage that kernels may read or write. */
#include <errno.h>
#include <stdlib.h>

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
    struct rdma_cm_id *probe;

    local.port = 0;

    int result = client->device ? 0 : rc_bind(client->gateway, &local, &probe);

    if (client->device || result)
        return result;
    verbs_describe_id(probe, 0, &client->path);
    client->device = rc_device_for(client->gateway, probe, &local);
    if (!client->device)
        result = explain(-EIO, "the gateway cannot open %s: %m", client->path.device);
    rdma_destroy_id(probe);
    return result;
}

static unsigned access_for(uint32_t flags)
{
    return (flags & URDS_REGION_READ ? IBV_ACCESS_REMOTE_READ : 0U) |
           (flags & URDS_REGION_WRITE ? IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE : 0U);
}

/* A cookie has only 32 bits for the address, so every region begins at address 0. */
int gw_region_register(struct gw_client *client, const struct relay_call *call, uint32_t *key)
{
    char limit[32];

    if (client->transport != &gw_rc || !relay_bounce_holds(call->bounce_offset, call->length))
        return explain(-EINVAL, "the gateway cannot register that region");

    int result = gw_regions_open(client);

    if (result)
        return result;

    struct region *region = malloc(sizeof(*region));

    if (!region)
        return explain(-ENOMEM, "the gateway has no memory for a region");
    region->once = call->region_flags & URDS_REGION_ONCE;
    region->mr = ibv_reg_mr_iova2(client->device->pd, client->relay.bounce + call->bounce_offset,
                                  call->length, 0, access_for(call->region_flags));
    if (!region->mr) {
        int error = errno;

        free(region);
        return explain(-ENOMEM,
                       "the gateway cannot lock a region of %llu bytes: %s; its limit is %s, so "
                       "raise `ulimit -l` (LimitMEMLOCK for the rdsd service)",
                       (unsigned long long)call->length, strerror(error),
                       verbs_memlock_limit(limit));
    }
    cds_list_add_tail(&region->node, &client->regions);
    *key = region->mr->rkey;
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
