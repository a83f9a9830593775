/* Protection domains and memory regions. */
#include <errno.h>
#include <sys/resource.h>

#include "tests/fake/model.h"

#undef ibv_reg_mr

struct fake_pd {
    struct ibv_pd pd;
    struct cds_list_head regions;
    int users;
};

struct fake_region {
    struct ibv_mr mr;
    struct cds_list_head node;
    uint64_t iova;
    unsigned access;
};

static size_t locked_bytes;
static uint32_t last_key;

static struct fake_pd *fake_pd_of(const struct ibv_pd *pd)
{
    return container_of(pd, struct fake_pd, pd);
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    FAKE_LOCKED;
    struct fake_pd *domain = fake_new(fake_device_of(context), sizeof *domain);

    domain->pd.context = context;
    CDS_INIT_LIST_HEAD(&domain->regions);
    return &domain->pd;
}

void fake_use_pd(struct ibv_pd *pd, int change)
{
    fake_pd_of(pd)->users += change;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    FAKE_LOCKED;
    struct fake_pd *domain = fake_pd_of(pd);

    REQUIRE(!domain->users && cds_list_empty(&domain->regions), "a protection domain is in use");
    fake_delete(fake_device_of(pd->context), domain);
    return 0;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned access)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(pd->context);
    struct rlimit limit;

    REQUIRE(iova % 4096 == (uintptr_t)addr % 4096 && length, "cannot register that range");
    REQUIRE(access & IBV_ACCESS_LOCAL_WRITE || !(access & IBV_ACCESS_REMOTE_WRITE),
            "remote write access needs local write access");
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (device->settings.enforce_memlock && locked_bytes + length > limit.rlim_cur) {
        errno = limit.rlim_cur ? ENOMEM : EPERM;
        return NULL;
    }
    struct fake_region *region = fake_new(device, sizeof *region);
    region->mr = (struct ibv_mr){
        .context = pd->context, .pd = pd, .addr = addr, .length = length, .lkey = ++last_key};
    region->mr.rkey = ~region->mr.lkey; /* so that one cannot pass for the other */
    region->iova = iova;
    region->access = access;
    cds_list_add(&region->node, &fake_pd_of(pd)->regions);
    locked_bytes += length;
    device->counts.locked_bytes += length;
    return &region->mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    FAKE_LOCKED;
    struct fake_region *region = container_of(mr, struct fake_region, mr);
    struct fake_device *device = fake_device_of(mr->context);

    locked_bytes -= mr->length;
    device->counts.locked_bytes -= mr->length;
    cds_list_del(&region->node);
    fake_delete(device, region);
    return 0;
}

static void *reach(const struct ibv_pd *pd, const struct ibv_sge *piece, bool remote,
                   unsigned access)
{
    const struct fake_region *region;

    cds_list_for_each_entry(region, &fake_pd_of(pd)->regions, node) {
        uint64_t offset = piece->addr - region->iova;
        if ((remote ? region->mr.rkey : region->mr.lkey) == piece->lkey &&
            offset <= region->mr.length && piece->length <= region->mr.length - offset &&
            (region->access & access) == access)
            return (uint8_t *)region->mr.addr + offset;
    }
    return NULL;
}

void *fake_check_access(const struct ibv_pd *pd, const struct ibv_sge *piece, bool writes)
{
    void *memory = reach(pd, piece, false, writes ? IBV_ACCESS_LOCAL_WRITE : 0);

    REQUIRE(memory, "key %u does not grant this access to these %u bytes", piece->lkey,
            piece->length);
    return memory;
}

void *fake_reach_remote(const struct ibv_pd *pd, const struct ibv_sge *piece, bool writes)
{
    return reach(pd, piece, true, writes ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ);
}
