/* One schedule's network, its model, and the programs that run on its nodes. */
#pragma once

#include "tests/sim/model.h"
#include "tests/support/sim_net.h"

#define LONGEST_MESSAGE 60000

struct program {
    const void *borrowed; /* the last message received, which must stay intact until the next */
    size_t borrowed_length;
    bool blocked; /* it met -EAGAIN and has not been told that there is room */
};

/* How often the schedules reached the cases that they exist for. */
struct coverage {
    uint64_t delivered, replayed, duplicates, in_doubt, unsent, refused, not_reading, races;
    uint64_t fetched, overlapped, declined, slow;
};

struct world {
    struct sim_net *net;
    struct model model;
    struct engine_config config;
    struct program programs[MODEL_NODES];
    unsigned node_count;
    bool overcommits;    /* on and off, as backlogs come and go */
    bool has_rendezvous; /* on most of its nodes */
    bool runs_short;     /* of buffers for that, now and then */
    uint64_t random;
    struct coverage *coverage;
};

uint32_t below(struct world *world, uint32_t limit);

void program_send(struct world *world, unsigned from, unsigned to);
/* False if there was no message. */
bool program_receive(struct world *world, unsigned node);
void program_cancel(struct world *world, unsigned from, unsigned to);
void program_read_events(struct world *world, unsigned node);
void program_end(struct world *world, unsigned node, bool host_crashed);

void run_schedule(uint64_t seed, struct coverage *coverage);
