/* Creates and releases what an endpoint holds on one device. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "rds/rdma/vectors.h"
#include "rds/transport/verbs/internal.h"

#define CQ_ENTRIES 8191U     /* adapters add one and round up to a power of two */
#define SEND_CAPACITY 4096U  /* entries that are kept for sends, however many receives there are */
#define SEND_CAPACITY_MIN 8U /* the fewest that we accept from a device with small queues */
#define SMALL_CQ_SHIFT 3U    /* a small endpoint has an eighth of the first two */
#define REPOST_BATCH_MAX 16U

static bool has_srq(const struct device *device)
{
    return device->adapter.limits.max_srq_wr > 0;
}

static uint32_t shared_receives(const struct device *device)
{
    return has_srq(device) ? device->verbs->config.receive_frames : 0;
}

/* The bytes that the device has still to register. Each device registers the arena again. */
static size_t unlocked_bytes(const struct device *device)
{
    size_t pool = locked_size_of(NULL, verbs_pool_size(device, shared_receives(device)));

    return (device->shared_pool ? 0 : pool) + (device->bounce.mr ? 0 : verbs_bounce_size(device)) +
           (device->arena_mr ? 0 : device->arena_size);
}

static int explain_failure(const struct device *device, const char *what, int error,
                           struct cause *cause)
{
    return explain_allocation(cause, adapter_name(&device->adapter), what, unlocked_bytes(device),
                              error);
}

static int refuse_size(const struct device *device, const char *limit, int maximum,
                       struct cause *cause)
{
    return explain_cause(cause, -ENOSPC, URDS_REASON_RESOURCES,
                         "%u receive buffers do not fit the queues of %s (%s is %d): ask for fewer",
                         device->verbs->config.receive_frames, adapter_name(&device->adapter),
                         limit, maximum);
}

/* The completion queue has an entry for every receive buffer and for every send in the budget, so
 * it cannot overrun. Without a shared receive queue, half of it is left for the links' buffers. */
static int choose_cq_size(struct device *device, uint32_t *entries, struct cause *cause)
{
    const struct ibv_device_attr *limits = &device->adapter.limits;
    uint32_t receives = shared_receives(device);
    uint32_t shift = device->verbs->config.small ? SMALL_CQ_SHIFT : 0;

    if (receives > (uint32_t)limits->max_srq_wr)
        return refuse_size(device, "max_srq_wr", limits->max_srq_wr, cause);
    *entries = min_u32(max_u32(CQ_ENTRIES >> shift, receives + (SEND_CAPACITY >> shift)),
                       (uint32_t)limits->max_cqe);
    if (*entries < receives + SEND_CAPACITY_MIN)
        return refuse_size(device, "max_cqe", limits->max_cqe, cause);
    device->send_capacity = has_srq(device) ? *entries - receives : *entries / 2;
    return 0;
}

static int create_cq(struct device *device, struct cause *cause)
{
    const struct transport_config *config = &device->verbs->config;
    struct ibv_context *context = device->adapter.context;
    /* Endpoints on neighbouring ports take different vectors, where their CPUs have several. */
    uint32_t vector = vector_near_thread(&device->adapter, config->local.port);
    uint32_t entries = 0;
    int result = choose_cq_size(device, &entries, cause);

    if (result < 0)
        return result;
    device->comp_channel = ibv_create_comp_channel(context);
    if (!device->comp_channel || fcntl(device->comp_channel->fd, F_SETFL, O_NONBLOCK) != 0)
        return explain_failure(device, "a completion channel", errno, cause);
    device->cq = ibv_create_cq(context, (int)entries, NULL, device->comp_channel, (int)vector);
    if (!device->cq)
        return explain_failure(device, "a completion queue", errno, cause);
    device->comp_watch.ready = verbs_take_cq_event;
    result =
        loop_add(config->loop, &device->comp_watch, WATCH_DATA, device->comp_channel->fd, EPOLLIN);
    return result < 0 ? explain_failure(device, "a completion channel", -result, cause) : 0;
}

static int create_srq(struct device *device, struct cause *cause)
{
    uint32_t count = shared_receives(device);
    struct ibv_srq_init_attr attr = {.attr = {.max_wr = count, .max_sge = 1}};
    /* Buffers that are waiting for their batch come out of those that no credit stands for. */
    uint32_t spare = count - device->verbs->base.credit_pool;

    device->repost_batch = min_u32(max_u32(spare / 4, 1), REPOST_BATCH_MAX);
    device->srq = ibv_create_srq(device->queue_pd, &attr);
    if (!device->srq)
        return explain_failure(device, "a shared receive queue", errno, cause);
    device->shared_pool = verbs_create_pool(device, NULL, count);
    if (!device->shared_pool)
        return explain_failure(device, "buffers", errno, cause);

    int error = verbs_post_pool(device->shared_pool);

    return error ? explain_failure(device, "a shared receive queue", error, cause) : 0;
}

static int register_send_memory(struct device *device, struct cause *cause)
{
    int error = dma_buffer_open(&device->bounce, device->adapter.pd, verbs_bounce_size(device));

    if (error)
        return explain_failure(device, "buffers", error, cause);
    if (device->arena_size) {
        device->arena_mr = register_own_pages(device->adapter.pd, device->verbs->config.send_arena,
                                              device->arena_size);
        if (!device->arena_mr)
            return explain_failure(device, "buffers", errno, cause);
    }
    verbs_prepare_sending(device);
    return 0;
}

/* The queues come before the buffers. If the limit on locked memory is too low, the error can then
 * include their size, which only the kernel's count shows. */
static int create_resources(struct device *device, const struct rdma_cm_id *id, struct cause *cause)
{
    int result = adapter_open(&device->adapter, &device->verbs->channel, id, cause);

    if (result < 0)
        return result;
    verbs_size_bounce(device, id);
    verbs_open_thread_domain(device);
    result = create_cq(device, cause);
    if (result == 0 && has_srq(device))
        result = create_srq(device, cause);
    return result == 0 ? register_send_memory(device, cause) : result;
}

static void update_only_device(struct verbs *verbs)
{
    verbs->only_device = verbs->devices && !verbs->devices->next ? verbs->devices : NULL;
}

static int check_pin(const struct verbs *verbs, const struct rdma_cm_id *id, struct cause *cause)
{
    const struct device_pin *pin = &verbs->pin;
    const char *name = context_name(id->verbs);
    char text[URDS_ADDR_TEXT], port[16] = "";

    if (device_pin_allows(pin, name, id->port_num))
        return 0;

    const struct urds_addr local = cm_local_address(&verbs->channel, id);

    if (pin->port)
        snprintf(port, sizeof port, ":%u", pin->port);
    return explain_cause(
        cause, -ENXIO, URDS_REASON_PORT_DOWN,
        "%s belongs to %s:%u, not to %s%s: name that device, or use another address",
        urds_addr_host(&local, text), name, id->port_num, pin->name, port);
}

static int add_device(struct verbs *verbs, const struct rdma_cm_id *id, struct device **found,
                      struct cause *cause)
{
    struct device *device = calloc(1, sizeof *device);

    if (!device)
        return explain_cause(cause, -ENOMEM, URDS_REASON_RESOURCES, "out of memory");
    device->verbs = verbs;
    device->arena = (uintptr_t)verbs->config.send_arena;
    device->arena_size = verbs->config.send_arena_size;
    device->inline_size = INLINE_MAX;
    device->repost_batch = 1;
    CDS_INIT_LIST_HEAD(&device->registrations);
    device->next = verbs->devices;
    verbs->devices = device;

    int result = create_resources(device, id, cause);
    if (result < 0) {
        verbs_release_device(device, false);
        return result;
    }
    update_only_device(verbs);
    *found = device;
    return 0;
}

static bool has_open_links(const struct device *device)
{
    const struct verbs_link *link;

    cds_list_for_each_entry(link, &device->verbs->links, node)
        if (link->device == device)
            return true;
    return false;
}

/* Returns whether there were any. */
static bool release_idle_devices(struct verbs *verbs)
{
    bool released = false;

    for (struct device *device = verbs->devices, *next; device; device = next) {
        next = device->next;
        if (has_open_links(device))
            continue;
        verbs_destroy_closed_links(device);
        verbs_release_device(device, false);
        released = true;
    }
    return released;
}

int verbs_device_for(struct verbs *verbs, const struct rdma_cm_id *id, struct device **found,
                     struct cause *cause)
{
    int result = check_pin(verbs, id, cause);

    if (result < 0)
        return result;
    *found = verbs_find_device(verbs, id->verbs);
    if (*found)
        return 0;

    result = add_device(verbs, id, found, cause);
    /* The usual limit on locked memory has room for only one device, and an address that has moved
     * leaves its old one idle. */
    if (result < 0 && cause->reason == URDS_REASON_RESOURCES && release_idle_devices(verbs))
        result = add_device(verbs, id, found, cause);
    return result;
}

static void destroy_queues(struct device *device)
{
    loop_remove(device->verbs->config.loop, &device->comp_watch);
    if (device->srq)
        ibv_destroy_srq(device->srq);
    if (device->cq) {
        ibv_ack_cq_events(device->cq, device->unacked_cq_events);
        ibv_destroy_cq(device->cq);
    }
    /* Once the kernel has detached a context from its device, libibverbs destroys nothing. */
    if (device->comp_channel && ibv_destroy_comp_channel(device->comp_channel) != 0)
        close(device->comp_channel->fd);
}

void verbs_release_device(struct device *device, bool removed)
{
    struct verbs *verbs = device->verbs;
    struct device **place = &verbs->devices;

    while (*place != device)
        place = &(*place)->next;
    *place = device->next;
    update_only_device(verbs);

    destroy_queues(device);
    verbs_close_thread_domain(device);
    verbs_deregister_all(device);
    if (device->arena_mr)
        ibv_dereg_mr(device->arena_mr);
    dma_buffer_close(&device->bounce);
    verbs_release_pool(device->shared_pool);
    adapter_close(&device->adapter, removed);
    free(device);
}
