/* Blame with a topology, and the rounds that a topology adds. The fabric has four leaves of four
 * hosts under two spines. Traffic to host N goes over spine N % 2. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/measure/blame.h"
#include "common/measure/blame_paths.h"
#include "common/topology/placement.h"
#include "tests/support/fabric_model.h"

#define HOSTS 16U
#define LINKS 8U /* between switches: leaf L's link to spine S is 2 L + S */

static struct fabric_model model;
static struct topology topology;
static enum routing routing;
static struct cluster_rig rig;
static struct observation observed[HOSTS * HOSTS];
static size_t observed_count;
static struct findings findings;
static uint64_t errors[LINKS + HOSTS];

static int set_up(void **state)
{
    (void)state;
    model = (struct fabric_model){.nodes = HOSTS, .leaf_size = 4, .pod_size = HOSTS, .uplinks = 2};
    for (uint16_t rank = 0; rank < HOSTS; rank++)
        model.places[rank] = rank;
    observed_count = 0;
    routing = ROUTING_UNSTATED;
    memset(errors, 0, sizeof(errors));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    topology_free(&topology);
    findings_free(&findings);
    cluster_free(&rig.cluster);
    memset(&rig, 0, sizeof(rig));
    return 0;
}

typedef bool pair_rule(size_t a, size_t b);

static void observe(pair_rule *is_tested, pair_rule *is_bad)
{
    for (uint32_t a = 0; a < HOSTS; a++)
        for (uint32_t b = a + 1; b < HOSTS; b++)
            if (!is_tested || is_tested(a, b))
                observed[observed_count++] =
                    (struct observation){.from = a,
                                         .to = b,
                                         .measure = MEASURE_LOSS,
                                         .outcome = is_bad(a, b) ? OBSERVED_BAD : OBSERVED_GOOD,
                                         .value = is_bad(a, b) ? (float)(5 + a) : 0,
                                         .limit = 1};
}

static void run_blame(enum model_description description)
{
    static char names[HOSTS][8];
    const char *hosts[HOSTS];
    uint32_t ports[HOSTS];
    topology_free(&topology);
    findings_free(&findings);
    model_describe(&model, description, &topology);
    topology.routing = routing;
    struct placement *placement = placement_open(&topology);
    for (unsigned host = 0; host < HOSTS; host++) {
        sprintf(names[host], "n%u", host);
        hosts[host] = names[host];
        ports[host] = placement_find(placement, &(struct host_port){.host = names[host]});
    }
    placement_close(placement);
    blame(&(struct blame_input){observed, observed_count, hosts, HOSTS,
                                .topology = {&topology, ports, errors, .is_complete = true}},
          &findings);
}

static void assert_member(const struct finding *finding, const char *key, const char *expected)
{
    struct json_object *object = finding_to_json(finding);
    assert_string_equal(
        json_object_to_json_string_ext(json_object_object_get(object, key), JSON_C_TO_STRING_PLAIN),
        expected);
    json_object_put(object);
}

#define LEAF2_SPINE1 "[{\"name\":\"leaf2\",\"port\":6},{\"name\":\"spine1\",\"port\":3}]"

static bool crosses_spine1(size_t a, size_t b)
{
    return a / 4 != b / 4 && (a % 2 || b % 2);
}

static bool crosses_leaf2_spine1(size_t a, size_t b)
{
    return crosses_spine1(a, b) && (a / 4 == 2 || b / 4 == 2);
}

static void a_link_is_named_with_both_ends_whatever_the_order(void **state)
{
    (void)state;
    char detail[VERDICT_REASON_TEXT];
    observe(NULL, crosses_leaf2_spine1);
    run_blame(WITH_ROUTES);
    assert_int_equal(findings.count, 1);
    assert_true(findings.of->kind == FINDING_LINK && findings.of->fault == FAULT_LOSSY &&
                findings.of->fails);
    assert_member(findings.of, "ends", LEAF2_SPINE1);
    assert_member(findings.of, "hosts", "[]");
    snprintf(detail, sizeof(detail), "%s", findings.of->detail);
    for (size_t i = 0; i < observed_count / 2; i++) {
        struct observation first = observed[i];
        observed[i] = observed[observed_count - 1 - i];
        observed[observed_count - 1 - i] = first;
    }
    run_blame(WITH_ROUTES);
    assert_string_equal(findings.of->detail, detail);
}

static void links_that_tie_are_listed_until_counters_tell_them_apart(void **state)
{
    (void)state;
    observe(NULL, crosses_leaf2_spine1);
    run_blame(CABLES_ONLY);
    assert_int_equal(findings.count, 1);
    assert_member(findings.of, "ends", "null");
    const char *both =
        "[{\"ends\":[{\"name\":\"leaf2\",\"port\":5},{\"name\":\"spine0\",\"port\":3}]},"
        "{\"ends\":" LEAF2_SPINE1 "}]";
    assert_member(findings.of, "candidates", both);
    struct json_object *stored = finding_to_json(findings.of);
    assert_true(findings_read(&findings, stored));
    json_object_put(stored);
    assert_member(&findings.of[1], "candidates", both);

    errors[0] = 900; /* of a link that the traffic clears */
    errors[2 * 2 + 1] = 123;
    run_blame(CABLES_ONLY);
    assert_int_equal(findings.count, 1);
    assert_member(findings.of, "ends", LEAF2_SPINE1);
    assert_non_null(strstr(findings.of->detail, "error counters rose by 123"));
    assert_null(strstr(findings.of->detail, "first make sure that they work"));
}

static void a_switch_is_named_if_all_its_links_are_bad(void **state)
{
    (void)state;
    observe(NULL, crosses_spine1);
    run_blame(WITH_ROUTES);
    assert_int_equal(findings.count, 1);
    assert_int_equal(findings.of->kind, FINDING_SWITCH);
    assert_member(findings.of, "ends", "[{\"name\":\"spine1\",\"port\":null}]");
}

static bool has_three_of_leaf2(size_t a, size_t b)
{
    return (a >= 8 && a <= 10) || (b >= 8 && b <= 10);
}

static bool has_leaf2(size_t a, size_t b)
{
    return a / 4 == 2 || b / 4 == 2;
}

static bool is_from_n0(size_t a, size_t b)
{
    return a == 0 && b > 0;
}

static void bad_hosts_of_one_switch_are_not_taken_for_its_uplink(void **state)
{
    (void)state;
    pair_rule *const tested[] = {NULL, is_from_n0};
    for (size_t i = 0; i < 2; i++) {
        observed_count = 0;
        observe(tested[i], has_three_of_leaf2);
        run_blame(TREE_ONLY);
        assert_int_equal(findings.count, 3);
        assert_true(findings_suspect(&findings, "n8") && findings_suspect(&findings, "n9") &&
                    findings_suspect(&findings, "n10"));
    }
}

static void a_whole_leaf_that_one_host_cannot_reach_is_its_uplink_or_itself(void **state)
{
    (void)state;
    observe(is_from_n0, has_leaf2);
    run_blame(TREE_ONLY);
    assert_int_equal(findings.count, 1);
    assert_member(findings.of, "ends",
                  "[{\"name\":\"leaf2\",\"port\":null},{\"name\":\"spine0\",\"port\":null}]");
    assert_non_null(strstr(findings.of->detail, "nothing was good through leaf2"));
    assert_non_null(strstr(findings.of->detail, "first make sure that they work"));
}

static bool has_n1_or_link(size_t a, size_t b)
{
    return a == 1 || b == 1 || crosses_leaf2_spine1(a, b);
}

static void a_link_does_not_hide_a_bad_host(void **state)
{
    (void)state;
    observe(NULL, has_n1_or_link);
    run_blame(WITH_ROUTES);
    assert_int_equal(findings.count, 2);
    assert_member(findings.of, "ends", LEAF2_SPINE1);
    assert_true(findings_suspect(&findings, "n1"));
}

static void a_path_with_an_unknown_stretch_blames_no_link_that_is_cleared(void **state)
{
    (void)state;
    const struct observation good = {.measure = MEASURE_LOSS},
                             bad = {.measure = MEASURE_LOSS, .outcome = OBSERVED_BAD, .value = 5};
    const struct path_step known[] = {{0, 1}, {2, 1}}, unknown[] = {{0, 1}, {TOPOLOGY_NONE, 1}},
                           other[] = {{0, 1}, {4, 1}};
    const struct path_observation paths[] = {
        {&good, known, 2}, {&good, known, 2}, {&bad, unknown, 2}, {&bad, other, 2}};
    bool explained[4];
    model_describe(&model, CABLES_ONLY, &topology);
    assert_true(blame_paths(&(struct path_blame_input){&topology, paths, .count = 3}, &findings,
                            explained));
    assert_int_equal(findings.count, 0);
    assert_false(explained[2]);
    const struct path_observation cleared[] = {paths[0], paths[1], paths[3]};
    assert_true(blame_paths(&(struct path_blame_input){&topology, cleared, .count = 3}, &findings,
                            explained));
    assert_member(findings.of, "ends",
                  "[{\"name\":\"leaf2\",\"port\":5},{\"name\":\"spine0\",\"port\":3}]");
    assert_true(explained[2] && !explained[0]);
}

static unsigned flows[2][LINKS], uncrowded_flows[2][LINKS];

/* Counts for itself, from the rule at the top, which links the pairs of a round take. */
static void count_flows(struct cluster_rig *counted, const struct meeting *meetings, size_t count)
{
    (void)counted;
    memset(flows, 0, sizeof(flows));
    for (const struct meeting *each = meetings; each < meetings + count; each++) {
        flows[0][each->from / 4 * 2 + each->to % 2] += each->from / 4 != each->to / 4;
        flows[1][each->to / 4 * 2 + each->to % 2] += each->from / 4 != each->to / 4;
    }
    for (size_t i = 0; i < 2 * (size_t)LINKS; i++)
        uncrowded_flows[i / LINKS][i % LINKS] += flows[i / LINKS][i % LINKS] == 1;
}

static void open_run(const char *arguments, enum model_description description)
{
    cluster_free(&rig.cluster);
    cluster_rig_open(&rig, HOSTS, arguments);
    model_describe(&model, description, &rig.cluster.switches.inventory.graph);
}

static void every_link_carries_one_pair_each_way_though_the_pattern_takes_none(void **state)
{
    (void)state;
    open_run("--pattern one-to-one", WITH_ROUTES);
    rig.begin_round = count_flows;
    cluster_rig_run(&rig);
    assert_true(verdict_passed(&rig.cluster.verdict));
    assert_int_equal(rig.cluster.findings.count, 0);
    for (size_t link = 0; link < LINKS; link++) {
        assert_true(uncrowded_flows[0][link] && uncrowded_flows[1][link]);
        assert_int_equal(rig.cluster.switches.coverage[link], LINK_TESTED);
    }
    assert_true(rig.rounds <= 8);
}

static size_t crowd;

static void count_crowd(struct cluster_rig *counted, const struct meeting *meetings, size_t count)
{
    (void)counted;
    crowd = 0;
    for (size_t i = 0; i < count; i++)
        crowd += meetings[i].from / 4 != meetings[i].to / 4;
}

/* Pairs of different leaves slow each other, in a way that the topology does not show. */
static void hidden_contention(struct cluster_rig *modelled, size_t from, size_t to,
                              struct pair_test *test)
{
    (void)modelled;
    test->bytes_per_s *= from / 4 != to / 4 && crowd > 2  ? 0.5F
                         : crosses_leaf2_spine1(from, to) ? 0.8F
                                                          : 1;
}

static void contention_that_the_topology_lacks_hides_no_link(void **state)
{
    (void)state;
    open_run("--pattern one-to-one", WITH_ROUTES);
    rig.begin_round = count_crowd;
    rig.fabric = hidden_contention;
    cluster_rig_run(&rig);
    assert_member(rig.cluster.findings.of, "ends", LEAF2_SPINE1);
    for (size_t i = 1; i < rig.cluster.findings.count; i++)
        assert_false(rig.cluster.findings.of[i].fails);
}

static void a_link_that_misses_min_bandwidth_makes_no_host_a_suspect(void **state)
{
    (void)state;
    open_run("--pattern quick --min-bandwidth 9GB/s", WITH_ROUTES);
    crowd = 0;
    rig.fabric = hidden_contention;
    cluster_rig_run(&rig);
    assert_int_equal(rig.cluster.findings.count, 1);
    assert_member(rig.cluster.findings.of, "ends", LEAF2_SPINE1);
}

/* n0 and n1 take 2.25 times as long as other neighbours, but less than pairs of two leaves. */
static void slow_neighbours(struct cluster_rig *modelled, size_t from, size_t to,
                            struct pair_test *test)
{
    (void)modelled;
    test->rtt_us = from + to == 1 ? 4.5F : from / 4 == to / 4 ? 2 : 4;
}

static void a_pair_is_compared_with_those_as_far_apart(void **state)
{
    (void)state;
    cluster_rig_open(&rig, HOSTS, "");
    rig.fabric = slow_neighbours;
    cluster_rig_run(&rig);
    assert_true(verdict_passed(&rig.cluster.verdict));
    open_run("", WITH_ROUTES);
    rig.fabric = slow_neighbours;
    cluster_rig_run(&rig);
    assert_int_equal(rig.cluster.findings.count, 1);
    assert_member(rig.cluster.findings.of, "hosts", "[\"n0\",\"n1\"]");
    assert_non_null(strstr(rig.cluster.findings.of->detail, "good pairs have 2.00"));
}

static void slow_uplinks(struct cluster_rig *modelled, size_t from, size_t to,
                         struct pair_test *test)
{
    (void)modelled;
    test->rtt_us = from / 8 == to / 8 ? 2 : 40;
}

static void pairs_that_all_share_a_slow_link_do_not_set_their_own_limit(void **state)
{
    (void)state;
    model.leaf_size = 8;
    open_run("", TREE_ONLY);
    rig.fabric = slow_uplinks;
    cluster_rig_run(&rig);
    assert_false(verdict_passed(&rig.cluster.verdict));
    assert_int_equal(rig.cluster.findings.of->fault, FAULT_LATENCY);
    assert_int_equal(rig.cluster.findings.of->candidate_count, 2);
}

static struct time_span cut_link(struct cluster_rig *modelled, size_t a, size_t b)
{
    (void)modelled;
    return (struct time_span){0, crosses_leaf2_spine1(a, b) ? INFINITY : 0};
}

static void a_link_that_passes_nothing_is_named(void **state)
{
    (void)state;
    open_run("--pattern quick", WITH_ROUTES);
    rig.outage = cut_link;
    cluster_rig_run(&rig);
    assert_int_equal(rig.cluster.findings.of->fault, FAULT_UNREACHABLE);
    assert_member(rig.cluster.findings.of, "ends", LEAF2_SPINE1);
    for (size_t i = 1; i < rig.cluster.findings.count; i++)
        assert_false(rig.cluster.findings.of[i].fails);
}

static void a_new_leader_keeps_the_link_that_was_found(void **state)
{
    (void)state;
    model.host_us = 2;
    model.bad_links[model.bad_link_count++] =
        (struct planted_link){PLANTED_BANDWIDTH, .below = 2, .uplink = 1, .size = 0.3};
    open_run("--pattern quick --duration 200", WITH_ROUTES);
    model_attach(&model, &rig);
    rig.new_leader_s = 100;
    cluster_rig_run(&rig);
    assert_int_equal(rig.cluster.findings.count, 1);
    assert_member(rig.cluster.findings.of, "ends", LEAF2_SPINE1);
    assert_true(rig.cluster.findings.of->last_s - rig.cluster.findings.of->first_s > 150);
}

/* The topology's names are all wrong for the hosts, and its GUIDs right. */
static void run_with_ports(uint64_t lid_of_n3)
{
    open_run("--pattern one-to-one", WITH_ROUTES);
    struct topology *graph = &rig.cluster.switches.inventory.graph;
    for (uint32_t port = 0; port < graph->port_count; port++)
        graph->ports[port].guid = graph->ports[port].lid ? 0xa0U + graph->ports[port].lid : 0;
    for (size_t rank = 0; rank < HOSTS; rank++) {
        struct cluster_node *node = &rig.cluster.nodes[rank];
        uint64_t lid = HOSTS - rank;
        struct node_port own = {.name = "mlx5_0:1",
                                .guid = 0xa0 + lid,
                                .lid = rank == 3 ? lid_of_n3 : lid,
                                .rate_mbps = 100000};
        struct json_object *sent = json_object_new_object();
        node_port_add_details(sent, &own);
        node->ports[node->port_count++] =
            (struct node_port){"mlx5_0:1", node->address, .prefix = 16};
        node_port_read_details(node->ports, sent);
        json_object_put(sent);
    }
    cluster_rig_run(&rig);
}

static void ports_are_placed_by_guid_and_logged_with_their_lids(void **state)
{
    (void)state;
    struct json_object *node = json_object_new_object();
    run_with_ports(13);
    switches_write_ports(node, &rig.cluster, 3);
    assert_string_equal(json_object_to_json_string_ext(node, JSON_C_TO_STRING_PLAIN),
                        "{\"ports\":[{\"subnet_index\":0,\"port\":\"mlx5_0:1\",\"guid\":"
                        "\"0x00000000000000ad\",\"lid\":13,\"switch\":\"leaf3\"}]}");
    json_object_put(node);
    assert_int_equal(rig.cluster.switches.coverage[0], LINK_TESTED);
    run_with_ports(99); /* the tables are then out of date */
    assert_int_equal(rig.cluster.switches.coverage[0], LINK_LIKELY_TESTED);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void tables_name_a_cable_for_certain_only_if_routing_is_static(void **state)
{
    (void)state;
    observe(NULL, crosses_leaf2_spine1);
    run_blame(WITH_ROUTES);
    assert_non_null(strstr(findings.of->detail, "if routing is adaptive it may be another"));
    run_blame(CABLES_ONLY);
    assert_null(strstr(findings.of->detail, "adaptive"));
    routing = ROUTING_STATIC;
    run_blame(WITH_ROUTES);
    assert_member(findings.of, "ends", LEAF2_SPINE1);
    assert_null(strstr(findings.of->detail, "adaptive"));
    routing = ROUTING_ADAPTIVE;
    run_blame(WITH_ROUTES);
    assert_member(findings.of, "ends", "null");
    assert_int_equal(findings.of->candidate_count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_link_is_named_with_both_ends_whatever_the_order),
        TEST(links_that_tie_are_listed_until_counters_tell_them_apart),
        TEST(a_switch_is_named_if_all_its_links_are_bad),
        TEST(bad_hosts_of_one_switch_are_not_taken_for_its_uplink),
        TEST(a_whole_leaf_that_one_host_cannot_reach_is_its_uplink_or_itself),
        TEST(a_link_does_not_hide_a_bad_host),
        TEST(a_path_with_an_unknown_stretch_blames_no_link_that_is_cleared),
        TEST(every_link_carries_one_pair_each_way_though_the_pattern_takes_none),
        TEST(contention_that_the_topology_lacks_hides_no_link),
        TEST(a_link_that_misses_min_bandwidth_makes_no_host_a_suspect),
        TEST(a_pair_is_compared_with_those_as_far_apart),
        TEST(pairs_that_all_share_a_slow_link_do_not_set_their_own_limit),
        TEST(a_link_that_passes_nothing_is_named),
        TEST(ports_are_placed_by_guid_and_logged_with_their_lids),
        TEST(a_new_leader_keeps_the_link_that_was_found),
        TEST(tables_name_a_cable_for_certain_only_if_routing_is_static),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
