/* One schedule: random steps with faults, and then a period without faults in which every message
 * must be delivered or reported. */
#include <inttypes.h>
#include <stdio.h>

#include "rds/engine/credits.h"
#include "rds/engine/peers.h"
#include "rds/engine/receive.h"
#include "rds/engine/send_queue.h"
#include "rds/engine/session.h"
#include "tests/sim/world.h"

#define SETTLE_LIMIT (60 * SECOND)
#define SHORT_GIVE_UP (3 * SECOND)

/* In half of all schedules, the only faults are those that must lose no message. */
struct fault_weights {
    uint32_t steps, cuts, restarts, cancels, readers; /* all but steps are relative weights */
};

uint32_t below(struct world *world, uint32_t limit)
{
    world->random = world->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)((world->random >> 32) * limit >> 32);
}

static struct fault_weights choose_conditions(struct world *world)
{
    static const uint32_t buffers[] = {1, 40000, 1 << 20}, rooms[] = {1, 3, 1000};
    static const uint32_t pools[] = {1, 12, 320}, pack_limits[] = {0, 100, FRAME_PAYLOAD};
    struct engine_config *config = &world->config;
    bool harsh = below(world, 2);

    *config = sim_default_config();
    config->pack_limit = pack_limits[below(world, 3)];
    config->send_buffer = buffers[below(world, 3)];
    config->receive_buffer = buffers[below(world, 3)];
    config->max_message = LONGEST_MESSAGE;
    config->assembly_budget = LONGEST_MESSAGE << below(world, 3);
    config->assembly_limit = LONGEST_MESSAGE * 5;
    config->fetch_budget = LONGEST_MESSAGE >> 2 << 2 * below(world, 3);
    config->announce_limit = below(world, 4) ? ANNOUNCE_LIMIT : 2 * LONGEST_MESSAGE;
    config->first_id = below(world, 2) ? 1 : UINT32_MAX - 20ULL;
    config->give_up = harsh && below(world, 2) ? SHORT_GIVE_UP : 3600 * SECOND;
    config->idle_close = harsh && below(world, 2) ? 200 * MILLISECOND : 0;
    world->model.may_give_up = config->give_up == SHORT_GIVE_UP || config->idle_close;
    world->net->link_room = rooms[below(world, 3)];
    world->net->credit_pool = pools[below(world, 3)];
    world->overcommits = below(world, 2);
    world->has_rendezvous = below(world, 3);
    world->runs_short = !below(world, 3);
    world->net->maps_messages = !below(world, 3);
    world->node_count = 2 + below(world, MODEL_NODES - 1);
    return (struct fault_weights){.steps = 200 + below(world, 1200),
                                  .cuts = below(world, 6),
                                  .restarts = harsh ? below(world, 2) : 0,
                                  .cancels = !below(world, 4),
                                  .readers = 1 + below(world, 40)};
}

static void start(struct world *world, unsigned node)
{
    static const uint32_t frames[] = {0, 0, FRAME_MAX + 1, 2 * FRAME_MAX - HEADER_SIZE,
                                      URDS_MAX_FRAME_SIZE};

    world->net->large_frame = frames[below(world, COUNT_OF(frames))];
    world->net->rendezvous_min =
        world->has_rendezvous && below(world, 8) ? FRAME_MAX << below(world, 2) : 0;
    world->config.seed = world->random;
    sim_start(world->net, node, world->config);
}

static struct sim_link *any_end(struct world *world)
{
    struct cds_list_head *place = world->net->links.next;

    if (!world->net->link_count)
        return NULL;
    for (uint32_t skip = below(world, world->net->link_count); skip; skip--)
        place = place->next;
    return cds_list_entry(place, struct sim_link, all);
}

static void move_some(struct world *world)
{
    for (uint32_t left = 1 + below(world, 12); left && world->net->link_count; left--)
        sim_step(any_end(world));
}

static void break_something(struct world *world, struct sim_node *node,
                            const struct sim_node *other)
{
    struct peer *peer = peer_find(&node->engine, &other->addr);
    struct sim_link *end = any_end(world);

    if (below(world, 4)) {
        if (end)
            sim_cut(end, below(world, 4), below(world, 4));
    } else if (peer && peer->state == PEER_UP && !peer->failed) {
        session_close_link(peer, WIRE_RESET);
    }
}

static void restart(struct world *world, unsigned index)
{
    struct sim_node *node = &world->net->nodes[index];

    if (below(world, 2)) {
        program_end(world, index, below(world, 2));
        return;
    }
    world->model.may_give_up = true;
    sim_service(node);
    session_close_all(&node->engine);
}

static bool chosen(uint32_t *roll, uint32_t weight)
{
    bool hit = *roll < weight;

    *roll -= weight;
    return hit;
}

static void note_race(struct world *world, struct sim_node *node, struct sim_node *other)
{
    const struct peer *ours = peer_find(&node->engine, &other->addr);
    const struct peer *theirs = other->alive ? peer_find(&other->engine, &node->addr) : NULL;

    world->coverage->races +=
        ours && theirs && ours->state == PEER_DIALING && theirs->state == PEER_DIALING;
}

static void note_fetches(struct world *world, struct sim_node *node, const struct sim_node *other)
{
    const struct peer *peer = peer_find(&node->engine, &other->addr);

    if (!peer)
        return;
    world->coverage->overlapped += peer->fetching.begun > 1;
    world->coverage->declined += peer->fetching.declined != 0;
    world->coverage->slow += peer->fetching.slow;
}

/* Now and then a node sends to itself. */
static unsigned pick_destination(struct world *world, unsigned from)
{
    unsigned other = below(world, world->node_count - 1);

    return below(world, 16) ? other + (other >= from) : from;
}

static void take_step(struct world *world, const struct fault_weights *weights, unsigned index)
{
    unsigned to = pick_destination(world, index);
    struct sim_node *node = &world->net->nodes[index], *other = &world->net->nodes[to];
    uint32_t roll =
        below(world, 200 + weights->readers + weights->cuts + weights->restarts + weights->cancels);

    if (chosen(&roll, 100))
        move_some(world);
    else if (chosen(&roll, 10))
        world->net->now += below(world, 10) ? below(world, 20 * MILLISECOND) : below(world, SECOND);
    else if (chosen(&roll, 50) || node->engine.closing)
        sim_service(node);
    else if (chosen(&roll, 40))
        program_send(world, index, to);
    else if (chosen(&roll, weights->readers))
        program_receive(world, index);
    else if (chosen(&roll, weights->cuts))
        break_something(world, node, other);
    else if (chosen(&roll, weights->cancels))
        program_cancel(world, index, to);
    else
        restart(world, index);
    if (!node->alive)
        return;
    note_race(world, node, other);
    note_fetches(world, node, other);
}

/* The engine counts by blocks. This counts every record. */
static void check_queue_counts(const struct peer *peer)
{
    struct send_queue_summary summary = send_queue_summary(peer, peer->last_queued);
    uint64_t started = 0, unstarted = 0;

    for (struct chain_cursor cursor = chain_start(&peer->send_queue); cursor.at;
         send_queue_next(peer, &cursor)) {
        uint64_t sequence = record_sequence(cursor.at);

        started += sequence > peer->acked && sequence <= peer->started;
        unstarted += sequence > peer->started;
    }
    sim_check(summary.started == started && summary.unstarted == unstarted,
              "the send queue's counts are wrong");
}

static void check_bounds(const struct world *world, const struct sim_node *node)
{
    const struct transport *transport = &node->transport;
    uint32_t promised = world->overcommits ? SMALL_WINDOW : BASE_CREDITS;

    /* One peer is enough at each step. */
    if (node->engine.recent_peer != &no_recent_peer)
        check_queue_counts(node->engine.recent_peer);
    sim_check(transport->credits_allocated <=
                  transport->credit_pool + promised * transport->link_count,
              "more credits are out than the pool holds");
    sim_check(node->engine.assembling_bytes <= node->engine.config.assembly_limit,
              "reassembly is over its limit");
    sim_check(node->engine.fetching_bytes <= node->engine.config.assembly_limit,
              "fetches are over their limit");
    sim_check_keys(world->net);
}

static void run_with_faults(struct world *world, const struct fault_weights *weights)
{
    for (uint32_t step = 0; step < weights->steps; step++) {
        unsigned index = below(world, world->node_count);
        struct sim_node *node = &world->net->nodes[index];

        node->transport.may_overcommit = world->overcommits && below(world, 4);
        world->net->refuses_buffers = world->runs_short && !below(world, 6);
        if (!node->alive) {
            if (!below(world, 20))
                start(world, index);
        } else if (node->engine.closing && !node->engine.peer_count) {
            program_end(world, index, false);
        } else {
            take_step(world, weights, index);
            check_bounds(world, node);
        }
    }
}

static bool is_settled(struct world *world, unsigned node)
{
    const struct peer *peer;

    cds_list_for_each_entry(peer, &world->net->nodes[node].engine.peers, all) {
        if (peer_has_unacked(peer))
            return false;
    }
    return !world->programs[node].blocked;
}

/* As a real program would, a node runs its timers only when the engine says that they are due. */
static bool run_program(struct world *world, unsigned index, uint64_t *next)
{
    struct sim_node *node = &world->net->nodes[index];

    if (node->alive && node->engine.closing && !node->engine.peer_count)
        program_end(world, index, false);
    if (!node->alive)
        start(world, index);
    if (world->net->now >= engine_deadline(&node->engine))
        sim_service(node);
    while (program_receive(world, index))
        continue;
    program_read_events(world, index);
    *next = min_u64(*next, engine_deadline(&node->engine));
    return is_settled(world, index);
}

static void run_until_settled(struct world *world)
{
    struct sim_net *net = world->net;

    for (uint64_t limit = net->now + SETTLE_LIMIT;;) {
        uint64_t next = limit;
        bool settled = true;

        for (unsigned i = 0; i < world->node_count; i++)
            settled &= run_program(world, i, &next);

        const struct model_message *owed = model_outstanding(&world->model);

        if (settled && !owed)
            return;
        if (net->now >= limit && owed)
            sim_fail("message %td never arrived", owed - world->model.messages);
        sim_check(net->now < limit, "a sender was never acknowledged or unblocked");
        net->now = sim_step_all(net) || next <= net->now ? net->now + MILLISECOND : next;
    }
}

void run_schedule(uint64_t seed, struct coverage *coverage)
{
    struct world world = {
        .net = sim_net_new(), .random = seed * 0x9e3779b97f4a7c15ULL, .coverage = coverage};
    struct fault_weights weights = choose_conditions(&world);

    snprintf(sim_context, sizeof(sim_context), "(repeat with: simulation 1 %" PRIu64 ")", seed);
    for (unsigned i = 0; i < world.node_count; i++)
        start(&world, i);
    run_with_faults(&world, &weights);
    run_until_settled(&world);
    for (unsigned i = 0; i < world.node_count; i++)
        if (world.net->nodes[i].alive)
            program_end(&world, i, false);
    coverage->fetched += world.net->fetched;
    sim_net_free(world.net);
}
