/* Each asynchronous event goes to only one reader of a context. So the control thread reads them
 * all, and posts a copy to the loop of every user of the device. */
#include "rds/rdma/adapter.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rds/base/fork.h"
#include "rds/base/shared_watch.h"
#include "rds/rdma/dma_buffer.h"

#define READ_DEPTH_MAX 16U

struct shared_context {
    struct shared_watch watch;
    struct cds_list_head node;
    struct ibv_context *cm_context, *context;
    struct ibv_device_attr limits;
    struct cds_list_head adapters;
    bool removed;
};

struct posted_event {
    struct work_item work;
    struct cds_list_head node;
    struct cm_channel *channel; /* NULL once the channel has closed */
    struct async_event event;
};

/* contexts_lock protects the list of contexts, and is held while a watch starts or stops. A watch's
 * handler therefore takes only delivery_lock, which protects each context's list of adapters and
 * each channel's list of posted events. */
static pthread_mutex_t contexts_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t delivery_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(contexts);

/* ---- Events ---- */

static void handle_posted_event(struct work_item *work, bool discard)
{
    struct posted_event *posted = container_of(work, struct posted_event, work);

    pthread_mutex_lock(&delivery_lock);
    cds_list_del(&posted->node);
    pthread_mutex_unlock(&delivery_lock);
    if (!discard && posted->channel)
        posted->channel->handlers->async_event(posted->channel, &posted->event);
    free(posted);
}

void async_events_discard(struct cm_channel *channel)
{
    pthread_mutex_lock(&delivery_lock);
    while (!list_is_empty(&channel->posted_events))
        container_of(list_pop(&channel->posted_events), struct posted_event, node)->channel = NULL;
    pthread_mutex_unlock(&delivery_lock);
}

/* If memory is short a user misses the event, and learns of the fault when its links fail. */
static void post_to_all(struct shared_context *shared, struct async_event event)
{
    struct adapter *adapter;

    event.cm_context = shared->cm_context;
    pthread_mutex_lock(&delivery_lock);
    cds_list_for_each_entry(adapter, &shared->adapters, subscription) {
        struct posted_event *posted = malloc(sizeof *posted);

        if (!posted)
            continue;
        *posted = (struct posted_event){
            .work.run = handle_posted_event, .channel = adapter->channel, .event = event};
        cds_list_add_tail(&posted->node, &adapter->channel->posted_events);
        loop_post(adapter->channel->loop, &posted->work);
    }
    pthread_mutex_unlock(&delivery_lock);
}

/* Returns whether users have anything to do about the event. */
static bool copy_event(const struct ibv_async_event *event, struct async_event *copy)
{
    *copy = (struct async_event){.type = event->event_type};
    switch (event->event_type) {
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_QP_LAST_WQE_REACHED:
    case IBV_EVENT_COMM_EST:
        copy->queue = event->element.qp;
        copy->qp_number = event->element.qp->qp_num;
        return true;
    case IBV_EVENT_CQ_ERR:
        copy->queue = event->element.cq;
        return true;
    case IBV_EVENT_SRQ_ERR:
        copy->queue = event->element.srq;
        return true;
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_GID_CHANGE:
        copy->port = event->element.port_num;
        return true;
    default:
        return event->event_type == IBV_EVENT_DEVICE_FATAL;
    }
}

static void read_events(struct shared_watch *watch)
{
    struct shared_context *shared = container_of(watch, struct shared_context, watch);
    struct ibv_async_event event;
    struct async_event copy;

    while (ibv_get_async_event(shared->context, &event) == 0) {
        bool wanted = copy_event(&event, &copy);

        ibv_ack_async_event(&event);
        if (wanted)
            post_to_all(shared, copy);
    }
    if (errno == EAGAIN || errno == EINTR)
        return;
    post_to_all(shared, (struct async_event){.type = IBV_EVENT_DEVICE_FATAL});
    shared_watch_mute(watch);
}

const char *async_event_text(const struct async_event *event, char text[ASYNC_EVENT_TEXT])
{
    snprintf(text, ASYNC_EVENT_TEXT, "asynchronous event %d, %s", event->type,
             ibv_event_type_str(event->type));
    return text;
}

/* ---- The process's contexts ---- */

static int open_context(struct shared_context *shared)
{
    struct ibv_context *context = ibv_open_device(shared->cm_context->device);

    if (!context)
        return errno ? -errno : -EIO;
    shared->context = context;
    shared->watch = (struct shared_watch){.ready = read_events, .fd = context->async_fd};

    int result = fcntl(context->async_fd, F_SETFL, O_NONBLOCK) != 0
                     ? -errno
                     : -ibv_query_device(context, &shared->limits) ?: shared_watch_start(&shared->watch);

    if (result < 0)
        ibv_close_device(context);
    return result;
}

static int find_or_open_context(struct ibv_context *cm_context, struct shared_context **found)
{
    struct shared_context *shared;

    cds_list_for_each_entry(shared, &contexts, node) {
        if (shared->cm_context == cm_context) {
            *found = shared;
            return 0;
        }
    }
    shared = calloc(1, sizeof *shared);
    if (!shared)
        return -ENOMEM;
    shared->cm_context = cm_context;
    CDS_INIT_LIST_HEAD(&shared->adapters);

    int result = open_context(shared);

    if (result < 0) {
        free(shared);
        return result;
    }
    cds_list_add(&shared->node, &contexts);
    *found = shared;
    return 0;
}

/* The contexts are the parent's, and a thread that the child does not have may hold a lock. */
static void forget_contexts_in_child(void)
{
    pthread_mutex_init(&contexts_lock, NULL);
    pthread_mutex_init(&delivery_lock, NULL);
    CDS_INIT_LIST_HEAD(&contexts);
}

FORK_HANDLERS(FORK_ORDER_RDMA, NULL, NULL, forget_contexts_in_child)

static void prepare_for_forks(void)
{
    registration_prepare_for_fork();
    fork_handlers_install();
}

static int subscribe(struct adapter *adapter)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare_for_forks);
    pthread_mutex_lock(&contexts_lock);

    int result = find_or_open_context(adapter->cm_context, &adapter->shared);

    if (adapter->shared) {
        adapter->context = adapter->shared->context;
        pthread_mutex_lock(&delivery_lock);
        cds_list_add(&adapter->subscription, &adapter->shared->adapters);
        pthread_mutex_unlock(&delivery_lock);
    }
    pthread_mutex_unlock(&contexts_lock);
    return result;
}

/* A driver that cannot detach its users, such as Soft-RoCE, finishes a removal only when every
 * context is closed. librdmacm closes its own only when it next lists the devices and finds at
 * least one. So we put /dev/null behind that context's descriptors, which releases the device and
 * leaves the numbers valid for librdmacm to close later. */
static void revoke_descriptors(const struct ibv_context *cm_context)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (nothing < 0)
        return;
    dup3(nothing, cm_context->async_fd, O_CLOEXEC);
    dup3(nothing, cm_context->cmd_fd, O_CLOEXEC);
    close(nothing);
}

static void unsubscribe(struct adapter *adapter, bool removed)
{
    struct shared_context *shared = adapter->shared;

    pthread_mutex_lock(&contexts_lock);
    pthread_mutex_lock(&delivery_lock);
    cds_list_del(&adapter->subscription);

    bool was_last = list_is_empty(&shared->adapters);

    pthread_mutex_unlock(&delivery_lock);
    shared->removed |= removed;
    if (was_last) {
        cds_list_del(&shared->node);
        shared_watch_stop(&shared->watch);
    }
    pthread_mutex_unlock(&contexts_lock);
    if (!was_last)
        return;
    ibv_close_device(shared->context);
    if (shared->removed)
        revoke_descriptors(shared->cm_context);
    free(shared);
}

/* ---- One user's adapter ---- */

static int bind_to_device(struct adapter *adapter, const struct rdma_cm_id *id, struct cause *cause)
{
    const struct urds_addr local = cm_local_address(adapter->channel, id);
    char text[URDS_ADDR_TEXT];
    int result = cm_bind(adapter->channel, &local, &adapter->bound_id);

    if (result == 0 && adapter->bound_id->verbs == adapter->cm_context)
        return 0;
    return explain_cause(cause, -ENETDOWN, URDS_REASON_PORT_DOWN, "cannot bind %s on %s: %s",
                         urds_addr_host(&local, text), adapter_name(adapter),
                         result ? strerror(-result) : "the address has moved to another device");
}

static void copy_limits(struct adapter *adapter)
{
    adapter->limits = adapter->shared->limits;
    adapter->read_depth =
        (uint8_t)min_u32(READ_DEPTH_MAX, min_u32((uint32_t)adapter->limits.max_qp_rd_atom,
                                                 (uint32_t)adapter->limits.max_qp_init_rd_atom));
}

int adapter_open(struct adapter *adapter, struct cm_channel *channel, const struct rdma_cm_id *id,
                 struct cause *cause)
{
    adapter->channel = channel;
    adapter->cm_context = id->verbs;

    int result =
        device_check_supported(id->verbs->device, cause) ?: bind_to_device(adapter, id, cause);

    if (result < 0)
        return result;
    result = subscribe(adapter);
    if (result < 0)
        return explain_allocation(cause, adapter_name(adapter), "a context", 0, -result);
    adapter->pd = ibv_alloc_pd(adapter->context);
    if (!adapter->pd)
        return explain_allocation(cause, adapter_name(adapter), "a protection domain", 0, errno);
    copy_limits(adapter);
    return 0;
}

void adapter_close(struct adapter *adapter, bool removed)
{
    if (adapter->pd)
        ibv_dealloc_pd(adapter->pd);
    if (adapter->shared)
        unsubscribe(adapter, removed);
    cm_destroy_id(&adapter->bound_id);
}
