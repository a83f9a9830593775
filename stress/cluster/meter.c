#include "stress/cluster/meter.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/number.h"
#include "common/output/summary.h"
#include "stress/cluster/outliers.h"
#include "stress/cluster/subnets.h"

#define QUIET_SHARE 4 /* the quiet fabric is probed for one part in this many of --round-time */
#define QUIET_SHARE_OF_LONG_LOAD 10
#define LEAST_PROBES 5U /* of each peer, for a median */
#define OVERDUE_NS (200 * NS_PER_MS)
/* A load that gets no answer for this long is probed, to see whether small messages get through. */
#define SILENT_LOAD_NS (500 * NS_PER_MS)
/* It has a small MTU if it never gets one in this time, while no probe waits longer than the time
 * above. An outage that short would have been over, with the load resent, well before. */
#define SMALL_MTU_NS (4 * NS_PER_S)
#define SLOWEST_BYTES_PER_S 100000
#define LEAST_MTU 256U

static const struct task_group *group_of(const struct meter *meter, enum task_role role)
{
    return &meter->groups[role];
}

static struct peer_status status_of(const struct meter *meter, enum task_role role, size_t peer)
{
    return task_group_peer_status(group_of(meter, role), peer);
}

static uint64_t probes_in_window(const struct meter *meter, size_t peer, enum probe_window window)
{
    return pool_peer_stats(&group_of(meter, TASKS_PROBE)->pool, 0)[peer].probes[window] -
           meter->states[peer].probes[window];
}

static bool sends_load(const struct meter *meter)
{
    for (size_t i = 0; i < meter->count; i++)
        if (meter->peers[i].requested)
            return true;
    return false;
}

bool meter_find_peers(struct meter *meter)
{
    meter->count = round_find_peers(meter->cluster, meter->command->subnet, meter->peers);
    memset(meter->states, 0, meter->count * sizeof(*meter->states));
    meter->links_are_new = true;
    return meter->count > 0;
}

static struct port_loss read_port_loss(const struct meter *meter)
{
    const struct node_port *port =
        subnets_port(meter->cluster, meter->command->subnet, meter->cluster->rank);
    struct port_loss loss = {0};
    if (port && meter->command->follow_up.enabled)
        port_loss_read(port->device, port->number, &loss);
    return loss;
}

static void begin_window(struct meter *meter, enum task_role role, enum probe_window window,
                         int64_t now_ns)
{
    const struct pool *probe = &group_of(meter, TASKS_PROBE)->pool;
    meter->window_began_ns = now_ns;
    meter->time_is_up = false;
    meter->cpu_wait_ns = pool_cpu_wait_ns(&group_of(meter, role)->pool);
    meter->probe_counts = pool_counts(probe);
    for (size_t i = 0; i < meter->count; i++)
        meter->states[i].probes[window] = pool_peer_stats(probe, 0)[i].probes[window];
}

/* One wake-up often serves both a probe of this rank's and one of its peer's. */
static void end_quiet_window(struct meter *meter)
{
    const struct pool *probe = &group_of(meter, TASKS_PROBE)->pool;
    struct counts now = pool_counts(probe);
    const uint64_t *before = meter->probe_counts.of;
    uint64_t probes = MAX(now.of[COUNT_ACKS_RECEIVED] - before[COUNT_ACKS_RECEIVED],
                          now.of[COUNT_REQUESTS_RECEIVED] - before[COUNT_REQUESTS_RECEIVED]);
    int64_t waited_ns = pool_cpu_wait_ns(probe) - meter->cpu_wait_ns;
    meter->host.probe_wait_ns = (uint64_t)MAX(waited_ns, 0) / MAX(probes, 1);
}

void meter_enter_phase(struct meter *meter, int64_t now_ns)
{
    if (meter->command->phase == ROUND_GREET) {
        meter->greeting_began_ns = now_ns;
        meter->host = (struct host_figures){0};
    } else if (meter->command->phase == ROUND_PROBE) {
        for (size_t i = 0; i < meter->count; i++)
            meter->states[i].answers_per_s = 0;
        begin_window(meter, TASKS_PROBE, WINDOW_QUIET, now_ns);
    } else if (meter->command->phase == ROUND_LOAD) {
        end_quiet_window(meter);
        begin_window(meter, TASKS_LOAD, WINDOW_LOADED, now_ns);
        meter->busy_ns = pool_busy_ns(&group_of(meter, TASKS_LOAD)->pool);
        meter->port_loss = read_port_loss(meter);
    }
}

static struct pair_test blank_test(const struct meter *meter, size_t peer, int64_t first_ns,
                                   int64_t now_ns)
{
    return (struct pair_test){.from = (uint16_t)meter->cluster->rank,
                              .to = (uint16_t)meter->peers[peer].rank,
                              .rtt_us = NAN,
                              .bytes_per_s = NAN,
                              .request_us = NAN,
                              .first_s = cluster_time_s(meter->cluster, first_ns),
                              .last_s = cluster_time_s(meter->cluster, now_ns)};
}

static void fail_pair(struct meter *meter, size_t peer, const char *error)
{
    struct cluster_state *cluster = meter->cluster;
    struct matrix_pair *pair =
        cluster_make_pair(cluster, meter->command->subnet, cluster->rank, meter->peers[peer].rank);
    if (!pair)
        return;
    cluster_fail_pair(cluster, cluster->rank, pair, error);
    pair->unsent = true;
}

/* Nothing more is logged of a dropped peer's links, so a reader must not take them to be down until
 * the end of the run. */
static void log_drop(const struct meter *meter, size_t peer)
{
    char text[URDS_ADDR_TEXT];
    const struct subnet *subnet = &meter->cluster->subnets[meter->command->subnet];
    if (!meter->report->started || !jsonl_enabled(&meter->report->json))
        return;
    struct json_object *line = jsonl_line("peer_dropped");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_string(line, "address",
                     urds_addr_host(&subnet->addresses[meter->peers[peer].rank], text));
    jsonl_write(&meter->report->json, line);
}

static void drop_peer(struct meter *meter, size_t peer)
{
    meter->states[peer].dropped = true;
    pool_abandon(&meter->groups[TASKS_PROBE].pool, peer);
    pool_abandon(&meter->groups[TASKS_LOAD].pool, peer);
    log_drop(meter, peer);
}

/* A link that never came up leaves no message unaccounted for, and the leader may yet have it
 * tested again. So that failure is final only for a leader that does not follow up. */
static void fail_peer(struct meter *meter, size_t peer, enum test_failure failure, int64_t since_ns,
                      const char *cause, int64_t now_ns)
{
    struct pair_test test = blank_test(meter, peer, since_ns, now_ns);
    test.failure = failure;
    test.cause = cause;
    if (failure != FAILURE_NO_LINK || !meter->command->follow_up.enabled)
        fail_pair(meter, peer, cause);
    results_add_own(meter->cluster, meter->command->step, &test);
    drop_peer(meter, peer);
}

/* Whether probes are answered, and the load's requests never have been. */
static bool passes_only_small(const struct meter *meter, size_t peer)
{
    const struct plan *plan = &group_of(meter, TASKS_LOAD)->plan;
    return meter->command->follow_up.enabled && meter->peers[peer].requested &&
           !meter->states[peer].was_answered && task_group_check_bytes(plan) > LEAST_MTU &&
           meter->command->phase == ROUND_LOAD &&
           probes_in_window(meter, peer, WINDOW_LOADED) >= LEAST_PROBES &&
           !status_of(meter, TASKS_PROBE, peer).failure &&
           !status_of(meter, TASKS_PROBE, peer).waiting_since_ns;
}

static int64_t small_mtu_ns(const struct meter *meter)
{
    const struct plan *plan = &group_of(meter, TASKS_LOAD)->plan;
    double bytes = (double)(plan->request_size + plan->ack_size + plan_transfer_bytes(plan)) *
                   (double)(plan_links(plan) * meter->count);
    return MAX(SMALL_MTU_NS, (int64_t)(bytes / SLOWEST_BYTES_PER_S * NS_PER_S));
}

static bool is_abandoned(const struct meter *meter, size_t peer)
{
    const struct command *latest = &meter->cluster->command;
    const struct follow_up_command *follow_up = &latest->follow_up;
    uint16_t own = (uint16_t)meter->cluster->rank, other = (uint16_t)meter->peers[peer].rank;
    for (size_t i = 0; latest->step == meter->command->step && i < follow_up->failed_count; i++) {
        struct host_pair pair = follow_up->failed[i];
        if ((pair.a == own && pair.b == other) || (pair.a == other && pair.b == own))
            return true;
    }
    return false;
}

/* Returns whether the peer's load is waiting for an answer. */
static bool watch_peer(struct meter *meter, size_t peer, int64_t now_ns)
{
    struct peer_status load = status_of(meter, TASKS_LOAD, peer);
    struct peer_status probe = status_of(meter, TASKS_PROBE, peer);
    const struct peer_status *failed = load.failure ? &load : probe.failure ? &probe : NULL;
    char state = meter->cluster->command.rank_states[meter->peers[peer].rank];
    int64_t silence_ns = load.waiting_since_ns ? now_ns - load.waiting_since_ns : 0;
    meter->states[peer].was_answered |= load.answers > 0;
    if (state != RANK_OK && state != RANK_ASIDE) {
        fail_pair(meter, peer, state == RANK_BROKEN ? "the peer's tasks failed" : "the peer died");
        drop_peer(meter, peer);
    } else if (failed && !failed->linked) {
        fail_peer(meter, peer, FAILURE_NO_LINK,
                  failed->waiting_since_ns ?: meter->greeting_began_ns, failed->failure, now_ns);
    } else if ((failed ||
                (silence_ns > small_mtu_ns(meter) && probe.longest_wait_ns < SILENT_LOAD_NS)) &&
               passes_only_small(meter, peer)) {
        fail_peer(meter, peer, FAILURE_ONLY_SMALL, load.waiting_since_ns ?: now_ns,
                  "small messages were answered and large ones never were, as with a small MTU",
                  now_ns);
    } else if (failed) {
        fail_peer(meter, peer, FAILURE_STALL, failed->waiting_since_ns ?: now_ns, failed->failure,
                  now_ns);
    } else if (is_abandoned(meter, peer)) {
        drop_peer(meter, peer);
    }
    return !meter->states[peer].dropped && !meter->states[peer].was_answered &&
           silence_ns > SILENT_LOAD_NS;
}

void meter_watch_peers(struct meter *meter, int64_t now_ns)
{
    bool silent = false, loaded = meter->command->phase == ROUND_LOAD;
    for (size_t i = 0; i < meter->count; i++)
        if (!meter->states[i].dropped)
            silent |= watch_peer(meter, i, now_ns);
    if (meter->command->phase != ROUND_PROBE && !loaded)
        return;
    enum probe_pace pace = PROBE_SPARSELY;
    if (sends_load(meter))
        pace = !loaded || silent || meter->cluster->options->cluster.under_load ? PROBE_AT_ONCE
                                                                                : PROBE_NOT_NOW;
    pool_set_probing(&meter->groups[TASKS_PROBE].pool, loaded ? WINDOW_LOADED : WINDOW_QUIET, pace);
}

static int64_t window_ns(const struct meter *meter, enum probe_window window)
{
    const struct follow_up_command *follow_up = &meter->command->follow_up;
    if (window == WINDOW_LOADED)
        return (int64_t)meter->command->length_ns;
    if (follow_up->kind == ROUND_OF_CHECK)
        return 0;
    return (int64_t)meter->cluster->options->cluster.round_ns /
           (follow_up->resumes ? QUIET_SHARE_OF_LONG_LOAD : QUIET_SHARE);
}

/* While a peer is stalled, the load goes on, so that the other pairs are watched meanwhile. */
static bool is_loaded_enough(struct meter *meter, size_t peer, int64_t now_ns)
{
    struct metered_peer *state = &meter->states[peer];
    struct peer_status load = status_of(meter, TASKS_LOAD, peer);
    if (!meter->time_is_up)
        state->overdue_ns = now_ns - load.waiting_since_ns > OVERDUE_NS ? load.waiting_since_ns : 0;
    return load.answers_per_s > 0 &&
           (!state->overdue_ns || state->overdue_ns != load.waiting_since_ns);
}

bool meter_has_measured(struct meter *meter, enum probe_window window, int64_t now_ns)
{
    bool loaded = window == WINDOW_LOADED, any = false, measured = true;
    bool probed = !loaded || meter->cluster->options->cluster.under_load;
    uint64_t least_probes =
        meter->command->follow_up.kind == ROUND_OF_CHECK ? !loaded : LEAST_PROBES;
    bool time_is_up = now_ns - meter->window_began_ns >= window_ns(meter, window);
    for (size_t i = 0; i < meter->count; i++) {
        any |= !meter->states[i].dropped;
        if (meter->states[i].dropped || !meter->peers[i].requested)
            continue;
        measured &= !probed || probes_in_window(meter, i, window) >= least_probes;
        measured &= !loaded || is_loaded_enough(meter, i, now_ns);
    }
    meter->time_is_up = time_is_up;
    return !any || (measured && time_is_up);
}

static void add_busy_time(struct meter *meter, const struct pool *load, int64_t now_ns)
{
    struct cluster_node *node = &meter->cluster->nodes[meter->cluster->rank];
    meter->all_busy_ns += (double)(pool_busy_ns(load) - meter->busy_ns) / MAX(load->count, 1);
    meter->all_loaded_ns += (double)MAX(now_ns - meter->window_began_ns, 1);
    node->busy_ppm = (uint64_t)fmin(
        fmax(PARTS_PER_MILLION * meter->all_busy_ns / meter->all_loaded_ns, 1), PARTS_PER_MILLION);
}

bool meter_end_load(struct meter *meter, int64_t now_ns)
{
    const struct pool *load = &group_of(meter, TASKS_LOAD)->pool;
    double waited_ns =
        fmax((double)(pool_cpu_wait_ns(load) - meter->cpu_wait_ns), 0) / MAX(load->count, 1);
    meter->host.load_wait_ppm =
        (uint64_t)(PARTS_PER_MILLION *
                   fmin(waited_ns / (double)MAX(now_ns - meter->window_began_ns, 1), 1));
    if (meter->command->follow_up.kind == ROUND_OF_PATTERN)
        add_busy_time(meter, load, now_ns);
    for (size_t i = 0; i < meter->count; i++) {
        struct peer_status status = status_of(meter, TASKS_LOAD, i);
        meter->states[i].answers = status.answers;
        meter->states[i].answers_per_s = status.answers_per_s;
    }
    return sends_load(meter);
}

bool meter_has_let_go(const struct meter *meter)
{
    for (size_t i = 0; i < meter->count; i++)
        if (status_of(meter, TASKS_LOAD, i).held || status_of(meter, TASKS_PROBE, i).held)
            return false;
    return true;
}

static float median_us(const struct meter *meter, size_t peer, enum probe_window window)
{
    const struct histogram *rtt = pool_probe_rtt(&group_of(meter, TASKS_PROBE)->pool, peer, window);
    return rtt->count ? (float)histogram_percentile(rtt, 50) / NS_PER_US : NAN;
}

/* A load that was stopped at once has its first answers only as it drains. */
static void add_figures(struct meter *meter, size_t peer, struct pair_test *test)
{
    const struct plan *plan = &group_of(meter, TASKS_LOAD)->plan;
    struct metered_peer *state = &meter->states[peer];
    struct peer_status load = status_of(meter, TASKS_LOAD, peer);
    double answers_per_s = state->answers_per_s > 0 ? state->answers_per_s : load.answers_per_s;
    test->rtt_us = median_us(meter, peer, WINDOW_QUIET);
    if (answers_per_s > 0)
        test->bytes_per_s =
            (float)(answers_per_s * (double)(plan->request_size + plan_transfer_bytes(plan)));
    if (load.fastest_ns)
        test->request_us = (float)load.fastest_ns / NS_PER_US;
    test->answers = (float)state->answers;
    test->packets = (float)(load.packets - MIN(load.packets, state->packets));
    test->lost = (float)(load.lost_packets - MIN(load.lost_packets, state->lost_packets));
    struct loss_figures datagrams = loss_probes_take(&meter->loss_probes, peer);
    test->datagrams = (float)datagrams.probes;
    test->lost_datagrams = (float)datagrams.lost;
    state->packets = load.packets;
    state->lost_packets = load.lost_packets;
}

/* Both ends see a link break, so only a pair's requesting end counts it. */
static uint32_t new_breaks(struct meter *meter, size_t peer)
{
    struct metered_peer *state = &meter->states[peer];
    uint64_t earlier = state->breaks;
    state->breaks =
        status_of(meter, TASKS_LOAD, peer).breaks + status_of(meter, TASKS_PROBE, peer).breaks;
    return state->dropped ? 0 : (uint32_t)(state->breaks - earlier);
}

/* The matrix has the mean bandwidth of a long load, and not that of its last round. */
static void add_to_matrix(struct meter *meter, size_t peer, const struct pair_test *test)
{
    struct metered_peer *state = &meter->states[peer];
    bool under_load = meter->cluster->options->cluster.under_load;
    float figures[METRICS] = {[METRIC_RTT] = test->rtt_us,
                              [METRIC_BANDWIDTH] = NAN,
                              [METRIC_LOADED_RTT] =
                                  under_load ? median_us(meter, peer, WINDOW_LOADED) : NAN};
    if (!(test->rtt_us > 0) || (!(test->bytes_per_s > 0) && !state->dropped))
        return;
    if (test->bytes_per_s > 0) {
        state->rate_sum += test->bytes_per_s;
        figures[METRIC_BANDWIDTH] = (float)(state->rate_sum / ++state->windows);
    }
    outliers_add_test(meter->cluster, meter->command, test->from, test->to, figures);
}

static void report_peer(struct meter *meter, size_t peer, int64_t now_ns)
{
    const struct round_peer *role = &meter->peers[peer];
    struct pair_test test = blank_test(meter, peer, meter->greeting_began_ns, now_ns);
    if (meter->states[peer].dropped && !meter->links_are_new)
        return;
    if (meter->links_are_new)
        test.link_s = (float)MAX(status_of(meter, TASKS_LOAD, peer).link_ns,
                                 status_of(meter, TASKS_PROBE, peer).link_ns) /
                      NS_PER_S;
    if (role->requested) {
        add_figures(meter, peer, &test);
        add_to_matrix(meter, peer, &test);
    }
    uint32_t breaks = role->requested || role->watched ? new_breaks(meter, peer) : 0;
    struct matrix_pair *pair =
        breaks ? cluster_make_pair(meter->cluster, meter->command->subnet, test.from, test.to)
               : NULL;
    if (pair) {
        pair->breaks += breaks;
        pair->unsent = true;
        meter->host.breaks += breaks;
    }
    if (!meter->states[peer].dropped && (role->requested || test.link_s > 0))
        results_add_own(meter->cluster, meter->command->step, &test);
}

void meter_report(struct meter *meter, int64_t now_ns)
{
    struct port_loss now = read_port_loss(meter);
    if (meter->port_loss.sent_packets)
        meter->host.port = port_loss_since(&meter->port_loss, &now);
    for (size_t i = 0; i < meter->count; i++)
        report_peer(meter, i, now_ns);
    results_set_own_host(meter->cluster, meter->command->step, &meter->host);
    meter->links_are_new = false;
}
