/* What an endpoint does when a queue pair, a port, an address or a whole device fails. */
#include <errno.h>
#include <stdio.h>

#include "rds/transport/verbs/internal.h"

void verbs_lose_device(struct verbs *verbs, struct ibv_context *cm_context, bool removed,
                       const char *words)
{
    struct device *device = verbs_find_device(verbs, cm_context);
    struct verbs_link *link;
    struct cause cause;

    if (device)
        device->lost = true;
    explain_cause(&cause, -ENODEV, URDS_REASON_DEVICE_GONE, "%s %s", context_name(cm_context),
                  words);
    cds_list_for_each_entry(link, &verbs->links, node)
        if (cm_runs_on(&link->cm, cm_context))
            verbs_fail(link, &cause);
    links_close_failed(&verbs->base);
    if (removed)
        closed_ids_destroy(&verbs->channel, cm_context);
    if (verbs->listener && verbs->listener->verbs == cm_context)
        cm_destroy_id(&verbs->listener);
    if (device) {
        verbs_destroy_closed_links(device);
        verbs_release_device(device, removed);
    }
}

static void apply_to_link(struct verbs_link *link, const struct async_event *event)
{
    struct cause cause;

    if (link && cm_apply_async_event(&link->cm, event, &cause) < 0)
        verbs_fail(link, &cause);
}

static void handle_port_event(struct verbs *verbs, const struct async_event *event)
{
    struct verbs_link *link;

    cds_list_for_each_entry(link, &verbs->links, node)
        apply_to_link(link, event);
    if (event->type == IBV_EVENT_GID_CHANGE && !verbs->config.wildcard)
        verbs->address_may_have_moved = true;
}

static bool is_fatal_to(const struct device *device, const struct async_event *event)
{
    return event->type == IBV_EVENT_DEVICE_FATAL ||
           (event->type == IBV_EVENT_CQ_ERR && event->queue == device->cq) ||
           (event->type == IBV_EVENT_SRQ_ERR && event->queue == device->srq);
}

void verbs_handle_async_event(struct cm_channel *channel, const struct async_event *event)
{
    struct verbs *verbs = container_of(channel, struct verbs, channel);
    struct device *device = verbs_find_device(verbs, event->cm_context);
    char text[ASYNC_EVENT_TEXT], words[ASYNC_EVENT_TEXT + 16];

    if (!device)
        return;
    if (event->port) {
        handle_port_event(verbs, event);
    } else if (is_fatal_to(device, event)) {
        snprintf(words, sizeof words, "failed (%s)", async_event_text(event, text));
        verbs_lose_device(verbs, event->cm_context, false, words);
    } else if (event->type == IBV_EVENT_QP_LAST_WQE_REACHED) {
        verbs_last_wqe_reached(device, event);
    } else {
        apply_to_link(verbs_find_link(device, event->qp_number), event);
    }
}
