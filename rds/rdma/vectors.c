#include "rds/rdma/vectors.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define VENDOR_MELLANOX 0x02c9U

unsigned vector_choose(const struct vector_layout *layout, const cpu_set_t *allowed, unsigned turn)
{
    uint16_t near[CPU_SETSIZE];
    unsigned near_count = 0, next_first = 0, next_other = (unsigned)CPU_COUNT(&layout->first);

    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        unsigned vector = CPU_ISSET(cpu, &layout->first) ? next_first++ : next_other++;

        if (vector < layout->count && CPU_ISSET(cpu, allowed))
            near[near_count++] = (uint16_t)vector;
    }
    return near_count ? near[turn % near_count] : turn % max_u32(layout->count, 1);
}

/* The list is such as "0-15,32-47". */
static void add_cpu_list(cpu_set_t *cpus, char *list)
{
    while (*list >= '0' && *list <= '9') {
        size_t cpu = strtoul(list, &list, 10);
        size_t last = *list == '-' ? strtoul(list + 1, &list, 10) : cpu;

        for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
        list += *list == ',';
    }
}

static void read_local_cpus(const struct ibv_device *device, cpu_set_t *cpus)
{
    char path[PATH_MAX], list[4096];

    snprintf(path, sizeof(path), "%s/device/local_cpulist", device->ibdev_path);

    FILE *file = fopen(path, "re");

    if (!file)
        return;
    if (fgets(list, sizeof(list), file))
        add_cpu_list(cpus, list);
    fclose(file);
}

unsigned vector_near_thread(const struct adapter *adapter, unsigned turn)
{
    struct vector_layout layout = {.count = (unsigned)adapter->context->num_comp_vectors};
    cpu_set_t allowed;

    if (adapter->limits.vendor_id == VENDOR_MELLANOX)
        read_local_cpus(adapter->context->device, &layout.first);
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        CPU_ZERO(&allowed);
    return vector_choose(&layout, &allowed, turn);
}
