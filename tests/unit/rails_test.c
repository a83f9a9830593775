/* Which ports a cluster run chooses, and what it says of ports that differ. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "stress/cluster/port_findings.h"
#include "stress/cluster/subnets.h"
#include "stress/cluster/wire.h"
#include "tests/support/cluster_rig.h"

#define NODES 8U

static struct cluster_rig rig;
static struct cluster_state *const cluster = &rig.cluster;

static int free_rig(void **state)
{
    (void)state;
    cluster_free(cluster);
    memset(&rig, 0, sizeof(rig));
    return 0;
}

static void prepare(const char *arguments)
{
    free_rig(NULL);
    cluster_rig_open(&rig, NODES, arguments);
}

/* The address is 10.second.third.fourth. The listed addresses are 10.0.0.(rank + 1). */
static struct node_port *add_port(size_t rank, const char *name, unsigned gbps, size_t second,
                                  size_t third, size_t fourth)
{
    struct cluster_node *node = &cluster->nodes[rank];
    struct node_port *port = &node->ports[node->port_count++];
    char text[64];
    *port = (struct node_port){.prefix = 120,
                               .rate_mbps = gbps * MBPS_PER_GBPS,
                               .mtu = 4096,
                               .firmware = "20.31.1014",
                               .is_ethernet = true};
    snprintf(port->name, sizeof(port->name), "%s", name);
    snprintf(port->model, sizeof(port->model), "%.4s", name);
    snprintf(text, sizeof(text), "10.%zu.%zu.%zu", second, third, fourth);
    urds_addr_resolve(&port->address, text, 0);
    return port;
}

/* Every node has RoCE on its management port, and the first few have a faster InfiniBand port. */
static void prepare_two_networks(const char *arguments, size_t fast_nodes)
{
    prepare(arguments);
    for (size_t rank = 0; rank < NODES; rank++) {
        add_port(rank, "bnxt_re0:1", 25, 0, 0, rank + 1)->is_routed = true;
        if (rank < fast_nodes)
            add_port(rank, "mlx5_0:1", 200, 1, 0, rank + 1)->is_ethernet = false;
    }
}

/* names has each chosen subnet followed by a semicolon. The listed addresses have no name. */
static void assert_chooses(const char *names)
{
    char found[512] = "";
    subnets_choose(cluster);
    for (size_t i = 0; i < cluster->subnet_count; i++)
        sprintf(strchr(found, '\0'), "%s;", cluster->subnets[i].name);
    assert_string_equal(found, names);
}

static void assert_warns(const char *part)
{
    char text[SKIPPED_TEXT] = "";
    assert_int_equal(subnets_describe_skipped(cluster, text), part != NULL);
    if (part && !strstr(text, part))
        fail_msg("'%s' lacks '%s'", text, part);
}

static void slurm_and_management_names_lead_to_the_fastest_fabric(void **state)
{
    (void)state;
    prepare_two_networks("", NODES);
    assert_chooses("10.1.0.0/24;");
    assert_warns(NULL);
    prepare_two_networks("--hosts names", NODES);
    assert_chooses("10.1.0.0/24;");
    for (size_t rank = 0; rank < NODES; rank++)
        add_port(rank, "mlx5_1:1", 400, 2, 0, rank + 1);
    assert_chooses("10.2.0.0/24;");
}

static void a_network_that_the_user_chose_is_kept_with_a_warning(void **state)
{
    (void)state;
    prepare_two_networks("--device bnxt_re0", NODES);
    assert_chooses(";");
    assert_warns("mlx5_0:1 of n0 is a faster port, at 200 Gb/s, and was not tested (8 hosts");
    prepare_two_networks("--hosts names", NODES);
    for (size_t rank = 0; rank < NODES; rank++)
        cluster->nodes[rank].ports[0].is_ethernet = false;
    assert_chooses(";");
    assert_warns("--all-ports");
}

static void a_node_that_lost_its_fast_port_does_not_move_the_run_to_a_slow_one(void **state)
{
    (void)state;
    prepare_two_networks("", NODES - 1);
    assert_chooses("10.1.0.0/24;");
    prepare_two_networks("", NODES);
    for (size_t rank = 0; rank < 3; rank++)
        cluster->nodes[rank].ports[1].address = (struct urds_addr){0};
    assert_chooses("10.1.0.0/24;");
    prepare_two_networks("", NODES - 3); /* a cluster of two kinds of node */
    assert_chooses(";");
    assert_warns("(5 hosts");
}

static void a_fabric_that_is_down_or_has_no_addresses_gets_a_warning(void **state)
{
    (void)state;
    prepare_two_networks("", NODES);
    for (size_t rank = 0; rank < NODES; rank++) {
        cluster->nodes[rank].ports[1].is_down = true;
        cluster->nodes[rank].ports[1].rate_mbps = 0;
    }
    assert_chooses(";");
    assert_warns("mlx5_0:1 of n0 is down");
    prepare_two_networks("", NODES);
    for (size_t rank = 0; rank < NODES; rank++)
        cluster->nodes[rank].ports[1].address = (struct urds_addr){0};
    assert_chooses(";");
    assert_warns("rds-info --check");
}

/* Each leaf switch has a subnet of its own on each of two rails. The last node has other names. */
static void prepare_routed(const char *arguments, size_t nodes_per_leaf, bool has_routes)
{
    prepare_two_networks(arguments, 0);
    for (size_t rank = 0; rank < NODES; rank++) {
        size_t leaf = rank / nodes_per_leaf;
        bool renamed = rank == NODES - 1;
        add_port(rank, renamed ? "rocep1:1" : "mlx5_0:1", 400, 1, leaf, rank + 1)->is_routed =
            has_routes;
        add_port(rank, renamed ? "rocep2:1" : "mlx5_1:1", 400, 2, leaf, rank + 1)->is_routed =
            has_routes;
    }
}

static void routed_ports_make_one_rail_although_they_share_no_subnet(void **state)
{
    (void)state;
    prepare_routed("--all-ports", 1, true);
    assert_chooses("10.0.0.0/24;10.1.0.0/21 via mlx5_0:1;10.2.0.0/21 via mlx5_1:1;");
    assert_string_equal(subnets_port(cluster, 2, NODES - 1)->name, "rocep2:1");
    prepare_routed("", 4, true);
    assert_chooses("10.1.0.0/23 via mlx5_0:1;");
    for (size_t rank = 0; rank < NODES; rank++)
        assert_ptr_equal(subnets_port(cluster, 0, rank), &cluster->nodes[rank].ports[1]);
}

static void subnets_with_no_routes_between_them_stay_apart(void **state)
{
    (void)state;
    prepare_routed("--all-ports", 4, false);
    assert_chooses("10.0.0.0/24;10.1.0.0/24;10.2.0.0/24;10.1.1.0/24;10.2.1.0/24;");
    prepare_routed("--all-ports", 1, false);
    assert_chooses("10.0.0.0/24;");
    assert_warns("shares no subnet or route");
}

static void assert_finding(size_t index, enum fault fault, bool fails, const char *detail)
{
    assert_true(index < cluster->findings.count);
    const struct finding *finding = &cluster->findings.of[index];
    assert_string_equal(finding->detail, detail);
    assert_int_equal(finding->fault, fault);
    assert_int_equal(finding->fails, fails);
}

static void ports_that_differ_are_reported_and_a_slow_one_fails(void **state)
{
    (void)state;
    prepare_two_networks("", NODES);
    cluster->nodes[0].ports[1].rate_mbps = 100000;
    cluster->nodes[2].ports[1].mtu = cluster->nodes[3].ports[1].mtu = 2048;
    strcpy(cluster->nodes[4].ports[1].firmware, "20.28.1002");
    strcpy(cluster->nodes[5].ports[1].firmware, "28.39.1002");
    strcpy(cluster->nodes[5].ports[1].model, "newer");
    subnets_choose(cluster);
    port_findings_add(cluster);
    assert_int_equal(cluster->findings.count, 3);
    assert_finding(0, FAULT_DEGRADED, true,
                   "mlx5_0:1 of n0 has a rate of 100 Gb/s, whereas 7 of the 8 ports on 10.1.0.0/24 "
                   "have a rate of 200 Gb/s: check the cable and the switch port");
    assert_finding(
        1, FAULT_DIFFERS, false,
        "mlx5_0:1 of n2, mlx5_0:1 of n3 have an MTU of 2048, whereas 6 of the 8 ports on "
        "10.1.0.0/24 have an MTU of 4096");
    assert_finding(2, FAULT_DIFFERS, false,
                   "mlx5_0:1 of n4 has firmware 20.28.1002, whereas 6 of the 7 such ports on "
                   "10.1.0.0/24 have firmware 20.31.1014");
    assert_true(findings_suspect(&cluster->findings, "n0"));
    assert_false(findings_suspect(&cluster->findings, "n2"));
}

static void a_cluster_that_was_built_with_two_rates_passes(void **state)
{
    (void)state;
    for (size_t slow = 1; slow <= 3; slow += 2) {
        prepare_two_networks("", NODES);
        for (size_t rank = 0; rank < slow; rank++)
            cluster->nodes[rank].ports[1].rate_mbps = 100000;
        if (slow == 1)
            strcpy(cluster->nodes[0].ports[1].model, "older");
        subnets_choose(cluster);
        port_findings_add(cluster);
        assert_int_equal(cluster->findings.count, 1);
        assert_false(cluster->findings.of[0].fails);
    }
}

static void the_warning_names_the_host_that_needs_repair(void **state)
{
    (void)state;
    prepare_two_networks("", NODES);
    for (size_t rank = NODES / 2; rank < NODES; rank++)
        cluster->nodes[rank].ports[1].address = (struct urds_addr){0};
    assert_chooses(";");
    assert_warns("mlx5_0:1 of n4 is a faster port");
    assert_warns("rds-info --check");
}

static void an_unsupported_adapter_is_no_fabric_that_a_node_has_lost(void **state)
{
    (void)state;
    prepare_two_networks("", 5);
    for (size_t rank = 0; rank < NODES; rank++) {
        struct node_port *efa = add_port(rank, "efa_0:1", 400, 0, 0, 0);
        efa->address = (struct urds_addr){0};
        efa->is_unsupported = true;
    }
    assert_chooses(";");
    assert_warns("mlx5_0:1 of n0 is a faster port");
    for (size_t rank = 5; rank < NODES; rank++)
        add_port(rank, "mlx5_0:1", 200, 1, 0, rank + 1)->is_ethernet = false;
    assert_chooses("10.1.0.0/24;");
    assert_warns("urds cannot use that kind of adapter");
}

static void move_to_ipv6(struct node_port *port, size_t subnet, size_t rank)
{
    char text[64];
    snprintf(text, sizeof(text), "2001:db8:%zu::%zu", subnet, rank + 1);
    urds_addr_resolve(&port->address, text, 0);
}

static void a_rail_has_one_family_and_the_listed_one_wins_a_tie(void **state)
{
    (void)state;
    prepare("");
    for (size_t rank = 0; rank < NODES; rank++) {
        move_to_ipv6(add_port(rank, "mlx5_0:1", 200, 1, 0, rank + 1), 1, rank);
        add_port(rank, "mlx5_1:1", 200, 2, 0, rank + 1);
    }
    assert_chooses("10.2.0.0/24;");
    prepare("");
    for (size_t rank = 0; rank < NODES; rank++)
        add_port(rank, "mlx5_0:1", 200, 1, rank, 1)->is_routed = true;
    move_to_ipv6(&cluster->nodes[3].ports[0], 1, 3);
    assert_chooses("10.1.0.0/21 via mlx5_0:1;");
}

static void a_port_crosses_the_wire_whole_and_an_old_rank_leaves_it_unknown(void **state)
{
    (void)state;
    prepare_two_networks("", NODES);
    struct node_port *sent = &cluster->nodes[0].ports[0], got = {.name = "bnxt_re0:1"};
    struct json_object *message = json_object_new_object();
    sent->guid = 0xf452140300f56a21;
    sent->is_unsupported = true;
    node_port_read_details(&got, message);
    assert_true(!got.rate_mbps && !got.guid && !got.is_down && got.number == 1);
    node_port_add_details(message, sent);
    node_port_read_details(&got, message);
    json_object_put(message);
    assert_true(got.rate_mbps == 25000 && got.mtu == 4096 && got.guid == sent->guid);
    assert_true(got.is_routed && got.is_ethernet && got.is_unsupported);
    assert_string_equal(got.firmware, sent->firmware);
    assert_string_equal(got.device, "bnxt_re0");
}

/* Rank 1 has a fault of this kind, and tells the leader twice, as it does after a redial. */
static bool is_blamed_for(enum finding_kind kind)
{
    prepare_two_networks("", 0);
    struct cluster_node *node = &cluster->nodes[1];
    struct verdict why = {0};
    findings_add(&node->port_faults, &(struct finding){.kind = kind, .fails = true}, "errors");
    verdict_fail_as(&node->reasons, REASON_PORT_HEALTH, "errors");
    struct json_object *message = wire_totals(node);
    for (int time = 0; time < 2; time++)
        assert_true(wire_read_member(cluster, 1, message, 0, &why));
    json_object_put(message);
    assert_int_equal(node->port_faults.count, 1);
    cluster_rig_run(&rig);
    assert_false(verdict_passed(&cluster->verdict));
    return node->suspect;
}

static void errors_from_elsewhere_fail_the_run_but_blame_no_node(void **state)
{
    (void)state;
    assert_true(is_blamed_for(FINDING_PORT));
    assert_false(is_blamed_for(FINDING_FABRIC));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurm_and_management_names_lead_to_the_fastest_fabric),
        cmocka_unit_test(a_network_that_the_user_chose_is_kept_with_a_warning),
        cmocka_unit_test(a_node_that_lost_its_fast_port_does_not_move_the_run_to_a_slow_one),
        cmocka_unit_test(a_fabric_that_is_down_or_has_no_addresses_gets_a_warning),
        cmocka_unit_test(routed_ports_make_one_rail_although_they_share_no_subnet),
        cmocka_unit_test(subnets_with_no_routes_between_them_stay_apart),
        cmocka_unit_test(ports_that_differ_are_reported_and_a_slow_one_fails),
        cmocka_unit_test(a_cluster_that_was_built_with_two_rates_passes),
        cmocka_unit_test(the_warning_names_the_host_that_needs_repair),
        cmocka_unit_test(an_unsupported_adapter_is_no_fabric_that_a_node_has_lost),
        cmocka_unit_test(a_rail_has_one_family_and_the_listed_one_wins_a_tie),
        cmocka_unit_test(a_port_crosses_the_wire_whole_and_an_old_rank_leaves_it_unknown),
        cmocka_unit_test(errors_from_elsewhere_fail_the_run_but_blame_no_node),
    };

    return cmocka_run_group_tests(tests, NULL, free_rig);
}
