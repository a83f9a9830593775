#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "common/measure/pace.h"
#include "common/measure/payload.h"
#include "common/measure/tracker.h"

#define TIMEOUT 1000
#define HISTORY 1024

struct ping {
    uint64_t sequence;
    uint32_t length;
    uint8_t bytes[64];
};

static struct tracker tracker;

static void begin(uint32_t size)
{
    tracker_free(&tracker);
    assert_int_equal(tracker_init(&tracker, (struct probe_format){.size = size}, HISTORY), 0);
}

static struct ping send_at(int64_t now)
{
    struct ping ping = {.sequence = tracker.counts.sent + 1,
                        .length = tracker_next_length(&tracker)};
    payload_fill(ping.bytes, ping.length, ping.sequence);
    tracker_sent(&tracker, now, now + TIMEOUT);
    return ping;
}

static struct probe_reply echo_at(const struct ping *ping, int64_t now)
{
    return tracker_reply(&tracker, ping->bytes, ping->length, now);
}

static void pings_are_empty_unless_one_could_be_taken_for_another(void **state)
{
    (void)state;
    begin(0);
    struct ping first = send_at(0), second = send_at(10);
    assert_int_equal(first.length, 0);
    assert_int_equal(second.length, PAYLOAD_TAG_BYTES);
    assert_int_equal(echo_at(&second, 15).rtt_ns, 5);
    assert_int_equal(send_at(20).length, 0);
}

/* The responder swallows pings at random, and is slow at random. */
static void run_lossy_schedule(long seed, uint32_t size)
{
    enum {
        STEPS = 400
    };
    static struct ping travelling[STEPS];
    size_t head = 0, tail = 0;
    srand48(seed);
    begin(size);
    for (int64_t now = 0; now < STEPS * 100; now += 100) {
        while (tracker_next_deadline(&tracker) <= now)
            tracker_expire(&tracker);
        if (lrand48() % 2) {
            travelling[tail] = send_at(now);
            tail += lrand48() % 4 != 0;
        } else if (head < tail) {
            struct probe_reply reply = echo_at(&travelling[head], now);
            if (reply.sequence != travelling[head++].sequence || reply.kind > REPLY_LATE)
                fail_msg("seed %ld: a reply went to the wrong ping", seed);
        }
    }
    while (tracker.counts.waiting)
        tracker_expire(&tracker);
    assert_int_equal(tracker.counts.received, head);
    assert_int_equal(probes_lost(&tracker.counts), tracker.counts.sent - head);
}

static void no_reply_is_credited_to_the_wrong_ping(void **state)
{
    (void)state;
    for (long seed = 0; seed < 300; seed++)
        run_lossy_schedule(seed, (uint32_t)seed % 12);
}

static void a_late_reply_is_no_longer_lost(void **state)
{
    (void)state;
    begin(0);
    struct ping ping = send_at(0);
    assert_int_equal(tracker_expire(&tracker), 1);
    assert_int_equal(probes_lost(&tracker.counts), 1);
    assert_int_equal(echo_at(&ping, 5000).kind, REPLY_LATE);
    assert_int_equal(probes_lost(&tracker.counts), 0);
    assert_int_equal(echo_at(&ping, 5001).kind, REPLY_DUPLICATE);
    assert_int_equal(tracker.counts.received, 1);
}

static void any_flipped_bit_or_changed_length_is_corrupt(void **state)
{
    (void)state;
    const uint32_t sizes[] = {1, 7, 8, 21};
    for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
        for (uint32_t bit = 0; bit <= 8 * sizes[i]; bit++) {
            begin(sizes[i]);
            struct ping ping = send_at(0);
            send_at(1);
            if (bit < 8 * sizes[i])
                ping.bytes[bit / 8] ^= 1U << bit % 8;
            else
                ping.length--;
            assert_int_equal(echo_at(&ping, 2).kind, REPLY_CORRUPT);
            assert_int_equal(tracker.counts.received, 0);
        }
    }
}

static void a_ping_that_has_left_the_history_stays_lost(void **state)
{
    (void)state;
    begin(8);
    struct ping first = send_at(0);
    for (unsigned i = 0; i < HISTORY; i++) {
        struct ping ping = send_at(1);
        assert_int_equal(echo_at(&ping, 2).kind, REPLY_IN_TIME);
    }
    assert_int_equal(echo_at(&first, 3).kind, REPLY_FORGOTTEN);
    assert_int_equal(tracker.counts.waiting, 0);
    assert_int_equal(probes_lost(&tracker.counts), 1);
}

static void connecting_is_not_part_of_the_round_trip(void **state)
{
    (void)state;
    begin(0);
    struct ping ping = send_at(0);
    tracker_restart_clocks(&tracker, 700);
    assert_int_equal(echo_at(&ping, 710).rtt_ns, 10);
}

static void a_silent_peer_does_not_stretch_the_schedule(void **state)
{
    (void)state;
    enum {
        COUNT = 20,
        WINDOW = 8
    };
    struct pace pace = {.interval_ns = 100 * NS_PER_MS, .timeout_ns = 2 * NS_PER_S};
    int64_t deadlines[COUNT];
    for (int i = 0; i < COUNT; i++) {
        pace.silent = i >= WINDOW;
        deadlines[i] = pace_sent(&pace, pace.silent ? deadlines[i - WINDOW] : pace.due_ns);
    }
    assert_int_equal(deadlines[COUNT - 1], 3900 * NS_PER_MS);
}

static void a_held_ping_to_a_live_peer_gets_its_whole_timeout(void **state)
{
    (void)state;
    struct pace pace = {.interval_ns = NS_PER_US, .timeout_ns = 2 * NS_PER_S};
    assert_int_equal(pace_sent(&pace, 60 * NS_PER_S), 62 * NS_PER_S);
    assert_int_equal(pace.due_ns, 60 * NS_PER_S + NS_PER_US);
}

static void a_kernels_empty_pongs_answer_the_pings_that_can_be_answered_in_order(void **state)
{
    struct tracker kernel;

    (void)state;
    tracker_init(&kernel, (struct probe_format){.size = 100, .replies_are_empty = true}, HISTORY);
    tracker_sent(&kernel, 0, 10);
    tracker_send_failed(&kernel);
    tracker_sent(&kernel, 1, 11);
    tracker_sent(&kernel, 2, 12);
    tracker_undeliverable(&kernel, 1);
    assert_int_equal(tracker_reply(&kernel, "", 0, 5).sequence, 3);
    assert_int_equal(tracker_reply(&kernel, "", 0, 13).kind, REPLY_LATE);
    assert_int_equal(tracker_reply(&kernel, "", 0, 14).kind, REPLY_CORRUPT);
    assert_int_equal(kernel.counts.received, 2);
    tracker_free(&kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernels_empty_pongs_answer_the_pings_that_can_be_answered_in_order),
        cmocka_unit_test(pings_are_empty_unless_one_could_be_taken_for_another),
        cmocka_unit_test(no_reply_is_credited_to_the_wrong_ping),
        cmocka_unit_test(a_late_reply_is_no_longer_lost),
        cmocka_unit_test(any_flipped_bit_or_changed_length_is_corrupt),
        cmocka_unit_test(a_ping_that_has_left_the_history_stays_lost),
        cmocka_unit_test(connecting_is_not_part_of_the_round_trip),
        cmocka_unit_test(a_silent_peer_does_not_stretch_the_schedule),
        cmocka_unit_test(a_held_ping_to_a_live_peer_gets_its_whole_timeout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
