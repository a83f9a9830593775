#include "stress/logreport/regression.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/output/json_read.h"
#include "common/output/jsonl.h"
#include "stress/logreport/describe.h"
#include "stress/logreport/units.h"

#define NOTABLE_PERCENT 10.0 /* a smaller change is listed only if it fails */

enum compared {
    COMPARED_IDLE_RTT,
    COMPARED_BANDWIDTH,
    COMPARED_PROBE_RTT,
    COMPARED_REQUESTS,
    COMPARED_P50,
    COMPARED_P99,
};

/* The 99th percentile and the loaded round trip vary too much between healthy runs to fail one. */
static const struct {
    const char *key, *name;
    struct short_text (*units)(double);
    bool is_rate, can_fail;
} figures[] = {
    [COMPARED_IDLE_RTT] = {"idle_rtt_us", "idle round trip", units_us, false, true},
    [COMPARED_BANDWIDTH] = {"bytes_per_s", "bandwidth", units_bandwidth, true, true},
    [COMPARED_PROBE_RTT] = {"loaded_rtt_us", "loaded round trip", units_us, false, false},
    [COMPARED_REQUESTS] = {"requests_per_s", "requests a second", units_rate, true, true},
    [COMPARED_P50] = {"p50_us", "median round trip", units_us, false, true},
    [COMPARED_P99] = {"p99_us", "99th percentile", units_us, false, false},
};

struct regression {
    enum compared figure;
    double before, now;
    const char *host; /* NULL for the run as a whole */
    const char *port, *subnet;
    enum direction direction;
    bool blames_host; /* it is worse with all of its peers, so the host is to blame */
    bool fails;
};

/* A node's best pair in each direction, which stays good if only some paths have become slower. */
struct node_best {
    double rtt_us, bandwidth[DIRECTION_RECEIVE + 1];
    size_t pairs[DIRECTION_RECEIVE + 1];
};

/* One subnet of one of the two runs. */
struct subnet_view {
    const struct pairs *pairs;
    const struct loads *loads;
    const struct subnet_load *load;
    struct node_best *best;
};

static double percent_worse(enum compared figure, double before, double now)
{
    if (!(before > 0))
        return NAN;
    return 100 * (figures[figure].is_rate ? before - now : now - before) / before;
}

static double percent_of(const struct regression *change)
{
    return percent_worse(change->figure, change->before, change->now);
}

static double listed_above(const struct comparison *comparison)
{
    return fmin(NOTABLE_PERCENT, comparison->max_percent);
}

static bool is_past_limit(const struct comparison *comparison, const struct regression *change)
{
    return figures[change->figure].can_fail && percent_of(change) > comparison->max_percent;
}

static void consider(struct comparison *comparison, struct regression change)
{
    comparison->compared += figures[change.figure].can_fail && !isnan(percent_of(&change));
    change.fails = is_past_limit(comparison, &change);
    if (percent_of(&change) > listed_above(comparison))
        comparison->worse[comparison->count++] = change;
}

static void compare_summaries(struct comparison *comparison, struct json_object *before,
                              struct json_object *now)
{
    struct json_object *rtt_before = value_at(before, "rtt_us"), *rtt_now = value_at(now, "rtt_us");
    consider(comparison, (struct regression){.figure = COMPARED_REQUESTS,
                                             .before = number_at(before, "requests_per_s"),
                                             .now = number_at(now, "requests_per_s")});
    consider(comparison, (struct regression){.figure = COMPARED_P50,
                                             .before = number_at(rtt_before, "p50"),
                                             .now = number_at(rtt_now, "p50")});
    consider(comparison, (struct regression){.figure = COMPARED_P99,
                                             .before = number_at(rtt_before, "p99"),
                                             .now = number_at(rtt_now, "p99")});
}

static void note_best(struct node_best *best, enum direction way, const struct matrix_pair *pair)
{
    best->rtt_us = fmin(best->rtt_us > 0 ? best->rtt_us : NAN, pair->of[METRIC_RTT]);
    best->bandwidth[way] = fmax(best->bandwidth[way], pair->of[METRIC_BANDWIDTH]);
    best->pairs[way] += pair->of[METRIC_BANDWIDTH] > 0;
}

/* The caller frees best, which is NULL without memory. */
static struct subnet_view view_subnet(const struct run *run, size_t subnet)
{
    const struct pairs *pairs = run->lead->pairs;
    struct subnet_view view = {pairs, &run->loads, &run->loads.subnets[subnet],
                               calloc(pairs->node_count + 1, sizeof(*view.best))};
    for (size_t i = 0; view.best && i < pairs->matrix.count; i++) {
        const struct matrix_pair *pair = &pairs->matrix.pairs[i];
        if (pair->subnet != subnet)
            continue;
        note_best(&view.best[pair->from], DIRECTION_SEND, pair);
        note_best(&view.best[pair->to], DIRECTION_RECEIVE, pair);
    }
    return view;
}

/* The median pair; or where pairs share ports, the hub's total or the mean port's. */
static double typical(const struct subnet_view *view, enum metric metric)
{
    if (metric != METRIC_BANDWIDTH || view->loads->use == PORTS_ONE_PEER)
        return view->pairs->subnet_median[view->load->subnet][metric];
    struct loads subnet = *view->loads;
    subnet.subnets += view->load->subnet;
    subnet.subnet_count = 1;
    struct grand_total total = loads_total(&subnet);
    return subnet.use == PORTS_HUB ? total.sent : total.sent / (double)total.ports;
}

/* Takes the direction that lost more, and names it only if the other is no worse than before. */
static void compare_directions(const struct comparison *comparison, struct regression *change,
                               const struct port_total *was, const struct port_total *is)
{
    double sent = percent_worse(COMPARED_BANDWIDTH, was->sent, is->sent);
    double received = percent_worse(COMPARED_BANDWIDTH, was->received, is->received);
    bool sending = !(received > sent);
    change->before = sending ? was->sent : was->received;
    change->now = sending ? is->sent : is->received;
    if (!(fmin(sent, received) > listed_above(comparison)))
        change->direction = sending ? DIRECTION_SEND : DIRECTION_RECEIVE;
}

static bool is_worse_with_all(const struct comparison *comparison, const struct regression *change,
                              const struct node_best *was, const struct node_best *is)
{
    enum direction way = change->direction ?: DIRECTION_SEND;
    double percent = change->figure == COMPARED_BANDWIDTH
                         ? percent_worse(change->figure, was->bandwidth[way], is->bandwidth[way])
                         : percent_worse(change->figure, was->rtt_us, is->rtt_us);
    return is->pairs[way] > 1 && percent > listed_above(comparison);
}

/* If the whole subnet is worse, a node is listed only if it has lost more than the rest. */
static bool is_explained(const struct comparison *comparison, const struct regression *change,
                         const struct regression *whole)
{
    double expected = change->before * whole->now / whole->before;
    return percent_of(whole) > listed_above(comparison) &&
           is_past_limit(comparison, whole) >= is_past_limit(comparison, change) &&
           !(percent_worse(change->figure, expected, change->now) > NOTABLE_PERCENT);
}

static void compare_nodes(struct comparison *comparison, const struct subnet_view *before,
                          const struct subnet_view *now, const struct regression *whole)
{
    for (size_t node = 0; node < now->pairs->node_count; node++) {
        const struct port_total *is = &now->load->ports[node];
        const struct logged_node *known = is->host ? pairs_find(before->pairs, is->host) : NULL;
        if (!known)
            continue;
        size_t earlier = (size_t)(known - before->pairs->nodes);
        const struct port_total *was = &before->load->ports[earlier];
        struct regression change = {.figure = whole->figure,
                                    .before = was->idle_rtt_us,
                                    .now = is->idle_rtt_us,
                                    .host = is->host,
                                    .port = is->port,
                                    .subnet = whole->subnet};
        if (change.figure == COMPARED_BANDWIDTH)
            compare_directions(comparison, &change, was, is);
        change.blames_host =
            is_worse_with_all(comparison, &change, &before->best[earlier], &now->best[node]);
        if (!is_explained(comparison, &change, whole))
            consider(comparison, change);
    }
}

static void compare_subnet(struct comparison *comparison, const struct subnet_view *before,
                           const struct subnet_view *now)
{
    static const enum compared figure_of[METRICS] = {COMPARED_IDLE_RTT, COMPARED_BANDWIDTH,
                                                     COMPARED_PROBE_RTT};
    for (enum metric metric = 0; metric < METRICS; metric++) {
        struct regression whole = {.figure = figure_of[metric],
                                   .before = typical(before, metric),
                                   .now = typical(now, metric),
                                   .subnet = now->load->name};
        consider(comparison, whole);
        if (metric == METRIC_RTT || (metric == METRIC_BANDWIDTH && now->loads->use != PORTS_HUB))
            compare_nodes(comparison, before, now, &whole);
    }
}

static void compare_clusters(struct comparison *comparison, struct verdict *obstacles)
{
    const struct pairs *before = comparison->baseline->lead->pairs,
                       *now = comparison->run->lead->pairs;
    for (size_t earlier = 0; earlier < before->subnet_count; earlier++) {
        bool only_one = before->subnet_count == 1 && now->subnet_count == 1;
        size_t subnet = only_one ? 0 : pairs_subnet(now, before->subnets[earlier]);
        if (subnet == now->subnet_count) {
            verdict_fail(obstacles, "the baseline tested %s, and this run did not",
                         before->subnets[earlier][0] ? before->subnets[earlier]
                                                     : "the listed addresses");
            continue;
        }
        struct subnet_view was = view_subnet(comparison->baseline, earlier);
        struct subnet_view is = view_subnet(comparison->run, subnet);
        if (was.best && is.best)
            compare_subnet(comparison, &was, &is);
        else
            verdict_fail(obstacles, "out of memory");
        free(was.best);
        free(is.best);
    }
}

static double factor_of(const struct regression *change)
{
    return figures[change->figure].is_rate ? change->before / change->now
                                           : change->now / change->before;
}

static int worst_first(const void *first, const void *second)
{
    const struct regression *a = first, *b = second;
    return b->fails - a->fails ?: figures[b->figure].can_fail - figures[a->figure].can_fail
           ?: (a->host != NULL) - (b->host != NULL)
           ?: (factor_of(a) < factor_of(b)) - (factor_of(a) > factor_of(b))
           ?: strcmp(a->host ?: "", b->host ?: "");
}

static void add_finding(const struct comparison *comparison, const struct regression *change)
{
    static const char *const ways[] = {"", " when sending", " when receiving"};
    struct sentence detail = {""};
    struct finding finding = {.kind = !change->blames_host ? FINDING_FABRIC
                                      : change->direction  ? FINDING_PORT
                                                           : FINDING_NODE,
                              .fault =
                                  figures[change->figure].is_rate ? FAULT_BANDWIDTH : FAULT_LATENCY,
                              .fails = change->fails,
                              .hosts = &change->host,
                              .host_count = change->host != NULL,
                              .port = change->port,
                              .subnet = change->subnet,
                              .direction = change->direction};
    if (change->subnet)
        sentence_add(&detail, "%s%s%s, ", change->host ?: "the whole cluster",
                     change->subnet[0] ? " on " : "", change->subnet);
    sentence_add(&detail, "%s%s: ", figures[change->figure].name, ways[change->direction]);
    sentence_add_change(&detail, figures[change->figure].units, change->before, change->now);
    if (change->fails)
        sentence_add(&detail, ", past --max-regression %g%%", comparison->max_percent);
    findings_add(&comparison->run->regressions, &finding, "%s", detail.text);
}

/* Finds why the two runs cannot be compared. Any such reason fails --max-regression. */
static void find_obstacles(const struct comparison *comparison, struct verdict *obstacles)
{
    const struct record *before = comparison->baseline->lead, *now = comparison->run->lead;
    struct sentence was = {""}, is = {""};
    sentence_add_load(&was, before);
    sentence_add_load(&is, now);
    if (!before->summary || !now->summary)
        verdict_fail(obstacles, "the %s has no summary", before->summary ? "run" : "baseline");
    else if (strcmp(was.text, is.text) != 0)
        verdict_fail(obstacles, "the loads differ: %.400s before; %.400s now", was.text, is.text);
    else if (value_at(now->summary, "pattern") && !(before->pairs && now->pairs))
        verdict_fail(obstacles, "it needs the leader's log of the %s",
                     now->pairs ? "baseline" : "run");
    else if (!comparison->compared)
        verdict_fail(obstacles, "the two runs have no figure in common");
}

void comparison_make(struct comparison *comparison, struct verdict *verdict)
{
    const struct record *before = comparison->baseline->lead, *now = comparison->run->lead;
    const struct loads *loads = &comparison->run->loads;
    struct verdict obstacles = {0};
    comparison->worse = calloc((loads->subnet_count + 1) * (2 * loads->node_count + METRICS),
                               sizeof(*comparison->worse));
    if (!comparison->worse) {
        verdict_fail(verdict, "out of memory for the comparison with the baseline");
        return;
    }
    if (before->pairs && now->pairs)
        compare_clusters(comparison, &obstacles);
    else
        compare_summaries(comparison, before->summary, now->summary);
    qsort(comparison->worse, comparison->count, sizeof(*comparison->worse), worst_first);
    for (size_t i = 0; i < comparison->count; i++)
        add_finding(comparison, &comparison->worse[i]);
    findings_judge(&comparison->run->regressions, verdict);
    find_obstacles(comparison, &obstacles);
    for (uint32_t i = 0; !isnan(comparison->max_percent) && i < obstacles.count; i++)
        verdict_fail(verdict, "--max-regression cannot be judged: %s", obstacles.reasons[i]);
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->worse);
}

void comparison_write(struct json_object *line, const struct comparison *comparison)
{
    struct json_object *array = jsonl_add_array(line, "regressions");
    for (size_t i = 0; i < comparison->count; i++) {
        const struct regression *change = &comparison->worse[i];
        struct json_object *object = jsonl_add_object(array, NULL);
        jsonl_add_string(object, "host", change->host);
        jsonl_add_string(object, "subnet", change->subnet);
        jsonl_add_string(object, "figure", figures[change->figure].key);
        jsonl_add_double(object, "before", change->before);
        jsonl_add_double(object, "now", change->now);
        jsonl_add_double(object, "worse_percent", percent_of(change));
        jsonl_add_bool(object, "fails", change->fails);
    }
}
