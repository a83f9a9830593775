#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <json-c/json_tokener.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/output/json_read.h"
#include "common/output/summary.h"

static void assert_line(struct json_object *line, const char *expected)
{
    assert_string_equal(json_object_to_json_string_ext(line, JSON_C_TO_STRING_PLAIN), expected);
    json_object_put(line);
}

static void what_was_not_measured_is_null(void **state)
{
    (void)state;
    static struct verdict verdict;
    struct urds_path path = {.transport = URDS_TRANSPORT_SHM};
    verdict_fail(&verdict, "no reply");
    assert_line(
        summary_line(&(struct summary){.verdict = &verdict,
                                       .path = &path,
                                       .sent = 3,
                                       .lost = 3,
                                       .corrupt = SUMMARY_UNMEASURED,
                                       .requests_per_s = NAN}),
        "{\"type\":\"summary\",\"format\":1,\"verdict\":\"fail\",\"reasons\":[\"no reply\"],"
        "\"path\":{\"transport\":\"shm\",\"device\":null,\"port\":null,\"gid\":null,"
        "\"mtu\":null,\"tos\":0},\"sent\":3,\"received\":0,\"lost\":3,\"duplicated\":0,"
        "\"reordered\":0,\"corrupt\":null,\"reconnects\":0,\"rtt_us\":{\"min\":null,"
        "\"p50\":null,\"p99\":null,\"p999\":null,\"max\":null},\"requests_per_s\":null}");
}

static void numbers_are_short_and_text_is_valid_utf8(void **state)
{
    (void)state;
    struct json_object *line = jsonl_line("t");
    jsonl_add_double(line, "a", 2.1);
    jsonl_add_double(line, "b", 450000);
    jsonl_add_double(line, "c", INFINITY);
    jsonl_add_string(line, "d", "\"\xc3\xa9\xff\xed\xa0\x80");
    assert_line(line, "{\"type\":\"t\",\"a\":2.1,\"b\":450000.0,\"c\":null,"
                      "\"d\":\"\\\"\xc3\xa9????\"}");
}

static void a_full_disk_is_an_error_that_lasts_until_the_close(void **state)
{
    (void)state;
    struct jsonl out;
    assert_int_equal(jsonl_open(&out, false, "/dev/full"), 0);
    assert_int_equal(jsonl_write(&out, jsonl_line("t")), -ENOSPC);
    assert_int_equal(jsonl_close(&out), -ENOSPC);
}

static void a_streamed_array_ends_its_line_and_follows_a_cut_one(void **state)
{
    (void)state;
    static struct jsonl_stream stream;
    char path[64], *text = NULL;
    size_t room = 0;
    struct jsonl out;
    FILE *file = tmpfile();
    fputs("{\"cut", file);
    fflush(file);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
    assert_int_equal(jsonl_open(&out, false, path), 0);
    jsonl_stream_begin(&stream, &out, jsonl_line("t"), "pairs");
    for (int i = 0; i < 50000; i++)
        jsonl_stream_add(&stream, json_object_new_int(i));
    assert_int_equal(jsonl_stream_end(&stream), 0);
    assert_int_equal(jsonl_close(&out), 0);

    rewind(file);
    assert_int_equal(getline(&text, &room, file), strlen("{\"cut\n"));
    assert_true(getline(&text, &room, file) > 0);
    struct json_object *line = json_tokener_parse(text);
    struct json_object *pairs = json_object_object_get(line, "pairs");
    assert_int_equal(json_object_array_length(pairs), 50000);
    assert_int_equal(json_object_get_int(json_object_array_get_idx(pairs, 49999)), 49999);
    json_object_put(line);
    free(text);
    fclose(file);
}

static void text_cannot_control_a_terminal(void **state)
{
    (void)state;
    char safe[32];
    assert_string_equal(text_safe(safe, sizeof(safe), "a\033[2J\r\n\xc2\x9bz", 99), "a?[2J????z");
    assert_string_equal(text_safe(safe, sizeof(safe), "unterminated", 2), "un");
    assert_string_equal(text_safe(safe, 3, "a\xc3\xa9", 3), "a");
}

static void reasons_are_distinct_and_bounded(void **state)
{
    (void)state;
    static struct verdict verdict, merged;
    assert_true(verdict_passed(&verdict));
    verdict_fail(&verdict, "reason 0");
    for (int i = 0; i < VERDICT_MAX_REASONS + 3; i++)
        verdict_fail(&verdict, "reason %d", i);
    verdict_merge(&merged, &verdict);
    assert_int_equal(merged.count, VERDICT_MAX_REASONS);
    assert_int_equal(merged.omitted, 3);
    assert_string_equal(merged.reasons[1], "reason 1");
}

static void counts_keep_all_64_bits(void **state)
{
    (void)state;
    struct json_object *line = json_object_new_object();
    jsonl_add_uint(line, "signed", INT64_MAX);
    jsonl_add_uint(line, "unsigned", UINT64_MAX - 1);
    assert_true(value_uint(value_at(line, "signed")) == INT64_MAX);
    assert_true(value_uint(value_at(line, "unsigned")) == UINT64_MAX - 1);
    assert_line(line, "{\"signed\":9223372036854775807,\"unsigned\":18446744073709551614}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_not_measured_is_null),
        cmocka_unit_test(numbers_are_short_and_text_is_valid_utf8),
        cmocka_unit_test(a_full_disk_is_an_error_that_lasts_until_the_close),
        cmocka_unit_test(a_streamed_array_ends_its_line_and_follows_a_cut_one),
        cmocka_unit_test(counts_keep_all_64_bits),
        cmocka_unit_test(text_cannot_control_a_terminal),
        cmocka_unit_test(reasons_are_distinct_and_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
