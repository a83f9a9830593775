/* The process's context on each device, and its asynchronous events. Each event goes to one reader,
 * so the control thread reads them and posts them to the endpoints.
 *
 * librdmacm's context only names the device. We open our own, because the program may be reading
 * that one's events, and in the child of a fork it is the parent's and refuses commands. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rds/base/fork.h"
#include "rds/base/shared_watch.h"
#include "rds/transport/verbs/internal.h"

struct event_source {
    struct shared_watch watch;
    struct cds_list_head node;
    struct ibv_context *context; /* librdmacm's */
    struct ibv_context *own_context;
    struct cds_list_head subscriptions;
    bool removed;
};

struct event_work {
    struct work_item work;
    struct verbs *verbs;
    struct device_event event;
};

/* Watches start and stop under the first lock, so the handler takes only the second. */
static pthread_mutex_t sources_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t subscriptions_lock = PTHREAD_MUTEX_INITIALIZER;
static CDS_LIST_HEAD(sources);

static void run_event_work(struct work_item *work, bool discard)
{
    struct event_work *item = container_of(work, struct event_work, work);

    if (!discard)
        verbs_handle_device_event(item->verbs, &item->event);
    free(item);
}

/* Without memory an endpoint misses the event, and learns of the fault from its links. */
static void publish(struct event_source *source, const struct device_event *event)
{
    struct subscription *subscription;

    pthread_mutex_lock(&subscriptions_lock);
    cds_list_for_each_entry(subscription, &source->subscriptions, node) {
        struct event_work *item = malloc(sizeof *item);
        if (!item)
            continue;
        *item = (struct event_work){
            .work.run = run_event_work, .verbs = subscription->verbs, .event = *event};
        loop_post(subscription->verbs->config.loop, &item->work);
    }
    pthread_mutex_unlock(&subscriptions_lock);
}

/* Returns whether endpoints care. */
static bool copy_event(const struct ibv_async_event *event, struct device_event *copy)
{
    copy->type = event->event_type;
    switch (event->event_type) {
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST:
        copy->object = event->element.qp;
        copy->qp_number = event->element.qp->qp_num;
        return true;
    case IBV_EVENT_CQ_ERR:
        copy->object = event->element.cq;
        return true;
    case IBV_EVENT_SRQ_ERR:
        copy->object = event->element.srq;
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
    struct event_source *source = container_of(watch, struct event_source, watch);
    struct ibv_async_event event;

    while (ibv_get_async_event(source->own_context, &event) == 0) {
        struct device_event copy = {.context = source->context};
        bool wanted = copy_event(&event, &copy);
        ibv_ack_async_event(&event);
        if (wanted)
            publish(source, &copy);
    }
    if (errno == EAGAIN || errno == EINTR)
        return;
    publish(source,
            &(struct device_event){.context = source->context, .type = IBV_EVENT_DEVICE_FATAL});
    shared_watch_mute(watch);
}

static int start_source(struct event_source *source)
{
    struct ibv_context *own = ibv_open_device(source->context->device);

    if (!own)
        return errno ? -errno : -EIO;
    source->own_context = own;
    source->watch = (struct shared_watch){.ready = read_events, .fd = own->async_fd};
    int result = fcntl(own->async_fd, F_SETFL, O_NONBLOCK) != 0
                     ? -errno
                     : shared_watch_start(&source->watch);
    if (result < 0)
        ibv_close_device(own);
    return result;
}

static int find_source(struct ibv_context *context, struct event_source **found)
{
    struct event_source *source;

    cds_list_for_each_entry(source, &sources, node) {
        if (source->context == context) {
            *found = source;
            return 0;
        }
    }
    source = calloc(1, sizeof *source);
    if (!source)
        return -ENOMEM;
    source->context = context;
    CDS_INIT_LIST_HEAD(&source->subscriptions);
    int result = start_source(source);
    if (result < 0) {
        free(source);
        return result;
    }
    cds_list_add(&source->node, &sources);
    *found = source;
    return 0;
}

/* The sources are the parent's, and a thread that the child does not have may hold a lock. */
static void start_afresh_in_child(void)
{
    pthread_mutex_init(&sources_lock, NULL);
    pthread_mutex_init(&subscriptions_lock, NULL);
    CDS_INIT_LIST_HEAD(&sources);
}

FORK_HANDLERS(FORK_ORDER_RDMA, NULL, NULL, start_afresh_in_child)

static void prepare_for_forks(void)
{
    /* A kernel that does not copy pinned pages at a fork needs them hidden from the child. */
    if (ibv_is_fork_initialized() == IBV_FORK_DISABLED)
        ibv_fork_init();
    fork_handlers_install();
}

int verbs_subscribe(struct device *device, struct fault *fault)
{
    struct subscription *subscription = &device->subscription;
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare_for_forks);
    subscription->verbs = device->verbs;
    pthread_mutex_lock(&sources_lock);
    int result = find_source(device->context, &subscription->source);
    if (subscription->source) {
        device->own_context = subscription->source->own_context;
        pthread_mutex_lock(&subscriptions_lock);
        cds_list_add(&subscription->node, &subscription->source->subscriptions);
        pthread_mutex_unlock(&subscriptions_lock);
    }
    pthread_mutex_unlock(&sources_lock);
    return result < 0 ? verbs_memory_fault(fault, device, "a context", -result) : 0;
}

/* A driver that cannot cut its users off, such as Soft-RoCE, waits for every context to close.
 * librdmacm closes one only when it next lists the devices and finds at least one. So we put
 * /dev/null behind the context's descriptors, which stay valid for librdmacm to close later. */
void verbs_sever(const struct ibv_context *context)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (nothing < 0)
        return;
    dup3(nothing, context->async_fd, O_CLOEXEC);
    dup3(nothing, context->cmd_fd, O_CLOEXEC);
    close(nothing);
}

void verbs_unsubscribe(struct device *device, bool removed)
{
    struct event_source *source = device->subscription.source;

    if (!source)
        return;
    pthread_mutex_lock(&sources_lock);
    pthread_mutex_lock(&subscriptions_lock);
    cds_list_del(&device->subscription.node);
    bool was_last = cds_list_empty(&source->subscriptions);
    pthread_mutex_unlock(&subscriptions_lock);
    source->removed |= removed;
    if (was_last) {
        cds_list_del(&source->node);
        shared_watch_stop(&source->watch);
    }
    pthread_mutex_unlock(&sources_lock);
    if (!was_last)
        return;
    ibv_close_device(source->own_context);
    if (source->removed)
        verbs_sever(source->context);
    free(source);
}
