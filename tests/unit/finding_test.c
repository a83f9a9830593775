/* Findings: their JSON, their text, and who is a suspect. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <json-c/json_tokener.h>

#include "common/output/finding.h"

static const char *const hosts[] = {"n4", "n5", "n6"};

static void assert_read_back(const char *text)
{
    struct findings findings = {0};
    struct json_object *object = json_tokener_parse(text);
    assert_true(findings_read(&findings, object));
    json_object_put(object);
    object = finding_to_json(&findings.of[0]);
    assert_string_equal(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN), text);
    json_object_put(object);
    findings_free(&findings);
}

static void every_member_survives_json(void **state)
{
    (void)state;
    assert_read_back(
        "{\"kind\":\"port\",\"fault\":\"lossy\",\"hosts\":[\"n4\"],\"port\":\"mlx5_1:1\","
        "\"direction\":\"receive\",\"first_s\":1798000000.25,"
        "\"last_s\":1798000042.5,\"fails\":true,\"detail\":\"a\"}");
    assert_read_back("{\"kind\":\"group\",\"fault\":\"latency\",\"hosts\":[\"a\",\"b\",\"c\"],"
                     "\"groups\":[[\"a\"],[\"b\",\"c\"]],\"subnet\":\"s\",\"first_s\":null,"
                     "\"last_s\":null,\"fails\":false,\"detail\":\"b\"}");
    assert_read_back("{\"kind\":\"link\",\"fault\":\"errors\",\"hosts\":[],\"ends\":[{\"name\":"
                     "\"leaf2\",\"port\":5},{\"name\":\"spine0\",\"port\":3}],\"first_s\":null,"
                     "\"last_s\":null,\"fails\":true,\"detail\":\"c\"}");
}

static void only_failing_nodes_and_ports_are_suspects(void **state)
{
    (void)state;
    struct findings findings = {0};
    struct verdict verdict = {0};
    char text[FINDING_TEXT];
    findings_add(&findings,
                 &(struct finding){FINDING_PAIR, FAULT_OUTAGE, true, hosts, .host_count = 2}, "a");
    findings_add(&findings,
                 &(struct finding){FINDING_NODE, FAULT_BUSY, false, hosts + 1, .host_count = 1},
                 "b");
    findings_add(&findings,
                 &(struct finding){FINDING_PORT, FAULT_DOWN, true, hosts + 2, .host_count = 1},
                 "c\n%d", 1);
    assert_false(findings_suspect(&findings, "n4") || findings_suspect(&findings, "n5"));
    assert_true(findings_suspect(&findings, "n6"));
    findings_judge(&findings, &verdict);
    assert_int_equal(verdict.count, 2);
    assert_string_equal(finding_text(&findings.of[2], text), "port, down: c?1");
    findings_free(&findings);
}

static void a_failure_that_finds_no_room_still_fails_the_run(void **state)
{
    (void)state;
    struct findings findings = {0};
    struct verdict verdict = {0};
    for (size_t i = 0; i <= FINDINGS_MAX; i++)
        findings_add(&findings, &(struct finding){.fails = i == FINDINGS_MAX}, "%zu", i);
    findings_judge(&findings, &verdict);
    assert_int_equal(verdict.count, 1);
    findings_free(&findings);
}

static void only_findings_that_were_kept_are_said_to_be_in_the_json(void **state)
{
    (void)state;
    char text[FINDING_TEXT];
    struct findings findings = {.count = 10};
    assert_null(findings_rest_text(&findings, 10, text));
    assert_string_equal(findings_rest_text(&findings, 3, text), "7 more, which --json lists");
    findings.omitted = 5;
    assert_string_equal(findings_rest_text(&findings, 3, text), "12 more, of which --json lists 7");
    assert_string_equal(findings_rest_text(&findings, 10, text),
                        "5 more, which --json does not list either");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_member_survives_json),
        cmocka_unit_test(only_failing_nodes_and_ports_are_suspects),
        cmocka_unit_test(a_failure_that_finds_no_room_still_fails_the_run),
        cmocka_unit_test(only_findings_that_were_kept_are_said_to_be_in_the_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
