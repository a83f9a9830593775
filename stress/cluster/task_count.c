#include "stress/cluster/task_count.h"

#include <math.h>
#include <sys/param.h>

#include "stress/cluster/subnets.h"

/* What one task is trusted to send, while it receives as much. These are cautious estimates from
 * the speed of memory, since a task too many costs less than a link that is not full. */
#define TASK_BYTES_PER_S (50 * BYTES_PER_GBIT)
#define VERIFYING_TASK_BYTES_PER_S (25 * BYTES_PER_GBIT)
#define TASK_REQUESTS_PER_S 1e6

void task_count_apply(struct plan *plan, uint64_t chosen)
{
    if (!chosen)
        return;
    plan->tasks = chosen;
    plan->paired = true;
}

static bool can_run(const struct cluster_state *cluster, struct plan plan, uint64_t tasks)
{
    struct verdict why;
    verdict_clear(&why);
    task_count_apply(&plan, tasks);
    return plan.port + tasks + 2 <= UINT16_MAX &&
           plan_check(&plan, !urds_addr_is_ipv4(&cluster->nodes[cluster->rank].address), &why);
}

void task_count_offer(struct cluster_state *cluster, const struct plan *plan)
{
    struct cluster_node *node = &cluster->nodes[cluster->rank];
    node->cpus = cpus_available(&cluster->options->cpus);
    node->most_tasks = cluster->options->cluster.tasks_given ? 0 : MIN(node->cpus, TASK_COUNT_MOST);
    while (node->most_tasks > 1 && !can_run(cluster, *plan, node->most_tasks))
        node->most_tasks--;
}

uint64_t task_count_for_rate(const struct plan *plan, uint64_t rate_mbps)
{
    double bytes = (double)(plan->request_size + plan_transfer_bytes(plan));
    double bytes_per_s = (double)rate_mbps / MBPS_PER_GBPS * BYTES_PER_GBIT;
    if (plan->rate)
        bytes_per_s = fmin(bytes_per_s, (double)plan->rate * bytes);
    double each = fmin(plan->verify ? VERIFYING_TASK_BYTES_PER_S : TASK_BYTES_PER_S,
                       TASK_REQUESTS_PER_S * bytes);
    return (uint64_t)fmax(fmin(ceil(bytes_per_s / each), TASK_COUNT_MOST), 1);
}

/* With --together, the tasks of all subnets run at once, and so share the CPUs. */
uint64_t task_count_choose(const struct cluster_state *cluster)
{
    uint64_t rate_mbps = 0, most = TASK_COUNT_MOST;
    uint64_t at_once = cluster->options->cluster.together ? MAX(cluster->subnet_count, 1) : 1;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct cluster_node *node = &cluster->nodes[rank];
        if (!cluster_is_alive(cluster, rank))
            continue;
        most = MIN(most, MIN(node->most_tasks, node->cpus / at_once));
        for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++) {
            const struct node_port *port = subnets_port(cluster, subnet, rank);
            rate_mbps = MAX(rate_mbps, port ? port->rate_mbps : 0);
        }
    }
    uint64_t tasks = MIN(most, task_count_for_rate(&cluster->options->plan, rate_mbps));
    return tasks > 1 ? tasks : 0;
}
