/* The devices and UD queue pairs of a datagram endpoint. */
#pragma once

#include "common/datagram/adapter_clock.h"
#include "common/datagram/internal.h"

#define UD_MAX_SENDS 64U
#define UD_DEPARTURES 256U
#define UD_SENDERS 256U
#define ROCE_UDP_PORT 4791

/* What decides the UDP source port of a UD packet on RoCE. */
enum port_choice {
    PORT_IS_UNKNOWN,
    PORT_BY_FLOW_LABEL,
    PORT_BY_QP_NUMBER,
};

/* It stays open until the device is removed. We use a context of our own, because the library may
 * close the descriptors of librdmacm's. */
struct ud_device {
    struct cds_list_head node, queues;
    struct cm_user holder; /* a bound id, by which we hear of the removal */
    struct ibv_context *context;
    struct source events;
    struct ibv_pd *pd;
    enum port_choice port_choice;
    bool has_clock;
    struct adapter_clock clock;
};

/* It lasts until the last send that names it has completed. */
struct ud_address {
    struct ibv_ah *handle;
    unsigned users;
    uint32_t flow_label;
    bool is_udp;
};

struct ud_completions {
    struct ibv_cq *cq;
    struct ibv_cq_ex *stamped; /* the same queue, if it has timestamps */
};

struct ud_queue {
    struct cds_list_head node;
    struct ud_device *device;
    uint8_t port;
    uint16_t partition, flow; /* flow is 0 for the queue pair that the port's peers share */
    unsigned users;           /* peers */

    struct ibv_comp_channel *channel;
    struct source source;
    struct ud_completions sent, received;
    struct ibv_qp *qp;
    unsigned char *memory; /* the receive buffers, and then those for sends */
    struct ibv_mr *region;
    unsigned receive_count, send_count;
    bool has_failed; /* it is closed when its source is next taken */

    uint64_t sends_posted, sends_done;
    struct ud_send {
        struct ud_address *address;
        uint32_t ticket;
    } sends[UD_MAX_SENDS];
    struct ud_departure {
        uint32_t ticket;
        uint64_t ticks;
    } departures[UD_DEPARTURES];
    /* Making an address takes system calls, so those of recent probers are kept for a while. */
    struct ud_sender {
        uint64_t session;
        uint32_t qp_number;
        int64_t expiry_ns;
        struct ud_address *address;
    } senders[UD_SENDERS];
};

/* ---- ud_cm.c ---- */

/* Creates an id for the user, and binds it. Returns false with errno set. */
bool cm_user_bind(struct datagram_endpoint *endpoint, struct cm_user *user,
                  const struct urds_addr *local);
void cm_user_close(struct cm_user *user);

/* ---- ud_device.c. Those that return NULL have set errno and written the cause. ---- */

/* Finds or opens the device that the id is bound to. */
struct ud_device *ud_device_of(struct datagram_endpoint *endpoint, struct rdma_cm_id *id,
                               char detail[DATAGRAM_DETAIL_TEXT]);
/* The same for the queue pair of the id's port and partition, and of the flow if it needs one. */
struct ud_queue *ud_queue_of(struct datagram_endpoint *endpoint, struct rdma_cm_id *id,
                             uint16_t flow, char detail[DATAGRAM_DETAIL_TEXT]);
/* Its peers find another when they next send, and its memberships end. */
void ud_queue_abandon(struct datagram_endpoint *endpoint, struct ud_queue *queue);
void ud_device_close(struct datagram_endpoint *endpoint, struct ud_device *device, bool is_removed);
/* Closes the device with this context of librdmacm's, if it is open. */
void ud_device_removed(struct datagram_endpoint *endpoint, const struct ibv_context *cm_context);
/* Returns 0 if it is not known. */
uint16_t ud_source_port(const struct ud_queue *queue, const struct ud_address *address);

/* ---- ud_queue.c. What is sent is in the endpoint's buffer. ---- */

/* attr and mask are rdma_cm's for the state INIT. Returns NULL with errno set. */
struct ud_queue *ud_queue_open(struct datagram_endpoint *endpoint, struct ud_device *device,
                               struct ibv_qp_attr *attr, int mask, uint16_t flow);
void ud_queue_close(struct datagram_endpoint *endpoint, struct ud_queue *queue);
/* Returns NULL with errno set. */
struct ud_address *ud_address_open(const struct ud_queue *queue, struct ibv_ah_attr *attr);
void ud_address_release(struct ud_address *address);
/* The queue pair keeps the address. Returns NULL if there is no way back. */
struct ud_address *ud_address_of_sender(const struct arrival *arrival,
                                        const struct packet *request);
int ud_send(struct datagram_peer *peer, const struct packet *packet);
int ud_answer(struct datagram_endpoint *endpoint, const struct arrival *arrival,
              struct ud_address *address);
/* Sets the time at which the adapter sent the probe, if that is still known. */
void ud_find_departure(struct ud_queue *queue, uint32_t ticket, int64_t *left_ns);
