/* READ and WRITE move the right bytes, and a key grants what was asked for and no more. */
#include "tests/conformance/cases/transfers.h"

#define READ URDS_TRANSFER_READ
#define WRITE URDS_TRANSFER_WRITE

/* Kernel RDS limits a transfer as it does a message. */
static size_t transfer_of(size_t length)
{
    return has_kernel_peers() && length > max_message() ? max_message() : length;
}

static void read_then_write(struct urds_endpoint *owner, struct urds_endpoint *user, size_t length)
{
    struct area theirs = make_area(owner, length, READ_WRITE, 1);
    struct area ours = make_area(user, length, 0, 2);
    uint64_t cookie = offer(&theirs, user);
    assert_int_equal(cookie, cookie_of(&theirs));
    start_transfer(&ours, urds_local(owner), READ, cookie, 10);
    expect_notice(user, 10, URDS_STATUS_DONE);
    assert_true(is_message(ours.bytes, 1, length));
    expect_message(owner, 10, NOTE_LENGTH);
    assert_int_equal(urds_recv_cookie(owner), 0);
    fill_message(ours.bytes, 3, length);
    start_transfer(&ours, urds_local(owner), WRITE, cookie, 11);
    expect_message(owner, 11, NOTE_LENGTH);
    assert_true(is_message(theirs.bytes, 3, length));
    expect_notice(user, 11, URDS_STATUS_DONE);
    expect_no_notice(user);
    assert_ok(urds_region_release(owner, theirs.region));
    assert_ok(urds_region_release(user, ours.region));
}

static void reads_and_writes_move_every_byte_while_the_other_side_is_away(void **state)
{
    (void)state;
    const size_t lengths[] = {1, FRAME_PAYLOAD, FRAME_PAYLOAD + 1, transfer_of((5U << 20) + 3)};
    struct urds_endpoint *owner = open_default(), *user = open_default();
    for (size_t i = 0; i < LENGTH_OF(lengths); i++)
        read_then_write(owner, user, lengths[i]);
}

static void an_endpoint_can_transfer_to_itself(void **state)
{
    (void)state;
    struct urds_endpoint *self = open_default();
    read_then_write(self, self, 20000);
    struct area area = make_area(self, 100, 0, 0);
    start_transfer(&area, urds_local(self), WRITE, 77, 1);
    expect_notice(self, 1, URDS_STATUS_REFUSED);
    assert_ok(try_request(self, urds_local(self),
                          (struct urds_request){.flags = URDS_NOTIFY, .token = 2}));
    expect_notice(self, 2, URDS_STATUS_DONE);
    expect_message(self, 2, NOTE_LENGTH);
}

static void a_full_vector_gathers_and_scatters_at_an_offset(void **state)
{
    (void)state;
    enum {
        STRIDE = 64,
        OFFSET = 4104,
        SIZE = URDS_MAX_BUFFERS * STRIDE
    };
    static uint8_t expected[SIZE + OFFSET];
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct area theirs = make_area(owner, sizeof(expected), READ_WRITE, 1);
    struct area source = make_area(user, SIZE, 0, 2), sink = make_area(user, SIZE, 0, 3);
    struct urds_buffer out[URDS_MAX_BUFFERS], in[URDS_MAX_BUFFERS];
    uint8_t *next = (uint8_t *)memcpy(expected, theirs.bytes, sizeof(expected)) + OFFSET;
    for (size_t i = 0; i < URDS_MAX_BUFFERS; i++) {
        out[i] = part_of(&source, i * 37 % URDS_MAX_BUFFERS * STRIDE, i % STRIDE);
        in[i] = part_of(&sink, i * STRIDE, out[i].length);
        next = mempcpy(next, out[i].data, out[i].length);
    }
    struct urds_request request = {.flags = URDS_SILENT | URDS_MORE,
                                   .transfer = WRITE,
                                   .buffer_count = URDS_MAX_BUFFERS,
                                   .buffers = out,
                                   .cookie = cookie_of(&theirs),
                                   .offset = OFFSET};
    assert_ok(try_request(user, urds_local(owner), request));
    request.flags = 0;
    request.token = 1;
    request.transfer = READ;
    request.buffers = in;
    assert_ok(try_request(user, urds_local(owner), request));
    expect_notice(user, 0, URDS_STATUS_DONE);
    expect_notice(user, 1, URDS_STATUS_DONE);
    expect_message(owner, 1, NOTE_LENGTH);
    assert_memory_equal(theirs.bytes, expected, sizeof(expected));
    for (size_t i = 0; i < URDS_MAX_BUFFERS; i++)
        assert_memory_equal(in[i].data, out[i].data, in[i].length);
}

static void a_cookie_stays_with_its_own_message(void **state)
{
    (void)state;
    static uint8_t payload[3 * FRAME_PAYLOAD], room[4][sizeof(payload)];
    struct urds_endpoint *a = open_with((struct urds_attr){.flags = URDS_OPEN_PACK});
    struct urds_endpoint *b = open_default();
    struct area area = make_area(a, 100, URDS_REGION_READ, 0);
    struct urds_request request = {.data = payload, .length = 8, .offer = area.region};
    assert_ok(try_send(a, urds_local(b), 0, 10, URDS_MORE));
    assert_ok(try_request(a, urds_local(b), request));
    request.length = sizeof(payload);
    assert_ok(try_request(a, urds_local(b), request));
    assert_ok(urds_flush(a, NULL, PATIENCE));
    struct urds_message batch[LENGTH_OF(room)];
    eventually(counter(b, URDS_RECV_QUEUED) == 3);
    for (int count = 2; count > 0; count--) {
        for (size_t i = 0; i < LENGTH_OF(batch); i++)
            batch[i] = (struct urds_message){.data = room[i], .length = sizeof(room[i])};
        assert_int_equal(urds_recv_batch(b, batch, LENGTH_OF(batch)), count);
        assert_int_equal(urds_recv_cookie(b), cookie_of(&area));
    }
    assert_int_equal(batch[0].length, sizeof(payload));
    expect_nothing(b);
    assert_int_equal(urds_recv_cookie(b), cookie_of(&area));
    send_message(a, urds_local(b), 1, 10);
    expect_message(b, 1, 10);
    assert_int_equal(urds_recv_cookie(b), 0);
}

/* The transfer is refused, its message is dropped, and those around it arrive. */
static void expect_refusal(const struct area *local, struct urds_endpoint *owner,
                           enum urds_transfer kind, uint64_t cookie, uint64_t offset)
{
    struct urds_endpoint *user = local->endpoint;
    const struct urds_buffer halves[] = {part_of(local, 0, local->length / 2),
                                         part_of(local, local->length / 2, local->length / 2)};
    send_message(user, urds_local(owner), 1, 100);
    assert_ok(try_request(user, urds_local(owner),
                          (struct urds_request){.token = 2,
                                                .transfer = kind,
                                                .buffer_count = 2,
                                                .buffers = halves,
                                                .cookie = cookie,
                                                .offset = offset}));
    send_message(user, urds_local(owner), 3, 100);
    expect_notice(user, 2, URDS_STATUS_REFUSED);
    assert_ok(urds_flush(user, NULL, PATIENCE));
    expect_message(owner, 1, 100);
    expect_message(owner, 3, 100);
    expect_no_notice(user);
}

static void a_key_grants_only_its_access_within_its_bounds(void **state)
{
    (void)state;
    enum {
        SIZE = 40000
    };
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct area readable = make_area(owner, SIZE, URDS_REGION_READ, 1);
    struct area writable = make_area(owner, SIZE, URDS_REGION_WRITE, 2);
    struct area released = make_area(owner, SIZE, READ_WRITE, 3);
    struct area ours = make_area(user, SIZE, 0, 4);
    uint64_t stale = cookie_of(&released);
    assert_int_equal(cookie_of(&ours), 0);
    assert_ok(urds_region_release(owner, released.region));
    expect_refusal(&ours, owner, WRITE, cookie_of(&readable), 0);
    expect_refusal(&ours, owner, READ, cookie_of(&writable), 0);
    expect_refusal(&ours, owner, WRITE, cookie_of(&writable), 1);
    expect_refusal(&ours, owner, READ, cookie_of(&readable), 1);
    expect_refusal(&ours, owner, WRITE, cookie_of(&writable) + (1ULL << 32), UINT64_MAX);
    expect_refusal(&ours, owner, WRITE, stale, 0);
    expect_refusal(&ours, owner, READ, stale, 0);
    assert_true(is_message(readable.bytes, 1, SIZE) && is_message(writable.bytes, 2, SIZE));
    assert_true(is_message(released.bytes, 3, SIZE) && is_message(ours.bytes, 4, SIZE));
    assert_no_event(user, URDS_EVENT_UNDELIVERABLE);
}

static void a_refusal_among_good_transfers_fails_only_itself(void **state)
{
    (void)state;
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct area theirs = make_area(owner, 9000, READ_WRITE, 1), ours = make_area(user, 9000, 0, 1);
    uint64_t good = offer(&theirs, user);
    for (uint64_t i = 0; i < 12; i++)
        start_transfer(&ours, urds_local(owner), i % 2 ? READ : WRITE,
                       i % 3 == 1 ? good ^ 0x55550000 : good, i);
    for (uint64_t i = 0; i < 12; i++)
        expect_notice(user, i, i % 3 == 1 ? URDS_STATUS_REFUSED : URDS_STATUS_DONE);
    for (uint64_t i = 0; i < 12; i++)
        if (i % 3 != 1)
            expect_message(owner, i, NOTE_LENGTH);
    expect_nothing(owner);
}

static void a_use_once_key_dies_with_the_message_and_an_offer_renews_it(void **state)
{
    (void)state;
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct area theirs = make_area(owner, 5000, READ_WRITE | URDS_REGION_ONCE, 1);
    struct area ours = make_area(user, 5000, URDS_REGION_READ | URDS_REGION_ONCE, 2);
    for (uint64_t round = 5; round < 7; round++) {
        uint64_t cookie = offer(&theirs, user);
        fill_message(ours.bytes, round, ours.length);
        start_transfer(&ours, urds_local(owner), WRITE, cookie, round);
        expect_notice(user, round, URDS_STATUS_DONE);
        expect_message(owner, round, NOTE_LENGTH);
        assert_int_equal(cookie_of(&theirs), 0);
        fill_message(ours.bytes, 0, ours.length);
        expect_refusal(&ours, owner, WRITE, cookie, 0);
        assert_true(is_message(theirs.bytes, round, theirs.length));
    }
}

static void transfers_pass_an_endpoint_that_is_not_reading(void **state)
{
    (void)state;
    const struct urds_attr small = {.send_buffer = 65536, .receive_buffer = 65536};
    struct urds_endpoint *owner = open_with(small), *user = open_with(small);
    struct area theirs = make_area(owner, transfer_of(3000000), URDS_REGION_READ, 1);
    struct area ours = make_area(user, transfer_of(3000000), 0, 2);
    for (uint64_t sent = 0; link_to(owner, urds_local(user)).state != URDS_LINK_CONGESTED;
         pause_ms(1))
        sent = send_until_full(owner, urds_local(user), sent, 8000);
    start_transfer(&ours, urds_local(owner), READ, cookie_of(&theirs), 1);
    expect_notice(user, 1, URDS_STATUS_DONE);
    assert_true(is_message(ours.bytes, 1, ours.length));
    while (urds_flush(owner, NULL, MS) == -ETIMEDOUT)
        while (urds_recv_borrow(user, NULL, &(const void *){NULL}) >= 0)
            continue;
}

static void bad_regions_and_requests_are_turned_down(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    struct area ours = make_area(a, 100, 0, 0), foreign = make_area(b, 100, READ_WRITE, 0);
    struct urds_region *region;
    assert_int_equal(urds_region_register(a, ours.bytes, 0, 0, &region), -EINVAL);
    assert_int_equal(urds_region_register(a, ours.bytes, 1, URDS_REGION_ONCE, &region), -EINVAL);
    assert_int_equal(urds_region_register(a, ours.bytes, 1, 0x80, &region), -EINVAL);
    assert_int_equal(urds_region_register(a, ours.bytes, URDS_MAX_TRANSFER + 1, 0, &region),
                     -EINVAL);
    assert_int_equal(urds_region_release(a, foreign.region), -EINVAL);
    const struct urds_buffer good = part_of(&ours, 0, 100), past = part_of(&ours, 1, 100),
                             empty = part_of(&ours, 0, 0), other = part_of(&foreign, 0, 1);
    const struct {
        int error;
        struct urds_request request;
    } cases[] = {
        {EINVAL, {.flags = 0x100}},
        {EINVAL, {.flags = URDS_SILENT}},
        {EINVAL, {.offer = ours.region}},
        {EINVAL, {.offer = foreign.region}},
        {EINVAL, {.transfer = 3, .buffer_count = 1, .buffers = &good}},
        {EINVAL, {.transfer = READ, .buffers = &good}},
        {EINVAL, {.transfer = READ, .buffer_count = URDS_MAX_BUFFERS + 1, .buffers = &good}},
        {EINVAL, {.transfer = READ, .buffer_count = 1, .buffers = &empty}},
        {EFAULT, {.transfer = READ, .buffer_count = 1, .buffers = &past}},
        {EFAULT, {.transfer = READ, .buffer_count = 1, .buffers = &other}},
        {EMSGSIZE, {.flags = URDS_NOTIFY, .data = "", .length = URDS_MAX_MESSAGE + 1}},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_int_equal(try_request(a, urds_local(b), cases[i].request), -cases[i].error);
    assert_int_equal(counter(a, URDS_SEND_QUEUED), 0);
    expect_no_notice(a);
    assert_ok(urds_region_release(a, ours.region));
}

CASE_GROUP(remote, TRANSFER_CASE(reads_and_writes_move_every_byte_while_the_other_side_is_away),
           TRANSFER_CASE(an_endpoint_can_transfer_to_itself),
           TRANSFER_CASE(a_full_vector_gathers_and_scatters_at_an_offset),
           TRANSFER_CASE(a_cookie_stays_with_its_own_message),
           TRANSFER_CASE(a_key_grants_only_its_access_within_its_bounds),
           TRANSFER_CASE(a_refusal_among_good_transfers_fails_only_itself),
           TRANSFER_CASE(a_use_once_key_dies_with_the_message_and_an_offer_renews_it),
           TRANSFER_CASE(transfers_pass_an_endpoint_that_is_not_reading),
           TRANSFER_CASE(bad_regions_and_requests_are_turned_down));
