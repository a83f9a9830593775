/* What the real scheduler and diagnosis conclude, on small made-up fabrics with one thing wrong. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <string.h>

#include "tests/support/fabric_model.h"

static struct cluster_rig rig;
static struct fabric_model model;

static int free_rig(void **state)
{
    (void)state;
    cluster_free(&rig.cluster);
    memset(&rig, 0, sizeof(rig));
    return 0;
}

/* With one switch, the hosts in order, and no fault. */
static void prepare(size_t nodes, const char *arguments)
{
    free_rig(NULL);
    model_init(&model, nodes, 1);
    model.leaf_size = model.uplinks = model.pod_size = nodes;
    model.hashed_routes = model.drops_when_congested = false;
    model.acks_queue = true;
    model.switch_us = 0.5;
    model.slow_host_chance = 0;
    for (size_t rank = 0; rank < nodes; rank++)
        model.places[rank] = (uint16_t)rank;
    cluster_rig_open(&rig, nodes, arguments);
    model_attach(&model, &rig);
}

static void plant(enum planted_kind kind, size_t node, double size, double from_s, double until_s)
{
    model.faults[model.fault_count++] =
        (struct planted_fault){kind, node, .size = size, .when = {from_s, until_s}};
}

static double run_s(double wall_s)
{
    return wall_s - (double)rig.cluster.command.run_id / NS_PER_S;
}

/* Runs the cluster. Its findings must be such as "port lossy n2; node busy (note) n3". */
static const struct finding *assert_findings(const char *expected)
{
    char text[512] = "";
    bool fails = false;
    cluster_rig_run(&rig);
    const struct findings *findings = &rig.cluster.findings;
    for (const struct finding *each = findings->of; each < findings->of + findings->count; each++) {
        sprintf(strchr(text, 0), "%s%s %s%s", text[0] ? "; " : "", finding_kind_name(each->kind),
                fault_name(each->fault), each->fails ? "" : " (note)");
        for (size_t i = 0; i < each->host_count && strlen(text) < 200; i++)
            sprintf(strchr(text, 0), "%s %s",
                    i && each->groups && each->groups[i] != each->groups[i - 1] ? " /" : "",
                    each->hosts[i]);
        fails |= each->fails;
    }
    assert_string_equal(text, expected);
    assert_int_equal(verdict_passed(&rig.cluster.verdict), !fails);
    return findings->of;
}

static void a_fault_that_begins_late_is_dated_in_every_pattern_and_under_a_rate(void **state)
{
    (void)state;
    char arguments[96];
    for (unsigned i = 0; i < 2 * PATTERNS; i++) {
        sprintf(arguments, "--pattern %s --duration 10m%s", pattern_name(i / 2),
                i % 2 ? " --rate 1000" : "");
        prepare(8, arguments);
        plant(PLANTED_BANDWIDTH, 5, 0.02, 200, 400);
        const struct finding *found =
            assert_findings(i % 2 ? "node latency n5" : "node bandwidth n5");
        assert_in_range(run_s(found->first_s), 194, 207);
        assert_in_range(run_s(found->last_s), 394, 407);
    }
}

static void the_hub_of_a_pattern_is_compared_with_other_nodes(void **state)
{
    (void)state;
    prepare(6, "--pattern one-to-all");
    plant(PLANTED_BANDWIDTH, 0, 0.5, 0, INFINITY);
    assert_findings("node bandwidth n0");
    prepare(6, "--pattern all-to-one");
    plant(PLANTED_LATENCY, 0, 3, 0, INFINITY);
    assert_findings("node latency n0");
}

static void a_fault_in_one_direction_names_the_port(void **state)
{
    (void)state;
    for (enum direction direction = DIRECTION_SEND; direction <= DIRECTION_RECEIVE; direction++) {
        prepare(5, "");
        plant(PLANTED_BANDWIDTH, 2, 0.5, 0, INFINITY);
        model.faults[0].direction = direction;
        assert_int_equal(assert_findings("port bandwidth n2")->direction, direction);
        prepare(5, "");
        plant(PLANTED_LOSS, 2, 0.02, 0, INFINITY);
        model.faults[0].direction = direction;
        assert_int_equal(assert_findings("port lossy n2")->direction, direction);
    }
}

/* Node 2 answers 16 requests a second, and its probes wait behind each other. */
static void one_port_is_narrow(struct cluster_rig *on, size_t from, size_t to,
                               struct pair_test *test)
{
    bool is_narrow = from == 2 || to == 2;
    (void)on;
    test->rtt_us = is_narrow ? 1200 : 40;
    test->bytes_per_s = is_narrow ? 250e3F : 2500e3F;
    test->answers = is_narrow ? 16 : 160;
}

static void a_narrow_port_is_named_for_its_bandwidth_though_its_probes_queue(void **state)
{
    (void)state;
    prepare(5, "");
    rig.fabric = one_port_is_narrow;
    assert_findings("node bandwidth n2");
}

static void all_lose_a_little(struct cluster_rig *on, size_t from, size_t to,
                              struct pair_test *test)
{
    (void)on, (void)from, (void)to;
    test->lost = 0.005F * test->packets;
}

static void max_loss_is_the_limit_for_a_node_and_for_the_whole_fabric(void **state)
{
    (void)state;
    prepare(5, "--max-loss 0.2");
    plant(PLANTED_LOSS, 2, 0.0012, 0, INFINITY);
    assert_findings("");
    prepare(5, "");
    plant(PLANTED_LOSS, 2, 0.0012, 0, INFINITY);
    assert_findings("node lossy n2");
    prepare(5, "");
    rig.fabric = all_lose_a_little;
    assert_findings("");
    prepare(5, "--max-loss 0.2");
    rig.fabric = all_lose_a_little;
    assert_findings("fabric lossy");
}

static void contention_is_no_fault_and_a_slow_uplink_is_no_node(void **state)
{
    (void)state;
    prepare(6, "");
    model.leaf_size = 3;
    model.uplinks = 1;
    assert_findings("");
    assert_true(rig.retests > 0);
    prepare(6, "");
    model.leaf_size = 3;
    model.uplinks = 1;
    plant(PLANTED_UPLINK, 0, 0.3, 0, INFINITY);
    assert_findings("group bandwidth n0 n1 n2 / n3 n4 n5");
}

static void a_dead_node_slows_a_run_by_less_than_half(void **state)
{
    (void)state;
    for (size_t nodes = 8; nodes <= 64; nodes *= 2) {
        prepare(nodes, "");
        assert_findings("");
        double healthy_s = rig.now_s;
        prepare(nodes, "");
        plant(PLANTED_DEAD, 4, 0, 0, INFINITY);
        assert_findings("node unreachable n4");
        assert_int_equal(rig.cluster.verdict.count, 1);
        assert_true(rig.now_s < 1.5 * healthy_s);
    }
}

/* With an odd number of nodes, one of them rests in each round. */
static void an_outage_is_seen_and_timed_whenever_it_begins(void **state)
{
    (void)state;
    for (unsigned tenth = 0; tenth < 80; tenth++) {
        double from_s = 10 + tenth / 10.0;
        prepare(5, tenth % 2 ? "--duration 40 --max-outage 2"
                             : "--duration 40 --max-outage 2 --pattern ring");
        plant(PLANTED_OUTAGE, 3, 0, from_s, from_s + 7);
        const struct finding *found = assert_findings("node outage n3");
        assert_true(fabs(run_s(found->first_s) - from_s) < 0.5);
        assert_true(fabs(found->last_s - found->first_s - 7) < 1);
    }
}

static void an_outage_within_the_limit_passes_and_its_pairs_are_made_up(void **state)
{
    (void)state;
    prepare(12, "");
    plant(PLANTED_OUTAGE, 3, 0, 0, 7);
    assert_findings("node outage (note) n3");
    assert_int_equal(rig.cluster.matrix.count, 12 * 11);
}

static struct time_span cut_in_two(struct cluster_rig *on, size_t a, size_t b)
{
    (void)on;
    return (struct time_span){0, (a % 3 == 0) != (b % 3 == 0) ? INFINITY : 0};
}

static struct time_span one_path_is_dead(struct cluster_rig *on, size_t a, size_t b)
{
    (void)on;
    return (struct time_span){0, a + b == 5 && a * b == 4 ? INFINITY : 0};
}

static struct time_span all_is_dead(struct cluster_rig *on, size_t a, size_t b)
{
    (void)on, (void)a, (void)b;
    return (struct time_span){0, INFINITY};
}

static void lost_contact_is_blamed_on_a_group_a_path_or_the_fabric(void **state)
{
    (void)state;
    prepare(8, "");
    rig.outage = cut_in_two;
    assert_findings("group unreachable n0 n3 n6 / n1 n2 n4 n5 n7");
    prepare(8, "");
    rig.outage = one_path_is_dead;
    assert_findings("pair unreachable n1 n4");
    prepare(100, "");
    rig.outage = all_is_dead;
    assert_findings("fabric unreachable");
    assert_true(rig.now_s < 30);
    prepare(2, "");
    rig.outage = all_is_dead;
    assert_findings("pair unreachable n0 n1");
}

static void a_small_mtu_is_named_within_seconds(void **state)
{
    (void)state;
    prepare(4, "--max-outage 60");
    plant(PLANTED_MTU, 1, 0, 0, INFINITY);
    assert_findings("node mtu n1");
    assert_true(rig.now_s < 15);
}

static void a_host_that_waits_for_a_processor_is_only_noted(void **state)
{
    (void)state;
    prepare(6, "");
    model.slow_hosts[2] = (struct slow_host){INFINITY, 0.4, .shows = true};
    assert_findings("node busy (note) n2");
    prepare(6, "");
    model.slow_hosts[2] = (struct slow_host){INFINITY, 0.4, .shows = false};
    cluster_rig_run(&rig);
    assert_true(rig.cluster.nodes[2].suspect);
}

static void two_ports_are_slower(struct cluster_rig *on, size_t from, size_t to,
                                 struct pair_test *test)
{
    (void)on;
    test->bytes_per_s *= from < 2 || to < 2 ? 0.5F : 1;
}

static void give_ports(unsigned slow_ones)
{
    for (size_t rank = 0; rank < rig.cluster.hosts.count; rank++) {
        struct cluster_node *node = &rig.cluster.nodes[rank];
        node->ports[node->port_count++] = (struct node_port){
            "mlx5_0:1", node->address, 112, .rate_mbps = rank < slow_ones ? 100000 : 200000};
    }
}

/* Whether the slower ports are a fault in themselves is judged from what they report. */
static void ports_are_compared_with_others_of_their_rate(void **state)
{
    (void)state;
    for (unsigned slow_ones = 0; slow_ones <= 2; slow_ones += 2) {
        prepare(8, "");
        rig.fabric = two_ports_are_slower;
        give_ports(slow_ones);
        cluster_rig_run(&rig);
        assert_int_equal(rig.cluster.evidence.count > 0, !slow_ones);
    }
}

static void a_long_load_keeps_its_links_while_all_is_well(void **state)
{
    (void)state;
    prepare(6, "--pattern all-to-all --duration 1h");
    rig.fabric = NULL;
    assert_findings("");
    assert_int_equal(rig.restarts, 1);
    assert_true(rig.rounds > 600);
}

static void faults_that_last_for_hours_take_no_more_memory(void **state)
{
    (void)state;
    prepare(12, "--duration 8h");
    plant(PLANTED_FLAPPING, 2, 0.1, 0, INFINITY);
    plant(PLANTED_DEAD, 7, 0, 100, INFINITY);
    cluster_rig_run(&rig);
    assert_true(rig.cluster.nodes[2].suspect && rig.cluster.nodes[7].suspect);
    assert_true(rig.cluster.evidence.count < 100);
}

static void a_new_leader_goes_on_with_the_evidence_and_the_matrix(void **state)
{
    (void)state;
    for (unsigned second = 1; second < 40; second++) {
        prepare(10, "");
        plant(PLANTED_DEAD, 4, 0, 0, INFINITY);
        plant(PLANTED_PAIR, 1, 0.3, 0, INFINITY);
        model.faults[1].peer = 8;
        rig.new_leader_s = second;
        assert_findings("node unreachable n4; pair bandwidth n1 n8");
    }
}

static void a_glaring_fault_counts_even_if_it_ends_before_its_inquiry(void **state)
{
    (void)state;
    for (unsigned from_s = 2; from_s < 12; from_s++) {
        prepare(5, "--duration 45");
        plant(PLANTED_BANDWIDTH, 3, 0.2, from_s, from_s + 18);
        cluster_rig_run(&rig);
        assert_int_equal(rig.cluster.findings.count, 1);
        assert_true(rig.cluster.nodes[3].suspect);
        prepare(5, "--duration 45");
        plant(PLANTED_BANDWIDTH, 3, 0.2, from_s, from_s + 5);
        assert_findings("");
    }
}

/* As where a switch port with a small MTU lets some large packets through. */
static void loads_of_one_node_mostly_fail(struct cluster_rig *on, size_t from, size_t to,
                                          struct pair_test *test)
{
    enum round_kind kind = on->cluster.command.follow_up.kind;
    if ((from != 1 && to != 1) || kind == ROUND_OF_CHECK)
        return;
    if (kind == ROUND_OF_PATTERN && !on->cluster.command.round)
        test->bytes_per_s /= 100;
    else
        test->failure = FAILURE_ONLY_SMALL;
}

static void retests_that_get_no_answer_are_soon_given_up(void **state)
{
    (void)state;
    prepare(4, "");
    rig.fabric = loads_of_one_node_mostly_fail;
    cluster_rig_run(&rig);
    assert_false(verdict_passed(&rig.cluster.verdict));
    assert_in_range(rig.rounds, 3, 20);
}

static struct time_span slow_spell;

static void all_are_slow_for_a_spell(struct cluster_rig *on, size_t from, size_t to,
                                     struct pair_test *test)
{
    (void)from, (void)to;
    if (on->now_s >= slow_spell.from_s && on->now_s < slow_spell.until_s)
        test->bytes_per_s /= 50;
}

static void prepare_gated_soak(size_t nodes, enum pattern pattern)
{
    char arguments[96];
    sprintf(arguments, "--pattern %s --duration 1h --min-bandwidth 40Gb/s", pattern_name(pattern));
    prepare(nodes, arguments);
}

/* The link of n0 and n1 comes up only in the rounds that wait long for it. Whenever it fails in a
 * follow-up, n3 is away until then, so that the run waits and makes the pair up again. */
static struct time_span slow_dial(struct cluster_rig *unused, size_t a, size_t b)
{
    static struct time_span away;
    const struct follow_up_command *round = &rig.cluster.command.follow_up;
    (void)unused;
    assert_in_range(rig.rounds, 0, 2000);
    if (a == 3 || b == 3)
        return away;
    if (a + b != 1)
        return (struct time_span){0};
    if (round->link_timeout_ns >= 60 * NS_PER_S)
        return away = (struct time_span){0};
    if (round->kind == ROUND_OF_LISTED_PAIRS && rig.now_s > away.until_s)
        away = (struct time_span){rig.now_s, rig.now_s + 500};
    return (struct time_span){rig.now_s, rig.now_s + 5};
}

static void make_up_rounds_and_reviews_do_not_take_turns_for_ever(void **state)
{
    (void)state;
    prepare(4, "--max-outage 600");
    plant(PLANTED_PAIR, 0, 0.5, 0, INFINITY);
    model.faults[0].peer = 1;
    rig.outage = slow_dial;
    cluster_rig_run(&rig);
    assert_false(verdict_passed(&rig.cluster.verdict));
}

static void min_bandwidth_holds_throughout_a_soak(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 2 * PATTERNS; i++) {
        prepare_gated_soak(i % 2 ? 7 : 2, i / 2);
        rig.fabric = all_are_slow_for_a_spell;
        slow_spell = (struct time_span){600, 900};
        const struct finding *found = assert_findings("fabric bandwidth");
        assert_in_range(run_s(found->first_s), 594, 607);
        assert_in_range(run_s(found->last_s), 894, 907);
        prepare_gated_soak(i % 2 ? 7 : 2, i / 2);
        rig.fabric = all_are_slow_for_a_spell;
        slow_spell = (struct time_span){600, 602};
        assert_findings("");
    }
}

static void noise_and_one_slow_node_are_no_slump_of_the_fabric(void **state)
{
    (void)state;
    for (size_t nodes = 3; nodes <= 8; nodes++) {
        prepare_gated_soak(nodes, PATTERN_PAIRS);
        assert_findings("");
        prepare_gated_soak(nodes, PATTERN_PAIRS);
        plant(PLANTED_BANDWIDTH, 1, 0.1, 600, 900);
        cluster_rig_run(&rig);
        assert_true(rig.cluster.nodes[1].suspect);
        for (size_t i = 0; i < rig.cluster.findings.count; i++)
            assert_int_not_equal(rig.cluster.findings.of[i].kind, FINDING_FABRIC);
    }
}

static void break_tasks(size_t first, size_t end)
{
    for (size_t rank = first; rank < end; rank++) {
        rig.cluster.nodes[rank].progress.broken_subnets = 1;
        verdict_fail(&rig.cluster.nodes[rank].reasons, "no usable RDMA device");
    }
}

static void no_node_stands_out_if_none_could_run_its_tasks(void **state)
{
    (void)state;
    for (size_t failed = 4; failed <= 5; failed++) {
        prepare(5, "");
        break_tasks(0, failed);
        assert_findings("fabric failed");
    }
    prepare(5, "");
    break_tasks(2, 5);
    assert_findings("node failed n2; node failed n3; node failed n4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_that_begins_late_is_dated_in_every_pattern_and_under_a_rate),
        cmocka_unit_test(the_hub_of_a_pattern_is_compared_with_other_nodes),
        cmocka_unit_test(a_fault_in_one_direction_names_the_port),
        cmocka_unit_test(a_narrow_port_is_named_for_its_bandwidth_though_its_probes_queue),
        cmocka_unit_test(max_loss_is_the_limit_for_a_node_and_for_the_whole_fabric),
        cmocka_unit_test(contention_is_no_fault_and_a_slow_uplink_is_no_node),
        cmocka_unit_test(a_dead_node_slows_a_run_by_less_than_half),
        cmocka_unit_test(an_outage_is_seen_and_timed_whenever_it_begins),
        cmocka_unit_test(an_outage_within_the_limit_passes_and_its_pairs_are_made_up),
        cmocka_unit_test(lost_contact_is_blamed_on_a_group_a_path_or_the_fabric),
        cmocka_unit_test(a_small_mtu_is_named_within_seconds),
        cmocka_unit_test(a_host_that_waits_for_a_processor_is_only_noted),
        cmocka_unit_test(ports_are_compared_with_others_of_their_rate),
        cmocka_unit_test(a_long_load_keeps_its_links_while_all_is_well),
        cmocka_unit_test(faults_that_last_for_hours_take_no_more_memory),
        cmocka_unit_test(a_new_leader_goes_on_with_the_evidence_and_the_matrix),
        cmocka_unit_test(a_glaring_fault_counts_even_if_it_ends_before_its_inquiry),
        cmocka_unit_test(retests_that_get_no_answer_are_soon_given_up),
        cmocka_unit_test(make_up_rounds_and_reviews_do_not_take_turns_for_ever),
        cmocka_unit_test(min_bandwidth_holds_throughout_a_soak),
        cmocka_unit_test(noise_and_one_slow_node_are_no_slump_of_the_fabric),
        cmocka_unit_test(no_node_stands_out_if_none_could_run_its_tasks),
    };
    return cmocka_run_group_tests(tests, NULL, free_rig);
}
