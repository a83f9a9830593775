/* Regions, requests and notices, as the af_rds and relayed back ends keep them. In both, somebody
 * else moves the data and later says how the request ended. The native back end leaves all this to
 * the engine, where a request is part of a peer's send queue. */
#pragma once

#include "rds/backend/backend.h"

#define REGION_ACCESS_FLAGS (URDS_REGION_READ | URDS_REGION_WRITE)

/* The back end's own region struct begins with this one. The program's handle points at both. */
struct backend_region {
    const struct urds_endpoint *endpoint;
    struct cds_list_head node; /* in the back end's list of regions */
    uint8_t *memory;
    size_t length;
    unsigned flags;
    uint32_t users; /* how many local buffers of open transfers lie in it */
};

/* A request that will end in a notice, from when it is accepted until that notice is read. */
struct pending_request {
    struct cds_list_head node;
    struct urds_notice notice;
    uint32_t transfer; /* enum urds_transfer */
    uint32_t buffer_count;
    struct urds_buffer buffers[];
};

struct request_queue {
    struct cds_list_head open, ended; /* of pending requests, oldest first */
    uint32_t open_count;
};

/* Returns NULL unless the region belongs to this endpoint. */
struct backend_region *backend_region_of(const struct urds_endpoint *endpoint,
                                         const struct urds_region *region);
/* Checks the regions that a request names. Returns the length of its transfer, which is 0 if it has
 * none, or fails through explain(). */
int backend_check_regions(const struct urds_endpoint *endpoint, const struct urds_request *request);

void request_queue_init(struct request_queue *queue);
/* Frees every request, without touching their regions. */
void request_queue_destroy(struct request_queue *queue);
/* Adds a request that has passed backend_check_regions, and marks its regions as in use. Returns
 * NULL, after calling explain(), if there is no memory. */
struct pending_request *request_queue_add(struct request_queue *queue,
                                          const struct urds_request *request);
/* Undoes request_queue_add, for a request that could not be sent after all. */
void request_queue_remove(struct request_queue *queue, struct pending_request *pending);
/* Ends an open request, which releases its regions and queues its notice. */
void request_queue_end(struct request_queue *queue, struct pending_request *pending,
                       enum urds_status status);
/* Returns what urds_next_notices does. */
int request_queue_read_notices(struct request_queue *queue, struct urds_notice *notices,
                               unsigned count);

static inline bool request_queue_has_notices(const struct request_queue *queue)
{
    return !list_is_empty(&queue->ended);
}
