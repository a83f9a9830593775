/* The parts are tried in the order of their scores. One is blamed unless its hosts explain its bad
 * paths as well. The parts that score as high on those same paths tie with it. Its bad paths are
 * then set aside, and the rest are scored again. */
#include "common/measure/path_culprits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_SCORE 3.0F
/* Counters that rose settle a tie, but never blame a link that the traffic does not. */
#define ERRORS_BONUS 4.0F

struct ranked_part {
    uint32_t part;
    float score;
};

struct part_state {
    struct part_tally all; /* of the paths that are not yet explained */
    uint32_t shared[2];    /* its bad paths among those of the part that is being tried */
    bool is_settled;
};

struct search {
    const struct path_blame_input *input;
    const struct topology *topology;
    struct path_standard standard;
    struct path_part *parts; /* of each path in turn */
    size_t *starts;          /* by path, and one more: its place in parts */
    bool *open;              /* by path: it is bad, and no culprit explains it yet */
    struct part_state *states;
    struct ranked_part *ranked;
    /* Of the part that is being tried: its open paths, and all the parts that those cross. */
    uint32_t *paths, *rivals;
    size_t path_count, rival_count;
};

#define FOR_EACH_PART(each, search, path)                                                          \
    for (const struct path_part *(each) = (search)->parts + (search)->starts[path];                \
         (each) < (search)->parts + (search)->starts[(path) + 1]; (each)++)

static const struct observation *seen_on(const struct search *search, size_t path)
{
    return search->input->observations[path].seen;
}

static void tally_paths(struct search *search)
{
    for (size_t path = 0; path < search->input->count; path++) {
        const struct path_observation *observed = &search->input->observations[path];
        size_t start = search->starts[path];
        search->starts[path + 1] =
            start + path_list_parts(search->topology, observed->steps, observed->step_count,
                                    search->parts + start, search->rivals);
        search->open[path] = observed->seen->outcome == OBSERVED_BAD;
        FOR_EACH_PART(each, search, path) {
            struct part_tally *tally = &search->states[each->part].all;
            tally->bad[each->is_certain] += search->open[path];
            tally->good[each->is_certain] += observed->seen->outcome == OBSERVED_GOOD;
        }
    }
}

static float bonus_of(const struct search *search, uint32_t part)
{
    const uint64_t *errors = search->input->errors;
    return errors && !part_is_switch(search->topology, part) && errors[part] ? ERRORS_BONUS : 0;
}

static int best_first(const void *first, const void *second)
{
    const struct ranked_part *a = first, *b = second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->part > b->part) - (a->part < b->part);
}

static size_t rank_parts(struct search *search)
{
    size_t count = 0;
    for (uint32_t part = 0; part < part_count(search->topology); part++) {
        const struct part_state *state = &search->states[part];
        if (state->is_settled || !(state->all.bad[0] + state->all.bad[1]) ||
            part_is_host(search->topology, part))
            continue;
        float score = part_score(search->topology, part, &state->all);
        if (score >= LEAST_SCORE)
            search->ranked[count++] = (struct ranked_part){part, score + bonus_of(search, part)};
    }
    qsort(search->ranked, count, sizeof(*search->ranked), best_first);
    return count;
}

static bool crosses(const struct search *search, size_t path, uint32_t part)
{
    FOR_EACH_PART(each, search, path) {
        if (each->part == part)
            return true;
    }
    return false;
}

static void gather_paths(struct search *search, uint32_t part)
{
    while (search->rival_count)
        memset(search->states[search->rivals[--search->rival_count]].shared, 0,
               sizeof(search->states->shared));
    search->path_count = 0;
    for (uint32_t path = 0; path < search->input->count; path++) {
        if (!search->open[path] || !crosses(search, path, part))
            continue;
        search->paths[search->path_count++] = path;
        FOR_EACH_PART(each, search, path) {
            uint32_t *shared = search->states[each->part].shared;
            if (!shared[0] && !shared[1])
                search->rivals[search->rival_count++] = each->part;
            shared[each->is_certain]++;
        }
    }
}

/* The rival's score on the gathered paths, so that a part with a fault of its own does not tie. */
static float shared_score(const struct search *search, uint32_t rival)
{
    const struct part_state *state = &search->states[rival];
    struct part_tally tally = state->all;
    memcpy(tally.bad, state->shared, sizeof(tally.bad));
    return part_score(search->topology, rival, &tally) + bonus_of(search, rival);
}

static bool ties(const struct search *search, uint32_t rival, float score)
{
    return shared_score(search, rival) > score - PART_TIE_MARGIN;
}

/* A pair that may have taken a link may as well have taken another cable, so its good result clears
 * nothing. With static routes a cable can carry the traffic of only one host, and then a bad link
 * has as many such results as a sound one. */
static bool is_not_ruled_out(const struct search *search, uint32_t rival, struct ranked_part tried)
{
    const struct part_state *state = &search->states[rival];
    struct part_tally own = search->states[tried.part].all, other = state->all;
    memcpy(other.bad, state->shared, sizeof(other.bad));
    own.good[false] = other.good[false] = 0;
    return state->shared[false] &&
           state->shared[false] + state->shared[true] == search->path_count &&
           part_score(search->topology, rival, &other) + bonus_of(search, rival) >
               part_score(search->topology, tried.part, &own) + bonus_of(search, tried.part) -
                   PART_TIE_MARGIN;
}

static bool was_never_good(const struct search *search, uint32_t part)
{
    const struct part_tally *tally = &search->states[part].all;
    return !tally->good[0] && !tally->good[1];
}

static bool is_silent_host(const struct search *search, uint32_t part)
{
    return part_is_host(search->topology, part) && was_never_good(search, part);
}

static size_t count_paths_of_sound_hosts(const struct search *search)
{
    size_t count = 0;
    for (size_t i = 0; i < search->path_count; i++) {
        bool sound = true;
        FOR_EACH_PART(each, search, search->paths[i]) {
            sound &= !is_silent_host(search, each->part);
        }
        count += sound;
    }
    return count;
}

/* Several hosts that are down can look like one link. So either the hosts have been good on other
 * paths, or nothing was good over the part and the hosts were bad nowhere else. */
static bool could_be_hosts(const struct search *search, struct ranked_part tried)
{
    size_t silent = 0;
    bool bad_elsewhere = false;
    for (size_t i = 0; i < search->rival_count; i++) {
        uint32_t rival = search->rivals[i];
        const struct part_state *state = &search->states[rival];
        if (part_is_host(search->topology, rival) && ties(search, rival, tried.score))
            return true;
        if (!is_silent_host(search, rival))
            continue;
        silent++;
        bad_elsewhere |=
            state->all.bad[0] + state->all.bad[1] > state->shared[0] + state->shared[1];
    }
    return 3 * count_paths_of_sound_hosts(search) < search->path_count &&
           (bad_elsewhere || !was_never_good(search, tried.part) ||
            silent < search->standard.least_silent_hosts);
}

static bool is_same_pair(const struct observation *a, const struct observation *b)
{
    return (a->from == b->from && a->to == b->to) || (a->from == b->to && a->to == b->from);
}

static bool has_enough_pairs(const struct search *search)
{
    size_t pairs = 0;
    for (size_t i = 0; i < search->path_count && pairs < search->standard.least_pairs; i++) {
        size_t first = 0;
        while (
            !is_same_pair(seen_on(search, search->paths[first]), seen_on(search, search->paths[i])))
            first++;
        pairs += first == i;
    }
    return pairs >= search->standard.least_pairs;
}

/* If several switches fit the same bad paths, as all the spines can, none of them is blamed. */
static bool ties_with_other_switch(const struct search *search, struct ranked_part tried)
{
    for (size_t i = 0; i < search->rival_count; i++)
        if (search->rivals[i] != tried.part &&
            part_is_switch(search->topology, search->rivals[i]) &&
            ties(search, search->rivals[i], tried.score))
            return true;
    return false;
}

static bool is_to_blame(const struct search *search, struct ranked_part tried)
{
    return has_enough_pairs(search) && !could_be_hosts(search, tried) &&
           !(part_is_switch(search->topology, tried.part) && ties_with_other_switch(search, tried));
}

/* The tried part is not to blame. Nor is any part with the same results, so those are not tried. */
static void rule_out(struct search *search, struct ranked_part tried)
{
    const struct part_state *own = &search->states[tried.part];
    for (size_t i = 0; i < search->rival_count; i++) {
        struct part_state *state = &search->states[search->rivals[i]];
        state->is_settled |= !memcmp(&state->all, &own->all, sizeof(own->all)) &&
                             !memcmp(state->shared, own->shared, sizeof(own->shared));
    }
}

static int ascending(const void *first, const void *second)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

bool path_culprit_has(const struct path_culprit *culprit, uint32_t part)
{
    return bsearch(&part, culprit->parts, culprit->part_count, sizeof(part), ascending) != NULL;
}

/* A switch is named beside the links if every one of the bad paths is certain to cross it, and no
 * good one does. Hosts that were bad in every test point to their own uplink, whatever the routes.
 */
static void list_ties(struct search *search, struct ranked_part tried, struct path_culprit *culprit)
{
    qsort(search->rivals, search->rival_count, sizeof(*search->rivals), ascending);
    for (size_t i = 0; i < search->rival_count; i++) {
        uint32_t rival = search->rivals[i];
        if (!part_is_switch(search->topology, rival)) {
            if (ties(search, rival, tried.score) ||
                (!culprit->may_be_hosts && is_not_ruled_out(search, rival, tried)))
                culprit->parts[culprit->part_count++] = rival;
        } else if (was_never_good(search, rival) &&
                   search->states[rival].shared[true] == search->path_count) {
            culprit->tied_switch = rival;
        }
    }
}

/* The example is the mildest result of the earliest measure, as it is for a host. */
static bool is_better_example(const struct observation *a, const struct observation *b)
{
    double sign = a->measure == MEASURE_BANDWIDTH ? -1 : 1;
    const double order[][2] = {
        {a->measure != MEASURE_LARGE_MESSAGES, b->measure != MEASURE_LARGE_MESSAGES},
        {a->measure, b->measure},
        {!a->cause, !b->cause},
        {sign * a->value, sign * b->value},
        {a->first_s, b->first_s},
        {a->from, b->from},
        {a->to, b->to}};
    for (size_t i = 0; i < sizeof(order) / sizeof(order[0]); i++)
        if (order[i][0] != order[i][1])
            return order[i][0] < order[i][1];
    return false;
}

/* Adds a bad observation, or a recovery, to the culprit's figures. */
static void count_observation(struct path_culprit *path_culprit, const struct observation *seen)
{
    struct culprit *culprit = &path_culprit->culprit;
    culprit->recovered |= seen->outcome == OBSERVED_RECOVERY;
    if (seen->outcome != OBSERVED_BAD)
        return;
    if (!culprit->example || is_better_example(seen, culprit->example))
        culprit->example = seen;
    culprit->measure = culprit->example->measure;
    if (seen->first_s > 0 && (!(culprit->first_s > 0) || seen->first_s < culprit->first_s))
        culprit->first_s = seen->first_s;
    culprit->last_s = fmax(culprit->last_s, seen->last_s);
    if (seen->measure != MEASURE_CONTACT)
        return;
    culprit->longest_s = fmax(culprit->longest_s, seen->value);
    if (culprit->first_s > 0)
        culprit->longest_s = fmax(culprit->longest_s, culprit->last_s - culprit->first_s);
    culprit->past_limit = culprit->longest_s > seen->limit;
}

static void explain_paths(struct search *search, uint32_t part, struct path_culprit *culprit,
                          bool *explained)
{
    for (size_t i = 0; i < search->path_count; i++) {
        uint32_t path = search->paths[i];
        search->open[path] = false;
        if (explained)
            explained[path] = true;
        count_observation(culprit, seen_on(search, path));
        FOR_EACH_PART(each, search, path) {
            search->states[each->part].all.bad[each->is_certain]--;
        }
    }
    for (size_t path = 0; path < search->input->count; path++)
        if (seen_on(search, path)->outcome == OBSERVED_RECOVERY && crosses(search, path, part))
            count_observation(culprit, seen_on(search, path));
}

static bool add_culprit(struct search *search, struct ranked_part tried,
                        struct path_culprits *culprits, bool *explained)
{
    bool is_switch = part_is_switch(search->topology, tried.part);
    if (!culprits->of)
        culprits->of = calloc(PATH_MAX_CULPRITS, sizeof(*culprits->of));
    uint32_t *parts = culprits->of ? calloc(search->rival_count + 1, sizeof(*parts)) : NULL;
    if (!parts)
        return false;
    const struct observation *any = seen_on(search, search->paths[0]);
    struct path_culprit *culprit = &culprits->of[culprits->count++];
    *culprit = (struct path_culprit){.culprit = {.kind = is_switch ? FINDING_SWITCH : FINDING_LINK,
                                                 .subnet = any->subnet,
                                                 .episodes = 1},
                                     .parts = parts,
                                     .tied_switch = TOPOLOGY_NONE,
                                     .may_be_hosts = search->standard.has_every_test &&
                                                     !count_paths_of_sound_hosts(search)};
    if (is_switch)
        parts[culprit->part_count++] = tried.part;
    else
        list_ties(search, tried, culprit);
    explain_paths(search, tried.part, culprit, explained);
    return true;
}

static bool blame_parts(struct search *search, struct path_culprits *culprits, bool *explained)
{
    for (size_t i = 0, count = rank_parts(search);
         i < count && culprits->count < PATH_MAX_CULPRITS;) {
        struct ranked_part tried = search->ranked[i++];
        if (search->states[tried.part].is_settled)
            continue;
        gather_paths(search, tried.part);
        if (!is_to_blame(search, tried)) {
            rule_out(search, tried);
            continue;
        }
        if (!add_culprit(search, tried, culprits, explained))
            return false;
        count = rank_parts(search);
        i = 0;
    }
    return true;
}

bool path_culprits_find(const struct path_blame_input *input, struct path_standard standard,
                        struct path_culprits *culprits, bool *explained)
{
    size_t steps = 1, paths = input->count + 1, parts = part_count(input->topology) + 1;
    for (size_t i = 0; i < input->count; i++)
        steps += input->observations[i].step_count;
    struct search search = {.input = input,
                            .topology = input->topology,
                            .standard = standard,
                            .parts = calloc(3 * steps, sizeof(struct path_part)),
                            .starts = calloc(paths, sizeof(size_t)),
                            .open = calloc(paths, sizeof(bool)),
                            .states = calloc(parts, sizeof(struct part_state)),
                            .ranked = calloc(parts, sizeof(struct ranked_part)),
                            .paths = calloc(paths, sizeof(uint32_t)),
                            .rivals = calloc(parts, sizeof(uint32_t))};
    bool done = search.parts && search.starts && search.open && search.states && search.ranked &&
                search.paths && search.rivals;
    if (done) {
        tally_paths(&search);
        done = blame_parts(&search, culprits, explained);
    }
    free(search.parts);
    free(search.starts);
    free(search.open);
    free(search.states);
    free(search.ranked);
    free(search.paths);
    free(search.rivals);
    return done;
}

void path_culprits_free(struct path_culprits *culprits)
{
    for (size_t i = 0; i < culprits->count; i++)
        free(culprits->of[i].parts);
    free(culprits->of);
    *culprits = (struct path_culprits){0};
}
