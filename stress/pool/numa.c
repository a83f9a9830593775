#include "stress/pool/numa.h"

#include <limits.h>
#include <stdio.h>

#include "common/fabric/ports.h"
#include "stress/plan/ranges.h"

#define WORD_TEXT 4096

static bool read_word(const char *folder, const char *name, const char *leaf, char word[WORD_TEXT])
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s%s/%s", ports_sysfs(), folder, name, leaf);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = fscanf(file, "%4095s", word) == 1;
    fclose(file);
    return found;
}

static bool is_stage_done(pid_t pid, const struct ranges *near)
{
    cpu_set_t allowed;
    if (!pid || sched_getaffinity(pid, sizeof(allowed), &allowed) < 0)
        return false;
    for (size_t i = 0; i < near->count; i++)
        for (size_t cpu = near->of[i].first; cpu <= near->of[i].last; cpu++)
            CPU_CLR(cpu, &allowed);
    return CPU_COUNT(&allowed) > 0;
}

/* A device that belongs to no node has -1, and a software device has no such file. */
const char *numa_warning(const struct pool *pool, char text[NUMA_TEXT])
{
    const struct urds_path *path = pool_path(pool);
    char node[WORD_TEXT], list[WORD_TEXT];
    struct ranges near;
    unsigned far = 0;
    text[0] = '\0';
    if (!path || !path->device[0] ||
        !read_word("class/infiniband/", path->device, "device/numa_node", node) ||
        !read_word("devices/system/node/node", node, "cpulist", list) ||
        !ranges_parse(&near, list, UINT16_MAX))
        return text;
    for (unsigned i = 0; i < pool->count; i++)
        far += is_stage_done(pool->pids[i], &near);
    if (far)
        snprintf(text, NUMA_TEXT,
                 "%u of %u tasks %s on another NUMA node than %s, which is on node %.8s: use "
                 "--cpus %.300s",
                 far, pool->count, pool->setup->cpus->count ? "sit" : "may run", path->device, node,
                 list);
    return text;
}
