/* Turns the text of one hosts file into names. It opens no file: hosts.c does that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/cli/hosts.h"

#define HOST_LIST_SLOTS (2 * HOSTS_MAX)

/* The list that a file, and all the files that it includes, add to. */
struct host_list {
    struct hosts *hosts; /* it has room for HOSTS_MAX names */
    size_t from_ranges;
    uint32_t seen[HOST_LIST_SLOTS]; /* a hash table of indexes into hosts, each plus 1 */
};

struct text_span {
    const char *text;
    size_t length;
};

enum word_kind {
    WORD_NONE,
    WORD_ADDRESS,
    WORD_NUMBERED_NAME,
    WORD_PLAIN_NAME,
};

/* To begin, set list and next, set line to 1, and zero the rest. */
struct hosts_parser {
    struct host_list *list;
    const char *next; /* the text that is left, which ends with a NUL */
    size_t line;
    struct text_span word; /* the word being read, or the file that an #include names */
    bool has_more_words;   /* the #include has more on its line than the name */
    bool may_be_comment;   /* the #include could be a sentence, such as "#include the login node" */

    /* The rest is private. */
    bool line_has_host, line_has_text;
    enum word_kind neighbour; /* the kind of the last host, if only blanks have come since */
};

#define HOSTS_INCLUDE 1

/* Reads to the end of the text and returns 0, or stops after an #include and returns HOSTS_INCLUDE.
 * A failure is -errno, with the line's number and the cause in error. */
int hosts_parser_run(struct hosts_parser *parser, char *error, size_t size);
/* Writes "line N: <word> " and the fault to error. */
void hosts_parser_explain(const struct hosts_parser *parser, const char *fault, char *error,
                          size_t size);
