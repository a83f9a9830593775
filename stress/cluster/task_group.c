#include "stress/cluster/task_group.h"

#include <stdlib.h>
#include <sys/param.h>

#include "stress/control/route.h"
#include "stress/plan/address.h"
#include "stress/task/payload.h"

#define PROBE_SHARE 10U /* with --under-load, probes get one part in this many of --rate */

bool task_group_plan(struct plan *plan, const struct cluster_state *cluster, struct verdict *why)
{
    enum pattern pattern = cluster->options->cluster.pattern;
    bool ipv6 = !urds_addr_is_ipv4(&cluster->nodes[cluster->rank].address);
    *plan = cluster->options->plan;
    plan->active_port = plan->port;
    plan->transport = cluster->options->endpoint.transport;
    plan->peers =
        pattern_shares_ports(pattern) ? cluster->hosts.count - 1 : 1 + (pattern == PATTERN_RING);
    if (!plan->ack_size)
        plan->ack_size = message_header_size(ipv6);
    if (plan_check(plan, ipv6, why) && plan->port + plan->tasks >= UINT16_MAX)
        verdict_fail(why, "the port (-p) is too high to leave one for each task and the probe");
    return verdict_passed(why);
}

/* Each rank begins with the one after itself, so that not all dial the same one first. */
size_t task_group_find_peers(const struct cluster_state *cluster,
                             struct round_peer peers[CLUSTER_MAX_NODES])
{
    const struct command *command = &cluster->command;
    enum pattern pattern = cluster->options->cluster.pattern;
    size_t positions[CLUSTER_MAX_NODES],
        count = cluster_positions(cluster, command->subnet, positions), found = 0;
    size_t own = positions[cluster->rank];
    if (own == NO_INDEX || !cluster_is_working(cluster, command->subnet, cluster->rank))
        return 0;
    for (size_t i = 1; i < cluster->hosts.count; i++) {
        size_t rank = (cluster->rank + i) % cluster->hosts.count;
        if (positions[rank] == NO_INDEX || command->rank_states[rank] != RANK_OK)
            continue;
        peers[found] = (struct round_peer){
            .rank = rank,
            .requested = schedule_round_of(pattern, count, own, positions[rank]) == command->round,
            .served = schedule_round_of(pattern, count, positions[rank], own) == command->round};
        found += peers[found].requested || peers[found].served;
    }
    return found;
}

static struct plan plan_for(const struct cluster_state *cluster, const struct plan *load,
                            bool probing)
{
    size_t header = message_header_size(!urds_addr_is_ipv4(&cluster->nodes[cluster->rank].address));
    struct plan plan = *load;
    if (probing)
        plan = (struct plan){.tasks = 1,
                             .depth = 1,
                             .request_size = header,
                             .ack_size = header,
                             .port = load->port + load->tasks,
                             .tos = load->tos,
                             .rate = load->rate,
                             .limits = load->limits};
    if (plan.rate && cluster->options->cluster.under_load) {
        uint64_t probes = MAX(plan.rate / PROBE_SHARE, 1);
        plan.rate = probing ? probes : MAX(plan.rate - probes, 1);
    }
    plan.transport = cluster->subnets[cluster->command.subnet].transport;
    plan.run_id = seed_mix(cluster->command.run_id, cluster->command.step);
    return plan;
}

static struct urds_addr task_address(const struct task_group *task_group,
                                     const struct cluster_state *cluster, size_t rank,
                                     uint64_t task)
{
    struct urds_addr address =
        address_with_port(&cluster->subnets[cluster->command.subnet].addresses[rank],
                          task_group->plan.port + 1 + task);
    if (IN6_IS_ADDR_LINKLOCAL(&address.ip))
        address.scope_id = cluster->nodes[cluster->rank].address.scope_id;
    return address;
}

bool task_group_start(struct task_group *task_group, const struct cluster_state *cluster,
                      const struct plan *plan, bool probing, const struct round_peer *peers,
                      size_t count, struct verdict *why)
{
    *task_group =
        (struct task_group){.plan = plan_for(cluster, plan, probing), .pool.update_fd = -1};
    size_t tasks = task_group->plan.tasks;
    task_group->remotes = calloc(count * tasks, sizeof(*task_group->remotes));
    if (!task_group->remotes) {
        verdict_fail(why, "out of memory for %zu peers", count);
        return false;
    }
    for (size_t i = 0; i < count * tasks; i++) {
        const struct round_peer *peer = &peers[i / tasks];
        task_group->remotes[i] =
            (struct remote_spec){.addr = task_address(task_group, cluster, peer->rank, i % tasks),
                                 .requested = peer->requested,
                                 .served = peer->served,
                                 .dialled = peer->rank > cluster->rank};
    }
    task_group->setup = (struct task_setup){.plan = &task_group->plan,
                                            .endpoint = cluster->options->endpoint,
                                            .cpus = &cluster->options->cpus,
                                            .remotes = task_group->remotes,
                                            .remote_count = count * tasks,
                                            .peer_count = count,
                                            .probing = probing,
                                            .outlier_us = cluster->options->outlier_us};
    task_group->setup.endpoint.local = task_address(task_group, cluster, cluster->rank, 0);
    route_apply(&task_group->setup.endpoint, &task_group->remotes[0].addr, &task_group->plan);
    return pool_start(&task_group->pool, &task_group->setup, why);
}

void task_group_stop(struct task_group *task_group, struct verdict *why)
{
    pool_stop(&task_group->pool, why);
    free(task_group->remotes);
    *task_group = (struct task_group){.pool.update_fd = -1};
}

struct peer_status task_group_peer_status(const struct task_group *task_group, size_t peer)
{
    struct peer_status status = {0};
    for (unsigned task = 0; task < task_group->pool.count; task++) {
        const struct peer_stats *board = &pool_peer_stats(&task_group->pool, task)[peer];
        if (board->failed && !status.failure)
            status.failure = board->failure;
        status.answers_per_s += board->answers_per_s;
        status.breaks += board->breaks;
        status.held |= board->abandoned && !board->released;
    }
    return status;
}
