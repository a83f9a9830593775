/* Command lines, described by a table. One row gives an option's names, the member that takes its
 * value, its limits and its line in --help. The parser prints nothing: each program has its own
 * wording and exit status for a mistake, because scripts written for the stock tools expect them.
 */
#pragma once

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define OPTIONS_MAX 128 /* rows in a table */
#define OPTIONS_COMPLAINT_TEXT 1024

struct option_parser;

/* Stores parser->value in the member. It returns false for a bad value, and may then word the
 * complaint itself with options_refuse. */
typedef bool option_reader(struct option_parser *parser, void *member);

enum option_release {
    OPTION_STOCK = -1, /* the stock tool has it too */
    OPTION_FIRST_RELEASE,
    OPTION_SECOND_RELEASE,
};

struct option_spec {
    const char *name;       /* the long name, or NULL */
    char letter;            /* the short name, or 0 */
    const char *value_name; /* such as "TIME"; NULL if the option takes no value */
    option_reader *read;    /* NULL if the caller acts on the option itself */
    size_t offset, size;    /* of the member, within the caller's struct */
    const char *help;       /* NULL leaves the option out of --help */
    uint64_t min, max;      /* of a number, or of a time in nanoseconds */
    const char *complaint;  /* the message for a bad value, with %s in place of the value */
    bool value_is_optional; /* the value follows "=", or is the next word if that is no option */
    /* An abbreviation keeps its meaning when a later release adds an option that begins the same
     * way. So a new row must say .release = OPTION_SECOND_RELEASE. */
    enum option_release release;
    const char *heading; /* if set, the row is no option: --help prints this text as it is */
    int width;           /* with a heading: the width of the names in the rows below it */
};

/* A row is {OPTION_HEADING(...)}, or {name, letter, OPTION_MEMBER(...), .help = ...}. */
#define OPTION_HEADING(text, name_width) .heading = (text), .width = (name_width)
#define OPTION_MEMBER(type, member, reader, value)                                                 \
    .offset = offsetof(type, member), .size = sizeof(((type *)0)->member), .read = (reader),       \
    .value_name = (value)

/* A flag sets a bool or an unsigned integer to 1. A number goes to an unsigned integer of any size,
 * a time to 64 bits of nanoseconds, a percentage to a double, and text to a const char *. */
option_reader option_read_flag, option_read_number, option_read_time, option_read_percent,
    option_read_text;

enum operand_rule {
    OPERANDS_LAST,        /* options and operands may be mixed; the operands are left for the end */
    OPERANDS_END_OPTIONS, /* the first operand ends the options */
    OPERANDS_IN_ORDER,    /* each operand before "--" is returned as OPTION_OPERAND */
};

struct option_table {
    const struct option_spec *specs;
    size_t count;
    enum operand_rule operands;
    int indent; /* of each option in --help */
};

#define OPTION_ROWS(array) .specs = (array), .count = sizeof(array) / sizeof((array)[0])

enum option_result {
    OPTION_END,           /* operands is set */
    OPTION_TAKEN,         /* spec and value are set, and the member has been written */
    OPTION_OPERAND,       /* value is set */
    OPTION_BAD_VALUE,     /* spec, value and complaint are set */
    OPTION_MISSING_VALUE, /* spec and complaint are set */
    OPTION_UNKNOWN,       /* complaint is set, and so is unknown_letter or else value */
};

struct option_parser {
    const struct option_spec *spec;
    const char *value;
    char unknown_letter;
    /* For a missing value or an unknown option, this is the line that getopt_long would print. */
    char complaint[OPTIONS_COMPLAINT_TEXT];
    char **operands; /* the words that are left; the array ends with NULL */

    /* The rest is private. */
    const struct option_table *table;
    void *target;
    int argc;
    char **argv;
    char letters[2 * OPTIONS_MAX + 3];
    struct option names[OPTIONS_MAX + 1];
};

/* The members are written in target. Only one parser can be in use at a time, as with getopt. */
void options_begin(struct option_parser *parser, const struct option_table *table, void *target,
                   int argc, char **argv);
/* Reads one option. Parsing can go on after a mistake. */
enum option_result options_next(struct option_parser *parser);
/* Sets the complaint, made safe to print, and returns false. */
bool options_refuse(struct option_parser *parser, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Prints the headings, and a line for each option that has help. */
void options_print_help(const struct option_table *table, FILE *to);
