#include "stress/cluster/schedule.h"

#include <strings.h>
#include <sys/param.h>

const char *pattern_name(enum pattern pattern)
{
    static const char *const names[PATTERNS] = {"pairs",      "one-to-one", "one-to-all",
                                                "all-to-one", "all-to-all", "ring"};
    return names[pattern];
}

bool pattern_parse(const char *name, enum pattern *pattern)
{
    for (enum pattern each = 0; each < PATTERNS; each++) {
        if (strcasecmp(name, pattern_name(each)) == 0) {
            *pattern = each;
            return true;
        }
    }
    return false;
}

bool pattern_shares_ports(enum pattern pattern)
{
    return pattern == PATTERN_ONE_TO_ALL || pattern == PATTERN_ALL_TO_ONE ||
           pattern == PATTERN_ALL_TO_ALL;
}

size_t schedule_rounds(enum pattern pattern, size_t count)
{
    if (count < 2)
        return 0;
    if (pattern == PATTERN_PAIRS)
        return count - 1 + count % 2;
    return pattern == PATTERN_ONE_TO_ONE ? 1 + count % 2 : 1;
}

/* Modulo an odd number, each sum pairs off all places but the one that would meet itself. With an
 * even count, that one meets the last place; with an odd count it rests. */
static size_t round_of_pair(size_t count, size_t low, size_t high)
{
    size_t rounds = (count - 1) | 1;
    return (low + (high == rounds ? low : high)) % rounds;
}

size_t schedule_round_of(enum pattern pattern, size_t count, size_t from, size_t to)
{
    size_t low = MIN(from, to), high = MAX(from, to);
    if (from == to)
        return SCHEDULE_NEVER;
    switch (pattern) {
    case PATTERN_PAIRS:
        return round_of_pair(count, low, high);
    case PATTERN_ONE_TO_ONE:
        if (count % 2 && low == 0 && high == count - 1)
            return 1; /* or the odd one would pass untested */
        return low / 2 == high / 2 ? 0 : SCHEDULE_NEVER;
    case PATTERN_ONE_TO_ALL:
        return from == 0 ? 0 : SCHEDULE_NEVER;
    case PATTERN_ALL_TO_ONE:
        return to == 0 ? 0 : SCHEDULE_NEVER;
    case PATTERN_RING:
        return to == (from + 1) % count ? 0 : SCHEDULE_NEVER;
    default:
        return 0;
    }
}
