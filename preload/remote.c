/* Remote memory, as in rds-rdma(7): regions by cookie, transfers, and their notifications. */
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/socket.h"

#define NOTICES_AT_ONCE 32
#define FIRST_SWEEP 16U

struct region {
    uint32_t key; /* first, so that a key can stand for a region in a search */
    bool is_once;
    struct urds_region *registered;
    LIST_ENTRY(region) node;
};

/* The kernel pins the local buffers of each transfer, and we register them. Keeping registrations
 * for the next would be wrong once the program had unmapped the memory. */
struct transfer {
    LIST_ENTRY(transfer) among_unfinished;
    STAILQ_ENTRY(transfer) among_notifications;
    struct rds_rdma_notify notification;
    bool notifies_always, notifies_failure;
    uint32_t buffer_count;
    struct urds_buffer buffers[];
};

static void *pointer_from(uint64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): the kernel's interface
}

/* Over shm and tcp nothing would touch the memory until a transfer, which would then crash. */
static int check_memory(const struct rds_iovec *memory)
{
    const uint64_t page = (unsigned)getpagesize(), offset = memory->addr % page;

    if (!memory->bytes || memory->bytes > UINT_MAX || memory->addr + memory->bytes < memory->addr)
        return -EINVAL;
    if (memory->bytes > RDS_MAX_BYTES)
        return -EMSGSIZE;
    return msync(pointer_from(memory->addr - offset), offset + memory->bytes, MS_ASYNC) ? -EFAULT
                                                                                        : 0;
}

/* ---- Regions ---- */

static int compare_keys(const void *first, const void *second)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;

    return (a > b) - (a < b);
}

static struct region *find(const struct remote_memory *remote, rds_rdma_cookie_t cookie)
{
    struct region **found =
        tfind(&(uint32_t){(uint32_t)cookie}, &remote->regions_by_key, compare_keys);

    return found ? *found : NULL;
}

static void forget(struct remote_memory *remote, struct region *region)
{
    tdelete(region, &remote->regions_by_key, compare_keys);
    LIST_REMOVE(region, node);
    remote->once_count -= region->is_once;
    free(region);
}

static void release(struct rds_socket *socket, struct region *region)
{
    urds_region_release(socket->endpoint, region->registered);
    forget(&socket->remote, region);
}

static bool is_used_up(struct rds_socket *socket, const struct region *region)
{
    return region->is_once && !urds_region_cookie(socket->endpoint, region->registered);
}

/* The library ends a use-once key without saying so. Looking each time that their number has
 * doubled costs a constant time for each. */
static void sweep(struct rds_socket *socket)
{
    struct remote_memory *remote = &socket->remote;

    if (remote->once_count < remote->sweep_at)
        return;
    for (struct region *region = LIST_FIRST(&remote->regions), *next; region; region = next) {
        next = LIST_NEXT(region, node);
        if (is_used_up(socket, region))
            release(socket, region);
    }
    remote->sweep_at = 2 * remote->once_count + FIRST_SWEEP;
}

static struct region *find_valid(struct rds_socket *socket, rds_rdma_cookie_t cookie)
{
    struct region *region = find(&socket->remote, cookie);

    return region && !is_used_up(socket, region) ? region : NULL;
}

static int remember(struct rds_socket *socket, struct region *region)
{
    struct remote_memory *remote = &socket->remote;
    struct region *former = find(remote, region->key); /* adapters reuse keys that have ended */

    if (former)
        release(socket, former);
    if (!tsearch(region, &remote->regions_by_key, compare_keys))
        return -ENOMEM;
    LIST_INSERT_HEAD(&remote->regions, region, node);
    remote->once_count += region->is_once;
    return 0;
}

static int create(struct rds_socket *socket, const struct rds_get_mr_args *arguments,
                  struct region **made)
{
    bool is_once = arguments->flags & RDS_RDMA_USE_ONCE;
    unsigned flags = URDS_REGION_READ | URDS_REGION_WRITE | (is_once ? URDS_REGION_ONCE : 0);
    struct urds_region *registered;

    if (!socket->endpoint)
        return -ENOTCONN;
    sweep(socket);

    int result = check_memory(&arguments->vec)
                     ?: urds_region_register(socket->endpoint, pointer_from(arguments->vec.addr),
                                             arguments->vec.bytes, flags, &registered);

    if (result)
        return result;

    rds_rdma_cookie_t cookie = urds_region_cookie(socket->endpoint, registered);
    struct region *region = malloc(sizeof(*region));

    if (region)
        *region = (struct region){(uint32_t)cookie, is_once, registered, {0}};
    if (!region || remember(socket, region)) {
        urds_region_release(socket->endpoint, registered);
        free(region);
        return -ENOMEM;
    }
    if (arguments->cookie_addr)
        memcpy(pointer_from(arguments->cookie_addr), &cookie, sizeof(cookie));
    *made = region;
    return 0;
}

int remote_map(struct rds_socket *socket, const struct rds_get_mr_args *arguments)
{
    int result = create(socket, arguments, &(struct region *){NULL});

    if (result != -ENOMEM)
        return result;
    socket_warn(socket, urds_last_error(), NULL);
    return -EAGAIN;
}

int remote_unmap(struct rds_socket *socket, rds_rdma_cookie_t cookie)
{
    struct region *region = find_valid(socket, cookie);

    if (!region)
        return -EINVAL;
    release(socket, region);
    return 0;
}

/* ---- Transfers ---- */

static void release_buffers(struct rds_socket *socket, const struct transfer *transfer)
{
    for (uint32_t i = 0; i < transfer->buffer_count; i++)
        if (transfer->buffers[i].region)
            urds_region_release(socket->endpoint, transfer->buffers[i].region);
}

/* Parts that follow each other in memory become one buffer, and take one registration. */
static int list_buffers(struct transfer *transfer, const struct rds_rdma_args *arguments)
{
    const struct rds_iovec *parts = pointer_from(arguments->local_vec_addr);
    uint64_t total = 0;

    for (size_t i = 0; i < arguments->nr_local; i++) {
        int result = check_memory(&parts[i]);

        if (result)
            return result;
        if (!i || parts[i].addr != parts[i - 1].addr + parts[i - 1].bytes)
            transfer->buffers[transfer->buffer_count++].data = pointer_from(parts[i].addr);
        transfer->buffers[transfer->buffer_count - 1].length += parts[i].bytes;
        total += parts[i].bytes;
    }
    if (total > arguments->remote_vec.bytes)
        return -EINVAL;
    return transfer->buffer_count > URDS_MAX_BUFFERS ? -EMSGSIZE : 0;
}

static int register_buffers(struct rds_socket *socket, struct transfer *transfer)
{
    int result = 0;

    for (uint32_t i = 0; !result && i < transfer->buffer_count; i++) {
        struct urds_buffer *buffer = &transfer->buffers[i];

        result = urds_region_register(socket->endpoint, buffer->data, buffer->length, 0,
                                      &buffer->region);
    }
    return result;
}

static int submit(struct rds_socket *socket, struct transfer *transfer,
                  const struct rds_rdma_args *arguments, struct urds_request *request)
{
    request->transfer =
        arguments->flags & RDS_RDMA_READWRITE ? URDS_TRANSFER_WRITE : URDS_TRANSFER_READ;
    request->flags = (arguments->flags & RDS_RDMA_FENCE ? URDS_FENCE : 0) |
                     (arguments->flags & RDS_RDMA_SILENT && !request->length ? URDS_SILENT : 0);
    request->token = (uintptr_t)transfer;
    request->buffers = transfer->buffers;
    request->buffer_count = transfer->buffer_count;
    request->cookie = arguments->cookie;
    request->offset = arguments->remote_vec.addr;
    return urds_send_request(socket->endpoint, request);
}

static int send_transfer(struct rds_socket *socket, const struct rds_rdma_args *arguments,
                         struct urds_request *request)
{
    struct transfer *transfer =
        calloc(1, sizeof(*transfer) + arguments->nr_local * sizeof(*transfer->buffers));

    if (!transfer)
        return -ENOMEM;
    transfer->notification.user_token = arguments->user_token;
    transfer->notifies_always = arguments->flags & RDS_RDMA_NOTIFY_ME;
    transfer->notifies_failure = socket->reports_errors;
    remote_collect_notices(socket); /* which unlocks the memory of those that have ended */

    int result = list_buffers(transfer, arguments)
                     ?: register_buffers(socket, transfer)
                     ?: submit(socket, transfer, arguments, request);

    if (result) {
        release_buffers(socket, transfer);
        free(transfer);
    } else {
        LIST_INSERT_HEAD(&socket->remote.unfinished, transfer, among_unfinished);
    }
    return result;
}

int remote_send(struct rds_socket *socket, const struct remote_work *work,
                struct urds_request *request)
{
    if (work->transfer)
        return send_transfer(socket, work->transfer, request);

    struct region *region = work->cookie ? find_valid(socket, *work->cookie) : NULL;
    int result = work->map ? create(socket, work->map, &region) : 0;

    if (!region)
        return result ?: -EINVAL;
    request->offer = region->registered;
    result = urds_send_request(socket->endpoint, request);
    if (result && work->map)
        release(socket, region);
    return result;
}

static void finish(struct rds_socket *socket, struct transfer *transfer, uint32_t status)
{
    static const int32_t statuses[] = {
        [URDS_STATUS_DONE] = RDS_RDMA_SUCCESS,       [URDS_STATUS_REFUSED] = RDS_RDMA_REMOTE_ERROR,
        [URDS_STATUS_CANCELLED] = RDS_RDMA_CANCELED, [URDS_STATUS_DROPPED] = RDS_RDMA_DROPPED,
        [URDS_STATUS_FAILED] = RDS_RDMA_OTHER_ERROR,
    };

    LIST_REMOVE(transfer, among_unfinished);
    release_buffers(socket, transfer);
    transfer->notification.status = statuses[status];
    if (transfer->notifies_always || (transfer->notifies_failure && status != URDS_STATUS_DONE))
        STAILQ_INSERT_TAIL(&socket->remote.notifications, transfer, among_notifications);
    else
        free(transfer);
}

void remote_collect_notices(struct rds_socket *socket)
{
    struct urds_notice notices[NOTICES_AT_ONCE];
    int count;

    while (!LIST_EMPTY(&socket->remote.unfinished) &&
           (count = urds_next_notices(socket->endpoint, notices, NOTICES_AT_ONCE)) > 0)
        for (int i = 0; i < count; i++)
            finish(socket, pointer_from(notices[i].token), notices[i].status);
}

static bool take_notification(struct remote_memory *remote, struct rds_rdma_notify *notification)
{
    struct transfer *transfer = STAILQ_FIRST(&remote->notifications);

    if (!transfer)
        return false;
    STAILQ_REMOVE_HEAD(&remote->notifications, among_notifications);
    memcpy(notification, &transfer->notification, sizeof(*notification)); /* with its padding */
    free(transfer);
    return true;
}

bool remote_next_notification(struct rds_socket *socket, struct rds_rdma_notify *notification)
{
    return take_notification(&socket->remote, notification);
}

void remote_free(struct remote_memory *remote)
{
    tdestroy(remote->regions_by_key, free);
    for (struct transfer *each = LIST_FIRST(&remote->unfinished), *next; each; each = next) {
        next = LIST_NEXT(each, among_unfinished);
        free(each);
    }
    while (take_notification(remote, &(struct rds_rdma_notify){0}))
        continue;
}
