#include "stress/cluster/follow_ups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/cluster/subnets.h"
#include "stress/cluster/task_group.h"

#define DEFAULT_LOSS_PERCENT 0.1
#define SURE_EXCESS 3 /* times the loss that is expected, and as many probes again */
#define RETRY_IDS_A_STEP 1024U
#define RECALLED_ANSWERS 1000

bool follow_ups_are_possible(const struct cluster_state *cluster)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (cluster_is_alive(cluster, rank) && !cluster->nodes[rank].instance)
            return false;
    return cluster->options->cluster.retests > 0;
}

static void update_usable(struct follow_ups *follow_ups)
{
    const struct cluster_state *cluster = follow_ups->cluster;
    size_t subnet = cluster->command.subnet;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        follow_ups->usable[rank] = cluster_is_working(cluster, subnet, rank) &&
                                   cluster_is_on_subnet(cluster, subnet, rank);
}

static void list_untested(void *context, struct follow_up *round)
{
    const struct follow_ups *follow_ups = context;
    const struct cluster_state *cluster = follow_ups->cluster;
    size_t subnet = cluster->command.subnet, hosts = cluster->hosts.count;
    size_t positions[CLUSTER_MAX_NODES], count = cluster_positions(cluster, subnet, positions);
    bool free_hosts[CLUSTER_MAX_NODES];
    for (size_t rank = 0; rank < hosts; rank++)
        free_hosts[rank] =
            follow_ups->usable[rank] && !diagnosis_is_aside(follow_ups->diagnosis, rank);
    for (size_t from = 0; from < hosts && round->count < FOLLOW_UP_MAX_PAIRS; from++) {
        for (size_t to = 0; to < hosts && free_hosts[from]; to++) {
            if (!free_hosts[to] ||
                schedule_round_of(cluster->options->cluster.pattern, count, positions[from],
                                  positions[to]) == SCHEDULE_NEVER ||
                cluster_pair(cluster, subnet, from, to))
                continue;
            free_hosts[from] = free_hosts[to] = false;
            round->pairs[round->count++] = (struct host_pair){(uint16_t)from, (uint16_t)to};
        }
    }
}

static struct diagnosis_setup setup_for(struct follow_ups *follow_ups, const uint32_t *rates_mbps)
{
    struct cluster_state *cluster = follow_ups->cluster;
    const struct cluster_options *options = &cluster->options->cluster;
    const struct plan *plan = &cluster->options->plan;
    struct switches *switches = &cluster->switches;
    bool is_placed = switches_place(cluster);
    uint16_t first = 0;
    while (first + 1U < cluster->hosts.count &&
           !cluster_is_on_subnet(cluster, cluster->command.subnet, first))
        first++;
    return (struct diagnosis_setup){
        .host_count = cluster->hosts.count,
        .subnet = (uint32_t)cluster->command.subnet,
        .usable = follow_ups->usable,
        .rates_mbps = rates_mbps,
        .evidence = &cluster->evidence,
        .shared_ports = pattern_shares_ports(options->pattern),
        .has_hub = options->pattern == PATTERN_ONE_TO_ALL || options->pattern == PATTERN_ALL_TO_ONE,
        .hub = first,
        .long_load = cluster_is_one_long_load(cluster),
        .paced = plan->rate > 0,
        .directed = !plan->rdma_size && plan->request_size > 4 * plan->ack_size,
        .loss_limit_given = options->loss_percent >= 0,
        .last_retry_id = (uint32_t)cluster->command.step * RETRY_IDS_A_STEP,
        .retests = (unsigned)options->retests,
        .latency_factor = options->latency_factor,
        .bandwidth_share = options->bandwidth_percent / 100,
        .loss_percent = options->loss_percent >= 0 ? options->loss_percent : DEFAULT_LOSS_PERCENT,
        .round_s = (double)options->round_ns / NS_PER_S,
        .outage_s = (double)limits_outage_ns(&plan->limits) / NS_PER_S,
        .request_bytes = (double)task_group_check_bytes(plan),
        .topology = is_placed ? &switches->inventory.graph : NULL,
        .ports =
            is_placed ? switches->ports + cluster->command.subnet * cluster->hosts.count : NULL,
        .coverage = switches->coverage,
        .list_untested = list_untested,
        .context = follow_ups};
}

static void fail_for_memory(struct cluster_state *cluster)
{
    verdict_fail(&cluster->verdict, "%s ran out of memory for comparing the pairs",
                 cluster->hosts.names[cluster->rank]);
}

void follow_ups_begin(struct follow_ups *follow_ups, struct cluster_state *cluster, bool took_over,
                      int64_t now_ns)
{
    uint32_t rates_mbps[CLUSTER_MAX_NODES];
    if (!cluster->command.follow_up.enabled)
        return;
    *follow_ups = (struct follow_ups){.cluster = cluster,
                                      .usable = calloc(cluster->hosts.count, sizeof(bool)),
                                      .failures_seen = calloc(cluster->hosts.count, sizeof(size_t)),
                                      .took_over = took_over};
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct node_port *port = subnets_port(cluster, cluster->command.subnet, rank);
        rates_mbps[rank] = port ? (uint32_t)port->rate_mbps : 0;
    }
    if (follow_ups->usable && follow_ups->failures_seen) {
        update_usable(follow_ups);
        struct diagnosis_setup setup = setup_for(follow_ups, rates_mbps);
        follow_ups->diagnosis = diagnosis_open(&setup);
    }
    if (!follow_ups->diagnosis)
        fail_for_memory(cluster);
    for (size_t rank = 0; follow_ups->diagnosis && rank < cluster->hosts.count; rank++)
        if (cluster->command.rank_states[rank] == RANK_ASIDE)
            diagnosis_inherit_aside(follow_ups->diagnosis, rank, cluster_time_s(cluster, now_ns));
}

static enum metric metric_of(enum measure measure)
{
    return measure == MEASURE_BANDWIDTH ? METRIC_BANDWIDTH : METRIC_RTT;
}

/* An outlier is a pair that is past a limit, and has a confirmed fault on its path. */
static void conclude_measure(const struct follow_ups *follow_ups, enum measure measure)
{
    struct cluster_state *cluster = follow_ups->cluster;
    struct pattern_limit limit = diagnosis_limit(follow_ups->diagnosis, measure);
    enum metric metric = metric_of(measure);
    cluster->subnets[cluster->command.subnet].limits[metric] = limit;
    for (size_t i = 0; cluster->evidence.count && i < cluster->matrix.count; i++) {
        struct matrix_pair *pair = &cluster->matrix.pairs[i];
        bool past =
            metric == METRIC_RTT ? pair->of[metric] > limit.limit : pair->of[metric] < limit.limit;
        if (past && pair->subnet == cluster->command.subnet &&
            diagnosis_explains(follow_ups->diagnosis, pair->from, pair->to, measure))
            pair->outliers |= (uint8_t)(1U << metric);
    }
}

void follow_ups_end(struct follow_ups *follow_ups)
{
    struct cluster_state *cluster = follow_ups->cluster;
    if (follow_ups->diagnosis) {
        conclude_measure(follow_ups, MEASURE_BANDWIDTH);
        conclude_measure(follow_ups, MEASURE_LATENCY);
        cluster->subnets[cluster->command.subnet].has_limits = true;
        for (size_t rank = 0; rank < cluster->hosts.count; rank++)
            cluster->nodes[rank].was_busy |= diagnosis_is_busy(follow_ups->diagnosis, rank);
        diagnosis_close(follow_ups->diagnosis);
        cluster->command.follow_up.retry_count = 0;
    }
    free(follow_ups->usable);
    free(follow_ups->failures_seen);
    free(follow_ups->tests);
    *follow_ups = (struct follow_ups){0};
}

/* A rank's failures come before its other results. */
static void pass_on_failures(struct follow_ups *follow_ups, size_t rank)
{
    struct cluster_state *cluster = follow_ups->cluster;
    struct follow_up_command *follow_up = &cluster->command.follow_up;
    const struct node_results *results = &cluster->nodes[rank].results;
    size_t *seen = &follow_ups->failures_seen[rank];
    for (; results->step == cluster->command.step && *seen < results->count &&
           results->tests[*seen].failure;
         ++*seen) {
        uint16_t peer = results->tests[*seen].to;
        if (follow_up->failed_count == MAX_FAILED_IN_COMMAND || !follow_ups->usable[rank] ||
            !follow_ups->usable[peer])
            continue;
        follow_up->failed[follow_up->failed_count++] = (struct host_pair){(uint16_t)rank, peer};
        follow_up->revision++;
    }
}

static void run_retries(struct follow_ups *follow_ups, int64_t now_ns)
{
    struct cluster_state *cluster = follow_ups->cluster;
    struct follow_up_command *follow_up = &cluster->command.follow_up;
    size_t count;
    for (size_t i = 0; i < follow_up->retry_count; i++) {
        struct node_results *results = &cluster->nodes[follow_up->retries[i].helper].results;
        if (results->retry_id == follow_up->retries[i].id)
            diagnosis_end_retry(follow_ups->diagnosis, results->retry_id, &results->retry);
    }
    const struct retry *retries =
        diagnosis_retries(follow_ups->diagnosis, cluster_time_s(cluster, now_ns), &count);
    bool changed = count != follow_up->retry_count;
    for (size_t i = 0; i < count; i++) {
        changed |= retries[i].id != follow_up->retries[i].id;
        follow_up->retries[i] = retries[i];
    }
    follow_up->retry_count = count;
    follow_up->revision += changed;
}

void follow_ups_turn(struct follow_ups *follow_ups, int64_t now_ns)
{
    if (!follow_ups->diagnosis)
        return;
    for (size_t rank = 0; rank < follow_ups->cluster->hosts.count; rank++)
        pass_on_failures(follow_ups, rank);
    if (follow_ups->cluster->command.follow_up.retry_count)
        update_usable(follow_ups);
    run_retries(follow_ups, now_ns);
}

static struct pair_test *next_test(struct follow_ups *follow_ups, size_t *count)
{
    if (*count == follow_ups->room) {
        size_t room = 2 * *count + follow_ups->cluster->hosts.count;
        struct pair_test *grown = reallocarray(follow_ups->tests, room, sizeof(*grown));
        if (!grown) {
            fail_for_memory(follow_ups->cluster);
            return NULL;
        }
        follow_ups->tests = grown;
        follow_ups->room = room;
    }
    return &follow_ups->tests[(*count)++];
}

static double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* An RDMA port counts for all its peers together, so each of its pairs is given its part. A resend
 * counts as a loss only if the peer did not get the packet twice. */
static void add_port_loss(struct pair_test *test, const struct node_results *from,
                          const struct port_loss *to)
{
    const struct port_loss *sender = &from->host.port;
    uint64_t resends = sender->resends - MIN(sender->resends, to->duplicates);
    double share = fmax(share_of(MAX(sender->lost_outbound, resends), sender->sent_packets),
                        share_of(to->lost_inbound, to->received_packets));
    test->packets = (float)sender->sent_packets / (float)from->count;
    test->lost = (float)fmin(share, 1) * test->packets;
}

/* Counters see far more packets than there are probes. So the probes stand in for them only where
 * there are none, or where the probes lost more than the counters can account for. */
static void add_datagram_loss(struct pair_test *test)
{
    float expected = test->packets > 0 ? test->datagrams * test->lost / test->packets : 0;
    if (test->packets > 0 && test->lost_datagrams < SURE_EXCESS * (expected + 1))
        return;
    test->packets = test->datagrams;
    test->lost = fminf(test->lost_datagrams, test->datagrams);
}

static void add_host_figures(struct pair_test *test, const struct node_results *from,
                             const struct node_results *to)
{
    static const struct host_figures unknown;
    const struct host_figures *peer = to->step == from->step ? &to->host : &unknown;

    test->from_waits_longer = from->host.load_wait_ppm > peer->load_wait_ppm;
    test->wait_share = 1 - (1 - (float)peer->load_wait_ppm / PARTS_PER_MILLION) *
                               (1 - (float)from->host.load_wait_ppm / PARTS_PER_MILLION);
    test->probe_wait_us = (float)(peer->probe_wait_ns + from->host.probe_wait_ns) / NS_PER_US;
    if (from->host.port.sent_packets && test->bytes_per_s > 0)
        add_port_loss(test, from, &peer->port);
    add_datagram_loss(test);
}

static bool was_silent(const struct cluster_state *cluster, size_t rank,
                       const struct pair_test *test)
{
    const struct cluster_node *node = &cluster->nodes[rank];
    return node->silent_until_s > test->first_s && node->silent_from_s < test->last_s;
}

/* If most members were out of touch with the leader, it was the leader that was cut off. Returns
 * the end of the silence if the rank was cut off during the test, or else 0. */
static double cut_off_until_s(const struct follow_ups *follow_ups, size_t rank,
                              const struct pair_test *test)
{
    const struct cluster_state *cluster = follow_ups->cluster;
    size_t members = 0, silent = 0;
    double until_s = INFINITY;
    for (size_t each = 0; each < cluster->hosts.count; each++) {
        if (each == cluster->rank || !follow_ups->usable[each])
            continue;
        members++;
        silent += was_silent(cluster, each, test);
        if (was_silent(cluster, each, test))
            until_s = fmin(until_s, cluster->nodes[each].silent_until_s);
    }
    if (silent == members)
        return rank == cluster->rank && members > 1 ? until_s : 0;
    return was_silent(cluster, rank, test) ? cluster->nodes[rank].silent_until_s : 0;
}

/* Where one network carries both the tests and the control connections, a round waits until an
 * outage is over, and no third node can be tried in time. But if only one end of the failed pair
 * lost touch with the leader, the other end was evidently still in contact with the rest. */
static void add_control_witness(struct follow_ups *follow_ups, size_t index, size_t *count)
{
    struct pair_test failed = follow_ups->tests[index];
    double from_s = cut_off_until_s(follow_ups, failed.from, &failed);
    double to_s = cut_off_until_s(follow_ups, failed.to, &failed);
    uint16_t third = 0;
    while (third < follow_ups->cluster->hosts.count &&
           (third == failed.from || third == failed.to || !follow_ups->usable[third]))
        third++;
    if ((from_s > 0) == (to_s > 0) || third == follow_ups->cluster->hosts.count)
        return;
    follow_ups->tests[index].last_s = fmax(failed.last_s, from_s + to_s);
    struct pair_test *witness = next_test(follow_ups, count);
    if (witness)
        *witness = (struct pair_test){.from = from_s > 0 ? failed.to : failed.from,
                                      .to = third,
                                      .rtt_us = NAN,
                                      .bytes_per_s = NAN,
                                      .request_us = NAN,
                                      .first_s = failed.first_s,
                                      .last_s = failed.last_s};
}

static void note_breaks(struct cluster_node *node, const struct pair_test *test)
{
    node->first_break_s = node->first_break_s > 0 ? node->first_break_s : test->first_s;
    node->last_break_s = test->last_s;
}

/* Only the failures of a round that was cut short mean anything. */
static size_t gather_node(struct follow_ups *follow_ups, size_t rank, size_t count, bool figures)
{
    struct cluster_state *cluster = follow_ups->cluster;
    const struct node_results *results = &cluster->nodes[rank].results;
    if (results->host.breaks && results->count)
        note_breaks(&cluster->nodes[rank], &results->tests[results->count - 1]);
    for (const struct pair_test *each = results->tests;
         each && each < results->tests + results->count; each++) {
        struct pair_test *test =
            follow_ups->usable[each->to] ? next_test(follow_ups, &count) : NULL;
        if (!test)
            continue;
        *test = *each;
        if (!figures) {
            test->rtt_us = test->bytes_per_s = test->request_us = NAN;
            test->packets = 0;
        }
        add_host_figures(test, results, &cluster->nodes[test->to].results);
    }
    return count;
}

/* A new leader has only the matrix to tell it of the earlier rounds. */
static void recall_matrix(struct follow_ups *follow_ups)
{
    const struct cluster_state *cluster = follow_ups->cluster;
    size_t count = 0;
    for (const struct matrix_pair *pair = cluster->matrix.pairs;
         pair && pair < cluster->matrix.pairs + cluster->matrix.count; pair++) {
        bool wanted = pair->subnet == cluster->command.subnet && follow_ups->usable[pair->from] &&
                      follow_ups->usable[pair->to] && !pair->error;
        struct pair_test *test = wanted ? next_test(follow_ups, &count) : NULL;
        if (test)
            *test = (struct pair_test){.from = pair->from,
                                       .to = pair->to,
                                       .rtt_us = pair->of[METRIC_RTT],
                                       .bytes_per_s = pair->of[METRIC_BANDWIDTH],
                                       .request_us = NAN,
                                       .answers = RECALLED_ANSWERS,
                                       .first_s = NAN,
                                       .last_s = NAN};
    }
    diagnosis_add_round(follow_ups->diagnosis, follow_ups->tests, count);
}

static bool update_aside(struct follow_ups *follow_ups)
{
    char *states = follow_ups->cluster->command.rank_states;
    bool changed = false;
    for (size_t rank = 0; rank < follow_ups->cluster->hosts.count; rank++) {
        char state = diagnosis_is_aside(follow_ups->diagnosis, rank) ? RANK_ASIDE : RANK_OK;
        if (!follow_ups->usable[rank] || states[rank] == state)
            continue;
        states[rank] = state;
        changed = true;
    }
    return changed;
}

bool follow_ups_end_round(struct follow_ups *follow_ups, uint64_t step)
{
    struct cluster_state *cluster = follow_ups->cluster;
    bool figures = !cluster->command.stopping && !follow_ups->took_over;
    size_t count = 0;
    update_usable(follow_ups);
    if (follow_ups->took_over)
        recall_matrix(follow_ups);
    follow_ups->took_over = false;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        follow_ups->failures_seen[rank] = 0;
        if (follow_ups->usable[rank] && cluster->nodes[rank].results.step == step)
            count = gather_node(follow_ups, rank, count, figures);
    }
    for (size_t i = 0, gathered = count, failures = 0;
         i < gathered && failures < MAX_FAILED_IN_COMMAND; i++) {
        failures += follow_ups->tests[i].failure != FAILURE_NONE;
        if (follow_ups->tests[i].failure)
            add_control_witness(follow_ups, i, &count);
    }
    slump_add_round(cluster, follow_ups->tests, count);
    diagnosis_add_round(follow_ups->diagnosis, follow_ups->tests, count);
    return update_aside(follow_ups);
}

enum next_round follow_ups_next(struct follow_ups *follow_ups, struct pattern_position position)
{
    struct command *command = &follow_ups->cluster->command;
    struct follow_up round;
    enum next_round next = diagnosis_next(follow_ups->diagnosis, position, &round);
    command->follow_up.link_timeout_ns =
        (uint64_t)(diagnosis_link_timeout_s(follow_ups->diagnosis) * NS_PER_S);
    if (next != NEXT_FOLLOW_UP)
        return next;
    command->retest = true;
    command->length_ns = (uint64_t)(round.length_s * NS_PER_S);
    command->follow_up.kind = round.is_check ? ROUND_OF_CHECK : ROUND_OF_LISTED_PAIRS;
    command->follow_up.one_way = round.one_way;
    command->follow_up.pair_count = round.count;
    memcpy(command->follow_up.pairs, round.pairs, round.count * sizeof(*round.pairs));
    return next;
}
