/* The kernel's formats, and the ring between an endpoint and its gateway. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rds/base/shared_memory.h"
#include "rds/gateway/reader.h"
#include "rds/relay/format.h"

#include <cmocka.h>

static void assert_checksum(struct gw_header header, unsigned wanted)
{
    uint8_t bytes[HEADER_SIZE];

    gw_header_encode(&header, bytes);
    assert_int_equal(bytes[30] << 8 | bytes[31], wanted);
    assert_true(gw_header_decode(&header, bytes));
    bytes[3] ^= 1;
    assert_false(gw_header_decode(&header, bytes));
    bytes[30] = bytes[31] = 0;
    assert_true(gw_header_decode(&header, bytes));
}

static void checksums_are_the_kernels(void **state)
{
    (void)state;
    assert_checksum((struct gw_header){.sequence = 1, .source_port = 4000, .flags = 2}, 0xee5e);
    assert_checksum((struct gw_header){.length = 8192, .flags = 1}, 0xdeff);
    assert_checksum((struct gw_header){.ack = 1}, 0xfffe);
}

static void extensions_have_the_kernels_layout(void **state)
{
    struct gw_header header = {.used_key = 0x01020304, .cookie = 0x0000001805060708};
    uint8_t bytes[HEADER_SIZE];

    (void)state;
    gw_header_encode(&header, bytes);
    assert_memory_equal(bytes + 32, "\2\1\2\3\4\3\5\6\7\10\0\0\0\30\0", 16);
    gw_header_encode(&(struct gw_header){.paths = 1}, bytes);
    assert_memory_equal(bytes + 32, "\5\0\1\0", 4);
}

static struct gw_header decode_extensions(const uint8_t extensions[16])
{
    uint8_t bytes[HEADER_SIZE] = {0};
    struct gw_header header;

    memcpy(bytes + 32, extensions, 16);
    assert_true(gw_header_decode(&header, bytes));
    return header;
}

/* Each body is filled with 3, the type of a cookie, so that it shows if a body is read as types. */
static void extensions_that_we_do_not_use_are_skipped_whole(void **state)
{
    static const uint8_t sizes[] = {[1] = 4, [4] = 8, [6] = 4, [7] = 4, [8] = 1, [9] = 8};

    (void)state;
    for (uint8_t type = 1; type < (uint8_t)sizeof(sizes); type++) {
        uint8_t extensions[16] = {type};

        if (!sizes[type])
            continue;
        memset(extensions + 1, 3, sizes[type]);
        memcpy(extensions + 1 + sizes[type], (uint8_t[]){2, 0, 0, 0, 9}, 5);
        assert_int_equal(decode_extensions(extensions).used_key, 9);
        assert_int_equal(decode_extensions(extensions).cookie, 0);
    }
}

static void nothing_is_read_after_an_unknown_extension_or_past_the_field(void **state)
{
    const uint8_t unknown[16] = {10, 3, 1, 1, 1, 1, 1, 1, 1, 1};
    const uint8_t overrun[16] = {2, 0, 0, 0, 9, 5, 0, 1, 3, 1, 1, 1, 1, 1, 1, 1};

    (void)state;
    assert_int_equal(decode_extensions(unknown).cookie, 0);
    assert_int_equal(decode_extensions(overrun).used_key, 9);
    assert_int_equal(decode_extensions(overrun).cookie, 0);
}

static void connect_data_has_the_kernels_layout_and_versions(void **state)
{
    struct gw_private_data private_data = {.sender.s6_addr = {[10] = 0xff, 0xff, 192, 0, 2, 1},
                                           .receiver.s6_addr = {[10] = 0xff, 0xff, 192, 0, 2, 2},
                                           .major = 3,
                                           .minor = 1,
                                           .tos = 8};
    uint8_t bytes[GW_PRIVATE_DATA_MAX];

    (void)state;
    assert_int_equal(gw_private_data_encode(&private_data, bytes), 32);
    assert_memory_equal(bytes, ((uint8_t[32]){192, 0, 2, 1, 192, 0, 2, 2, 3, 1, 0, 3, 8}), 32);
    assert_false(gw_private_data_decode(&private_data, bytes, 27, true));
    for (unsigned version = 0; version < 60; version++) {
        bytes[8] = version / 10;
        bytes[9] = version % 10;
        assert_int_equal(gw_private_data_decode(&private_data, bytes, sizeof(bytes), true),
                         version == 31 || version == 40 || version == 41);
    }
    private_data.sender = private_data.receiver = in6addr_loopback;
    assert_int_equal(gw_private_data_encode(&private_data, bytes), 56);
    assert_int_equal(bytes[36], 8);
}

static enum gw_read_result read_frame(struct gw_reader *reader, struct gw_header header,
                                      size_t payload)
{
    uint8_t frame[GW_FRAME_MAX] = {0};

    gw_header_encode(&header, frame);
    return gw_read_frame(reader, frame, HEADER_SIZE + payload);
}

static void an_acknowledgement_may_come_between_fragments(void **state)
{
    const struct gw_header message = {.sequence = 1, .length = 4097, .destination_port = 2};
    struct gw_reader reader = {0};

    (void)state;
    assert_int_equal(read_frame(&reader, message, 4096), GW_READ_MORE);
    assert_int_equal(read_frame(&reader, (struct gw_header){.ack = 7}, 0), GW_READ_MORE);
    assert_int_equal(read_frame(&reader, message, 1), GW_READ_WHOLE);
    assert_int_equal(reader.ack, 7);
    gw_reader_clear(&reader);
}

static void short_foreign_and_oversized_fragments_are_malformed(void **state)
{
    struct gw_header message = {.sequence = 1, .length = 4097, .destination_port = 2};
    struct gw_reader reader = {0};

    (void)state;
    assert_int_equal(read_frame(&reader, message, 4095), GW_READ_MALFORMED);
    gw_reader_clear(&reader);
    assert_int_equal(read_frame(&reader, message, 4096), GW_READ_MORE);
    message.sequence++;
    assert_int_equal(read_frame(&reader, message, 1), GW_READ_MALFORMED);
    gw_reader_clear(&reader);
    message.length = KERNEL_MAX_MESSAGE + 1;
    assert_int_equal(read_frame(&reader, message, 4096), GW_READ_MALFORMED);
    assert_null(reader.payload);
}

static void a_stream_may_be_cut_anywhere(void **state)
{
    uint8_t stream[2 * HEADER_SIZE + 3];

    (void)state;
    gw_header_encode(&(struct gw_header){.sequence = 1, .length = 3}, stream);
    memcpy(stream + HEADER_SIZE, "abc", sizeof("abc"));
    gw_header_encode(&(struct gw_header){.sequence = 2}, stream + HEADER_SIZE + 3);
    for (size_t step = 1; step <= sizeof(stream); step++) {
        struct gw_reader reader = {0};
        uint64_t count = 0;

        for (size_t at = 0, length; at < sizeof(stream); at += length) {
            length = min_u64(step, sizeof(stream) - at);
            if (gw_read_stream(&reader, stream + at, &length) != GW_READ_WHOLE)
                continue;
            assert_int_equal(reader.header.sequence, ++count);
            assert_memory_equal(reader.payload, "abc", reader.header.length);
            gw_reader_next(&reader);
        }
        assert_int_equal(count, 2);
        gw_reader_clear(&reader);
    }
}

static size_t resident_bytes(int memory)
{
    size_t bytes = 0;

    for (off_t start, end = 0; (start = lseek(memory, end, SEEK_DATA)) >= 0; bytes += end - start)
        end = lseek(memory, start, SEEK_HOLE);
    return bytes;
}

/* The reader stays a few records behind, so the ring is never empty and must go right round. */
static void a_ring_that_never_empties_keeps_its_records_and_frees_its_pages(void **state)
{
    const size_t size = 700008, lag = 3;
    int memory = shared_memory_create("ring", relay_memory_size());
    struct relay gateway, endpoint;
    struct relay_ring *writer = &gateway.rings[RELAY_INCOMING];
    struct relay_ring *reader = &endpoint.rings[RELAY_INCOMING];

    (void)state;
    assert_int_equal(relay_map(&gateway, memory, true), 0);
    assert_int_equal(relay_map(&endpoint, memory, false), 0);
    for (uint64_t number = 0; number < 900; number++) {
        uint64_t *record = relay_ring_reserve(writer, size);

        record[0] = record[size / 8 - 1] = number;
        relay_ring_commit(writer, size);
        if (number < lag)
            continue;

        const uint64_t *oldest = relay_ring_peek(reader, size);

        assert_int_equal(oldest[0], number - lag);
        assert_int_equal(oldest[size / 8 - 1], number - lag);
        relay_ring_consume(reader, size);
    }
    assert_true(writer->position > 2 * writer->size);
    assert_in_range(resident_bytes(memory), 1, 40 * (size_t)getpagesize());
    relay_unmap(&gateway);
    relay_unmap(&endpoint);
    close(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checksums_are_the_kernels),
        cmocka_unit_test(extensions_have_the_kernels_layout),
        cmocka_unit_test(extensions_that_we_do_not_use_are_skipped_whole),
        cmocka_unit_test(nothing_is_read_after_an_unknown_extension_or_past_the_field),
        cmocka_unit_test(connect_data_has_the_kernels_layout_and_versions),
        cmocka_unit_test(an_acknowledgement_may_come_between_fragments),
        cmocka_unit_test(short_foreign_and_oversized_fragments_are_malformed),
        cmocka_unit_test(a_stream_may_be_cut_anywhere),
        cmocka_unit_test(a_ring_that_never_empties_keeps_its_records_and_frees_its_pages),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
