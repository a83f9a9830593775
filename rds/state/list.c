#include "rds/state/list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int list_append(struct list *list, const void *items, size_t count)
{
    if (count == 0)
        return 0;
    if (list->count + count > list->room) {
        size_t room = list->count * 2 + count;
        void *grown = reallocarray(list->items, room, list->item_size);

        if (!grown)
            return -ENOMEM;
        list->items = grown;
        list->room = room;
    }
    memcpy((char *)list->items + list->count * list->item_size, items, count * list->item_size);
    list->count += count;
    return 0;
}

void *list_at(const struct list *list, size_t index)
{
    return index < list->count ? (char *)list->items + index * list->item_size : NULL;
}

void list_sort(struct list *list, list_order *order)
{
    if (list->count)
        qsort(list->items, list->count, list->item_size, order);
}

bool list_sorted_has(const struct list *list, const void *item, list_order *order)
{
    return list->count && bsearch(item, list->items, list->count, list->item_size, order);
}

void list_keep_last(struct list *list, size_t count)
{
    if (list->count <= count)
        return;
    memmove(list->items, (char *)list->items + (list->count - count) * list->item_size,
            count * list->item_size);
    list->count = count;
}

void list_free(struct list *list)
{
    free(list->items);
    *list = (struct list){.item_size = list->item_size};
}
