/* Reads what ibnetdiscover prints. A node's line is followed by one for each port that has a link:
 *
 *   Switch  36 "S-0002c90300000001"     # "leaf2" enhanced port 0 lid 7 lmc 0
 *   [5]     "H-0002c90300000010"[1](2c90300000011)     # "n4 mlx5_0" lid 12 4xHDR
 *
 *   Ca      1 "H-0002c90300000010"      # "n4 mlx5_0"
 *   [1](2c90300000011)  "S-0002c90300000001"[5]        # lid 12 lmc 0 "leaf2" lid 7 4xHDR
 *
 * Other lines say nothing of the graph. A link is listed at both ends, which must agree. The first
 * pass adds the nodes and ports, and the second connects them. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/topology/text_reader.h"

#define MAX_PORT_NUMBER 255U

/* The opening quote stays on an identifier, as the first character of its key. */
struct port_line {
    unsigned number, peer_number;
    uint64_t guid;
    const char *peer, *comment;
};

static char *skip_blanks(char *text)
{
    return text + strspn(text, " \t");
}

/* Returns the text after the keyword and the count of ports, or NULL if the line is no node's. */
static char *after_node_keyword(char *line, enum topology_kind *kind)
{
    static const char *const keywords[] = {"Switch", "Ca", "Hca", "Rt"};
    size_t length = strcspn(line, " \t");
    char *count = skip_blanks(line + length);
    for (size_t i = 0; i < sizeof(keywords) / sizeof(keywords[0]); i++) {
        if (length != strlen(keywords[i]) || strncasecmp(line, keywords[i], length) != 0 ||
            !isdigit((unsigned char)*count))
            continue;
        *kind = i ? TOPOLOGY_HOST : TOPOLOGY_SWITCH;
        return skip_blanks(count + strspn(count, "0123456789"));
    }
    return NULL;
}

/* Ends the identifier where its closing quote was. Returns NULL if there is none. */
static const char *take_identifier(char **next)
{
    char *start = skip_blanks(*next), *end = *start == '"' ? strchr(start + 1, '"') : NULL;
    if (!end || end - start > TOPOLOGY_NAME_TEXT)
        return NULL;
    *end = '\0';
    *next = end + 1;
    return start;
}

/* Takes "[5]", and what may follow it: "[ext 3]" in a chassis, and a GUID in parentheses. */
static bool take_port(char **next, unsigned *number, uint64_t *guid)
{
    char *text = skip_blanks(*next);
    if (text[0] != '[' || !isdigit((unsigned char)text[1]))
        return false;
    unsigned long value = strtoul(text + 1, &text, 10);
    if (*text != ']' || !value || value > MAX_PORT_NUMBER)
        return false;
    *number = (unsigned)value;
    text = skip_blanks(text + 1);
    if (strncasecmp(text, "[ext", strlen("[ext")) == 0 && strchr(text, ']'))
        text = skip_blanks(strchr(text, ']') + 1);
    if (*text == '(') {
        *guid = strtoull(text + 1, &text, 16);
        if (*text++ != ')')
            return false;
    }
    *next = text;
    return true;
}

static bool read_port_line(struct text_reader *reader, struct port_line *port)
{
    char *next = reader->line;
    uint64_t peer_guid;
    *port = (struct port_line){.comment = ""};
    bool has_own = take_port(&next, &port->number, &port->guid);
    port->peer = has_own ? take_identifier(&next) : NULL;
    if (!port->peer || !take_port(&next, &port->peer_number, &peer_guid))
        return reader_fail(reader,
                           "a port's line must have the form [5] \"S-0002c90300000001\"[3], "
                           "with ports from 1 to 255");
    port->comment = strchr(next, '#') ?: "";
    return true;
}

/* The number after the word, if the word comes before any quote. */
static unsigned long number_after(const char *text, const char *word, unsigned long most)
{
    const char *found = strcasestr(text, word);
    unsigned long number =
        found && found < text + strcspn(text, "\"") ? strtoul(found + strlen(word), NULL, 10) : 0;
    return number <= most ? number : 0;
}

static uint64_t guid_in(const char *identifier)
{
    const char *digits = identifier[1] && identifier[2] == '-' ? identifier + 3 : "";
    return strlen(digits) == 16 && strspn(digits, "0123456789abcdefABCDEF") == 16
               ? strtoull(digits, NULL, 16)
               : 0;
}

/* A description may itself have quotes, so it runs to the last one of the line. */
static uint32_t add_node(struct text_reader *reader, enum topology_kind kind, char *next)
{
    const char *identifier = take_identifier(&next);
    if (!identifier) {
        reader_fail(reader, "a node's line must have the form Switch 36 \"S-0002c90300000001\"");
        return TOPOLOGY_NONE;
    }
    struct topology_node node = {.kind = kind, .name = identifier + 1, .guid = guid_in(identifier)};
    char *open = strchr(next, '"'), *close = strrchr(next, '"');
    if (open != close) {
        *close = '\0';
        node.name = *skip_blanks(open + 1) ? skip_blanks(open + 1) : node.name;
        node.lid = (uint16_t)number_after(close + 1, "lid ", TOPOLOGY_MAX_LID);
    }
    return reader_add_node(reader, identifier, &node);
}

static void add_port(struct text_reader *reader, uint32_t node)
{
    struct port_line line;
    if (!read_port_line(reader, &line))
        return;
    struct topology_port port = {.node = node, .number = line.number};
    if (reader->topology->nodes[node].kind == TOPOLOGY_HOST) {
        port.guid = line.guid;
        port.lid = (uint16_t)number_after(line.comment, "lid ", TOPOLOGY_MAX_LID);
        port.lmc = (uint8_t)number_after(line.comment, "lmc ", 7);
    }
    reader_add_port(reader, &port);
}

/* A shell's prompt can begin with a bracket too. */
static bool is_port_line(const char *line)
{
    return line[0] == '[' && isdigit((unsigned char)line[1]);
}

static void add_nodes(struct text_reader *reader)
{
    uint32_t node = TOPOLOGY_NONE;
    while (reader_next_line(reader)) {
        enum topology_kind kind;
        char *rest = after_node_keyword(reader->line, &kind);
        if (rest)
            node = add_node(reader, kind, rest);
        else if (is_port_line(reader->line) && node == TOPOLOGY_NONE)
            reader_fail(reader, "a port comes before any Switch or Ca line");
        else if (is_port_line(reader->line))
            add_port(reader, node);
    }
}

static void connect_port(struct text_reader *reader, uint32_t port)
{
    struct topology *topology = reader->topology;
    struct port_line line;
    if (!read_port_line(reader, &line))
        return;
    uint32_t node = reader_find(reader, line.peer);
    uint32_t peer =
        node == TOPOLOGY_NONE ? node : topology_port_at(topology, node, line.peer_number);
    if (topology_port_at(topology, topology->ports[port].node, line.number) != port)
        reader_fail(reader, "port %u of this node is listed twice", line.number);
    else if (peer == TOPOLOGY_NONE)
        reader_fail(reader,
                    "the link leads to port %u of %s, which has no line of its own; if the file "
                    "was cut short, save all that ibnetdiscover prints",
                    line.peer_number, line.peer + 1);
    else if (topology_peer(topology, port) != peer &&
             topology_connect(topology, port, peer) == TOPOLOGY_NONE)
        reader_fail(reader, "the link to port %u of %s disagrees with an earlier line",
                    line.peer_number, line.peer + 1);
}

void read_ibnetdiscover(struct text_reader *reader)
{
    add_nodes(reader);
    reader_rewind(reader);
    if (!topology_index(reader->topology))
        reader_fail(reader, "out of memory");
    for (uint32_t port = 0; reader_next_line(reader);)
        if (is_port_line(reader->line))
            connect_port(reader, port++);
}
