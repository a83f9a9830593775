#include "stress/pool/numa.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/fabric/sysfs.h"
#include "stress/plan/ranges.h"

#define CPU_LIST_TEXT 4096

static bool may_run_elsewhere(pid_t pid, const struct ranges *near)
{
    cpu_set_t allowed;
    if (!pid || sched_getaffinity(pid, sizeof(allowed), &allowed) < 0)
        return false;
    for (size_t i = 0; i < near->count; i++)
        for (size_t cpu = near->of[i].first; cpu <= near->of[i].last; cpu++)
            CPU_CLR(cpu, &allowed);
    return CPU_COUNT(&allowed) > 0;
}

/* A device that belongs to no node has the number -1, and a software device has no such file. */
const char *numa_warning(const struct pool *pool, char text[NUMA_TEXT])
{
    const struct urds_path *path = pool_path(pool);
    char list[CPU_LIST_TEXT];
    uint64_t node;
    struct ranges near;
    unsigned far = 0;
    text[0] = '\0';
    if (!path || !path->device[0] ||
        !sysfs_number(&node, "class/infiniband/%s/device/numa_node", path->device) ||
        !*sysfs_line(list, sizeof(list), "devices/system/node/node%" PRIu64 "/cpulist", node) ||
        !ranges_parse(&near, list, UINT16_MAX))
        return text;
    for (unsigned i = 0; i < pool->count; i++)
        far += may_run_elsewhere(pool->pids[i], &near);
    if (far)
        snprintf(text, NUMA_TEXT,
                 "%u of %u tasks %s on another NUMA node than %s, which is on node %" PRIu64
                 ": use "
                 "--cpus %.300s",
                 far, pool->count, pool->setup->cpus->count ? "sit" : "may run", path->device, node,
                 list);
    return text;
}
