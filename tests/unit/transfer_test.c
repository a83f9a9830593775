/* Transfers by copying on the simulated network: failures at every step, and peers that cheat. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "rds/engine/receive.h"
#include "tests/support/sim_transfer.h"

#define SIZE (3 * FRAME_PAYLOAD)

static struct sim_net *net;
static struct sim_node *owner, *user;
static uint8_t theirs[SIZE], ours[SIZE];
static struct urds_region *offered, *local;

static int owner_and_user(void **state)
{
    (void)state;
    net = sim_net_of(2);
    net->link_room = 1;
    owner = &net->nodes[0];
    user = &net->nodes[1];
    offered = sim_region(owner, memset(theirs, 'o', SIZE), SIZE, REGION_ACCESS);
    local = sim_region(user, memset(ours, 'u', SIZE), SIZE, 0);
    return !sim_link_works(user, owner);
}

static int end_network(void **state)
{
    (void)state;
    sim_net_free(net);
    return 0;
}

static bool holds(const uint8_t *bytes, uint8_t value)
{
    return bytes[0] == value && !memcmp(bytes, bytes + 1, SIZE - 1);
}

static void expect_only_notice(enum urds_status status)
{
    struct urds_notice notices[2];

    assert_int_equal(requests_read_notices(&user->engine, notices, 2), 1);
    assert_int_equal(notices[0].status, status);
}

/* One step of the network. The owner reuses its region as soon as it has the message. */
static unsigned step(enum urds_transfer kind)
{
    sim_step_all(net);
    sim_read_all(user);

    unsigned heard = sim_read_all(owner);

    if (heard) {
        assert_true(kind == URDS_TRANSFER_READ ? holds(ours, 'o') : holds(theirs, 'u'));
        memset(theirs, 'x', SIZE);
    }
    return heard;
}

static void cut_after(enum urds_transfer kind, unsigned steps)
{
    unsigned heard = 0;

    memset(theirs, 'o', SIZE);
    memset(ours, 'u', SIZE);
    sim_transfer(local, owner, kind, region_cookie(offered), steps);
    for (unsigned i = 0; i < steps; i++)
        heard += step(kind);
    sim_cut(sim_end(user, owner), true, steps % 2);
    for (unsigned i = 0; i < 300; i++) {
        net->now += MILLISECOND;
        sim_service(user);
        sim_service(owner);
        heard += step(kind);
    }
    assert_int_equal(heard, 1);
    assert_true(holds(theirs, 'x') && holds(ours, kind == URDS_TRANSFER_READ ? 'o' : 'u'));
    expect_only_notice(URDS_STATUS_DONE);
}

static void a_cut_at_any_step_never_repeats_a_transfer_after_its_message(void **state)
{
    (void)state;
    for (unsigned steps = 0; steps < 12; steps++) {
        cut_after(URDS_TRANSFER_WRITE, steps);
        cut_after(URDS_TRANSFER_READ, steps);
    }
    assert_true(user->engine.counters[URDS_SEND_RETRANSMITTED] > 0);
}

static void a_release_in_mid_transfer_ends_all_access(void **state)
{
    (void)state;
    for (enum urds_transfer kind = URDS_TRANSFER_READ; kind <= URDS_TRANSFER_WRITE; kind++) {
        struct urds_region *region = sim_region(owner, theirs, SIZE, REGION_ACCESS);

        memset(ours, 'u', SIZE);
        sim_transfer(local, owner, kind, region_cookie(region), 0);
        step(kind);
        assert_int_equal(theirs[0], kind == URDS_TRANSFER_READ ? 'o' : 'u');
        region_destroy(region);
        memset(theirs, 'x', SIZE);
        sim_run(net, SIM_SETTLE);
        expect_only_notice(URDS_STATUS_REFUSED);
        assert_true(holds(theirs, 'x') && !memchr(ours, 'x', SIZE));
        assert_int_equal(sim_read_all(owner), 0);
    }
}

static void a_restarted_peer_gets_no_transfer_meant_for_the_old_one(void **state)
{
    (void)state;
    uint64_t cookie = region_cookie(offered);
    struct urds_event event;

    sim_kill(owner, false);
    sim_run(net, SIM_SETTLE);
    sim_transfer(local, owner, URDS_TRANSFER_WRITE, cookie, 0);
    assert_int_equal(sim_send_to(user, owner, 10), 0);
    owner = sim_start(net, 0, sim_default_config());
    sim_run(net, SECOND);
    expect_only_notice(URDS_STATUS_DROPPED);
    assert_true(sim_next_event(user, URDS_EVENT_UNDELIVERABLE, &event));
    assert_int_equal(event.reason, URDS_REASON_RESTARTED);
    assert_int_equal(sim_read_all(owner), 1);
}

static void more_transfers_than_the_window_wait_their_turn(void **state)
{
    (void)state;
    struct urds_notice notices[4 * TRANSFER_WINDOW];

    net->link_room = 1000;
    for (size_t i = 0; i < COUNT_OF(notices); i++)
        sim_transfer(local, owner, URDS_TRANSFER_READ, region_cookie(offered), i);
    assert_int_equal(sim_end(owner, user)->flying_count, TRANSFER_WINDOW);
    sim_run(net, SECOND);
    assert_int_equal(requests_read_notices(&user->engine, notices, COUNT_OF(notices)),
                     COUNT_OF(notices));
    assert_int_equal(sim_read_all(owner), COUNT_OF(notices));
    assert_int_equal(user->engine.counters[URDS_CONN_RESET], 0);
}

static void a_peer_that_asks_and_never_listens_loses_its_link(void **state)
{
    (void)state;
    const struct extension read = {
        .kind = EXTENSION_READ, .key = offered->key, .address = offered->shared.address};

    for (unsigned i = 0; i <= TRANSFER_WINDOW; i++) {
        assert_int_equal(owner->engine.counters[URDS_RECV_DROP_MALFORMED], 0);
        sim_inject_transfer(owner, user, read, SIZE, 0);
        sim_read_all(owner);
    }
    assert_int_equal(owner->engine.counters[URDS_RECV_DROP_MALFORMED], 1);
}

static void a_read_is_not_done_until_all_its_data_has_come(void **state)
{
    (void)state;
    sim_transfer(local, owner, URDS_TRANSFER_READ, region_cookie(offered), 0);
    sim_inject_transfer(user, owner, (struct extension){.kind = EXTENSION_DATA}, 0, 100);
    sim_inject_transfer(user, owner, (struct extension){.kind = EXTENSION_DONE}, 0, 0);
    sim_read_all(user);
    assert_int_equal(user->engine.counters[URDS_RECV_DROP_MALFORMED], 1);
    sim_run(net, SECOND);
    expect_only_notice(URDS_STATUS_DONE);
    assert_true(holds(ours, 'o'));
}

#define CASE(function) cmocka_unit_test_setup_teardown(function, owner_and_user, end_network)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_cut_at_any_step_never_repeats_a_transfer_after_its_message),
        CASE(a_release_in_mid_transfer_ends_all_access),
        CASE(a_restarted_peer_gets_no_transfer_meant_for_the_old_one),
        CASE(more_transfers_than_the_window_wait_their_turn),
        CASE(a_peer_that_asks_and_never_listens_loses_its_link),
        CASE(a_read_is_not_done_until_all_its_data_has_come),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
