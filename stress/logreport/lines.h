/* Cuts a log into lines for json-c, and a line's "pairs" into elements, so that a million of them
 * are never in memory as text or as a tree. */
#pragma once

#include <json-c/json_tokener.h>
#include <stdio.h>

#include "stress/logreport/pairs.h"

enum line_kind {
    LINE_END,     /* of the file, or of the budget */
    LINE_RECORD,  /* a JSON object */
    LINE_DAMAGED, /* a line that begins as one, but is not valid */
    LINE_FOREIGN, /* other text */
};

struct log_line {
    struct json_object *record; /* with an empty array for its pairs */
    struct pairs *pairs;        /* NULL if it had none */
    size_t cost;                /* about how much memory the record takes */
};

struct lines {
    FILE *file;
    struct budget *budget;
    struct json_tokener *tokener;
    char *text;
    size_t number; /* of the line last read */
    int ended_by;
    int error; /* errno, if the file could not be read */
};

/* Only one file may be open at a time. */
bool lines_open(struct lines *lines, FILE *file, struct budget *budget);
void lines_close(struct lines *lines);
/* Skips blank lines. The caller owns what a LINE_RECORD puts in line. */
enum line_kind lines_next(struct lines *lines, struct log_line *line);
