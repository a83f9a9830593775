/* Protection domains and memory regions. */
#include <errno.h>
#include <unistd.h>

#include "tests/fake/model.h"

#undef ibv_reg_mr

struct fake_td {
    struct ibv_td td;
    int users;
};

struct fake_pd {
    struct ibv_pd pd;
    struct cds_list_head regions;
    int users;
    /* A parent domain has these, and protects as its plain domain does. */
    struct fake_pd *plain;
    struct fake_td *thread_domain;
};

struct fake_region {
    struct ibv_mr mr;
    struct cds_list_head node;
    uint64_t iova;
    unsigned access;
};

/* From the start of its first page. */
static size_t span_of(const void *addr, size_t length)
{
    return (uintptr_t)addr % (size_t)getpagesize() + length;
}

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
    fake_device_of(pd->context)->counts.lockless_queues += change > 0 && fake_pd_of(pd)->plain;
}

static struct ibv_td *alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(context);

    REQUIRE(!attr->comp_mask, "a thread domain has no options");
    if (device->counts.thread_domains == FAKE_THREAD_DOMAINS) {
        errno = ENOMEM;
        return NULL;
    }
    struct fake_td *domain = fake_new(device, sizeof *domain);

    device->counts.thread_domains++;
    domain->td.context = context;
    return &domain->td;
}

static int dealloc_td(struct ibv_td *td)
{
    FAKE_LOCKED;
    struct fake_td *domain = container_of(td, struct fake_td, td);

    REQUIRE(!domain->users, "a thread domain is in use");
    fake_device_of(td->context)->counts.thread_domains--;
    fake_delete(fake_device_of(td->context), domain);
    return 0;
}

static struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
                                          struct ibv_parent_domain_init_attr *attr)
{
    struct fake_pd *domain = fake_pd_of(ibv_alloc_pd(context));
    FAKE_LOCKED;

    REQUIRE(attr->pd && attr->td && !attr->comp_mask, "that parent domain is not modelled");
    domain->plain = fake_pd_of(attr->pd);
    domain->plain->users++;
    domain->thread_domain = container_of(attr->td, struct fake_td, td);
    domain->thread_domain->users++;
    return &domain->pd;
}

void fake_offer_thread_domains(struct fake_context *context)
{
    context->context.abi_compat = __VERBS_ABI_IS_EXTENDED; // NOLINT(performance-no-int-to-ptr)
    context->extended.sz = sizeof context->extended;
    context->extended.alloc_td = alloc_td;
    context->extended.dealloc_td = dealloc_td;
    context->extended.alloc_parent_domain = alloc_parent_domain;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    FAKE_LOCKED;
    struct fake_pd *domain = fake_pd_of(pd);

    REQUIRE(!domain->users && cds_list_empty(&domain->regions), "a protection domain is in use");
    if (domain->plain) {
        domain->plain->users--;
        domain->thread_domain->users--;
    }
    fake_delete(fake_device_of(pd->context), domain);
    return 0;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned access)
{
    FAKE_LOCKED;
    struct fake_device *device = fake_device_of(pd->context);

    REQUIRE(length && !((iova ^ (uintptr_t)addr) & fake_profile_of(device)->iova_mask),
            "with iova %#llx for address %p, %s would reach the wrong bytes",
            (unsigned long long)iova, addr, device->device.name);
    REQUIRE(access & IBV_ACCESS_LOCAL_WRITE || !(access & IBV_ACCESS_REMOTE_WRITE),
            "remote write access needs local write access");
    if (!fake_pin(device, span_of(addr, length)))
        return NULL;
    struct fake_region *region = fake_new(device, sizeof *region);
    region->mr = (struct ibv_mr){
        .context = pd->context, .pd = pd, .addr = addr, .length = length, .lkey = ++fake->last_key};
    region->mr.rkey = ~region->mr.lkey; /* so that one cannot pass for the other */
    region->iova = iova;
    region->access = access;
    device->counts.relaxed_regions += (access & IBV_ACCESS_RELAXED_ORDERING) != 0;
    cds_list_add(&region->node, &fake_pd_of(pd)->regions);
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

    fake_unpin(device, span_of(mr->addr, mr->length));
    cds_list_del(&region->node);
    fake_delete(device, region);
    return 0;
}

static void *reach(const struct ibv_pd *pd, const struct ibv_sge *sge, bool remote, unsigned access)
{
    bool by_address =
        !remote && fake_profile_of(fake_device_of(pd->context))->local_keys_by_address;
    const struct fake_pd *domain = fake_pd_of(pd)->plain ?: fake_pd_of(pd);
    const struct fake_region *region;

    cds_list_for_each_entry(region, &domain->regions, node) {
        uint64_t offset = sge->addr - (by_address ? (uintptr_t)region->mr.addr : region->iova);

        if ((remote ? region->mr.rkey : region->mr.lkey) == sge->lkey &&
            offset <= region->mr.length && sge->length <= region->mr.length - offset &&
            (region->access & access) == access)
            return (uint8_t *)region->mr.addr + offset;
    }
    return NULL;
}

void *fake_reach_local(const struct ibv_pd *pd, const struct ibv_sge *sge, bool writes)
{
    void *memory = reach(pd, sge, false, writes ? IBV_ACCESS_LOCAL_WRITE : 0);

    REQUIRE(memory, "key %u does not grant this access to these %u bytes", sge->lkey, sge->length);
    return memory;
}

void *fake_reach_remote(const struct ibv_pd *pd, const struct ibv_sge *sge, bool writes)
{
    return reach(pd, sge, true, writes ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ);
}
