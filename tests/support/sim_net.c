#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "rds/engine/peers.h"
#include "rds/engine/receive.h"
#include "tests/support/sim_transport.h"

#define ARENA_SIZE (65 * 1024) /* four small blocks, or one for the largest frame */

char sim_context[128];

void sim_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("simulation failed: ", stderr);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, " %s\n", sim_context);
    va_end(arguments);
    abort();
}

static struct sim_node *node_of(struct engine *engine)
{
    return container_of(engine, struct sim_node, engine);
}

static int route(struct engine *engine, const struct urds_addr *to, struct transport **transport)
{
    (void)to;
    *transport = &node_of(engine)->transport;
    return 0;
}

static void attention(struct engine *engine)
{
    sim_check(engine_deadline(engine) <= engine->now, "attention was asked for with nothing due");
}

static void read_clock(struct engine *engine)
{
    engine->now = node_of(engine)->net->now;
}

static const struct engine_driver driver = {route, attention, read_clock};

struct sim_net *sim_net_sized(unsigned node_count)
{
    struct sim_net *net = calloc(1, sizeof(*net) + node_count * sizeof(net->nodes[0]));

    net->node_count = node_count;
    CDS_INIT_LIST_HEAD(&net->links);
    CDS_INIT_LIST_HEAD(&net->reachable);
    net->link_room = 1000;
    net->largest_frame = URDS_MAX_FRAME_SIZE;
    net->credit_pool = 320;
    net->now = SECOND;
    for (unsigned i = 0; i < node_count; i++) {
        net->nodes[i].net = net;
        net->nodes[i].addr = (struct urds_addr){.ip.s6_addr = {0xfd, [15] = i}, .port = SIM_PORT};
    }
    return net;
}

struct sim_net *sim_net_new(void)
{
    return sim_net_sized(SIM_NODES);
}

void sim_net_free(struct sim_net *net)
{
    struct sim_link *end, *next;

    for (unsigned i = 0; i < net->node_count; i++)
        if (net->nodes[i].alive)
            sim_kill(&net->nodes[i], false);
    cds_list_for_each_entry_safe(end, next, &net->links, all)
        sim_link_free(end);
    free(net);
}

struct engine_config sim_default_config(void)
{
    return (struct engine_config){
        .send_buffer = 1 << 20,
        .receive_buffer = 1 << 20,
        .max_message = 1 << 20,
        .assembly_budget = 4 << 20,
        .assembly_limit = ASSEMBLY_LIMIT,
        .fetch_budget = FETCH_BUDGET,
        .announce_limit = ANNOUNCE_LIMIT,
        .max_peers = SIM_NODES,
        .keepalive = SECOND,
        .give_up = 60 * SECOND,
        .first_id = 1,
    };
}

struct sim_node *sim_start(struct sim_net *net, unsigned index, struct engine_config config)
{
    struct sim_node *node = &net->nodes[index];

    config.driver = &driver;
    config.local = node->addr;
    config.seed += (net->now + index) * 0x2545f4914f6cdd1dULL;
    config.arena = aligned_alloc(64, ARENA_SIZE);
    config.arena_size = ARENA_SIZE;
    node->ops = sim_transport_ops;
    node->ops.rendezvous = net->maps_messages ? &sim_mapping_ops : &sim_reading_ops;
    node->transport = (struct transport){.ops = &node->ops,
                                         .rendezvous_min = net->rendezvous_min,
                                         .credit_pool = net->credit_pool,
                                         .large_frame = net->large_frame};
    CDS_INIT_LIST_HEAD(&node->lent);
    sim_check(!engine_init(&node->engine, &config, net->now), "%s", urds_last_error());
    engine_add_transport(&node->engine, &node->transport);
    node->alive = true;
    return node;
}

void sim_kill(struct sim_node *node, bool host_crashed)
{
    struct sim_link *end;

    cds_list_for_each_entry(end, &node->net->links, all) {
        if (end->node == node && end->known && host_crashed)
            sim_cut(end, false, false);
    }
    engine_destroy(&node->engine);
    sim_check(!node->transport.credits_allocated && !node->transport.credit_holders &&
                  !node->transport.link_count && !node->engine.assembling_bytes &&
                  !node->engine.slow_assemblies && !node->engine.fetching_bytes &&
                  !node->engine.slow_fetches && !node->engine.pool.buffer_bytes &&
                  !node->engine.receive_queue.fetched_bytes && !node->engine.dials &&
                  !node->pinned && cds_list_empty(&node->lent),
              "a destroyed engine's accounts do not balance");
    free(node->engine.config.arena);
    node->alive = false;
}

void sim_service(struct sim_node *node)
{
    engine_settle(&node->engine, node->net->now);
    engine_run(&node->engine);
}

static void cut_end(struct sim_link *end, bool tell)
{
    sim_frames_free(&end->flying);
    end->flying_count = 0;
    sim_drop_reads(end);
    end->cut = true;
    end->hang_up = tell;
    if (end->known)
        end->notice = SIM_NOTHING;
}

void sim_cut(struct sim_link *end, bool tell_this_end, bool tell_other_end)
{
    cut_end(end, tell_this_end);
    if (end->other)
        cut_end(end->other, tell_other_end);
}

static void deliver_notice(struct sim_link *end)
{
    enum sim_notice notice = end->notice;
    struct hello_bytes hello = end->hello;
    struct urds_addr remote = end->remote;

    end->notice = SIM_NOTHING;
    if (!end->node->alive) {
        if (end->other && !end->cut)
            end->other->notice = SIM_NO_LISTENER;
        sim_link_free(end);
        return;
    }
    engine_settle(&end->node->engine, end->node->net->now);
    end->may_receive = notice == SIM_ACCEPT;
    if (notice == SIM_REQUEST)
        link_requested(&end->link, &end->node->addr, &remote, &hello);
    else if (notice == SIM_ACCEPT)
        link_accepted(&end->link, &hello);
    else if (notice == SIM_REJECT)
        link_rejected(&end->link, &hello);
    else
        link_failed(&end->link, URDS_REASON_NO_LISTENER, "nothing listens");
}

bool sim_step(struct sim_link *end)
{
    if (end->notice) {
        deliver_notice(end);
    } else if (end->read_count && !(end->read_went_last && end->flying_count)) {
        end->read_went_last = true;
        sim_step_read(end);
    } else if (end->flying_count) {
        struct sim_frame *frame = cds_list_entry(list_pop(&end->flying), struct sim_frame, node);

        end->read_went_last = false;
        end->flying_count--;
        sim_frame_read(frame);
        cds_list_add_tail(&frame->node, &end->arrived);
    } else if (end->hang_up) {
        end->hang_up = false;
        link_failed(&end->link, URDS_REASON_DISCONNECTED, "the simulated link broke");
    } else {
        return false;
    }
    return true;
}

static struct sim_link *end_with_work(struct sim_net *net)
{
    struct sim_link *end;

    cds_list_for_each_entry(end, &net->links, all) {
        if (end->notice || end->flying_count || end->read_count || end->hang_up)
            return end;
    }
    return NULL;
}

bool sim_step_all(struct sim_net *net)
{
    bool moved = false;

    for (struct sim_link *end; (end = end_with_work(net));)
        moved |= sim_step(end);
    return moved;
}

void sim_run(struct sim_net *net, uint64_t duration)
{
    for (uint64_t end = net->now + duration; net->now < end;) {
        uint64_t next = end;

        for (struct sim_node *node = net->nodes; node < net->nodes + net->node_count; node++) {
            if (node->alive) {
                sim_service(node);
                next = min_u64(next, engine_deadline(&node->engine));
            }
        }
        net->now = sim_step_all(net) || next <= net->now ? net->now + 10 * MICROSECOND : next;
    }
}

struct sim_link *sim_end(struct sim_node *at, const struct sim_node *from)
{
    struct peer *peer = peer_find(&at->engine, &from->addr);

    return peer && peer->link ? container_of(peer->link, struct sim_link, link) : NULL;
}
