/* The verbs transport's table of operations, and its opening and closing. */
#include <errno.h>
#include <stdlib.h>

#include "rds/base/error.h"
#include "rds/rdma/pages.h"
#include "rds/transport/verbs/internal.h"

#define LISTEN_RETRY (250 * MILLISECOND)
/* A host may never get a device, and rdsd should then stay almost idle. */
#define FIRST_DEVICE_RETRY SECOND

static void describe(struct transport *transport, const struct link *base, struct urds_path *path)
{
    const struct verbs *verbs = verbs_of(transport);
    const struct verbs_link *link = base ? container_of(base, struct verbs_link, base) : NULL;

    if (link && link->cm.id && link->cm.id->verbs)
        cm_describe(&link->cm, path);
    else if (verbs->listener && verbs->listener->verbs)
        id_describe(verbs->listener, 0, path);
    else
        *path = verbs->bound_port;
}

static void release_lost_devices(struct verbs *verbs)
{
    for (struct device *device = verbs->devices, *next; device; device = next) {
        next = device->next;
        if (device->lost)
            verbs_lose_device(verbs, device->adapter.cm_context, false, "failed");
    }
}

static bool must_listen_again(const struct verbs *verbs)
{
    return !verbs->listener || verbs->address_may_have_moved;
}

static uint64_t retry_listening(struct verbs *verbs, uint64_t now)
{
    struct cause cause;

    if (must_listen_again(verbs) && now >= verbs->retry_listening_at) {
        verbs_listen(verbs, &cause);
        release_lost_devices(verbs);
        verbs->retry_listening_at =
            now + (verbs->channel.events ? LISTEN_RETRY : FIRST_DEVICE_RETRY);
    }
    return must_listen_again(verbs) ? verbs->retry_listening_at : NEVER;
}

static uint64_t tick(struct transport *transport, uint64_t now)
{
    struct verbs *verbs = verbs_of(transport);

    release_lost_devices(verbs);

    uint64_t next = retry_listening(verbs, now);

    next = min_u64(next, cm_channel_tick(&verbs->channel, now));
    return min_u64(next, verbs_expire_closed_links(verbs, now));
}

static void destroy(struct transport *transport)
{
    struct verbs *verbs = verbs_of(transport);

    cm_destroy_id(&verbs->listener);
    closed_ids_destroy(&verbs->channel, NULL);
    while (verbs->devices) {
        verbs_destroy_closed_links(verbs->devices);
        verbs_release_device(verbs->devices, false);
    }
    cm_channel_close(&verbs->channel);
    pages_unmap(transport->own_arena, transport->own_arena_size);
    free(verbs);
}

static const struct cm_handlers cm_handlers = {.cm_event = verbs_handle_cm_event,
                                               .async_event = verbs_handle_async_event,
                                               .addresses_changed = verbs_follow_address};

static const struct transport_ops verbs_ops = {
    .id = URDS_TRANSPORT_VERBS,
    .memory = &verbs_memory_ops,
    .rendezvous = &verbs_rendezvous_ops,
    .send = verbs_send,
    .batch_add = verbs_batch_add,
    .batch_send = verbs_batch_send,
    .poll = verbs_poll,
    .arm = verbs_arm,
    .pin = verbs_pin,
    .unpin = verbs_unpin,
    .dial = verbs_dial,
    .accept = verbs_accept,
    .reject = verbs_reject,
    .close = verbs_close,
    .describe = describe,
    .link_capacity = verbs_link_capacity,
    .tick = tick,
    .destroy = destroy,
};

static int start(struct verbs *verbs, const char *device)
{
    struct cause cause;
    int result = device ? device_pin_parse(&verbs->pin, device) : 0;

    if (result == 0 && device)
        result = host_check_pinned_device(&verbs->pin);
    if (result < 0)
        return result;
    result = verbs_listen(verbs, &cause);
    if (result == 0)
        return 0;
    /* librdmacm gives no channel until there is a device, so the tick keeps asking. */
    if (result == -ENODEV && verbs->config.wildcard && host_awaits_first_device())
        return 0;
    /* -ENODEV would let `auto` use another transport, though the caller has named a device. */
    return explain(result == -ENODEV && device ? -ENXIO : result, "%s", cause.detail);
}

int verbs_open(const struct transport_config *config, struct transport **transport)
{
    struct verbs *verbs = calloc(1, sizeof *verbs);

    if (!verbs)
        return explain(-ENOMEM, "out of memory");
    verbs->base.ops = &verbs_ops;
    verbs->base.rendezvous_min = config->small ? 0 : verbs_rendezvous_min();
    verbs->config = *config;
    verbs->config.device = NULL;
    if (config->wildcard)
        verbs_size_endpoint(verbs, NULL);
    CDS_INIT_LIST_HEAD(&verbs->links);
    CDS_INIT_LIST_HEAD(&verbs->closed_links);
    cm_channel_init(&verbs->channel, config->loop, &cm_handlers);
    verbs->channel.scope_id = config->local.scope_id;

    int result = relaxed_ordering_configure() ?: start(verbs, config->device);
    if (result < 0) {
        destroy(&verbs->base);
        return result;
    }
    *transport = &verbs->base;
    return 0;
}
