/* Arrays that grow by one element at a time. The room of such an array is the least power of two
 * that holds its count, so it need not be stored. */
#pragma once

#include <stdlib.h>

/* Returns the array, perhaps moved, with room for one more element. If the count has reached the
 * limit or memory runs out, it returns NULL and leaves the array as it was. */
static inline void *array_grow(void *array, size_t count, size_t limit, size_t element_size)
{
    if (count >= limit)
        return NULL;
    return count & (count - 1) ? array : reallocarray(array, count ? 2 * count : 1, element_size);
}
