/* The calls that a program makes on its endpoint. Each is also recorded in the model. */
#include "rds/engine/events.h"
#include "rds/engine/receive.h"
#include "rds/engine/send.h"
#include "tests/sim/world.h"

static struct engine *engine_of(struct world *world, unsigned node)
{
    return &world->net->nodes[node].engine;
}

static unsigned node_at(const struct urds_addr *addr)
{
    return addr->ip.s6_addr[15];
}

static uint32_t pick_length(struct world *world)
{
    switch (world->has_rendezvous && !below(world, 4) ? 1 : below(world, 8)) {
    case 0:
        return FRAME_PAYLOAD * (1 + below(world, 2)) - 1 + below(world, 3);
    case 1:
        return MODEL_SHORTEST + below(world, LONGEST_MESSAGE - MODEL_SHORTEST);
    case 2:
        return MODEL_SHORTEST + below(world, FRAME_PAYLOAD);
    default:
        return MODEL_SHORTEST + below(world, 200);
    }
}

void program_send(struct world *world, unsigned from, unsigned to)
{
    struct engine *engine = engine_of(world, from);
    uint32_t length = pick_length(world);
    struct peer *peer;

    if (world->model.count == MODEL_MESSAGES)
        return;

    int result = send_prepare(engine, &world->net->nodes[to].addr, length, &peer);

    if (result) {
        sim_check(result == -EAGAIN, "a send failed: %s", urds_last_error());
        world->programs[from].blocked = true;
        return;
    }
    model_fill(&world->model, send_payload(peer), length);
    if (!below(world, 8)) { /* the control thread steps in between reserve and commit */
        engine->reserved_peer = peer;
        sim_service(&world->net->nodes[from]);
        engine->reserved_peer = NULL;
    }
    model_accepted(&world->model, from, to, engine->last_id + 1, length);
    send_commit(engine, peer, length, below(world, 3) ? 0 : URDS_MORE);
}

bool program_receive(struct world *world, unsigned node)
{
    struct program *program = &world->programs[node];
    struct urds_addr from;

    if (program->borrowed)
        model_check_payload(&world->model, program->borrowed, program->borrowed_length);
    program->borrowed = NULL;

    ssize_t length = receive_message(engine_of(world, node), &from, SIZE_MAX, &program->borrowed);

    if (length < 0)
        return false;
    program->borrowed_length = length;
    model_delivered(&world->model, node_at(&from), node, program->borrowed, length);
    world->coverage->delivered++;
    return true;
}

void program_read_events(struct world *world, unsigned node)
{
    struct engine *engine = engine_of(world, node);
    struct urds_event event;

    while (events_next(engine, &event)) {
        sim_check(event.reason != URDS_REASON_PROTOCOL, "a good peer was dropped: %s",
                  event.detail);
        if (event.type != URDS_EVENT_UNDELIVERABLE)
            continue;
        model_undeliverable(&world->model, node, node_at(&event.peer), &event);
        world->coverage->in_doubt += event.in_doubt;
        world->coverage->unsent += event.unsent;
    }
    if (engine->writable)
        engine->writable = world->programs[node].blocked = false;
}

void program_cancel(struct world *world, unsigned from, unsigned to)
{
    struct peer *peer = peer_find(engine_of(world, from), &world->net->nodes[to].addr);

    program_read_events(world, from);
    if (peer)
        model_cancelled(&world->model, from, to, send_cancel(peer), peer_is_linked(peer));
}

/* An acknowledgement means "arrived", not "read", so the model must see all that arrived. */
void program_end(struct world *world, unsigned node, bool host_crashed)
{
    struct engine *engine = engine_of(world, node);
    struct sim_link *end;

    cds_list_for_each_entry(end, &world->net->links, all) {
        if (end->node == &world->net->nodes[node] && end->known)
            sim_cut(end, false, !host_crashed);
    }
    do
        receive_drain(engine, 1);
    while (program_receive(world, node));
    program_read_events(world, node);
    world->coverage->replayed += engine->counters[URDS_SEND_RETRANSMITTED];
    world->coverage->duplicates += engine->counters[URDS_RECV_DROP_OLD_SEQ];
    world->coverage->refused += engine->counters[URDS_SEND_QUEUE_FULL];
    world->coverage->not_reading += engine->counters[URDS_CONG_SEND_BLOCKED];
    sim_kill(&world->net->nodes[node], host_crashed);
    model_died(&world->model, node);
    world->programs[node] = (struct program){0};
}
