#include "stress/pool/numa.h"

#include <inttypes.h>
#include <stdio.h>

static bool may_run_elsewhere(pid_t pid, const cpu_set_t *near)
{
    cpu_set_t allowed, both;
    if (!pid || sched_getaffinity(pid, sizeof(allowed), &allowed) < 0)
        return false;
    CPU_AND(&both, &allowed, near);
    return !CPU_EQUAL(&both, &allowed);
}

const char *numa_warning(const struct pool *pool, char text[NUMA_TEXT])
{
    const struct urds_path *path = pool_path(pool);
    struct device_node node;
    unsigned far = 0;
    text[0] = '\0';
    if (!path || !path->device[0] || !cpus_read_node(&node, path->device))
        return text;
    for (unsigned i = 0; i < pool->count; i++)
        far += may_run_elsewhere(pool->pids[i], &node.cpus);
    if (far)
        snprintf(text, NUMA_TEXT,
                 "%u of %u tasks %s on another NUMA node than %s, which is on node %" PRIu64
                 ": use --cpus %.300s",
                 far, pool->count, pool->setup->cpus->count ? "sit" : "may run", path->device,
                 node.number, node.list);
    return text;
}
