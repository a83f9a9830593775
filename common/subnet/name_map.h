/* A node name map, as infiniband-diags has it: lines of a node's GUID and its name in quotes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NAME_MAP_USUAL_PATH "/etc/rdma/ib-node-name-map"
#define NAME_MAP_MAX_FILE (16U << 20) /* bytes */

/* All zeros is an empty map. */
struct name_map {
    struct mapped_name *names; /* in order of GUID */
    size_t count;
    char *text;
};

/* These return 0, or -errno with the map empty and the cause in error. A NULL path reads the map of
 * infiniband-diags if there is one. */
int name_map_read(const char *path, struct name_map *map, char *error, size_t size);
int name_map_parse(const char *text, struct name_map *map, char *error, size_t size);
void name_map_free(struct name_map *map);
/* The first name given for the GUID, or NULL. It is not yet safe to print. */
const char *name_map_find(const struct name_map *map, uint64_t guid);
