#include "tests/conformance/cases/cases.h"

#define STEP_MESSAGES 24

/* For the thread that runs the case. */
static uint8_t scratch[URDS_MAX_MESSAGE];

static uint64_t word_of(uint64_t number, size_t offset)
{
    return ((number + 1) * 0x9e3779b97f4a7c15ULL) ^ (offset * 0xd1342543de82ef95ULL);
}

void fill_message(void *data, uint64_t number, size_t length)
{
    size_t offset = 0;
    uint64_t word = word_of(number, 0);
    for (; offset + 8 <= length; offset += 8, word = word_of(number, offset))
        memcpy((char *)data + offset, &word, 8);
    memcpy((char *)data + offset, &word, length - offset);
}

bool is_message(const void *data, uint64_t number, size_t length)
{
    size_t offset = 0;
    uint64_t word = word_of(number, 0), found;
    for (; offset + 8 <= length; offset += 8, word = word_of(number, offset)) {
        memcpy(&found, (const char *)data + offset, 8);
        if (found != word)
            return false;
    }
    return memcmp((const char *)data + offset, &word, length - offset) == 0;
}

int try_send(struct urds_endpoint *from, const struct urds_addr *to, uint64_t number, size_t length,
             unsigned flags)
{
    fill_message(scratch, number, length);
    int result = urds_send(from, to, scratch, length, flags);
    memset(scratch, 0xee, length); /* the library has its own copy by now */
    return result;
}

void send_message(struct urds_endpoint *from, const struct urds_addr *to, uint64_t number,
                  size_t length)
{
    int result;
    while ((result = try_send(from, to, number, length, 0)) == -EAGAIN)
        assert_int_equal(urds_wait(from, URDS_WRITABLE, PATIENCE), URDS_WRITABLE);
    assert_ok(result);
}

uint64_t send_until_full(struct urds_endpoint *from, const struct urds_addr *to, uint64_t first,
                         size_t length)
{
    uint64_t number = first;
    int result;
    while ((result = try_send(from, to, number, length, 0)) == 0)
        if (++number * length > 64U << 20)
            fail_msg("the sender is never held back");
    assert_int_equal(result, -EAGAIN);
    return number;
}

void await_readable(struct urds_endpoint *endpoint)
{
    assert_int_equal(urds_wait(endpoint, URDS_READABLE, PATIENCE), URDS_READABLE);
}

static void check_scratch(ssize_t received, uint64_t number, size_t length)
{
    assert_ok(received);
    if ((size_t)received != length || !is_message(scratch, number, length))
        fail_msg("expected message %llu of %zu bytes, and got another, of %zd bytes",
                 (unsigned long long)number, length, received);
}

struct urds_addr expect_message(struct urds_endpoint *endpoint, uint64_t number, size_t length)
{
    struct urds_addr from;
    await_readable(endpoint);
    check_scratch(urds_recv(endpoint, &from, scratch, sizeof(scratch)), number, length);
    return from;
}

void expect_nothing(struct urds_endpoint *endpoint)
{
    assert_int_equal(urds_wait(endpoint, URDS_READABLE, 10 * MS), 0);
    assert_int_equal(urds_recv(endpoint, NULL, scratch, sizeof(scratch)), -EAGAIN);
}

void exchange(struct urds_endpoint *a, struct urds_endpoint *b)
{
    send_message(a, urds_local(b), 1000001, 64);
    struct urds_addr from = expect_message(b, 1000001, 64);
    assert_same_address(&from, urds_local(a));
    send_message(b, &from, 1000002, 64);
    expect_message(a, 1000002, 64);
    assert_ok(urds_flush(a, urds_local(b), PATIENCE));
    assert_ok(urds_flush(b, &from, PATIENCE));
}

size_t stream_length(const struct stream *stream, uint64_t number)
{
    /* Three in four are small, so that short and long frames mix. */
    uint64_t random = word_of(number, 0) >> 20;
    size_t limit = random % 4 && stream->max_length > 200 ? 200 : stream->max_length;
    return random / 4 % (limit + 1);
}

bool stream_step(struct stream *stream)
{
    for (int i = 0; i < STEP_MESSAGES && stream->sent < stream->count; i++) {
        int result = try_send(stream->from, urds_local(stream->to), stream->sent,
                              stream_length(stream, stream->sent), stream->flags);
        if (result == -EAGAIN)
            break;
        assert_ok(result);
        stream->sent++;
    }
    assert_ok(urds_wait(stream->from, URDS_WRITABLE, 0));
    /* Reading fewer than were sent keeps some on their way. */
    for (int i = 0; i < STEP_MESSAGES / 2 && stream->received < stream->sent; i++) {
        expect_message(stream->to, stream->received, stream_length(stream, stream->received));
        stream->received++;
    }
    if (stream->received == stream->sent && stream->sent < stream->count)
        assert_ok(urds_flush(stream->from, urds_local(stream->to), PATIENCE));
    return stream->received < stream->count;
}

void stream_finish(struct stream *stream)
{
    while (stream_step(stream))
        continue;
    assert_ok(urds_flush(stream->from, urds_local(stream->to), PATIENCE));
    expect_nothing(stream->to);
    assert_no_event(stream->from, URDS_EVENT_UNDELIVERABLE);
}
