/* Waiting, waking, threads, and progress while nobody calls. */
#include <poll.h>
#include <pthread.h>

#include "tests/conformance/cases/cases.h"

#define ROUNDS 300

struct echo {
    struct urds_endpoint *endpoint;
    int rounds, done;
};

/* cmocka's assertions belong to the main thread, so this only counts. */
static void *run_echo(void *argument)
{
    struct echo *echo = argument;
    for (; echo->done < echo->rounds; echo->done++) {
        char data[256];
        struct urds_addr from;
        if (urds_wait(echo->endpoint, URDS_READABLE, PATIENCE) != URDS_READABLE)
            break;
        ssize_t length = urds_recv(echo->endpoint, &from, data, sizeof(data));
        if (length < 0 || urds_send(echo->endpoint, &from, data, (size_t)length, 0) < 0)
            break;
    }
    return NULL;
}

/* With probes a minute apart, nothing would hide a lost wake-up. */
static struct urds_endpoint *open_unprobed(enum urds_wait_mode mode)
{
    return open_with((struct urds_attr){.wait_mode = mode, .keepalive_ms = 60000});
}

static void ping_pong(enum urds_wait_mode mode, int rounds)
{
    static struct echo echo;
    echo = (struct echo){.endpoint = open_unprobed(mode), .rounds = rounds};
    struct urds_addr to = *urds_local(echo.endpoint);
    struct urds_endpoint *a = open_unprobed(mode);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_echo, &echo), 0);
    for (int n = 0; n < rounds; n++) {
        send_message(a, &to, (uint64_t)n, 64);
        expect_message(a, (uint64_t)n, 64);
    }
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(echo.done, rounds);
    exchange(a, echo.endpoint); /* an endpoint may pass from one thread to another */
}

static bool becomes_readable(struct urds_endpoint *endpoint, int64_t timeout_ns)
{
    struct pollfd descriptor = {.fd = urds_fd(endpoint), .events = POLLIN};
    return poll(&descriptor, 1, (int)(timeout_ns / MS)) == 1;
}

static void await_by_descriptor(struct urds_endpoint *endpoint, unsigned wanted)
{
    int64_t give_up = now_ns() + PATIENCE;
    int result;
    while ((result = urds_arm(endpoint, wanted)) == 0)
        assert_true(becomes_readable(endpoint, PATIENCE) && now_ns() < give_up);
    assert_int_equal(result, wanted);
}

static void *interrupt_soon(void *endpoint)
{
    pause_ms(30);
    urds_interrupt(endpoint);
    return NULL;
}

static void two_threads_talk_in_every_wait_mode(void **state)
{
    (void)state;
    ping_pong(URDS_WAIT_AUTO, ROUNDS);
    ping_pong(URDS_WAIT_SLEEP, ROUNDS);
    ping_pong(URDS_WAIT_SPIN, 20); /* on one processor, each round takes a time slice */
}

static void a_wait_lasts_its_timeout_and_reports_only_what_is_wanted(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    int64_t start = now_ns();
    assert_int_equal(urds_wait(b, URDS_READABLE | URDS_WRITABLE | URDS_EVENT, 30 * MS), 0);
    assert_true(now_ns() - start >= 30 * MS);
    send_message(a, urds_local(b), 0, 8);
    assert_int_equal(urds_wait(b, URDS_READABLE, -1), URDS_READABLE);
    assert_int_equal(urds_wait(b, URDS_WRITABLE, 5 * MS), 0);
    if (has_kernel_peers()) { /* the event of the new link may come later */
        send_message(b, urds_local(a), 1, 8);
        assert_int_equal(urds_wait(b, URDS_EVENT, PATIENCE), URDS_EVENT);
    }
    assert_int_equal(urds_wait(b, URDS_READABLE | URDS_EVENT, 0), URDS_READABLE | URDS_EVENT);
}

static void the_descriptor_wakes_a_poll_loop(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_unprobed(URDS_WAIT_AUTO), *b = open_unprobed(URDS_WAIT_AUTO);
    for (uint64_t n = 0; n < 40; n++) {
        size_t length = n % 8 == 7 ? 300000 : 64;
        assert_int_equal(urds_arm(b, URDS_READABLE), 0);
        if (n % 10 == 9)
            pause_ms(120); /* long enough for the library to take the endpoint over */
        send_message(a, urds_local(b), n, length);
        if (n % 20 == 19)
            pause_ms(120);
        assert_true(becomes_readable(b, PATIENCE));
        await_by_descriptor(b, URDS_READABLE);
        expect_message(b, n, length);
    }
}

static void the_descriptor_wakes_for_room_and_for_events(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.send_buffer = 65536});
    struct urds_addr late = vacant_address();
    send_until_full(a, &late, 0, 1000);
    await_by_descriptor(a, URDS_EVENT);
    assert_int_equal(urds_arm(a, URDS_WRITABLE), 0);
    open_with((struct urds_attr){.local = late});
    await_by_descriptor(a, URDS_WRITABLE);
}

static void the_descriptor_of_a_quiet_endpoint_goes_quiet(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_unprobed(URDS_WAIT_AUTO), *b = open_unprobed(URDS_WAIT_AUTO);
    exchange(a, b);
    eventually(urds_arm(b, URDS_READABLE) == 0 && !becomes_readable(b, 50 * MS));
}

static void an_interrupt_ends_the_current_or_next_wait_once(void **state)
{
    (void)state;
    struct urds_addr absent = unreachable_address();
    for (uint32_t mode = URDS_WAIT_AUTO; mode <= URDS_WAIT_SLEEP; mode++) {
        struct urds_endpoint *a = open_with((struct urds_attr){.wait_mode = mode, .linger_ms = 1});
        urds_interrupt(a);
        assert_int_equal(urds_wait(a, URDS_READABLE, PATIENCE), -EINTR);
        assert_int_equal(urds_wait(a, URDS_READABLE, MS), 0);
        urds_interrupt(a);
        assert_int_equal(urds_flush(a, &absent, PATIENCE), -EINTR); /* with nothing to wait for */
        send_message(a, &absent, 0, 1);
        for (int flush = 0; flush < 2; flush++) {
            pthread_t thread;
            assert_int_equal(pthread_create(&thread, NULL, interrupt_soon, a), 0);
            int result =
                flush ? urds_flush(a, NULL, PATIENCE) : urds_wait(a, URDS_READABLE, PATIENCE);
            assert_int_equal(pthread_join(thread, NULL), 0);
            assert_int_equal(result, -EINTR);
        }
    }
}

static void a_sender_that_never_calls_again_connects_sends_and_reconnects(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    for (uint64_t n = 0; n < 12; n++)
        send_message(a, urds_local(b), n, 300000);
    for (uint64_t n = 0; n < 12; n++) {
        expect_message(b, n, 300000);
        if (n == 0)
            reset_if_possible(b);
    }
    expect_nothing(b);
}

static void a_receiver_that_never_calls_accepts_acknowledges_and_reconnects(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    for (uint64_t n = 0; n < 3; n++) {
        send_message(a, urds_local(b), n, 100000);
        assert_ok(urds_flush(a, NULL, PATIENCE));
        reset_if_possible(a);
    }
    for (uint64_t n = 0; n < 3; n++)
        expect_message(b, n, 100000);
    expect_nothing(b);
}

CASE_GROUP(waiting, CASE(two_threads_talk_in_every_wait_mode),
           CASE(a_wait_lasts_its_timeout_and_reports_only_what_is_wanted),
           CASE(the_descriptor_wakes_a_poll_loop),
           CASE(the_descriptor_wakes_for_room_and_for_events),
           CASE(the_descriptor_of_a_quiet_endpoint_goes_quiet),
           CASE(an_interrupt_ends_the_current_or_next_wait_once),
           CASE(a_sender_that_never_calls_again_connects_sends_and_reconnects),
           CASE(a_receiver_that_never_calls_accepts_acknowledges_and_reconnects));
