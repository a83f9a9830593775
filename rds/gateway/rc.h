/* A line over an RC queue pair. Each has queues and buffers of its own, so that one kernel cannot
 * hold up another and closing a line leaves no completion behind. */
#pragma once

#include "rds/gateway/gateway.h"
#include "rds/verbs/internal.h"

#define RC_RECEIVES 64U
#define RC_SENDS 32U

struct rc_line {
    struct gw_line base;
    struct rdma_cm_id *id;
    bool dialling, connected;

    struct ibv_comp_channel *wakeups;
    struct watch watch;
    struct ibv_cq *send_cq, *receive_cq;
    struct ibv_mr *region;
    uint8_t *slots; /* for receives, then for sends and the pieces of transfers */
    uint32_t posted, retired;
    uint32_t transfer_bytes[RC_SENDS]; /* 0 for a frame */
    bool armed;
};

static inline struct rc_line *rc_line_of(const struct gw_line *line)
{
    return container_of(line, struct rc_line, base);
}

/* ---- rc_connect.c ---- */

/* Fails through explain(). An id whose context is NULL hears of its device's removal. */
int rc_bind(struct urds_gateway *gateway, const struct urds_addr *addr, struct rdma_cm_id **id);

/* ---- rc_data.c ---- */

/* Makes the queue pair and posts its receives. If it cannot, the line has failed. */
bool rc_equip(struct rc_line *line);
void rc_strip(struct rc_line *line);
uint64_t rc_pump(struct gw_line *base);
