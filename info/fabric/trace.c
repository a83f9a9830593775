#include "info/fabric/trace.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/topology/inventory_json.h"
#include "info/fabric/listing.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define GUID_DIGITS 16U
#define MOST_CHOICES 4U

/* In order of trial. The first way in which anything fits decides. */
enum reading {
    AS_LID,
    AS_PORT_GUID,
    AS_NODE_GUID,
    AS_NAME,
    AS_DESCRIPTION,
    AS_HOST,
    AS_SHORT_HOST,
    READINGS
};

struct wanted {
    const char *word;
    bool is_number;
    uint64_t number;
};

struct traced {
    const struct inventory *inventory;
    struct route route;
};

/* Decimal, hex after 0x, or a GUID's 16 digits with or without colons. */
static struct wanted parse_wanted(const char *word)
{
    bool has_prefix = strncasecmp(word, "0x", 2) == 0;
    char digits[GUID_DIGITS + 2] = "";
    size_t count = 0;

    for (const char *at = word + 2 * has_prefix; *at && count <= GUID_DIGITS; at++)
        if (*at != ':')
            digits[count++] = *at;
    bool is_hex = has_prefix || count == GUID_DIGITS;
    bool is_number = count && count <= GUID_DIGITS && (is_hex || !strchr(word, ':')) &&
                     strspn(digits, is_hex ? HEX_DIGITS : "0123456789") == count;
    return (struct wanted){word, is_number,
                           is_number ? strtoull(digits, NULL, is_hex ? 16 : 10) : 0};
}

/* Whether the word is the host name that begins the node's name. Where domains may be left out,
 * only one of the two may have one: two that differ, or two addresses, are different hosts. */
static bool is_host_of(const char *name, const char *word, bool without_domain)
{
    size_t name_length = strcspn(name, " "), word_length = strlen(word);

    if (without_domain && memchr(name, '.', name_length))
        name_length = strcspn(name, ".");
    else if (without_domain)
        word_length = strcspn(word, ".");
    return name_length && name_length == word_length && strncasecmp(name, word, name_length) == 0;
}

static bool fits(const struct inventory *inventory, uint32_t index, const struct wanted *wanted,
                 enum reading reading)
{
    const struct topology_port *port = &inventory->graph.ports[index];
    const struct topology_node *node = &inventory->graph.nodes[port->node];
    const char *description = inventory->nodes[port->node].description;
    unsigned lid = topology_lid_of(&inventory->graph, index);

    if (node->kind == TOPOLOGY_SWITCH && index != inventory->graph.ports_by_node[node->first_port])
        return false;
    switch (reading) {
    case AS_LID:
        return lid && wanted->number >= lid && wanted->number - lid < 1U << port->lmc;
    case AS_PORT_GUID:
        return wanted->number && wanted->number == port->guid;
    case AS_NODE_GUID:
        return wanted->number && wanted->number == node->guid;
    case AS_NAME:
        return strcmp(node->name, wanted->word) == 0;
    case AS_DESCRIPTION:
        return description[0] && strcmp(description, wanted->word) == 0;
    default:
        return is_host_of(node->name, wanted->word, reading == AS_SHORT_HOST) ||
               is_host_of(description, wanted->word, reading == AS_SHORT_HOST);
    }
}

bool trace_find(const struct inventory *inventory, const char *word, struct place *place,
                char error[INVENTORY_ERROR_TEXT])
{
    const struct topology *graph = &inventory->graph;
    struct wanted wanted = parse_wanted(word);
    char safe[80], choices[INVENTORY_ERROR_TEXT / 2] = "", text[PORT_TEXT];
    size_t count = 0;

    /* A node chooses its own description, so it must not be able to pose as another's number. */
    enum reading first = wanted.is_number ? AS_LID : AS_NAME,
                 end = wanted.is_number ? AS_NAME : READINGS;
    for (enum reading reading = first; reading < end && !count; reading++) {
        for (uint32_t port = 0; port < graph->port_count; port++) {
            if (!fits(inventory, port, &wanted, reading))
                continue;
            *place = (struct place){port, reading == AS_LID ? (unsigned)wanted.number
                                                            : topology_lid_of(graph, port)};
            if (count++ < MOST_CHOICES)
                snprintf(choices + strlen(choices), sizeof(choices) - strlen(choices),
                         "%s%.100s (LID %u)", choices[0] ? ", " : "", port_text(graph, port, text),
                         place->lid);
        }
    }
    text_safe(safe, sizeof(safe), word, SIZE_MAX);
    if (!count)
        snprintf(error, INVENTORY_ERROR_TEXT,
                 "no node of the subnet has the %s '%s'; rds-info --fabric lists them",
                 wanted.is_number ? "LID or GUID" : "name", safe);
    else if (count > 1)
        snprintf(error, INVENTORY_ERROR_TEXT, "'%s' fits %zu ports, so give the LID of one: %s%s",
                 safe, count, choices, count > MOST_CHOICES ? " and more" : "");
    else if (!place->lid)
        snprintf(error, INVENTORY_ERROR_TEXT,
                 "'%s' has no LID, because no subnet manager has set it up", safe);
    return count == 1 && place->lid;
}

static struct json_object *hop_row(const void *context, uint32_t index)
{
    const struct traced *traced = context;
    const struct topology *graph = &traced->inventory->graph;
    uint32_t exit = traced->route.exits[index], entry = topology_peer(graph, exit);
    struct json_object *row = json_object_new_object();
    char text[PORT_TEXT];

    jsonl_add_uint(row, "hop", index + 1);
    jsonl_add_string(row, "from", port_text(graph, exit, text));
    if (entry == TOPOLOGY_NONE) {
        jsonl_add_string(row, "errors", "-");
        return row;
    }
    jsonl_add_string(row, "to", port_text(graph, entry, text));
    jsonl_add_nonzero(row, "lid", topology_lid_of(graph, entry));
    listing_add_link_cells(row, traced->inventory, exit);
    return row;
}

static void add_hop_end(struct json_object *ends, const struct inventory *inventory, uint32_t port)
{
    struct json_object *end = jsonl_add_object(ends, NULL);

    inventory_add_end(end, &inventory->graph, port);
    jsonl_add_nonzero(end, "lid", topology_lid_of(&inventory->graph, port));
    inventory_add_counters(end, "counters", &inventory->ports[port].counters);
}

static struct json_object *hop_line(const struct traced *traced, size_t index)
{
    const struct inventory *inventory = traced->inventory;
    uint32_t exit = traced->route.exits[index], link = inventory->graph.ports[exit].link;
    struct json_object *line = jsonl_line("fabric_hop");

    jsonl_add_uint(line, "hop", index + 1);
    struct json_object *ends = jsonl_add_array(line, "ends");
    add_hop_end(ends, inventory, exit);
    if (link != TOPOLOGY_NONE)
        add_hop_end(ends, inventory, topology_peer(&inventory->graph, exit));
    inventory_add_rate(line, link == TOPOLOGY_NONE ? (struct link_rate){0}
                                                   : inventory_link_rate(inventory, link));
    return line;
}

static void print_hops(const struct traced *traced, struct jsonl *json)
{
    static const struct column columns[] = {
        {"Hop", "hop", .left = false},
        {"From", "from", .left = true},
        {"To", "to", .left = true},
        {"LID", "lid", .left = false},
        {"Rate", "rate", .left = true},
        {"Errors", "errors", .absent = "none", .left = true},
        {0},
    };

    if (!jsonl_enabled(json))
        listing_print_table(columns, hop_row, traced, (uint32_t)traced->route.count);
    for (size_t i = 0; jsonl_enabled(json) && i < traced->route.count; i++)
        jsonl_write(json, hop_line(traced, i));
}

static void check_arrival(struct audit *audit, const struct route *route, unsigned lid)
{
    const struct inventory *inventory = audit->inventory;
    uint32_t culprit = route_culprit(inventory, route);
    struct finding finding = {.kind = FINDING_FABRIC, .fault = FAULT_SILENT, .fails = true};
    char why[VERDICT_REASON_TEXT];

    if (culprit == TOPOLOGY_NONE && route->end == ROUTE_ARRIVES)
        return;
    if (culprit != TOPOLOGY_NONE)
        finding.fault = FAULT_NO_ROUTE;
    if (culprit != TOPOLOGY_NONE && inventory->nodes[culprit].role == ROLE_SWITCH) {
        finding.kind = FINDING_SWITCH;
        finding.ends[0].name = inventory->graph.nodes[culprit].name;
    }
    audit_add(audit, &finding, "the route to LID %u %s. rds-info --fabric may say why", lid,
              route_fault_text(inventory, route, why));
}

bool trace_route(struct audit *audit, struct place from, struct place to, struct jsonl *json)
{
    const struct topology *graph = &audit->inventory->graph;
    struct traced traced = {.inventory = audit->inventory};
    bool *crossed = calloc(graph->link_count + 1, sizeof(*crossed));

    if (!crossed)
        return false;
    topology_follow(graph, from.port, to.lid, &traced.route);
    print_hops(&traced, json);
    check_arrival(audit, &traced.route, to.lid);
    for (size_t i = 0; i < traced.route.count; i++) {
        uint32_t exit = traced.route.exits[i], link = graph->ports[exit].link;
        if (link == TOPOLOGY_NONE || crossed[link])
            continue;
        crossed[link] = true;
        uint32_t before = audit_port_before(audit, exit);
        if (before != TOPOLOGY_NONE && audit->baseline->graph.ports[before].link != TOPOLOGY_NONE)
            check_slowed(audit, exit, audit->baseline->graph.ports[before].link);
    }
    check_skipped(audit, crossed);
    check_counters(audit, crossed);
    check_rates(audit, crossed);
    free(crossed);
    return true;
}
