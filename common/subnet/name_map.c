#include "common/subnet/name_map.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/cli/text_file.h"

struct mapped_name {
    uint64_t guid;
    const char *name;
};

/* The names point into one text, so their addresses are in the order of the lines. */
static int by_guid_and_line(const void *first, const void *second)
{
    const struct mapped_name *a = first, *b = second;

    if (a->guid != b->guid)
        return a->guid < b->guid ? -1 : 1;
    return (a->name > b->name) - (a->name < b->name);
}

/* As in infiniband-diags, the quotes may be left out, and a GUID without 0x is decimal. One with a
 * leading 0 would be octal there, which nobody means, so it is refused. */
static bool parse_line(char *line, struct mapped_name *entry)
{
    bool is_hex = strncasecmp(line, "0x", 2) == 0;
    char *name;

    errno = 0;
    entry->guid = strtoull(line, &name, 0);
    if (!isdigit((unsigned char)line[0]) || (line[0] == '0' && !is_hex) || errno ||
        !isblank((unsigned char)*name))
        return false;
    name += strspn(name, " \t");
    bool is_quoted = *name == '"';
    name += is_quoted;
    size_t length = strcspn(name, is_quoted ? "\"" : "#");
    if (is_quoted && !name[length])
        return false;
    name[length] = '\0';
    entry->name = name;
    return length > 0;
}

static int add_line(struct name_map *map, char *line)
{
    struct mapped_name *grown = array_grow(map->names, map->count, SIZE_MAX, sizeof(*grown));
    if (!grown)
        return -ENOMEM;
    map->names = grown;
    return parse_line(line, &map->names[map->count++]) ? 0 : -EINVAL;
}

int name_map_parse(const char *text, struct name_map *map, char *error, size_t size)
{
    char *rest = strdup(text), *line;
    int result = rest ? 0 : -ENOMEM;
    size_t number = 0;

    *map = (struct name_map){.text = rest};
    for (; !result && (line = text_next_line(&rest)); number++)
        if (line[0] && line[0] != '#')
            result = add_line(map, line);
    if (result == -ENOMEM)
        snprintf(error, size, "out of memory");
    else if (result)
        snprintf(error, size,
                 "line %zu is not a GUID and a name, such as: 0x2c90300a1b2c3 \"leaf1\"", number);
    if (result)
        name_map_free(map);
    else if (map->count)
        qsort(map->names, map->count, sizeof(*map->names), by_guid_and_line);
    return result;
}

int name_map_read(const char *path, struct name_map *map, char *error, size_t size)
{
    char *text;

    *map = (struct name_map){0};
    if (!path && access(NAME_MAP_USUAL_PATH, F_OK) != 0)
        return 0;
    int result = text_file_read(path ?: NAME_MAP_USUAL_PATH, NAME_MAP_MAX_FILE, &text, error, size);
    result = result ?: name_map_parse(text, map, error, size);
    free(text);
    return result;
}

void name_map_free(struct name_map *map)
{
    free(map->names);
    free(map->text);
    *map = (struct name_map){0};
}

const char *name_map_find(const struct name_map *map, uint64_t guid)
{
    size_t low = 0, high = map->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (map->names[middle].guid < guid)
            low = middle + 1;
        else
            high = middle;
    }
    return low < map->count && map->names[low].guid == guid ? map->names[low].name : NULL;
}
