/* Remote memory. The kernel makes a region's key when it is offered, and pins local buffers itself
 * for the length of a transfer. */
#include <search.h>

#include "rds/backend/af_rds/endpoint.h"

#define ACCESS (URDS_REGION_READ | URDS_REGION_WRITE)
#define MAX_ERRANDS 4096

struct kernel_region {
    uint64_t cookie; /* first, as its key is what key_tree is sorted by; 0 while not in the tree */
    struct cds_list_head node;
    const struct kernel_endpoint *owner;
    uint8_t *memory;
    size_t length;
    unsigned flags;
    uint32_t users;
    bool was_offered, to_several;
    struct urds_addr offered_to;
    uint64_t offer_number; /* of the last offer, among the messages to that peer */
};

/* A transfer, from its request until its notice is read. */
struct errand {
    struct cds_list_head node;
    struct urds_notice notice;
    uint32_t buffer_count;
    struct kernel_region *regions[];
};

static int compare_keys(const void *first, const void *second)
{
    uint32_t a = (uint32_t) * (const uint64_t *)first, b = (uint32_t) * (const uint64_t *)second;

    return (a > b) - (a < b);
}

static void drop_key(struct kernel_endpoint *kernel, struct kernel_region *region)
{
    if (region->cookie)
        tdelete(region, &kernel->key_tree, compare_keys);
    region->cookie = 0;
}

/* A use-once key dies unannounced, and the kernel may give its number to another region. */
static void take_key(struct kernel_endpoint *kernel, struct kernel_region *region, uint64_t cookie)
{
    struct kernel_region **earlier = tfind(&cookie, &kernel->key_tree, compare_keys);

    if (earlier)
        drop_key(kernel, *earlier);
    region->cookie = cookie;
    if (!tsearch(region, &kernel->key_tree, compare_keys))
        region->cookie = 0;
}

static int need_rdma(const struct kernel_endpoint *kernel)
{
    if (kernel->carrier == KERNEL_OVER_RDMA)
        return 0;
    return explain(-EOPNOTSUPP, "kernel RDS has remote memory only over RDMA; load rds_rdma and "
                                "use an RDMA address, or use transport tcp or shm");
}

static int check_size(const char *what, uint64_t length)
{
    if (length <= KERNEL_MAX_MESSAGE)
        return 0;
    return explain(-EMSGSIZE, "a %s of %llu bytes is above kernel RDS's limit of %u; split it",
                   what, (unsigned long long)length, KERNEL_MAX_MESSAGE);
}

int kernel_register(void *state, void *memory, size_t length, unsigned flags,
                    struct urds_region **registered)
{
    struct kernel_endpoint *kernel = state;
    int result = need_rdma(kernel);

    if (result || (flags & ACCESS && (result = check_size("region", length))))
        return result;

    struct kernel_region *region = malloc(sizeof(*region));

    if (!region)
        return explain(-ENOMEM, "no memory for a region");
    *region =
        (struct kernel_region){.owner = kernel, .memory = memory, .length = length, .flags = flags};
    cds_list_add(&region->node, &kernel->regions);
    *registered = (struct urds_region *)region;
    return 0;
}

static struct kernel_region *own_region(const struct kernel_endpoint *kernel,
                                        struct urds_region *given)
{
    struct kernel_region *region = (struct kernel_region *)given;

    return region && region->owner == kernel ? region : NULL;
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
    cds_list_del(&region->node);
    free(region);
}

/* An offer keeps its key alive in the kernel until it is acknowledged, whatever else happens. */
static int await_offers(struct kernel_endpoint *kernel, const struct kernel_region *region)
{
    const struct urds_addr *to = region->to_several ? NULL : &region->offered_to;
    const struct kernel_peer *peer = to ? kernel_find_peer(kernel, to) : NULL;
    uint64_t sent = peer ? peer->link.sent : 0;

    if (!kernel_linger(kernel, to, sent - min_u64(sent, region->offer_number)))
        return 0;
    return explain(-EBUSY,
                   "the region's key lives until its offer is acknowledged or cancelled: %s",
                   urds_last_error());
}

int kernel_release(void *state, struct urds_region *given)
{
    struct kernel_endpoint *kernel = state;
    struct kernel_region *region = own_region(kernel, given);

    if (!region)
        return explain(-EINVAL, "the region is not this endpoint's");
    if (region->users)
        kernel_collect(kernel);
    if (region->users)
        return explain(-EBUSY, "transfers still use the region; wait for their notices");
    if (region->was_offered && await_offers(kernel, region))
        return -EBUSY;
    /* A key that has died by use stays valid in the adapter until the kernel gets round to it.
     * Freeing key 0 makes it do so now. */
    if (region->was_offered && free_key(kernel, region->cookie))
        free_key(kernel, 0);
    free_region(kernel, region);
    return 0;
}

uint64_t kernel_region_cookie(void *state, const struct urds_region *region)
{
    (void)state;
    return ((const struct kernel_region *)region)->cookie;
}

static int send_with(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                     const struct urds_request *request, struct kernel_enclosure enclosure)
{
    return kernel_transmit(kernel, peer, request->data, request->length, &enclosure);
}

static int send_key(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                    const struct urds_request *request, struct kernel_region *region)
{
    uint64_t cookie = 0;
    int result;

    if (region->cookie) {
        result = send_with(
            kernel, peer, request,
            (struct kernel_enclosure){RDS_CMSG_RDMA_DEST, &region->cookie, sizeof(cookie)});
        if (result != -EINVAL) /* which is how we learn that the key has died */
            return result;
        drop_key(kernel, region);
    }

    const struct rds_get_mr_args map = {
        .vec = {(uintptr_t)region->memory, region->length},
        .cookie_addr = (uintptr_t)&cookie,
        .flags = (region->flags & URDS_REGION_ONCE ? RDS_RDMA_USE_ONCE : 0U) |
                 (region->flags & URDS_REGION_WRITE ? RDS_RDMA_READWRITE : 0U),
    };

    result = send_with(kernel, peer, request,
                       (struct kernel_enclosure){RDS_CMSG_RDMA_MAP, &map, sizeof(map)});
    if (!result)
        take_key(kernel, region, cookie);
    else if (result != -EAGAIN)
        explain(result, "cannot offer a region of %zu bytes: %s", region->length,
                urds_last_error());
    return result;
}

static int offer(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                 const struct urds_request *request)
{
    struct kernel_region *region = own_region(kernel, request->offer);

    if (!region || !(region->flags & ACCESS))
        return explain(-EINVAL, "a region on offer must be this endpoint's, and grant some access");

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

/* Fills in the pieces, with their count and sum, and the errand's regions. */
static int gather(const struct kernel_endpoint *kernel, const struct urds_request *request,
                  struct errand *errand, struct rds_iovec *pieces, struct rds_rdma_args *arguments)
{
    for (uint32_t i = 0; i < request->buffer_count; i++) {
        const struct urds_buffer *buffer = &request->buffers[i];
        struct kernel_region *region = own_region(kernel, buffer->region);
        uintptr_t offset = region ? (uintptr_t)buffer->data - (uintptr_t)region->memory : 0;

        if (!region || offset > region->length || buffer->length > region->length - offset)
            return explain(-EFAULT, "buffer %u does not lie in a region of this endpoint", i);
        errand->regions[errand->buffer_count++] = region;
        if (buffer->length) /* the kernel refuses an empty one */
            pieces[arguments->nr_local++] =
                (struct rds_iovec){(uintptr_t)buffer->data, buffer->length};
        arguments->remote_vec.bytes += buffer->length;
    }
    return check_size("transfer", arguments->remote_vec.bytes);
}

static int transfer(struct kernel_endpoint *kernel, struct kernel_peer *peer,
                    const struct urds_request *request)
{
    if (kernel->errand_count >= MAX_ERRANDS)
        return kernel_refuse(kernel, peer, OBSTACLE_UNREADY);

    struct errand *errand =
        calloc(1, sizeof(*errand) + request->buffer_count * sizeof(struct kernel_region *));
    struct rds_iovec pieces[URDS_MAX_BUFFERS];
    struct rds_rdma_args arguments = {
        .cookie = request->cookie,
        .remote_vec.addr = request->offset,
        .local_vec_addr = (uintptr_t)pieces,
        .flags = RDS_RDMA_NOTIFY_ME |
                 (request->transfer == URDS_TRANSFER_WRITE ? RDS_RDMA_READWRITE : 0U) |
                 (request->flags & URDS_FENCE ? RDS_RDMA_FENCE : 0U) |
                 (request->flags & URDS_SILENT ? RDS_RDMA_SILENT : 0U),
        .user_token = (uintptr_t)errand,
    };

    if (!errand)
        return explain(-ENOMEM, "no memory for a transfer");

    int result = gather(kernel, request, errand, pieces, &arguments)
                     ?: send_with(kernel, peer, request,
                                  (struct kernel_enclosure){RDS_CMSG_RDMA_ARGS, &arguments,
                                                            sizeof(arguments)});

    if (result) {
        free(errand);
        return result;
    }
    for (uint32_t i = 0; i < errand->buffer_count; i++)
        errand->regions[i]->users++;
    errand->notice.token = request->token;
    cds_list_add_tail(&errand->node, &kernel->errands);
    kernel->errand_count++;
    /* The kernel learns that a transfer has ended only from the completion of a later message. */
    if (request->flags & URDS_SILENT)
        kernel_prompt(kernel, request->peer);
    return 0;
}

int kernel_request(void *state, const struct urds_request *request)
{
    struct kernel_endpoint *kernel = state;
    struct kernel_peer *peer;

    if (request->transfer && request->offer)
        return explain(
            -EOPNOTSUPP,
            "kernel RDS cannot send an offer and a transfer together; send two requests");
    if (!request->transfer && request->flags & URDS_NOTIFY)
        return explain(-EOPNOTSUPP, "kernel RDS gives notices only of transfers; use urds_flush");

    int result = kernel_admit(kernel, &request->peer, request->length, &peer);

    if (result)
        return result;
    if (request->transfer)
        return need_rdma(kernel) ?: transfer(kernel, peer, request);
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
    struct errand *errand = (struct errand *)(uintptr_t)notice->user_token;

    /* Any other status is a failed work request, which may have moved some of the data. */
    errand->notice.status = (uint32_t)notice->status < COUNT_OF(statuses) ? statuses[notice->status]
                                                                          : URDS_STATUS_DROPPED;
    for (uint32_t i = 0; i < errand->buffer_count; i++)
        errand->regions[i]->users--;
    cds_list_del(&errand->node);
    cds_list_add_tail(&errand->node, &kernel->ended);
    kernel->errand_count--;
}

int kernel_next_notices(void *state, struct urds_notice *notices, unsigned count)
{
    struct kernel_endpoint *kernel = state;
    struct errand *errand, *next;
    unsigned taken = 0;

    if (cds_list_empty(&kernel->ended) && kernel->errand_count)
        kernel_collect(kernel);
    if (cds_list_empty(&kernel->ended))
        return -EAGAIN;
    cds_list_for_each_entry_safe(errand, next, &kernel->ended, node) {
        if (taken == count)
            break;
        notices[taken++] = errand->notice;
        cds_list_del(&errand->node);
        free(errand);
    }
    return (int)taken;
}

void kernel_free_regions(struct kernel_endpoint *kernel)
{
    struct kernel_region *region, *next_region;
    struct errand *errand, *next;

    cds_list_splice(&kernel->errands, &kernel->ended);
    cds_list_for_each_entry_safe(errand, next, &kernel->ended, node)
        free(errand);
    cds_list_for_each_entry_safe(region, next_region, &kernel->regions, node)
        free_region(kernel, region);
}
