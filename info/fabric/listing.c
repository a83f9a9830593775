#include "info/fabric/listing.h"

#include <inttypes.h>
#include <string.h>

#include "common/topology/inventory_json.h"
#include "info/fabric/audit.h"

#define LIST_TEXT 1024

struct census listing_count(const struct inventory *inventory)
{
    struct census census = {0};

    for (uint32_t node = 0; node < inventory->graph.node_count; node++)
        census.roles[inventory->nodes[node].role]++;
    return census;
}

const char *listing_census_text(const struct inventory *inventory, char text[CENSUS_TEXT])
{
    struct census census = listing_count(inventory);
    size_t switches = census.roles[ROLE_SWITCH], hosts = census.roles[ROLE_HOST];

    snprintf(text, CENSUS_TEXT, "%zu switch%s, %zu host adapter%s and %u link%s, seen from %s:%u",
             switches, switches == 1 ? "" : "es", hosts, plural(hosts), inventory->graph.link_count,
             plural(inventory->graph.link_count), inventory->device, inventory->device_port);
    return text;
}

/* Rows are made twice rather than kept, since there may be a great many. */
void listing_print_table(const struct column *columns, row_maker *make, const void *context,
                         uint32_t count)
{
    struct layout layout;

    layout_init(&layout, columns, (struct layout_style){0});
    for (int printing = 0; printing < 2; printing++) {
        if (printing)
            layout_print(&layout, NULL, stdout);
        for (uint32_t i = 0; i < count; i++) {
            struct json_object *row = make(context, i);
            if (row && printing)
                layout_print(&layout, row, stdout);
            else if (row)
                layout_fit(&layout, row);
            json_object_put(row);
        }
    }
}

static struct json_object *node_row(const struct inventory *inventory, uint32_t port)
{
    const struct topology *graph = &inventory->graph;
    struct json_object *row = json_object_new_object();

    inventory_add_end(row, graph, port);
    jsonl_add_nonzero(row, "lid", topology_lid_of(graph, port));
    jsonl_add_string(row, "manager",
                     manager_state_names[inventory->nodes[graph->ports[port].node].manager]);
    return row;
}

/* Such as "3,9-12". A scanned switch has all its ports, in order. */
static void add_down_ports(struct json_object *row, const struct inventory *inventory,
                           const struct topology_node *node)
{
    const uint32_t *ports = inventory->graph.ports_by_node + node->first_port;
    char list[LIST_TEXT] = "";

    for (uint32_t first = 0, end; first < node->port_count; first = end + 1) {
        for (end = first;
             end < node->port_count && inventory->ports[ports[end]].state == STATE_DOWN;)
            end++;
        if (end > first)
            snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%u", list[0] ? "," : "",
                     first + 1);
        if (end > first + 1)
            snprintf(list + strlen(list), sizeof(list) - strlen(list), "-%u", end);
    }
    jsonl_add_string(row, "down", list);
}

static struct json_object *switch_row(const void *context, uint32_t index)
{
    const struct inventory *inventory = context;
    const struct topology_node *node = &inventory->graph.nodes[index];

    if (node->kind != TOPOLOGY_SWITCH || !node->port_count)
        return NULL;
    struct json_object *row = node_row(inventory, inventory->graph.ports_by_node[node->first_port]);
    jsonl_add_uint(row, "ports", node->port_count);
    add_down_ports(row, inventory, node);
    return row;
}

static struct json_object *host_row(const void *context, uint32_t port)
{
    const struct inventory *inventory = context;
    const struct topology *graph = &inventory->graph;
    uint32_t peer = topology_peer(graph, port);
    char text[PORT_TEXT];

    if (topology_node_of(graph, port)->kind == TOPOLOGY_SWITCH)
        return NULL;
    struct json_object *row = node_row(inventory, port);
    jsonl_add_string(row, "role", node_role_names[inventory->nodes[graph->ports[port].node].role]);
    jsonl_add_string(row, "peer", peer == TOPOLOGY_NONE ? NULL : port_text(graph, peer, text));
    return row;
}

/* Such as "leaf2: SymbolErrorCounter=123". A port with no errors adds nothing. */
static void list_errors(char list[LIST_TEXT], const struct inventory *inventory, uint32_t port)
{
    const struct link_counters *counters = &inventory->ports[port].counters;
    char own[LIST_TEXT / 2] = "";

    for (enum link_counter counter = 0; counter < LINK_SEND_WAITS; counter++)
        if (counters->values[counter])
            snprintf(own + strlen(own), sizeof(own) - strlen(own), " %s=%" PRIu32,
                     link_counter_name(counter), counters->values[counter]);
    if (own[0] || !counters->known)
        snprintf(list + strlen(list), LIST_TEXT - strlen(list), "%s%s:%s", list[0] ? "; " : "",
                 topology_node_of(&inventory->graph, port)->name, own[0] ? own : " not read");
}

void listing_add_link_cells(struct json_object *row, const struct inventory *inventory,
                            uint32_t port)
{
    struct link_rate rate = inventory_link_rate(inventory, inventory->graph.ports[port].link);
    char text[CELL_TEXT], width[LINK_RATE_TEXT], errors[LIST_TEXT] = "";

    snprintf(text, sizeof(text), "%s %g Gb/s", link_rate_text(rate, width), link_rate_gbps(rate));
    jsonl_add_string(row, "rate", rate.speed ? text : NULL);
    list_errors(errors, inventory, port);
    list_errors(errors, inventory, topology_peer(&inventory->graph, port));
    jsonl_add_string(row, "errors", errors);
}

static struct json_object *link_row(const void *context, uint32_t link)
{
    const struct inventory *inventory = context;
    const uint32_t *ends = inventory->graph.links[link].ports;
    struct json_object *row = json_object_new_object();
    char text[PORT_TEXT];

    jsonl_add_string(row, "from", port_text(&inventory->graph, ends[0], text));
    jsonl_add_string(row, "to", port_text(&inventory->graph, ends[1], text));
    jsonl_add_string(row, "state",
                     inventory_link_is_active(inventory, link) ? "active" : "inactive");
    jsonl_add_string(row, "best", link_rate_text(inventory_link_best(inventory, link), text));
    listing_add_link_cells(row, inventory, ends[0]);
    return row;
}

void listing_print(const struct inventory *inventory)
{
    static const struct column switches[] = {
        {"Name", "name", .left = true},
        {"GUID", "guid", .left = true},
        {"LID", "lid", .left = false},
        {"Ports", "ports", .left = false},
        {"Manager", "manager", .left = true},
        {"Ports that are down", "down", .left = true},
        {0},
    };
    static const struct column hosts[] = {
        {"Name", "name", .left = true},      {"GUID", "guid", .left = true},
        {"Port", "port", .left = false},     {"LID", "lid", .left = false},
        {"Role", "role", .left = true},      {"Manager", "manager", .left = true},
        {"Cabled to", "peer", .left = true}, {0},
    };
    static const struct column links[] = {
        {"From", "from", .left = true},
        {"To", "to", .left = true},
        {"State", "state", .left = true},
        {"Rate", "rate", .left = true},
        {"Supported", "best", .left = true},
        {"Errors", "errors", .absent = "none", .left = true},
        {0},
    };

    puts("Switches:");
    listing_print_table(switches, switch_row, inventory, inventory->graph.node_count);
    puts("\nHosts:");
    listing_print_table(hosts, host_row, inventory, inventory->graph.port_count);
    puts("\nLinks:");
    listing_print_table(links, link_row, inventory, inventory->graph.link_count);
}
