#include "common/cli/options.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "common/base/number.h"
#include "common/base/text.h"

/* getopt_long returns this plus the row's index for a long name, and the letter for a short one. */
#define FIRST_LONG_CODE 256
#define OPERAND_CODE 1

bool options_refuse(struct option_parser *parser, const char *format, ...)
{
    char text[OPTIONS_COMPLAINT_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_safe(parser->complaint, sizeof(parser->complaint), text, sizeof(text));
    return false;
}

static void store_unsigned(void *member, size_t size, uint64_t value)
{
    if (size == sizeof(uint8_t))
        *(uint8_t *)member = (uint8_t)value;
    else if (size == sizeof(uint16_t))
        *(uint16_t *)member = (uint16_t)value;
    else if (size == sizeof(uint32_t))
        *(uint32_t *)member = (uint32_t)value;
    else
        *(uint64_t *)member = value;
}

bool option_read_flag(struct option_parser *parser, void *member)
{
    store_unsigned(member, parser->spec->size, 1);
    return true;
}

bool option_read_number(struct option_parser *parser, void *member)
{
    const struct option_spec *spec = parser->spec;
    uint64_t number;
    if (number_parse(parser->value, spec->max, &number) < 0 || number < spec->min)
        return options_refuse(parser, "invalid number '%s': --%s takes %" PRIu64 " to %" PRIu64,
                              parser->value, spec->name ?: "", spec->min, spec->max);
    store_unsigned(member, spec->size, number);
    return true;
}

/* If an optional time is not given, the member keeps its value. */
bool option_read_time(struct option_parser *parser, void *member)
{
    const struct option_spec *spec = parser->spec;
    int64_t ns;
    if (!parser->value)
        return true;
    if (number_parse_time(parser->value, &ns) < 0 || (uint64_t)ns < spec->min ||
        (spec->max && (uint64_t)ns > spec->max))
        return options_refuse(parser,
                              "invalid time '%s': --%s takes one above 0, such as 10, 250ms or 2h",
                              parser->value, spec->name ?: "");
    *(int64_t *)member = ns;
    return true;
}

bool option_read_percent(struct option_parser *parser, void *member)
{
    return number_parse_percent(parser->value, member) == 0 ||
           options_refuse(parser, "invalid percentage '%s': --%s takes 0 to 100", parser->value,
                          parser->spec->name ?: "");
}

bool option_read_text(struct option_parser *parser, void *member)
{
    *(const char **)member = parser->value;
    return true;
}

static int argument_rule(const struct option_spec *spec)
{
    if (!spec->value_name)
        return no_argument;
    return spec->value_is_optional ? optional_argument : required_argument;
}

void options_begin(struct option_parser *parser, const struct option_table *table, void *target,
                   int argc, char **argv)
{
    /* The colon keeps getopt_long from printing, and tells a missing value from other mistakes. */
    static const char *const prefixes[] = {
        [OPERANDS_LAST] = ":", [OPERANDS_END_OPTIONS] = "+:", [OPERANDS_IN_ORDER] = "-:"};
    assert(table->count <= OPTIONS_MAX);
    *parser = (struct option_parser){.table = table, .target = target, .argc = argc, .argv = argv};
    char *letter = stpcpy(parser->letters, prefixes[table->operands]);
    struct option *name = parser->names;
    for (size_t i = 0; i < table->count; i++) {
        const struct option_spec *spec = &table->specs[i];
        if (spec->name)
            *name++ =
                (struct option){spec->name, argument_rule(spec), NULL, FIRST_LONG_CODE + (int)i};
        if (spec->letter)
            *letter++ = spec->letter;
        if (spec->letter && argument_rule(spec) == required_argument)
            *letter++ = ':';
    }
    optind = 0; /* makes getopt_long start afresh */
}

static const struct option_spec *spec_of_code(const struct option_table *table, int code)
{
    if (code >= FIRST_LONG_CODE)
        return &table->specs[code - FIRST_LONG_CODE];
    const struct option_spec *spec = table->specs;
    while (spec->letter != code)
        spec++;
    return spec;
}

static enum option_result take(struct option_parser *parser, const struct option_spec *spec,
                               const char *value)
{
    if (!value && spec->value_is_optional && optind < parser->argc &&
        parser->argv[optind][0] != '-')
        value = parser->argv[optind++];
    parser->spec = spec;
    parser->value = value;
    if (!spec->read || spec->read(parser, (char *)parser->target + spec->offset))
        return OPTION_TAKEN;
    if (spec->complaint) {
        const char *gap = strstr(spec->complaint, "%s");
        assert(gap);
        options_refuse(parser, "%.*s%.200s%s", (int)(gap - spec->complaint), spec->complaint, value,
                       gap + strlen("%s"));
    }
    return OPTION_BAD_VALUE;
}

static enum option_result refuse_missing_value(struct option_parser *parser, int code)
{
    parser->spec = spec_of_code(parser->table, code);
    if (code >= FIRST_LONG_CODE)
        options_refuse(parser, "%s: option '--%s' requires an argument", parser->argv[0],
                       parser->spec->name);
    else
        options_refuse(parser, "%s: option requires an argument -- '%c'", parser->argv[0], code);
    return OPTION_MISSING_VALUE;
}

static enum option_result refuse_unwanted_value(struct option_parser *parser,
                                                const struct option_spec *spec)
{
    options_refuse(parser, "%s: option '--%s' doesn't allow an argument", parser->argv[0],
                   spec->name);
    return OPTION_UNKNOWN;
}

/* word is "--NAME" or "--NAME=VALUE". */
static bool is_abbreviation(const char *word, const struct option_spec *spec)
{
    return spec->name && strncmp(spec->name, word + 2, strcspn(word + 2, "=")) == 0;
}

/* The option that the word stood for in the first release that knew it, or NULL. */
static const struct option_spec *oldest_meaning(const struct option_table *table, const char *word)
{
    const struct option_spec *oldest = NULL;
    bool is_tied = false;
    for (const struct option_spec *spec = table->specs; spec < table->specs + table->count;
         spec++) {
        if (!is_abbreviation(word, spec) || (oldest && spec->release > oldest->release))
            continue;
        is_tied = oldest && spec->release == oldest->release;
        oldest = spec;
    }
    return is_tied ? NULL : oldest;
}

static enum option_result take_abbreviation(struct option_parser *parser,
                                            const struct option_spec *spec, const char *word)
{
    const char *equals = strchr(word, '=');
    if (equals)
        return spec->value_name ? take(parser, spec, equals + 1)
                                : refuse_unwanted_value(parser, spec);
    if (argument_rule(spec) != required_argument)
        return take(parser, spec, NULL);
    if (optind == parser->argc)
        return refuse_missing_value(parser, FIRST_LONG_CODE + (int)(spec - parser->table->specs));
    return take(parser, spec, parser->argv[optind++]);
}

static enum option_result refuse_long_name(struct option_parser *parser, const char *word)
{
    char choices[OPTIONS_COMPLAINT_TEXT] = "";
    for (size_t i = 0; i < parser->table->count; i++) {
        const struct option_spec *spec = &parser->table->specs[i];
        size_t used = strlen(choices);
        if (is_abbreviation(word, spec))
            snprintf(choices + used, sizeof(choices) - used, " '--%s'", spec->name);
    }
    if (choices[0])
        options_refuse(parser, "%s: option '%s' is ambiguous; possibilities:%s", parser->argv[0],
                       word, choices);
    else
        options_refuse(parser, "%s: unrecognized option '%s'", parser->argv[0], word);
    return OPTION_UNKNOWN;
}

/* getopt_long leaves in optopt the letter, the code of a known long name, or 0 for any other. */
static enum option_result take_unmatched(struct option_parser *parser)
{
    if (optopt && optopt < FIRST_LONG_CODE) {
        parser->unknown_letter = (char)optopt;
        options_refuse(parser, "%s: invalid option -- '%c'", parser->argv[0], optopt);
        return OPTION_UNKNOWN;
    }
    const char *word = parser->value = parser->argv[optind - 1];
    if (optopt)
        return refuse_unwanted_value(parser, spec_of_code(parser->table, optopt));
    const struct option_spec *spec = oldest_meaning(parser->table, word);
    return spec ? take_abbreviation(parser, spec, word) : refuse_long_name(parser, word);
}

enum option_result options_next(struct option_parser *parser)
{
    parser->spec = NULL;
    parser->value = NULL;
    parser->unknown_letter = parser->complaint[0] = '\0';
    int code = getopt_long(parser->argc, parser->argv, parser->letters, parser->names, NULL);
    switch (code) {
    case -1:
        parser->operands = parser->argv + optind;
        return OPTION_END;
    case OPERAND_CODE:
        parser->value = optarg;
        return OPTION_OPERAND;
    case ':':
        return refuse_missing_value(parser, optopt);
    case '?':
        return take_unmatched(parser);
    default:
        return take(parser, spec_of_code(parser->table, code), optarg);
    }
}

static void print_option(const struct option_spec *spec, int indent, int width, FILE *to)
{
    char letter[sizeof("-x, ")] = "", value[64] = "", names[128];
    if (spec->letter)
        snprintf(letter, sizeof(letter), "-%c%s", spec->letter, spec->name ? ", " : "");
    if (spec->value_name)
        snprintf(value, sizeof(value), spec->value_is_optional ? " [%s]" : " %s", spec->value_name);
    snprintf(names, sizeof(names), "%s%s%s%s", letter, spec->name ? "--" : "", spec->name ?: "",
             value);
    fprintf(to, "%*s%-*s %s\n", indent, "", width, names, spec->help);
}

void options_print_help(const struct option_table *table, FILE *to)
{
    int width = 0;
    for (const struct option_spec *spec = table->specs; spec < table->specs + table->count;
         spec++) {
        if (spec->heading) {
            fputs(spec->heading, to);
            width = spec->width;
        } else if (spec->help) {
            print_option(spec, table->indent, width, to);
        }
    }
}
