/* Blame of links and switches across the episodes of a run.
 *  1. Each episode with several bad pairs is judged by itself.
 *  2. An episode with one bad pair is put down to a part from 1 that lies on its path.
 *  3. The other episodes with one bad pair are judged together, a measure at a time.
 *  4. Where the cable is not known, it also explains what is left of the host that it cuts off. */
#include <stdlib.h>
#include <string.h>

#include "common/measure/path_culprits.h"
#include "common/measure/path_list.h"

/* Pairs of different episodes were not bad at one time, so it takes more of them. */
#define LEAST_PAIRS_OF_RUN 3U

/* The observations of one subnet. */
struct link_blame {
    const struct blame_input *input;
    struct path_finder *finder;
    const uint32_t *ports;
    const struct observation **seen;
    size_t count;
    bool *explained; /* by index in the input */
    struct path_culprits culprits;
    bool out_of_memory;
};

static bool *explained_of(const struct link_blame *blame, const struct observation *seen)
{
    return &blame->explained[seen - blame->input->observations];
}

static size_t episode_end(const struct link_blame *blame, size_t first)
{
    size_t end = first;
    while (end < blame->count && blame->seen[end]->episode == blame->seen[first]->episode)
        end++;
    return end;
}

/* Contention lowers the bandwidth over a sound link, and sound switches add to a round trip. */
static bool speaks_against_links(const struct link_blame *blame, const struct observation *bad)
{
    if (bad->measure == MEASURE_LATENCY || bad->measure == MEASURE_REQUEST_TIME)
        return !blame->input->topology.limits_ignore_distance ||
               culprit_fails(&(struct culprit){
                   .kind = FINDING_GROUP, .measure = bad->measure, .example = bad});
    return bad->alone || bad->measure != MEASURE_BANDWIDTH;
}

/* Returns an unexplained bad observation, or NULL, and says whether all are of its pair. */
static const struct observation *find_bad(const struct link_blame *blame, size_t first, size_t end,
                                          bool *is_only_pair)
{
    const struct observation *bad = NULL;
    *is_only_pair = true;
    for (size_t i = first; i < end; i++) {
        const struct observation *seen = blame->seen[i];
        if (seen->outcome != OBSERVED_BAD || *explained_of(blame, seen) ||
            !speaks_against_links(blame, seen))
            continue;
        bad = bad ?: seen;
        *is_only_pair &= (seen->from == bad->from && seen->to == bad->to) ||
                         (seen->from == bad->to && seen->to == bad->from);
    }
    return bad;
}

static bool is_within(const struct path_culprit *inner, const struct path_culprit *outer)
{
    for (size_t i = 0; i < inner->part_count; i++)
        if (!path_culprit_has(outer, inner->parts[i]))
            return false;
    return true;
}

/* The later one has the last word on recovery. The figures are those of one that fails the run, and
 * then of the earlier measure, which explains the other. */
static void absorb(struct path_culprit *earlier, struct path_culprit *later)
{
    struct culprit *a = &earlier->culprit, *b = &later->culprit;
    if (a->measure == b->measure) {
        a->recovered = b->recovered;
        a->past_limit |= b->past_limit;
        a->last_s = a->last_s > b->last_s ? a->last_s : b->last_s;
        a->longest_s = a->longest_s > b->longest_s ? a->longest_s : b->longest_s;
        a->episodes += b->episodes;
    } else if (culprit_fails(a) == culprit_fails(b) ? b->measure < a->measure : culprit_fails(b)) {
        *a = *b;
    }
    if (later->part_count < earlier->part_count) {
        earlier->part_count = later->part_count;
        memcpy(earlier->parts, later->parts, later->part_count * sizeof(*later->parts));
    }
    if (later->tied_switch != earlier->tied_switch)
        earlier->tied_switch = TOPOLOGY_NONE;
    earlier->may_be_hosts &= later->may_be_hosts;
    free(later->parts);
}

static void merge_new_culprits(struct path_culprits *culprits, size_t kept)
{
    for (size_t i = kept; i < culprits->count; i++) {
        struct path_culprit *later = &culprits->of[i], *earlier = culprits->of;
        while (earlier < culprits->of + kept && !is_within(earlier, later) &&
               !is_within(later, earlier))
            earlier++;
        if (earlier < culprits->of + kept)
            absorb(earlier, later);
        else
            culprits->of[kept++] = *later;
    }
    culprits->count = kept;
}

static void judge(struct link_blame *blame, const struct observation *const *seen, size_t count,
                  bool is_pooled)
{
    const struct blame_topology *topology = &blame->input->topology;
    struct path_standard standard =
        topology->is_complete ? PATH_STANDARD_OF_ALL : PATH_STANDARD_OF_SAMPLE;
    if (is_pooled)
        standard.least_pairs = LEAST_PAIRS_OF_RUN;
    struct path_list list = {0};
    size_t earlier = blame->culprits.count;
    bool *explained = calloc(count + 1, sizeof(*explained));
    bool done = explained && path_list_make(&list, blame->finder, blame->ports, seen, count) &&
                path_culprits_find(&(struct path_blame_input){.topology = topology->graph,
                                                              .observations = list.of,
                                                              .count = count,
                                                              .errors = topology->errors},
                                   standard, &blame->culprits, explained);
    for (size_t i = 0; done && i < count; i++)
        *explained_of(blame, seen[i]) |= explained[i];
    blame->out_of_memory |= !done;
    merge_new_culprits(&blame->culprits, earlier);
    path_list_free(&list);
    free(explained);
}

static bool lies_on_path(const struct link_blame *blame, const struct path_culprit *culprit,
                         const struct observation *seen)
{
    const struct topology *graph = blame->input->topology.graph;
    const struct path_step *steps;
    size_t count =
        path_find(blame->finder, blame->ports[seen->from], blame->ports[seen->to], true, &steps);
    for (size_t i = 0; i < count; i++) {
        const uint32_t *ends = graph->links[steps[i].link].ports;
        if (path_culprit_has(culprit, steps[i].link) ||
            path_culprit_has(culprit, graph->link_count + graph->ports[ends[0]].node) ||
            path_culprit_has(culprit, graph->link_count + graph->ports[ends[1]].node))
            return true;
    }
    return false;
}

/* Only a culprit that fails the run may explain a pair, which might otherwise have failed it. */
static void explain_pair(struct link_blame *blame, size_t first, size_t end,
                         const struct observation *bad)
{
    for (size_t i = 0; i < blame->culprits.count; i++) {
        const struct path_culprit *culprit = &blame->culprits.of[i];
        if (culprit->culprit.measure > bad->measure || !culprit_fails(&culprit->culprit) ||
            !lies_on_path(blame, culprit, bad))
            continue;
        for (size_t j = first; j < end; j++)
            *explained_of(blame, blame->seen[j]) |= blame->seen[j]->outcome == OBSERVED_BAD;
        return;
    }
}

/* Outages of different times must not add up to one long one, so contact is left out. */
static void judge_lone_pairs(struct link_blame *blame, const struct observation **pool)
{
    for (enum measure measure = MEASURE_LARGE_MESSAGES; measure < MEASURES; measure++) {
        size_t pooled = 0;
        for (size_t first = 0, end; first < blame->count; first = end) {
            bool is_only_pair;
            end = episode_end(blame, first);
            const struct observation *bad = find_bad(blame, first, end, &is_only_pair);
            for (size_t i = first; bad && is_only_pair && bad->measure == measure && i < end; i++)
                if (!*explained_of(blame, blame->seen[i]))
                    pool[pooled++] = blame->seen[i];
        }
        if (pooled)
            judge(blame, pool, pooled, true);
    }
}

static bool has_host(const struct observation *seen, uint32_t host)
{
    return seen->from == host || seen->to == host;
}

static bool explains_episode(const struct link_blame *blame, const struct path_culprit *culprit,
                             uint32_t host, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        const struct observation *seen = blame->seen[i];
        if (seen->outcome == OBSERVED_BAD && !*explained_of(blame, seen) &&
            (!has_host(seen, host) || seen->measure < culprit->culprit.measure ||
             !lies_on_path(blame, culprit, seen)))
            return false;
    }
    return true;
}

/* Static routes may give a cable the traffic of only one host, which then looks bad with every peer
 * beyond that cable. Without the routes, such an episode alone does not show the cable. */
static void explain_cut_off_hosts(struct link_blame *blame, const struct path_culprit *culprit)
{
    const struct observation *example = culprit->culprit.example;
    if (culprit->culprit.kind != FINDING_LINK || !culprit_fails(&culprit->culprit) ||
        (culprit->part_count == 1 && !blame->input->topology.graph->has_bundles))
        return;
    for (size_t first = 0, end; first < blame->count; first = end) {
        end = episode_end(blame, first);
        if (!explains_episode(blame, culprit, example->from, first, end) &&
            !explains_episode(blame, culprit, example->to, first, end))
            continue;
        for (size_t i = first; i < end; i++)
            *explained_of(blame, blame->seen[i]) |= blame->seen[i]->outcome == OBSERVED_BAD;
    }
}

static void blame_subnet(struct link_blame *blame, const struct observation **pool)
{
    for (int lone = 0; lone < 2; lone++) {
        for (size_t first = 0, end; first < blame->count; first = end) {
            bool is_only_pair;
            end = episode_end(blame, first);
            const struct observation *bad = find_bad(blame, first, end, &is_only_pair);
            if (bad && !lone && !is_only_pair)
                judge(blame, blame->seen + first, end - first, false);
            else if (bad && lone && is_only_pair)
                explain_pair(blame, first, end, bad);
        }
    }
    judge_lone_pairs(blame, pool);
    for (size_t i = 0; i < blame->culprits.count; i++)
        explain_cut_off_hosts(blame, &blame->culprits.of[i]);
}

static void report(const struct link_blame *blame, size_t subnet, struct findings *findings)
{
    const struct blame_input *input = blame->input;
    struct path_blame_input names = {
        .topology = input->topology.graph,
        .errors = input->topology.errors,
        .hosts = input->hosts,
        .subnet = input->subnet_name ? input->subnet_name(input->context, subnet) : NULL};
    for (size_t i = 0; i < blame->culprits.count; i++)
        path_culprit_report(&blame->culprits.of[i], &names, findings);
}

bool blame_links(const struct blame_input *input, const struct observation **sorted, size_t *count,
                 struct findings *findings)
{
    struct link_blame blame = {.input = input,
                               .finder = path_finder_open(input->topology.graph),
                               .explained = calloc(input->count, sizeof(bool))};
    const struct observation **pool = calloc(*count, sizeof(const struct observation *));
    size_t kept = 0;
    blame.out_of_memory = !blame.finder || !blame.explained || !pool;
    for (size_t first = 0; !blame.out_of_memory && first < *count; first += blame.count) {
        size_t subnet = sorted[first]->subnet;
        blame.seen = sorted + first;
        blame.ports = input->topology.ports + subnet * input->host_count;
        for (blame.count = 0;
             first + blame.count < *count && blame.seen[blame.count]->subnet == subnet;)
            blame.count++;
        blame_subnet(&blame, pool);
        report(&blame, subnet, findings);
        path_culprits_free(&blame.culprits);
    }
    for (size_t i = 0; i < *count; i++)
        if (!blame.explained || !*explained_of(&blame, sorted[i]))
            sorted[kept++] = sorted[i];
    *count = kept;
    path_finder_close(blame.finder);
    free(blame.explained);
    free((void *)pool);
    return !blame.out_of_memory;
}
