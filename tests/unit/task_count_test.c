/* The tasks of a cluster run that is given no -t, and the warning that they were the limit. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>
#include <sys/param.h>

#include "stress/cluster/processor_limit.h"
#include "stress/cluster/subnets.h"
#include "stress/cluster/task_count.h"
#include "tests/support/cluster_rig.h"

#define NODES 4U

static struct cluster_rig rig;

/* Each node has 32 CPUs and one port of this rate. */
static struct cluster_state *open_cluster(const char *arguments, uint64_t rate_gbps)
{
    cluster_free(&rig.cluster);
    cluster_rig_open(&rig, NODES, arguments);
    for (struct cluster_node *node = rig.cluster.nodes; node < rig.cluster.nodes + NODES; node++) {
        node->ports[node->port_count++] = (struct node_port){.name = "mlx5_0:1",
                                                             .address = node->address,
                                                             .prefix = 16,
                                                             .rate_mbps = 1000 * rate_gbps};
        node->most_tasks = TASK_COUNT_MOST;
        node->cpus = 32;
    }
    subnets_choose(&rig.cluster);
    return &rig.cluster;
}

static int free_rig(void **state)
{
    (void)state;
    cluster_free(&rig.cluster);
    return 0;
}

static void the_number_follows_the_rate_and_the_load(void **state)
{
    (void)state;
    assert_int_equal(task_count_choose(open_cluster("", 25)), 0);
    assert_int_equal(task_count_choose(open_cluster("", 100)), 2);
    assert_int_equal(task_count_choose(open_cluster("", 400)), 8);
    assert_int_equal(task_count_choose(open_cluster("-v", 200)), 8);
    assert_int_equal(task_count_choose(open_cluster("-q 1k", 100)), 13);
    assert_int_equal(task_count_choose(open_cluster("-q 64", 400)), TASK_COUNT_MOST);
    assert_int_equal(task_count_choose(open_cluster("--rate 1000", 400)), 0);
    assert_int_equal(task_count_choose(open_cluster("--transport tcp", 400)), 0);
}

static void a_slow_port_does_not_lower_it_and_a_node_that_offers_less_does(void **state)
{
    struct cluster_state *cluster = open_cluster("", 400);

    (void)state;
    cluster->nodes[0].ports[0].rate_mbps = 10000;
    assert_int_equal(task_count_choose(cluster), 8);
    cluster->nodes[2].most_tasks = 3;
    assert_int_equal(task_count_choose(cluster), 3);
    cluster->nodes[3].most_tasks = 0;
    assert_int_equal(task_count_choose(cluster), 0);
    cluster->command.rank_states[3] = RANK_MISSING;
    assert_int_equal(task_count_choose(cluster), 3);
}

/* The rig's pairs move 80 Gb/s. */
static const char *warning_with_ports_of(uint64_t rate_gbps, uint64_t busy_ppm, uint64_t cpus)
{
    static char text[PROCESSOR_LIMIT_TEXT];
    struct cluster_state *cluster = open_cluster("", rate_gbps);

    cluster->nodes[1].most_tasks = MIN(cpus, TASK_COUNT_MOST);
    cluster->nodes[1].cpus = cpus;
    cluster_rig_run(&rig);
    cluster->nodes[2].busy_ppm = busy_ppm;
    return processor_limit_text(cluster, text);
}

static void a_processor_is_the_limit_only_if_it_was_busy_and_the_port_not_full(void **state)
{
    (void)state;
    assert_null(warning_with_ports_of(400, 400000, 32));
    assert_null(warning_with_ports_of(85, 970000, 32));
    assert_string_equal(
        warning_with_ports_of(400, 970000, 32),
        "a processor, not the link, was the limit: the tasks of n2 were busy 97% of "
        "the time; give more tasks than 8, with -t and --paired");
    assert_non_null(strstr(warning_with_ports_of(400, 970000, 1), "n1 may use only 1 CPU, so"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_number_follows_the_rate_and_the_load),
        cmocka_unit_test(a_slow_port_does_not_lower_it_and_a_node_that_offers_less_does),
        cmocka_unit_test(a_processor_is_the_limit_only_if_it_was_busy_and_the_port_not_full),
    };

    return cmocka_run_group_tests(tests, NULL, free_rig);
}
