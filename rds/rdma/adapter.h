/* One user's hold on one RDMA device: a context, a protection domain and the device's events.
 *
 * librdmacm opens a context on each device, and its ids name the device by that context. We make
 * our queues on a second one, which the whole process shares. There are two reasons: the program
 * may itself be reading the events of librdmacm's context, and in the child of a fork that context
 * is the parent's and refuses commands.
 *
 * The users also share the device's limits and the reader of its events. Each has a protection
 * domain of its own, so that its peers cannot use the keys of another. */
#pragma once

#include "rds/rdma/channel.h"

#define ASYNC_EVENT_TEXT 96

/* It starts zeroed. */
struct adapter {
    struct ibv_context *cm_context; /* librdmacm's */
    struct ibv_context *context;    /* ours */
    struct ibv_pd *pd;
    struct ibv_device_attr limits;
    uint8_t read_depth; /* how many READs a queue pair may have outstanding, in each direction */

    struct cm_channel *channel;
    /* While this id is bound, librdmacm keeps its context open, and the channel hears of the
     * device's removal even if it has no connection there. */
    struct rdma_cm_id *bound_id;
    struct shared_context *shared;
    struct cds_list_head subscription;
};

static inline const char *adapter_name(const struct adapter *adapter)
{
    return context_name(adapter->cm_context);
}

/* Opens the device that the id is bound to, and starts passing its asynchronous events to the
 * channel's handler. The caller holds the control thread, which reads them. Call adapter_close even
 * if this fails. */
int adapter_open(struct adapter *adapter, struct cm_channel *channel, const struct rdma_cm_id *id,
                 struct cause *cause);
/* Set `removed` if the kernel is waiting for the process to let go of the device. */
void adapter_close(struct adapter *adapter, bool removed);
/* Drops the events that have been posted to the channel and not yet handled. */
void async_events_discard(struct cm_channel *channel);
/* Such as "asynchronous event 10, port error". Returns text. */
const char *async_event_text(const struct async_event *event, char text[ASYNC_EVENT_TEXT]);
