/* Rendezvous where only verbs can go wrong, with the whole library on the fake provider. Every case
 * runs on FAKE_PROFILE. */
#include "tests/conformance/cases/cases.h"
#include "tests/fake/cases/one_device.h"
#include "tests/fake/fake.h"

#define MIB (1U << 20)
#define LARGE 300000U

/* Passes one message, and returns how many READs that took. */
static unsigned long reads_for(struct urds_endpoint *from, const struct urds_addr *to,
                               struct urds_endpoint *receiver, size_t length)
{
    unsigned long before = fake_count(device).reads;

    send_message(from, to, length, length);
    expect_message(receiver, length, length);
    assert_ok(urds_flush(from, NULL, PATIENCE));
    return fake_count(device).reads - before;
}

static void a_large_message_is_one_read(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_small(), *b = open_small();

    exchange(a, b);
    assert_int_equal(reads_for(a, urds_local(b), b, 32767), 0);
    assert_int_equal(reads_for(a, urds_local(b), b, 32768), 1);
    assert_int_equal(reads_for(b, urds_local(a), a, URDS_MAX_MESSAGE), 1);
}

static void a_wildcard_endpoint_fetches_and_announces(void **state)
{
    (void)state;
    struct urds_endpoint *server = open_wildcard(), *client = open_small();
    struct urds_addr to = *urds_local(client);

    to.port = urds_local(server)->port;
    send_message(client, &to, 1, 8);

    struct urds_addr back = expect_message(server, 1, 8);

    assert_int_equal(reads_for(client, &to, server, LARGE), 1);
    assert_int_equal(reads_for(server, &back, client, LARGE), 1);
}

static void a_host_with_little_locked_memory_uses_frames_and_locks_no_more(void **state)
{
    (void)state;
    fake_limit_locked_memory(8 * MIB);
    struct urds_endpoint *poor = open_small();
    fake_limit_locked_memory(0);
    struct urds_endpoint *rich = open_small();

    exchange(poor, rich);
    size_t locked = fake_locked_memory();
    assert_int_equal(reads_for(poor, urds_local(rich), rich, MIB), 0);
    assert_int_equal(reads_for(rich, urds_local(poor), poor, MIB), 0);
    assert_int_equal(fake_locked_memory(), locked);
}

/* The reservation gives the first sender its buffer in time, so its receiver must decline. */
static void locked_memory_that_runs_out_at_either_end_costs_no_link(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_small(), *b = open_small();
    void *room;

    exchange(a, b);
    assert_ok(urds_send_reserve(a, urds_local(b), LARGE, &room));
    fake_limit_locked_memory(fake_locked_memory());
    unsigned long reads = reads_for(a, urds_local(b), b, LARGE);
    reads += reads_for(b, urds_local(a), a, LARGE);
    fake_limit_locked_memory(0);
    assert_int_equal(reads, 0);
    assert_int_equal(counter(a, URDS_SEND_RETRANSMITTED), 1);
    assert_int_equal(counter(a, URDS_CONN_RESET) + counter(b, URDS_CONN_RESET), 0);
}

static void a_read_that_fails_is_made_good_on_the_next_link(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_small(), *b = open_small();

    exchange(a, b);
    fake_fail_next_read(device, IBV_WC_REM_ACCESS_ERR);
    send_message(a, urds_local(b), 1, LARGE);
    send_message(a, urds_local(b), 2, 8);
    expect_message(b, 1, LARGE);
    expect_message(b, 2, 8);
    assert_int_equal(counter(b, URDS_CONN_RESET), 1);
    assert_int_equal(reads_for(a, urds_local(b), b, LARGE), 1);
}

static void buffers_do_not_hold_up_a_removal_and_no_message_suffers(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_small(), *b = open_small();
    const void *borrowed;

    exchange(a, b);
    send_message(a, urds_local(b), 1, LARGE);
    send_message(a, urds_local(b), 2, LARGE);
    await_readable(b);
    assert_int_equal(urds_recv_borrow(b, NULL, &borrowed), LARGE);
    fake_stall(device, 1, true);
    send_message(a, urds_local(b), 3, LARGE);
    fake_remove_device(device);
    eventually(fake_device_is_released(device));
    assert_true(is_message(borrowed, 1, LARGE));
    add_device();
    expect_message(b, 2, LARGE);
    expect_message(b, 3, LARGE);
    assert_int_equal(reads_for(a, urds_local(b), b, LARGE), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_large_message_is_one_read),
        CASE(a_wildcard_endpoint_fetches_and_announces),
        CASE(a_host_with_little_locked_memory_uses_frames_and_locks_no_more),
        CASE(locked_memory_that_runs_out_at_either_end_costs_no_link),
        CASE(a_read_that_fails_is_made_good_on_the_next_link),
        CASE(buffers_do_not_hold_up_a_removal_and_no_message_suffers),
    };

    target = (struct conformance_target){.transport = URDS_TRANSPORT_VERBS, .address = "127.0.0.1"};
    fake_reset();
    add_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
