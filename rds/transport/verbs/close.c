/* Closes links without waiting for the device.
 *
 * A queue pair may be half-way through a frame when it stops. It then holds a buffer of the shared
 * receive queue, which comes back in a flush completion some time later. Destroying the queue pair
 * before that would lose the buffer for good. So a closed link waits in closed_links for the event
 * that says that the queue pair holds no more (InfiniBand specification, 10.3.1). */
#include <stdlib.h>

#include "rds/transport/verbs/internal.h"

/* Soft-RoCE in Linux 6.1 never raises IBV_EVENT_QP_LAST_WQE_REACHED. */
#define LAST_WQE_TIMEOUT (200 * MILLISECOND)

/* Some providers remove a destroyed queue pair's completions, and its receive buffers with them, so
 * we drain before. Others leave them, to be mistaken for those of a later queue pair with the same
 * number, so we drain after as well. */
static void destroy_link(struct verbs_link *link)
{
    struct device *device = link->device;

    verbs_drain(device);
    ibv_destroy_qp(link->cm.qp);
    verbs_drain(device);
    verbs_forget_frames(link);
    verbs_free_sends(link, link->reserved_sends, 0);
    device->link_receives -= link->pool ? link->pool->count : 0;
    verbs_release_pool(link->pool);
    cds_list_del(&link->node);
    free(link);
}

/* In the error state the device no longer reads our send buffers. The drain reports the transfers
 * that had ended by then. */
static void stop_qp(struct verbs_link *link)
{
    struct device *device = link->device;
    struct verbs_link **place = verbs_bucket(device, link->qp_number);

    ibv_modify_qp(link->cm.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
    verbs_drain(device);
    while (*place != link)
        place = &(*place)->next_in_bucket;
    *place = link->next_in_bucket;
    device->link_count--;
    verbs_forget_frames(link);
    verbs_free_sends(link, 0, link->slots_held);
}

void verbs_close(struct link *base)
{
    struct verbs_link *link = verbs_link_of(base);
    struct device *device = link->device;

    link->closed = true;
    if (device)
        stop_qp(link);
    cm_close(&link->cm);
    if (!device) {
        cds_list_del(&link->node);
        free(link);
    } else if (device->srq && link->cm.state == CM_CONNECTED && !link->last_wqe_reached) {
        cds_list_del(&link->node);
        cds_list_add_tail(&link->node, &device->verbs->closed_links);
    } else {
        destroy_link(link);
    }
}

/* A queue pair that fails by itself raises the event while its link is still open. */
void verbs_last_wqe_reached(struct device *device, const struct async_event *event)
{
    struct verbs_link *link = verbs_find_link(device, event->qp_number);

    if (link) {
        link->last_wqe_reached |= link->cm.qp == event->queue;
        return;
    }
    cds_list_for_each_entry(link, &device->verbs->closed_links, node) {
        if (link->cm.qp == event->queue && link->qp_number == event->qp_number) {
            destroy_link(link);
            return;
        }
    }
}

uint64_t verbs_expire_closed_links(struct verbs *verbs, uint64_t now)
{
    struct verbs_link *link, *next;
    uint64_t earliest = NEVER;

    cds_list_for_each_entry_safe(link, next, &verbs->closed_links, node) {
        if (!link->destroy_at)
            link->destroy_at = now + LAST_WQE_TIMEOUT;
        if (now >= link->destroy_at)
            destroy_link(link);
        else
            earliest = min_u64(earliest, link->destroy_at);
    }
    return earliest;
}

void verbs_destroy_closed_links(struct device *device)
{
    struct verbs_link *link, *next;

    cds_list_for_each_entry_safe(link, next, &device->verbs->closed_links, node)
        if (link->device == device)
            destroy_link(link);
}
