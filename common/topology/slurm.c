/* Reads the topology.conf of Slurm's topology/tree, or what `scontrol show topology` prints:
 *
 *   SwitchName=leaf1 Nodes=n[01-32]
 *   SwitchName=spine Switches=leaf[1-4] LinkSpeed=200
 *
 * It has no cables or ports, so one link stands for all that joins two switches. The first pass
 * adds the switches, since one may be a child before it is defined, and the second their children.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli/host_range.h"
#include "common/topology/text_reader.h"

#define KEY_TEXT (HOSTS_MAX_NAME + 2)
#define BLANKS " \t"

struct slurm_reader {
    struct text_reader *reader;
    char *statement; /* a line, with those that continue it and without comments */
    const char *name, *nodes, *switches;
    uint32_t *parents; /* by node: the last switch that listed it, counted from 1 */
    size_t listed;
};

/* A backslash at the end of a line continues it. Returns false at the end of the text. */
static bool read_statement(struct slurm_reader *slurm)
{
    struct text_reader *reader = slurm->reader;
    size_t used = 0;
    bool continues = true, has_line = false;
    while (continues && reader_next_line(reader)) {
        size_t length = strcspn(reader->line, "#");
        while (length && strchr(BLANKS, reader->line[length - 1]))
            length--;
        continues = length && reader->line[length - 1] == '\\';
        length -= continues;
        if (length > TOPOLOGY_MAX_LINE - used)
            return reader_fail(reader, "longer than the limit of %u MiB", TOPOLOGY_MAX_LINE >> 20);
        memcpy(slurm->statement + used, reader->line, length);
        used += length;
        /* The next line loses its leading blanks, which may be all that parts two settings. */
        if (continues && strspn(reader->rest, BLANKS) && used && used < TOPOLOGY_MAX_LINE &&
            slurm->statement[used - 1] != ',')
            slurm->statement[used++] = ' ';
        has_line = true;
    }
    slurm->statement[used] = '\0';
    return has_line && !reader->has_failed;
}

static bool take_setting(struct slurm_reader *slurm, const char *key, const char *value)
{
    const char **member = strcasecmp(key, "SwitchName") == 0 ? &slurm->name
                          : strcasecmp(key, "Nodes") == 0    ? &slurm->nodes
                          : strcasecmp(key, "Switches") == 0 ? &slurm->switches
                                                             : NULL;
    if (member && *member)
        return reader_fail(slurm->reader, "%s is given twice: put each switch on a line of its own",
                           key);
    if (member)
        *member = value;
    if (member || strcasecmp(key, "LinkSpeed") == 0 || strcasecmp(key, "Level") == 0)
        return true;
    if (strncasecmp(key, "Block", strlen("Block")) == 0 || strcasecmp(key, "RingName") == 0)
        return reader_fail(
            slurm->reader,
            "%.40s describes no switches: only the form of topology/tree can be used", key);
    return reader_fail(slurm->reader, "%.80s is not SwitchName, Nodes, Switches or LinkSpeed", key);
}

/* Takes KEY=VALUE, with any blanks around the sign, and quotes around the value or none. */
static bool read_setting(struct slurm_reader *slurm, char **next)
{
    char *key = *next, *key_end = key + strcspn(key, BLANKS "=");
    char *sign = key_end + strspn(key_end, BLANKS);
    bool has_sign = *sign == '=';
    *key_end = '\0';
    if (!has_sign && strcasecmp(key, "Include") == 0)
        return reader_fail(slurm->reader, "Include is not followed: give the output of `scontrol "
                                          "show topology` instead");
    if (!has_sign)
        return reader_fail(
            slurm->reader,
            "'%.80s' is not of the form KEY=VALUE; a list has no blanks, and a comment "
            "begins with #",
            key);
    char *value = sign + 1 + strspn(sign + 1, BLANKS);
    bool is_quoted = *value == '"';
    value += is_quoted;
    char *end = value + strcspn(value, is_quoted ? "\"" : BLANKS);
    if (is_quoted && !*end)
        return reader_fail(slurm->reader, "the value of %.80s has no closing quote", key);
    *next = *end ? end + 1 + strspn(end + 1, BLANKS) : end;
    *end = '\0';
    return take_setting(slurm, key, value);
}

/* Moves to the next switch. Returns false at the end of the text, or after a failure. */
static bool read_switch(struct slurm_reader *slurm)
{
    do {
        if (!read_statement(slurm))
            return false;
    } while (!slurm->statement[strspn(slurm->statement, BLANKS)]);
    slurm->name = slurm->nodes = slurm->switches = NULL;
    for (char *next = slurm->statement + strspn(slurm->statement, BLANKS); *next;)
        if (!read_setting(slurm, &next))
            return false;
    if (!slurm->name || !slurm->name[0] || strlen(slurm->name) > HOSTS_MAX_NAME ||
        strpbrk(slurm->name, BLANKS))
        return reader_fail(slurm->reader,
                           "it needs a SwitchName of 1 to %d characters, with no blank",
                           HOSTS_MAX_NAME);
    return true;
}

static const char *key_of(char key[KEY_TEXT], enum topology_kind kind, const char *name)
{
    snprintf(key, KEY_TEXT, "%c%s", kind == TOPOLOGY_SWITCH ? 's' : 'h', name);
    return key;
}

static void add_child(struct slurm_reader *slurm, uint32_t parent, enum topology_kind kind,
                      const char *name)
{
    struct text_reader *reader = slurm->reader;
    char key[KEY_TEXT];
    uint32_t child = reader_find(reader, key_of(key, kind, name));
    if (child == TOPOLOGY_NONE && kind == TOPOLOGY_HOST)
        child = reader_add_node(reader, key, &(struct topology_node){.kind = kind, .name = name});
    if (child == TOPOLOGY_NONE)
        reader_fail(reader, "the switch %s has no line with that SwitchName", name);
    else if (child == parent)
        reader_fail(reader, "the switch %s is among its own Switches", name);
    else if (++slurm->listed > TOPOLOGY_MAX_PORTS / 2)
        reader_fail(reader, "more than the limit of %u links", TOPOLOGY_MAX_PORTS / 2);
    if (reader->has_failed || slurm->parents[child] == parent + 1)
        return;
    slurm->parents[child] = parent + 1;
    uint32_t up = reader_add_port(reader, &(struct topology_port){.node = child});
    uint32_t down = reader_add_port(reader, &(struct topology_port){.node = parent});
    if (topology_connect(reader->topology, up, down) == TOPOLOGY_NONE)
        reader_fail(reader, "out of memory");
}

/* A list's items are parted by commas that are outside brackets. */
static size_t item_length(const char *list)
{
    size_t length = 0;
    for (bool inside = false; list[length] && (inside || !strchr("," BLANKS, list[length]));
         length++)
        inside = list[length] == '[' || (inside && list[length] != ']');
    return length;
}

static void add_children(struct slurm_reader *slurm, uint32_t parent, enum topology_kind kind,
                         const char *list)
{
    char name[HOSTS_MAX_NAME + 1];
    while (!slurm->reader->has_failed && *(list += strspn(list, "," BLANKS))) {
        struct host_range range;
        size_t length = item_length(list);
        const char *fault = host_range_open(&range, list, length);
        while (!fault && !range.done && !slurm->reader->has_failed) {
            fault = host_range_next(&range, name);
            if (!fault)
                add_child(slurm, parent, kind, name);
        }
        if (fault)
            reader_fail(slurm->reader, "'%.*s' %s", length < 80 ? (int)length : 80, list, fault);
        list += length;
    }
}

void read_slurm_topology(struct text_reader *reader)
{
    char key[KEY_TEXT];
    char *statement = malloc(TOPOLOGY_MAX_LINE + 1);
    uint32_t *parents = calloc(TOPOLOGY_MAX_NODES, sizeof(*parents));
    struct slurm_reader slurm = {.reader = reader, .statement = statement, .parents = parents};
    bool has_memory = statement && parents;
    while (has_memory && read_switch(&slurm))
        reader_add_node(reader, key_of(key, TOPOLOGY_SWITCH, slurm.name),
                        &(struct topology_node){.kind = TOPOLOGY_SWITCH, .name = slurm.name});
    reader_rewind(reader);
    /* scontrol also lists under a switch the nodes of its children. */
    for (uint32_t parent = 0; has_memory && read_switch(&slurm); parent++)
        add_children(&slurm, parent, slurm.switches ? TOPOLOGY_SWITCH : TOPOLOGY_HOST,
                     slurm.switches ?: slurm.nodes ?: "");
    reader->topology->has_bundles = true;
    if (!has_memory || !topology_index(reader->topology))
        reader_fail(reader, "out of memory");
    free(statement);
    free(parents);
}
