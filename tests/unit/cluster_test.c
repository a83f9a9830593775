/* The schedule, the subnets, the outliers and the blame of a cluster run, on made-up fabrics. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/base/clock.h"
#include "stress/cluster/subnets.h"
#include "stress/task/payload.h"
#include "tests/support/cluster_rig.h"

typedef void fabric_of(struct cluster_rig *rig, size_t from, size_t to, struct pair_test *test);

static struct cluster_rig rig;
static uint64_t dice;
static bool first_release; /* the ranks are of it, so the run has no follow-ups */

static int free_rig(void **state)
{
    (void)state;
    cluster_free(&rig.cluster);
    memset(&rig, 0, sizeof(rig));
    return 0;
}

static void prepare(size_t nodes, const char *arguments, fabric_of *fabric)
{
    free_rig(NULL);
    cluster_rig_open(&rig, nodes, arguments);
    rig.fabric = fabric;
    rig.first_release = first_release;
}

/* suspects is such as " n1 n3". reason is part of the first reason, or NULL for a pass. */
static void assert_verdict(const char *suspects, uint32_t reasons, const char *reason)
{
    char found[256] = "";
    for (size_t rank = 0; rank < rig.cluster.hosts.count && strlen(found) < 200; rank++)
        if (rig.cluster.nodes[rank].suspect)
            sprintf(strchr(found, '\0'), " n%zu", rank);
    assert_string_equal(found, suspects);
    if (rig.cluster.verdict.count != reasons ||
        (reason && !strstr(rig.cluster.verdict.reasons[0], reason)))
        fail_msg("%u reasons, the first: %s", rig.cluster.verdict.count,
                 rig.cluster.verdict.reasons[0]);
}

static void run(size_t nodes, const char *arguments, fabric_of *fabric)
{
    prepare(nodes, arguments, fabric);
    cluster_rig_run(&rig);
}

static void check_pairs_schedule(size_t count)
{
    size_t rounds = schedule_rounds(PATTERN_PAIRS, count);
    assert_int_equal(rounds, count % 2 ? count : count - 1);
    for (size_t from = 0; from < count; from++) {
        bool busy[CLUSTER_MAX_NODES] = {0};
        for (size_t to = 0; to < count; to++) {
            size_t round = schedule_round_of(PATTERN_PAIRS, count, from, to);
            assert_true(round == schedule_round_of(PATTERN_PAIRS, count, to, from));
            assert_true(from == to ? round == SCHEDULE_NEVER : round < rounds && !busy[round]);
            if (from != to)
                busy[round] = true;
        }
    }
}

static void pairs_meet_once_and_no_node_twice_in_a_round(void **state)
{
    (void)state;
    for (size_t count = 2; count <= 40; count++)
        check_pairs_schedule(count);
    check_pairs_schedule(1023);
    check_pairs_schedule(1024);
}

static void partners_are_the_pairs_of_their_round(void **state)
{
    (void)state;
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        for (size_t count = 2; pattern_pairs_off(pattern) && count <= 40; count++) {
            size_t meetings = 0;
            for (size_t pair = 0; pair < count * count; pair++) {
                size_t round = schedule_round_of(pattern, count, pair / count, pair % count);
                meetings += round != SCHEDULE_NEVER;
                assert_true(round == SCHEDULE_NEVER ||
                            schedule_partner(pattern, count, round, pair / count) == pair % count);
            }
            for (size_t turn = 0; turn < count * schedule_rounds(pattern, count); turn++)
                meetings -=
                    schedule_partner(pattern, count, turn / count, turn % count) != SCHEDULE_NEVER;
            assert_int_equal(meetings, 0);
        }
    }
}

static void no_pattern_leaves_a_node_out(void **state)
{
    (void)state;
    for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
        for (size_t count = 2; count <= 9; count++) {
            char arguments[64];
            sprintf(arguments, "--pattern %s", pattern_name(pattern));
            run(count, arguments, NULL);
            assert_verdict("", 0, NULL);
            assert_int_equal(rig.rounds - rig.retests, schedule_rounds(pattern, count));
            assert_true(!rig.retests || pattern == PATTERN_ONE_TO_ALL ||
                        pattern == PATTERN_ALL_TO_ONE);
            for (size_t rank = 0; rank < count; rank++)
                assert_true(counts_progress(&rig.cluster.nodes[rank].totals.counts) > 0);
        }
    }
}

static void n2_is_slow(struct cluster_rig *on, size_t from, size_t to, struct pair_test *test)
{
    (void)on;
    test->rtt_us *= from == 2 || to == 2 ? 2.2F : 1;
}

static void n2_is_narrow(struct cluster_rig *on, size_t from, size_t to, struct pair_test *test)
{
    (void)on, (void)from;
    test->bytes_per_s *= to == 2 ? 0.92F : 1;
}

static void a_node_just_past_a_limit_is_blamed_alone(void **state)
{
    (void)state;
    for (size_t count = 3; count <= 8; count++) {
        run(count, "", n2_is_slow);
        assert_verdict(" n2", 1, "4.40 us, where good pairs have 2.00 us and the limit is 4.20 us");
        assert_true(!first_release || rig.retests == 2 * (count == 3 ? 3 : count - 1));
        run(count, "", n2_is_narrow);
        assert_verdict(" n2", 1,
                       "9200 MB/s, where good pairs have 10000 MB/s and the limit is 9300");
    }
}

static void the_limits_are_options(void **state)
{
    (void)state;
    run(4, "--outlier-latency 2.3", n2_is_slow);
    assert_verdict("", 0, NULL);
    run(4, "--outlier-bandwidth 91%", n2_is_narrow);
    assert_verdict("", 0, NULL);
    run(4, "--retests 0", n2_is_slow);
    assert_verdict(" n2", 1, "4.40 us");
    assert_int_equal(rig.retests, 0);
}

static void other_patterns_blame_as_far_as_they_can_tell(void **state)
{
    (void)state;
    run(6, "--pattern ring", n2_is_slow);
    assert_verdict(" n2", 1, "n2 had slow round trips");
    run(6, "--pattern all-to-one", n2_is_slow);
    assert_verdict(" n2", 1, "n2 had slow round trips");
    run(6, "--pattern one-to-one", n2_is_slow);
    assert_verdict(first_release ? "" : " n2", 1,
                   first_release ? "nothing tells whether either node or the path" : "n2 had slow");
}

static void
capped_bandwidth_is_judged_only_with_follow_ups_and_shared_bandwidth_loosely(void **state)
{
    (void)state;
    run(4, "--rate 1000", n2_is_narrow);
    assert_verdict(first_release ? "" : " n2", !first_release, NULL);
    run(4, "--pattern all-to-all", n2_is_narrow);
    assert_verdict("", 0, NULL);
}

static void two_are_slow(struct cluster_rig *on, size_t from, size_t to, struct pair_test *test)
{
    n2_is_slow(on, from, to, test);
    test->rtt_us *= from == 0 || to == 0 ? 5 : 1;
}

static void one_path_is_slow(struct cluster_rig *on, size_t from, size_t to, struct pair_test *test)
{
    (void)on;
    test->rtt_us *= from == 1 && to == 3 ? 5 : 1;
}

static void every_pair_fails(struct cluster_rig *on, size_t from, size_t to, struct pair_test *test)
{
    (void)on, (void)from, (void)to;
    test->failure = FAILURE_STALL;
}

static void blame_goes_to_nodes_only_where_they_explain_the_pairs(void **state)
{
    (void)state;
    run(4, "", two_are_slow);
    assert_verdict(" n0 n2", 2, "n0 had slow round trips");
    run(6, "", one_path_is_slow);
    assert_verdict("", 1, "both do well with others, so check the path");
    run(3, "", every_pair_fails);
    assert_verdict("", 1, "at least 3 pairs had no contact");
}

static void n2_is_slow_at_first(struct cluster_rig *on, size_t from, size_t to,
                                struct pair_test *test)
{
    if (!on->cluster.command.retest)
        n2_is_slow(on, from, to, test);
}

static void a_good_retest_clears_an_outlier(void **state)
{
    (void)state;
    run(8, "", n2_is_slow_at_first);
    assert_verdict("", 0, NULL);
    assert_true(rig.retests > 0);
}

static void n2_is_erratic(struct cluster_rig *on, size_t from, size_t to, struct pair_test *test)
{
    static const float shares[] = {0.5F, 0.3F, 0.4F};
    if (from == 2 || to == 2)
        test->bytes_per_s *=
            shares[(first_release ? cluster_make_pair(&on->cluster, 0, from, to)->tests
                                  : on->rounds) %
                   3];
}

static void an_erratic_node_does_not_widen_its_own_limit(void **state)
{
    (void)state;
    for (size_t count = 3; count <= 5; count++) {
        run(count, "", n2_is_erratic);
        assert_verdict(" n2", 1, "n2 had ");
        run(count, "--pattern ring", n2_is_erratic);
        assert_verdict(" n2", 1, "n2 had ");
    }
}

static void n2_is_narrow_at_first(struct cluster_rig *on, size_t from, size_t to,
                                  struct pair_test *test)
{
    test->bytes_per_s *= !on->cluster.command.retest && (from == 2 || to == 2) ? 0.1F : 1;
}

static void a_brief_retest_does_not_clear_a_whole_soak(void **state)
{
    (void)state;
    run(6, "--pattern ring --duration 48h", n2_is_narrow_at_first);
    assert_verdict(" n2", 1, "1000 MB/s");
}

static void n2_is_slow_for_a_lap(struct cluster_rig *on, size_t from, size_t to,
                                 struct pair_test *test)
{
    if (on->cluster.command.lap == 5)
        n2_is_slow(on, from, to, test);
}

static void a_soak_remembers_a_node_that_was_slow_for_a_while(void **state)
{
    (void)state;
    run(4, "--duration 1m", n2_is_slow_for_a_lap);
    assert_verdict(" n2", 1, "4.40 us");
    assert_in_range(rig.now_s, 60, 70);
}

/* Each test loses up to 30% of its bandwidth, and takes up to three times as long. */
static void noisy(struct cluster_rig *on, size_t from, size_t to, struct pair_test *test)
{
    (void)on, (void)from, (void)to;
    dice = seed_mix(dice, 1);
    test->bytes_per_s *= (float)(1 - 0.3 * (double)(dice >> 48) / 65536);
    test->rtt_us *= (float)(1 + 2 * (double)(dice >> 32 & 0xffff) / 65536);
}

static void noisy_and_n2_far_off(struct cluster_rig *on, size_t from, size_t to,
                                 struct pair_test *test)
{
    noisy(on, from, to, test);
    test->bytes_per_s *= from == 2 || to == 2 ? 0.25F : 1;
}

static void noise_names_nobody_and_hides_no_bad_node(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        dice = seed;
        run(4 + seed % 13, "", noisy);
        assert_verdict("", 0, NULL);
        run(4 + seed % 13, "", noisy_and_n2_far_off);
        assert_verdict(" n2", 1, "n2 had ");
    }
}

static void n2_is_slow_until_a_signal(struct cluster_rig *on, size_t from, size_t to,
                                      struct pair_test *test)
{
    n2_is_slow(on, from, to, test);
    on->cluster.nodes[1].progress.interrupted = on->rounds == 2 + (size_t)first_release;
}

static void an_outlier_that_a_signal_leaves_unconfirmed_is_no_pass(void **state)
{
    (void)state;
    run(4, "", n2_is_slow_until_a_signal);
    assert_verdict("", 2 - first_release,
                   "a signal ended the run before the pairs that are past a limit");
}

/* The port has the address 10.SUBNET.0.HOST/24, or none if subnet is 0. */
static void give_port(size_t rank, const char *name, unsigned subnet, size_t host)
{
    char text[32];
    struct cluster_node *node = &rig.cluster.nodes[rank];
    struct node_port *port = &node->ports[node->port_count++];
    snprintf(port->name, sizeof(port->name), "%s", name);
    sprintf(text, "10.%u.0.%zu", subnet, host);
    if (subnet)
        urds_addr_resolve(&port->address, text, 0);
    port->prefix = 120;
}

static void run_with_ports(const char *arguments)
{
    prepare(3, arguments, NULL);
    for (size_t rank = 0; rank < 3; rank++) {
        give_port(rank, "mlx5_0:1", 1, 1 + rank);
        give_port(rank, "mlx5_0:2", 1, 101 + rank);
        give_port(rank, "mlx5_1:1", rank ? 2 : 0, 1 + rank);
    }
    cluster_rig_run(&rig);
}

static void all_ports_takes_each_port_that_shares_a_subnet(void **state)
{
    (void)state;
    const char *names[MAX_NODE_PORTS];
    run_with_ports("--all-ports");
    assert_verdict(" n0", 1, "n0 has no address on 10.2.0.0/24, as most nodes do");
    assert_int_equal(rig.cluster.subnet_count, 3);
    assert_string_equal(rig.cluster.subnets[1].name, "10.1.0.0/24#2");
    assert_int_equal(rig.rounds, 3 + 3 + 1);
    assert_int_equal(subnets_untested(&rig.cluster, 1, names), 0);
    assert_int_equal(subnets_untested(&rig.cluster, 0, names), 1);
    assert_string_equal(names[0], "mlx5_1:1");
    run(3, "--all-ports", NULL);
    assert_verdict("", 2, "no two nodes have an RDMA port");
}

static void names_on_a_management_network_lead_to_an_rdma_subnet(void **state)
{
    (void)state;
    const char *names[MAX_NODE_PORTS];
    run_with_ports("");
    assert_verdict("", 0, NULL);
    assert_string_equal(rig.cluster.subnets[0].name, "10.1.0.0/24");
    assert_int_equal(subnets_untested(&rig.cluster, 2, names), 2);
    run_with_ports("--device mlx5_1");
    assert_verdict(" n0", 1,
                   "n0 was not tested: it has no RDMA port with an address on 10.2.0.0/24");
    run_with_ports("--transport tcp");
    assert_string_equal(rig.cluster.subnets[0].name, "");
    assert_int_equal(subnets_untested(&rig.cluster, 2, names), 3);
}

static void many_missing_nodes_share_a_sentence(void **state)
{
    (void)state;
    prepare(30, "", NULL);
    for (size_t rank = 10; rank < 30; rank++)
        rig.cluster.command.rank_states[rank] = RANK_MISSING;
    cluster_rig_run(&rig);
    assert_int_equal(rig.rounds - rig.retests, 9);
    assert_int_equal(rig.cluster.verdict.count, 6);
    assert_non_null(strstr(rig.cluster.verdict.reasons[5], "only 10 of the 30 nodes"));
    assert_non_null(strstr(rig.cluster.verdict.reasons[4], "16 more never appeared: n14 n15"));
    assert_non_null(strstr(rig.cluster.verdict.reasons[4], " n29"));
}

static double processor_seconds(void)
{
    return (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_S;
}

/* A sanitizer multiplies both time and memory, so there a smaller cluster is only checked. */
static void a_cluster_of_1024_is_judged_in_10_s_and_1_gib(void **state)
{
    (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    const size_t nodes = 128;
#else
    const size_t nodes = first_release ? 128 : 1024;
#endif
    struct rusage usage;
    double start = processor_seconds();
    run(nodes, "", n2_is_slow);
    assert_verdict(" n2", 1, "n2 had ");
    assert_int_equal(rig.rounds - rig.retests, nodes - 1);
    getrusage(RUSAGE_SELF, &usage);
    print_message("%zu nodes: %.1f s, %ld MiB\n", nodes, processor_seconds() - start,
                  usage.ru_maxrss >> 10);
    assert_true(nodes < 1024 || (processor_seconds() - start < 10 && usage.ru_maxrss < 1 << 20));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs_meet_once_and_no_node_twice_in_a_round),
        cmocka_unit_test(partners_are_the_pairs_of_their_round),
        cmocka_unit_test(no_pattern_leaves_a_node_out),
        cmocka_unit_test(a_node_just_past_a_limit_is_blamed_alone),
        cmocka_unit_test(the_limits_are_options),
        cmocka_unit_test(other_patterns_blame_as_far_as_they_can_tell),
        cmocka_unit_test(
            capped_bandwidth_is_judged_only_with_follow_ups_and_shared_bandwidth_loosely),
        cmocka_unit_test(blame_goes_to_nodes_only_where_they_explain_the_pairs),
        cmocka_unit_test(a_good_retest_clears_an_outlier),
        cmocka_unit_test(an_erratic_node_does_not_widen_its_own_limit),
        cmocka_unit_test(a_brief_retest_does_not_clear_a_whole_soak),
        cmocka_unit_test(a_soak_remembers_a_node_that_was_slow_for_a_while),
        cmocka_unit_test(noise_names_nobody_and_hides_no_bad_node),
        cmocka_unit_test(an_outlier_that_a_signal_leaves_unconfirmed_is_no_pass),
        cmocka_unit_test(all_ports_takes_each_port_that_shares_a_subnet),
        cmocka_unit_test(names_on_a_management_network_lead_to_an_rdma_subnet),
        cmocka_unit_test(many_missing_nodes_share_a_sentence),
        cmocka_unit_test(a_cluster_of_1024_is_judged_in_10_s_and_1_gib),
    };
    int failures = cmocka_run_group_tests_name("with follow-ups", tests, NULL, free_rig);
    first_release = true;
    return failures + cmocka_run_group_tests_name("as the first release", tests, NULL, free_rig);
}
