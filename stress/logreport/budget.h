/* The memory that logs may take up, however many and whatever they hold. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define BUDGET_MIB 768U
#define BUDGET_PAIRS 40000000U /* more than two runs of 4,096 nodes have */

/* It starts zeroed. */
struct budget {
    size_t spent;
    size_t pairs;         /* of cluster runs, which have a limit of their own */
    const char *exceeded; /* which limit ended the reading, if one has */
};

bool budget_spend(struct budget *budget, size_t bytes);
/* Makes room for one more item in an array that has only ever grown this way. array is the address
 * of its pointer. */
bool budget_grow(struct budget *budget, void *array, size_t count, size_t item_size);
