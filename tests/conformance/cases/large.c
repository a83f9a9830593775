/* Messages that are large enough for a rendezvous, on the transports that have one. A link uses it
 * only for what is sent after it has come up, so each case begins with an exchange. */
#include "tests/conformance/cases/cases.h"

#define LARGE 300000U

static void large_and_small_messages_keep_their_order(void **state)
{
    (void)state;
    const size_t lengths[] = {LARGE, 0, LARGE + 1, 20000, 64, 32768, 131072, 8, LARGE};
    struct urds_endpoint *a = open_default(), *b = open_default();
    exchange(a, b);
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < LENGTH_OF(lengths); i++)
            send_message(a, urds_local(b), i + round, lengths[i]);
        for (size_t i = 0; i < LENGTH_OF(lengths); i++)
            expect_message(b, i + round, lengths[i]);
    }
    assert_ok(urds_flush(a, NULL, PATIENCE));
    expect_nothing(b);
    assert_no_event(a, URDS_EVENT_LINK_DOWN);
}

static void a_borrowed_large_message_outlasts_later_ones_and_its_sender(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    const void *data;
    exchange(a, b);
    send_message(a, urds_local(b), 77, LARGE);
    await_readable(b);
    assert_int_equal(urds_recv_borrow(b, NULL, &data), LARGE);
    assert_int_equal((uintptr_t)data % 8, 0);
    for (uint64_t n = 0; n < 3; n++) {
        assert_ok(urds_flush(a, NULL, PATIENCE));
        send_message(a, urds_local(b), n, LARGE);
    }
    assert_ok(urds_flush(a, NULL, PATIENCE));
    assert_ok(close_endpoint(a));
    assert_true(is_message(data, 77, LARGE));
    for (uint64_t n = 0; n < 3; n++)
        expect_message(b, n, LARGE);
}

static void large_messages_arrive_once_through_resets(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    for (uint64_t first = 0; first < 12; first += 3) {
        exchange(a, b);
        for (uint64_t n = first; n < first + 3; n++)
            send_message(a, urds_local(b), n, LARGE);
        if (first >= 6)
            await_readable(b);
        reset_if_possible(first % 2 ? a : b);
        for (uint64_t n = first; n < first + 3; n++)
            expect_message(b, n, LARGE);
    }
    assert_ok(urds_flush(a, NULL, PATIENCE));
    expect_nothing(b);
}

CASE_GROUP(large, CASE(large_and_small_messages_keep_their_order),
           CASE(a_borrowed_large_message_outlasts_later_ones_and_its_sender),
           CASE(large_messages_arrive_once_through_resets));
