/* What is kept of the logs costs about 200 bytes an outage, up to 100 KB a log, and 64 bytes a
 * pair. The intervals of a long run are merged into 1,024 points as they are read. */
#include "stress/logreport/budget.h"

#include <stdint.h>
#include <string.h>

#include "common/base/array.h"

bool budget_spend(struct budget *budget, size_t bytes)
{
    budget->spent += bytes;
    if (budget->spent > (size_t)BUDGET_MIB << 20)
        budget->exceeded = "the logs need more than 768 MiB of memory: give fewer at a time";
    return !budget->exceeded;
}

bool budget_grow(struct budget *budget, void *array, size_t count, size_t item_size)
{
    void *items;
    if (!budget_spend(budget, item_size))
        return false;
    memcpy(&items, array, sizeof(items));
    items = array_grow(items, count, SIZE_MAX, item_size);
    if (items)
        memcpy(array, &items, sizeof(items));
    else
        budget->exceeded = "out of memory";
    return items != NULL;
}
