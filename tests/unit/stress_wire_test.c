#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "stress/control/messages.h"
#include "stress/control/stock_json.h"
#include "stress/task/message.h"
#include "stress/task/payload.h"

static struct urds_addr address(const char *host, uint16_t port)
{
    struct urds_addr addr;
    assert_int_equal(urds_addr_resolve(&addr, host, port), 0);
    return addr;
}

static struct stock_block example(const char *passive, const char *active, uint64_t tos)
{
    return (struct stock_block){.plan = {.depth = 0x01020304,
                                         .request_size = 1024,
                                         .ack_size = 96,
                                         .port = 4000,
                                         .tasks = 3,
                                         .run_time_s = 7,
                                         .verify = 1,
                                         .one_way = 1,
                                         .connect_retries = 9,
                                         .tos = tos},
                                .passive = address(passive, 0),
                                .active = address(active, 0),
                                .mark = BLOCK_MARK_OURS};
}

static void assert_round_trip(const struct stock_block *block, const uint8_t *bytes, size_t size)
{
    struct stock_block decoded;
    bool ipv6 = !urds_addr_is_ipv4(&block->passive);
    for (size_t length = 0; length < size; length++)
        assert_int_equal(block_decode(&decoded, bytes, length, ipv6), 0);
    assert_int_equal(block_decode(&decoded, bytes, BLOCK_MAX_SIZE, ipv6), size);
    assert_memory_equal(&decoded.plan, &block->plan, sizeof(block->plan));
    assert_memory_equal(&decoded.active, &block->active, sizeof(block->active));
}

static void the_options_block_has_the_three_stock_forms(void **state)
{
    (void)state;
    uint8_t bytes[BLOCK_MAX_SIZE];
    struct stock_block block = example("192.0.2.1", "192.0.2.2", 0);
    assert_int_equal(block_encode(bytes, &block), 59);
    assert_memory_equal(bytes, "\1\2\3\4\0\0\4\0\0\0\0\x60", 12);
    assert_memory_equal(bytes + 16, "\xc0\0\2\1\xc0\0\2\2\x0f\xa0\0\3\0\0\0\7\0\0\0\1", 20);
    assert_memory_equal(bytes + 44, "\x55\1", 2);
    assert_int_equal(bytes[58], 9);
    assert_round_trip(&block, bytes, 59);

    block.plan.tos = 8;
    assert_int_equal(block_encode(bytes, &block), 77);
    assert_memory_equal(bytes, "2.0.7\0\0\0\0\0\0\0\0\0\0\0\1\2\3\4", 20);
    assert_int_equal(bytes[75], 8);
    assert_round_trip(&block, bytes, 77);

    block = example("2001:db8::1", "2001:db8::2", 0);
    assert_int_equal(block_encode(bytes, &block), 113);
    assert_memory_equal(bytes + 32, "\xff\xff\xff\xff\0\0\0\0", 8);
    assert_memory_equal(bytes + 77, &block.passive.ip, 16);
    assert_memory_equal(bytes + 93, &block.active.ip, 16);
    assert_round_trip(&block, bytes, 113);
}

static size_t write_header(uint8_t *message, struct header_template *form, const char *from,
                           const char *to)
{
    struct urds_addr source = address(from, 4001), destination = address(to, 4002);
    header_template_init(form, &source, &destination, &(struct plan){0});
    header_write(message, form, (struct header){0x01020304, 0x0506, OP_ACK});
    return form->size;
}

static void the_header_has_the_stock_layout(void **state)
{
    (void)state;
    struct header_template form;
    uint8_t message[HEADER_SIZE_IPV6];
    assert_int_equal(write_header(message, &form, "192.0.2.1", "192.0.2.2"), 63);
    assert_memory_equal(message, "\1\2\3\4\xc0\0\2\1\xc0\0\2\2\x0f\xa1\x0f\xa2\5\6\2\0", 20);
    assert_int_equal(write_header(message, &form, "::1", "::2"), 96);
    assert_int_equal(bytes_get(message + 4, 8), 0);
    assert_int_equal(message[79], 1);
    assert_int_equal(message[95], 2);
}

static void any_damaged_byte_of_a_header_is_noticed(void **state)
{
    (void)state;
    struct header_template form;
    struct header header;
    uint8_t message[HEADER_SIZE_IPV6];
    size_t size = write_header(message, &form, "::1", "::2");
    assert_true(header_read(&header, &form, message, size));
    assert_false(header_read(&header, &form, message, size - 1));
    for (size_t at = 0; at < size; at++) {
        for (unsigned bits = 1; bits < 256; bits++) {
            message[at] ^= bits;
            assert_false(header_read(&header, &form, message, size));
            message[at] ^= bits;
        }
    }
}

static void any_damaged_byte_of_a_payload_is_found_at_every_length(void **state)
{
    (void)state;
    for (size_t length = 1; length < 300; length++) {
        uint8_t *room = malloc(length + 1), *payload = room + 1;
        uint64_t seed = seed_mix(1, length);
        size_t first;
        seeded_payload_fill(payload, length, seed);
        assert_true(seeded_payload_matches(payload, length, seed));
        assert_true(length < 8 ||
                    !seeded_payload_matches(payload, length, seed_mix(1, length + 1)));
        for (size_t at = 0; at < length; at++) {
            payload[at] ^= 0x10;
            assert_false(seeded_payload_matches(payload, length, seed));
            assert_int_equal(seeded_payload_damage(payload, length, seed, &first), 1);
            assert_int_equal(first, at);
            payload[at] ^= 0x10;
        }
        free(room);
    }
}

static void a_stock_header_has_no_check_value_and_the_stock_rdma_fields(void **state)
{
    (void)state;
    struct urds_addr addr = address("192.0.2.1", 4001);
    struct header_template form;
    uint8_t message[HEADER_SIZE_IPV6];
    header_template_init(&form, &addr, &addr, &(struct plan){.stock = 1});
    header_write(message, &form, (struct header){7, 1, OP_REQUEST});
    rdma_fields_write(message, &(struct rdma_fields){1, 2, 3, 4, 5, 6, URDS_TRANSFER_WRITE});
    uint8_t expected[HEADER_SIZE_IPV4] = {
        [19] = 2, [27] = 1, [35] = 2, [43] = 3, [51] = 4, [55] = 5, [59] = 6};
    assert_memory_equal(message + 19, expected + 19, sizeof(expected) - 19);
}

static void the_stock_payload_has_its_known_bytes(void **state)
{
    (void)state;
    uint8_t payload[262];
    stock_payload_fill(payload, sizeof(payload));
    assert_memory_equal(payload, "\x0b\x3e\x69\x4c\xa7\x3a\xc5\x08", 8);
    assert_memory_equal(payload + 254, "\x8d\x10\x0c\x68\x24\x40\xbc\x98", 8);
}

static int64_t integer_at(struct json_object *document, const char *key)
{
    assert_non_null(json_object_object_get(document, key));
    return json_object_get_int64(json_object_object_get(document, key));
}

static void the_json_form_keeps_the_stock_oddities(void **state)
{
    (void)state;
    uint8_t bytes[BLOCK_MAX_SIZE];
    struct stock_block block = example("10.0.0.1", "128.0.0.0", 0);
    block.json = true;
    assert_int_equal(block_encode(bytes, &block), 77);
    assert_memory_equal(bytes, "2.0.7\0\0\0json", 13);

    block.plan.bursts_in_step = 1;
    struct json_object *document = stock_json_write(&block, true);
    assert_int_equal(json_object_object_length(document), 36);
    assert_int_equal(integer_at(document, "send_addr"), 167772161);
    assert_int_equal(integer_at(document, "receive_addr"), INT32_MIN);
    assert_int_equal(integer_at(document, "addr_scope_id "), 0);
    assert_int_equal(integer_at(document, "disable_inq"), 1);
    struct plan read = {.no_inq = 1};
    stock_json_read(document, &read);
    assert_true(!read.no_inq && read.bursty && read.bursts_in_step);
    json_object_put(document);
}

static void reasons_keep_their_codes_on_the_wire_whatever_their_words(void **state)
{
    static struct side_status sent, received, from_release;
    static struct verdict why;
    (void)state;
    verdict_fail_as(&sent.failures, REASON_PORT_HEALTH, "the cable is bad");
    verdict_fail(&sent.failures, "RDMA port names were not what this is about");
    struct json_object *message = status_message(&sent);
    assert_true(status_read(message, &received, &why));
    assert_int_equal(received.failures.codes[0], REASON_PORT_HEALTH);
    assert_int_equal(received.failures.codes[1], REASON_OTHER);

    json_object_object_del(message, "codes");
    assert_true(status_read(message, &from_release, &why));
    assert_string_equal(from_release.failures.reasons[0], "RDMA port fault: the cable is bad");
    assert_int_equal(from_release.failures.codes[0], REASON_PORT_HEALTH);
    json_object_put(message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_options_block_has_the_three_stock_forms),
        cmocka_unit_test(the_header_has_the_stock_layout),
        cmocka_unit_test(reasons_keep_their_codes_on_the_wire_whatever_their_words),
        cmocka_unit_test(a_stock_header_has_no_check_value_and_the_stock_rdma_fields),
        cmocka_unit_test(the_stock_payload_has_its_known_bytes),
        cmocka_unit_test(the_json_form_keeps_the_stock_oddities),
        cmocka_unit_test(any_damaged_byte_of_a_header_is_noticed),
        cmocka_unit_test(any_damaged_byte_of_a_payload_is_found_at_every_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
