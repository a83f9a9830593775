/* Messages arrive once, whole and in order, whichever call sends or receives them. */
#include "tests/conformance/cases/cases.h"

static void every_size_arrives_whole(void **state)
{
    (void)state;
    const size_t sizes[] = {0,
                            1,
                            7,
                            8,
                            9,
                            15,
                            16,
                            17,
                            63,
                            64,
                            71,
                            72,
                            73,
                            1024,
                            4047,
                            4048,
                            4049,
                            4096,
                            FRAME_PAYLOAD - 1,
                            FRAME_PAYLOAD,
                            FRAME_PAYLOAD + 1,
                            8192,
                            2 * FRAME_PAYLOAD - 1,
                            2 * FRAME_PAYLOAD,
                            2 * FRAME_PAYLOAD + 1,
                            65536,
                            1 << 20,
                            max_message() - 1,
                            max_message(),
                            0};
    struct urds_endpoint *a = open_default(), *b = open_default();
    uint64_t bytes = 0;
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        send_message(a, urds_local(b), i, sizes[i]);
        struct urds_addr from = expect_message(b, i, sizes[i]);
        assert_same_address(&from, urds_local(a));
        bytes += sizes[i];
    }
    expect_nothing(b);
    assert_int_equal(counter(a, URDS_SEND_QUEUED), LENGTH_OF(sizes));
    assert_int_equal(counter(b, URDS_RECV_QUEUED), LENGTH_OF(sizes));
    assert_int_equal(counter(a, URDS_SEND_BYTES), bytes);
    assert_int_equal(counter(b, URDS_RECV_BYTES), bytes);
    assert_int_equal(counter(a, URDS_CONN_RESET), 0);
}

static void an_oversized_message_is_refused(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    static char data[URDS_MAX_MESSAGE + 1];
    void *room;
    assert_int_equal(urds_send(a, urds_local(b), data, max_message() + 1, 0), -EMSGSIZE);
    assert_true(strlen(urds_last_error()) > 0);
    assert_int_equal(urds_send_reserve(a, urds_local(b), max_message() + 1, &room), -EMSGSIZE);
    exchange(a, b);
}

static void mixed_sizes_keep_their_order(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    stream_finish(&(struct stream){.from = a, .to = b, .count = 2000, .max_length = 20000});
    assert_int_equal(counter(a, URDS_CONN_RESET), 0);
    assert_int_equal(counter(a, URDS_SEND_RETRANSMITTED), 0);
}

static void ends_with_any_frame_sizes_understand_each_other(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {0, 20001, URDS_MAX_FRAME_SIZE};
    struct urds_endpoint *a = open_with((struct urds_attr){.frame_size = URDS_MAX_FRAME_SIZE});
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        struct urds_endpoint *b = open_with((struct urds_attr){.frame_size = sizes[i]});
        size_t full = sizes[i] ? sizes[i] - URDS_FRAME_HEADER : FRAME_PAYLOAD;
        for (size_t length = full - 1; length <= full + 1; length++) {
            send_message(a, urds_local(b), length, length);
            expect_message(b, length, length);
        }
        stream_finish(&(struct stream){.from = a, .to = b, .count = 60, .max_length = 200000});
        stream_finish(&(struct stream){.from = b, .to = a, .count = 60, .max_length = 70000});
    }
    assert_int_equal(counter(a, URDS_CONN_RESET), 0);
}

/* Each range of short lengths has a copy of its own, which must stay within the buffer. */
static void every_short_length_arrives_and_overwrites_nothing(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    uint8_t buffer[400], untouched[sizeof(buffer)];
    memset(untouched, 0xEE, sizeof(untouched));
    exchange(a, b);
    for (size_t length = 0; length <= 300; length++) {
        ssize_t received;
        memcpy(buffer, untouched, sizeof(buffer));
        send_message(a, urds_local(b), length, length);
        while ((received = urds_recv(b, NULL, buffer + 33, 300)) == -EAGAIN)
            await_readable(b);
        assert_int_equal(received, length);
        assert_true(is_message(buffer + 33, length, length));
        assert_memory_equal(buffer, untouched, 33);
        assert_memory_equal(buffer + 33 + length, untouched, sizeof(buffer) - 33 - length);
    }
}

static void packed_messages_keep_their_bounds_and_order(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_with((struct urds_attr){.flags = URDS_OPEN_PACK}),
                         *b = open_default();
    stream_finish(
        &(struct stream){.from = a, .to = b, .count = 3000, .max_length = 100, .flags = URDS_MORE});
    stream_finish(&(struct stream){.from = a, .to = b, .count = 500, .max_length = 20000});
    assert_int_equal(counter(b, URDS_RECV_QUEUED), 3500);
}

static void a_held_message_leaves_with_the_next_send_or_poll(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    exchange(a, b);
    assert_ok(try_send(a, urds_local(b), 0, 10, URDS_MORE));
    assert_ok(try_send(a, urds_local(b), 1, 20, 0));
    expect_message(b, 0, 10);
    expect_message(b, 1, 20);
    stream_finish(
        &(struct stream){.from = a, .to = b, .count = 500, .max_length = 9000, .flags = URDS_MORE});
}

static void a_batch_goes_to_several_peers(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *peers[] = {open_default(), open_default()};
    char data[20][64];
    struct urds_message batch[20];
    for (size_t i = 0; i < 20; i++) {
        fill_message(data[i], i, i * 3);
        batch[i] = (struct urds_message){*urds_local(peers[i / 3 % 2]), data[i], i * 3};
    }
    assert_int_equal(urds_send_batch(a, batch, 20), 20);
    assert_int_equal(urds_last_id(a), 20);
    for (size_t i = 0; i < 20; i++)
        expect_message(peers[i / 3 % 2], i, i * 3);
}

static void a_send_batch_stops_at_its_first_error(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    static char data[URDS_MAX_MESSAGE + 1];
    fill_message(data, 5, 8);
    struct urds_message batch[] = {
        {*urds_local(b), data, 8}, {*urds_local(b), data, sizeof(data)}, {*urds_local(b), data, 8}};
    assert_int_equal(urds_send_batch(a, batch, 3), 1);
    assert_int_equal(urds_send_batch(a, batch + 1, 2), -EMSGSIZE);
    assert_ok(urds_flush(a, NULL, PATIENCE));
    expect_message(b, 5, 8);
    expect_nothing(b);
}

static void a_receive_batch_stops_at_a_message_that_does_not_fit(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    for (size_t i = 0; i < 6; i++)
        send_message(a, urds_local(b), i, i == 5 ? 100 : i * 10);
    assert_ok(urds_flush(a, NULL, PATIENCE));
    if (target.kernel_peers) /* over TCP, a flush means only that the peer's TCP stack has them */
        eventually(counter(b, URDS_RECV_QUEUED) == 6);
    char data[8][64];
    struct urds_message batch[8];
    for (size_t i = 0; i < 8; i++)
        batch[i] = (struct urds_message){.data = data[i], .length = 64};
    assert_int_equal(urds_recv_batch(b, batch, 2), 2);
    assert_int_equal(urds_recv_batch(b, batch + 2, 6), 3);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(batch[i].length, i * 10);
        assert_true(is_message(data[i], i, i * 10));
        assert_same_address(&batch[i].peer, urds_local(a));
    }
    assert_int_equal(urds_recv_batch(b, batch + 6, 2), -EMSGSIZE);
    expect_message(b, 5, 100);
    assert_int_equal(urds_recv_batch(b, batch + 6, 2), -EAGAIN);
}

static void a_message_that_does_not_fit_stays_queued(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default(), *b = open_default();
    static char data[20000];
    for (size_t length = 1; length <= sizeof(data); length *= 140) {
        send_message(a, urds_local(b), 0, length);
        send_message(a, urds_local(b), 1, 0);
        await_readable(b);
        assert_int_equal(urds_recv(b, NULL, data, length - 1), -EMSGSIZE);
        assert_int_equal(urds_recv(b, NULL, data, length - 1), -EMSGSIZE);
        assert_int_equal(urds_recv(b, NULL, data, length), length);
        assert_true(is_message(data, 0, length));
        expect_message(b, 1, 0);
    }
}

static void an_endpoint_can_send_to_itself(void **state)
{
    (void)state;
    struct urds_endpoint *a = open_default();
    send_message(a, urds_local(a), 7, 100000);
    struct urds_addr from = expect_message(a, 7, 100000);
    assert_same_address(&from, urds_local(a));
    stream_finish(&(struct stream){.from = a, .to = a, .count = 300, .max_length = 20000});
}

static void ids_count_on_past_32_bits(void **state)
{
    (void)state;
    uint64_t first = (1ULL << 32) - 50;
    struct urds_endpoint *a = open_with((struct urds_attr){.first_id = first}), *b = open_default();
    struct stream stream = {.from = a, .to = b, .count = 200, .max_length = 9000};
    stream_step(&stream);
    stream_step(&stream);
    reset_if_possible(a);
    stream_finish(&stream);
    assert_int_equal(urds_last_id(a), first + 199);
}

static void senders_to_one_receiver_each_keep_their_order(void **state)
{
    (void)state;
    enum {
        SENDERS = 6,
        EACH = 40
    };
    struct urds_endpoint *receiver = open_default(), *senders[SENDERS];
    for (int i = 0; i < SENDERS; i++)
        senders[i] = open_default();
    for (uint64_t n = 0; n < SENDERS * EACH; n++)
        send_message(senders[n % SENDERS], urds_local(receiver), n, n / SENDERS % 4 ? 50 : 20000);
    uint64_t received[SENDERS] = {0};
    for (int n = 0; n < SENDERS * EACH; n++) {
        static char data[20000];
        struct urds_addr from;
        await_readable(receiver);
        ssize_t length = urds_recv(receiver, &from, data, sizeof(data));
        uint64_t i = 0;
        while (i < SENDERS - 1 && urds_local(senders[i])->port != from.port)
            i++;
        assert_int_equal(length, received[i] % 4 ? 50 : 20000);
        assert_true(is_message(data, received[i]++ * SENDERS + i, (size_t)length));
    }
    expect_nothing(receiver);
}

CASE_GROUP(message, CASE(every_size_arrives_whole), CASE(an_oversized_message_is_refused),
           CASE(mixed_sizes_keep_their_order),
           CASE(ends_with_any_frame_sizes_understand_each_other),
           CASE(every_short_length_arrives_and_overwrites_nothing),
           CASE(packed_messages_keep_their_bounds_and_order),
           CASE(a_held_message_leaves_with_the_next_send_or_poll),
           CASE(a_batch_goes_to_several_peers), CASE(a_send_batch_stops_at_its_first_error),
           CASE(a_receive_batch_stops_at_a_message_that_does_not_fit),
           CASE(a_message_that_does_not_fit_stays_queued), CASE(an_endpoint_can_send_to_itself),
           CASE(ids_count_on_past_32_bits), CASE(senders_to_one_receiver_each_keep_their_order));
