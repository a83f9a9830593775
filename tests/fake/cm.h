/* The fake connection manager's ids and events. */
#pragma once

#include "tests/fake/model.h"

enum id_state {
    ID_IDLE,
    ID_BOUND,
    ID_LISTENING,
    ID_ADDRESS_KNOWN,
    ID_QUERYING_PATH,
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
    struct rdma_conn_param peer_param;
    struct ibv_ece ece, peer_ece;
    enum ibv_mtu mtu; /* the dialler's at both ends, as in the kernel */
    uint32_t connection;
    unsigned unacked;
    uint16_t port;        /* that it was bound to by number, or 0 */
    unsigned source_port; /* which of the settings' source_ports it has, from 1, or 0 */
    uint8_t tos;
    bool both_families;
    union ibv_gid group; /* that it has joined, or all zeros */
};

/* Private data, which arrives padded to the most that its kind of message can carry. */
struct fake_private_data {
    const void *bytes;
    uint8_t length, padded;
};

static inline struct fake_id *fake_id_of(struct rdma_cm_id *id)
{
    return container_of(id, struct fake_id, id);
}

/* cm_ids.c */
struct fake_id *fake_new_id(struct rdma_event_channel *channel, void *context);
struct rdma_cm_event *fake_queue_event(struct fake_id *id, enum rdma_cm_event_type type, int status,
                                       const struct fake_private_data *data);
void fake_attach_id(struct fake_id *id, const struct fake_place *place);
/* An IP address in the form that a GID table holds it. */
union ibv_gid fake_address_of(const struct sockaddr *address);
bool fake_same_address(const struct sockaddr *a, const struct sockaddr *b);
uint16_t *fake_port_of(struct sockaddr *address);
int fake_errno(int error);

/* cm_connect.c: tells the peer that an id is going away. */
void fake_abandon(struct fake_id *id);
