/* The kernel's records, from their bytes to the rows of rds-info. The lab has only a mainline
 * kernel, so Oracle's longer records are made up here, by their offsets. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "info/tables/kernel_rows.h"
#include "rds/backend/af_rds/records.h"

#define PUT(offset, type, value) memcpy(record + (offset), &(type){value}, sizeof(type))

static uint8_t record[256];
static struct json_object *rows;

static int clear(void **state)
{
    (void)state;
    memset(record, 0, sizeof(record));
    json_object_put(rows);
    rows = NULL;
    return 0;
}

static void collect(const struct urds_kernel_row *row, void *id)
{
    json_object_array_add(rows, kernel_row(*(enum view_id *)id, row));
}

/* From a copy of exactly that size, so that a sanitizer sees any read past its end. */
static size_t decode(enum view_id id, bool ipv6, size_t size)
{
    struct kernel_table table = {memcpy(malloc(size), record, size), size, 1, size};

    json_object_put(rows);
    rows = json_object_new_array();
    kernel_visit((enum urds_kernel_table)id, ipv6, &table, collect, &id);
    free(table.records);
    return json_object_array_length(rows);
}

/* The members that the keys name, with a space between them. */
static void assert_row(size_t index, const char *keys, const char *expected)
{
    char text[512] = "", copy[512], *rest = copy;

    snprintf(copy, sizeof(copy), "%s", keys);
    for (const char *key; (key = strsep(&rest, " "));) {
        struct json_object *value;

        assert_true(json_object_object_get_ex(json_object_array_get_idx(rows, index), key, &value));
        snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%s",
                 value ? json_object_get_string(value) : "null", rest ? " " : "");
    }
    assert_string_equal(text, expected);
}

static void an_ib_record_has_as_many_figures_as_it_is_long(void **state)
{
    static const char keys[] = "tos sl cache_allocs qp receive_allocs receive_frees remote_qp "
                               "send_allocs send_frees sent_bytes received_bytes read_bytes "
                               "written_bytes send_poll_ms receive_poll_ms send_polls "
                               "receive_polls send_vector receive_vector";

    for (size_t wider = 0; wider <= 24; wider += 24) {
        clear(state);
        PUT(wider + 60, uint8_t, 8);
        PUT(wider + 61, uint8_t, 3);
        PUT(wider + 64, uint32_t, 64);
        for (uint32_t offset = 76; offset <= 96; offset += 4)
            PUT(wider + offset, uint32_t, offset);
        for (uint32_t offset = 104; offset <= 160; offset += 8)
            PUT(wider + offset, uint64_t, offset);
        PUT(wider + 168, int32_t, -1);
        PUT(wider + 172, int32_t, 5);
        for (size_t later_fields = 0; later_fields <= 16; later_fields += 16) {
            decode(VIEW_IB, wider, wider + 176 + later_fields);
            assert_row(0, keys, "8 3 64 76 80 84 88 92 96 104 112 120 128 136 144 152 160 -1 5");
        }
        decode(VIEW_IB, wider, wider + 68);
        assert_row(0, "tos sl cache_allocs qp send_frees sent_bytes receive_vector",
                   "8 3 64 null null null null");
    }
}

static void a_socket_has_its_process_and_congestion_where_the_kernel_tells(void **state)
{
    (void)state;
    PUT(4, uint32_t, htonl(0xc0000201));
    PUT(12, uint16_t, htons(4000));
    PUT(20, uint64_t, 77);
    PUT(28, int32_t, getpid());
    PUT(32, int32_t, -1);
    decode(VIEW_SOCKETS, false, 36);
    assert_row(0, "local_addr local_port remote_addr inode congested command",
               "192.0.2.1 4000 0.0.0.0 77 false kernel_records_");
    PUT(32, int32_t, 1);
    decode(VIEW_SOCKETS, false, 36);
    assert_row(0, "congested", "true");
    decode(VIEW_SOCKETS, false, 28);
    assert_row(0, "inode congested pid command", "77 null null null");
}

static void an_ipv6_connection_has_a_tos_only_in_the_longer_record(void **state)
{
    (void)state;
    PUT(0, uint64_t, 12);
    PUT(8, uint64_t, 34);
    PUT(47, uint8_t, 1);
    memcpy(record + 48, "tc\033p", 5);
    PUT(63, uint8_t, 0x1);
    PUT(64, uint8_t, 0xc);
    PUT(65, uint8_t, 9);
    decode(VIEW_CONNECTIONS, true, 66);
    assert_row(0, "next_tx next_rx remote_addr stock_transport flags tos", "12 34 ::1 tc?p s-CE 9");
    decode(VIEW_CONNECTIONS, true, 65);
    assert_row(0, "tos", "null");
}

static void paths_are_rows_of_their_own_and_end_with_the_record(void **state)
{
    (void)state;
    PUT(48, uint8_t, 4);
    PUT(49, uint8_t, 200);
    for (uint32_t index = 0, at = 50; index < 2; index++, at += 37) {
        PUT(at + 8, uint64_t, 1007);
        PUT(at + 16, uint64_t, 1000);
        PUT(at + 24, uint32_t, 41 + index);
        PUT(at + 28, uint32_t, 3);
        PUT(at + 32, uint32_t, index);
        PUT(at + 36, uint8_t, index ? 0x2 : 0x4);
    }
    assert_int_equal(decode(VIEW_PATHS, false, 50 + 2 * 37 + 36), 2);
    assert_row(0, "tos index attempts attempt_time_s flags down_s stock_reason",
               "4 0 3 null --C- 7 tcp_send failure");
    assert_row(1, "index flags down_s stock_reason", "1 -c-- null 42");
    PUT(49, uint8_t, 1);
    assert_int_equal(decode(VIEW_PATHS, false, 50 + 2 * 37), 1);
}

static void a_message_names_its_queue_and_both_ends(void **state)
{
    (void)state;
    PUT(0, uint64_t, 5);
    PUT(8, uint32_t, 1024);
    PUT(16, uint32_t, htonl(0xc0000202));
    PUT(20, uint16_t, htons(4001));
    PUT(22, uint16_t, htons(4002));
    PUT(25, uint8_t, 8);
    decode(VIEW_RETRANSMIT_QUEUE, false, 26);
    assert_row(0, "queue sequence bytes local_port remote_addr remote_port tos",
               "retransmit 5 1024 4001 192.0.2.2 4002 8");
}

static void a_record_of_any_length_is_read_within_its_bounds(void **state)
{
    (void)state;
    memset(record, 0xff, sizeof(record));
    for (enum view_id id = 0; id < STOCK_VIEWS; id++)
        for (size_t size = 1; size <= sizeof(record) && id != VIEW_COUNTERS; size++)
            assert_int_equal(decode(id, size % 2, size), id != VIEW_PATHS ? 1
                                                         : size < 50      ? 0
                                                                          : (size - 50) / 37);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(an_ib_record_has_as_many_figures_as_it_is_long, clear),
        cmocka_unit_test_teardown(a_socket_has_its_process_and_congestion_where_the_kernel_tells,
                                  clear),
        cmocka_unit_test_teardown(an_ipv6_connection_has_a_tos_only_in_the_longer_record, clear),
        cmocka_unit_test_teardown(paths_are_rows_of_their_own_and_end_with_the_record, clear),
        cmocka_unit_test_teardown(a_message_names_its_queue_and_both_ends, clear),
        cmocka_unit_test_teardown(a_record_of_any_length_is_read_within_its_bounds, clear),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
