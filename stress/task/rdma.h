/* The remote memory traffic of -D. A request offers a region, and the responder READs or WRITEs it
 * along with its ack. Each slot of each pair has its own buffers, which are all registered before
 * the run, so no task ever waits for one. */
#pragma once

#include "stress/task/internal.h"

struct rdma_buffer {
    uint8_t *data;
    struct urds_region *region;
    uint64_t pattern;
    uint8_t op; /* the enum urds_transfer that is using it */
};

struct rdma_slot {
    struct rdma_buffer offered; /* offered with this task's request */
    struct rdma_buffer local;   /* used to serve the remote task's request */
    struct rdma_fields asked;   /* what the remote task's last request asked for */
};

bool rdma_prepare(struct task *task);

/* These two complete a request that is about to be sent, and return the fields for its header. */
struct rdma_fields rdma_offer(struct task *task, struct remote *remote, uint32_t slot,
                              struct urds_request *request);
struct rdma_fields rdma_attach(struct task *task, struct rdma_slot *slot,
                               struct urds_request *request);

/* A request or ack with a valid header has arrived. */
void rdma_take(struct task *task, struct remote *remote, struct header header,
               const uint8_t *message);
/* The notice of a slot's transfer has come. */
void rdma_end(struct task *task, struct remote *remote, struct rdma_slot *slot, bool done);
