/* Which completion vector an endpoint takes, on a made-up host with two NUMA nodes of 8 CPUs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <sys/stat.h>

#include "rds/rdma/vectors.h"
#include "tests/support/state.h"

static cpu_set_t cpus(size_t first, size_t last)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    for (size_t cpu = first; cpu <= last; cpu++)
        CPU_SET(cpu, &set);
    return set;
}

static unsigned choose(struct vector_layout layout, cpu_set_t allowed, unsigned turn)
{
    return vector_choose(&layout, &allowed, turn);
}

static void a_pinned_thread_gets_the_vector_of_its_cpu(void **state)
{
    (void)state;
    for (unsigned cpu = 0; cpu < 16; cpu++) {
        assert_int_equal(choose((struct vector_layout){.count = 16}, cpus(cpu, cpu), 4001), cpu);
        assert_int_equal(choose((struct vector_layout){16, cpus(8, 15)}, cpus(cpu, cpu), 4001),
                         (cpu + 8) % 16);
    }
}

static void threads_that_share_cpus_take_their_vectors_in_turn(void **state)
{
    (void)state;
    for (unsigned turn = 0; turn < 20; turn++) {
        assert_int_equal(choose((struct vector_layout){16, cpus(8, 15)}, cpus(8, 15), turn),
                         turn % 8);
        assert_int_equal(choose((struct vector_layout){.count = 4}, cpus(2, 15), turn),
                         2 + turn % 2);
        assert_int_equal(choose((struct vector_layout){.count = 4}, cpus(8, 15), turn), turn % 4);
        assert_int_equal(choose((struct vector_layout){0}, cpus(0, 15), turn), 0);
    }
}

/* The list names 5 CPUs, none of which this host has, so they take the first 5 vectors. */
static void a_mellanox_device_serves_the_cpus_that_sysfs_calls_local_first(void **state)
{
    struct ibv_device device = {0};
    struct ibv_context context = {.device = &device, .num_comp_vectors = CPU_SETSIZE};
    struct adapter adapter = {.context = &context};
    char path[PATH_MAX];
    unsigned plain = vector_near_thread(&adapter, 0);

    (void)state;
    snprintf(device.ibdev_path, sizeof(device.ibdev_path), "%s", sample_root_make());
    snprintf(path, sizeof(path), "%s/device", device.ibdev_path);
    assert_int_equal(mkdir(path, 0700), 0);
    snprintf(path, sizeof(path), "%s/device/local_cpulist", device.ibdev_path);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("1010-1012,1014,1023-4000\n", file);
    fclose(file);
    assert_int_equal(vector_near_thread(&adapter, 0), plain);
    adapter.limits.vendor_id = 0x02c9;
    assert_int_equal(vector_near_thread(&adapter, 0), plain + 5);
    sample_root_remove();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pinned_thread_gets_the_vector_of_its_cpu),
        cmocka_unit_test(threads_that_share_cpus_take_their_vectors_in_turn),
        cmocka_unit_test(a_mellanox_device_serves_the_cpus_that_sysfs_calls_local_first),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
