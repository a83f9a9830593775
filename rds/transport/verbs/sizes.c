/* Sizes an endpoint's buffers by its port's rate and the locked memory at hand.
 *
 * At scale 1 they hold twice what a link of 100 Gb/s carries in a round trip of 10 us, and fit the
 * usual limit of 8 MiB. A faster port gets two or four times as much. */
#include "rds/rdma/pages.h"
#include "rds/transport/verbs/internal.h"

#define GBPS_AT_SCALE_ONE 100U
#define RECEIVE_BYTES (3U << 20)
#define SMALL_RECEIVE_FRAMES 48U
#define SMALL_BOUNCE_SLOTS 16U
#define ARENA_BYTES (1U << 20)
/* A block of 8 KiB fits one such frame with its header, and so is sent from where it was queued.
 * The price is a third packet for each full frame, which a slower port is spared. */
#define BLOCK_FRAME (FRAME_MAX + 64U)
/* A process that has locked this much has many endpoints, and each needs only part of the link. */
#define LOCKED_MOST (1U << 30)

/* Larger buffers are a luxury, so they stay within a quarter of the limit. */
static uint32_t scale_for(const struct rdma_cm_id *id)
{
    uint32_t gbps = id_port_gbps(id);

    if (gbps <= GBPS_AT_SCALE_ONE)
        return 1;

    const struct locked_memory locked = locked_memory_read();
    const uint64_t bytes = RECEIVE_BYTES + ARENA_BYTES + BOUNCE_BYTES;
    uint32_t scale = gbps > 2 * GBPS_AT_SCALE_ONE ? SCALE_MAX : 2;

    while (scale > 1 && locked.used + scale * bytes > min_u64(locked.limit / 4, LOCKED_MOST))
        scale /= 2;
    return scale;
}

static void size_receiving(struct verbs *verbs, uint32_t scale)
{
    struct transport_config *config = &verbs->config;

    if (scale > 1)
        config->frame_size = max_u32(config->frame_size, BLOCK_FRAME);
    if (!config->receive_frames)
        config->receive_frames =
            config->small ? SMALL_RECEIVE_FRAMES : scale * RECEIVE_BYTES / config->frame_size;
    /* The last sixth is for control frames, a pinned frame and buffers that await reposting. */
    verbs->base.credit_pool = config->receive_frames * 5 / 6;
    verbs->base.large_frame = config->frame_size > FRAME_MAX ? config->frame_size : 0;
    verbs->base.may_overcommit = verbs_can_overcommit(config);
}

/* Without memory for a larger arena, the usual one serves. */
static void enlarge_arena(struct verbs *verbs, size_t size)
{
    void *arena = pages_map(size);

    if (!arena)
        return;
    verbs->config.send_arena = verbs->base.own_arena = arena;
    verbs->config.send_arena_size = verbs->base.own_arena_size = size;
}

void verbs_size_endpoint(struct verbs *verbs, const struct rdma_cm_id *id)
{
    if (verbs->scale)
        return;
    verbs->scale = id && !verbs->config.small ? scale_for(id) : 1;
    size_receiving(verbs, verbs->scale);
    if (verbs->scale > 1)
        enlarge_arena(verbs, (size_t)verbs->scale * ARENA_BYTES);
}

void verbs_size_bounce(struct device *device, const struct rdma_cm_id *id)
{
    const struct verbs *verbs = device->verbs;
    uint32_t scale = verbs->config.wildcard ? scale_for(id) : verbs->scale;

    device->slot_size = verbs->scale > 1 ? BLOCK_FRAME : FRAME_MAX;
    device->slot_count =
        verbs->config.small ? SMALL_BOUNCE_SLOTS : scale * BOUNCE_BYTES / device->slot_size;
}
