/* What transport.h asks of every transport, checked on shm and on tcp. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "rds/transport/shm/shm.h"
#include "rds/transport/tcp/tcp.h"
#include "tests/transport/rig.h"

#define BATCH 16

static transport_open_fn *open_transport;
static struct rig *a, *b;
static struct rig_link *out; /* from a to b */

static int begin(void **state)
{
    (void)state;
    a = rig_open(open_transport);
    b = rig_open(open_transport);
    out = rig_connect(a, b);
    return 0;
}

static int end(void **state)
{
    (void)state;
    rig_close(a);
    rig_close(b);
    return 0;
}

static uint32_t length_of(uint32_t number)
{
    uint32_t random = number * 0x9e3779b1U >> 8;
    return FRAME_MIN + random / 8 % (random % 8 ? 150 : FRAME_MAX - FRAME_MIN + 1);
}

/* Polls both ends once. Returns the number of the next frame. */
static uint32_t receive_some(uint32_t next, unsigned max)
{
    struct frame frames[BATCH];
    assert_int_equal(rig_poll(a, frames, BATCH), 0);
    unsigned count = rig_poll(b, frames, max);
    for (unsigned i = 0; i < count; i++, next++)
        assert_true(rig_frame_is(&frames[i], next, length_of(next)));
    return next;
}

static uint32_t send_until_full(uint32_t next)
{
    int result;
    while ((result = rig_send(out, next, length_of(next))) == 0)
        next++;
    assert_int_equal(result, -EAGAIN);
    return next;
}

static void frames_arrive_whole_and_in_order_on_any_schedule(void **state)
{
    (void)state;
    unsigned seed = 1;
    uint32_t sent = 0, received = 0;
    for (uint64_t step = 1; step <= 3000; step++) {
        int burst = step % 500 == 0 ? 1000 : rand_r(&seed) % 4;
        while (burst-- && rig_send(out, sent, length_of(sent)) == 0)
            sent++;
        received = receive_some(received, (unsigned)rand_r(&seed) % BATCH);
        if (rand_r(&seed) % 8 == 0) {
            receive_some(received, 0);
            a->transport->ops->tick(a->transport, step * SECOND);
            b->transport->ops->tick(b->transport, step * SECOND);
        }
    }
    RIG_UNTIL(b, (received = receive_some(received, BATCH)) == sent);
    assert_int_equal(out->failure | rig_newest(b)->failure, URDS_REASON_NONE);
}

static void frames_sent_before_a_close_arrive_even_from_a_full_link(void **state)
{
    (void)state;
    uint32_t sent = send_until_full(0), received = 0;
    assert_int_equal(rig_send(rig_newest(b), 0, FRAME_MIN), 0); /* never read */
    rig_drop(out);
    rig_send(rig_newest(b), 1, FRAME_MIN);
    RIG_UNTIL(b, (rig_run(a), received = receive_some(received, BATCH)) == sent);
    RIG_UNTIL(b, (rig_run(a), receive_some(received, BATCH), rig_newest(b)->failure));
    assert_int_equal(rig_newest(b)->failure, URDS_REASON_DISCONNECTED);
}

static void a_pinned_frame_outlasts_traffic_and_its_link(void **state)
{
    (void)state;
    struct frame pinned;
    assert_int_equal(rig_send(out, 0, 1000), 0);
    RIG_UNTIL(b, rig_poll(b, &pinned, 1) == 1);
    b->transport->ops->pin(b->transport, &pinned);
    uint32_t sent = 1, received = 1;
    for (int round = 0; round < 3; round++) {
        sent = send_until_full(sent);
        RIG_UNTIL(b, (received = receive_some(received, BATCH)) == sent);
        receive_some(received, 0);
    }
    rig_drop_all(b);
    out = rig_connect(a, b);
    sent = send_until_full(sent);
    RIG_UNTIL(b, (received = receive_some(received, BATCH)) == sent);
    assert_true(rig_frame_is(&pinned, 0, 1000));
    b->transport->ops->unpin(b->transport);
}

static void busy_links_take_turns(void **state)
{
    (void)state;
    enum {
        LINKS = 40,
        EACH = 320
    };
    for (int i = 1; i < LINKS; i++)
        rig_connect(a, b);
    for (int i = 0; i < LINKS; i++) {
        struct link *link = a->links[i].link;
        for (int n = 0; n < EACH; n++)
            assert_int_equal(
                a->transport->ops->batch_add(link, (char[FRAME_MIN]){0}, FRAME_MIN, NULL, 0), 0);
        a->transport->ops->batch_send(link);
    }
    unsigned served[LINKS] = {0};
    for (unsigned total = 0; total < LINKS * EACH / 2;) {
        struct frame frames[BATCH];
        unsigned count = rig_poll(b, frames, BATCH);
        assert_true(count > 0);
        for (unsigned i = 0; i < count; i++, total++)
            served[(struct rig_link *)frames[i].link->peer - b->links]++;
    }
    for (int i = 0; i < LINKS; i++)
        assert_in_range(served[i], EACH / 2 - BATCH, EACH / 2 + BATCH);
}

enum {
    RACE_FRAMES = 60000
};
static _Atomic uint32_t race_received;

/* It pauses until the reader has caught up, so a lost wake-up is not hidden by a later frame.
 * Bursts are long enough for a ring to be polled, and some fill the link. */
static void *run_writer(void *unused)
{
    struct frame frame;
    unsigned seed = 2;
    for (uint32_t sent = 0; sent < RACE_FRAMES;) {
        if (rig_send(out, sent, length_of(sent)) < 0) {
            a->transport->ops->arm(a->transport);
            rig_poll(a, &frame, 1);
            while (rig_send(out, sent, length_of(sent)) < 0) {
                REQUIRE(rig_wakes(a, 30000));
                a->transport->ops->arm(a->transport);
                rig_poll(a, &frame, 1);
                rig_poll(a, &frame, 1);
            }
        }
        sent++;
        if (rand_r(&seed) % 600 == 0)
            RIG_UNTIL(
                a, (rig_wakes(a, 0), rig_poll(a, &frame, 1), sched_yield(), race_received == sent));
    }
    RIG_UNTIL(a, (rig_poll(a, &frame, 1), sched_yield(), race_received == RACE_FRAMES));
    return unused;
}

static void no_wake_up_is_lost_between_two_threads(void **state)
{
    (void)state;
    pthread_t writer;
    race_received = 0;
    assert_int_equal(pthread_create(&writer, NULL, run_writer, NULL), 0);
    for (bool armed = false; race_received < RACE_FRAMES;) {
        struct frame frames[BATCH];
        unsigned count = rig_poll(b, frames, BATCH);
        for (unsigned i = 0; i < count; i++, race_received++)
            REQUIRE(rig_frame_is(&frames[i], race_received, length_of(race_received)));
        if (count == 0 && armed)
            REQUIRE(rig_wakes(b, 30000));
        armed = count == 0 && !armed;
        if (armed)
            b->transport->ops->arm(b->transport);
    }
    assert_int_equal(pthread_join(writer, NULL), 0);
}

static void room_wakes_an_armed_writer(void **state)
{
    (void)state;
    uint32_t sent = send_until_full(0), received = 0;
    struct frame frame;
    rig_wakes(a, 0);
    a->transport->ops->arm(a->transport);
    assert_int_equal(rig_poll(a, &frame, 1), 0);
    while (!rig_wakes(a, received < sent ? 0 : 30000)) {
        assert_true(received < sent);
        received += rig_poll(b, &frame, 1);
    }
    RIG_UNTIL(
        b, (received = receive_some(received, BATCH), rig_send(out, sent, length_of(sent)) == 0));
}

static void a_dial_to_nobody_says_so(void **state)
{
    (void)state;
    struct rig *gone = rig_open(open_transport);
    struct urds_addr address = gone->address;
    rig_close(gone);
    struct rig_link *link = rig_dial(a, &address, &(struct hello_bytes){{0}});
    RIG_UNTIL(a, link->failure);
    assert_int_equal(link->failure, URDS_REASON_NO_LISTENER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(frames_arrive_whole_and_in_order_on_any_schedule, begin,
                                        end),
        cmocka_unit_test_setup_teardown(frames_sent_before_a_close_arrive_even_from_a_full_link,
                                        begin, end),
        cmocka_unit_test_setup_teardown(a_pinned_frame_outlasts_traffic_and_its_link, begin, end),
        cmocka_unit_test_setup_teardown(busy_links_take_turns, begin, end),
        cmocka_unit_test_setup_teardown(no_wake_up_is_lost_between_two_threads, begin, end),
        cmocka_unit_test_setup_teardown(room_wakes_an_armed_writer, begin, end),
        cmocka_unit_test_setup_teardown(a_dial_to_nobody_says_so, begin, end),
    };
    open_transport = shm_transport_open;
    int failed = cmocka_run_group_tests_name("shm", tests, NULL, NULL);
    open_transport = tcp_open;
    return failed + cmocka_run_group_tests_name("tcp", tests, NULL, NULL);
}
