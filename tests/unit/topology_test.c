/* The readers of --topology, and the paths and places in what they read. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/topology/path.h"
#include "common/topology/placement.h"
#include "common/topology/text_reader.h"
#include "common/topology/topology_file.h"

/* Two leaves under two spines that have one description. n1 has two adapters. */
static const char discovered[] =
    "ibwarn: [41] mad_rpc: _do_madrpc failed\n#\n# Topology file: generated on "
    "Thu\n\nvendid=0x2c9\n"
    "switchguid=0x1(1)\n"
    "Switch\t8 \"S-0000000000000001\"\t\t# \"leaf \"one\"\" enhanced port 0 lid 21 lmc 0\n"
    "[1]\t\"H-0000000000000010\"[1](11) \t\t# \"n1 mlx5_0\" lid 1 4xHDR\n"
    "[7][ext 1]\t\"S-0000000000000003\"[1]\t\t# \"Quantum\" lid 23 4xHDR\n"
    "[8]\t\"S-0000000000000004\"[1]\t\t# \"Quantum\" lid 24 4xHDR\n\n"
    "Switch\t8 \"S-0000000000000002\"\t\t# \"leaf2\" base port 0 lid 22 lmc 0\n"
    "[1]\t\"H-0000000000000020\"[1](21) \t\t# \"n2.example.org HCA-1\" lid 2 4xHDR\n"
    "[2]\t\"H-0000000000000030\"[2](32) \t\t# \"n1 mlx5_1\" lid 3 4xHDR\n"
    "[7]\t\"S-0000000000000003\"[2]\t\t# \"Quantum\" lid 23 4xHDR\n"
    "[8]\t\"S-0000000000000004\"[2]\t\t# \"Quantum\" lid 24 4xHDR\n\n"
    "Switch\t8 \"S-0000000000000003\"\t\t# \"Quantum\" base port 0 lid 23 lmc 0\n"
    "[1]\t\"S-0000000000000001\"[7][ext 1]\t\t# \"leaf \"one\"\" lid 21 4xHDR\n"
    "[2]\t\"S-0000000000000002\"[7]\t\t# \"leaf2\" lid 22 4xHDR\n\n"
    "Switch\t8 \"S-0000000000000004\"\t\t# \"Quantum\" base port 0 lid 24 lmc 0\n"
    "[1]\t\"S-0000000000000001\"[8]\t\t# \"leaf \"one\"\" lid 21 4xHDR\n"
    "[2]\t\"S-0000000000000002\"[8]\t\t# \"leaf2\" lid 22 4xHDR\n\nNon-Chassis Nodes\n"
    "Ca\t1 \"H-0000000000000010\"\t\t# \"n1 mlx5_0\"\n"
    "[1](11) \t\"S-0000000000000001\"[1]\t\t# lid 1 lmc 0 \"leaf \"one\"\" lid 21 4xHDR\n\n"
    "Ca\t1 \"H-0000000000000020\"\t\t# \"n2.example.org HCA-1\"\n"
    "[1](21) \t\"S-0000000000000002\"[1]\t\t# lid 2 lmc 0 \"leaf2\" lid 22 4xHDR\n\n"
    "Ca\t2 \"H-0000000000000030\"\t\t# \"n1 mlx5_1\"\n"
    "[2](32) \t\"S-0000000000000002\"[2]\t\t# lid 3 lmc 0 \"leaf2\" lid 22 4xHDR\n"
    "[root@n1 ~]# \n";

static struct topology topology;
static char error[TOPOLOGY_ERROR_TEXT];

static int parse(const char *text)
{
    topology_free(&topology);
    return topology_parse(text, &topology, error);
}

static void assert_refused(const char *text, const char *words)
{
    assert_true(parse(text) < 0);
    if (!strstr(error, words))
        fail_msg("'%s' lacks '%s'", error, words);
    assert_int_equal(topology.node_count, 0);
}

static uint32_t find(struct host_port wanted)
{
    struct placement *placement = placement_open(&topology);
    uint32_t port = placement_find(placement, &wanted);
    placement_close(placement);
    return port;
}

static const char *switch_of(struct host_port wanted)
{
    uint32_t node = path_first_switch(&topology, find(wanted));
    return node == TOPOLOGY_NONE ? "none" : topology.nodes[node].name;
}

#define HOST(...) ((struct host_port){.host = __VA_ARGS__})

/* Each exit as "node:port", with its share unless that is 1. */
static const char *way_between(struct host_port from, struct host_port to)
{
    static char text[512];
    struct path_finder *finder = path_finder_open(&topology);
    const struct path_exit *exits;
    size_t used = 0;
    text[0] = '\0';
    for (size_t i = 0, count = path_exits(finder, find(from), find(to), &exits); i < count; i++)
        used += (size_t)sprintf(text + used, exits[i].share < 1 ? "%s%.7s:%u/%g" : "%s%.7s:%u",
                                i ? " " : "", topology_node_of(&topology, exits[i].port)->name,
                                topology.ports[exits[i].port].number, exits[i].share);
    path_finder_close(finder);
    return text;
}

static void ibnetdiscover_gives_names_guids_lids_and_cables(void **state)
{
    (void)state;
    assert_int_equal(parse(discovered), 0);
    assert_int_equal(topology.node_count, 7);
    assert_int_equal(topology.link_count, 7);
    assert_string_equal(topology.nodes[0].name, "leaf \"one\"");
    assert_int_equal(topology.nodes[0].lid, 21);
    assert_string_equal(topology.nodes[3].name, "Quantum 0x0000000000000004");
    uint32_t peer = topology_peer(&topology, topology_port_at(&topology, 1, 2));
    assert_int_equal(topology.ports[peer].number, 2);
    assert_int_equal(topology.ports[peer].guid, 0x32);
    assert_int_equal(topology.ports[peer].lid, 3);
    assert_false(topology.has_bundles);
}

static void a_damaged_ibnetdiscover_file_is_refused(void **state)
{
    (void)state;
    char *cut = strndup(discovered, (size_t)(strstr(discovered, "Ca\t2") - discovered));
    assert_refused(cut, "line 14: the link leads to port 2 of H-0000000000000030");
    free(cut);
    assert_refused("[1] \"a\"[1]\n", "before any Switch");
    assert_refused("Switch 2 \"s\"\n[1] \"a\"[256]\n", "line 2: a port's line must");
    assert_refused("Switch 2 s\n[1] \"a\"[1]\n", "line 1: a node's line must");
    assert_refused("Switch 2 \"s\"\n[1] \"a\"[1]\nSwitch 2 \"s\"\n", "line 3: s is defined twice");
    assert_refused("Switch 2 \"s\"\n[1] \"a\"[1]\n[2] \"a\"[1]\nCa 1 \"a\"\n[1] \"s\"[1]\n",
                   "line 3: the link to port 1 of a disagrees");
    assert_refused("Switch 2 \"s\"\n[1] \"a\"[1]\n[1] \"a\"[1]\nCa 1 \"a\"\n[1] \"s\"[1]\n",
                   "listed twice");
    assert_refused("Ca 1 \"a\"\n[1] \"b\"[1]\nCa 1 \"b\"\n[1] \"a\"[1]\n",
                   "no host that is on a switch");
    assert_refused("SW 2 1 0x0002c90300000001 4x HDR - CA 5 1 0x0002c90300000011 ( 'a' - 'b' )\n",
                   "without -p");
    assert_refused("", "it is not the output of");
}

static void slurm_trees_read_as_people_write_them(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "SwitchName=s0 Nodes=a[1-2],b\nSwitchName=s1 Nodes=c[08-09]\nSwitchName=top "
        "Switches=s[0-1]\n",
        "# racks\r\n\r\n switchname = top SWITCHES=s0,s1,s0 LinkSpeed=9 # root\r\n"
        "Nodes=\"a1,a2,b\" SwitchName=s0\r\nSwitchName=s1\\\r\n\tNodes=c08,\\\r\n  c09",
        "\u00a0SwitchName=s0\u00a0Nodes=a[1-2],b\u00a0\n\u00a0\nSwitchName=s1\u00a0Nodes=c[08-09]\n"
        "SwitchName=top\u00a0\u00a0Switches=s[0-1]\u00a0",
        "SwitchName=s0 Level=0 LinkSpeed=1 Nodes=a[1-2],b\nSwitchName=s1 Level=0 Nodes=c[08,09]\n"
        "SwitchName=top Level=1 Nodes=a[1-2],b,c[08-09] Switches=s[0-1]\n"};
    for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++) {
        assert_int_equal(parse(texts[i]), 0);
        assert_int_equal(topology.node_count, 8);
        assert_int_equal(topology.link_count, 7);
        assert_true(topology.has_bundles);
        assert_string_equal(way_between(HOST("b"), HOST("c09")), "b:0 s0:0 top:0 s1:0");
        assert_string_equal(way_between(HOST("a1"), HOST("a2")), "a1:0 s0:0");
    }
}

static void a_wrong_slurm_file_is_refused(void **state)
{
    (void)state;
    assert_refused("SwitchName=a Nodes=n1\nSwitchName=top Switches=a,b\n",
                   "line 2: the switch b has no line");
    assert_refused("SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2\n", "line 2: a is defined twice");
    assert_refused("SwitchName=a Switches=a\n", "among its own");
    assert_refused("SwitchName=a Nodes=n1, n2\n", "'n2' is not of the form KEY=VALUE");
    assert_refused("SwitchName=a Nodes=n[3-1]\n", "runs backwards");
    assert_refused("SwitchName=a Node=n1\n", "Node is not");
    assert_refused("SwitchName=a Nodes=n1\nNodes=n2\n", "line 2: it needs a SwitchName");
    assert_refused("SwitchName=\"a Nodes=n1\"\n", "with no blank");
    assert_refused("BlockName=a Nodes=n1\n", "topology/tree");
    assert_refused("Include other.conf\n", "scontrol show topology");
}

static void input_past_a_limit_is_refused(void **state)
{
    (void)state;
    assert_refused("SwitchName=a Nodes=n[1-999999999]\n", "limit of 65536 switches and adapters");
    char *text = calloc(TOPOLOGY_MAX_LINE + 32, 1);
    memset(text + sprintf(text, "SwitchName=a Nodes="), 'n', TOPOLOGY_MAX_LINE);
    assert_refused(text, "line 1: longer than the limit of 1 MiB");
    free(text);
}

static void hosts_are_found_by_guid_and_then_by_name(void **state)
{
    (void)state;
    assert_int_equal(parse(discovered), 0);
    assert_string_equal(switch_of(HOST("other", .guid = 0x32)), "leaf2");
    assert_string_equal(switch_of(HOST("n1", .name = "mlx5_0:1")), "leaf \"one\"");
    assert_string_equal(switch_of(HOST("n1", .name = "mlx5_1:2", .guid = 0x99)), "leaf2");
    assert_string_equal(switch_of(HOST("N2")), "leaf2");
    assert_string_equal(switch_of(HOST("n2-ib0.example.org")), "leaf2");
    assert_string_equal(switch_of(HOST("n1")), "none");
    assert_string_equal(switch_of(HOST("n2.example.com")), "none");
    assert_string_equal(switch_of(HOST("n2", .name = "mlx5_3:1", .guid = 0x99)), "none");
    assert_string_equal(
        switch_of(HOST("n2", .name = "mlx5_0:1", .guid = 0x21, .is_ethernet = true)), "none");
    assert_int_equal(parse("SwitchName=a Nodes=192.0.2.1\nSwitchName=b Nodes=192.0.2.2\n"), 0);
    assert_string_equal(switch_of(HOST("192.0.2.2")), "b");
    assert_string_equal(switch_of(HOST("192.0.2.3")), "none");
    assert_string_equal(way_between(HOST("192.0.2.1"), HOST("192.0.2.2")), "");
}

static void set_route(uint32_t node, uint8_t port)
{
    const uint8_t routes[] = {0, TOPOLOGY_NO_ROUTE, port};
    assert_true(topology_set_routes(&topology, node, routes, sizeof(routes)));
}

static enum route_end route_end(void)
{
    struct route route;
    topology_route(&topology, find(HOST("", .guid = 0x11)), find(HOST("n2")), &route);
    return route.end;
}

static void tables_give_one_path_and_otherwise_all_the_shortest_count(void **state)
{
    (void)state;
    const char *all = "n1 mlx5:1 leaf \"o:7/0.5 leaf \"o:8/0.5 Quantum:2/0.5 Quantum:2/0.5 leaf2:1";
    struct host_port from = HOST("", .guid = 0x11), to = HOST("n2");
    assert_int_equal(parse(discovered), 0);
    assert_string_equal(way_between(from, to), all);
    assert_int_equal(route_end(), ROUTE_NO_TABLE);
    set_route(0, 8);
    set_route(3, 2);
    set_route(1, 1);
    assert_string_equal(way_between(from, to), "n1 mlx5:1 leaf \"o:8 Quantum:2 leaf2:1");
    topology.routing = ROUTING_ADAPTIVE;
    assert_string_equal(way_between(from, to), all);
    set_route(1, 2);
    assert_int_equal(route_end(), ROUTE_WRONG_HOST);
    set_route(1, 8);
    assert_int_equal(route_end(), ROUTE_LOOPS);
    set_route(1, TOPOLOGY_NO_ROUTE);
    assert_int_equal(route_end(), ROUTE_NO_ENTRY);
}

static int free_topology(void **state)
{
    (void)state;
    topology_free(&topology);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ibnetdiscover_gives_names_guids_lids_and_cables),
        cmocka_unit_test(a_damaged_ibnetdiscover_file_is_refused),
        cmocka_unit_test(slurm_trees_read_as_people_write_them),
        cmocka_unit_test(a_wrong_slurm_file_is_refused),
        cmocka_unit_test(input_past_a_limit_is_refused),
        cmocka_unit_test(hosts_are_found_by_guid_and_then_by_name),
        cmocka_unit_test(tables_give_one_path_and_otherwise_all_the_shortest_count),
    };
    return cmocka_run_group_tests(tests, NULL, free_topology);
}
