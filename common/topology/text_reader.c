#include "common/topology/text_reader.h"

#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

struct named_node {
    const char *key;
    uint32_t node;
    char text[];
};

bool reader_fail(struct text_reader *reader, const char *format, ...)
{
    char cause[1024], safe[sizeof(cause)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    text_safe(safe, sizeof(safe), cause, sizeof(cause));
    if (!reader->has_failed && reader->number)
        snprintf(reader->error, reader->error_size, "line %zu: %s", reader->number, safe);
    else if (!reader->has_failed)
        snprintf(reader->error, reader->error_size, "%s", safe);
    reader->has_failed = true;
    return false;
}

void reader_rewind(struct text_reader *reader)
{
    reader->rest = NULL;
    reader->number = 0;
}

bool reader_next_line(struct text_reader *reader)
{
    const char *start = reader->rest ?: reader->text;
    if (reader->has_failed || !*start)
        return false;
    size_t length = strcspn(start, "\r\n");
    reader->number++;
    reader->rest = start + length + (start[length] == '\r');
    reader->rest += *reader->rest == '\n';
    if (length > TOPOLOGY_MAX_LINE)
        return reader_fail(reader, "longer than the limit of %u MiB", TOPOLOGY_MAX_LINE >> 20);
    size_t blanks = strspn(start, " \t");
    free(reader->line);
    reader->line = strndup(start + blanks, length - blanks);
    return reader->line || reader_fail(reader, "out of memory");
}

int reader_finish(struct text_reader *reader)
{
    free(reader->line);
    tdestroy(reader->names, free);
    return reader->has_failed ? -EINVAL : 0;
}

static int by_key(const void *first, const void *second)
{
    return strcmp(((const struct named_node *)first)->key,
                  ((const struct named_node *)second)->key);
}

uint32_t reader_find(const struct text_reader *reader, const char *key)
{
    struct named_node *const *found =
        tfind(&(struct named_node){.key = key}, &reader->names, by_key);
    return found ? (*found)->node : TOPOLOGY_NONE;
}

uint32_t reader_add_node(struct text_reader *reader, const char *key,
                         const struct topology_node *node)
{
    size_t size = strlen(key) + 1;
    if (reader->topology->node_count == TOPOLOGY_MAX_NODES) {
        reader_fail(reader, "more than the limit of %u switches and adapters", TOPOLOGY_MAX_NODES);
        return TOPOLOGY_NONE;
    }
    uint32_t index = topology_add_node(reader->topology, node);
    struct named_node *named = index == TOPOLOGY_NONE ? NULL : malloc(sizeof(*named) + size);
    if (named) {
        named->key = memcpy(named->text, key, size);
        named->node = index;
    }
    struct named_node **added = named ? tsearch(named, &reader->names, by_key) : NULL;
    if (added && *added == named)
        return index;
    free(named);
    if (added)
        reader_fail(reader, "%s is defined twice", key + 1);
    else
        reader_fail(reader, "out of memory");
    return TOPOLOGY_NONE;
}

uint32_t reader_add_port(struct text_reader *reader, const struct topology_port *port)
{
    uint32_t index = topology_add_port(reader->topology, port);
    if (index == TOPOLOGY_NONE && reader->topology->port_count == TOPOLOGY_MAX_PORTS)
        reader_fail(reader, "more than the limit of %u ports", TOPOLOGY_MAX_PORTS);
    else if (index == TOPOLOGY_NONE)
        reader_fail(reader, "out of memory");
    return index;
}
