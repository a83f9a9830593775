/* Holding senders back, flushing and cancelling. */
#include "tests/conformance/cases/cases.h"

#define SMALL_BUFFER (64U << 10)

/* Sends until the link says that the receiver is not reading. Returns how many were sent. */
static uint64_t congest(struct urds_endpoint *from, struct urds_endpoint *to, size_t length)
{
    uint64_t sent = 0;
    eventually((sent = send_until_full(from, urds_local(to), sent, length),
                link_to(from, urds_local(to)).state == URDS_LINK_CONGESTED));
    return sent;
}

static void a_slow_receiver_holds_back_only_its_senders_and_is_never_dead(void **state)
{
    (void)state;
    struct urds_attr attr = {.send_buffer = SMALL_BUFFER,
                             .receive_buffer = SMALL_BUFFER,
                             .keepalive_ms = QUICK_KEEPALIVE_MS,
                             .give_up_ms = 500};
    struct urds_endpoint *a = open_with(attr), *slow = open_with(attr), *other = open_default();
    uint64_t sent = congest(a, slow, 4000);
    stream_finish(&(struct stream){.from = a, .to = other, .count = 200, .max_length = 20000});
    send_message(slow, urds_local(a), 5, 100);
    expect_message(a, 5, 100);
    pause_ms(LONG_PAUSE_MS);
    assert_int_equal(link_to(a, urds_local(slow)).state, URDS_LINK_CONGESTED);
    assert_true(counter(a, URDS_CONG_SEND_BLOCKED) > 0);
    assert_true(counter(a, URDS_SEND_QUEUE_FULL) > 0);
    for (uint64_t n = 0; n < sent; n++)
        expect_message(slow, n, 4000);
    assert_ok(urds_flush(a, NULL, PATIENCE));
    eventually(link_to(a, urds_local(slow)).state == URDS_LINK_UP);
    assert_int_equal(counter(a, URDS_CONN_RESET), 0);
    assert_int_equal(counter(a, URDS_SEND_UNDELIVERABLE), 0);
}

static void empty_messages_also_fill_a_receiver(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.send_buffer = 4096}),
                         *b = open_with((struct urds_attr){.receive_buffer = 4096});
    uint64_t sent = congest(a, b, 0);
    for (uint64_t n = 0; n < sent; n++)
        expect_message(b, n, 0);
    expect_nothing(b);
}

static void a_congested_link_loses_nothing_in_a_reset(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.send_buffer = SMALL_BUFFER}),
                         *b = open_with((struct urds_attr){.receive_buffer = SMALL_BUFFER});
    uint64_t sent = congest(a, b, 20000);
    assert_int_equal(urds_reset(a, NULL), 1);
    eventually(counter(a, URDS_CONN_ESTABLISHED) >= 2);
    for (uint64_t n = 0; n < sent; n++)
        expect_message(b, n, 20000);
    expect_nothing(b);
}

static void a_message_larger_than_both_buffers_still_passes(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.send_buffer = SMALL_BUFFER}),
                         *b = open_with((struct urds_attr){.receive_buffer = SMALL_BUFFER});
    for (uint64_t n = 0; n < 2; n++) {
        send_message(a, urds_local(b), n, 1 << 20);
        expect_message(b, n, 1 << 20);
    }
}

static void the_smallest_receive_queue_serves_several_senders(void **state)
{
    (void)state;
    struct urds_endpoint *receiver = open_with((struct urds_attr){.receive_frames = 16});
    for (int i = 0; i < 4; i++)
        stream_finish(&(struct stream){
            .from = open_default(), .to = receiver, .count = 60, .max_length = 100000});
}

static void room_after_a_full_buffer_is_reported_once(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.send_buffer = SMALL_BUFFER});
    struct urds_addr late = vacant_address();
    uint64_t sent = send_until_full(a, &late, 0, 1000);
    assert_in_range(sent, SMALL_BUFFER / 2000, SMALL_BUFFER / 1000 + 1);
    assert_int_equal(urds_last_id(a), sent);
    assert_int_equal(urds_wait(a, URDS_WRITABLE, 20 * MS), 0);
    open_with((struct urds_attr){.local = late});
    assert_int_equal(urds_wait(a, URDS_WRITABLE, PATIENCE), URDS_WRITABLE);
    assert_int_equal(urds_wait(a, URDS_WRITABLE, 0), 0);
    assert_ok(try_send(a, &late, sent, 1000, 0));
}

static void a_flush_waits_for_arrival_and_not_for_reading(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    assert_ok(urds_flush(a, NULL, 0));
    assert_ok(urds_flush(a, urds_local(b), 0));
    for (uint64_t n = 0; n < 50; n++)
        send_message(a, urds_local(b), n, 10000);
    assert_ok(urds_flush(a, urds_local(b), PATIENCE));
    if (target.kernel_peers) /* over TCP, a flush means only that the peer's TCP stack has them */
        eventually(counter(b, URDS_RECV_QUEUED) == 50);
    assert_int_equal(counter(b, URDS_RECV_QUEUED), 50);
    struct urds_link_info link = link_to(a, urds_local(b));
    assert_int_equal(link.queued + link.unacknowledged, 0);
    assert_int_equal(link.sent_bytes, 500000);
}

static void an_absent_peer_holds_up_only_its_own_flush(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    struct urds_addr absent = unreachable_address();
    send_message(a, &absent, 0, 10);
    exchange(a, b);
    assert_int_equal(urds_flush(a, &absent, 20 * MS), -ETIMEDOUT);
    assert_int_equal(urds_flush(a, NULL, 20 * MS), -ETIMEDOUT);
    assert_int_equal(link_to(a, &absent).queued, 1);
    assert_int_equal(urds_cancel(a, &absent), 1);
    assert_ok(urds_flush(a, NULL, 0));
}

static void cancelled_messages_never_arrive_and_later_ones_do(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default();
    struct urds_addr late = vacant_address();
    assert_int_equal(urds_cancel(a, &late), 0);
    for (uint64_t n = 0; n < 10; n++)
        send_message(a, &late, n, n * 3000);
    assert_int_equal(urds_cancel(a, &late), 10);
    send_message(a, &late, 10, 10);
    struct urds_endpoint *b = open_with((struct urds_attr){.local = late});
    expect_message(b, 10, 10);
    expect_nothing(b);
}

static void a_cancel_on_a_live_link_takes_only_the_newest_messages(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(),
                         *b = open_with((struct urds_attr){.receive_buffer = SMALL_BUFFER});
    uint64_t sent = congest(a, b, 100000);
    sent = send_until_full(a, urds_local(b), sent, 100000);
    int cancelled = urds_cancel(a, urds_local(b));
    assert_in_range(cancelled, 1, sent - 1);
    for (uint64_t n = 0; n < sent - (uint64_t)cancelled; n++)
        expect_message(b, n, 100000);
    exchange(a, b);
    assert_int_equal(counter(a, URDS_CONN_RESET), 0);
}

CASE_GROUP(flow, CASE(a_slow_receiver_holds_back_only_its_senders_and_is_never_dead),
           CASE(empty_messages_also_fill_a_receiver),
           CASE(a_congested_link_loses_nothing_in_a_reset),
           CASE(a_message_larger_than_both_buffers_still_passes),
           CASE(the_smallest_receive_queue_serves_several_senders),
           CASE(room_after_a_full_buffer_is_reported_once),
           CASE(a_flush_waits_for_arrival_and_not_for_reading),
           CASE(an_absent_peer_holds_up_only_its_own_flush),
           CASE(cancelled_messages_never_arrive_and_later_ones_do),
           CASE(a_cancel_on_a_live_link_takes_only_the_newest_messages));
