#include "stress/cluster/together.h"

#include <stdlib.h>
#include <string.h>

#include "stress/cluster/subnets.h"

#define CLOSE_TIMEOUT_NS (30 * NS_PER_S)
#define MAX_UPDATES_PER_TURN 1024U
#define MAX_PAIRS_NAMED 8U

/* One side load, in one turn. */
struct side_turn {
    struct side_load *load;
    size_t subnet;
    struct cluster_state *cluster;
    struct run_report *report;
};

static void stop_load(struct side_load *load)
{
    struct verdict failed = {.count = 1}; /* the tasks of a failed run are not waited for */
    task_group_stop(&load->group, &failed);
    free(load->peers);
    load->peers = NULL;
    load->count = 0;
}

/* The node then sits out that rail, as it would if its tasks had failed while it was measured. */
static void break_down(const struct side_turn *turn, const struct verdict *why)
{
    struct cluster_node *node = &turn->cluster->nodes[turn->cluster->rank];
    verdict_merge(&node->reasons, why);
    node->progress.broken_subnets |= UINT64_C(1) << turn->subnet;
    stop_load(turn->load);
}

static void start_load(const struct side_turn *turn, const struct round_peer *peers, size_t count)
{
    struct side_load *load = turn->load;
    const struct cluster_state *cluster = turn->cluster;
    struct verdict why = {0};
    load->group.pool.update_fd = -1;
    load->peers = calloc(count, sizeof(*load->peers));
    for (size_t i = 0; load->peers && i < count; i++)
        if ((peers[i].requested || peers[i].served) &&
            cluster_is_on_subnet(cluster, turn->subnet, peers[i].rank))
            load->peers[load->count++] = peers[i];
    if (!load->peers)
        verdict_fail(&why, "out of memory for %zu peers", count);
    if (load->count) {
        subnets_watch_port(cluster, turn->subnet, &turn->report->health);
        task_group_start(&load->group, cluster,
                         &(struct task_group_spec){.role = TASKS_LOAD,
                                                   .subnet = turn->subnet,
                                                   .plan = &turn->report->plan,
                                                   .peers = load->peers,
                                                   .count = load->count},
                         &why);
    }
    if (!verdict_passed(&why))
        break_down(turn, &why);
    else if (!load->count)
        stop_load(load);
}

static void start_loads(struct together *together, struct cluster_state *cluster,
                        const struct command *command, struct run_report *report)
{
    struct round_peer peers[CLUSTER_MAX_NODES];
    size_t count = round_find_peers(cluster, command->subnet, peers);
    for (size_t subnet = 0; count && subnet < cluster->subnet_count; subnet++)
        if (subnet != command->subnet && cluster_is_on_subnet(cluster, subnet, cluster->rank) &&
            cluster_is_working(cluster, subnet, cluster->rank))
            start_load(&(struct side_turn){&together->loads[subnet], subnet, cluster, report},
                       peers, count);
}

/* A peer that has left the round is no fault of this rail. */
static void watch_peer(const struct side_turn *turn, size_t index, bool should_be_linked)
{
    struct cluster_state *cluster = turn->cluster;
    struct round_peer *peer = &turn->load->peers[index];
    struct peer_status status = task_group_peer_status(&turn->load->group, index);
    const char *error = status.failure
                            ?: should_be_linked && !status.linked ? "its link never came up"
                                                                  : NULL;
    bool has_left = cluster->command.rank_states[peer->rank] != RANK_OK ||
                    cluster->command.rank_states[cluster->rank] != RANK_OK;
    if (!(peer->requested || peer->served) || !(error || has_left))
        return;
    struct matrix_pair *pair =
        peer->requested && !has_left
            ? cluster_make_pair(cluster, turn->subnet, cluster->rank, peer->rank)
            : NULL;
    if (pair) {
        cluster_fail_pair(cluster, cluster->rank, pair, error);
        pair->unsent = true;
    }
    peer->requested = peer->served = false;
    pool_abandon(&turn->load->group.pool, index);
}

static void check_load(const struct side_turn *turn, uint64_t phase, int64_t now_ns)
{
    struct pool *pool = &turn->load->group.pool;
    struct task_update update;
    struct verdict why;
    verdict_clear(&why);
    for (unsigned i = 0; i < MAX_UPDATES_PER_TURN && pool_next_update(pool, &update); i++) {
        if (update.kind == UPDATE_FAULT)
            report_fault(turn->report, update.text);
        else if (update.kind == UPDATE_EVENT)
            report_event(turn->report, &update.event);
    }
    pool_check(pool, now_ns, &why);
    if (!verdict_passed(&why))
        break_down(turn, &why);
    for (size_t i = 0; i < turn->load->count; i++)
        watch_peer(turn, i, phase == ROUND_DRAIN && !turn->cluster->command.stopping);
}

static void enter_phase(struct pool *pool, uint64_t phase)
{
    if (phase == ROUND_GREET)
        pool_set_phase(pool, PHASE_GREET);
    else if (phase == ROUND_LOAD)
        pool_set_phase(pool, PHASE_RUN);
    else if (phase == ROUND_DRAIN)
        pool_set_phase(pool, PHASE_DRAIN);
}

static bool has_finished(const struct pool *pool, uint64_t phase)
{
    if (phase == ROUND_GREET)
        return pool_has_dialled(pool);
    return pool_reached(pool, phase == ROUND_DRAIN ? TASK_DRAINED : TASK_BOUND);
}

bool together_turn(struct together *together, struct cluster_state *cluster,
                   const struct command *command, struct run_report *report, int64_t now_ns)
{
    bool is_new = together->serial != command_serial(command), finished = true;
    if (!cluster->options->cluster.together || together->closing_ns)
        return true;
    together->serial = command_serial(command);
    if (is_new && command->phase == ROUND_BIND && command->follow_up.kind != ROUND_OF_CHECK)
        start_loads(together, cluster, command, report);
    for (size_t subnet = 0; subnet < MAX_SUBNETS; subnet++) {
        struct side_load *load = &together->loads[subnet];
        if (load->peers && is_new)
            enter_phase(&load->group.pool, command->phase);
        if (load->peers)
            check_load(&(struct side_turn){load, subnet, cluster, report}, command->phase, now_ns);
        finished &= !load->peers || has_finished(&load->group.pool, command->phase);
    }
    return finished;
}

static void add_faults(struct totals *totals, const struct pool *pool)
{
    struct counts counts = pool_counts(pool);
    for (enum count count = COUNT_LOST; count < COUNTS; count++)
        totals->counts.of[count] += counts.of[count];
}

bool together_end(struct together *together, struct totals *totals, int64_t now_ns)
{
    bool closed = true;
    for (struct side_load *load = together->loads; load < together->loads + MAX_SUBNETS; load++) {
        if (load->peers && !together->closing_ns) {
            add_faults(totals, &load->group.pool);
            pool_set_phase(&load->group.pool, PHASE_CLOSE);
        }
        closed &= !load->peers || pool_has_closed(&load->group.pool);
    }
    together->closing_ns = together->closing_ns ?: now_ns;
    if (!closed && now_ns - together->closing_ns <= CLOSE_TIMEOUT_NS)
        return false;
    together_stop(together);
    return true;
}

void together_stop(struct together *together)
{
    for (struct side_load *load = together->loads; load < together->loads + MAX_SUBNETS; load++)
        if (load->peers)
            stop_load(load);
    together->closing_ns = 0;
}

static bool is_lost_contact(enum fault fault)
{
    return fault == FAULT_FAILED || fault == FAULT_DIED || fault == FAULT_UNREACHABLE ||
           fault == FAULT_OUTAGE || fault == FAULT_MTU;
}

/* Whether a finding already says that contact was lost on the subnet, or with a node altogether. */
static bool is_explained(const struct cluster_state *cluster, size_t subnet)
{
    for (size_t i = 0; i < cluster->findings.count; i++) {
        const struct finding *finding = &cluster->findings.of[i];
        if (finding->fails && is_lost_contact(finding->fault) &&
            (!finding->subnet || strcmp(finding->subnet, cluster->subnets[subnet].name) == 0))
            return true;
    }
    return false;
}

static void report_pair(struct cluster_state *cluster, const struct matrix_pair *pair,
                        struct findings *findings)
{
    const char *hosts[] = {cluster->hosts.names[pair->from], cluster->hosts.names[pair->to]};
    const char *subnet = cluster->subnets[pair->subnet].name;
    findings_add(findings,
                 &(struct finding){.kind = FINDING_PAIR,
                                   .fault = FAULT_OUTAGE,
                                   .fails = true,
                                   .hosts = hosts,
                                   .host_count = 2,
                                   .subnet = subnet},
                 "%s lost contact with %s on %s while all rails were loaded: %s", hosts[0],
                 hosts[1], subnet, pair->error);
}

void together_judge(struct cluster_state *cluster)
{
    struct findings found = {0};
    for (size_t subnet = 0; cluster->options->cluster.together && subnet < cluster->subnet_count;
         subnet++) {
        if (is_explained(cluster, subnet))
            continue;
        for (size_t i = 0; i < cluster->matrix.count && found.count < MAX_PAIRS_NAMED; i++)
            if (cluster->matrix.pairs[i].subnet == subnet && cluster->matrix.pairs[i].error)
                report_pair(cluster, &cluster->matrix.pairs[i], &found);
    }
    findings_judge(&found, &cluster->verdict);
    findings_merge(&cluster->findings, &found);
    findings_free(&found);
}
