#include "rds/backend/requests.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "rds/base/error.h"

struct backend_region *backend_region_of(const struct urds_endpoint *endpoint,
                                         const struct urds_region *region)
{
    struct backend_region *own = (struct backend_region *)region;

    return own && own->endpoint == endpoint ? own : NULL;
}

static bool lies_in_its_region(const struct urds_endpoint *endpoint,
                               const struct urds_buffer *buffer)
{
    const struct backend_region *region = backend_region_of(endpoint, buffer->region);

    if (!region)
        return false;

    /* An address below the region wraps round to an offset far above it. */
    uintptr_t offset = (uintptr_t)buffer->data - (uintptr_t)region->memory;

    return offset <= region->length && buffer->length <= region->length - offset;
}

int backend_check_regions(const struct urds_endpoint *endpoint, const struct urds_request *request)
{
    const struct backend_region *offer = backend_region_of(endpoint, request->offer);
    uint64_t length = 0;

    if (request->offer && !(offer && offer->flags & REGION_ACCESS_FLAGS))
        return explain(-EINVAL, "an offered region must belong to this endpoint, and be registered "
                                "with URDS_REGION_READ or URDS_REGION_WRITE");
    for (uint32_t i = 0; request->transfer && i < request->buffer_count; i++) {
        if (!lies_in_its_region(endpoint, &request->buffers[i]))
            return explain(-EFAULT, "buffer %u does not lie in a region of this endpoint", i);
        length += request->buffers[i].length;
    }
    if (length > endpoint->ops->max_message)
        return explain(-EMSGSIZE,
                       "a transfer of %llu bytes is above kernel RDS's limit of %u; split it",
                       (unsigned long long)length, endpoint->ops->max_message);
    return (int)length;
}

void request_queue_init(struct request_queue *queue)
{
    CDS_INIT_LIST_HEAD(&queue->open);
    CDS_INIT_LIST_HEAD(&queue->ended);
    queue->open_count = 0;
}

void request_queue_destroy(struct request_queue *queue)
{
    struct pending_request *pending, *next;

    cds_list_splice(&queue->open, &queue->ended);
    cds_list_for_each_entry_safe(pending, next, &queue->ended, node)
        free(pending);
    request_queue_init(queue);
}

struct pending_request *request_queue_add(struct request_queue *queue,
                                          const struct urds_request *request)
{
    uint32_t count = request->transfer ? request->buffer_count : 0;
    struct pending_request *pending = malloc(sizeof(*pending) + count * sizeof(*pending->buffers));

    if (!pending) {
        explain(-ENOMEM, "no memory to queue a request");
        return NULL;
    }
    *pending = (struct pending_request){
        .notice.token = request->token, .transfer = request->transfer, .buffer_count = count};
    for (uint32_t i = 0; i < count; i++) {
        pending->buffers[i] = request->buffers[i];
        ((struct backend_region *)pending->buffers[i].region)->users++;
    }
    cds_list_add_tail(&pending->node, &queue->open);
    queue->open_count++;
    return pending;
}

static void close_request(struct request_queue *queue, struct pending_request *pending)
{
    for (uint32_t i = 0; i < pending->buffer_count; i++) {
        struct backend_region *region = (struct backend_region *)pending->buffers[i].region;

        assert(region->users);
        region->users--;
    }
    assert(queue->open_count);
    queue->open_count--;
    cds_list_del(&pending->node);
}

void request_queue_remove(struct request_queue *queue, struct pending_request *pending)
{
    close_request(queue, pending);
    free(pending);
}

void request_queue_end(struct request_queue *queue, struct pending_request *pending,
                       enum urds_status status)
{
    close_request(queue, pending);
    pending->notice.status = status;
    cds_list_add_tail(&pending->node, &queue->ended);
}

int request_queue_read_notices(struct request_queue *queue, struct urds_notice *notices,
                               unsigned count)
{
    struct pending_request *pending, *next;
    unsigned filled = 0;

    if (!request_queue_has_notices(queue))
        return -EAGAIN;
    cds_list_for_each_entry_safe(pending, next, &queue->ended, node) {
        if (filled == count)
            break;
        notices[filled++] = pending->notice;
        cds_list_del(&pending->node);
        free(pending);
    }
    return (int)filled;
}
