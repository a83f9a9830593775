/* Senders whose large messages arrive slowly, on the simulated network. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "rds/engine/peers.h"
#include "tests/support/sim_program.h"

#define MIB (1U << 20)
#define NODES 42
#define FIRST_SLOW 2
#define SLOW_SENDERS (NODES - FIRST_SLOW)
#define TICK (5 * MILLISECOND)
#define TICKS_PER_SLOW_FRAME 40 /* so that 1 MiB takes 25 s */

static struct sim_net *net;
static struct sim_node *receiver, *fast;
static size_t most_assembling;
static unsigned ticks;

static int link_everyone(void **state)
{
    struct engine_config config = sim_default_config();

    (void)state;
    net = sim_net_sized(NODES);
    config.max_peers = NODES;
    config.receive_buffer = 64 * MIB;
    receiver = sim_start(net, 0, config);
    for (unsigned i = 1; i < NODES; i++)
        assert_int_equal(sim_send_to(sim_start(net, i, config), receiver, 8), 0);
    sim_run(net, 3 * SECOND);
    assert_int_equal(sim_read_all(receiver), NODES - 1);
    fast = &net->nodes[1];
    most_assembling = ticks = 0;
    return 0;
}

static int free_nodes(void **state)
{
    (void)state;
    sim_net_free(net);
    return 0;
}

static void move_all_frames(struct sim_link *end)
{
    while (sim_step(end))
        continue;
}

/* The fast sender gets ten round trips in a tick. */
static void tick(void)
{
    net->now += TICK;
    for (struct sim_node *slow = &net->nodes[FIRST_SLOW]; slow < net->nodes + NODES; slow++) {
        if (ticks % TICKS_PER_SLOW_FRAME == 0)
            sim_step(sim_end(receiver, slow));
        move_all_frames(sim_end(slow, receiver));
        sim_service(slow);
    }
    for (int trip = 0; trip < 10; trip++) {
        move_all_frames(sim_end(receiver, fast));
        sim_service(receiver);
        most_assembling = max_u64(most_assembling, receiver->engine.assembling_bytes);
        move_all_frames(sim_end(fast, receiver));
        sim_service(fast);
    }
    ticks++;
}

static void start_slow_senders(void)
{
    for (unsigned i = FIRST_SLOW; i < NODES; i++)
        assert_int_equal(sim_send_to(&net->nodes[i], receiver, MIB), 0);
    tick();
}

static bool arrives_within(size_t length, uint64_t time)
{
    const struct peer *peer = peer_find(&receiver->engine, &fast->addr);
    uint64_t before = peer->received, deadline = net->now + time;

    assert_int_equal(sim_send_to(fast, receiver, length), 0);
    while (peer->received == before && net->now < deadline)
        tick();
    return peer->received > before;
}

static void assert_all_arrive(unsigned count)
{
    sim_run(net, SECOND);
    assert_int_equal(sim_read_all(receiver), count);
    assert_int_equal(receiver->engine.counters[URDS_CONN_RESET], 0);
    assert_int_equal(receiver->engine.slow_assemblies, 0);
}

static void a_fast_sender_waits_at_most_until_the_others_count_as_slow(void **state)
{
    (void)state;
    start_slow_senders();
    assert_true(arrives_within(MIB / 2, 120 * MILLISECOND));
    assert_true(arrives_within(64 << 10, TICK));
    assert_true(arrives_within(MIB, 8 * TICK));
    assert_all_arrive(SLOW_SENDERS + 3);
}

static void at_the_limit_memory_stops_growing_and_smaller_messages_still_pass(void **state)
{
    (void)state;
    receiver->engine.config.assembly_limit = 16 * MIB;
    start_slow_senders();
    while (ticks < 5 * TICKS_PER_SLOW_FRAME)
        tick();
    assert_int_equal(most_assembling, 13 * MIB);
    assert_true(arrives_within(64 << 10, TICK));
    assert_true(arrives_within(MIB / 2, 4 * TICK));
    assert_in_range(most_assembling, 0, 16 * MIB);
    assert_all_arrive(SLOW_SENDERS + 2);
}

/* With a wide window, the sender's keepalive probes wait behind many seconds of its own data. */
static void a_slow_sender_keeps_its_link_while_its_message_is_arriving(void **state)
{
    struct sim_node *slow = &net->nodes[FIRST_SLOW];

    (void)state;
    receiver->transport.credit_pool = 100000;
    assert_int_equal(sim_send_to(slow, receiver, MIB), 0);
    while (!receiver->engine.receive_queue.count) {
        net->now += TICKS_PER_SLOW_FRAME * TICK;
        sim_step(sim_end(receiver, slow));
        sim_service(receiver);
        move_all_frames(sim_end(slow, receiver));
        sim_service(slow);
        assert_int_equal(slow->engine.counters[URDS_CONN_RESET], 0);
        assert_true(++ticks < 1000);
    }
}

static void many_fast_senders_stay_within_the_budget(void **state)
{
    (void)state;
    for (unsigned i = 1; i < NODES; i++)
        assert_int_equal(sim_send_to(&net->nodes[i], receiver, MIB), 0);
    while (receiver->engine.receive_queue.count < NODES - 1) {
        sim_run(net, 10 * MICROSECOND);
        assert_in_range(receiver->engine.assembling_bytes, 0,
                        receiver->engine.config.assembly_budget);
        assert_true(++ticks < 10000);
    }
}

#define ON_LINKED_NODES(test) cmocka_unit_test_setup_teardown(test, link_everyone, free_nodes)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LINKED_NODES(a_fast_sender_waits_at_most_until_the_others_count_as_slow),
        ON_LINKED_NODES(at_the_limit_memory_stops_growing_and_smaller_messages_still_pass),
        ON_LINKED_NODES(a_slow_sender_keeps_its_link_while_its_message_is_arriving),
        ON_LINKED_NODES(many_fast_senders_stay_within_the_budget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
