/* The zero-copy calls: reserve and commit, borrow and release. */
#include "tests/conformance/cases/cases.h"

static void *reserve(struct urds_endpoint *from, struct urds_endpoint *to, size_t length)
{
    void *room;
    int result;
    while ((result = urds_send_reserve(from, urds_local(to), length, &room)) == -EAGAIN)
        assert_int_equal(urds_wait(from, URDS_WRITABLE, PATIENCE), URDS_WRITABLE);
    assert_ok(result);
    return room;
}

static const void *borrow(struct urds_endpoint *endpoint, uint64_t number, size_t length)
{
    const void *data;
    await_readable(endpoint);
    assert_int_equal(urds_recv_borrow(endpoint, NULL, &data), length);
    assert_int_equal((uintptr_t)data % 8, 0);
    assert_true(is_message(data, number, length));
    return data;
}

/* The message comes while its reader is calling, so that it is borrowed where it arrived. */
static const void *send_and_borrow(struct urds_endpoint *from, struct urds_endpoint *to)
{
    exchange(from, to);
    send_message(from, urds_local(to), 77, 1000);
    return borrow(to, 77, 1000);
}

static void a_reservation_sends_what_was_committed(void **state)
{
    (void)state;
    const size_t sizes[][2] = {{0, 0},
                               {64, 64},
                               {100, 0},
                               {FRAME_PAYLOAD, FRAME_PAYLOAD},
                               {FRAME_PAYLOAD + 1, FRAME_PAYLOAD + 1},
                               {100000, 5},
                               {100000, 99999},
                               {max_message(), max_message()}};
    struct urds_endpoint *a = open_default(), *b = open_default();
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        fill_message(reserve(a, b, sizes[i][0]), i, sizes[i][0]);
        assert_ok(urds_send_commit(a, sizes[i][1], 0));
        assert_int_equal(urds_last_id(a), i + 1);
        expect_message(b, i, sizes[i][1]);
    }
}

static void a_commit_needs_a_reservation_that_covers_it(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    assert_true(urds_send_commit(a, 0, 0) < 0);
    reserve(a, b, 10);
    assert_true(urds_send_commit(a, 11, 0) < 0);
    reserve(a, b, 10);
    send_message(a, urds_local(b), 1, 30);
    assert_true(urds_send_commit(a, 10, 0) < 0);
    reserve(a, b, 10);
    assert_ok(urds_flush(a, NULL, PATIENCE));
    assert_int_equal(urds_cancel(a, urds_local(b)), 0);
    assert_true(urds_send_commit(a, 10, 0) < 0);
    expect_message(b, 1, 30);
    expect_nothing(b);
}

static void a_reservation_outlasts_other_traffic_and_a_pause(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    struct urds_endpoint *c = open_default();
    exchange(a, b);
    send_message(a, urds_local(b), 0, 500);
    void *room = reserve(a, b, 3000);
    fill_message(room, 1, 3000);
    expect_message(b, 0, 500);
    stream_finish(&(struct stream){.from = a, .to = c, .count = 100, .max_length = 9000});
    reset_if_possible(b);
    pause_ms(300);
    assert_ok(urds_send_commit(a, 3000, 0));
    expect_message(b, 1, 3000);
}

static void borrowed_messages_are_whole_aligned_and_in_order(void **state)
{
    (void)state;
    for (uint32_t flags = 0; flags <= URDS_OPEN_PACK; flags += URDS_OPEN_PACK) {
        struct stream stream = {.from = open_with((struct urds_attr){.flags = flags}),
                                .to = open_default(),
                                .max_length = 20000};
        for (uint64_t first = 0; first < 400; first += 20) {
            for (uint64_t n = first; n < first + 20; n++)
                assert_ok(try_send(stream.from, urds_local(stream.to), n, stream_length(&stream, n),
                                   n < first + 19 ? URDS_MORE : 0));
            for (uint64_t n = first; n < first + 20; n++)
                borrow(stream.to, n, stream_length(&stream, n));
        }
        const void *data;
        assert_int_equal(urds_recv_borrow(stream.to, NULL, &data), -EAGAIN);
    }
}

static void a_borrowed_message_can_be_sent_on(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    const void *data = send_and_borrow(a, b);
    for (int i = 0; i < 100; i++)
        assert_ok(urds_send(b, urds_local(a), data, 1000, 0));
    assert_ok(urds_recv_release(b));
    for (int i = 0; i < 100; i++)
        expect_message(a, 77, 1000);
}

static void a_borrowed_message_survives_a_reset_and_the_senders_close(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    const void *data = send_and_borrow(a, b);
    reset_if_possible(b);
    for (uint64_t n = 0; n < 100; n++)
        send_message(a, urds_local(b), n, 4000);
    assert_ok(urds_flush(a, NULL, PATIENCE));
    assert_ok(close_endpoint(a));
    pause_ms(100);
    assert_true(is_message(data, 77, 1000));
    for (uint64_t n = 0; n < 100; n++)
        expect_message(b, n, 4000);
}

static void a_borrowed_message_survives_a_long_pause_under_traffic_and_kills_no_link(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.keepalive_ms = QUICK_KEEPALIVE_MS}),
                         *b = open_with((struct urds_attr){.keepalive_ms = QUICK_KEEPALIVE_MS});
    const void *data = send_and_borrow(a, b);
    for (uint64_t n = 0; n < 200; n++)
        send_message(a, urds_local(b), n, 4000);
    pause_ms(LONG_PAUSE_MS);
    assert_true(is_message(data, 77, 1000));
    assert_ok(urds_recv_release(b));
    for (uint64_t n = 0; n < 200; n++)
        expect_message(b, n, 4000);
    assert_no_event(a, URDS_EVENT_LINK_DOWN);
    assert_no_event(b, URDS_EVENT_LINK_DOWN);
}

static void an_endpoint_closes_with_a_borrowed_message_and_a_reservation_open(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    send_and_borrow(a, b);
    reserve(b, a, 100000);
    assert_ok(close_endpoint(b));
    if (!has_kernel_peers())
        assert_int_equal(await_event(a, URDS_EVENT_LINK_DOWN).reason, URDS_REASON_CLOSED);
    expect_nothing(a);
}

CASE_GROUP(zero_copy, CASE(a_reservation_sends_what_was_committed),
           CASE(a_commit_needs_a_reservation_that_covers_it),
           CASE(a_reservation_outlasts_other_traffic_and_a_pause),
           CASE(borrowed_messages_are_whole_aligned_and_in_order),
           CASE(a_borrowed_message_can_be_sent_on),
           CASE(a_borrowed_message_survives_a_reset_and_the_senders_close),
           CASE(a_borrowed_message_survives_a_long_pause_under_traffic_and_kills_no_link),
           CASE(an_endpoint_closes_with_a_borrowed_message_and_a_reservation_open));
