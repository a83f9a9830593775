/* Observations with the paths of their pairs, as blame_paths takes them. */
#pragma once

#include "common/measure/blame_paths.h"

#define PATH_LIST_MAX_STEPS (4U << 20)

struct path_list {
    struct path_observation *of;
    size_t count;
    struct path_step *steps;
};

/* ports gives each host's port. A request and its answer cross the fabric both ways, so a path has
 * the links of both. A pair with no known way has no steps. Past PATH_LIST_MAX_STEPS none has any,
 * since blame must not work from a part of the evidence. Returns false without memory. */
bool path_list_make(struct path_list *list, struct path_finder *finder, const uint32_t *ports,
                    const struct observation *const *seen, size_t count);
void path_list_free(struct path_list *list);
