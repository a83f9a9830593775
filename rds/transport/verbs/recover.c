/* What an endpoint does when a port, an address or a whole device goes away. */
#include <stdio.h>
#include <string.h>

#include "rds/transport/verbs/internal.h"

static bool runs_on(const struct verbs_link *link, const struct ibv_context *context)
{
    return link->id && link->id->verbs == context;
}

void verbs_lose_device(struct verbs *verbs, struct ibv_context *context, bool removed,
                       const char *cause)
{
    struct device *device = verbs_find_device(verbs, context);
    struct verbs_link *link;

    if (device)
        device->lost = true;
    cds_list_for_each_entry(link, &verbs->links, node)
        if (runs_on(link, context))
            verbs_fail(link, URDS_REASON_DEVICE_GONE, "%s %s", verbs_device_name(context), cause);
    links_close_failed(&verbs->base);
    if (removed)
        verbs_drop_parked(verbs, context);
    if (verbs->listener && verbs->listener->verbs == context)
        verbs_stop_listening(verbs);
    if (device)
        verbs_release_device(device, removed);
}

/* A queue pair names its GID by index, so one that came back at another index is lost to it. */
static bool lost_its_gid(const struct verbs_link *link)
{
    const struct rdma_cm_id *id = link->id;
    struct ibv_gid_entry entry;

    if (link->phase != PHASE_CONNECTED)
        return false;
    if (ibv_query_gid_ex(id->verbs, id->port_num, link->gid_index, &entry, 0) != 0)
        return true;
    return entry.gid_type != IBV_GID_TYPE_IB &&
           memcmp(&entry.gid, &id->route.addr.addr.ibaddr.sgid, sizeof entry.gid) != 0;
}

static void handle_port_event(struct verbs *verbs, const struct device_event *event,
                              const char *words)
{
    const char *name = verbs_device_name(event->context);
    struct verbs_link *link;

    cds_list_for_each_entry(link, &verbs->links, node) {
        if (!runs_on(link, event->context) || link->id->port_num != event->port)
            continue;
        if (event->type == IBV_EVENT_PORT_ERR)
            verbs_fail(link, URDS_REASON_PORT_DOWN, "%s port %d went down (%s)", name, event->port,
                       words);
        else if (lost_its_gid(link))
            verbs_fail(link, URDS_REASON_PORT_DOWN, "%s port %d lost the GID at index %u (%s)",
                       name, event->port, link->gid_index, words);
    }
    verbs->listener_in_doubt |= event->type == IBV_EVENT_GID_CHANGE && !verbs->config.wildcard;
}

static void handle_qp_event(struct device *device, const struct device_event *event,
                            const char *words)
{
    struct verbs_link *link = verbs_find_link(device, event->qp_number);

    if (!link || link->qp != event->object)
        return;
    if (event->type == IBV_EVENT_COMM_EST)
        rdma_notify(link->id, IBV_EVENT_COMM_EST);
    else
        verbs_fail(link, URDS_REASON_TRANSFER, "the queue pair failed (%s)", words);
}

void verbs_handle_device_event(struct verbs *verbs, const struct device_event *event)
{
    struct device *device = verbs_find_device(verbs, event->context);
    char words[96], cause[112];

    if (!device)
        return;
    snprintf(words, sizeof words, "asynchronous event %d, %s", event->type,
             ibv_event_type_str(event->type));
    if (event->type == IBV_EVENT_PORT_ERR || event->type == IBV_EVENT_GID_CHANGE) {
        handle_port_event(verbs, event, words);
    } else if (event->type == IBV_EVENT_DEVICE_FATAL || event->object == device->cq ||
               event->object == device->srq) {
        snprintf(cause, sizeof cause, "failed (%s)", words);
        verbs_lose_device(verbs, event->context, false, cause);
    } else {
        handle_qp_event(device, event, words);
    }
}
