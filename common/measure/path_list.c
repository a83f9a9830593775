#include "common/measure/path_list.h"

#include <stdlib.h>
#include <string.h>

bool path_list_make(struct path_list *list, struct path_finder *finder, const uint32_t *ports,
                    const struct observation *const *seen, size_t count)
{
    const struct path_step *steps;
    size_t total = 0;
    for (size_t i = 0; i < count && total <= PATH_LIST_MAX_STEPS; i++)
        total += path_find(finder, ports[seen[i]->from], ports[seen[i]->to], true, &steps);
    if (total > PATH_LIST_MAX_STEPS)
        total = 0;
    *list = (struct path_list){calloc(count + 1, sizeof(*list->of)), count,
                               calloc(total + 1, sizeof(*list->steps))};
    if (!list->of || !list->steps) {
        path_list_free(list);
        return false;
    }
    for (size_t i = 0, used = 0; i < count; i++) {
        list->of[i] = (struct path_observation){seen[i], list->steps + used, 0};
        size_t length =
            total ? path_find(finder, ports[seen[i]->from], ports[seen[i]->to], true, &steps) : 0;
        if (!length || length > total - used)
            continue;
        memcpy(list->steps + used, steps, length * sizeof(*steps));
        list->of[i].step_count = length;
        used += length;
    }
    return true;
}

void path_list_free(struct path_list *list)
{
    free(list->of);
    free(list->steps);
    *list = (struct path_list){0};
}
