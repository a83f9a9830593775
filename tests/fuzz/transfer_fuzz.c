/* Any transfer frames touch only the memory that was granted, and leave one notice a request. */
#include <stdlib.h>
#include <string.h>

#include "rds/engine/receive.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/sim_transfer.h"

#define REGION_SIZE 10000
#define MOST_STEPS 200

enum {
    READABLE,
    WRITABLE,
    ONCE,
    SINK,
    SOURCE,
    REGIONS
};

/* Keys are random, so a step names a region and says how far its frame strays from that cookie. */
struct step {
    uint8_t kind, region;
    uint16_t length;
    uint32_t left, key_error;
    int32_t offset;
};

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    const struct step steps[] = {
        {.kind = EXTENSION_WRITE, .region = WRITABLE, .length = 100, .left = 150},
        {.kind = EXTENSION_WRITE, .region = WRITABLE, .length = 50, .left = 50, .offset = 100},
        {.kind = EXTENSION_READ, .region = READABLE, .left = REGION_SIZE},
        {.kind = EXTENSION_WRITE, .region = ONCE, .length = 1, .left = 1, .offset = REGION_SIZE},
        {.kind = EXTENSION_DATA, .length = REGION_SIZE / 2},
        {.kind = EXTENSION_DATA, .length = REGION_SIZE / 2},
        {.kind = EXTENSION_DONE},
        {.kind = EXTENSION_REFUSED},
    };

    for (size_t count = 1; count <= COUNT_OF(steps); count++)
        emit(steps, count * sizeof(steps[0]));
}

static bool is_zero(const uint8_t *bytes)
{
    return !bytes[0] && !memcmp(bytes, bytes + 1, REGION_SIZE - 1);
}

static void inject(struct sim_node *target, struct sim_node *rogue, const struct step *step,
                   const struct urds_region *region)
{
    const struct extension extension = {.kind = step->kind,
                                        .key = region->key ^ step->key_error,
                                        .address = region->shared.address + (int64_t)step->offset};

    sim_inject_transfer(target, rogue, extension, step->left, step->length % (FRAME_PAYLOAD + 1));
    sim_read_all(target);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned flags[REGIONS] = {
        [READABLE] = URDS_REGION_READ,
        [WRITABLE] = URDS_REGION_WRITE,
        [ONCE] = URDS_REGION_READ | URDS_REGION_WRITE | URDS_REGION_ONCE,
    };
    struct sim_net *net = sim_net_of(2);
    struct sim_node *target = &net->nodes[0], *rogue = &net->nodes[1];
    struct urds_region *regions[REGIONS];
    uint8_t *memory[REGIONS]; /* apart, so that the sanitizer guards each */
    struct urds_notice notices[3];
    struct step step;

    for (size_t i = 0; i < REGIONS; i++) {
        memory[i] = calloc(1, REGION_SIZE);
        regions[i] = sim_region(target, memory[i], REGION_SIZE, flags[i]);
    }
    sim_check(sim_link_works(target, rogue), "no link to begin with");
    sim_transfer(regions[SINK], rogue, URDS_TRANSFER_READ, 1, 1);
    sim_transfer(regions[SOURCE], rogue, URDS_TRANSFER_WRITE, 1, 2);
    for (size_t i = 0; i < MOST_STEPS && (i + 1) * sizeof(step) <= size; i++) {
        memcpy(&step, data + i * sizeof(step), sizeof(step));
        inject(target, rogue, &step, regions[step.region % REGIONS]);
    }
    sim_run(net, SECOND);
    sim_check(is_zero(memory[READABLE]) && is_zero(memory[SOURCE]), "it wrote without the right");
    sim_check(requests_read_notices(&target->engine, notices, 3) == 2 && notices[0].token == 1 &&
                  notices[1].token == 2,
              "the requests did not end in one notice each");
    sim_net_free(net);
    for (size_t i = 0; i < REGIONS; i++)
        free(memory[i]);
    return 0;
}
