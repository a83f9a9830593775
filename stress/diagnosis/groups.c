/* Finds the members of two groups that are good inside and bad between. In each round every known
 * member meets a host that has no group yet, so the groups double. The group that fares worse tries
 * the worst hosts first, and the other one the best; after a round that adds nobody they
 * change ends. */
#include <stdlib.h>
#include <string.h>

#include "stress/diagnosis/trials.h"

#define MAX_ROUNDS 16U
#define MAX_IDLE_ROUNDS 2U
/* Nothing across the cut can be this much better than a pair across it was alone. */
#define SAME_SIDE_FACTOR 1.5F

static int worst_first(const void *first, const void *second, void *context)
{
    const struct diagnosis *diagnosis = context;
    uint16_t a = *(const uint16_t *)first, b = *(const uint16_t *)second;
    float a_trend = history_of(diagnosis, a, diagnosis->groups.measure)->trend;
    float b_trend = history_of(diagnosis, b, diagnosis->groups.measure)->trend;
    return a_trend != b_trend ? (a_trend > b_trend) - (a_trend < b_trend) : a - b;
}

void groups_begin(struct diagnosis *diagnosis, uint8_t *sides, uint32_t episode, float level)
{
    struct group_search *search = &diagnosis->groups;
    size_t count = diagnosis->setup.host_count;
    *search = (struct group_search){.sides = sides,
                                    .tried = calloc(count, sizeof(*search->tried)),
                                    .order = calloc(count, sizeof(*search->order)),
                                    .measure = diagnosis->inquiry.about.measure,
                                    .episode = episode,
                                    .level = level};
    if (!search->tried || !search->order) {
        search->rounds = MAX_ROUNDS;
        return;
    }
    for (size_t host = 0; host < count; host++)
        search->order[host] = (uint16_t)host;
    qsort_r(search->order, count, sizeof(*search->order), worst_first, diagnosis);
}

void groups_free(struct group_search *search)
{
    free(search->sides);
    free(search->tried);
    free(search->order);
    *search = (struct group_search){0};
}

static bool is_candidate(const struct diagnosis *diagnosis, uint16_t host, enum side side)
{
    const struct group_search *search = &diagnosis->groups;
    return !search->sides[host] && !(search->tried[host] & side) && !diagnosis->scratch[host] &&
           takes_part(diagnosis, host);
}

static void plan_side(struct diagnosis *diagnosis, enum side side, struct follow_up *round)
{
    struct group_search *search = &diagnosis->groups;
    size_t count = diagnosis->setup.host_count, next = 0;
    size_t room = round->count + FOLLOW_UP_MAX_PAIRS / 2;
    for (uint16_t member = 0; member < count && round->count < room; member++) {
        uint16_t candidate = NOBODY;
        if (search->sides[member] != side || !takes_part(diagnosis, member))
            continue;
        for (; next < count && candidate == NOBODY; next++) {
            uint16_t host =
                search->order[(side == SIDE_INSIDE) != search->idle_rounds % 2 ? next
                                                                               : count - 1 - next];
            if (is_candidate(diagnosis, host, side))
                candidate = host;
        }
        if (candidate == NOBODY)
            return;
        search->tried[candidate] |= (uint8_t)side;
        diagnosis->scratch[candidate] = true;
        plan_pair(round, member, candidate);
    }
}

static void plan_both_sides(struct diagnosis *diagnosis, struct follow_up *round)
{
    memset(diagnosis->scratch, 0, diagnosis->setup.host_count * sizeof(*diagnosis->scratch));
    plan_side(diagnosis, SIDE_INSIDE, round);
    plan_side(diagnosis, SIDE_OUTSIDE, round);
}

/* Hosts that are in neither group will count as outside, so the inside must be the one that fares
 * worse. */
static void settle_sides(struct diagnosis *diagnosis)
{
    struct group_search *search = &diagnosis->groups;
    double sums[3] = {0}, counts[3] = {0};
    for (size_t host = 0; host < diagnosis->setup.host_count; host++) {
        sums[search->sides[host]] += history_of(diagnosis, host, search->measure)->trend;
        counts[search->sides[host]]++;
    }
    bool swap = sums[SIDE_INSIDE] / counts[SIDE_INSIDE] > sums[SIDE_OUTSIDE] / counts[SIDE_OUTSIDE];
    for (size_t host = 0; host < diagnosis->setup.host_count; host++) {
        if (swap && search->sides[host])
            search->sides[host] ^= SIDE_INSIDE | SIDE_OUTSIDE;
        if (search->sides[host] == SIDE_INSIDE)
            diagnosis->nodes[host].doubts = 0;
    }
}

bool groups_plan(struct diagnosis *diagnosis, struct follow_up *round)
{
    struct group_search *search = &diagnosis->groups;
    if (search->rounds < MAX_ROUNDS && search->idle_rounds <= MAX_IDLE_ROUNDS) {
        plan_both_sides(diagnosis, round);
        /* A host that was bad with both groups may only have met contention or noise. */
        if (!round->count) {
            memset(search->tried, 0, diagnosis->setup.host_count * sizeof(*search->tried));
            plan_both_sides(diagnosis, round);
        }
    }
    search->rounds++;
    if (round->count)
        return true;
    settle_sides(diagnosis);
    confirm_fault(diagnosis, (struct confirmed_fault){PART_GROUP, search->measure, search->episode,
                                                      .sides = search->sides});
    search->sides = NULL;
    groups_free(search);
    return false;
}

static bool is_on_one_side(const struct diagnosis *diagnosis, const struct pair_test *test)
{
    const struct group_search *search = &diagnosis->groups;
    return is_clearly_good(diagnosis, test, search->measure) ||
           (search->measure == MEASURE_BANDWIDTH &&
            test_figure(diagnosis, test, search->measure) > SAME_SIDE_FACTOR * search->level);
}

void groups_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    struct group_search *search = &diagnosis->groups;
    uint32_t *good_ways = diagnosis->scratch; /* by candidate */
    memset(good_ways, 0, diagnosis->setup.host_count * sizeof(*good_ways));
    search->idle_rounds++;
    for (const struct pair_test *test = tests; test < tests + count; test++) {
        bool from_member = search->sides[test->from];
        uint16_t member = from_member ? test->from : test->to;
        uint16_t candidate = from_member ? test->to : test->from;
        if (!search->sides[member] || search->sides[candidate] || !(test->bytes_per_s > 0) ||
            !is_on_one_side(diagnosis, test) || ++good_ways[candidate] < 2)
            continue;
        struct observation seen =
            test_observation(diagnosis, test, search->measure, IN_FOLLOW_UP, OBSERVED_GOOD);
        seen.episode = search->episode;
        if (!is_clearly_good(diagnosis, test, search->measure))
            seen.limit = SAME_SIDE_FACTOR * search->level;
        observations_add(diagnosis->setup.evidence, &seen);
        search->sides[candidate] = search->sides[member];
        search->idle_rounds = 0;
    }
}
