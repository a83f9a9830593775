#include "common/topology/topology_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/cli/text_file.h"
#include "common/topology/inventory_json.h"
#include "common/topology/path.h"
#include "common/topology/text_reader.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static int refuse(int number, char error[TOPOLOGY_ERROR_TEXT], const char *cause)
{
    snprintf(error, TOPOLOGY_ERROR_TEXT, "%s", cause);
    return -number;
}

static bool has_line_with(const char *text, const char *start)
{
    for (; *text; text += strcspn(text, "\r\n")) {
        text += strspn(text, " \t\r\n");
        if (strncasecmp(text, start, strlen(start)) == 0)
            return true;
    }
    return false;
}

/* Only the output of ibnetdiscover has lines that begin with a port's number in brackets. */
static bool has_port_line(const char *text)
{
    for (; *text; text += strcspn(text, "\r\n")) {
        text += strspn(text, " \t\r\n");
        if (text[0] == '[' && text[1] >= '0' && text[1] <= '9')
            return true;
    }
    return false;
}

static int parse_json(const char *text, struct topology *topology, char error[TOPOLOGY_ERROR_TEXT])
{
    struct inventory inventory = {0};
    int result = inventory_parse(text, strlen(text), &inventory, error, TOPOLOGY_ERROR_TEXT);
    if (result == 0)
        *topology = inventory_take_graph(&inventory);
    return result;
}

static int parse_lines(const char *text, struct topology *topology, char error[TOPOLOGY_ERROR_TEXT])
{
    struct text_reader reader = {text, topology, error, .error_size = TOPOLOGY_ERROR_TEXT};
    if (has_line_with(text, "SwitchName") || has_line_with(text, "BlockName") ||
        has_line_with(text, "RingName") || has_line_with(text, "Include "))
        read_slurm_topology(&reader);
    else if (has_port_line(text))
        read_ibnetdiscover(&reader);
    else
        reader_fail(&reader, "it is not the output of rds-info --fabric --json, nor that of "
                             "ibnetdiscover without -p or -l, nor Slurm's topology.conf");
    return reader_finish(&reader);
}

/* Text that was pasted from a web page has no-break spaces for blanks. */
static int parse_text(const char *text, struct topology *topology, char error[TOPOLOGY_ERROR_TEXT])
{
    if (!strstr(text, NO_BREAK_SPACE))
        return parse_lines(text, topology, error);
    char *plain = strdup(text);
    if (!plain)
        return refuse(ENOMEM, error, "out of memory");
    char *to = plain;
    for (; *text; text++) {
        *to++ = *text;
        if (strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0) {
            to[-1] = ' ';
            text += strlen(NO_BREAK_SPACE) - 1;
        }
    }
    *to = '\0';
    int result = parse_lines(plain, topology, error);
    free(plain);
    return result;
}

static bool has_host_on_switch(const struct topology *topology)
{
    for (uint32_t port = 0; port < topology->port_count; port++)
        if (topology_node_of(topology, port)->kind == TOPOLOGY_HOST &&
            path_first_switch(topology, port) != TOPOLOGY_NONE)
            return true;
    return false;
}

static int by_name(const void *first, const void *second)
{
    return strcmp((*(struct topology_node *const *)first)->name,
                  (*(struct topology_node *const *)second)->name);
}

static bool add_guid_to_name(struct topology_node *node)
{
    char *name;
    if (!node->guid)
        return true;
    if (asprintf(&name, "%s 0x%016" PRIx64, node->name, node->guid) < 0)
        return false;
    free((void *)node->name);
    node->name = name;
    return true;
}

bool topology_name_switches_apart(struct topology *topology)
{
    struct topology_node **switches =
        calloc(topology->node_count + 1, sizeof(struct topology_node *));
    size_t count = 0;
    bool done = switches != NULL;
    for (uint32_t node = 0; done && node < topology->node_count; node++)
        if (topology->nodes[node].kind == TOPOLOGY_SWITCH)
            switches[count++] = &topology->nodes[node];
    if (done)
        qsort((void *)switches, count, sizeof(struct topology_node *), by_name);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(switches[end]->name, switches[first]->name) == 0)
            end++;
        for (size_t i = first; end - first > 1 && i < end; i++)
            done &= add_guid_to_name(switches[i]);
    }
    free((void *)switches);
    return done;
}

int topology_parse(const char *text, struct topology *topology, char error[TOPOLOGY_ERROR_TEXT])
{
    *topology = (struct topology){0};
    int result = has_line_with(text, "{") ? parse_json(text, topology, error)
                                          : parse_text(text, topology, error);
    if (result == 0 && !has_host_on_switch(topology))
        result = refuse(EINVAL, error, "it has no host that is on a switch");
    if (result == 0 && !topology_name_switches_apart(topology))
        result = refuse(ENOMEM, error, "out of memory");
    if (result < 0)
        topology_free(topology);
    return result;
}

int topology_read(const char *path, struct topology *topology, char error[TOPOLOGY_ERROR_TEXT])
{
    char cause[TOPOLOGY_ERROR_TEXT], safe_path[128], *text;
    *topology = (struct topology){0};
    int result = text_file_read(path, INVENTORY_MAX_FILE, &text, cause, sizeof(cause));
    if (result == 0)
        result = topology_parse(text, topology, cause);
    if (result < 0)
        snprintf(error, TOPOLOGY_ERROR_TEXT, "topology file %s: %.360s",
                 text_safe(safe_path, sizeof(safe_path), path, SIZE_MAX), cause);
    free(text);
    return result;
}
