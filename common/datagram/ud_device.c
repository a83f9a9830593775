#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/datagram/ud.h"

#define VENDOR_MELLANOX 0x02c9U
#define VENDOR_SOFT_ROCE 0xffffffU
#define LINUX_HASH_32 0x61C88647U
#define FLOW_PORT_BITS 14

/* Parts from Connect-IB on, and BlueField, are mlx5's. Those of mlx4 lie on either side. */
static bool is_mlx5(const struct ibv_device_attr *attr)
{
    uint32_t part = attr->vendor_part_id;
    return attr->vendor_id == VENDOR_MELLANOX &&
           ((part >= 0x1011 && part <= 0x10ff) || (part >= 0xa2d0 && part <= 0xa2ff));
}

/* See mlx5_ah_set_udp_sport in rdma-core, and rxe_qp_init_req in Linux. */
uint16_t ud_source_port(const struct ud_queue *queue, const struct ud_address *address)
{
    enum port_choice choice = address->is_udp ? queue->device->port_choice : PORT_IS_UNKNOWN;
    if (choice == PORT_BY_QP_NUMBER)
        return (uint16_t)(DATAGRAM_FIRST_FLOW_PORT +
                          (queue->qp->qp_num * LINUX_HASH_32 >> (32 - FLOW_PORT_BITS)));
    return choice == PORT_BY_FLOW_LABEL && address->flow_label
               ? ibv_flow_label_to_udp_sport(address->flow_label)
               : 0;
}

void ud_queue_abandon(struct datagram_endpoint *endpoint, struct ud_queue *queue)
{
    queue->users++; /* so that its last peer does not close it */
    for (uint32_t slot = 0; slot < endpoint->slot_count; slot++)
        if (endpoint->peers[slot] && endpoint->peers[slot]->queue == queue)
            ud_detach(endpoint->peers[slot]);
    for (size_t i = 0; i < MAX_MEMBERSHIPS; i++)
        if (endpoint->memberships[i].queue == queue)
            membership_end(endpoint, &endpoint->memberships[i]);
    ud_queue_close(endpoint, queue);
}

/* Soft-RoCE finishes a removal only when every context is closed, and librdmacm keeps its own. With
 * /dev/null behind its descriptors the device is free, and the numbers stay valid. The library does
 * the same in rds/rdma/adapter.c, which the programs cannot call. */
static void revoke_descriptors(const struct ibv_context *cm_context)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0)
        return;
    dup3(nothing, cm_context->async_fd, O_CLOEXEC);
    dup3(nothing, cm_context->cmd_fd, O_CLOEXEC);
    close(nothing);
}

void ud_device_close(struct datagram_endpoint *endpoint, struct ud_device *device, bool is_removed)
{
    for (struct cds_list_head *node = device->queues.next, *next; node != &device->queues;
         node = next) {
        next = node->next;
        ud_queue_abandon(endpoint, OWNER_OF(node, struct ud_queue, node));
    }
    if (device->pd)
        ibv_dealloc_pd(device->pd);
    if (device->context) {
        source_remove(endpoint, &device->events);
        ibv_close_device(device->context);
    }
    if (is_removed)
        revoke_descriptors(device->holder.id->verbs);
    cm_user_close(&device->holder);
    cds_list_del(&device->node);
    free(device);
}

static struct ud_device *find_device(struct datagram_endpoint *endpoint,
                                     const struct ibv_context *cm_context)
{
    for (struct cds_list_head *node = endpoint->devices.next; node != &endpoint->devices;
         node = node->next)
        if (OWNER_OF(node, struct ud_device, node)->holder.id->verbs == cm_context)
            return OWNER_OF(node, struct ud_device, node);
    return NULL;
}

void ud_device_removed(struct datagram_endpoint *endpoint, const struct ibv_context *cm_context)
{
    struct ud_device *device = find_device(endpoint, cm_context);
    if (device)
        ud_device_close(endpoint, device, true);
}

/* The removal itself comes from rdma_cm. Other faults show as failed completions, or as silence. */
static void take_async_event(struct datagram_endpoint *endpoint, struct source *source)
{
    struct ud_device *device = OWNER_OF(source, struct ud_device, events);
    struct ibv_async_event event;
    if (ibv_get_async_event(device->context, &event) == 0)
        ibv_ack_async_event(&event);
    else if (errno == EAGAIN || errno == EINTR)
        source_drained(source);
    else
        source_remove(endpoint, source);
}

static bool hold_device(struct datagram_endpoint *endpoint, struct ud_device *device,
                        const struct rdma_cm_id *id)
{
    struct urds_addr local = {0};
    urds_addr_from_sockaddr(&local, &id->route.addr.src_addr);
    local.port = 0;
    if (!cm_user_bind(endpoint, &device->holder, &local))
        return false;
    errno = EADDRNOTAVAIL; /* if the address has just moved */
    return device->holder.id->verbs == id->verbs;
}

static bool open_context(struct datagram_endpoint *endpoint, struct ud_device *device)
{
    struct ibv_device_attr attr;
    device->context = ibv_open_device(device->holder.id->verbs->device);
    if (!device->context)
        return false;
    device->events = (struct source){.take = take_async_event, .fd = device->context->async_fd};
    if (source_add(endpoint, &device->events) < 0 ||
        (errno = ibv_query_device(device->context, &attr)) != 0)
        return false;
    device->port_choice = is_mlx5(&attr)                       ? PORT_BY_FLOW_LABEL
                          : attr.vendor_id == VENDOR_SOFT_ROCE ? PORT_BY_QP_NUMBER
                                                               : PORT_IS_UNKNOWN;
    device->has_clock = adapter_clock_open(&device->clock, device->context);
    device->pd = ibv_alloc_pd(device->context);
    return device->pd != NULL;
}

struct ud_device *ud_device_of(struct datagram_endpoint *endpoint, struct rdma_cm_id *id,
                               char detail[DATAGRAM_DETAIL_TEXT])
{
    const struct ibv_device *wanted = id->verbs->device;
    struct ud_device *device = find_device(endpoint, id->verbs);
    if (device)
        return device;
    if (wanted->transport_type != IBV_TRANSPORT_IB) {
        errno = -explain_error(detail, -EPROTONOSUPPORT,
                               "%s is neither InfiniBand nor RoCE, so it has no UD", wanted->name);
        return NULL;
    }
    device = calloc(1, sizeof(*device));
    if (device) {
        CDS_INIT_LIST_HEAD(&device->queues);
        cds_list_add_tail(&device->node, &endpoint->devices);
        if (hold_device(endpoint, device, id) && open_context(endpoint, device))
            return device;
    }
    int error = errno ?: EIO;
    if (device)
        ud_device_close(endpoint, device, false);
    errno = -explain_error(detail, -error, "cannot open %s: %s", wanted->name, strerror(error));
    return NULL;
}

static struct ud_queue *find_queue(struct ud_device *device, const struct ibv_qp_attr *attr,
                                   uint16_t flow)
{
    for (struct cds_list_head *node = device->queues.next; node != &device->queues;
         node = node->next) {
        struct ud_queue *queue = OWNER_OF(node, struct ud_queue, node);
        if (queue->port == attr->port_num && queue->partition == attr->pkey_index &&
            queue->flow == flow)
            return queue;
    }
    return NULL;
}

struct ud_queue *ud_queue_of(struct datagram_endpoint *endpoint, struct rdma_cm_id *id,
                             uint16_t flow, char detail[DATAGRAM_DETAIL_TEXT])
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT};
    struct ud_queue *queue = NULL;
    int mask;
    struct ud_device *device = ud_device_of(endpoint, id, detail);
    if (!device)
        return NULL;
    if (device->port_choice == PORT_BY_FLOW_LABEL)
        flow = 0;
    if (rdma_init_qp_attr(id, &attr, &mask) == 0)
        queue =
            find_queue(device, &attr, flow) ?: ud_queue_open(endpoint, device, &attr, mask, flow);
    if (!queue)
        errno = -explain_error(
            detail, -errno, "cannot make a UD queue pair on %s: %m%s", id->verbs->device->name,
            errno == ENOMEM ? "; raise the limit on locked memory (ulimit -l)" : "");
    return queue;
}
