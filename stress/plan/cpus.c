#include "stress/plan/cpus.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/fabric/sysfs.h"
#include "stress/plan/ranges.h"

bool cpus_pin(size_t cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return sched_setaffinity(0, sizeof(only), &only) == 0;
}

/* Finds out by trying. An isolated CPU is missing from this process's affinity, and yet is the best
 * one to use. */
static bool can_run_on(size_t cpu)
{
    cpu_set_t before;
    return sched_getaffinity(0, sizeof(before), &before) == 0 && cpus_pin(cpu) &&
           sched_setaffinity(0, sizeof(before), &before) == 0;
}

static bool add_cpu(struct cpus *cpus, size_t cpu, struct verdict *why)
{
    if (cpus->count == CPU_SETSIZE) {
        verdict_fail(why, "--cpus takes at most %d CPUs", CPU_SETSIZE);
        return false;
    }
    if (!can_run_on(cpu)) {
        verdict_fail(
            why,
            "--cpus: CPU %zu is absent, offline or outside this process's cpuset; lscpu lists "
            "the host's CPUs",
            cpu);
        return false;
    }
    cpus->of[cpus->count++] = (uint16_t)cpu;
    return true;
}

bool cpus_parse(struct cpus *cpus, const char *text, struct verdict *why)
{
    struct ranges ranges;
    if (!ranges_parse(&ranges, text, CPU_SETSIZE - 1)) {
        verdict_fail(
            why,
            "invalid list '%s': --cpus takes numbers up to %d and rising ranges, such as 0,2,8-11",
            text, CPU_SETSIZE - 1);
        return false;
    }
    for (size_t i = 0; i < ranges.count; i++)
        for (size_t cpu = ranges.of[i].first; cpu <= ranges.of[i].last; cpu++)
            if (!add_cpu(cpus, cpu, why))
                return false;
    return true;
}

struct cpus cpus_share(const struct cpus *cpus, unsigned side)
{
    struct cpus share = {.count = cpus->count};
    for (unsigned task = 0; task < cpus->count; task++)
        share.of[task] = cpus->of[(2 * task + side) % cpus->count];
    return share;
}

struct cpus cpus_from(const struct cpus *cpus, size_t first)
{
    struct cpus turned = {.count = cpus->count};
    for (unsigned task = 0; task < cpus->count; task++)
        turned.of[task] = cpus->of[(first + task) % cpus->count];
    return turned;
}

bool cpus_pin_task(const struct cpus *cpus, unsigned task)
{
    return !cpus->count || cpus_pin(cpus->of[task % cpus->count]);
}

unsigned cpus_available(const struct cpus *cpus)
{
    cpu_set_t allowed;
    if (cpus->count)
        return cpus->count;
    return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

/* A device that belongs to no node has the number -1, and a software device has no such file. */
bool cpus_read_node(struct device_node *node, const char *device)
{
    struct ranges ranges;
    if (!sysfs_number(&node->number, "class/infiniband/%s/device/numa_node", device) ||
        !*sysfs_line(node->list, sizeof(node->list), "devices/system/node/node%" PRIu64 "/cpulist",
                     node->number) ||
        !ranges_parse(&ranges, node->list, UINT16_MAX))
        return false;
    CPU_ZERO(&node->cpus);
    for (size_t i = 0; i < ranges.count; i++)
        for (size_t cpu = ranges.of[i].first; cpu <= MIN(ranges.of[i].last, CPU_SETSIZE - 1); cpu++)
            CPU_SET(cpu, &node->cpus);
    return true;
}

void cpus_keep_near(const char *device, unsigned tasks)
{
    struct device_node node;
    cpu_set_t allowed;
    if (!cpus_read_node(&node, device) || sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
        return;
    CPU_AND(&allowed, &allowed, &node.cpus);
    if ((unsigned)CPU_COUNT(&allowed) >= tasks)
        sched_setaffinity(0, sizeof(allowed), &allowed);
}
