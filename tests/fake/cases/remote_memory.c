/* Remote memory and credits where only verbs can go wrong, with the whole library on the fake
 * provider. Every case runs on FAKE_PROFILE. */
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "tests/conformance/cases/transfers.h"
#include "tests/fake/cases/one_device.h"
#include "tests/fake/fake.h"

#define SIZE 100000

static void too_little_locked_memory_gives_the_bytes_the_limit_and_the_remedy(void **state)
{
    (void)state;
    static uint8_t memory[SIZE];
    struct urds_endpoint *endpoint = open_small();
    struct urds_region *region;
    size_t page = (size_t)getpagesize();
    char words[160];

    make_area(endpoint, SIZE, READ_WRITE, 0);
    size_t needed = fake_locked_memory() + roundup((uintptr_t)memory % page + SIZE, page);
    fake_limit_locked_memory(needed - 1);
    int result = urds_region_register(endpoint, memory, SIZE, READ_WRITE, &region);
    fake_limit_locked_memory(0);
    assert_int_equal(result, -ENOMEM);
    snprintf(words, sizeof(words),
             "needs %zu bytes of locked memory and the limit is %zu bytes: raise `ulimit -l`",
             needed, needed - 1);
    assert_non_null(strstr(urds_last_error(), words));
}

static void a_region_that_peers_may_reach_can_also_be_a_local_buffer(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_small(), *b = open_small();
    struct area first = make_area(a, SIZE, READ_WRITE, 1),
                second = make_area(b, SIZE, READ_WRITE, 2);

    start_transfer(&second, urds_local(a), URDS_TRANSFER_READ, offer(&first, b), 1);
    expect_notice(b, 1, URDS_STATUS_DONE);
    assert_true(is_message(second.bytes, 1, SIZE));
}

/* The engine must respect the transport's window, even when many messages are waiting. */
static void a_burst_of_messages_never_finds_the_receiver_without_a_buffer(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    unsigned long before = fake_count(device).not_ready;

    stream_finish(&(struct stream){.from = a, .to = b, .count = 500, .max_length = 100});
    assert_int_equal(fake_count(device).not_ready, before);
}

static void a_wildcard_endpoint_says_why_it_has_no_regions(void **state)
{
    (void)state;
    struct urds_region *region;

    assert_int_equal(urds_region_register(open_wildcard(), &region, 1, 0, &region), -EOPNOTSUPP);
    assert_non_null(strstr(urds_last_error(), "bind to one address"));
}

static void a_transfer_is_repeated_only_if_the_link_was_at_fault(void **state)
{
    (void)state;
    struct urds_endpoint *owner = open_small(), *user = open_small();
    struct area theirs = make_area(owner, SIZE, READ_WRITE, 1), ours = make_area(user, SIZE, 0, 2);
    uint64_t cookie = offer(&theirs, user);

    for (uint64_t token = 0; token < 2; token++) {
        exchange(user, owner);
        fake_stall(device, 1, true);
        start_transfer(&ours, urds_local(owner), URDS_TRANSFER_WRITE, cookie, token);
        fake_fail_next_send(device, token ? IBV_WC_RETRY_EXC_ERR : IBV_WC_LOC_PROT_ERR);
        fake_stall(device, 1, false);
        expect_notice(user, token, token ? URDS_STATUS_DONE : URDS_STATUS_FAILED);
    }
    expect_message(owner, 1, NOTE_LENGTH);
    assert_true(is_message(theirs.bytes, 2, SIZE));
    assert_int_equal(counter(user, URDS_CONN_RESET), 2);
}

static void regions_do_not_hold_up_a_removal_and_work_again_after_it(void **state)
{
    (void)state;
    struct urds_endpoint *owner = open_small(), *user = open_small();
    struct area theirs = make_area(owner, SIZE, READ_WRITE, 1), ours = make_area(user, SIZE, 0, 2);
    uint64_t cookie = offer(&theirs, user);

    fake_stall(device, 1, true);
    start_transfer(&ours, urds_local(owner), URDS_TRANSFER_WRITE, cookie, 1);
    fake_remove_device(device);
    eventually(fake_device_is_released(device));
    assert_int_equal(cookie_of(&theirs), 0);
    assert_int_equal(
        try_request(owner, urds_local(user), (struct urds_request){.offer = theirs.region}),
        -ENETDOWN);
    add_device();
    expect_notice(user, 1, URDS_STATUS_REFUSED);
    start_transfer(&ours, urds_local(owner), URDS_TRANSFER_READ, offer(&theirs, user), 2);
    expect_notice(user, 2, URDS_STATUS_DONE);
    assert_true(is_message(ours.bytes, 1, SIZE));
}

static void a_key_of_the_device_also_serves_a_peer_on_shm(void **state)
{
    (void)state;
    target.transport = URDS_TRANSPORT_AUTO;
    struct urds_endpoint *owner = open_small();
    target.transport = URDS_TRANSPORT_SHM;
    struct urds_endpoint *user = open_small();
    target.transport = URDS_TRANSPORT_VERBS;
    size_t locked = fake_count(device).locked_bytes;
    struct area theirs = make_area(owner, SIZE, READ_WRITE, 1), ours = make_area(user, SIZE, 0, 2);

    assert_in_range(fake_count(device).locked_bytes - locked, SIZE, 2 * SIZE - 1);
    start_transfer(&ours, urds_local(owner), URDS_TRANSFER_READ, cookie_of(&theirs), 1);
    expect_notice(user, 1, URDS_STATUS_DONE);
    assert_true(is_message(ours.bytes, 1, SIZE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRANSFER_CASE(too_little_locked_memory_gives_the_bytes_the_limit_and_the_remedy),
        TRANSFER_CASE(a_region_that_peers_may_reach_can_also_be_a_local_buffer),
        TRANSFER_CASE(a_burst_of_messages_never_finds_the_receiver_without_a_buffer),
        TRANSFER_CASE(a_wildcard_endpoint_says_why_it_has_no_regions),
        TRANSFER_CASE(a_transfer_is_repeated_only_if_the_link_was_at_fault),
        TRANSFER_CASE(a_key_of_the_device_also_serves_a_peer_on_shm),
        TRANSFER_CASE(regions_do_not_hold_up_a_removal_and_work_again_after_it),
    };

    target = (struct conformance_target){.transport = URDS_TRANSPORT_VERBS, .address = "127.0.0.1"};
    fake_reset();
    add_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
