/* Asynchronous events. */
#include <errno.h>

#include "tests/fake/model.h"

struct queued_event {
    struct cds_list_head node;
    struct ibv_async_event event;
    struct fake_qp *pair;
};

static void queue_event(struct fake_context *context, struct ibv_async_event event,
                        struct fake_qp *pair)
{
    struct queued_event *queued = fake_allocate(sizeof *queued);

    queued->event = event;
    queued->pair = pair;
    cds_list_add_tail(&queued->node, &context->events);
    fake_signal_raise(&context->signal);
}

static void unqueue(struct fake_context *context, struct queued_event *queued)
{
    cds_list_del(&queued->node);
    fake_free(queued);
    fake_signal_lower(&context->signal);
}

/* librdmacm's context gets none, since reading them is the program's business and not ours. */
void fake_raise_on_device(struct fake_device *device, enum ibv_event_type type, int port)
{
    struct fake_context *context;

    cds_list_for_each_entry(context, &device->contexts, node)
        if (!context->is_librdmacms)
            queue_event(context,
                        (struct ibv_async_event){.element.port_num = port, .event_type = type},
                        NULL);
}

void fake_raise_on_qp(struct fake_qp *pair, enum ibv_event_type type)
{
    queue_event(fake_context_of(pair->qp.context),
                (struct ibv_async_event){.element.qp = &pair->qp, .event_type = type}, pair);
}

void fake_drop_events(struct fake_context *context, const struct fake_qp *pair)
{
    struct queued_event *queued, *next;

    cds_list_for_each_entry_safe(queued, next, &context->events, node)
        if (!pair || queued->pair == pair)
            unqueue(context, queued);
}

void fake_raise_fatal(struct fake_device *device)
{
    FAKE_LOCKED;

    fake_raise_on_device(device, IBV_EVENT_DEVICE_FATAL, 0);
}

void fake_raise_qp_event(struct fake_device *device, enum ibv_event_type type)
{
    FAKE_LOCKED;
    struct fake_qp *pair;

    cds_list_for_each_entry(pair, &fake->qps, node)
        if (fake_device_of(pair->qp.context) == device)
            fake_raise_on_qp(pair, type);
}

int ibv_get_async_event(struct ibv_context *base, struct ibv_async_event *event)
{
    FAKE_LOCKED;
    struct fake_context *context = fake_context_of(base);

    fake_require_nonblocking(base->async_fd);
    if (cds_list_empty(&context->events)) {
        errno = EAGAIN;
        return -1;
    }
    struct queued_event *queued = cds_list_first_entry(&context->events, struct queued_event, node);

    *event = queued->event;
    /* The last receive is flushed as late as the specification allows. */
    if (event->event_type == IBV_EVENT_QP_LAST_WQE_REACHED)
        fake_flush_unfinished(queued->pair);
    if (queued->pair)
        queued->pair->unacked_events++;
    unqueue(context, queued);
    fake->objects++;
    return 0;
}

static bool is_about_a_qp(enum ibv_event_type type)
{
    return (type >= IBV_EVENT_QP_FATAL && type <= IBV_EVENT_PATH_MIG_ERR) ||
           type == IBV_EVENT_QP_LAST_WQE_REACHED;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    FAKE_LOCKED;

    if (is_about_a_qp(event->event_type))
        REQUIRE(fake_qp_of(event->element.qp)->unacked_events--, "an event was acknowledged twice");
    fake->objects--;
}
