/* Large messages that are announced and fetched, on the simulated network. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "rds/engine/announce.h"
#include "rds/engine/events.h"
#include "rds/engine/peers.h"
#include "rds/engine/receive.h"
#include "rds/engine/send.h"
#include "tests/support/sim_program.h"
#include "tests/support/sim_transport.h"

#define KIB 1024U
#define MIB (1U << 20)
#define SENDERS 100
#define TICK (5 * MILLISECOND)

static struct sim_net *net;
static struct sim_node *receiver, *sender;

static void link_nodes(unsigned count, uint32_t receivers_min)
{
    struct engine_config config = sim_default_config();

    net = sim_net_sized(count);
    config.max_peers = count;
    config.send_buffer = config.receive_buffer = 4 * MIB;
    net->rendezvous_min = receivers_min;
    receiver = sim_start(net, 0, config);
    net->rendezvous_min = 32 * KIB;
    for (unsigned i = 1; i < count; i++)
        assert_int_equal(sim_send_to(sim_start(net, i, config), receiver, 8), 0);
    sim_run(net, SIM_SETTLE);
    assert_int_equal(sim_read_all(receiver), count - 1);
    sender = &net->nodes[1];
}

static int link_two(void **state)
{
    (void)state;
    link_nodes(2, 32 * KIB);
    return 0;
}

static int free_nodes(void **state)
{
    (void)state;
    sim_net_free(net);
    return 0;
}

static struct peer *peer_at(struct sim_node *node, const struct sim_node *other)
{
    return peer_find(&node->engine, &other->addr);
}

static void expect_length(size_t length)
{
    const void *data;

    assert_int_equal(receive_message(&receiver->engine, NULL, SIZE_MAX, &data), length);
}

static void assert_no_reset(void)
{
    assert_int_equal(receiver->engine.counters[URDS_CONN_RESET], 0);
    assert_int_equal(sender->engine.counters[URDS_CONN_RESET], 0);
}

/* Lets the frames arrive, and leaves the READs that they cause where they are. */
static void deliver_announcements(struct sim_node *from)
{
    while (sim_end(receiver, from)->flying_count)
        sim_step(sim_end(receiver, from));
    sim_service(receiver);
}

static void widen_window(struct sim_node *from)
{
    for (int i = 0; i < 300; i++)
        assert_int_equal(sim_send_to(from, receiver, 8), 0);
    sim_run(net, SIM_SETTLE);
    sim_read_all(receiver);
}

static void small_messages_keep_their_place_among_fetched_ones(void **state)
{
    const size_t lengths[] = {MIB, 0, 64 * KIB, 20000, 64, 32 * KIB, 32 * KIB - 1, MIB};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        assert_int_equal(sim_send_to(sender, receiver, lengths[i]), 0);
    sim_run(net, SIM_SETTLE);
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        expect_length(lengths[i]);
    assert_int_equal(net->fetched, 4);
    assert_false(peer_has_unacked(peer_at(sender, receiver)));
}

static void a_peer_without_the_feature_gets_and_sends_frames(void **state)
{
    (void)state;
    link_nodes(2, 0);
    assert_int_equal(sim_send_to(sender, receiver, MIB), 0);
    assert_int_equal(sim_send_to(receiver, sender, MIB), 0);
    sim_run(net, SIM_SETTLE);
    assert_int_equal(sim_read_all(receiver) + sim_read_all(sender), 2);
    assert_int_equal(net->last_key, 0);
    assert_no_reset();
}

/* 400 Gb/s for 10 us is 500,000 bytes. */
static void one_peer_has_more_under_way_than_a_fast_link_holds(void **state)
{
    (void)state;
    widen_window(sender);
    for (size_t length = 32 * KIB; length <= MIB; length *= 2) {
        while (sim_send_to(sender, receiver, length) == 0)
            continue;
        deliver_announcements(sender);
        assert_in_range(sim_end(receiver, sender)->read_count * length, MIB, 2 * MIB);
        do
            sim_run(net, SIM_SETTLE);
        while (sim_read_all(receiver));
    }
}

static void a_hundred_senders_share_the_budget_and_all_get_through(void **state)
{
    unsigned received = 0;

    (void)state;
    link_nodes(1 + SENDERS, 32 * KIB);
    for (unsigned i = 1; i <= SENDERS; i++) {
        assert_int_equal(sim_send_to(&net->nodes[i], receiver, 256 * KIB), 0);
        deliver_announcements(&net->nodes[i]);
    }
    assert_int_equal(receiver->engine.fetching_bytes, FETCH_BUDGET);
    for (int round = 0; round < SENDERS && received < SENDERS; round++) {
        sim_run(net, MILLISECOND);
        received += sim_read_all(receiver);
    }
    assert_int_equal(received, SENDERS);
    assert_int_equal(net->fetched, SENDERS);
}

static void senders_whose_reads_stall_hold_up_nobody_else(void **state)
{
    (void)state;
    link_nodes(22, 32 * KIB);
    for (unsigned i = 2; i < 22; i++) {
        assert_int_equal(sim_send_to(&net->nodes[i], receiver, MIB), 0);
        deliver_announcements(&net->nodes[i]);
    }
    assert_int_equal(receiver->engine.fetching_bytes, FETCH_BUDGET);
    assert_int_equal(sim_send_to(sender, receiver, MIB), 0);

    uint64_t deadline = net->now + 120 * MILLISECOND;

    for (; !sim_read_all(receiver); net->now += TICK) {
        assert_true(net->now < deadline);
        while (sim_step(sim_end(receiver, sender)))
            continue;
        sim_service(receiver);
    }
    assert_int_equal(net->fetched, 1);
}

/* The sender's frames, and so its probes and answers, wait behind the data of the READs. */
static void read_slowly(uint64_t time_per_step)
{
    net->now += time_per_step;
    if (sim_end(receiver, sender)->read_count)
        sim_step_read(sim_end(receiver, sender));
    sim_service(receiver);
    while (sim_step(sim_end(sender, receiver)))
        continue;
    sim_service(sender);
}

/* Each message takes 3.2 s, and all of them twice as long as the probes allow. */
static void a_slow_link_stays_up_while_its_fetches_keep_ending(void **state)
{
    (void)state;
    widen_window(sender);
    for (int i = 0; i < 4; i++)
        assert_int_equal(sim_send_to(sender, receiver, MIB), 0);
    deliver_announcements(sender);
    for (unsigned steps = 0, received = 0; received < 4; steps++) {
        assert_true(steps < 1000);
        read_slowly(50 * MILLISECOND);
        received += sim_read_all(receiver);
        assert_no_reset();
    }
    assert_int_equal(net->fetched, 4);
}

/* A READ shows no progress until it ends. Frames do, so this cannot happen twice to a message. */
static void a_read_that_outlasts_the_probes_is_replaced_by_frames(void **state)
{
    (void)state;
    assert_int_equal(sim_send_to(sender, receiver, MIB), 0);
    deliver_announcements(sender);

    uint64_t start = net->now;

    while (!receiver->engine.counters[URDS_CONN_RESET]) {
        assert_true(net->now < start + 7 * SECOND);
        read_slowly(200 * MILLISECOND);
    }
    assert_true(net->now >= start + 6 * SECOND);
    sim_run(net, 3 * SECOND);
    expect_length(MIB);
    assert_int_equal(sim_read_all(receiver), 0);
    assert_int_equal(net->fetched, 0);
}

static void a_program_that_is_not_reading_stops_the_fetches_and_the_sender_is_told(void **state)
{
    unsigned sent = 0, received = 0;

    (void)state;
    widen_window(sender);
    for (int round = 0; round < 20; round++) {
        while (sim_send_to(sender, receiver, MIB) == 0)
            sent++;
        sim_run(net, SIM_SETTLE);
    }
    assert_in_range(receiver->engine.receive_queue.fetched_bytes, 4 * MIB, 6 * MIB);
    assert_true(peer_at(sender, receiver)->peer_not_reading);
    for (int round = 0; round < 20; round++) {
        received += sim_read_all(receiver);
        sim_run(net, MILLISECOND);
    }
    assert_int_equal(received, sent);
    assert_no_reset();
}

static void a_receiver_with_no_buffer_gets_frames_without_a_reset(void **state)
{
    (void)state;
    assert_int_equal(sim_send_to(sender, receiver, MIB), 0);
    assert_int_equal(sim_send_to(sender, receiver, 64), 0);
    assert_int_equal(sim_send_to(sender, receiver, 64 * KIB), 0);
    net->refuses_buffers = true;
    sim_run(net, SIM_SETTLE);
    expect_length(MIB);
    expect_length(64);
    expect_length(64 * KIB);
    assert_int_equal(net->fetched, 0);

    net->refuses_buffers = false;
    sim_run(net, 2 * SECOND);
    assert_int_equal(sim_send_to(sender, receiver, MIB), 0);
    sim_run(net, SIM_SETTLE);
    expect_length(MIB);
    assert_int_equal(net->fetched, 1);
    assert_no_reset();
}

static void past_its_limit_a_sender_uses_frames(void **state)
{
    (void)state;
    sender->engine.config.announce_limit = 3 * MIB;
    for (int i = 0; i < 4; i++)
        assert_int_equal(sim_send_to(sender, receiver, MIB), 0);
    sim_run(net, SIM_SETTLE);
    assert_int_equal(sim_read_all(receiver), 4);
    assert_int_equal(net->fetched, 2);
}

static void buffers_are_used_again_and_freed_when_idle(void **state)
{
    (void)state;
    for (int i = 0; i < 10; i++) {
        assert_int_equal(sim_send_to(sender, receiver, MIB), 0);
        sim_run(net, SIM_SETTLE);
        assert_int_equal(sim_read_all(receiver), 1);
    }
    assert_int_equal(net->last_key, 2);
    sim_run(net, 11 * SECOND);
    assert_int_equal(sender->engine.pool.buffer_bytes, 0);
    assert_int_equal(receiver->engine.fetch_buffers.spare_bytes, 0);
}

/* Over shm, the process at the end of the old link can read that buffer for as long as it likes. */
static void no_later_message_is_put_in_the_buffer_of_a_closed_link(void **state)
{
    struct peer *peer = peer_at(sender, receiver);

    (void)state;
    assert_int_equal(sim_send_to(sender, receiver, 40 * KIB), 0);
    assert_non_null(peer->send_queue.last->buffer);
    assert_true(chain_has_room(&peer->send_queue, record_size(64)));
    sim_cut(sim_end(sender, receiver), true, true);
    assert_true(sim_step(sim_end(sender, receiver)));
    sim_service(sender);
    assert_int_equal(sim_send_to(sender, receiver, 64), 0);
    assert_null(peer->send_queue.last->buffer);
    sim_run(net, SECOND);
    expect_length(40 * KIB);
    expect_length(64);
}

static void cancelling_makes_no_room_in_a_revoked_buffer(void **state)
{
    struct peer *peer = peer_at(sender, receiver);

    (void)state;
    assert_int_equal(sim_send_to(sender, receiver, 40 * KIB), 0);
    assert_int_equal(send_message(&sender->engine, &receiver->addr, "", 1, URDS_MORE), 0);
    announce_revoke(peer);
    assert_int_equal(send_cancel(peer), 1);
    assert_non_null(peer->send_queue.last->buffer);
    assert_int_equal(sim_send_to(sender, receiver, 64), 0);
    assert_null(peer->send_queue.last->buffer);
}

static void inject(uint8_t kind, uint64_t sequence, uint32_t length, uint64_t address)
{
    struct wire_header header = {.sequence = htobe64(sequence), .length = htobe32(length)};

    extension_write(&header, (struct extension){.kind = kind, .key = 1, .address = address});
    sim_inject(sim_end(receiver, sender), &header, HEADER_SIZE);
}

static void expect_violation(const char *words)
{
    struct urds_event event;

    sim_service(receiver);
    assert_true(sim_next_event(receiver, URDS_EVENT_LINK_DOWN, &event));
    assert_int_equal(event.reason, URDS_REASON_PROTOCOL);
    assert_non_null(strstr(event.detail, words));
    assert_int_equal(receiver->engine.fetching_bytes, 0);
    sim_run(net, SECOND);
    assert_true(sim_link_works(sender, receiver));
}

static void announcements_that_break_the_rules_cost_the_link(void **state)
{
    (void)state;
    inject(EXTENSION_ANNOUNCEMENT, 1000, MIB + 1, 0);
    expect_violation("max_message");
    inject(EXTENSION_ANNOUNCEMENT, 1000, 0, 0);
    expect_violation("fits a frame");
    for (uint64_t sequence = 1000; sequence < 1300; sequence++)
        inject(EXTENSION_ANNOUNCEMENT, sequence, MIB, 0);
    expect_violation("no credit");
    inject(EXTENSION_DECLINE, 0, 0, 1);
    expect_violation("not announced");
}

static void an_endpoint_without_the_feature_refuses_an_announcement(void **state)
{
    (void)state;
    link_nodes(2, 0);
    inject(EXTENSION_ANNOUNCEMENT, 1000, MIB, 0);
    expect_violation("only frames");
}

#define LINKED(name) cmocka_unit_test_setup_teardown(name, link_two, free_nodes)
#define BARE(name) cmocka_unit_test_teardown(name, free_nodes)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LINKED(small_messages_keep_their_place_among_fetched_ones),
        BARE(a_peer_without_the_feature_gets_and_sends_frames),
        LINKED(one_peer_has_more_under_way_than_a_fast_link_holds),
        BARE(a_hundred_senders_share_the_budget_and_all_get_through),
        BARE(senders_whose_reads_stall_hold_up_nobody_else),
        LINKED(a_slow_link_stays_up_while_its_fetches_keep_ending),
        LINKED(a_read_that_outlasts_the_probes_is_replaced_by_frames),
        LINKED(a_program_that_is_not_reading_stops_the_fetches_and_the_sender_is_told),
        LINKED(a_receiver_with_no_buffer_gets_frames_without_a_reset),
        LINKED(past_its_limit_a_sender_uses_frames),
        LINKED(buffers_are_used_again_and_freed_when_idle),
        LINKED(no_later_message_is_put_in_the_buffer_of_a_closed_link),
        LINKED(cancelling_makes_no_room_in_a_revoked_buffer),
        LINKED(announcements_that_break_the_rules_cost_the_link),
        BARE(an_endpoint_without_the_feature_refuses_an_announcement),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
