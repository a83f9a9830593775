/* A line over an RC queue pair. Each has queues and buffers of its own, so that one kernel cannot
 * hold up another and closing a line leaves no completion behind. */
#pragma once

#include "rds/gateway/gateway.h"
#include "rds/transport/verbs/internal.h"

#define RC_RECEIVES 64U
#define RC_SENDS 32U

struct rc_device {
    struct cds_list_head node;
    struct ibv_context *name, *context;
    struct ibv_pd *pd;
    struct rdma_cm_id *anchor; /* hears of the device's removal while no line is on it */
    uint8_t read_depth;
};

struct rc_link {
    struct gw_link base;
    struct rdma_cm_id *id;
    bool dialling, connected;
    uint8_t read_depth;

    struct ibv_qp *qp;
    struct ibv_comp_channel *wakeups;
    struct watch watch;
    struct ibv_cq *send_cq, *receive_cq;
    struct ibv_mr *region;
    uint8_t *slots; /* for receives, then for sends and the pieces of transfers */
    uint32_t posted, retired;
    uint32_t transfer_bytes[RC_SENDS]; /* 0 for a frame */
    bool armed;
};

static inline struct rc_link *rc_link_of(const struct gw_link *link)
{
    return container_of(link, struct rc_link, base);
}

/* ---- rc_connect.c ---- */

/* Fails through explain(). With a port, the id listens. */
int rc_bind(struct urds_gateway *gateway, const struct urds_addr *addr, struct rdma_cm_id **id);

/* ---- rc_device.c ---- */

/* The device of an id, whose local address has port 0 here. NULL, with errno, on a failure. */
struct rc_device *rc_device_for(struct urds_gateway *gateway, const struct rdma_cm_id *id,
                                const struct urds_addr *local);
void rc_lose_device(struct urds_gateway *gateway, struct ibv_context *name);
void rc_free_devices(struct urds_gateway *gateway);

/* ---- rc_data.c ---- */

/* These make the queue pair, and connect it. If they cannot, the line has failed. */
bool rc_equip(struct rc_link *link);
bool rc_start(struct rc_link *link);
void rc_strip(struct rc_link *link);
uint64_t rc_pump(struct gw_link *base);
