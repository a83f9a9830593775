/* Remote memory on an af_rds endpoint. The kernel makes a region's key when the region is offered,
 * and itself pins the local buffers of a transfer for as long as the transfer lasts. */
#include <search.h>

#include "rds/backend/af_rds/endpoint.h"

#define MAX_OPEN_TRANSFERS 4096

struct kernel_region {
    struct backend_region base;
    uint64_t cookie; /* 0 unless it is in key_tree, which is sorted by the key in the low half */
    bool was_offered, to_several;
    struct urds_addr offered_to; /* the peer of the last offer */
    uint64_t offer_number;       /* that offer's place among the messages to that peer */
};

static int compare_keys(const void *first, const void *second)
{
    const struct kernel_region *a = first, *b = second;
    uint32_t a_key = (uint32_t)a->cookie, b_key = (uint32_t)b->cookie;

    return (a_key > b_key) - (a_key < b_key);
}

static void drop_key(struct kernel_endpoint *kernel, struct kernel_region *region)
{
    if (region->cookie)
        tdelete(region, &kernel->key_tree, compare_keys);
    region->cookie = 0;
}

/* The kernel does not say when a use-once key dies, and may give its number to another region. */
static void take_key(struct kernel_endpoint *kernel, struct kernel_region *region, uint64_t cookie)
{
    struct kernel_region **earlier =
        tfind(&(struct kernel_region){.cookie = cookie}, &kernel->key_tree, compare_keys);

    if (earlier)
        drop_key(kernel, *earlier);
    region->cookie = cookie;
    if (!tsearch(region, &kernel->key_tree, compare_keys))
        region->cookie = 0;
}

static int need_rdma(const struct kernel_endpoint *kernel)
{
    if (kernel->transport == KERNEL_OVER_RDMA)
        return 0;
    return explain(-EOPNOTSUPP, "kernel RDS has remote memory only over RDMA; load rds_rdma and "
                                "use an RDMA address, or use transport tcp or shm");
}

int kernel_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                           unsigned flags, struct urds_region **region)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    int result = need_rdma(kernel);

    if (result)
        return result;
    if (flags & REGION_ACCESS_FLAGS && length > KERNEL_MAX_MESSAGE)
        return explain(-EMSGSIZE,
                       "a region of %zu bytes is above kernel RDS's limit of %u; split it", length,
                       KERNEL_MAX_MESSAGE);

    struct kernel_region *made = malloc(sizeof(*made));

    if (!made)
        return explain(-ENOMEM, "no memory for a region");
    *made = (struct kernel_region){
        .base = {.endpoint = endpoint, .memory = memory, .length = length, .flags = flags}};
    cds_list_add(&made->base.node, &kernel->regions);
    *region = (struct urds_region *)made;
    return 0;
}

static int free_key(const struct kernel_endpoint *kernel, uint64_t cookie)
{
    const struct rds_free_mr_args arguments = {.cookie = cookie, .flags = RDS_RDMA_INVALIDATE};

    return setsockopt(kernel->socket.fd, kernel->socket.level, RDS_FREE_MR, &arguments,
                      sizeof(arguments));
}

static void free_region(struct kernel_endpoint *kernel, struct kernel_region *region)
{
    drop_key(kernel, region);
    cds_list_del(&region->base.node);
    free(region);
}

/* The kernel keeps a key alive until the message that offered it is acknowledged, even if the key
 * is freed. */
static int await_offers(struct kernel_endpoint *kernel, const struct kernel_region *region)
{
    const struct urds_addr *to = region->to_several ? NULL : &region->offered_to;
    const struct kernel_peer *peer = to ? kernel_find_peer(kernel, to) : NULL;
    uint64_t sent = peer ? peer->link.sent : 0;

    if (kernel_linger(kernel, to, sent - min_u64(sent, region->offer_number)))
        return 0;
    return explain(
        -EBUSY, "the region's key stays valid, because the peer has not acknowledged the message "
                "that offered it; try again later, or call urds_cancel first");
}

int kernel_region_release(struct urds_endpoint *endpoint, struct urds_region *given)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    struct kernel_region *region = (struct kernel_region *)backend_region_of(endpoint, given);

    if (!region)
        return backend_refuse_foreign_region();
    if (region->base.users)
        kernel_poll_socket(kernel);
    if (region->base.users)
        return backend_refuse_busy_region(region->base.users);
    if (region->was_offered && await_offers(kernel, region))
        return -EBUSY;
    /* A use-once key that the kernel has already freed stays valid in the adapter until the kernel
     * flushes its pool of keys. Freeing key 0 makes it flush the pool now. */
    if (region->was_offered && free_key(kernel, region->cookie))
        free_key(kernel, 0);
    free_region(kernel, region);
    return 0;
}

uint64_t kernel_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *region)
{
    return backend_region_of(endpoint, region) ? ((const struct kernel_region *)region)->cookie : 0;
}

static int send_with(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                     const struct urds_request *request, struct kernel_cmsg cmsg)
{
    return kernel_transmit(kernel, peer, request->data, request->length, &cmsg);
}

static int send_key(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                    const struct urds_request *request, struct kernel_region *region)
{
    uint64_t cookie = 0;
    int result;

    if (region->cookie) {
        result =
            send_with(kernel, peer, request,
                      (struct kernel_cmsg){RDS_CMSG_RDMA_DEST, &region->cookie, sizeof(cookie)});
        if (result != -EINVAL) /* EINVAL is how we learn that the key has died */
            return result;
        drop_key(kernel, region);
    }

    const struct rds_get_mr_args map = {
        .vec = {(uintptr_t)region->base.memory, region->base.length},
        .cookie_addr = (uintptr_t)&cookie,
        .flags = (region->base.flags & URDS_REGION_ONCE ? RDS_RDMA_USE_ONCE : 0U) |
                 (region->base.flags & URDS_REGION_WRITE ? RDS_RDMA_READWRITE : 0U),
    };

    result = send_with(kernel, peer, request,
                       (struct kernel_cmsg){RDS_CMSG_RDMA_MAP, &map, sizeof(map)});
    if (!result)
        take_key(kernel, region, cookie);
    else if (result != -EAGAIN)
        explain(result, "cannot offer a region of %zu bytes: %s", region->base.length,
                urds_last_error());
    return result;
}

static int offer(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                 const struct urds_request *request)
{
    struct kernel_region *region = (struct kernel_region *)request->offer;
    int result = send_key(kernel, peer, request, region);

    if (result)
        return result;
    region->to_several |=
        region->was_offered && kernel_find_peer(kernel, &region->offered_to) != peer;
    region->was_offered = true;
    region->offered_to = peer->link.peer;
    region->offer_number = peer->link.sent;
    return 0;
}

/* Returns how many entries it filled in. It leaves out empty buffers, which the kernel refuses. */
static uint32_t list_buffers(const struct urds_request *request, struct rds_iovec *vector)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < request->buffer_count; i++)
        if (request->buffers[i].length)
            vector[count++] =
                (struct rds_iovec){(uintptr_t)request->buffers[i].data, request->buffers[i].length};
    return count;
}

static int transfer(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                    const struct urds_request *request, uint32_t length)
{
    if (kernel->transfers.open_count >= MAX_OPEN_TRANSFERS)
        return kernel_refuse(kernel, peer, BLOCKED_NOT_READY);

    struct pending_request *pending = request_queue_add(&kernel->transfers, request);

    if (!pending)
        return -ENOMEM;

    struct rds_iovec vector[URDS_MAX_BUFFERS];
    const struct rds_rdma_args arguments = {
        .cookie = request->cookie,
        .remote_vec = {.addr = request->offset, .bytes = length},
        .local_vec_addr = (uintptr_t)vector,
        .nr_local = list_buffers(request, vector),
        .flags = RDS_RDMA_NOTIFY_ME |
                 (request->transfer == URDS_TRANSFER_WRITE ? RDS_RDMA_READWRITE : 0U) |
                 (request->flags & URDS_FENCE ? RDS_RDMA_FENCE : 0U) |
                 (request->flags & URDS_SILENT ? RDS_RDMA_SILENT : 0U),
        .user_token = (uintptr_t)pending,
    };
    int result = send_with(kernel, peer, request,
                           (struct kernel_cmsg){RDS_CMSG_RDMA_ARGS, &arguments, sizeof(arguments)});

    if (result) {
        request_queue_remove(&kernel->transfers, pending);
        return result;
    }
    /* The kernel learns that a transfer has ended only from the completion of a later message. */
    if (request->flags & URDS_SILENT)
        kernel_send_ping(kernel, request->peer);
    return 0;
}

static int check_supported(const struct urds_request *request)
{
    if (request->transfer && request->offer)
        return explain(
            -EOPNOTSUPP,
            "kernel RDS cannot send an offer and a transfer together; send two requests");
    if (!request->transfer && request->flags & URDS_NOTIFY)
        return explain(-EOPNOTSUPP, "kernel RDS gives notices only of transfers; use urds_flush");
    return 0;
}

int kernel_send_request(struct urds_endpoint *endpoint, const struct urds_request *request)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);
    struct kernel_peer *peer;
    int length = backend_check_regions(endpoint, request);

    if (length < 0)
        return length;

    int result = check_supported(request)
                     ?: kernel_prepare_send(kernel, &request->peer, request->length, &peer);

    if (result)
        return result;
    if (request->transfer)
        return transfer(kernel, peer, request, (uint32_t)length);
    return request->offer ? offer(kernel, peer, request)
                          : kernel_transmit(kernel, peer, request->data, request->length, NULL);
}

void kernel_end_transfer(struct kernel_endpoint *kernel, const struct rds_rdma_notify *notice)
{
    static const enum urds_status statuses[] = {
        [RDS_RDMA_SUCCESS] = URDS_STATUS_DONE,
        [RDS_RDMA_REMOTE_ERROR] = URDS_STATUS_REFUSED,
        [RDS_RDMA_CANCELED] = URDS_STATUS_CANCELLED,
        [RDS_RDMA_DROPPED] = URDS_STATUS_DROPPED,
    };
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives our own token back, once
    struct pending_request *pending = (struct pending_request *)(uintptr_t)notice->user_token;
    bool is_known = (uint32_t)notice->status < COUNT_OF(statuses);

    /* Any other status is a failed work request, which may have moved some of the data. */
    request_queue_end(&kernel->transfers, pending,
                      is_known ? statuses[notice->status] : URDS_STATUS_DROPPED);
}

int kernel_next_notices(struct urds_endpoint *endpoint, struct urds_notice *notices, unsigned count)
{
    struct kernel_endpoint *kernel = kernel_of(endpoint);

    if (!request_queue_has_notices(&kernel->transfers) && kernel->transfers.open_count)
        kernel_poll_socket(kernel);
    return request_queue_read_notices(&kernel->transfers, notices, count);
}

void kernel_free_regions(struct kernel_endpoint *kernel)
{
    struct kernel_region *region, *next;

    cds_list_for_each_entry_safe(region, next, &kernel->regions, base.node)
        free_region(kernel, region);
}
