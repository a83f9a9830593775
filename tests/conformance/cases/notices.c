/* Whatever happens to a request, it ends in exactly one notice. */
#include <poll.h>

#include "tests/conformance/cases/transfers.h"

#define SLOTS 8
#define SLOT_SIZE 70000

static int notify(struct urds_endpoint *from, const struct urds_addr *to, uint64_t token)
{
    return try_request(from, to, (struct urds_request){.flags = URDS_NOTIFY, .token = token});
}

static void a_notice_of_an_acknowledgement_wakes_a_poll_loop(void **state)
{
    (void)state;
    struct urds_addr late = vacant_address();
    struct urds_endpoint *a = open_default();
    assert_ok(notify(a, &late, 7));
    expect_no_notice(a);
    assert_int_equal(urds_arm(a, URDS_NOTICE), 0);
    struct urds_endpoint *b = open_with((struct urds_attr){.local = late});
    do
        assert_int_equal(poll(&(struct pollfd){urds_fd(a), POLLIN, 0}, 1, PATIENCE / MS), 1);
    while (urds_arm(a, URDS_NOTICE) == 0);
    expect_notice(a, 7, URDS_STATUS_DONE);
    expect_message(b, 7, NOTE_LENGTH);
}

static void too_many_open_requests_hold_the_sender_back_and_a_cancel_ends_them(void **state)
{
    (void)state;
    struct urds_addr nobody = vacant_address();
    struct urds_endpoint *a = open_default();
    struct area area = make_area(a, 100, 0, 0);
    uint64_t count = 1;
    int result;
    start_transfer(&area, &nobody, URDS_TRANSFER_READ, 1, 0);
    while ((result = notify(a, &nobody, count)) == 0)
        count++;
    assert_int_equal(result, -EAGAIN);
    assert_int_equal(count, 4096);
    assert_int_equal(urds_region_release(a, area.region), -EBUSY);
    assert_int_equal(urds_cancel(a, &nobody), count);
    assert_int_equal(urds_wait(a, URDS_WRITABLE, 0), URDS_WRITABLE);
    for (uint64_t i = 0; i < count; i++)
        expect_notice(a, i, URDS_STATUS_CANCELLED);
    expect_no_notice(a);
    assert_ok(urds_region_release(a, area.region));
}

static void ended_requests_make_room_before_their_notices_are_read(void **state)
{
    (void)state;
    struct urds_addr nobody = vacant_address();
    struct urds_endpoint *a = open_default();
    int count = 0;
    while (notify(a, &nobody, count) == 0)
        count++;
    assert_int_equal(count, 4096);
    assert_int_equal(urds_cancel(a, &nobody), count);
    assert_int_equal(urds_wait(a, URDS_WRITABLE, 0), URDS_WRITABLE);
    assert_ok(notify(a, &nobody, count));
    assert_int_equal(urds_cancel(a, &nobody), 1);
    for (int i = 0; i <= count; i++)
        expect_notice(a, i, URDS_STATUS_CANCELLED);
}

static void a_cancel_on_a_working_link_spares_the_transfers_that_have_begun(void **state)
{
    (void)state;
    enum {
        COUNT = 100
    };
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct area theirs = make_area(owner, 16, READ_WRITE, 1), ours = make_area(user, 16, 0, 2);
    struct urds_buffer buffer = part_of(&ours, 0, 16);
    struct urds_request request = {.transfer = URDS_TRANSFER_WRITE,
                                   .buffer_count = 1,
                                   .buffers = &buffer,
                                   .cookie = offer(&theirs, user)};
    exchange(user, owner);
    for (; request.token < COUNT; request.token++, request.flags = URDS_MORE)
        assert_ok(try_request(user, urds_local(owner), request));
    int kept = COUNT - urds_cancel(user, urds_local(owner)), done = 0;
    assert_true(kept >= 1);
    for (int i = 0; i < COUNT; i++) {
        struct urds_notice notice;
        eventually(urds_next_notices(user, &notice, 1) == 1);
        assert_true(notice.status == URDS_STATUS_DONE ||
                    (notice.status == URDS_STATUS_CANCELLED && (int)notice.token >= kept));
        done += (int)notice.token < kept;
    }
    assert_int_equal(done, kept);
    for (int i = 0; i < kept; i++)
        expect_message(owner, i, NOTE_LENGTH);
    exchange(user, owner);
    expect_no_notice(user);
}

static void giving_up_ends_every_request(void **state)
{
    (void)state;
    struct urds_addr nobody = vacant_address();
    struct urds_endpoint *a = open_with((struct urds_attr){.give_up_ms = 100});
    struct area area = make_area(a, 100, 0, 0);
    start_transfer(&area, &nobody, URDS_TRANSFER_WRITE, 1, 1);
    assert_ok(notify(a, &nobody, 2));
    expect_notice(a, 1, URDS_STATUS_DROPPED);
    expect_notice(a, 2, URDS_STATUS_DROPPED);
    expect_no_notice(a);
    await_event(a, URDS_EVENT_UNDELIVERABLE);
}

/* As rds-stress does: an owner checks and refills a slot as soon as its message comes. A transfer
 * that was repeated after its message would overwrite, or read, the next round's bytes. */
struct notice_rounds {
    struct area theirs, ours;
    uint64_t started, noticed, heard;
};

static bool writes(uint64_t number)
{
    return number / SLOTS % 3 != 0;
}

static uint8_t *slot_of(const struct area *area, uint64_t number)
{
    return area->bytes + number % SLOTS * SLOT_SIZE;
}

static void start_round(struct notice_rounds *rounds)
{
    uint64_t number = rounds->started++;
    size_t offset = number % SLOTS * SLOT_SIZE;
    const struct urds_buffer buffers[] = {part_of(&rounds->ours, offset, 5000),
                                          part_of(&rounds->ours, offset + 5000, SLOT_SIZE - 5000)};
    fill_message(slot_of(&rounds->ours, number), writes(number) ? number : ~number, SLOT_SIZE);
    assert_ok(try_request(
        rounds->ours.endpoint, urds_local(rounds->theirs.endpoint),
        (struct urds_request){.flags = URDS_FENCE,
                              .token = number,
                              .transfer = writes(number) ? URDS_TRANSFER_WRITE : URDS_TRANSFER_READ,
                              .buffer_count = 2,
                              .buffers = buffers,
                              .cookie = cookie_of(&rounds->theirs),
                              .offset = offset}));
}

static void take_notices(struct notice_rounds *rounds)
{
    struct urds_notice notice;
    while (urds_next_notices(rounds->ours.endpoint, &notice, 1) == 1) {
        assert_int_equal(notice.status, URDS_STATUS_DONE);
        assert_int_equal(notice.token, rounds->noticed++);
        assert_true(is_message(slot_of(&rounds->ours, notice.token), notice.token, SLOT_SIZE));
    }
}

static void take_notes(struct notice_rounds *rounds)
{
    while (urds_wait(rounds->theirs.endpoint, URDS_READABLE, MS / 10)) {
        uint64_t number = rounds->heard++, next = number + SLOTS;
        expect_message(rounds->theirs.endpoint, number, NOTE_LENGTH);
        assert_true(is_message(slot_of(&rounds->theirs, number), number, SLOT_SIZE));
        fill_message(slot_of(&rounds->theirs, next), writes(next) ? ~next : next, SLOT_SIZE);
    }
}

static void transfers_survive_resets_and_never_follow_their_message(void **state)
{
    (void)state;
    enum {
        COUNT = 160,
        RESET_EVERY = 11
    };
    struct urds_endpoint *owner = open_default(), *user = open_default();
    struct notice_rounds rounds = {.theirs =
                                       make_area(owner, (size_t)SLOTS * SLOT_SIZE, READ_WRITE, 0),
                                   .ours = make_area(user, (size_t)SLOTS * SLOT_SIZE, 0, 0)};
    int resets = 0;
    for (uint64_t i = 0; i < SLOTS; i++)
        fill_message(slot_of(&rounds.theirs, i), i, SLOT_SIZE);
    while (rounds.heard < COUNT || rounds.noticed < COUNT) {
        while (rounds.started < COUNT && rounds.started < rounds.heard + SLOTS &&
               rounds.started < rounds.noticed + SLOTS) {
            start_round(&rounds);
            if (rounds.started % RESET_EVERY == 0)
                resets += urds_reset(rounds.started % 2 ? owner : user, NULL);
        }
        take_notices(&rounds);
        take_notes(&rounds);
    }
    assert_true(resets > 0);
    assert_ok(urds_flush(user, NULL, PATIENCE));
    expect_no_notice(user);
    expect_nothing(owner);
}

CASE_GROUP(notice, TRANSFER_CASE(a_notice_of_an_acknowledgement_wakes_a_poll_loop),
           TRANSFER_CASE(too_many_open_requests_hold_the_sender_back_and_a_cancel_ends_them),
           TRANSFER_CASE(a_cancel_on_a_working_link_spares_the_transfers_that_have_begun),
           TRANSFER_CASE(ended_requests_make_room_before_their_notices_are_read),
           TRANSFER_CASE(giving_up_ends_every_request),
           TRANSFER_CASE(transfers_survive_resets_and_never_follow_their_message));
