#include "common/cli/host_range.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define MAX_DIGITS 9

static const char bad_item[] = "has a range that is not of the form [01-24,30]";
static const char bad_brackets[] = "has a bracket with no partner";
static const char too_long[] = "is longer than a host name can be";

/* Returns how many digits it took, or 0. */
static int read_number(const char **next, unsigned *value)
{
    int digits = 0;
    for (*value = 0; isdigit((unsigned char)**next); ++*next) {
        if (++digits > MAX_DIGITS)
            return 0;
        *value = *value * 10 + (unsigned)(**next - '0');
    }
    return digits;
}

static const char *read_item(struct host_range_group *group, const char *after)
{
    const char *next = after + 1;
    next += strspn(next, " ");
    group->width = read_number(&next, &group->value);
    group->last = group->value;
    if (!group->width)
        return bad_item;
    if (*next == '-') {
        next++;
        if (!read_number(&next, &group->last))
            return bad_item;
    }
    if (*next != ',' && next != group->close)
        return bad_item;
    group->item_end = next;
    return group->last < group->value ? "has a range that runs backwards" : NULL;
}

const char *host_range_open(struct host_range *range, const char *pattern, size_t length)
{
    *range = (struct host_range){.start = pattern, .end = pattern + length};
    for (const char *next = pattern; next < range->end; next++) {
        if (*next == ']')
            return bad_brackets;
        if (*next != '[')
            continue;
        if (range->count == HOST_RANGE_MAX_GROUPS)
            return "has more than 8 ranges";
        struct host_range_group *group = &range->groups[range->count++];
        group->open = next;
        group->close = next = memchr(next, ']', (size_t)(range->end - next));
        const char *fault = next ? read_item(group, group->open) : bad_brackets;
        if (fault)
            return fault;
    }
    return NULL;
}

static const char *advance(struct host_range *range)
{
    for (size_t i = range->count; i-- > 0;) {
        struct host_range_group *group = &range->groups[i];
        if (group->value++ < group->last)
            return NULL;
        if (group->item_end != group->close)
            return read_item(group, group->item_end);
        read_item(group, group->open);
    }
    range->done = true;
    return NULL;
}

static bool append(char *name, size_t *used, const char *text, size_t length)
{
    if (length > HOSTS_MAX_NAME - *used)
        return false;
    memcpy(name + *used, text, length);
    *used += length;
    name[*used] = '\0';
    return true;
}

const char *host_range_next(struct host_range *range, char name[HOSTS_MAX_NAME + 1])
{
    const char *literal = range->start;
    size_t used = 0;
    for (size_t i = 0; i < range->count; i++) {
        const struct host_range_group *group = &range->groups[i];
        char number[2 * MAX_DIGITS];
        int digits = snprintf(number, sizeof(number), "%0*u", group->width, group->value);
        if (!append(name, &used, literal, (size_t)(group->open - literal)) ||
            !append(name, &used, number, (size_t)digits))
            return too_long;
        literal = group->close + 1;
    }
    return append(name, &used, literal, (size_t)(range->end - literal)) ? advance(range) : too_long;
}
