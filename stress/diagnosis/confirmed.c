/* The faults that are confirmed. Later bad results on their paths need no follow-up, and only move
 * the time at which the fault was last seen. So a fault takes the same memory however long it
 * lasts.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "stress/diagnosis/links.h"

static bool lies_on_path(const struct diagnosis *diagnosis, const struct confirmed_fault *fault,
                         size_t from, size_t to)
{
    if (fault->part == PART_LINK)
        return link_fault_lies_on_path(diagnosis, fault, from, to);
    if (fault->part == PART_GROUP)
        return (fault->sides[from] == SIDE_INSIDE) != (fault->sides[to] == SIDE_INSIDE);
    return fault->part == PART_FABRIC || is_pair(fault->a, fault->b, (uint16_t)from, (uint16_t)to);
}

/* Loss is looked for even in a node that is known to be slow, since it would be the cause. */
static bool covers(const struct confirmed_fault *fault, enum measure measure)
{
    if (fault->part == PART_FABRIC)
        return measure == fault->measure;
    return measure >=
           (fault->part == PART_GROUP ? fault->measure : MIN(fault->measure, MEASURE_BANDWIDTH));
}

struct confirmed_fault *fault_explaining(const struct diagnosis *diagnosis, size_t from, size_t to,
                                         enum measure measure)
{
    const uint32_t of_ends[] = {diagnosis->nodes[from].confirmed, diagnosis->nodes[to].confirmed};
    for (size_t end = 0; end < 2; end++)
        if (of_ends[end] && covers(&diagnosis->faults[of_ends[end] - 1], measure))
            return &diagnosis->faults[of_ends[end] - 1];
    for (size_t i = 0; i < diagnosis->path_fault_count; i++)
        if (lies_on_path(diagnosis, &diagnosis->faults[i], from, to) &&
            covers(&diagnosis->faults[i], measure))
            return &diagnosis->faults[i];
    return NULL;
}

/* A node that has proved to be in a group is good with the rest of it, so it was not at fault. */
static void release_members(struct diagnosis *diagnosis, const struct confirmed_fault *group)
{
    for (size_t node = 0; node < diagnosis->setup.host_count; node++) {
        uint32_t *confirmed = &diagnosis->nodes[node].confirmed;
        if (*confirmed && group->sides[node] &&
            diagnosis->faults[*confirmed - 1].measure == group->measure)
            *confirmed = 0;
    }
}

void confirm_fault(struct diagnosis *diagnosis, struct confirmed_fault fault)
{
    size_t host_count = diagnosis->setup.host_count;
    fault.slot = SIZE_MAX;
    fault.streak = 1;
    if (fault.part == PART_GROUP)
        release_members(diagnosis, &fault);
    if (fault.part == PART_NODE && diagnosis->fault_count < MAX_PATH_FAULTS + 2 * host_count) {
        diagnosis->faults[diagnosis->fault_count++] = fault;
        diagnosis->nodes[fault.a].confirmed = (uint32_t)diagnosis->fault_count;
    } else if (fault.part != PART_NODE && diagnosis->path_fault_count < MAX_PATH_FAULTS) {
        diagnosis->faults[diagnosis->path_fault_count++] = fault;
        diagnosis->pair_fault_count += fault.part == PART_PAIR;
    } else {
        free(fault.sides);
    }
    baselines_purge(diagnosis);
    /* What its peers have gathered against them may all have come from this fault. */
    for (uint16_t node = 0; node < (uint16_t)host_count; node++) {
        history_of(diagnosis, node, fault.measure)->alone_strikes[0].round = 0;
        if (fault.measure == MEASURE_LOSS)
            screen_forget(diagnosis, node, MEASURE_LOSS);
    }
}

void evidence_update(struct diagnosis *diagnosis, size_t *slot, const struct observation *seen)
{
    struct observations *evidence = diagnosis->setup.evidence;
    size_t index = *slot == SIZE_MAX ? evidence->count : *slot;
    if (observations_put(evidence, index, seen))
        *slot = index;
}

static void count_test(struct diagnosis *diagnosis, const struct pair_test *test)
{
    for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++) {
        struct confirmed_fault *fault = fault_explaining(diagnosis, test->from, test->to, measure);
        if (!fault || fault->measure != measure || !(test_raw_figure(diagnosis, test, measure) > 0))
            continue;
        fault->tests++;
        if (!test_stands_out(diagnosis, test, measure, BELOW_MOST))
            continue;
        fault->bad_tests++;
        /* Blame would take a host that is in neither group for a bad node. */
        if (!fault->sides || (fault->sides[test->from] && fault->sides[test->to]))
            fault->latest = test;
    }
}

/* A test under contention must not decide between links that tie, so it only moves the time. */
static void prolong_link_fault(struct diagnosis *diagnosis, struct confirmed_fault *fault)
{
    if (fault->slot == SIZE_MAX)
        return;
    struct observation seen = diagnosis->setup.evidence->of[fault->slot];
    seen.last_s = fault->latest->last_s;
    evidence_update(diagnosis, &fault->slot, &seen);
}

/* A fault in one direction shows in half of the tests. After a good round, one bad one may be
 * noise.
 */
static void follow_fault(struct diagnosis *diagnosis, struct confirmed_fault *fault)
{
    if (!fault->tests)
        return;
    fault->streak = 3 * fault->bad_tests >= fault->tests ? fault->streak + 1 : 0;
    if (fault->streak > 1 && fault->latest && fault->part == PART_LINK) {
        prolong_link_fault(diagnosis, fault);
    } else if (fault->streak > 1 && fault->latest) {
        struct observation seen =
            test_observation(diagnosis, fault->latest, fault->measure, IN_PATTERN, OBSERVED_BAD);
        seen.episode = fault->episode;
        evidence_update(diagnosis, &fault->slot, &seen);
    }
    fault->tests = fault->bad_tests = 0;
    fault->latest = NULL;
}

void faults_follow(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    if (!has_confirmed_faults(diagnosis))
        return;
    for (size_t i = 0; i < count; i++)
        count_test(diagnosis, &tests[i]);
    for (size_t i = 0; i < diagnosis->fault_count; i++)
        follow_fault(diagnosis, &diagnosis->faults[i]);
}
