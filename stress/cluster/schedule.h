/* Who sends requests to whom, and in which round. The nodes have the places 0 to count - 1. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SCHEDULE_NEVER SIZE_MAX

enum pattern {
    PATTERN_PAIRS,
    PATTERN_ONE_TO_ONE,
    PATTERN_ONE_TO_ALL,
    PATTERN_ALL_TO_ONE,
    PATTERN_ALL_TO_ALL,
    PATTERN_RING,
    PATTERN_QUICK,
    PATTERNS
};

const char *pattern_name(enum pattern pattern);
bool pattern_parse(const char *name, enum pattern *pattern);
/* Whether several pairs divide one port's bandwidth, which no fabric promises to do evenly. */
bool pattern_shares_ports(enum pattern pattern);
/* Whether each round pairs the nodes off, so that schedule_partner applies. */
bool pattern_pairs_off(enum pattern pattern);
/* Whether a soak is lap after lap of short rounds, and not one long load. */
bool pattern_makes_laps(enum pattern pattern);

size_t schedule_rounds(enum pattern pattern, size_t count);
/* The one round in which from sends requests to to, or SCHEDULE_NEVER. */
size_t schedule_round_of(enum pattern pattern, size_t count, size_t from, size_t to);
/* The node that this one meets in the round, or SCHEDULE_NEVER. */
size_t schedule_partner(enum pattern pattern, size_t count, size_t round, size_t place);
