#include <ctype.h>
#include <errno.h>
#include <json-c/json_tokener.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/text.h"
#include "common/output/json_read.h"
#include "common/topology/inventory_json.h"

#define MAX_DEPTH 16
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define NEXT_SCAN "\n{\"type\":\"fabric\","

/* Links are joined at the end, when their nodes can be looked up. */
struct saved_link {
    uint64_t guids[2];
    unsigned numbers[2];
    struct link_rate rate;
    size_t line;
};

struct reader {
    struct inventory *inventory;
    struct saved_link *links; /* NULL until the first line has been read */
    uint64_t promised_nodes, promised_links, link_count;
    size_t line; /* 0 for a fault of the whole file */
    char *error;
    size_t size;
};

__attribute__((format(printf, 2, 3))) static bool refuse(struct reader *reader, const char *format,
                                                         ...)
{
    char cause[INVENTORY_ERROR_TEXT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    if (reader->line)
        snprintf(reader->error, reader->size, "line %zu: %s", reader->line, cause);
    else
        snprintf(reader->error, reader->size, "%s", cause);
    return false;
}

static bool is_bad(struct reader *reader, const char *key)
{
    return refuse(reader, "\"%s\" is missing or bad", key);
}

/* A member that is null or absent reads as 0. */
static bool read_number(struct reader *reader, struct json_object *object, const char *key,
                        uint64_t max, uint64_t *number)
{
    struct json_object *value = value_at(object, key);

    *number = value_uint(value);
    if (value && (!json_object_is_type(value, json_type_int) || json_object_get_int64(value) < 0))
        return is_bad(reader, key);
    return *number <= max ||
           refuse(reader, "\"%s\" is past the limit of %llu", key, (unsigned long long)max);
}

static bool read_guid(struct reader *reader, struct json_object *object, uint64_t *guid)
{
    const char *text = string_at(object, "guid");

    *guid = strtoull(text, NULL, 16);
    return (strlen(text) == 18 && strncmp(text, "0x", 2) == 0 &&
            strspn(text + 2, HEX_DIGITS) == 16) ||
           is_bad(reader, "guid");
}

/* Returns the word's place among the names, or the fallback for one that a later version added. */
static unsigned read_word(struct json_object *object, const char *key, const char *const *names,
                          unsigned count, unsigned fallback)
{
    for (unsigned i = 0; i < count; i++)
        if (names[i] && string_is(object, key, names[i]))
            return i;
    return fallback;
}

static bool read_heading(struct reader *reader, struct json_object *line)
{
    struct inventory *inventory = reader->inventory;
    uint64_t format, port;

    if (reader->links)
        return refuse(reader, "a second scan begins before the first has ended");
    if (!read_number(reader, line, "format", INT64_MAX, &format))
        return false;
    if (format != INVENTORY_FORMAT)
        return format ? refuse(reader, "it is in format %llu, which needs a newer urds",
                               (unsigned long long)format)
                      : is_bad(reader, "format");
    if (!read_number(reader, line, "nodes", TOPOLOGY_MAX_NODES, &reader->promised_nodes) ||
        !read_number(reader, line, "links", TOPOLOGY_MAX_PORTS / 2, &reader->promised_links) ||
        !read_number(reader, line, "port", INVENTORY_MAX_PORT, &port))
        return false;
    inventory->time_s = seconds_at(line, "time_s");
    inventory->device_port = (unsigned)port;
    /* A kind of routing that a later version adds may not keep to the tables. */
    if (value_at(line, "routing"))
        inventory->graph.routing =
            read_word(line, "routing", routing_names, ROUTINGS, ROUTING_ADAPTIVE);
    text_safe(inventory->device, sizeof(inventory->device), string_at(line, "device"), SIZE_MAX);
    if (!reader->promised_nodes || isnan(inventory->time_s))
        return is_bad(reader, reader->promised_nodes ? "time_s" : "nodes");
    reader->links = calloc(reader->promised_links + 1, sizeof(*reader->links));
    return reader->links || refuse(reader, "out of memory");
}

static bool read_counters(struct reader *reader, struct json_object *object,
                          struct link_counters *counters)
{
    counters->known = json_object_is_type(object, json_type_object);
    for (enum link_counter counter = 0; counters->known && counter < LINK_COUNTERS; counter++) {
        uint64_t value;
        if (!read_number(reader, object, link_counter_name(counter), UINT32_MAX, &value))
            return false;
        counters->values[counter] = (uint32_t)value;
    }
    return true;
}

static bool read_port(struct reader *reader, struct json_object *object, uint32_t node,
                      bool taken[INVENTORY_MAX_PORT + 1])
{
    struct topology_port port = {.node = node};
    struct inventory_port more = {
        .state = read_word(object, "state", link_state_names, LINK_STATES, 0),
        .physical = read_word(object, "physical_state", physical_state_names, PHYSICAL_STATES, 0),
    };
    uint64_t number, lid, lmc;

    if (!read_number(reader, object, "port", INVENTORY_MAX_PORT, &number) ||
        !read_number(reader, object, "lid", TOPOLOGY_MAX_LID, &lid) ||
        !read_number(reader, object, "lmc", INVENTORY_MAX_LMC, &lmc) ||
        (value_at(object, "guid") && !read_guid(reader, object, &port.guid)) ||
        !read_counters(reader, value_at(object, "counters"), &more.counters))
        return false;
    if (!number || taken[number])
        return refuse(reader, "a port has no number, or that of another");
    taken[number] = true;
    port.number = (unsigned)number;
    port.lid = (uint16_t)lid;
    port.lmc = (uint8_t)lmc;
    return inventory_add_port(reader->inventory, &port, &more) != TOPOLOGY_NONE ||
           refuse(reader, "out of memory, or past the limit of %u ports", TOPOLOGY_MAX_PORTS);
}

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
}

static bool read_routes(struct reader *reader, const char *text, uint32_t node)
{
    uint8_t routes[TOPOLOGY_MAX_LID + 1];
    size_t count = strlen(text) / 2;

    if (count > sizeof(routes) || text[2 * count] || text[strspn(text, HEX_DIGITS)])
        return is_bad(reader, "routes");
    for (size_t lid = 0; lid < count; lid++)
        routes[lid] = (uint8_t)(digit_value(text[2 * lid]) << 4 | digit_value(text[2 * lid + 1]));
    return topology_set_routes(&reader->inventory->graph, node, routes, count) ||
           refuse(reader, "out of memory");
}

static bool read_node(struct reader *reader, struct json_object *line)
{
    struct topology_node node = {.name = string_at(line, "name")};
    struct inventory_node more = {
        .role = read_word(line, "role", node_role_names, NODE_ROLES, ROLE_BUILT_IN),
        .silent = flag_at(line, "silent"),
        .manager = read_word(line, "manager", manager_state_names, MANAGER_STATES, 0),
    };
    struct json_object *ports = value_at(line, "ports");
    bool taken[INVENTORY_MAX_PORT + 1] = {0};
    uint64_t lid;

    if (reader->inventory->graph.node_count == reader->promised_nodes)
        return refuse(reader, "there are more nodes than the first line says");
    if (!string_at(line, "role")[0] || !node.name[0])
        return is_bad(reader, node.name[0] ? "role" : "name");
    if (!read_guid(reader, line, &node.guid) ||
        !read_number(reader, line, "lid", TOPOLOGY_MAX_LID, &lid))
        return false;
    node.lid = (uint16_t)lid;
    text_safe(more.description, sizeof(more.description), string_at(line, "description"), SIZE_MAX);
    uint32_t index = inventory_add_node(reader->inventory, &node, &more);
    if (index == TOPOLOGY_NONE)
        return refuse(reader, "out of memory");
    for (size_t i = 0; i < value_length(ports); i++)
        if (!read_port(reader, value_item(ports, i), index, taken))
            return false;
    return more.role != ROLE_SWITCH || read_routes(reader, string_at(line, "routes"), index);
}

static bool read_link(struct reader *reader, struct json_object *line)
{
    struct saved_link *link = &reader->links[reader->link_count];
    uint64_t number;

    if (reader->link_count++ == reader->promised_links)
        return refuse(reader, "there are more links than the first line says");
    for (size_t i = 0; i < 2; i++) {
        struct json_object *end = value_item(value_at(line, "ends"), i);
        if (!read_guid(reader, end, &link->guids[i]) ||
            !read_number(reader, end, "port", INVENTORY_MAX_PORT, &number))
            return false;
        link->numbers[i] = (unsigned)number;
    }
    if (!read_number(reader, line, "width", LINK_MAX_LANES, &number))
        return false;
    link->rate = (struct link_rate){(unsigned)number, lane_speed_parse(string_at(line, "speed"))};
    link->line = reader->line;
    return true;
}

static bool read_object(struct reader *reader, struct json_object *line)
{
    bool is_node = message_is(line, "fabric_node");

    if (message_is(line, "fabric"))
        return read_heading(reader, line);
    if (!is_node && !message_is(line, "fabric_link"))
        return true;
    if (!reader->links)
        return refuse(reader, "the scan's first line, of type \"fabric\", is missing");
    return is_node ? read_node(reader, line) : read_link(reader, line);
}

/* Returns how many bytes the object took, or 0 after refusing it. */
static size_t parse_object(struct reader *reader, struct json_tokener *tokener, const char *text,
                           size_t length)
{
    json_tokener_reset(tokener);
    struct json_object *line =
        json_tokener_parse_ex(tokener, text, (int)MIN(length, INVENTORY_MAX_OBJECT));
    enum json_tokener_error fault = json_tokener_get_error(tokener);
    bool read = line && read_object(reader, line);

    if (fault == json_tokener_continue && length > INVENTORY_MAX_OBJECT)
        refuse(reader, "an object is past the limit of %u KiB", INVENTORY_MAX_OBJECT >> 10);
    else if (fault == json_tokener_continue)
        refuse(reader, "the file is cut short; save the scan again");
    else if (!line)
        refuse(reader, "bad JSON: %s", json_tokener_error_desc(fault));
    json_object_put(line);
    return read ? (size_t)tokener->char_offset : 0;
}

static bool is_complete(const struct reader *reader)
{
    return reader->links && reader->inventory->graph.node_count == reader->promised_nodes &&
           reader->link_count == reader->promised_links;
}

/* Other lines, such as a title or those of stderr, are passed over. The counts in the first line
 * show whether anything is missing. The summary, which can be very long, is never parsed. */
static bool read_lines(struct reader *reader, struct json_tokener *tokener, const char *text,
                       const char *end)
{
    for (reader->line = 1; text < end && !is_complete(reader);) {
        const char *next = text + 1;
        if (*text == '{')
            next = text + parse_object(reader, tokener, text, (size_t)(end - text));
        else if (!isspace((unsigned char)*text))
            next = memchr(text, '\n', (size_t)(end - text)) ?: end;
        if (next == text)
            return false;
        for (; text < next; text++)
            reader->line += *text == '\n';
    }
    reader->line = 0;
    if (!reader->links)
        return refuse(reader, "it holds no scan; save one with rds-info --fabric --json");
    if (!is_complete(reader))
        return refuse(reader, "some of its nodes or links are missing; save the scan again");
    return !memmem(text, (size_t)(end - text), NEXT_SCAN, strlen(NEXT_SCAN)) ||
           refuse(reader, "it holds more than one scan; save each in a file of its own");
}

static bool join(struct reader *reader, const struct saved_link *link)
{
    struct inventory *inventory = reader->inventory;
    uint32_t ports[2];

    reader->line = link->line;
    for (size_t i = 0; i < 2; i++) {
        uint32_t node = inventory_find(inventory, link->guids[i]);
        ports[i] = node == TOPOLOGY_NONE
                       ? node
                       : topology_port_at(&inventory->graph, node, link->numbers[i]);
        if (ports[i] == TOPOLOGY_NONE)
            return refuse(reader, "the link ends at a port that no node has");
        inventory->ports[ports[i]].rate = link->rate;
    }
    return topology_connect(&inventory->graph, ports[0], ports[1]) != TOPOLOGY_NONE ||
           refuse(reader, "the link ends at a port that has another");
}

static bool join_all(struct reader *reader)
{
    struct inventory *inventory = reader->inventory;
    const struct topology_node *nodes = inventory->graph.nodes;

    if (!inventory_index(inventory))
        return refuse(reader, "out of memory");
    for (uint32_t i = 1; i < inventory->graph.node_count; i++)
        if (nodes[inventory->by_guid[i]].guid == nodes[inventory->by_guid[i - 1]].guid)
            return refuse(reader, "%s has the GUID of another node",
                          nodes[inventory->by_guid[i]].name);
    for (size_t i = 0; i < reader->link_count; i++)
        if (!join(reader, &reader->links[i]))
            return false;
    return true;
}

int inventory_parse(const char *text, size_t length, struct inventory *inventory, char *error,
                    size_t size)
{
    struct reader reader = {.inventory = inventory, .error = error, .size = size};
    struct json_tokener *tokener = json_tokener_new_ex(MAX_DEPTH);
    size_t mark = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

    *inventory = (struct inventory){.origin = TOPOLOGY_NONE};
    if (!tokener) {
        refuse(&reader, "out of memory");
        return -ENOMEM;
    }
    bool read = read_lines(&reader, tokener, text + mark, text + length) && join_all(&reader);
    json_tokener_free(tokener);
    free(reader.links);
    if (!read)
        inventory_free(inventory);
    return read ? 0 : -EINVAL;
}
