#include "common/measure/blame.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/measure/culprit.h"

/* Two findings this close in time are taken to have one cause. */
#define SAME_TIME_S 30

static int compare_keys(const uint32_t (*keys)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static int by_episode_and_pair(const void *first, const void *second)
{
    const struct observation *a = *(const struct observation *const *)first;
    const struct observation *b = *(const struct observation *const *)second;
    const uint32_t keys[][2] = {{a->subnet, b->subnet},
                                {a->episode, b->episode},
                                {MIN(a->from, a->to), MIN(b->from, b->to)},
                                {MAX(a->from, a->to), MAX(b->from, b->to)}};
    return compare_keys(keys, 4);
}

/* Links and switches are blamed first, and the hosts only for what those leave unexplained. */
static void find_culprits(const struct blame_input *input, struct culprits *culprits,
                          struct findings *findings)
{
    const struct observation **sorted = calloc(input->count, sizeof(const struct observation *));
    struct episode *episode = sorted ? episode_open(input, culprits) : NULL;
    culprits->out_of_memory |= !episode;
    if (episode) {
        size_t count = input->count;
        for (size_t i = 0; i < count; i++)
            sorted[i] = &input->observations[i];
        qsort((void *)sorted, count, sizeof(const struct observation *), by_episode_and_pair);
        if (input->topology.graph)
            culprits->out_of_memory |= !blame_links(input, sorted, &count, findings);
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && sorted[end]->subnet == sorted[first]->subnet &&
                   sorted[end]->episode == sorted[first]->episode)
                end++;
            episode_blame(episode, sorted + first, end - first);
        }
        episode_close(episode);
    }
    free((void *)sorted);
}

/* Hosts under different switches are further apart by design, so the round trip between groups may
 * exceed that inside them by the factor of the limit twice over. */
bool culprit_fails(const struct culprit *culprit)
{
    const struct observation *example = culprit->example;
    if (culprit->measure == MEASURE_CONTACT)
        return culprit->past_limit || !culprit->recovered;
    if (culprit->kind == FINDING_GROUP &&
        (culprit->measure == MEASURE_LATENCY || culprit->measure == MEASURE_REQUEST_TIME))
        return !(example->reference > 0) ||
               example->value > example->limit * example->limit / example->reference;
    return true;
}

static bool is_same_part(const struct culprit *a, const struct culprit *b)
{
    return a->kind == b->kind && a->subnet == b->subnet && a->ends[0] == b->ends[0] &&
           a->ends[1] == b->ends[1];
}

/* Episodes come in order, so the later one has the last word on all but the figures. */
static void absorb(struct culprit *earlier, struct culprit *later)
{
    struct culprit merged = *later;
    if (culprit_fails(earlier) && !culprit_fails(later))
        merged.example = earlier->example;
    if (earlier->direction != later->direction)
        merged.direction = DIRECTION_NONE;
    merged.past_limit |= earlier->past_limit;
    merged.first_s = earlier->first_s > 0 ? earlier->first_s : later->first_s;
    merged.last_s = fmax(earlier->last_s, later->last_s);
    merged.longest_s = fmax(earlier->longest_s, later->longest_s);
    merged.bad_pairs = MAX(earlier->bad_pairs, later->bad_pairs);
    merged.episodes += earlier->episodes;
    merged.next = earlier->next;
    free(earlier->sets);
    *earlier = merged;
    *later = (struct culprit){0};
}

/* Chains each culprit from heads[ends[0]], unless it merges with an earlier one. The groups and the
 * fabric share the last chain. */
static void merge_episodes(struct culprits *culprits, size_t *heads, size_t host_count)
{
    for (size_t i = 0; i < culprits->count; i++) {
        struct culprit *culprit = &culprits->of[i];
        size_t *link = &heads[culprit->kind == FINDING_GROUP ? host_count : culprit->ends[0]];
        while (*link && !(is_same_part(&culprits->of[*link - 1], culprit) &&
                          culprits->of[*link - 1].measure == culprit->measure))
            link = &culprits->of[*link - 1].next;
        if (*link)
            absorb(&culprits->of[*link - 1], culprit);
        else
            *link = i + 1;
    }
}

static bool overlap_in_time(const struct culprit *a, const struct culprit *b)
{
    return !(a->first_s > 0 && b->first_s > 0) ||
           (a->first_s <= b->last_s + SAME_TIME_S && b->first_s <= a->last_s + SAME_TIME_S);
}

/* A node or a few hosts may have been blamed before they were known to be good with each other. */
static bool group_explains(const struct culprit *group, const struct culprit *other)
{
    if (other->kind == FINDING_FABRIC || !group->sets[other->ends[0]])
        return false;
    if (other->kind == FINDING_PAIR)
        return group->sets[other->ends[1]] &&
               group->sets[other->ends[0]] != group->sets[other->ends[1]];
    if (group->measure < other->measure)
        return is_same_part(group, other);
    return group->episode > other->episode;
}

static bool explains(const struct culprit *cause, const struct culprit *other)
{
    if (cause == other || cause->subnet != other->subnet || cause->measure > other->measure ||
        (culprit_fails(other) && !culprit_fails(cause)) || !overlap_in_time(cause, other))
        return false;
    if (cause->kind == FINDING_GROUP)
        return group_explains(cause, other);
    if (cause->kind == FINDING_NODE && other->kind == FINDING_PAIR)
        return true;
    return cause->measure < other->measure &&
           (is_same_part(cause, other) ||
            (cause->kind == FINDING_FABRIC && other->measure == MEASURE_BREAKS));
}

static bool is_explained(const struct culprits *culprits, const size_t *heads, size_t host_count,
                         const struct culprit *culprit)
{
    const size_t chains[] = {culprit->ends[0], culprit->ends[1], host_count};
    for (size_t i = 0; i < 3; i++)
        for (size_t link = heads[chains[i]]; link; link = culprits->of[link - 1].next)
            if (explains(&culprits->of[link - 1], culprit))
                return true;
    return false;
}

static int by_importance(const void *first, const void *second, void *context)
{
    const struct culprit *a = *(const struct culprit *const *)first;
    const struct culprit *b = *(const struct culprit *const *)second;
    const struct blame_input *input = context;
    const uint32_t keys[][2] = {{!culprit_fails(a), !culprit_fails(b)},
                                {a->kind == FINDING_PAIR, b->kind == FINDING_PAIR},
                                {a->kind, b->kind},
                                {a->measure, b->measure},
                                {a->subnet, b->subnet}};
    int order = compare_keys(keys, 5);
    for (size_t end = 0; !order && a->kind != FINDING_FABRIC && end < 2; end++)
        order = strcmp(input->hosts[a->ends[end]], input->hosts[b->ends[end]]);
    return order;
}

static void report(struct culprits *culprits, const struct blame_input *input,
                   struct findings *findings)
{
    size_t *heads = calloc(input->host_count + 1, sizeof(*heads)), count = 0;
    const struct culprit **kept = calloc(culprits->count + 1, sizeof(const struct culprit *));
    culprits->out_of_memory |= !heads || !kept;
    if (heads && kept) {
        merge_episodes(culprits, heads, input->host_count);
        for (const struct culprit *each = culprits->of;
             each && each < culprits->of + culprits->count; each++)
            if (each->episodes && !is_explained(culprits, heads, input->host_count, each))
                kept[count++] = each;
        qsort_r((void *)kept, count, sizeof(const struct culprit *), by_importance, (void *)input);
    }
    for (size_t i = 0; i < count; i++)
        culprit_report(kept[i], input, findings);
    free(heads);
    free((void *)kept);
}

void blame(const struct blame_input *input, struct findings *findings)
{
    if (!input->count)
        return;
    struct culprits culprits = {.of = calloc(input->count, sizeof(struct culprit))};
    if (culprits.of) {
        find_culprits(input, &culprits, findings);
        report(&culprits, input, findings);
        for (size_t i = 0; i < culprits.count; i++)
            free(culprits.of[i].sets);
    }
    if (!culprits.of || culprits.out_of_memory)
        findings_add(findings, &(struct finding){.kind = FINDING_FABRIC, .fails = true},
                     "out of memory for finding the part to blame");
    free(culprits.of);
}
