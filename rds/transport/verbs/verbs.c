/* The verbs transport's table of operations, and its opening and closing. */
#include <errno.h>
#include <stdlib.h>

#include "rds/base/error.h"
#include "rds/transport/verbs/internal.h"

#define RETRY_INTERVAL (250 * MILLISECOND)
/* A host may have no device for good, and then rdsd should stay idle. */
#define FIRST_DEVICE_RETRY SECOND

static void describe(struct transport *transport, const struct link *base, struct urds_path *path)
{
    const struct verbs *verbs = verbs_of(transport);
    const struct verbs_link *link = base ? container_of(base, struct verbs_link, base) : NULL;

    if (link && link->id && link->id->verbs) {
        verbs_describe_id(link->id, link->phase == PHASE_CONNECTED ? link->mtu : 0, path);
        path->qp_number = link->qp_number;
        path->peer_qp_number = link->peer_qp_number;
        path->service_level = link->service_level;
    } else if (verbs->listener && verbs->listener->verbs) {
        verbs_describe_id(verbs->listener, 0, path);
    } else {
        *path = verbs->home;
    }
}

static void release_lost_devices(struct verbs *verbs)
{
    for (struct device *device = verbs->devices, *next; device; device = next) {
        next = device->next;
        if (device->lost)
            verbs_lose_device(verbs, device->context, false, "failed");
    }
}

static bool awaits_something(struct verbs *verbs)
{
    return !verbs->listener || verbs->listener_in_doubt || !cds_list_empty(&verbs->parked);
}

static uint64_t tick(struct transport *transport, uint64_t now)
{
    struct verbs *verbs = verbs_of(transport);
    struct fault fault;

    release_lost_devices(verbs);
    if (awaits_something(verbs) && now >= verbs->next_retry) {
        verbs_retry_parked(verbs);
        verbs_listen(verbs, &fault);
        release_lost_devices(verbs);
        verbs->next_retry = now + (verbs->channel ? RETRY_INTERVAL : FIRST_DEVICE_RETRY);
    }
    return awaits_something(verbs) ? verbs->next_retry : NEVER;
}

static void destroy(struct transport *transport)
{
    struct verbs *verbs = verbs_of(transport);

    verbs_drop_parked(verbs, NULL);
    verbs_stop_listening(verbs);
    while (verbs->devices)
        verbs_release_device(verbs->devices, false);
    loop_remove(verbs->config.loop, &verbs->channel_watch);
    if (verbs->channel)
        rdma_destroy_event_channel(verbs->channel);
    free(verbs);
}

static const struct transport_ops verbs_ops = {
    .id = URDS_TRANSPORT_VERBS,
    .memory = &verbs_memory_ops,
    .send = verbs_send,
    .stage = verbs_stage,
    .push = verbs_push,
    .poll = verbs_poll,
    .arm = verbs_arm,
    .pin = verbs_pin,
    .unpin = verbs_unpin,
    .dial = verbs_dial,
    .accept = verbs_accept,
    .reject = verbs_reject,
    .close = verbs_close,
    .describe = describe,
    .tick = tick,
    .destroy = destroy,
};

static int start(struct verbs *verbs, const char *device)
{
    struct fault fault;
    int result = device ? device_pin_parse(&verbs->pin, device) : 0;

    if (result == 0 && device)
        result = verbs_check_pin_exists(&verbs->pin);
    if (result < 0)
        return result;
    result = verbs_listen(verbs, &fault);
    if (result == 0)
        return 0;
    /* librdmacm gives no channel until there is a device; tick keeps asking. */
    if (result == -ENODEV && verbs->config.wildcard && verbs_awaits_first_device())
        return 0;
    /* Whoever names a device must not be given another transport instead. */
    return explain(result == -ENODEV && device ? -ENXIO : result, "%s", fault.text);
}

int verbs_open(const struct transport_config *config, struct transport **transport)
{
    struct verbs *verbs = calloc(1, sizeof *verbs);

    if (!verbs)
        return explain(-ENOMEM, "out of memory");
    verbs->base.ops = &verbs_ops;
    /* The other sixth takes control frames, a pinned frame and buffers that await reposting. */
    verbs->base.credit_pool = config->receive_frames * 5 / 6;
    verbs->base.large_frame = config->frame_size > FRAME_MAX ? config->frame_size : 0;
    verbs->base.may_overcommit = verbs_shows_backlog(config);
    verbs->config = *config;
    verbs->config.device = NULL;
    CDS_INIT_LIST_HEAD(&verbs->links);
    CDS_INIT_LIST_HEAD(&verbs->parked);
    int result = start(verbs, config->device);
    if (result < 0) {
        destroy(&verbs->base);
        return result;
    }
    *transport = &verbs->base;
    return 0;
}
