/* The fake connection manager's ids and events. */
#pragma once

#include "tests/fake/model.h"

enum id_state {
    ID_IDLE,
    ID_BOUND,
    ID_LISTENING,
    ID_ADDRESS_KNOWN,
    ID_ROUTE_KNOWN,
    ID_CONNECTING,
    ID_REQUESTED,
    ID_ACCEPTED,
    ID_ANSWERED,
    ID_CONNECTED,
    ID_ENDED,
};

struct fake_id {
    struct rdma_cm_id id;
    struct cds_list_head node;
    enum id_state state;
    struct fake_place place; /* no device while bound to the wildcard address */
    struct fake_id *peer;
    struct rdma_conn_param peer_terms;
    enum ibv_mtu mtu; /* the dialler's at both ends, as in the kernel */
    uint32_t connection;
    unsigned unacked;
    uint16_t port; /* that it holds, or 0 */
    uint8_t tos;
    bool both_families;
};

/* Private data, which arrives padded to the most that its kind of message can carry. */
struct cm_data {
    const void *bytes;
    uint8_t length, padded;
};

extern struct cds_list_head fake_ids;

static inline struct fake_id *fake_id_of(struct rdma_cm_id *id)
{
    return container_of(id, struct fake_id, id);
}

/* cm_ids.c */
struct fake_id *fake_new_id(struct rdma_event_channel *channel, void *context);
struct rdma_cm_event *fake_tell(struct fake_id *id, enum rdma_cm_event_type type, int status,
                                const struct cm_data *data);
void fake_settle(struct fake_id *id, const struct fake_place *place);
uint16_t *fake_port_of(struct sockaddr *address);
int fake_errno(int error);

/* cm_connect.c: tells the peer that an id is going away. */
void fake_abandon(struct fake_id *id);
