/* A link to a kernel over an RC queue pair. Each link has its own queues and buffers, so one kernel
 * cannot hold up another, and closing a link leaves no completion behind. */
#pragma once

#include "rds/gateway/gateway.h"
#include "rds/rdma/connection.h"
#include "rds/rdma/dma_buffer.h"
#include "rds/rdma/locked_memory.h"

#define RC_RECEIVES 64U
#define RC_SENDS 32U

struct rc_device {
    struct cds_list_head node;
    struct adapter adapter;
};

struct rc_link {
    struct gw_link base;
    struct cm_connection cm;

    struct ibv_comp_channel *comp_channel;
    struct watch comp_watch;
    struct ibv_cq *send_cq, *receive_cq;
    struct dma_buffer slots; /* RC_RECEIVES for receives, then RC_SENDS for sends and transfers */
    uint32_t posted, completed;
    uint32_t transfer_bytes[RC_SENDS]; /* for each send slot; 0 if it holds a frame */
    bool armed;
};

static inline struct rc_link *rc_link_of(const struct gw_link *link)
{
    return container_of(link, struct rc_link, base);
}

/* ---- rc_data.c ---- */

void rc_fail(struct rc_link *link, const struct cause *cause);
int rc_create_queues(struct rc_link *link, const struct adapter *adapter, struct cause *cause);
/* Posts the receives, and takes the queue pair to RTS. */
int rc_start_qp(struct rc_link *link, struct cause *cause);
void rc_destroy_queues(struct rc_link *link);
uint64_t rc_progress(struct gw_link *base);

/* ---- rc_device.c ---- */

/* Gives the device that an id is bound to, opening it if needed. NULL on a failure. */
struct rc_device *rc_device_for(struct urds_gateway *gateway, const struct rdma_cm_id *id,
                                struct cause *cause);
/* Closes all that the gateway has on a device. The words follow its name in each link's failure. */
void rc_lose_device(struct urds_gateway *gateway, struct ibv_context *cm_context, bool removed,
                    const char *words);
void rc_close_devices(struct urds_gateway *gateway);
/* Makes the next turn call rc_follow_addresses. */
void rc_addresses_changed(struct cm_channel *channel);
void rc_handle_async_event(struct cm_channel *channel, const struct async_event *event);

/* ---- rc_connect.c ---- */

extern const struct cm_handlers rc_cm_handlers;
/* Binds an id to the address, and listens on it if the address has a port. Fails through
 * explain(). */
int rc_bind(struct urds_gateway *gateway, const struct urds_addr *addr, struct rdma_cm_id **id);

/* ---- rc_address.c ---- */

/* Returns when it must be called again, or NEVER. */
uint64_t rc_follow_addresses(struct urds_gateway *gateway);
