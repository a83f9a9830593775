/* What an endpoint holds on one device: its making and its release. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "rds/transport/verbs/internal.h"

#define CACHE_LINE ((size_t)64)
#define CQ_ENTRIES 8191U     /* adapters add one and round up to a power of two */
#define SEND_CAPACITY 4096U  /* what a large receive queue still leaves for sends */
#define SEND_CAPACITY_MIN 8U /* what a device with small queues must have room for */

static int refuse_size(const struct device *device, const char *limit, int maximum,
                       struct fault *fault)
{
    return verbs_fault(fault, -ENOSPC, URDS_REASON_RESOURCES,
                       "%u receive buffers do not fit the queues of %s (%s is %d): ask for fewer",
                       device->verbs->config.receive_frames, verbs_device_name(device->context),
                       limit, maximum);
}

static int read_limits(struct device *device, struct fault *fault)
{
    uint32_t frames = device->verbs->config.receive_frames;
    struct ibv_device_attr limits;
    int error = ibv_query_device(device->own_context, &limits);

    if (error)
        return verbs_fault(fault, -EIO, URDS_REASON_DEVICE_GONE, "cannot query %s: %s",
                           verbs_device_name(device->context), strerror(error));
    if (frames > (uint32_t)limits.max_srq_wr)
        return refuse_size(device, "max_srq_wr", limits.max_srq_wr, fault);
    uint32_t entries =
        min_u32(max_u32(CQ_ENTRIES, frames + SEND_CAPACITY), (uint32_t)limits.max_cqe);
    if (entries < frames + CLOSE_MARKERS + SEND_CAPACITY_MIN)
        return refuse_size(device, "max_cqe", limits.max_cqe, fault);
    device->send_capacity = entries - frames - CLOSE_MARKERS;
    device->max_qp = limits.max_qp;
    device->inline_size = INLINE_MAX;
    device->read_depth = verbs_read_depth(&limits);
    return 0;
}

static int drop_anchor(struct device *device, struct rdma_cm_id *id, struct fault *fault)
{
    char text[URDS_ADDR_TEXT];
    struct urds_addr local;

    verbs_id_address(device->verbs, id, rdma_get_local_addr(id), &local);
    int result = verbs_bind(device->verbs, &local, &device->anchor);
    if (result == 0 && device->anchor->verbs == device->context)
        return 0;
    return verbs_fault(fault, -ENETDOWN, URDS_REASON_PORT_DOWN, "cannot bind %s on %s: %s",
                       urds_addr_host(&local, text), verbs_device_name(device->context),
                       result ? strerror(-result) : "it belongs to another device");
}

static void size_buffers(struct device *device, const struct transport_config *config)
{
    device->buffer_size = roundup(config->frame_size, CACHE_LINE);
    device->memory_size =
        config->receive_frames * device->buffer_size + (size_t)BOUNCE_SLOTS * FRAME_MAX;
}

static int allocate_memory(struct device *device, struct fault *fault)
{
    size_t frames = device->verbs->config.receive_frames;
    void *memory =
        mmap(NULL, device->memory_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return verbs_memory_fault(fault, device, "buffers", errno);
    device->memory = memory;
    device->slots = device->memory + frames * device->buffer_size;
    device->buffers = calloc(frames, sizeof *device->buffers);
    device->backlog = calloc(frames, sizeof *device->backlog);
    if (!device->buffers || !device->backlog)
        return verbs_memory_fault(fault, device, "buffers", ENOMEM);
    return 0;
}

static int register_memory(struct device *device, struct fault *fault)
{
    device->pd = ibv_alloc_pd(device->own_context);
    if (!device->pd)
        return verbs_memory_fault(fault, device, "a protection domain", errno);
    device->memory_region =
        ibv_reg_mr(device->pd, device->memory, device->memory_size, IBV_ACCESS_LOCAL_WRITE);
    if (!device->memory_region)
        return verbs_memory_fault(fault, device, "buffers", errno);
    if (device->arena_size == 0)
        return 0;
    /* Write access makes the kernel pin the pages that we will write, not a shared zero page. */
    device->arena_region = ibv_reg_mr(device->pd, device->verbs->config.send_arena,
                                      device->arena_size, IBV_ACCESS_LOCAL_WRITE);
    return device->arena_region ? 0 : verbs_memory_fault(fault, device, "buffers", errno);
}

static int create_queues(struct device *device, struct fault *fault)
{
    const struct transport_config *config = &device->verbs->config;
    struct ibv_srq_init_attr shape = {.attr = {.max_wr = config->receive_frames, .max_sge = 1}};
    uint32_t entries = config->receive_frames + device->send_capacity + CLOSE_MARKERS;
    /* Endpoints on neighbouring ports spread their interrupts. */
    uint32_t vector = config->local.port % max_u32((uint32_t)device->context->num_comp_vectors, 1);

    device->wakeups = ibv_create_comp_channel(device->own_context);
    if (!device->wakeups || fcntl(device->wakeups->fd, F_SETFL, O_NONBLOCK) != 0)
        return verbs_memory_fault(fault, device, "a completion channel", errno);
    device->cq =
        ibv_create_cq(device->own_context, (int)entries, NULL, device->wakeups, (int)vector);
    if (!device->cq)
        return verbs_memory_fault(fault, device, "a completion queue", errno);
    device->srq = ibv_create_srq(device->pd, &shape);
    if (!device->srq)
        return verbs_memory_fault(fault, device, "a shared receive queue", errno);
    verbs_prepare_sending(device);
    int result = verbs_prepare_receiving(device);
    if (result < 0)
        return verbs_memory_fault(fault, device, "a shared receive queue", -result);
    device->wakeup_watch.ready = verbs_take_wakeups;
    result =
        loop_add(config->loop, &device->wakeup_watch, WATCH_DATA, device->wakeups->fd, EPOLLIN);
    return result < 0 ? verbs_memory_fault(fault, device, "a completion channel", -result) : 0;
}

static int equip(struct device *device, struct rdma_cm_id *id, struct fault *fault)
{
    int result = drop_anchor(device, id, fault);

    if (result == 0)
        result = verbs_subscribe(device, fault);
    if (result == 0)
        result = read_limits(device, fault);
    if (result == 0)
        result = allocate_memory(device, fault);
    if (result == 0)
        result = register_memory(device, fault);
    return result == 0 ? create_queues(device, fault) : result;
}

static void note_sole_device(struct verbs *verbs)
{
    verbs->sole = verbs->devices && !verbs->devices->next ? verbs->devices : NULL;
}

struct device *verbs_find_device(struct verbs *verbs, const struct ibv_context *context)
{
    struct device *device = verbs->devices;

    while (device && device->context != context)
        device = device->next;
    return device;
}

int verbs_device_for(struct verbs *verbs, struct rdma_cm_id *id, struct device **found,
                     struct fault *fault)
{
    int result = verbs_check_pin(verbs, id, fault);

    if (result < 0)
        return result;
    *found = verbs_find_device(verbs, id->verbs);
    if (*found)
        return 0;

    struct device *device = calloc(1, sizeof *device);
    if (!device)
        return verbs_fault(fault, -ENOMEM, URDS_REASON_RESOURCES, "out of memory");
    device->verbs = verbs;
    CDS_INIT_LIST_HEAD(&device->registrations);
    device->context = id->verbs;
    device->arena = (uintptr_t)verbs->config.send_arena;
    device->arena_size = verbs->config.send_arena_size;
    size_buffers(device, &verbs->config);
    device->next = verbs->devices;
    verbs->devices = device;
    result = equip(device, id, fault);
    if (result < 0) {
        verbs_release_device(device, false);
        return result;
    }
    note_sole_device(verbs);
    *found = device;
    return 0;
}

static void destroy_queues(struct device *device)
{
    loop_remove(device->verbs->config.loop, &device->wakeup_watch);
    if (device->srq)
        ibv_destroy_srq(device->srq);
    if (device->cq) {
        ibv_ack_cq_events(device->cq, device->unacked_wakeups);
        ibv_destroy_cq(device->cq);
    }
    /* Once the kernel has cut a context off from its device, libibverbs destroys nothing. */
    if (device->wakeups && ibv_destroy_comp_channel(device->wakeups) != 0)
        close(device->wakeups->fd);
}

void verbs_release_device(struct device *device, bool removed)
{
    struct verbs *verbs = device->verbs;
    struct device **place = &verbs->devices;

    while (*place != device)
        place = &(*place)->next;
    *place = device->next;
    note_sole_device(verbs);

    destroy_queues(device);
    verbs_withdraw_all(device);
    if (device->arena_region)
        ibv_dereg_mr(device->arena_region);
    if (device->memory_region)
        ibv_dereg_mr(device->memory_region);
    if (device->pd)
        ibv_dealloc_pd(device->pd);
    verbs_unsubscribe(device, removed);
    if (device->anchor)
        rdma_destroy_id(device->anchor);
    device->context = NULL;
    if (verbs->lender != device)
        verbs_free_device(device);
}

void verbs_free_device(struct device *device)
{
    if (device->memory)
        munmap(device->memory, device->memory_size);
    free(device->buffers);
    free(device->backlog);
    free(device);
}
