/* One user's rdma_cm event channel, and the ids that are bound or listen on it.
 *
 * rds/rdma has two users: the verbs transport and the gateway. It sets connections up and tears
 * them down for both, and each has its own data path. A channel, and everything that is made on it,
 * belongs to the thread that runs its event loop. Each file calls only those before it here:
 *
 *   locked_memory.c   the limit on locked memory
 *   pages.c           mapping memory, in huge pages where they fit
 *   dma_buffer.c      registering memory
 *   errors.c          status codes as reasons and sentences
 *   lookup.c          the port of an IP address, from sysfs
 *   ports.c           devices and ports, from libibverbs
 *   channel.c         binding and listening
 *   adapter.c         a device's context and its asynchronous events
 *   vectors.c         which completion vector to use
 *   path_queries.c    pacing route resolution
 *   connection.c      dialling, accepting and the queue pair's states
 *   disconnect.c      closing connections
 *   events.c          opening a channel, and reading its events */
#pragma once

#include "rds/base/loop.h"
#include "rds/rdma/ports.h"

#define CM_PRIVATE_DATA_MAX 148U /* what a rejection carries, and more than we put in an answer */

struct cm_channel;
struct cm_connection;

/* A copy of an rdma_cm event. The original is acknowledged at once, because destroying an id waits
 * until all its events have been. */
struct cm_event {
    struct rdma_cm_id *id;
    struct cm_connection *connection; /* NULL for a request, and for an id that is only bound */
    enum rdma_cm_event_type type;
    int status;
    uint8_t read_depth; /* how many READs the peer allows to be outstanding, in each direction */
    uint8_t private_data_length;
    uint8_t private_data[CM_PRIVATE_DATA_MAX]; /* zero after its length */
};

/* A copy of a device's asynchronous event. */
struct async_event {
    struct ibv_context *cm_context;
    enum ibv_event_type type;
    const void *queue; /* the QP, CQ or SRQ. It may have been destroyed, so only compare it */
    uint32_t qp_number;
    int port;
};

/* These run as WATCH_CONTROL handlers, and may close any connection. */
struct cm_handlers {
    void (*cm_event)(struct cm_channel *channel, const struct cm_event *event);
    void (*async_event)(struct cm_channel *channel, const struct async_event *event);
    /* The host has gained or lost an IP address, so one may have moved to another port. On
     * InfiniBand no other event says so, because a port's GIDs do not depend on its addresses. */
    void (*addresses_changed)(struct cm_channel *channel);
};

struct cm_channel {
    struct rdma_event_channel *events; /* NULL until cm_channel_open succeeds */
    struct loop *loop;
    const struct cm_handlers *handlers;
    struct watch watch, address_watch;
    uint32_t scope_id; /* of the user's own address, if it has one that is link-local */

    struct cds_list_head posted_events; /* adapter.c */

    struct cds_list_head awaiting_path_query; /* path_queries.c */
    unsigned path_queries;
    bool path_query_timed_out;

    struct cds_list_head closed_ids; /* disconnect.c */
    uint64_t retry_closed_at;
};

/* ---- channel.c. The first two return 0 or a negative errno, and explain nothing. ---- */

/* Creates an id that is bound to the address. If the address belongs to an RDMA port, the id's
 * verbs and port_num name it. */
int cm_bind(struct cm_channel *channel, const struct urds_addr *addr, struct rdma_cm_id **id);
/* With both_families, the address :: also takes IPv4 requests. */
int cm_listen(struct cm_channel *channel, const struct urds_addr *addr, bool both_families,
              struct rdma_cm_id **id);
/* Destroys the id, if there is one, and clears the pointer. */
void cm_destroy_id(struct rdma_cm_id **id);
/* Fails unless connections can be made from the address now. */
int cm_check_source(struct cm_channel *channel, const struct urds_addr *local, struct cause *cause);
/* The two addresses of an id, with port 0. */
struct urds_addr cm_local_address(const struct cm_channel *channel, const struct rdma_cm_id *id);
struct urds_addr cm_remote_address(const struct cm_channel *channel, const struct rdma_cm_id *id);

/* ---- events.c ---- */

void cm_channel_init(struct cm_channel *channel, struct loop *loop,
                     const struct cm_handlers *handlers);
/* Does nothing if the channel is open. Fails with -ENODEV while the host has no RDMA device. */
int cm_channel_open(struct cm_channel *channel, struct cause *cause);
/* Does the work that is due, and returns when to call it again, or NEVER. */
uint64_t cm_channel_tick(struct cm_channel *channel, uint64_t now);
/* The user has closed its connections and adapters, and destroyed its ids. */
void cm_channel_close(struct cm_channel *channel);
