#include "rds/state/array.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int array_append(struct array *array, const void *items, size_t count)
{
    if (count == 0)
        return 0;
    if (array->count + count > array->room) {
        size_t room = array->count * 2 + count;
        void *grown = reallocarray(array->items, room, array->item_size);

        if (!grown)
            return -ENOMEM;
        array->items = grown;
        array->room = room;
    }
    memcpy((char *)array->items + array->count * array->item_size, items, count * array->item_size);
    array->count += count;
    return 0;
}

void *array_at(const struct array *array, size_t index)
{
    return index < array->count ? (char *)array->items + index * array->item_size : NULL;
}

void array_sort(struct array *array, array_order *order)
{
    if (array->count)
        qsort(array->items, array->count, array->item_size, order);
}

bool array_sorted_has(const struct array *array, const void *item, array_order *order)
{
    return array->count && bsearch(item, array->items, array->count, array->item_size, order);
}

void array_keep_last(struct array *array, size_t count)
{
    if (array->count <= count)
        return;
    memmove(array->items, (char *)array->items + (array->count - count) * array->item_size,
            count * array->item_size);
    array->count = count;
}

void array_free(struct array *array)
{
    free(array->items);
    *array = (struct array){.item_size = array->item_size};
}
