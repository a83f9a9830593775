#include "stress/cluster/schedule.h"

#include <strings.h>
#include <sys/param.h>

/* quick has this many of the rounds of pairs, and then one in which neighbours meet. */
#define QUICK_SPREAD_ROUNDS 4U

const char *pattern_name(enum pattern pattern)
{
    static const char *const names[PATTERNS] = {
        "pairs", "one-to-one", "one-to-all", "all-to-one", "all-to-all", "ring", "quick"};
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

bool pattern_makes_laps(enum pattern pattern)
{
    return pattern == PATTERN_PAIRS || pattern == PATTERN_QUICK;
}

bool pattern_pairs_off(enum pattern pattern)
{
    return pattern_makes_laps(pattern) || pattern == PATTERN_ONE_TO_ONE;
}

/* In a small cluster, quick would take as many rounds as pairs. */
static enum pattern in_effect(enum pattern pattern, size_t count)
{
    return pattern == PATTERN_QUICK && count <= QUICK_SPREAD_ROUNDS + 2 ? PATTERN_PAIRS : pattern;
}

size_t schedule_rounds(enum pattern pattern, size_t count)
{
    pattern = in_effect(pattern, count);
    if (count < 2)
        return 0;
    if (pattern == PATTERN_QUICK)
        return QUICK_SPREAD_ROUNDS + 1;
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

static size_t partner_in_round(size_t count, size_t round, size_t place)
{
    size_t rounds = (count - 1) | 1;
    if (place == rounds)
        return round * (rounds + 1) / 2 % rounds;
    size_t partner = (round + rounds - place) % rounds;
    return partner != place ? partner : count > rounds ? rounds : SCHEDULE_NEVER;
}

/* The round of pairs that quick uses for one of its own. They lie far apart, so that a node's
 * partners do too. */
static size_t spread_round(size_t count, size_t round)
{
    return round * ((count - 1) | 1) / QUICK_SPREAD_ROUNDS;
}

/* Neighbours in the list are likely to share a switch, so that contention spares them. */
static size_t quick_round_of(size_t count, size_t low, size_t high)
{
    for (size_t round = 0; round < QUICK_SPREAD_ROUNDS; round++)
        if (round_of_pair(count, low, high) == spread_round(count, round))
            return round;
    return low / 2 == high / 2 ? QUICK_SPREAD_ROUNDS : SCHEDULE_NEVER;
}

size_t schedule_round_of(enum pattern pattern, size_t count, size_t from, size_t to)
{
    size_t low = MIN(from, to), high = MAX(from, to);
    if (from == to)
        return SCHEDULE_NEVER;
    switch (in_effect(pattern, count)) {
    case PATTERN_QUICK:
        return quick_round_of(count, low, high);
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

size_t schedule_partner(enum pattern pattern, size_t count, size_t round, size_t place)
{
    size_t partner = place ^ 1;
    pattern = in_effect(pattern, count);
    if (round >= schedule_rounds(pattern, count))
        return SCHEDULE_NEVER;
    if (pattern == PATTERN_PAIRS)
        return partner_in_round(count, round, place);
    if (pattern == PATTERN_QUICK && round < QUICK_SPREAD_ROUNDS)
        return partner_in_round(count, spread_round(count, round), place);
    if (pattern == PATTERN_ONE_TO_ONE && round == 1)
        partner = place ? 0 : count - 1;
    return partner < count && schedule_round_of(pattern, count, place, partner) == round
               ? partner
               : SCHEDULE_NEVER;
}
