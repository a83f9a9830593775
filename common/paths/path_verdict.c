#include "common/paths/path_verdict.h"

#include <math.h>
#include <stdlib.h>

#include "common/measure/blame_paths.h"
#include "common/paths/dead_links.h"

#define MAX_STEPS (FLOW_MAX_HOPS + 1)
#define LEAST_FLOWS_TO_HOST 5U /* fewer may well all take one bad link */

/* The observations for blame_paths: one for each path that says something, and each checked hop. */
struct link_evidence {
    struct path_observation *observations;
    struct observation *seen;
    size_t *path_of;
    bool *explained;
    size_t count;
    struct path_step (*steps)[MAX_STEPS]; /* by path */
};

/* The way back of the flows that went on being answered. */
struct replies {
    uint64_t sent;
    struct flow_loss lost;
};

/* What the paths of one pair have in all. */
struct pair_sum {
    const struct flow *flow;       /* the first */
    const struct flow *silent;     /* the first that got no more answers, or NULL */
    const struct flow_path *lossy; /* the first whose loss is not explained, or NULL */
    size_t flows, silent_flows, lossy_flows, good_flows;
    bool is_any_lossy;
    uint64_t received;
    struct replies replies;
    double reply_loss; /* the greatest share past the limit of a flow, a path or all; or 0 */
};

static double share_of(const struct flow_path *path)
{
    return loss_share(path->outbound.count, path->sent);
}

static double least_lossy_share(const struct path_verdict *verdict)
{
    double least = 1;
    for (size_t i = 0; i < verdict->path_count; i++)
        if (verdict->paths[i].is_lossy)
            least = fmin(least, share_of(&verdict->paths[i]));
    return least;
}

/* A path with few probes may have crossed the fault and lost nothing. Probes whose fate is not
 * known are no evidence either. */
static bool is_good(const struct flow_path *path, double lossy_share)
{
    uint64_t known = path->sent;
    for (size_t i = 0; i < path->count; i++)
        known -= flow_lost_either_way(&path->flows[i]);
    return !path->is_lossy && loss_rules_out(path->outbound.count, known, lossy_share);
}

static struct observation observation_of(const struct path_verdict *verdict,
                                         const struct flow_path *path, bool is_bad)
{
    return (struct observation){.subnet = (uint32_t)path->flows->subnet,
                                .from = (uint32_t)path->flows->from,
                                .to = (uint32_t)path->flows->to,
                                .measure = MEASURE_LOSS,
                                .outcome = is_bad ? OBSERVED_BAD : OBSERVED_GOOD,
                                .directed = is_bad,
                                .value = (float)(100 * share_of(path)),
                                .limit = (float)verdict->limit.percent};
}

/* A loss on a way that is partly unknown could lie in that part, so it blames no link. */
static void observe(struct link_evidence *evidence, const struct path_verdict *verdict, size_t path,
                    size_t steps, bool is_bad)
{
    bool is_known = verdict->paths[path].flows->is_traced;
    for (size_t i = 0; i < steps; i++)
        is_known &= evidence->steps[path][i].link != TOPOLOGY_NONE;
    if (is_bad && !is_known)
        return;
    size_t index = evidence->count++;
    evidence->seen[index] = observation_of(verdict, &verdict->paths[path], is_bad);
    evidence->observations[index] =
        (struct path_observation){&evidence->seen[index], evidence->steps[path], steps};
    evidence->path_of[index] = path;
}

static void observe_paths(struct link_evidence *evidence, const struct path_verdict *verdict)
{
    double lossy_share = least_lossy_share(verdict);
    for (size_t i = 0; i < verdict->path_count; i++) {
        const struct flow_path *path = &verdict->paths[i];
        for (unsigned step = 0; step < MAX_STEPS; step++)
            evidence->steps[i][step] = (struct path_step){verdict->graph.links[i][step], 1};
        if (path->is_lossy || is_good(path, lossy_share))
            observe(evidence, verdict, i, hop_graph_length(path->flows), path->is_lossy);
        for (unsigned hop = 0; path->is_lossy && hop < path->flows->hop_count; hop++)
            if (path->flows->hops[hop].check != HOP_UNCHECKED)
                observe(evidence, verdict, i, hop + 1, path->flows->hops[hop].check == HOP_LOSSY);
    }
}

static bool *crossings_of(const struct path_verdict *verdict, uint64_t subnet, uint64_t host)
{
    return verdict->crosses[subnet * verdict->names.host_count + host];
}

/* The two directions of a cable give the same finding, of which one is kept. */
static void take_link_findings(struct path_verdict *verdict, const struct link_evidence *evidence,
                               const struct findings *found)
{
    for (size_t i = 0; i < found->count; i++)
        findings_merge(&verdict->findings, &(struct findings){.of = &found->of[i], .count = 1});
    findings_merge(&verdict->findings, &(struct findings){.omitted = found->omitted,
                                                          .omitted_fails = found->omitted_fails});
    for (size_t i = 0; i < evidence->count; i++) {
        const struct observation *seen = &evidence->seen[i];
        if (!evidence->explained[i])
            continue;
        verdict->is_explained[evidence->path_of[i]] = true;
        crossings_of(verdict, seen->subnet, seen->from)[0] = true;
        crossings_of(verdict, seen->subnet, seen->to)[1] = true;
    }
}

static bool blame_links(struct path_verdict *verdict)
{
    size_t room = 1;
    for (size_t i = 0; i < verdict->path_count; i++)
        room += verdict->paths[i].is_lossy ? MAX_STEPS : 1;
    struct findings found = {0};
    struct link_evidence evidence = {.observations = calloc(room, sizeof(struct path_observation)),
                                     .seen = calloc(room, sizeof(struct observation)),
                                     .path_of = calloc(room, sizeof(size_t)),
                                     .explained = calloc(room, sizeof(bool)),
                                     .steps = calloc(room, sizeof(*evidence.steps))};
    bool done = evidence.observations && evidence.seen && evidence.path_of && evidence.explained &&
                evidence.steps;
    if (done) {
        observe_paths(&evidence, verdict);
        done = blame_paths(&(struct path_blame_input){.topology = &verdict->graph.topology,
                                                      .observations = evidence.observations,
                                                      .count = evidence.count,
                                                      .hosts = verdict->names.hosts,
                                                      .nodes_are_ports = verdict->graph.by_port},
                           &found, evidence.explained);
        take_link_findings(verdict, &evidence, &found);
    }
    findings_free(&found);
    free(evidence.observations);
    free(evidence.seen);
    free(evidence.path_of);
    free(evidence.explained);
    free(evidence.steps);
    return done;
}

static bool blame_dead_links(struct path_verdict *verdict)
{
    bool done = dead_links_find(verdict);
    for (size_t i = 0; i < verdict->path_count; i++) {
        const struct flow *flow = verdict->paths[i].flows;
        verdict->has_dead_link |= verdict->is_dead[i];
        crossings_of(verdict, flow->subnet, flow->from)[0] |= verdict->is_dead[i];
        crossings_of(verdict, flow->subnet, flow->to)[1] |= verdict->is_dead[i];
    }
    return done;
}

static struct replies add_flow(struct pair_sum *sum, const struct flow *flow, bool is_lossy)
{
    uint64_t unknown = flow_lost_either_way(flow);
    sum->received += flow->received;
    if (flow_is_silent(flow, is_lossy)) {
        sum->silent = sum->silent ?: flow;
        sum->silent_flows++;
        return (struct replies){0};
    }
    return (struct replies){flow->sent, {flow->inbound.count + unknown, flow->inbound.periods}};
}

static void add_replies(struct replies *into, const struct replies *from)
{
    into->sent += from->sent;
    flow_loss_add(&into->lost, &from->lost);
}

static void note_reply_loss(struct pair_sum *sum, const struct replies *replies)
{
    sum->reply_loss = fmax(sum->reply_loss, loss_share(replies->lost.count, replies->sent));
}

/* Replies take several ways too, so those that arrive must not hide a way that loses them. */
static void add_flows(struct pair_sum *sum, const struct flow_path *path, struct loss_limit limit)
{
    struct replies all = {0};
    for (size_t i = 0; i < path->count; i++) {
        struct replies own = add_flow(sum, &path->flows[i], path->is_lossy);
        if (flow_loss_exceeds(&own.lost, own.sent, limit))
            note_reply_loss(sum, &own);
        add_replies(&all, &own);
    }
    if (loss_exceeds(&all.lost, all.sent, limit))
        note_reply_loss(sum, &all);
    add_replies(&sum->replies, &all);
}

/* A path that was not traced in full may well cross a link that others have shown to be bad. */
static bool is_accounted_for(const struct path_verdict *verdict, size_t path)
{
    const struct flow *flow = verdict->paths[path].flows;
    return verdict->is_explained[path] ||
           (!flow_is_traced_in_full(flow) &&
            path_verdict_explains(verdict, flow->subnet, flow->from, flow->to));
}

/* Adds up the pair whose first path is at *next, and moves that on to the next pair. */
static struct pair_sum sum_pair(const struct path_verdict *verdict, size_t *next,
                                double lossy_share)
{
    struct pair_sum sum = {.flow = verdict->paths[*next].flows};
    for (; *next < verdict->path_count &&
           flows_are_of_one_pair(sum.flow, verdict->paths[*next].flows);
         ++*next) {
        const struct flow_path *path = &verdict->paths[*next];
        sum.flows += path->count;
        sum.is_any_lossy |= path->is_lossy;
        sum.good_flows += is_good(path, lossy_share) ? path->count : 0;
        if (path->is_lossy && !is_accounted_for(verdict, *next)) {
            sum.lossy = sum.lossy ?: path;
            sum.lossy_flows += path->count;
        }
        add_flows(&sum, path, verdict->limit);
    }
    if (loss_exceeds(&sum.replies.lost, sum.replies.sent, verdict->limit))
        note_reply_loss(&sum, &sum.replies);
    return sum;
}

/* Where the flows of a pair could not be told apart by their hops, they still can by their loss. */
static bool is_lossy_throughout(const struct pair_sum *sum)
{
    for (size_t i = 0; i < sum->lossy->count; i++) {
        const struct flow *flow = &sum->lossy->flows[i];
        if (loss_rules_out(flow->outbound.count, flow->sent, share_of(sum->lossy)))
            return false;
    }
    return !sum->good_flows;
}

static size_t *flows_to(const struct path_verdict *verdict, const struct flow *flow)
{
    return &verdict->flows_to[flow->subnet * verdict->names.host_count + flow->to];
}

static bool has_too_few_flows(const struct path_verdict *verdict, const struct flow *flow)
{
    return *flows_to(verdict, flow) < LEAST_FLOWS_TO_HOST &&
           (!flow->is_traced || flow->hop_count > 1);
}

/* A host whose own link is bad loses on every path, so only such pairs speak against a host. */
static bool blame_hosts(struct path_verdict *verdict)
{
    struct observation *seen = calloc(verdict->path_count + 1, sizeof(*seen));
    struct blame_input input = verdict->names;
    double lossy_share = least_lossy_share(verdict);
    bool is_any_bad = false;
    for (size_t i = 0; i < verdict->flows.count; i++)
        ++*flows_to(verdict, &verdict->flows.of[i]);
    for (size_t next = 0; seen && next < verdict->path_count;) {
        const struct flow_path *first = &verdict->paths[next];
        struct pair_sum sum = sum_pair(verdict, &next, lossy_share);
        bool is_bad =
            sum.lossy && is_lossy_throughout(&sum) && !has_too_few_flows(verdict, sum.lossy->flows);
        if (is_bad || sum.good_flows)
            seen[input.count++] = observation_of(verdict, is_bad ? sum.lossy : first, is_bad);
        is_any_bad |= is_bad;
    }
    input.observations = seen;
    if (is_any_bad)
        blame(&input, &verdict->findings);
    bool done = seen != NULL;
    free(seen);
    return done;
}

static int by_pair(const void *key, const void *element)
{
    return flows_pair_order(key, ((const struct flow_path *)element)->flows);
}

static const struct flow_path *find_pair(const struct path_verdict *verdict, uint64_t subnet,
                                         uint64_t from, uint64_t to)
{
    const struct flow key = {.subnet = subnet, .from = from, .to = to};
    return bsearch(&key, verdict->paths, verdict->path_count, sizeof(*verdict->paths), by_pair);
}

bool path_verdict_explains(const struct path_verdict *verdict, size_t subnet, size_t a, size_t b)
{
    if (!verdict->crosses)
        return false;
    const struct flow_path *path =
        find_pair(verdict, subnet, a, b) ?: find_pair(verdict, subnet, b, a);
    const bool *first = crossings_of(verdict, subnet, a),
               *second = crossings_of(verdict, subnet, b);
    if (path && path->flows->is_traced && path->flows->hop_count < 2)
        return false;
    return (first[0] && second[1]) || (second[0] && first[1]);
}

static void report_silence(struct path_verdict *verdict, const struct pair_sum *sum,
                           struct finding finding)
{
    char hops[FLOW_HOPS_TEXT];
    finding.fault = FAULT_UNREACHABLE;
    if (!sum->received)
        findings_add(&verdict->findings, &finding,
                     "no datagram from %s was answered by %s, so their paths were not tested; "
                     "check that nothing between them drops UDP",
                     finding.hosts[0], finding.hosts[1]);
    else
        findings_add(&verdict->findings, &finding,
                     "%zu of %zu flows from %s to %s got no more answers, so a path between them "
                     "drops everything in one direction; the hops of one on its way out are: %s",
                     sum->silent_flows, sum->flows, finding.hosts[0], finding.hosts[1],
                     flow_hops_text(sum->silent, hops));
}

static void report_pair(struct path_verdict *verdict, const struct pair_sum *sum)
{
    char hops[FLOW_HOPS_TEXT];
    const struct flow *flow = sum->flow;
    const struct blame_input *names = &verdict->names;
    const char *hosts[] = {names->hosts[flow->from], names->hosts[flow->to]};
    const char *subnet = names->subnet_name ? names->subnet_name(names->context, flow->subnet) : "";
    const struct finding finding = {.kind = FINDING_PAIR,
                                    .fault = FAULT_LOSSY,
                                    .fails = true,
                                    .hosts = hosts,
                                    .host_count = 2,
                                    .subnet = subnet && subnet[0] ? subnet : NULL};
    bool may_cross_fault = path_verdict_explains(verdict, flow->subnet, flow->from, flow->to);
    if (sum->silent && !(verdict->has_dead_link && may_cross_fault))
        report_silence(verdict, sum, finding);
    if (sum->lossy && !is_lossy_throughout(sum))
        findings_add(&verdict->findings, &finding,
                     "some paths from %s to %s lose packets and others do not, so the fault is "
                     "between switches, but too little of the way is known to name it; one loses "
                     "%.3g%%, and its hops are: %s",
                     hosts[0], hosts[1], 100 * share_of(sum->lossy),
                     flow_hops_text(sum->lossy->flows, hops));
    else if (sum->lossy && has_too_few_flows(verdict, sum->lossy->flows))
        findings_add(&verdict->findings, &finding,
                     "%.3g%% of the packets from %s to %s were lost, but so few flows cannot tell "
                     "a bad host from a bad path: run again with a greater --paths",
                     100 * share_of(sum->lossy), hosts[0], hosts[1]);
    if (sum->is_any_lossy || !(sum->reply_loss > 0) || may_cross_fault ||
        findings_suspect(&verdict->findings, hosts[0]) ||
        findings_suspect(&verdict->findings, hosts[1]))
        return;
    findings_add(&verdict->findings, &finding,
                 "some flows lost %.3g%% of the replies from %s to %s, where the limit is %g%%; "
                 "the way back is not traced, so run rds-ping --paths on %s to find where",
                 100 * sum->reply_loss, hosts[1], hosts[0], verdict->limit.percent, hosts[1]);
}

void path_verdict_judge(struct path_verdict *verdict)
{
    size_t host_count = verdict->names.host_count;
    flows_sort(&verdict->flows);
    verdict->paths = flow_paths_of(&verdict->flows, verdict->limit, &verdict->path_count);
    verdict->is_explained = calloc(verdict->path_count + 1, sizeof(bool));
    verdict->is_dead = calloc(verdict->path_count + 1, sizeof(bool));
    verdict->crosses = calloc(verdict->subnet_count * host_count + 1, sizeof(*verdict->crosses));
    verdict->flows_to = calloc(verdict->subnet_count * host_count + 1, sizeof(size_t));
    if (!verdict->paths || !verdict->is_explained || !verdict->is_dead || !verdict->crosses ||
        !verdict->flows_to ||
        !hop_graph_build(&verdict->graph, verdict->paths, verdict->path_count, host_count,
                         verdict->subnet_count) ||
        !blame_links(verdict) || !blame_dead_links(verdict) || !blame_hosts(verdict)) {
        findings_add(&verdict->findings, &(struct finding){.kind = FINDING_FABRIC, .fails = true},
                     "there was no room for judging the paths of %zu flows", verdict->flows.count);
        return;
    }
    double lossy_share = least_lossy_share(verdict);
    for (size_t next = 0; next < verdict->path_count;) {
        struct pair_sum sum = sum_pair(verdict, &next, lossy_share);
        report_pair(verdict, &sum);
    }
}

void path_verdict_free(struct path_verdict *verdict)
{
    flows_free(&verdict->flows);
    hop_graph_free(&verdict->graph);
    findings_free(&verdict->findings);
    free(verdict->paths);
    free(verdict->is_explained);
    free(verdict->is_dead);
    free(verdict->flows_to);
    free(verdict->crosses);
    *verdict = (struct path_verdict){0};
}
