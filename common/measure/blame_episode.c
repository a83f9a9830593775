/* Blame within one episode. Good pairs join their hosts into components. Then, in this order:
 *  1. A host that is good with nobody, and bad with a host that is good with others, is to blame.
 *  2. Bad pairs between components of several hosts each are the fault of what lies between them.
 *  3. A host that is bad with most of its remaining peers is to blame.
 *  4. Each bad pair that is left stands for itself. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/measure/components.h"
#include "common/measure/culprit.h"

/* Links break one at a time, so a node that breaks them is still good in most of its tests. */
#define BREAKS_THAT_NAME_A_NODE 3U

/* Two hosts, and the observations between them in both directions. */
struct edge {
    uint32_t ends[2];
    const struct observation *const *seen;
    size_t count;
    bool good, bad, recovered;
    bool open; /* it is bad, and no culprit explains it yet */
};

struct episode_host {
    uint32_t good, open; /* numbers of edges */
    uint32_t rivals;     /* open edges to hosts that have as many open edges as this one */
    uint32_t crossings;  /* of a host that stands for a cut: the bad edges across it */
    uint32_t size;       /* of a host that stands for a component: its hosts */
    bool blamed, recovered;
    size_t culprit;
};

struct episode {
    const struct blame_input *input;
    struct culprits *culprits;
    struct edge *edges;
    size_t edge_count;
    struct episode_host *hosts;
    uint32_t *components; /* joined by good edges */
    uint32_t *cuts;       /* components, joined further by the bad edges between them */
};

#define FOR_EACH_EDGE(each, episode)                                                               \
    for (struct edge * (each) = (episode)->edges;                                                  \
         (each) < (episode)->edges + (episode)->edge_count; (each)++)

struct episode *episode_open(const struct blame_input *input, struct culprits *culprits)
{
    struct episode *episode = calloc(1, sizeof(*episode));
    if (!episode)
        return NULL;
    *episode = (struct episode){.input = input,
                                .culprits = culprits,
                                .edges = calloc(input->count, sizeof(struct edge)),
                                .hosts = calloc(input->host_count, sizeof(struct episode_host)),
                                .components = calloc(input->host_count, sizeof(uint32_t)),
                                .cuts = calloc(input->host_count, sizeof(uint32_t))};
    if (episode->edges && episode->hosts && episode->components && episode->cuts)
        return episode;
    episode_close(episode);
    return NULL;
}

void episode_close(struct episode *episode)
{
    free(episode->edges);
    free(episode->hosts);
    free(episode->components);
    free(episode->cuts);
    free(episode);
}

static bool is_of_edge(const struct observation *seen, const struct edge *edge)
{
    return (seen->from == edge->ends[0] && seen->to == edge->ends[1]) ||
           (seen->from == edge->ends[1] && seen->to == edge->ends[0]);
}

/* An edge is bad if, in either direction, at least half of its observations are. */
static struct edge read_edge(const struct observation *const *seen, size_t count)
{
    struct edge edge = {.ends = {seen[0]->from, seen[0]->to}, .seen = seen};
    size_t tally[2][OBSERVED_RECOVERY + 1] = {{0}};
    for (; edge.count < count && is_of_edge(seen[edge.count], &edge); edge.count++)
        tally[seen[edge.count]->from == edge.ends[0]][seen[edge.count]->outcome]++;
    for (size_t way = 0; way < 2; way++) {
        edge.bad |=
            tally[way][OBSERVED_BAD] && tally[way][OBSERVED_BAD] >= tally[way][OBSERVED_GOOD];
        edge.good |= tally[way][OBSERVED_GOOD] > 0;
        edge.recovered |= tally[way][OBSERVED_RECOVERY] > 0;
    }
    edge.good &= !edge.bad;
    edge.open = edge.bad;
    return edge;
}

/* Only the hosts of this episode are reset, so that many small episodes cost little. */
static void read_edges(struct episode *episode, const struct observation *const *seen, size_t count)
{
    episode->edge_count = 0;
    for (size_t at = 0; at < count; at += episode->edges[episode->edge_count++].count)
        episode->edges[episode->edge_count] = read_edge(seen + at, count - at);
    FOR_EACH_EDGE(edge, episode) {
        for (size_t end = 0; end < 2; end++) {
            uint32_t host = edge->ends[end];
            episode->hosts[host] = (struct episode_host){0};
            episode->components[host] = episode->cuts[host] = host;
        }
    }
    FOR_EACH_EDGE(edge, episode) {
        for (size_t end = 0; end < 2; end++) {
            episode->hosts[edge->ends[end]].good += edge->good;
            episode->hosts[edge->ends[end]].recovered |= edge->recovered;
        }
        if (edge->good) {
            components_join(episode->components, edge->ends[0], edge->ends[1]);
            components_join(episode->cuts, edge->ends[0], edge->ends[1]);
        }
    }
}

/* An episode cannot have more culprits than observations, and the array has room for those. */
static struct culprit *add_culprit(struct episode *episode, enum finding_kind kind, uint32_t a,
                                   uint32_t b)
{
    const struct observation *any = episode->edges[0].seen[0];
    struct culprit *culprit = &episode->culprits->of[episode->culprits->count++];
    *culprit = (struct culprit){.kind = kind,
                                .subnet = any->subnet,
                                .episode = any->episode,
                                .ends = {a, b},
                                .episodes = 1};
    return culprit;
}

static double badness(const struct observation *seen)
{
    return seen->measure == MEASURE_BANDWIDTH ? -seen->value : seen->value;
}

/* The example is the mildest result, so that a sentence can say "at best". A test alone says more
 * than one in a crowd, and a test that fails for large messages only more than a plain silence. */
static bool is_better_example(const struct blame_input *input, const struct observation *a,
                              const struct observation *b)
{
    const double order[][2] = {
        {a->measure != MEASURE_LARGE_MESSAGES, b->measure != MEASURE_LARGE_MESSAGES},
        {!a->directed, !b->directed},
        {!a->alone, !b->alone},
        {!a->cause, !b->cause},
        {a->measure == MEASURE_CONTACT ? a->first_s : badness(a),
         b->measure == MEASURE_CONTACT ? b->first_s : badness(b)},
        {(double)strcmp(input->hosts[a->from], input->hosts[b->from]), 0},
        {(double)strcmp(input->hosts[a->to], input->hosts[b->to]), 0},
        {a->first_s, b->first_s},
    };
    for (size_t i = 0; i < sizeof(order) / sizeof(order[0]); i++)
        if (order[i][0] != order[i][1])
            return order[i][0] < order[i][1];
    return false;
}

/* The direction collects a bit for each way. If it gets both, complete() makes it DIRECTION_NONE.
 */
static void count_observation(const struct episode *episode, struct culprit *culprit,
                              const struct observation *seen)
{
    if (!culprit->example || is_better_example(episode->input, seen, culprit->example))
        culprit->example = seen;
    if (seen->directed && culprit->kind == FINDING_NODE)
        culprit->direction |= seen->from == culprit->ends[0] ? DIRECTION_SEND : DIRECTION_RECEIVE;
    if (seen->first_s > 0 && (!(culprit->first_s > 0) || seen->first_s < culprit->first_s))
        culprit->first_s = seen->first_s;
    culprit->last_s = fmax(culprit->last_s, seen->last_s);
    if (seen->measure != MEASURE_CONTACT)
        return;
    culprit->longest_s = fmax(culprit->longest_s, seen->value);
}

static void explain(const struct episode *episode, struct culprit *culprit, struct edge *edge)
{
    edge->open = false;
    culprit->bad_pairs++;
    for (size_t i = 0; i < edge->count; i++)
        if (edge->seen[i]->outcome == OBSERVED_BAD)
            count_observation(episode, culprit, edge->seen[i]);
}

static void blame_host(struct episode *episode, uint32_t host)
{
    struct episode_host *state = &episode->hosts[host];
    if (state->blamed)
        return;
    state->blamed = true;
    state->culprit = episode->culprits->count;
    add_culprit(episode, FINDING_NODE, host, host)->recovered = state->recovered;
}

/* An edge between two hosts that are blamed together counts for both. */
static void explain_by_hosts(struct episode *episode)
{
    FOR_EACH_EDGE(edge, episode) {
        bool open = edge->open;
        for (size_t end = 0; open && end < 2; end++) {
            const struct episode_host *host = &episode->hosts[edge->ends[end]];
            if (host->blamed)
                explain(episode, &episode->culprits->of[host->culprit], edge);
        }
    }
}

static void blame_isolated_hosts(struct episode *episode)
{
    FOR_EACH_EDGE(edge, episode) {
        for (size_t end = 0; edge->open && end < 2; end++)
            if (!episode->hosts[edge->ends[end]].good && episode->hosts[edge->ends[!end]].good)
                blame_host(episode, edge->ends[end]);
    }
    explain_by_hosts(episode);
}

static bool crosses_components(struct episode *episode, const struct edge *edge)
{
    return episode->hosts[edge->ends[0]].good && episode->hosts[edge->ends[1]].good &&
           component_of(episode->components, edge->ends[0]) !=
               component_of(episode->components, edge->ends[1]);
}

/* Numbers the sets of a cut by their components, and takes a member of the smallest as its end. */
static void list_sets(struct episode *episode, struct culprit *culprit, uint32_t cut)
{
    const char *const *names = episode->input->hosts;
    uint32_t least = UINT32_MAX;
    FOR_EACH_EDGE(edge, episode) {
        for (size_t end = 0; edge->good && end < 2; end++) {
            uint32_t host = edge->ends[end], component = component_of(episode->components, host);
            if (culprit->sets[host] || component_of(episode->cuts, host) != cut)
                continue;
            culprit->sets[host] = component + 1;
            episode->hosts[component].size++;
        }
    }
    for (uint32_t host = 0; host < episode->input->host_count; host++) {
        uint32_t size = culprit->sets[host] ? episode->hosts[culprit->sets[host] - 1].size : 0;
        if (!size || size > least ||
            (size == least && strcmp(names[host], names[culprit->ends[0]]) > 0))
            continue;
        least = size;
        culprit->ends[0] = culprit->ends[1] = host;
    }
}

static void blame_cut(struct episode *episode, uint32_t cut)
{
    uint32_t *sets = calloc(episode->input->host_count, sizeof(*sets));
    episode->culprits->out_of_memory |= !sets;
    if (!sets)
        return;
    struct culprit *culprit = add_culprit(episode, FINDING_GROUP, cut, cut);
    culprit->sets = sets;
    list_sets(episode, culprit, cut);
    FOR_EACH_EDGE(edge, episode) {
        if (!crosses_components(episode, edge) || component_of(episode->cuts, edge->ends[0]) != cut)
            continue;
        culprit->recovered |= edge->recovered;
        if (edge->open)
            explain(episode, culprit, edge);
    }
}

/* One bad edge between two components is explained as well by its own path. */
static void blame_cuts(struct episode *episode)
{
    FOR_EACH_EDGE(edge, episode) {
        if (edge->open && crosses_components(episode, edge))
            components_join(episode->cuts, edge->ends[0], edge->ends[1]);
    }
    FOR_EACH_EDGE(edge, episode) {
        if (edge->open && crosses_components(episode, edge))
            episode->hosts[component_of(episode->cuts, edge->ends[0])].crossings++;
    }
    FOR_EACH_EDGE(edge, episode) {
        uint32_t cut = component_of(episode->cuts, edge->ends[0]);
        if (edge->open && crosses_components(episode, edge) && episode->hosts[cut].crossings > 1)
            blame_cut(episode, cut);
    }
}

static bool is_mostly_bad(const struct edge *edge, const struct episode_host *host, uint32_t bad)
{
    return (bad > 1 && bad > host->good) ||
           (edge->seen[0]->measure == MEASURE_BREAKS && bad >= BREAKS_THAT_NAME_A_NODE);
}

/* Returns the most open edges of any host that is mostly bad, or 0. */
static uint32_t count_open_edges(struct episode *episode)
{
    uint32_t most = 0;
    FOR_EACH_EDGE(edge, episode) {
        for (size_t end = 0; end < 2; end++)
            episode->hosts[edge->ends[end]].open = episode->hosts[edge->ends[end]].rivals = 0;
    }
    FOR_EACH_EDGE(edge, episode) {
        for (size_t end = 0; edge->open && end < 2; end++) {
            struct episode_host *host = &episode->hosts[edge->ends[end]];
            if (is_mostly_bad(edge, host, ++host->open) && host->open > most)
                most = host->open;
        }
    }
    FOR_EACH_EDGE(edge, episode) {
        struct episode_host *a = &episode->hosts[edge->ends[0]],
                            *b = &episode->hosts[edge->ends[1]];
        a->rivals += edge->open && a->open == b->open;
        b->rivals += edge->open && a->open == b->open;
    }
    return most;
}

/* Hosts that tie are blamed only if each would stand out without its edges to the others. Returns
 * whether any was blamed. */
static bool blame_worst_hosts(struct episode *episode)
{
    uint32_t most = count_open_edges(episode);
    size_t before = episode->culprits->count;
    FOR_EACH_EDGE(edge, episode) {
        for (size_t end = 0; edge->open && end < 2; end++) {
            const struct episode_host *host = &episode->hosts[edge->ends[end]];
            if (host->open == most && is_mostly_bad(edge, host, most - host->rivals))
                blame_host(episode, edge->ends[end]);
        }
    }
    explain_by_hosts(episode);
    return episode->culprits->count > before;
}

static void blame_pairs(struct episode *episode)
{
    const char *const *names = episode->input->hosts;
    FOR_EACH_EDGE(edge, episode) {
        if (!edge->open)
            continue;
        bool swap = strcmp(names[edge->ends[0]], names[edge->ends[1]]) > 0;
        struct culprit *culprit =
            add_culprit(episode, FINDING_PAIR, edge->ends[swap], edge->ends[!swap]);
        culprit->tied = !episode->hosts[edge->ends[0]].good || !episode->hosts[edge->ends[1]].good;
        culprit->recovered = edge->recovered;
        explain(episode, culprit, edge);
    }
}

/* With nothing good to compare with, several bad pairs single out no part. */
static void blame_fabric(struct episode *episode)
{
    size_t bad = 0;
    FOR_EACH_EDGE(edge, episode) {
        if (edge->good)
            return;
        bad += edge->bad;
    }
    if (bad < 2)
        return;
    uint32_t none = (uint32_t)episode->input->host_count;
    struct culprit *culprit = add_culprit(episode, FINDING_FABRIC, none, none);
    FOR_EACH_EDGE(edge, episode) {
        culprit->recovered |= edge->recovered;
        if (edge->open)
            explain(episode, culprit, edge);
    }
}

static void complete(struct culprit *culprit)
{
    culprit->measure = culprit->example->measure;
    if (culprit->direction == (DIRECTION_SEND | DIRECTION_RECEIVE))
        culprit->direction = DIRECTION_NONE;
    if (culprit->first_s > 0)
        culprit->longest_s = fmax(culprit->longest_s, culprit->last_s - culprit->first_s);
    culprit->past_limit = culprit->longest_s > culprit->example->limit;
}

void episode_blame(struct episode *episode, const struct observation *const *seen, size_t count)
{
    size_t first = episode->culprits->count;
    read_edges(episode, seen, count);
    blame_fabric(episode);
    blame_isolated_hosts(episode);
    blame_cuts(episode);
    while (blame_worst_hosts(episode))
        continue;
    blame_pairs(episode);
    for (size_t i = first; i < episode->culprits->count; i++)
        complete(&episode->culprits->of[i]);
}
