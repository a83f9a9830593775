/* Every option of rds-stress, as data. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum option_kind {
    OPTION_FLAG,
    OPTION_STOCK_NUMBER, /* a bad value gives the stock message and status */
    OPTION_NUMBER,
    OPTION_TIME,
    OPTION_TEXT,
};

struct option_spec {
    const char *name;
    char letter;
    enum option_kind kind;
    const char *argument; /* NULL if it takes none */
    size_t offset;        /* in struct options */
    uint64_t max;
    const char *help; /* NULL leaves it out of the usage text */
};

extern const struct option_spec option_table[];
extern const size_t option_table_length;

void option_table_usage(FILE *to);
