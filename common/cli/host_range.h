/* The names that a pattern such as "rack[1-2]n[01-03,07]" stands for, one at a time. */
#pragma once

#include <stdbool.h>

#include "common/cli/hosts.h"

#define HOST_RANGE_MAX_GROUPS 8

struct host_range {
    const char *start, *end;
    size_t count;
    bool done;
    struct host_range_group {
        const char *open, *close; /* its brackets */
        const char *item_end;     /* the comma or bracket after the current item */
        unsigned value, last;
        int width;
    } groups[HOST_RANGE_MAX_GROUPS];
};

/* Both return NULL, or what is wrong with the pattern. The pattern must outlive the range. */
const char *host_range_open(struct host_range *range, const char *pattern, size_t length);
/* Call until done is set. The last group counts fastest, as in Slurm. */
const char *host_range_next(struct host_range *range, char name[HOSTS_MAX_NAME + 1]);
