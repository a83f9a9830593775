/* Any topology file is refused in printable words, or gives a sound graph whose paths join up. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/topology/path.h"
#include "common/topology/placement.h"
#include "common/topology/topology_file.h"
#include "tests/fuzz/fuzz.h"

#define PORTS_TRIED 12U

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    const char *seeds[] = {
        "# a tree\nSwitchName=s0 Nodes=a[1-2],b\nSwitchName = s1 Nodes=\"c1,\\\n c2\" "
        "LinkSpeed=1\r\n"
        "switchname=top Switches=s[0-1] # the root\n",
        "switchguid=0x1(1)\nSwitch\t8 \"S-0000000000000001\"\t# \"sw\" base port 0 lid 1 lmc 0\n"
        "[1]\t\"H-0000000000000010\"[1](11) \t# \"a x\" lid 2 4xHDR\n"
        "[2][ext 4]\t\"S-0000000000000002\"[1]\t# \"sw\" lid 3 4xHDR\n"
        "Switch 8 \"S-0000000000000002\" # \"sw\" lid 3\n[1] \"S-0000000000000001\"[2]\n[2] "
        "\"b\"[1]\n"
        "Ca\t1 \"H-0000000000000010\"\t# \"a x\"\n"
        "[1](11) \t\"S-0000000000000001\"[1]\t# lid 2 lmc 0 \"sw\" lid 1 4xHDR\n"
        "Hca 1 \"b\"\n[1] \"S-0000000000000002\"[2]\n"};
    for (size_t i = 0; i < sizeof(seeds) / sizeof(*seeds); i++)
        emit(seeds[i], strlen(seeds[i]));
}

static void require(int condition)
{
    if (!condition)
        abort();
}

static void require_printable(const char *text)
{
    for (; *text; text++)
        require(!iscntrl((unsigned char)*text));
}

static void check_path(struct path_finder *finder, const struct topology *topology, uint32_t from,
                       uint32_t to)
{
    const struct path_exit *exits;
    size_t count = path_exits(finder, from, to, &exits);
    require(!count ||
            (exits[0].port == from && topology_peer(topology, exits[count - 1].port) == to));
    for (size_t i = 0; i < count; i++)
        require(exits[i].share > 0 && exits[i].share <= 1);
    require(!count == !path_distance(finder, from, to));
}

static void check_graph(const struct topology *topology)
{
    struct placement *placement = placement_open(topology);
    struct path_finder *finder = path_finder_open(topology);
    uint32_t tried[PORTS_TRIED], count = 0;
    for (uint32_t port = 0; port < topology->port_count && count < PORTS_TRIED; port++) {
        const struct topology_node *node = topology_node_of(topology, port);
        uint32_t peer = topology_peer(topology, port);
        require_printable(node->name);
        require(peer == TOPOLOGY_NONE || topology_peer(topology, peer) == port);
        tried[count] = placement_find(placement, &(struct host_port){.host = node->name});
        count += tried[count] != TOPOLOGY_NONE;
    }
    for (uint32_t i = 0; i < count * count; i++)
        check_path(finder, topology, tried[i / count], tried[i % count]);
    path_finder_close(finder);
    placement_close(placement);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), error[TOPOLOGY_ERROR_TEXT] = "";
    struct topology topology;
    if (topology_parse(text, &topology, error) == 0)
        check_graph(&topology);
    else
        require(error[0] && !topology.node_count);
    require_printable(error);
    topology_free(&topology);
    free(text);
    return 0;
}
