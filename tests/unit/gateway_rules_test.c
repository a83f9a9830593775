/* The kernel's rules for numbers, acknowledgements, maps and pings, as the gateway keeps them. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include "tests/support/gateway_rig.h"

#include <cmocka.h>

#define OURS 5000
#define THEIRS 400
#define BUFFER 10000

static struct gateway_rig rig;
static struct rig_client client;

static struct gw_header next_sent(void)
{
    struct gw_header header;

    assert_true(gateway_rig_take(&rig, &header));
    return header;
}

static void assert_nothing_sent(void)
{
    assert_false(gateway_rig_take(&rig, &(struct gw_header){0}));
}

/* Every link begins with our map, and it acknowledges nothing. */
static void reconnect(void)
{
    gateway_rig_connect(&rig, 0);

    struct gw_header map = next_sent();

    assert_int_equal(map.flags, GW_FLAG_MAP);
    assert_int_equal(map.sequence + map.ack, 0);
}

static int open_over(bool is_stream)
{
    gateway_rig_open(&rig, is_stream);
    rig_client_attach(&client, &rig, OURS, BUFFER);
    reconnect();
    return 0;
}

static int open_rc(void **state)
{
    (void)state;
    return open_over(false);
}

static int open_tcp(void **state)
{
    (void)state;
    return open_over(true);
}

static int close_rig(void **state)
{
    (void)state;
    rig_client_detach(&client, &rig);
    gateway_rig_close(&rig);
    return 0;
}

static void kernel_sends(uint64_t sequence, uint32_t length, uint8_t flags)
{
    gateway_rig_send(&rig,
                     (struct gw_header){.sequence = sequence,
                                        .length = length,
                                        .source_port = THEIRS,
                                        .destination_port = OURS,
                                        .flags = flags},
                     NULL);
}

static void kernel_pongs(uint64_t sequence, uint16_t port, uint8_t flags)
{
    gateway_rig_send(
        &rig, (struct gw_header){.sequence = sequence, .destination_port = port, .flags = flags},
        NULL);
}

static void kernel_acks(uint64_t sequence)
{
    gateway_rig_send(&rig, (struct gw_header){.ack = sequence}, NULL);
}

static void send_to(uint16_t port, uint32_t length)
{
    rig_client_send(&client, &rig, port, (struct relay_envelope){.length = length});
}

static uint64_t settled(void)
{
    return client.relay.control->completions[THEIRS].messages;
}

static struct urds_event next_event_of(enum urds_event_type type)
{
    struct relay_ring *ring = &client.relay.rings[RELAY_EVENTS];
    struct urds_event event = {0};

    while (event.type != type) {
        const struct urds_event *next = relay_ring_peek(ring, sizeof(event));

        assert_non_null(next);
        event = *next;
        relay_ring_consume(ring, sizeof(event));
    }
    return event;
}

static void only_a_flagged_old_number_is_a_duplicate_and_it_is_acknowledged(void **state)
{
    (void)state;
    kernel_sends(8, 1, 0);
    reconnect();
    kernel_sends(8, 2, WIRE_RETRANSMITTED | WIRE_ACK_REQUIRED);
    assert_int_equal(next_sent().ack, 8);
    kernel_sends(9, 3, WIRE_RETRANSMITTED);
    reconnect();
    kernel_sends(1, 4, 0); /* it has restarted */
    kernel_sends(2, 5, WIRE_RETRANSMITTED);
    for (const int *length = (int[]){1, 3, 4, 5, -EAGAIN, 0}; *length; length++)
        assert_int_equal(rig_client_receive(&client, &rig), *length);
}

static void what_was_not_acknowledged_goes_again_flagged_and_the_rest_does_not(void **state)
{
    (void)state;
    send_to(THEIRS, 1);
    send_to(THEIRS, 9000);

    struct gw_header first = next_sent(), second = next_sent();

    assert_int_equal(first.flags, 0);
    assert_int_equal(second.flags, WIRE_ACK_REQUIRED);
    assert_true(first.sequence > 1700000000 * SECOND); /* above what an earlier run has sent */
    kernel_acks(first.sequence);
    assert_int_equal(settled(), 1);
    send_to(THEIRS, 3);
    reconnect();

    struct gw_header again = next_sent(), third = next_sent();

    assert_int_equal(again.sequence, second.sequence);
    assert_true(again.flags & WIRE_RETRANSMITTED);
    assert_int_equal(third.sequence, second.sequence + 1);
    assert_int_equal(third.flags, WIRE_ACK_REQUIRED);
}

static void a_burst_that_congestion_cuts_short_still_asks_for_its_acknowledgement(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++)
        send_to(THEIRS, 1);
    assert_int_equal(next_sent().flags, 0);
    gateway_rig_send_map(&rig, THEIRS);
    assert_int_equal(next_sent().flags, WIRE_ACK_REQUIRED);
    assert_nothing_sent();
}

static void a_congested_port_holds_back_only_its_own_messages(void **state)
{
    (void)state;
    gateway_rig_send_map(&rig, THEIRS);
    send_to(THEIRS, 1);
    send_to(THEIRS + 1, 2);
    assert_int_equal(next_sent().length, 2);
    assert_nothing_sent();
    gateway_rig_send_map(&rig, 0);
    assert_int_equal(next_sent().length, 1);
}

static bool next_map_has_our_port(void)
{
    assert_int_equal(next_sent().flags, GW_FLAG_MAP);
    return gw_map_has(rig.connection->own_map, OURS);
}

static void our_port_is_congested_from_its_limit_down_to_half(void **state)
{
    (void)state;
    for (uint64_t sequence = 1; sequence <= 4; sequence++) {
        assert_nothing_sent();
        kernel_sends(sequence, 3000, 0);
    }
    assert_true(next_map_has_our_port());
    for (int i = 0; i < 3; i++) {
        assert_nothing_sent();
        rig_client_receive(&client, &rig);
    }
    assert_false(next_map_has_our_port());
}

static void an_endpoint_that_dies_frees_its_port_and_its_messages_are_not_replayed(void **state)
{
    (void)state;
    send_to(THEIRS, 1);
    next_sent();
    kernel_sends(1, 2 * BUFFER, 0);
    assert_true(next_map_has_our_port());
    rig_client_detach(&client, &rig);
    assert_false(next_map_has_our_port());
    assert_null(gw_client_find(&rig.gateway, &rig.route.local, OURS));
    rig_client_attach(&client, &rig, OURS, BUFFER);
    reconnect();
    assert_nothing_sent();
}

static void a_message_that_the_endpoint_cannot_hold_is_not_acknowledged(void **state)
{
    struct gw_client *attached = gw_client_find(&rig.gateway, &rig.route.local, OURS);

    (void)state;
    attached->relay.rings[RELAY_INCOMING].size = client.relay.rings[RELAY_INCOMING].size = 4096;
    kernel_sends(1, 3000, 0);
    kernel_sends(2, 3000, WIRE_ACK_REQUIRED);
    assert_false(gw_can_receive(rig.connection));
    assert_nothing_sent();
    rig_client_receive(&client, &rig);
    assert_true(gw_can_receive(rig.connection));
    assert_int_equal(next_sent().ack, 2);
    assert_int_equal(rig_client_receive(&client, &rig), 3000);
}

static void stale_pongs_never_count_flagged_or_not_and_are_acknowledged(void **state)
{
    (void)state;
    kernel_pongs(1, OURS, 0);
    send_to(GW_PING_PORT, 0);

    struct gw_header fence = next_sent();

    assert_int_not_equal(fence.source_port, OURS);
    assert_int_equal(next_sent().source_port, OURS);
    kernel_pongs(2, OURS, WIRE_RETRANSMITTED);
    kernel_pongs(3, OURS, WIRE_ACK_REQUIRED);
    assert_int_equal(next_sent().ack, 3);
    kernel_pongs(4, fence.source_port, 0);
    assert_int_equal(rig_client_receive(&client, &rig), -EAGAIN);
    reconnect();
    kernel_pongs(5, OURS, WIRE_RETRANSMITTED); /* ours, which a flap held up */
    assert_int_equal(rig_client_receive(&client, &rig), 0);
}

static void a_ping_gets_an_empty_pong_unless_its_port_is_congested(void **state)
{
    struct gw_header ping = {.sequence = 1, .length = 100, .source_port = THEIRS};

    (void)state;
    gateway_rig_send(&rig, ping, NULL);

    struct gw_header pong = next_sent();

    assert_int_equal(pong.destination_port, THEIRS);
    assert_int_equal(pong.length + pong.source_port, 0);
    gateway_rig_send_map(&rig, THEIRS);
    ping.sequence++;
    gateway_rig_send(&rig, ping, NULL);
    assert_nothing_sent();
}

static void past_the_give_up_time_the_endpoint_learns_which_messages_are_in_doubt(void **state)
{
    (void)state;
    send_to(THEIRS, 1);
    next_sent();
    send_to(THEIRS, 1);
    send_to(THEIRS, 1);
    gw_link_fail(rig.connection->link, URDS_REASON_TRANSFER, "cut");
    gateway_rig_run(&rig, 0);
    gateway_rig_run(&rig, 59 * SECOND);
    assert_int_equal(settled(), 0);
    gateway_rig_run(&rig, 2 * SECOND);
    assert_int_equal(next_event_of(URDS_EVENT_LINK_DOWN).was_up, 1);

    struct urds_event event = next_event_of(URDS_EVENT_UNDELIVERABLE);

    assert_memory_equal(&event.first_id, ((uint64_t[]){1, 3, 1, 2}), 4 * sizeof(uint64_t));
    assert_int_equal(settled(), 3);
}

static void a_transfer_that_is_cut_short_is_repeated_before_its_message_leaves(void **state)
{
    struct gw_fragment fragment;

    (void)state;
    rig_client_send(
        &client, &rig, THEIRS,
        (struct relay_envelope){
            .transfer = URDS_TRANSFER_READ, .transfer_length = 3, .key = 7, .request_id = 1});
    send_to(THEIRS, 5);
    for (int attempt = 0; attempt < 2; attempt++) {
        reconnect();
        assert_nothing_sent();
        assert_true(gw_next_transfer(rig.connection, &fragment));
        assert_int_equal(fragment.offset, 0);
    }
    gw_transfer_advance(rig.connection, (const uint8_t *)"abc", 3);
    assert_false(gw_next_transfer(rig.connection, &fragment));
    assert_memory_equal(client.relay.bounce, "abc", 3);
    assert_non_null(
        relay_ring_peek(&client.relay.rings[RELAY_NOTICES], sizeof(struct relay_notice)));
    assert_int_equal(next_sent().used_key, 7);
    assert_int_equal(next_sent().length, 5);
}

static void tcp_probes_behind_the_replay_and_never_sends_a_bare_acknowledgement(void **state)
{
    (void)state;
    assert_int_equal(next_sent().paths, 1);
    send_to(THEIRS, 7);
    send_to(THEIRS, 9);
    next_sent();
    next_sent();
    gw_stream_acknowledged(rig.connection, rig.connection->stream_position - 1);
    assert_int_equal(settled(), 1);
    reconnect();
    assert_int_equal(next_sent().length, 9);
    assert_int_equal(next_sent().source_port, KERNEL_PROBE_PORT);
    kernel_sends(1, 1, WIRE_ACK_REQUIRED);
    assert_nothing_sent();
    gateway_rig_send(&rig, (struct gw_header){.sequence = 2, .source_port = 1, .paths = 8}, NULL);
    assert_int_equal(next_sent().paths, 1);
}

#define OVER(setup, test) cmocka_unit_test_setup_teardown(test, setup, close_rig)

static void an_oracle_kernels_heartbeat_is_acknowledged_and_answered(void **state)
{
    (void)state;
    kernel_pongs(7, 0, GW_FLAG_HEARTBEAT_PING | WIRE_ACK_REQUIRED);

    struct gw_header answer = next_sent();

    assert_int_equal(answer.flags & ~WIRE_ACK_REQUIRED, GW_FLAG_HEARTBEAT_PONG);
    assert_int_equal(answer.source_port + answer.destination_port + answer.length, 0);
    assert_int_equal(answer.ack, 7);
    kernel_acks(answer.sequence);
    assert_false(gw_awaits_kernel(rig.connection) || rig.connection->pings_open);

    /* A pong is not answered, and neither counts as a ping or reaches an endpoint. */
    kernel_pongs(8, 0, GW_FLAG_HEARTBEAT_PONG);
    assert_nothing_sent();
    assert_int_equal(rig.gateway.counters[URDS_RECV_PING], 0);
    assert_int_equal(rig_client_receive(&client, &rig), -EAGAIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OVER(open_rc, only_a_flagged_old_number_is_a_duplicate_and_it_is_acknowledged),
        OVER(open_rc, what_was_not_acknowledged_goes_again_flagged_and_the_rest_does_not),
        OVER(open_rc, a_burst_that_congestion_cuts_short_still_asks_for_its_acknowledgement),
        OVER(open_rc, a_congested_port_holds_back_only_its_own_messages),
        OVER(open_rc, our_port_is_congested_from_its_limit_down_to_half),
        OVER(open_rc, an_endpoint_that_dies_frees_its_port_and_its_messages_are_not_replayed),
        OVER(open_rc, a_message_that_the_endpoint_cannot_hold_is_not_acknowledged),
        OVER(open_rc, stale_pongs_never_count_flagged_or_not_and_are_acknowledged),
        OVER(open_rc, a_ping_gets_an_empty_pong_unless_its_port_is_congested),
        OVER(open_rc, past_the_give_up_time_the_endpoint_learns_which_messages_are_in_doubt),
        OVER(open_rc, a_transfer_that_is_cut_short_is_repeated_before_its_message_leaves),
        OVER(open_tcp, tcp_probes_behind_the_replay_and_never_sends_a_bare_acknowledgement),
        cmocka_unit_test_setup_teardown(an_oracle_kernels_heartbeat_is_acknowledged_and_answered,
                                        open_rc, close_rig),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
