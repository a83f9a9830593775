#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "common/cli/options.h"

static struct values {
    uint8_t depth, beside_depth;
    uint32_t min_rate, min_bandwidth;
    bool details, device;
} values;

#define NUMBER(member) OPTION_MEMBER(struct values, member, option_read_number, "N"), .max = 255
#define FLAG(member) OPTION_MEMBER(struct values, member, option_read_flag, NULL)

static const struct option_spec specs[] = {
    {.name = "min-bandwidth", NUMBER(min_bandwidth), .release = OPTION_SECOND_RELEASE},
    {.name = "min-rate", NUMBER(min_rate)},
    {.name = "details", FLAG(details)},
    {.name = "details-too", FLAG(device)},
    {.name = "depth", .letter = 'd', NUMBER(depth), .release = OPTION_STOCK},
};

static struct option_parser parser;

static enum option_result parse(char *first, char *second)
{
    static const struct option_table table = {OPTION_ROWS(specs)};
    static char *words[4] = {"tool"};
    words[1] = first;
    words[2] = second;
    values = (struct values){.beside_depth = 9};
    options_begin(&parser, &table, &values, second ? 3 : 2, words);
    return options_next(&parser);
}

static void an_abbreviation_keeps_its_oldest_meaning(void **state)
{
    (void)state;
    assert_int_equal(parse("--min", "5"), OPTION_TAKEN);
    assert_true(values.min_rate == 5 && !values.min_bandwidth);
    assert_int_equal(options_next(&parser), OPTION_END);
    assert_null(parser.operands[0]);
    assert_int_equal(parse("--de=7", NULL), OPTION_TAKEN);
    assert_true(values.depth == 7 && values.beside_depth == 9);
    assert_int_equal(parse("--min-b", "5"), OPTION_TAKEN);
    assert_int_equal(values.min_bandwidth, 5);
}

static void assert_refused(char *word, enum option_result result, const char *complaint)
{
    assert_int_equal(parse(word, NULL), result);
    assert_string_equal(parser.complaint, complaint);
}

static void mistakes_are_worded_as_getopt_words_them(void **state)
{
    (void)state;
    assert_refused("-x", OPTION_UNKNOWN, "tool: invalid option -- 'x'");
    assert_refused("-d", OPTION_MISSING_VALUE, "tool: option requires an argument -- 'd'");
    assert_refused("--min", OPTION_MISSING_VALUE, "tool: option '--min-rate' requires an argument");
    assert_refused("--no\033", OPTION_UNKNOWN, "tool: unrecognized option '--no?'");
    assert_refused("--details=1", OPTION_UNKNOWN,
                   "tool: option '--details' doesn't allow an argument");
    assert_refused("--det", OPTION_UNKNOWN,
                   "tool: option '--det' is ambiguous; possibilities: '--details' '--details-too'");
    assert_refused("-d256", OPTION_BAD_VALUE, "invalid number '256': --depth takes 0 to 255");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_abbreviation_keeps_its_oldest_meaning),
        cmocka_unit_test(mistakes_are_worded_as_getopt_words_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
