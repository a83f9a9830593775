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
struct inquiry {
    struct roll *roll;
    size_t lane;
    bool breaks_count;
    struct yardstick sticks[MEASURES];
    char where[LANE_NAME_TEXT + 8];
    bool open[CLUSTER_MAX_NODES];
    unsigned good[CLUSTER_MAX_NODES], bad[CLUSTER_MAX_NODES];
};

static const struct pair *bad_pair(const struct inquiry *inquiry, size_t from, size_t to)
{
    const struct pair *pair = roll_pair(inquiry->roll, inquiry->lane, from, to);
    return pair && (pair->error || pair_is_outlier(pair) || (pair->breaks && inquiry->breaks_count))
               ? pair
               : NULL;
}

static enum edge edge_of(const struct inquiry *inquiry, size_t a, size_t b)
{
    const struct roll *roll = inquiry->roll;
    if (!inquiry->open[a] || !inquiry->open[b] ||
        !(roll_pair(roll, inquiry->lane, a, b) || roll_pair(roll, inquiry->lane, b, a)))
        return EDGE_UNTESTED;
    return bad_pair(inquiry, a, b) || bad_pair(inquiry, b, a) ? EDGE_BAD : EDGE_GOOD;
}

static const char *symptom(const struct inquiry *inquiry, size_t a, size_t b,
                           char text[SYMPTOM_TEXT])
{
    char got[NUMBER_TEXT], limit[NUMBER_TEXT], best[NUMBER_TEXT];
    const struct pair *pair = bad_pair(inquiry, a, b) ?: bad_pair(inquiry, b, a);
    const struct yardstick *latency = &inquiry->sticks[MEASURE_LATENCY];
    const struct yardstick *bandwidth = &inquiry->sticks[MEASURE_BANDWIDTH];
    if (!pair || pair->error)
        return pair ? pair->error : "nothing is wrong";
    const char *tests = pair->tests == 1 ? "test" : "tests";
    if (pair->slow)
        snprintf(
            text, SYMPTOM_TEXT,
            "a round trip of %s at best in %u %s, where good pairs take %s and the limit is %s",
            number_duration_text((int64_t)(pair->rtt_us.best * 1e3), got), pair->tests, tests,
            number_duration_text((int64_t)(latency->reference * 1e3), best),
            number_duration_text((int64_t)(latency->limit * 1e3), limit));
    else if (pair->narrow)
        snprintf(text, SYMPTOM_TEXT,
                 "%.2f MB/s at best in %u %s, where good pairs reach %.2f MB/s and the limit is "
                 "%.2f MB/s",
                 pair->bytes_per_s.best / 1e6, pair->tests, tests, bandwidth->reference / 1e6,
                 bandwidth->limit / 1e6);
    else
        snprintf(text, SYMPTOM_TEXT, "the link broke %u %s; rds-info --history gives the causes",
                 pair->breaks, pair->breaks == 1 ? "time" : "times");
    return text;
}

static size_t first_bad_peer(const struct inquiry *inquiry, size_t rank)
{
    size_t peer = 0;
    while (edge_of(inquiry, rank, peer) != EDGE_BAD)
        peer++;
    return peer;
}

/* One bad pair points at a node only if it has no other, and its peer does well with others. */
static bool stands_out(const struct inquiry *inquiry, size_t rank)
{
    return inquiry->open[rank] && inquiry->bad[rank] > inquiry->good[rank] &&
           (inquiry->bad[rank] > 1 || inquiry->good[first_bad_peer(inquiry, rank)]);
}

static size_t worst_node(const struct inquiry *inquiry)
{
    size_t worst = NO_PLACE;
    for (size_t rank = 0; rank < inquiry->roll->hosts.count; rank++)
        if ((worst == NO_PLACE || inquiry->bad[rank] > inquiry->bad[worst]) &&
            stands_out(inquiry, rank))
            worst = rank;
    return worst;
}

static void blame_node(struct inquiry *inquiry, size_t rank)
{
    char text[SYMPTOM_TEXT];
    struct roll *roll = inquiry->roll;
    size_t example = first_bad_peer(inquiry, rank);
    roll->nodes[rank].suspect = true;
    verdict_fail(&roll->verdict, "%s does badly%s with %u of its %u peers; with %s: %s",
                 roll->hosts.names[rank], inquiry->where, inquiry->bad[rank],
                 inquiry->bad[rank] + inquiry->good[rank], roll->hosts.names[example],
                 symptom(inquiry, rank, example, text));
    for (size_t peer = 0; peer < roll->hosts.count; peer++) {
        enum edge edge = edge_of(inquiry, rank, peer);
        inquiry->good[peer] -= edge == EDGE_GOOD;
        inquiry->bad[peer] -= edge == EDGE_BAD;
    }
    inquiry->open[rank] = false;
}

static void blame_pair(struct inquiry *inquiry, size_t a, size_t b, bool some_good)
{
    char text[SYMPTOM_TEXT];
    struct roll *roll = inquiry->roll;
    bool either = some_good && !inquiry->good[a] && !inquiry->good[b];
    roll->nodes[a].suspect |= either;
    roll->nodes[b].suspect |= either;
    verdict_fail(&roll->verdict, "%s and %s do badly together%s%s: %s", roll->hosts.names[a],
                 roll->hosts.names[b], inquiry->where,
                 either      ? ", and --pattern pairs would tell which is at fault"
                 : some_good ? " but well with others, so check the path between them"
                             : "",
                 symptom(inquiry, a, b, text));
}

void blame_lane(struct roll *roll, size_t lane, bool breaks_count)
{
    struct inquiry inquiry = {.roll = roll, .lane = lane, .breaks_count = breaks_count};
    size_t count = roll->hosts.count, good = 0, bad = 0;
    if (roll->lanes[lane].name[0])
        sprintf(inquiry.where, " on %s", roll->lanes[lane].name);
    for (size_t rank = 0; rank < count; rank++)
        inquiry.open[rank] = roll_is_sound(roll, lane, rank);
    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; b < count; b++) {
            enum edge edge = edge_of(&inquiry, a, b);
            inquiry.good[a] += edge == EDGE_GOOD;
            inquiry.bad[a] += edge == EDGE_BAD;
        }
        good += inquiry.good[a];
        bad += inquiry.bad[a];
    }
    if (!bad)
        return;
    outliers_measure(roll, lane, inquiry.sticks);
    if (!good && bad > 2)
        verdict_fail(&roll->verdict, "all %zu pairs do badly%s, so no node stands out", bad / 2,
                     inquiry.where);
    for (size_t rank; good && (rank = worst_node(&inquiry)) != NO_PLACE;)
        blame_node(&inquiry, rank);
    for (size_t a = 0; a < count; a++)
        for (size_t b = a + 1; inquiry.bad[a] && b < count; b++)
            if (edge_of(&inquiry, a, b) == EDGE_BAD)
                blame_pair(&inquiry, a, b, good > 0);
}
