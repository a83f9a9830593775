/* Datagram endpoints on UD: a prober and two responders, each on a device of its own. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/datagram/datagram.h"
#include "tests/fake/cases/rig.h"

#define HOSTS 3
#define WAIT_UNTIL(condition)                                                                      \
    for (int64_t limit_ns = clock_now_ns() + 60 * NS_PER_S; settle(), !(condition); usleep(1000))  \
    assert_true(clock_now_ns() < limit_ns)

static const char *const addresses[HOSTS] = {"192.0.2.1", "192.0.2.2", "192.0.2.3"};
static const char *const profiles[] = {"rxe",     "mlx5",  "mlx5_roce", "mlx4",
                                       "bnxt_re", "irdma", "hfi1"};
static struct fake_device *devices[HOSTS];
static struct datagram_endpoint *endpoints[HOSTS];
static struct datagram_event last_reply;
static uint64_t sent, replies;

static void open_endpoint(int host)
{
    char detail[DATAGRAM_DETAIL_TEXT];
    struct datagram_settings settings = {.answers_ud = true};
    assert_int_equal(urds_addr_resolve(&settings.local, addresses[host], 0), 0);
    assert_int_equal(datagram_open(&endpoints[host], &settings, detail), 0);
}

static void close_endpoint(int host)
{
    datagram_close(endpoints[host]);
    endpoints[host] = NULL;
}

static int close_all(UNUSED_STATE)
{
    for (int host = 0; host < HOSTS; host++)
        close_endpoint(host);
    sent = replies = 0;
    return rig_reset(NULL);
}

static void open_all(struct fake_settings settings)
{
    close_all(NULL);
    for (int host = 0; host < HOSTS; host++) {
        devices[host] = rig_device(addresses[host], settings);
        open_endpoint(host);
    }
}

/* The longest exchange, from an address to the first reply, takes three turns. */
static void settle(void)
{
    struct datagram_event event;
    for (int turn = 0; turn < 4 * HOSTS; turn++) {
        while (endpoints[turn % HOSTS] && datagram_next(endpoints[turn % HOSTS], &event)) {
            assert_int_not_equal(event.kind, DATAGRAM_DAMAGED);
            replies += event.kind == DATAGRAM_REPLY;
            last_reply = event.kind == DATAGRAM_REPLY ? event : last_reply;
        }
    }
}

static struct datagram_peer *add_from(int host, const char *address, struct datagram_route route)
{
    struct datagram_peer *peer;
    route.transport = URDS_TRANSPORT_VERBS;
    assert_int_equal(urds_addr_resolve(&route.source, addresses[host], 0), 0);
    assert_int_equal(urds_addr_resolve(&route.destination, address, 0), 0);
    assert_int_equal(datagram_add(endpoints[host], &route, NULL, &peer), 0);
    return peer;
}

static struct datagram_peer *add_peer(const char *address)
{
    return add_from(0, address, (struct datagram_route){0});
}

static bool is_answered(struct datagram_peer *peer, uint32_t size)
{
    uint64_t before = replies;
    datagram_send(peer, ++sent, size);
    settle();
    return replies > before;
}

static struct datagram_peer *connect_to(int host)
{
    struct datagram_peer *peer = add_peer(addresses[host]);
    WAIT_UNTIL(is_answered(peer, 0));
    return peer;
}

static void loss_is_found_in_its_direction_on_every_adapter(UNUSED_STATE)
{
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        open_all((struct fake_settings){.profile = profiles[i]});
        struct datagram_peer *peer = add_from(0, addresses[1], (struct datagram_route){.tos = 96});
        WAIT_UNTIL(is_answered(peer, 4096));
        fake_drop_datagrams(devices[1], 1, 20);
        fake_drop_datagrams(devices[0], 1, 10);
        for (int probe = 0; probe < 200; probe++)
            is_answered(peer, 1000);
        datagram_ask(peer);
        settle();
        assert_int_equal(datagram_status(peer)->loss.outbound, 10);
        assert_int_equal(datagram_status(peer)->loss.inbound, 19);
        assert_int_equal(fake_count(devices[0]).datagram_tos, 96);
        assert_int_equal(fake_count(devices[1]).datagram_tos, 96);
    }
}

static void one_queue_pair_probes_and_answers_however_many_peers(UNUSED_STATE)
{
    open_all((struct fake_settings){.profile = "mlx5"});
    assert_int_equal(fake_count(devices[1]).qps, 0);
    for (int i = 0; i < 300; i++)
        connect_to(1 + i % 2);
    struct datagram_peer *back = add_from(1, addresses[0], (struct datagram_route){0});
    WAIT_UNTIL(is_answered(back, 0));
    for (int host = 0; host < HOSTS; host++) {
        assert_int_equal(fake_count(devices[host]).qps, 1);
        assert_true(fake_count(devices[host]).locked_bytes < 1 << 20);
    }
}

/* The probe waits 20 ms for the responder's thread, and its reply 30 ms for the prober's. */
static struct datagram_times time_slow_hosts(struct datagram_peer *peer)
{
    struct datagram_event event;
    assert_int_equal(datagram_send(peer, ++sent, 0), 0);
    usleep(20000);
    assert_false(datagram_next(endpoints[1], &event));
    usleep(30000);
    settle();
    const struct datagram_times times = last_reply.times;
    assert_int_equal(last_reply.sequence, sent);
    assert_int_equal(times.network_ns + times.prober_ns + times.responder_ns, times.rtt_ns);
    return times;
}

static void timestamps_keep_slow_hosts_out_of_the_time_in_the_network(UNUSED_STATE)
{
    struct datagram_times times;
    open_all((struct fake_settings){.profile = "mlx5"});
    struct datagram_peer *peer = connect_to(1);
    WAIT_UNTIL((times = time_slow_hosts(peer)).prober_clock == DATAGRAM_CLOCK_ADAPTER &&
               times.responder_clock == DATAGRAM_CLOCK_ADAPTER && times.network_ns < 5 * NS_PER_MS);
    assert_true(times.responder_ns >= 19 * NS_PER_MS && times.prober_ns >= 29 * NS_PER_MS);
}

static void a_clock_that_disagrees_with_the_host_is_not_used(UNUSED_STATE)
{
    struct datagram_times times;
    open_all((struct fake_settings){.profile = "mlx5", .clock_error = 0.05});
    struct datagram_peer *peer = connect_to(1);
    WAIT_UNTIL((times = time_slow_hosts(peer)).prober_clock != DATAGRAM_CLOCK_HOST &&
               times.responder_clock != DATAGRAM_CLOCK_HOST);
    assert_int_equal(times.prober_clock, DATAGRAM_CLOCK_REJECTED);
    assert_int_equal(times.responder_clock, DATAGRAM_CLOCK_REJECTED);
}

static void an_adapter_without_usable_timestamps_goes_by_the_host(UNUSED_STATE)
{
    for (int i = 0; i < 2; i++) {
        open_all((struct fake_settings){.profile = i ? "mlx4" : "rxe"});
        struct datagram_times times = time_slow_hosts(connect_to(1));
        assert_int_equal(times.prober_clock, DATAGRAM_CLOCK_HOST);
        assert_int_equal(times.responder_clock, DATAGRAM_CLOCK_HOST);
    }
}

static void the_member_that_is_cut_off_counts_nothing_on_every_adapter(UNUSED_STATE)
{
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        open_all((struct fake_settings){.profile = profiles[i]});
        struct datagram_peer *members[] = {connect_to(1), connect_to(2)};
        struct datagram_peer *groups[] = {add_peer("239.1.2.3"), add_peer("239.1.2.3")};
        fake_cut_multicast(devices[2], 1, true);
        for (int j = 0; j < 4; j++)
            datagram_invite(members[j % 2], groups[j / 2]);
        settle();
        for (uint64_t probe = 1; probe <= 10; probe++)
            assert_int_equal(datagram_send(groups[0], probe, 0), 0);
        settle();
        for (int j = 0; j < 2; j++) {
            datagram_invite(members[j], groups[0]);
            settle();
            assert_int_equal(datagram_status(members[j])->membership.state, MEMBER_JOINED);
            assert_int_equal(datagram_status(members[j])->membership.received, j ? 0 : 10);
        }
    }
}

static void a_responder_joins_no_more_than_16_groups(UNUSED_STATE)
{
    open_all((struct fake_settings){0});
    struct datagram_peer *member = connect_to(1);
    for (int i = 0; i <= 16; i++) {
        datagram_invite(member, add_peer("239.1.2.3"));
        settle();
        assert_int_equal(datagram_status(member)->membership.state,
                         i < 16 ? MEMBER_JOINING : MEMBER_BUSY);
    }
}

static void a_stopped_responder_is_told_from_a_dead_port_and_both_heal(UNUSED_STATE)
{
    open_all((struct fake_settings){.profile = "mlx5"});
    struct datagram_peer *stopped = connect_to(1), *dead = connect_to(2);
    close_endpoint(1);
    fake_set_port(devices[2], 1, false);
    WAIT_UNTIL(!is_answered(stopped, 0) && !is_answered(dead, 0) &&
               datagram_status(stopped)->state == DATAGRAM_NO_RESPONDER &&
               datagram_status(dead)->state == DATAGRAM_NO_ANSWER);
    open_endpoint(1);
    fake_set_port(devices[2], 1, true);
    WAIT_UNTIL(is_answered(stopped, 0) && is_answered(dead, 0));
}

static void both_ends_let_go_of_a_device_and_use_it_again_when_it_returns(UNUSED_STATE)
{
    open_all((struct fake_settings){0});
    struct datagram_peer *peer = connect_to(1);
    datagram_invite(peer, add_peer("239.1.2.3"));
    settle();
    for (int host = 0; host < 2; host++) {
        fake_remove_device(devices[host]);
        WAIT_UNTIL(fake_device_is_released(devices[host]));
    }
    WAIT_UNTIL(!is_answered(peer, 0) && datagram_status(peer)->state == DATAGRAM_LOCAL_FAULT);
    for (int host = 0; host < 2; host++)
        devices[host] = rig_device(addresses[host], (struct fake_settings){0});
    WAIT_UNTIL(is_answered(peer, 0));
}

static void a_queue_pair_that_fails_is_replaced(UNUSED_STATE)
{
    open_all((struct fake_settings){.profile = "mlx5"});
    struct datagram_peer *peer = connect_to(1);
    for (int host = 0; host < 2; host++) {
        fake_fail_next_send(devices[host], IBV_WC_LOC_QP_OP_ERR);
        assert_false(is_answered(peer, 0));
        WAIT_UNTIL(is_answered(peer, 0));
        assert_int_equal(fake_count(devices[host]).qps, 1);
    }
}

static void a_flow_gets_its_source_port_where_the_adapter_lets_it_choose(UNUSED_STATE)
{
    open_all((struct fake_settings){.profile = "mlx5_roce"});
    for (uint16_t port = DATAGRAM_FIRST_FLOW_PORT; port < DATAGRAM_FIRST_FLOW_PORT + 3; port++) {
        struct datagram_peer *peer =
            add_from(0, addresses[1], (struct datagram_route){.source_port = port});
        WAIT_UNTIL(is_answered(peer, 0));
        assert_int_equal(datagram_status(peer)->source_port, port);
        assert_int_equal(datagram_status(peer)->reply_source_port, port);
        for (int host = 0; host < 2; host++)
            assert_int_equal(ibv_flow_label_to_udp_sport(fake_count(devices[host]).flow_label),
                             port);
    }
    assert_int_equal(fake_count(devices[0]).qps, 1);
}

static void a_prober_with_no_way_back_does_not_hold_up_the_responder_each_time(UNUSED_STATE)
{
    open_all((struct fake_settings){.profile = "mlx5_roce"});
    struct datagram_peer *peer = add_peer(addresses[1]);
    fake_lose_neighbours(devices[1], 50000);
    WAIT_UNTIL(!is_answered(peer, 0) && fake_count(devices[1]).neighbour_timeouts);
    for (int probe = 0; probe < 20; probe++)
        assert_false(is_answered(peer, 0));
    assert_true(fake_count(devices[1]).neighbour_timeouts < 10);
    fake_lose_neighbours(devices[1], 0);
    WAIT_UNTIL(is_answered(peer, 0));
    assert_int_equal(datagram_status(peer)->loss.inbound, 0);
}

static void local_limits_are_named(UNUSED_STATE)
{
    open_all((struct fake_settings){.mtu = IBV_MTU_1024});
    struct datagram_peer *peer = add_peer(addresses[1]);
    fake_limit_locked_memory(fake_locked_memory() + 4096);
    assert_int_equal(datagram_send(peer, ++sent, 0), -ENOMEM);
    assert_non_null(strstr(datagram_status(peer)->detail, "ulimit -l"));
    fake_limit_locked_memory(0);
    WAIT_UNTIL(is_answered(peer, 1024));
    assert_int_equal(datagram_send(peer, ++sent, 1025), -EMSGSIZE);
    assert_non_null(strstr(datagram_status(peer)->detail, "MTU of 1024"));
}

#define CASE(name) cmocka_unit_test_teardown(name, close_all)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(loss_is_found_in_its_direction_on_every_adapter),
        CASE(one_queue_pair_probes_and_answers_however_many_peers),
        CASE(timestamps_keep_slow_hosts_out_of_the_time_in_the_network),
        CASE(a_clock_that_disagrees_with_the_host_is_not_used),
        CASE(an_adapter_without_usable_timestamps_goes_by_the_host),
        CASE(the_member_that_is_cut_off_counts_nothing_on_every_adapter),
        CASE(a_responder_joins_no_more_than_16_groups),
        CASE(a_stopped_responder_is_told_from_a_dead_port_and_both_heal),
        CASE(both_ends_let_go_of_a_device_and_use_it_again_when_it_returns),
        CASE(a_queue_pair_that_fails_is_replaced),
        CASE(a_flow_gets_its_source_port_where_the_adapter_lets_it_choose),
        CASE(a_prober_with_no_way_back_does_not_hold_up_the_responder_each_time),
        CASE(local_limits_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
