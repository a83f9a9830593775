/* kernel_cases RDMA-ADDRESS UNUSED-ADDRESS: what the kernel transport does in its own way. */
#include <poll.h>

#include "tests/conformance/cases/transfers.h"

#define SMALL_BUFFER 65536
#define LARGEST (1U << 20)

static struct urds_addr nobody;

/* Counts the wake-ups in a while in which nothing that is wanted happens. */
static void assert_sleeps(struct urds_endpoint *endpoint, unsigned wanted)
{
    unsigned wake_ups = 0;
    for (int64_t end = now_ns() + 300 * MS; now_ns() < end;) {
        assert_int_equal(urds_arm(endpoint, wanted), 0);
        wake_ups += poll(&(struct pollfd){.fd = urds_fd(endpoint), .events = POLLIN}, 1, 50);
    }
    assert_in_range(wake_ups, 0, 30);
}

static int try_commit(struct urds_endpoint *from, const struct urds_addr *to, uint64_t number)
{
    void *room;
    int result = urds_send_reserve(from, to, 4000, &room);
    if (result == 0) {
        fill_message(room, number, 4000);
        assert_ok(urds_send_commit(from, 4000, 0));
    }
    return result;
}

static void a_congested_port_holds_back_only_its_senders_and_wakes_them_once(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *other = open_default();
    struct urds_endpoint *slow = open_with((struct urds_attr){.receive_buffer = SMALL_BUFFER});
    uint64_t sent = 0;
    exchange(a, slow);
    for (; try_commit(a, urds_local(slow), sent) == 0; pause_ms(2))
        assert_in_range(++sent, 1, 900);
    assert_int_equal(link_to(a, urds_local(slow)).state, URDS_LINK_CONGESTED);
    exchange(a, other);

    send_message(other, urds_local(a), 7, 7); /* while unread, it keeps the socket readable */
    await_readable(a);
    assert_sleeps(a, URDS_WRITABLE);
    for (uint64_t n = 0; n < sent - 1; n++)
        expect_message(slow, n, 4000);
    assert_int_equal(urds_wait(a, URDS_WRITABLE, PATIENCE), URDS_WRITABLE);
    assert_int_equal(urds_wait(a, URDS_WRITABLE, 0), 0);
    expect_message(slow, sent - 1, 4000); /* committed when the port was already congested */
    expect_nothing(slow);
    expect_message(a, 7, 7);
}

static void a_full_buffer_outlasts_a_flush_and_a_cancel_makes_room(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default();
    uint64_t sent = send_until_full(a, &nobody, 0, 100000);
    assert_sleeps(a, URDS_WRITABLE);
    assert_int_equal(urds_flush(a, &nobody, 20 * MS), -ETIMEDOUT);
    urds_interrupt(a);
    assert_int_equal(urds_flush(a, NULL, PATIENCE), -EINTR);
    assert_int_equal(await_event(a, URDS_EVENT_LINK_DOWN).reason, URDS_REASON_KERNEL);
    assert_int_equal(link_to(a, &nobody).queued, sent);
    assert_int_equal(urds_cancel(a, &nobody), sent);
    assert_int_equal(urds_wait(a, URDS_WRITABLE, PATIENCE), URDS_WRITABLE);
    assert_ok(urds_flush(a, NULL, 0));
}

static void a_flush_gets_the_acknowledgement_that_the_kernel_would_not_ask_for(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    for (uint64_t n = 0; n < 3; n++) {
        send_message(a, urds_local(b), n, n * LARGEST / 2);
        assert_ok(urds_flush(a, urds_local(b), PATIENCE));
        assert_int_equal(urds_wait(b, URDS_READABLE, 0), URDS_READABLE);
        expect_message(b, n, n * LARGEST / 2);
    }
    expect_nothing(a);
}

static void an_endpoint_keeps_an_event_for_each_of_many_peers(void **state)
{
    (void)state;
    enum {
        PEERS = 200
    };
    struct urds_endpoint *a = open_with((struct urds_attr){.linger_ms = 1});
    struct urds_event event = {.size = sizeof(event)};
    struct urds_addr to = nobody;
    for (int i = 0; i < PEERS; i++, to.port++)
        send_message(a, &to, 0, 1);
    eventually(urds_wait(a, 0, 0) == 0 && counter(a, URDS_CONN_DIAL_FAILED) == PEERS);
    for (int i = 0; i < PEERS; i++) {
        assert_ok(urds_next_event(a, &event));
        assert_int_equal(event.type, URDS_EVENT_LINK_DOWN);
    }
}

static void what_the_kernel_cannot_do_is_refused(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *none;
    struct urds_attr attr = attr_for((struct urds_attr){.device = "absent0"}, 0);
    assert_int_equal(urds_reset(a, NULL), -EOPNOTSUPP);
    assert_int_equal(try_send(a, urds_local(a), 0, LARGEST + 1, 0), -EMSGSIZE);
    assert_int_equal(try_request(a, urds_local(a), (struct urds_request){.flags = URDS_NOTIFY}),
                     -EOPNOTSUPP);
    assert_int_equal(urds_open(&none, &attr), -ENXIO);
    attr = (struct urds_attr){.size = sizeof(attr), .transport = URDS_TRANSPORT_KERNEL};
    assert_int_equal(urds_open(&none, &attr), -EINVAL);
}

static void transfer(const struct area *local, const struct area *remote, enum urds_transfer kind,
                     uint64_t cookie, uint64_t token)
{
    start_transfer(local, urds_local(remote->endpoint), kind, cookie, token);
    expect_notice(local->endpoint, token, URDS_STATUS_DONE);
    expect_message(remote->endpoint, token, NOTE_LENGTH);
}

static void reads_and_writes_move_every_byte(void **state)
{
    (void)state;
    static const size_t sizes[] = {1, 4096, 70001, LARGEST - 4096};
    struct urds_endpoint *owner = open_default(), *user = open_default();
    exchange(owner, user);
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        struct area theirs = make_area(owner, sizes[i], READ_WRITE, 1);
        struct area ours = make_area(user, sizes[i], 0, 2);
        assert_int_equal(cookie_of(&theirs), 0);
        uint64_t cookie = offer(&theirs, user);
        assert_int_equal(cookie_of(&theirs), cookie);
        transfer(&ours, &theirs, URDS_TRANSFER_READ, cookie, 10);
        assert_true(is_message(ours.bytes, 1, sizes[i]));
        assert_int_equal(offer(&theirs, user), cookie);
        fill_message(ours.bytes, 3, sizes[i]);
        transfer(&ours, &theirs, URDS_TRANSFER_WRITE, cookie, 11);
        assert_true(is_message(theirs.bytes, 3, sizes[i]));
        assert_ok(urds_region_release(owner, theirs.region));
        assert_ok(urds_region_release(user, ours.region));
    }
}

static void a_silent_transfer_gathers_its_buffers_at_an_offset(void **state)
{
    (void)state;
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct area theirs = make_area(owner, 20000, READ_WRITE, 1), ours = make_area(user, 9000, 0, 2);
    struct urds_buffer parts[] = {part_of(&ours, 5000, 4000), part_of(&ours, 0, 0),
                                  part_of(&ours, 0, 100)};
    exchange(owner, user);
    assert_ok(try_request(user, urds_local(owner),
                          (struct urds_request){.flags = URDS_SILENT,
                                                .transfer = URDS_TRANSFER_WRITE,
                                                .buffer_count = LENGTH_OF(parts),
                                                .buffers = parts,
                                                .cookie = offer(&theirs, user),
                                                .offset = 4104}));
    expect_notice(user, 0, URDS_STATUS_DONE);
    expect_nothing(owner);
    assert_true(is_message(theirs.bytes, 1, 4104));
    assert_memory_equal(theirs.bytes + 4104, ours.bytes + 5000, 4000);
    assert_memory_equal(theirs.bytes + 8104, ours.bytes, 100);
}

static void bad_buffers_give_the_same_errors_as_on_other_transports(void **state)
{
    (void)state;
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct area ours = make_area(user, 100, 0, 0);
    const struct urds_buffer past = part_of(&ours, 1, 100), empty = part_of(&ours, 0, 0);
    struct urds_request request = {
        .transfer = URDS_TRANSFER_READ, .buffer_count = 1, .buffers = &past};
    exchange(owner, user);
    assert_int_equal(try_request(user, urds_local(owner), request), -EFAULT);
    request.buffers = &empty;
    assert_int_equal(try_request(user, urds_local(owner), request), -EINVAL);
}

static void assert_release_kills(const struct area *theirs, const struct area *ours,
                                 uint64_t cookie)
{
    struct urds_notice notice;
    assert_ok(urds_region_release(theirs->endpoint, theirs->region));
    fill_message(theirs->bytes, 98, theirs->length);
    fill_message(ours->bytes, 99, ours->length);
    start_transfer(ours, urds_local(theirs->endpoint), URDS_TRANSFER_WRITE, cookie, 99);
    assert_int_equal(urds_wait(ours->endpoint, URDS_NOTICE, PATIENCE), URDS_NOTICE);
    assert_int_equal(urds_next_notices(ours->endpoint, &notice, 1), 1);
    assert_int_not_equal(notice.status, URDS_STATUS_DONE);
    assert_true(is_message(theirs->bytes, 98, theirs->length));
    exchange(theirs->endpoint, ours->endpoint);
}

static void a_key_dies_with_its_region_although_its_offer_was_not_acknowledged(void **state)
{
    (void)state;
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct area theirs = make_area(owner, 5000, READ_WRITE, 1), ours = make_area(user, 5000, 0, 2);
    exchange(owner, user);
    assert_release_kills(&theirs, &ours, offer(&theirs, user));
}

static void a_use_once_key_is_renewed_by_an_offer_and_dead_after_a_release(void **state)
{
    (void)state;
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct area theirs = make_area(owner, 5000, READ_WRITE | URDS_REGION_ONCE, 1);
    struct area ours = make_area(user, 5000, 0, 2);
    uint64_t cookie = 0;
    exchange(owner, user);
    for (uint64_t n = 10; n < 14; n++) {
        uint64_t renewed = offer(&theirs, user);
        assert_int_not_equal(renewed, cookie);
        fill_message(ours.bytes, n, ours.length);
        transfer(&ours, &theirs, URDS_TRANSFER_WRITE, cookie = renewed, n);
        assert_true(is_message(theirs.bytes, n, theirs.length));
    }
    assert_release_kills(&theirs, &ours, cookie);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        CASE(a_congested_port_holds_back_only_its_senders_and_wakes_them_once),
        CASE(a_flush_gets_the_acknowledgement_that_the_kernel_would_not_ask_for),
        CASE(what_the_kernel_cannot_do_is_refused),
        CASE(an_endpoint_keeps_an_event_for_each_of_many_peers),
        TRANSFER_CASE(reads_and_writes_move_every_byte),
        TRANSFER_CASE(a_silent_transfer_gathers_its_buffers_at_an_offset),
        TRANSFER_CASE(bad_buffers_give_the_same_errors_as_on_other_transports),
        TRANSFER_CASE(a_key_dies_with_its_region_although_its_offer_was_not_acknowledged),
        TRANSFER_CASE(a_use_once_key_is_renewed_by_an_offer_and_dead_after_a_release),
        CASE(a_full_buffer_outlasts_a_flush_and_a_cancel_makes_room),
    };
    if (argc != 3 || urds_addr_resolve(&nobody, argv[2], 4000))
        return 2;
    target = (struct conformance_target){.transport = URDS_TRANSPORT_KERNEL, .address = argv[1]};
    return cmocka_run_group_tests(cases, NULL, NULL) != 0;
}
