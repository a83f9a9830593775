/* Lists of numbers and ranges, such as "0,2,8-11", as users type them and sysfs prints them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RANGES_MAX 1024U

struct ranges {
    size_t count;
    struct range {
        uint64_t first, last;
    } of[RANGES_MAX];
};

/* False if the text is no such list, a number is above max, or a range runs backwards. */
bool ranges_parse(struct ranges *ranges, const char *text, uint64_t max);
