#include "stress/cluster/blame.h"

#include <stdio.h>

#include "common/base/number.h"
#include "stress/cluster/outliers.h"

#define SYMPTOM_TEXT 768

enum edge {
    EDGE_UNTESTED,
    EDGE_GOOD,
    EDGE_BAD,
};

/* The counts are of the edges between nodes that are still open: sound, and not yet blamed. */
struct fault_search {
    struct cluster_state *cluster;
    size_t subnet;
    bool breaks_count;
    struct threshold thresholds[JUDGED_METRICS];
    char where[SUBNET_NAME_TEXT + 8];
    bool open[CLUSTER_MAX_NODES];
    unsigned good[CLUSTER_MAX_NODES], bad[CLUSTER_MAX_NODES];
};

static const struct matrix_pair *bad_pair(const struct fault_search *search, size_t from, size_t to)
{
    const struct matrix_pair *pair = cluster_pair(search->cluster, search->subnet, from, to);
    return pair && (pair->error || pair->outliers || (pair->breaks && search->breaks_count)) ? pair
                                                                                             : NULL;
}

static enum edge edge_of(const struct fault_search *search, size_t a, size_t b)
{
    const struct cluster_state *cluster = search->cluster;
    if (!search->open[a] || !search->open[b] ||
        !(cluster_pair(cluster, search->subnet, a, b) ||
          cluster_pair(cluster, search->subnet, b, a)))
        return EDGE_UNTESTED;
    return bad_pair(search, a, b) || bad_pair(search, b, a) ? EDGE_BAD : EDGE_GOOD;
}

static const char *symptom(const struct fault_search *search, size_t a, size_t b,
                           char text[SYMPTOM_TEXT])
{
    char got[NUMBER_TEXT], limit[NUMBER_TEXT], best[NUMBER_TEXT];
    const struct matrix_pair *pair = bad_pair(search, a, b) ?: bad_pair(search, b, a);
    const struct threshold *latency = &search->thresholds[METRIC_RTT];
    const struct threshold *bandwidth = &search->thresholds[METRIC_BANDWIDTH];
    if (!pair || pair->error)
        return pair ? pair->error : "nothing is wrong";
    const char *tests = pair->tests == 1 ? "test" : "tests";
    if (pair->outliers >> METRIC_RTT & 1)
        snprintf(
            text, SYMPTOM_TEXT,
            "a round trip of %s at best in %u %s, where good pairs take %s and the limit is %s",
            number_duration_text((int64_t)(pair->of[METRIC_RTT] * 1e3), got), pair->tests, tests,
            number_duration_text((int64_t)(latency->reference * 1e3), best),
            number_duration_text((int64_t)(latency->limit * 1e3), limit));
    else if (pair->outliers)
        snprintf(text, SYMPTOM_TEXT,
                 "%.2f MB/s at best in %u %s, where good pairs reach %.2f MB/s and the limit is "
                 "%.2f MB/s",
                 pair->of[METRIC_BANDWIDTH] / 1e6, pair->tests, tests, bandwidth->reference / 1e6,
                 bandwidth->limit / 1e6);
    else
        snprintf(text, SYMPTOM_TEXT, "the link broke %u %s; rds-info --history gives the causes",
                 pair->breaks, pair->breaks == 1 ? "time" : "times");
    return text;
}

static size_t first_bad_peer(const struct fault_search *search, size_t rank)
{
    size_t peer = 0;
    while (edge_of(search, rank, peer) != EDGE_BAD)
        peer++;
    return peer;
}

/* One bad pair points at a node only if it has no other, and its peer does well with others. */
static bool stands_out(const struct fault_search *search, size_t rank)
{
    return search->open[rank] && search->bad[rank] > search->good[rank] &&
           (search->bad[rank] > 1 || search->good[first_bad_peer(search, rank)]);
}

static size_t worst_node(const struct fault_search *search)
{
    size_t worst = NO_INDEX;
    for (size_t rank = 0; rank < search->cluster->hosts.count; rank++)
        if ((worst == NO_INDEX || search->bad[rank] > search->bad[worst]) &&
            stands_out(search, rank))
            worst = rank;
    return worst;
}

static void blame_node(struct fault_search *search, size_t rank)
{
    char text[SYMPTOM_TEXT];
    struct cluster_state *cluster = search->cluster;
    size_t example = first_bad_peer(search, rank);
    cluster->nodes[rank].suspect = true;
    verdict_fail(&cluster->verdict, "%s does badly%s with %u of its %u peers; with %s: %s",
                 cluster->hosts.names[rank], search->where, search->bad[rank],
                 search->bad[rank] + search->good[rank], cluster->hosts.names[example],
                 symptom(search, rank, example, text));
    for (size_t peer = 0; peer < cluster->hosts.count; peer++) {
        enum edge edge = edge_of(search, rank, peer);
        search->good[peer] -= edge == EDGE_GOOD;
        search->bad[peer] -= edge == EDGE_BAD;
    }
    search->open[rank] = false;
}

static void blame_pair(struct fault_search *search, size_t a, size_t b, bool some_good)
{
    char text[SYMPTOM_TEXT];
    struct cluster_state *cluster = search->cluster;
    bool either = some_good && !search->good[a] && !search->good[b];
    cluster->nodes[a].suspect |= either;
    cluster->nodes[b].suspect |= either;
    verdict_fail(&cluster->verdict, "%s and %s do badly together%s%s: %s", cluster->hosts.names[a],
                 cluster->hosts.names[b], search->where,
                 either      ? ", and --pattern pairs would tell which is at fault"
                 : some_good ? " but well with others, so check the path between them"
                             : "",
                 symptom(search, a, b, text));
}

void blame_subnet(struct cluster_state *cluster, size_t subnet, bool breaks_count)
{
    struct fault_search search = {
        .cluster = cluster, .subnet = subnet, .breaks_count = breaks_count};
    size_t count = cluster->hosts.count, good = 0, bad = 0;
    if (cluster->subnets[subnet].name[0])
        sprintf(search.where, " on %s", cluster->subnets[subnet].name);
    for (size_t rank = 0; rank < count; rank++)
        search.open[rank] = cluster_is_working(cluster, subnet, rank);
    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; b < count; b++) {
            enum edge edge = edge_of(&search, a, b);
            search.good[a] += edge == EDGE_GOOD;
            search.bad[a] += edge == EDGE_BAD;
        }
        good += search.good[a];
        bad += search.bad[a];
    }
    if (!bad)
        return;
    outliers_measure(cluster, subnet, search.thresholds);
    if (!good && bad > 2)
        verdict_fail(&cluster->verdict, "all %zu pairs do badly%s, so no node stands out", bad / 2,
                     search.where);
    for (size_t rank; good && (rank = worst_node(&search)) != NO_INDEX;)
        blame_node(&search, rank);
    for (size_t a = 0; a < count; a++)
        for (size_t b = a + 1; search.bad[a] && b < count; b++)
            if (edge_of(&search, a, b) == EDGE_BAD)
                blame_pair(&search, a, b, good > 0);
}
