#include "common/paths/survey.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/cli/signals.h"
#include "common/measure/sparse_histogram.h"
#include "common/paths/hop_check.h"

#define FLOW_PORTS (UINT16_MAX + 1U - DATAGRAM_FIRST_FLOW_PORT)
#define INTERVAL_NS (10 * NS_PER_MS)
#define LEAST_GAP_NS (50 * NS_PER_US) /* between any two probes */
/* More at once could overrun a responder that is held up, which would look like loss. */
#define IN_FLIGHT_A_PEER 96U
#define MOST_WINDOW 8U
/* Each timeout lets another probe leave for a responder that may only be held up, so timeouts are
 * long. They shrink with the window, since a few losses stall a small window until they time out.
 */
#define TIMEOUT_A_PROBE_NS (500 * NS_PER_MS)
#define LONGEST_TIMEOUT_NS (2 * NS_PER_S)
#define HISTORY 256U
#define PROBES_A_PERIOD 16U /* in a run with no count */
#define STEP_NS (100 * NS_PER_MS)
#define SILENCE_NS (5 * NS_PER_S)
#define MAX_CHECKED_PATHS 4U
#define CHECKS_TIMEOUT_NS (40 * NS_PER_S)

struct probed_flow {
    struct probe_target probe; /* first, so that a pointer to it is a pointer to the flow */
    size_t peer;
    struct flow flow;
    struct flow_header header;
    struct sparse_histogram rtt;
    uint64_t unsent; /* probes that never left this host */
};

struct survey {
    const struct survey_settings *settings;
    struct survey_peer *peers;
    struct probed_flow *flows; /* each peer's adjoin */
    size_t count;
    int64_t replied_ns;
    bool out_of_memory;
};

/* The new losses are taken to be of the probes just before this one. */
static void note_loss(struct flow_loss *loss, uint64_t count, uint64_t sequence, uint64_t period)
{
    if (count > loss->count && sequence > 1) {
        uint64_t first = (sequence - 1 - MIN(count - loss->count, sequence - 1)) / period;
        uint64_t last = MIN((sequence - 2) / period, first + FLOW_PERIODS);
        for (uint64_t each = first; each <= last; each++)
            loss->periods |= UINT64_C(1) << each % FLOW_PERIODS;
    }
    loss->count = count;
}

static void note_losses(const struct survey *survey, struct probed_flow *probed,
                        const struct datagram_loss *loss, uint64_t sequence)
{
    uint64_t probes = survey->settings->probes.count;
    uint64_t period = probes ? (probes - 1) / FLOW_PERIODS + 1 : PROBES_A_PERIOD;
    note_loss(&probed->flow.outbound, loss->outbound, sequence, period);
    note_loss(&probed->flow.inbound, loss->inbound, sequence, period);
}

static void on_reply(void *context, struct probe_target *target, const struct probe_reply *reply)
{
    struct survey *survey = context;
    struct probed_flow *probed = (struct probed_flow *)target;
    if (survey->settings->reply)
        survey->settings->reply(survey->settings->context, probed->peer, reply);
    if (reply->kind != REPLY_IN_TIME && reply->kind != REPLY_LATE)
        return;
    survey->replied_ns = clock_now_ns();
    survey->out_of_memory |= !sparse_histogram_add(&probed->rtt, (uint64_t)reply->rtt_ns);
    note_losses(survey, probed, &datagram_status(target->peer)->loss, reply->sequence);
}

static void on_send_failed(void *context, struct probe_target *target, uint64_t sequence, int error)
{
    (void)context;
    (void)sequence;
    (void)error;
    ((struct probed_flow *)target)->unsent++;
}

/* Each run begins at another port, so that repeated runs cover more paths. */
static void plan_flows(struct survey *survey, struct probe_target **targets)
{
    unsigned each = survey->settings->flows;
    uint64_t first = (uint64_t)clock_wall_ns() / NS_PER_US % FLOW_PORTS;
    for (size_t i = 0; i < survey->count; i++) {
        struct probed_flow *probed = &survey->flows[i];
        const struct survey_peer *peer = &survey->peers[i / each];
        probed->peer = i / each;
        probed->flow = (struct flow){.subnet = peer->subnet, .from = peer->from, .to = peer->to};
        probed->probe.address = peer->route.destination;
        probed->probe.route = peer->route;
        probed->probe.route.source_port =
            (uint16_t)(DATAGRAM_FIRST_FLOW_PORT + (first + i % each) % FLOW_PORTS);
        targets[i] = &probed->probe;
    }
}

uint32_t survey_window(size_t flows)
{
    return (uint32_t)MAX(MIN(IN_FLIGHT_A_PEER / flows, MOST_WINDOW), 1);
}

static struct probe_settings choose_pace(const struct survey *survey)
{
    struct probe_settings probes = survey->settings->probes;
    if (!probes.interval_ns && !survey->settings->floods)
        probes.interval_ns = MAX(INTERVAL_NS, (int64_t)survey->count * LEAST_GAP_NS);
    if (!probes.window)
        probes.window = survey_window(survey->settings->flows);
    if (!probes.timeout_ns)
        probes.timeout_ns = MIN(probes.window * TIMEOUT_A_PROBE_NS, LONGEST_TIMEOUT_NS);
    probes.history = HISTORY;
    probes.stagger_ns = probes.interval_ns / (int64_t)survey->count;
    return probes;
}

/* Flows that get no answer are slow to use up their probes, so they are not waited for. */
static int run_prober(struct survey *survey, struct prober *prober)
{
    const struct probe_settings *probes = &prober->settings;
    int64_t now_ns = survey->replied_ns = clock_now_ns();
    int64_t duration_ns = survey->settings->duration_ns;
    int64_t stop_ns = duration_ns ? now_ns + duration_ns : INT64_MAX;
    int64_t silence_ns =
        probes->count ? MAX(SILENCE_NS, probes->timeout_ns + 3 * probes->interval_ns) : INT64_MAX;
    int result = 0;
    while (result == 0 && prober_is_busy(prober) && now_ns < stop_ns &&
           now_ns - survey->replied_ns < silence_ns && !signals_stop_requested()) {
        result = prober_step(prober, MIN(stop_ns, now_ns + STEP_NS));
        now_ns = clock_now_ns();
    }
    int finished = prober_finish(prober);
    return result ?: finished;
}

static void take_counts(const struct survey *survey, struct probed_flow *probed)
{
    const struct probe_counts *counts = &probed->probe.tracker.counts;
    struct flow *flow = &probed->flow;
    struct histogram rtt = {0};
    note_losses(survey, probed, &probed->probe.loss, counts->sent + 1);
    flow->received = counts->received;
    uint64_t missing = counts->sent - counts->received;
    missing -= MIN(missing, probed->probe.loss.declined + probed->unsent);
    flow->sent = flow->received + missing;
    flow->outbound.count = MIN(flow->outbound.count, missing);
    flow->inbound.count = MIN(flow->inbound.count, missing - flow->outbound.count);
    sparse_histogram_merge(&rtt, &probed->rtt);
    flow->p50_ns = histogram_percentile(&rtt, 50);
    flow->p99_ns = histogram_percentile(&rtt, 99);
}

static void take_results(const struct survey *survey, struct probed_flow *probed, bool is_first)
{
    const struct datagram_status *status = datagram_status(probed->probe.peer);
    struct survey_peer *peer = &survey->peers[probed->peer];
    bool was_answered = probed->probe.tracker.counts.received;
    bool is_stuck = !was_answered && status->state == DATAGRAM_LOCAL_FAULT;
    if (is_first || is_stuck || (was_answered && !peer->counts.received && !peer->is_stuck))
        peer->status = *status;
    peer->is_stuck |= is_stuck;
    probe_counts_add(&peer->counts, &probed->probe.tracker.counts);
    take_counts(survey, probed);
    peer->loss.outbound += probed->flow.outbound.count;
    peer->loss.inbound += probed->flow.inbound.count;
    peer->loss.declined += probed->probe.loss.declined;
    peer->start_ns = peer->start_ns ?: probed->probe.start_ns;
    peer->end_ns = MAX(peer->end_ns, probed->probe.end_ns);
    probed->flow.source_port = status->source_port;
    probed->flow.is_traced = status->has_routers;
    probed->flow.hop_count = status->routers;
    probed->header =
        (struct flow_header){.source = peer->route.source,
                             .destination = peer->route.destination,
                             .size = MAX(survey->settings->probes.format.size, DATAGRAM_MIN_BYTES),
                             .tos = peer->route.tos,
                             .has_label = peer->route.transport == URDS_TRANSPORT_VERBS,
                             .label = status->flow_label};
    probed->header.source.port = status->source_port;
    probed->header.destination.port = status->destination_port;
}

static int probe_flows(struct survey *survey, char detail[DATAGRAM_DETAIL_TEXT])
{
    struct datagram_endpoint *endpoint;
    struct prober prober;
    const struct probe_settings probes = choose_pace(survey);
    const struct probe_observer observer = {
        .reply = on_reply, .send_failed = on_send_failed, .context = survey};
    struct probe_target **targets = calloc(survey->count, sizeof(struct probe_target *));
    int result =
        targets ? datagram_open(&endpoint, &(struct datagram_settings){0}, detail) : -ENOMEM;
    if (result == 0) {
        plan_flows(survey, targets);
        result = prober_open_datagram(&prober, endpoint, &probes, targets, survey->count, &observer)
                     ?: run_prober(survey, &prober);
        for (size_t i = 0; result == 0 && i < survey->count; i++)
            take_results(survey, &survey->flows[i], i % survey->settings->flows == 0);
        prober_close(&prober);
        datagram_close(endpoint);
    }
    free((void *)targets);
    return result ?: survey->out_of_memory ? -ENOMEM : 0;
}

/* A flow that nothing came back on is taken to be as long as the shortest of its pair. */
static void settle_lengths(struct probed_flow *flows, size_t count)
{
    unsigned shortest = UINT8_MAX;
    for (size_t i = 0; i < count; i++)
        if (flows[i].flow.is_traced)
            shortest = MIN(shortest, flows[i].flow.hop_count);
    for (size_t i = 0; i < count; i++) {
        struct flow *flow = &flows[i].flow;
        unsigned length = flow->is_traced ? flow->hop_count : shortest;
        flow->is_traced = length <= FLOW_MAX_HOPS && (flow->source_port || !length);
        flow->hop_count = flow->is_traced ? length : 0;
    }
}

static int trace_survey(struct survey *survey)
{
    struct trace *traces = calloc(survey->count, sizeof(*traces));
    for (size_t i = 0; i < survey->count; i += survey->settings->flows)
        settle_lengths(&survey->flows[i], survey->settings->flows);
    for (size_t i = 0; traces && i < survey->count; i++)
        traces[i] = (struct trace){&survey->flows[i].flow, survey->flows[i].header};
    int result = traces ? trace_flows(traces, survey->count) : -ENOMEM;
    free(traces);
    return result;
}

static struct trace trace_of(const struct survey *survey, struct flow *flow)
{
    const struct probed_flow *probed = survey->flows;
    while (!flows_are_of_one_pair(&probed->flow, flow) ||
           probed->flow.source_port != flow->source_port)
        probed++;
    return (struct trace){flow, probed->header};
}

static bool have_same_hops(const struct flow *a, const struct flow *b)
{
    for (unsigned i = 0; i < a->hop_count; i++)
        if (!hop_is(&a->hops[i], &b->hops[i].address))
            return false;
    return a->hop_count == b->hop_count;
}

static int check_lossy_paths(const struct survey *survey, struct flows *flows)
{
    const struct flow *checked[MAX_CHECKED_PATHS];
    int64_t deadline_ns = clock_now_ns() + CHECKS_TIMEOUT_NS;
    size_t count, checks = 0;
    flows_sort(flows);
    struct flow_path *paths = flow_paths_of(flows, survey->settings->limit, &count);
    for (size_t i = 0; i < count && checks < MAX_CHECKED_PATHS; i++) {
        bool is_new = paths[i].is_lossy && paths[i].flows->hop_count > 1;
        for (size_t j = 0; is_new && j < checks; j++)
            is_new = !have_same_hops(checked[j], paths[i].flows);
        if (!is_new)
            continue;
        struct trace trace = trace_of(survey, paths[i].flows);
        checked[checks++] = paths[i].flows;
        hop_check(&trace, loss_share(paths[i].outbound.count, paths[i].sent), deadline_ns);
    }
    int result = paths ? 0 : -ENOMEM;
    free(paths);
    return result;
}

static int hand_over(const struct survey *survey, struct flows *flows)
{
    struct flows own = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < survey->count; i++)
        result = flows_put(&own, i, &survey->flows[i].flow) ? 0 : -ENOMEM;
    result = result ?: check_lossy_paths(survey, &own) ?: flows_add_all(flows, &own) ? 0 : -ENOMEM;
    flows_free(&own);
    return result;
}

int survey_run(const struct survey_settings *settings, struct survey_peer *peers, size_t count,
               struct flows *flows, char detail[DATAGRAM_DETAIL_TEXT])
{
    struct survey survey = {.settings = settings, .peers = peers, .count = count * settings->flows};
    detail[0] = '\0';
    if (!survey.count)
        return 0;
    survey.flows = calloc(survey.count, sizeof(*survey.flows));
    int result = survey.flows ? probe_flows(&survey, detail) : -ENOMEM;
    result = result ?: trace_survey(&survey) ?: hand_over(&survey, flows);
    if (result < 0 && !detail[0])
        snprintf(detail, DATAGRAM_DETAIL_TEXT, "%s", strerror(-result));
    for (size_t i = 0; survey.flows && i < survey.count; i++)
        sparse_histogram_free(&survey.flows[i].rtt);
    free(survey.flows);
    return result;
}
