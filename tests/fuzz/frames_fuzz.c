/* Any frames from one peer cost at most that peer's link. */
#include <string.h>

#include "rds/engine/receive.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/sim_program.h"

/* An input is a run of steps. A frame is its step's bytes, then zeros up to its length. */
struct step {
    uint16_t length;
    uint8_t then_read; /* bit 0; bit 1 first moves the network, and bit 2 refuses buffers */
    uint8_t bytes[2 * HEADER_SIZE + 8];
};

static struct step make_step(uint64_t sequence, uint32_t message, uint32_t frame, uint8_t flags)
{
    struct wire_header header = {
        .sequence = htobe64(sequence), .length = htobe32(message), .flags = flags};
    struct step step = {.length = frame - FRAME_MIN, .then_read = sequence & 1};

    memcpy(step.bytes, &header, sizeof(header));
    return step;
}

static struct step make_extended(uint64_t sequence, uint32_t message, struct extension extension)
{
    struct wire_header header = {.sequence = htobe64(sequence), .length = htobe32(message)};
    struct step step = {.then_read = 3};

    extension_write(&header, extension);
    memcpy(step.bytes, &header, sizeof(header));
    return step;
}

static void emit_rendezvous_seeds(void (*emit)(const void *, size_t))
{
    /* The first buffer of the network is the one that the rogue has announced a message in. */
    const struct extension announcement = {
        .kind = EXTENSION_ANNOUNCEMENT, .key = 1, .address = SIM_BUFFER_ADDRESS + BUFFER_HEAD};
    const struct step steps[] = {
        make_extended(5, 2 * FRAME_MAX, announcement),
        make_step(6, 16, HEADER_SIZE + 16, 0),
        make_extended(7, 3 * FRAME_MAX, announcement),
        make_extended(8, 1 << 20, announcement),
        make_extended(0, 0, (struct extension){.kind = EXTENSION_DECLINE, .address = 2}),
    };

    for (size_t count = 1; count <= COUNT_OF(steps); count++)
        emit(steps, count * sizeof(steps[0]));
    emit(&steps[COUNT_OF(steps) - 1], sizeof(steps[0]));
}

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    struct step steps[] = {
        make_step(5, 16, HEADER_SIZE + 16, 0),
        make_step(6, FRAME_PAYLOAD + 1, FRAME_MAX, 0),
        make_step(0, 0, HEADER_SIZE, WIRE_ACK_REQUIRED),
        make_step(6, FRAME_PAYLOAD + 1, HEADER_SIZE + 1, 0),
        make_step(7, 8, 2 * HEADER_SIZE + 8, 0),
        make_step(5, 0, HEADER_SIZE, WIRE_RETRANSMITTED),
        make_step(0, 0, HEADER_SIZE, WIRE_GOODBYE),
    };

    memcpy(steps[4].bytes + HEADER_SIZE + 8, make_step(8, 0, HEADER_SIZE, 0).bytes, HEADER_SIZE);
    for (size_t count = 1; count <= COUNT_OF(steps); count++)
        emit(steps, count * sizeof(steps[0]));
    emit_rendezvous_seeds(emit);
}

static struct sim_net *start_nodes(void)
{
    struct sim_net *net = sim_net_new();

    net->rendezvous_min = FRAME_MAX;
    for (unsigned i = 0; i < 3; i++)
        sim_start(net, i, sim_default_config());
    return net;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sim_net *net = start_nodes();
    struct sim_node *target = &net->nodes[0], *rogue = &net->nodes[1], *bystander = &net->nodes[2];
    struct step step;

    sim_send_to(target, rogue, 3 * FRAME_MAX);
    sim_check(sim_link_works(bystander, target), "no link to begin with");
    sim_send_to(rogue, target, 3 * FRAME_MAX);
    sim_run(net, MILLISECOND);
    sim_send_to(target, rogue, 3 * FRAME_MAX);
    for (; size >= sizeof(step); data += sizeof(step), size -= sizeof(step)) {
        uint8_t frame[FRAME_MAX] = {0};

        memcpy(&step, data, sizeof(step));
        memcpy(frame, step.bytes, sizeof(step.bytes));
        sim_inject(sim_end(target, rogue), frame, FRAME_MIN + step.length % (FRAME_PAYLOAD + 1));
        net->refuses_buffers = step.then_read & 4;
        if (step.then_read & 2)
            sim_step_all(net);
        if (step.then_read & 1)
            sim_read_all(target);
    }
    sim_check(sim_link_works(bystander, target) && sim_link_works(target, bystander) &&
                  !bystander->engine.counters[URDS_CONN_RESET],
              "another peer's link suffered");
    sim_net_free(net);
    return 0;
}
