#include "stress/cluster/task_group.h"

#include <stdlib.h>
#include <sys/param.h>

#include "stress/cluster/subnets.h"
#include "stress/control/transport_choice.h"
#include "stress/plan/address.h"
#include "stress/task/payload.h"

#define PROBE_SHARE 10U        /* with --under-load, probes get one part in this many of --rate */
#define MAX_CHECK_BYTES 16384U /* more than any MTU */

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

uint64_t task_group_check_bytes(const struct plan *plan)
{
    return MIN(MAX(MAX(plan->request_size, plan->ack_size), plan_transfer_bytes(plan)),
               MAX_CHECK_BYTES);
}

/* One task with one request open. A plan's tasks bind to the ports after its own. */
static struct plan light_plan(const struct plan *load, uint64_t request_size, uint64_t port)
{
    return (struct plan){.tasks = 1,
                         .depth = 1,
                         .request_size = request_size,
                         .port = port,
                         .tos = load->tos,
                         .rate = load->rate,
                         .limits = load->limits};
}

static struct plan plan_for(const struct cluster_state *cluster, const struct task_group_spec *spec)
{
    const struct plan *load = spec->plan;
    struct plan plan = *load;
    if (spec->role == TASKS_PROBE)
        plan = light_plan(load, 0, load->port + load->tasks);
    else if (spec->role == TASKS_RETRY)
        plan = light_plan(load, task_group_check_bytes(load), load->port + load->tasks);
    else if (cluster->command.follow_up.kind == ROUND_OF_CHECK)
        plan = light_plan(load, task_group_check_bytes(load), load->port);
    /* The sizes were checked for the listed addresses, and this subnet's family may be another. */
    size_t header = message_header_size(
        !urds_addr_is_ipv4(&cluster->subnets[spec->subnet].addresses[cluster->rank]));
    plan.request_size = MAX(plan.request_size, header);
    plan.ack_size = MAX(plan.ack_size, header);
    if (plan.rate && cluster->options->cluster.under_load) {
        uint64_t probes = MAX(plan.rate / PROBE_SHARE, 1);
        plan.rate = spec->role == TASKS_LOAD ? MAX(plan.rate - probes, 1) : probes;
    }
    plan.transport = cluster->subnets[spec->subnet].transport;
    plan.run_id = seed_mix(cluster->command.run_id,
                           spec->retry ? ~(uint64_t)spec->retry->id : cluster->command.step);
    return plan;
}

/* The helper of a retry is in a round too, so its task takes the port after the probe's. It is the
 * one that dials, so no firewall has to let that port in. */
static struct urds_addr task_address(const struct task_group *group,
                                     const struct cluster_state *cluster,
                                     const struct task_group_spec *spec, size_t rank, uint64_t task)
{
    bool helps = spec->retry && spec->retry->helper == rank;
    struct urds_addr address = address_with_port(&cluster->subnets[spec->subnet].addresses[rank],
                                                 group->plan.port + 1 + task + helps);
    if (IN6_IS_ADDR_LINKLOCAL(&address.ip))
        address.scope_id = cluster->nodes[cluster->rank].address.scope_id;
    return address;
}

static void list_remotes(struct task_group *group, const struct cluster_state *cluster,
                         const struct task_group_spec *spec)
{
    size_t tasks = plan_fan_out(&group->plan);
    bool probing = spec->role == TASKS_PROBE;
    for (size_t i = 0; i < spec->count * tasks; i++) {
        const struct round_peer *peer = &spec->peers[i / tasks];
        group->remotes[i] = (struct remote_spec){
            .addr = task_address(group, cluster, spec, peer->rank, i % tasks),
            .requested = peer->requested || (probing && peer->watched),
            .served = peer->served || (probing && peer->watching),
            .dialled = spec->retry ? spec->retry->node == peer->rank : peer->rank > cluster->rank};
    }
}

bool task_group_start(struct task_group *group, const struct cluster_state *cluster,
                      const struct task_group_spec *spec, struct verdict *why)
{
    const struct follow_up_command *follow_up = &cluster->command.follow_up;
    const struct node_port *port = subnets_port(cluster, spec->subnet, cluster->rank);
    *group = (struct task_group){.plan = plan_for(cluster, spec), .pool.update_fd = -1};
    group->remotes = calloc(spec->count * plan_fan_out(&group->plan), sizeof(*group->remotes));
    if (!group->remotes) {
        verdict_fail(why, "out of memory for %zu peers", spec->count);
        return false;
    }
    list_remotes(group, cluster, spec);
    group->cpus =
        cpus_from(&cluster->options->cpus,
                  cluster->options->cluster.together ? spec->subnet * spec->plan->tasks : 0);
    group->setup = (struct task_setup){
        .plan = &group->plan,
        .endpoint = cluster->options->endpoint,
        .cpus = &group->cpus,
        .near_device = port ? port->device : NULL,
        .remotes = group->remotes,
        .remote_count = spec->count * plan_fan_out(&group->plan),
        .peer_count = spec->count,
        .probing = spec->role == TASKS_PROBE,
        .dial_all_at_once = follow_up->kind == ROUND_OF_CHECK,
        .link_timeout_ns = spec->retry ? (int64_t)(spec->retry->timeout_s * NS_PER_S)
                                       : (int64_t)follow_up->link_timeout_ns,
        .outlier_us = cluster->options->outlier_us};
    group->setup.endpoint.local = task_address(group, cluster, spec, cluster->rank, 0);
    transport_apply(&group->setup.endpoint, &group->remotes[0].addr, &group->plan);
    return pool_start(&group->pool, &group->setup, why);
}

void task_group_stop(struct task_group *group, struct verdict *why)
{
    pool_stop(&group->pool, why);
    free(group->remotes);
    *group = (struct task_group){.pool.update_fd = -1};
}

/* Of two times, either of which may be 0 for none. */
static int64_t least_known(int64_t a_ns, int64_t b_ns)
{
    return a_ns && b_ns ? MIN(a_ns, b_ns) : a_ns + b_ns;
}

struct peer_status task_group_peer_status(const struct task_group *group, size_t peer)
{
    struct peer_status status = {.linked = true};
    for (unsigned task = 0; task < group->pool.count; task++) {
        const struct peer_stats *stats = &pool_peer_stats(&group->pool, task)[peer];
        if (stats->failed && !status.failure)
            status.failure = stats->failure;
        status.linked &= stats->linked;
        status.held |= stats->abandoned && !stats->released;
        status.answers_per_s += stats->answers_per_s;
        status.answers += stats->answers;
        status.breaks += stats->breaks;
        status.packets += stats->packets;
        status.lost_packets += stats->lost_packets;
        status.link_ns = MAX(status.link_ns, stats->link_ns);
        status.longest_wait_ns = MAX(status.longest_wait_ns, stats->longest_wait_ns);
        status.fastest_ns = least_known(status.fastest_ns, stats->fastest_ns);
        status.waiting_since_ns = least_known(status.waiting_since_ns, stats->waiting_since_ns);
    }
    return status;
}
