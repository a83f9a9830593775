#include "tests/support/sim_transfer.h"

#include <string.h>

struct urds_region *sim_region(struct sim_node *node, void *memory, size_t length, unsigned flags)
{
    struct urds_region *region = NULL;

    sim_check(!region_create(&node->engine, memory, length, flags, &region), "%s",
              urds_last_error());
    return region;
}

void sim_transfer(struct urds_region *local, const struct sim_node *to, enum urds_transfer kind,
                  uint64_t cookie, uint64_t token)
{
    const struct urds_buffer whole = {local, local->shared.memory, local->shared.length};
    const struct urds_request request = {.peer = to->addr,
                                         .data = &token,
                                         .length = sizeof(token),
                                         .token = token,
                                         .transfer = kind,
                                         .buffer_count = 1,
                                         .buffers = &whole,
                                         .cookie = cookie};

    sim_check(!request_submit(local->engine, &request), "%s", urds_last_error());
}

void sim_inject_transfer(struct sim_node *at, const struct sim_node *from,
                         struct extension extension, uint32_t left, uint32_t length)
{
    struct {
        struct wire_header header;
        uint8_t data[FRAME_PAYLOAD];
    } frame = {.header.length = htobe32(left)};

    extension_write(&frame.header, extension);
    memset(frame.data, 0xAB, length);
    sim_inject(sim_end(at, from), &frame, HEADER_SIZE + length);
}
