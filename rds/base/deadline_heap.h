/* A binary heap of deadlines that are embedded in their owners, earliest first. */
#pragma once

#include <stdint.h>

struct deadline {
    uint64_t at;
    unsigned place; /* belongs to the heap */
};

/* The owner provides room for every deadline that it will add. */
struct deadline_heap {
    struct deadline **of;
    unsigned count;
};

void deadline_heap_add(struct deadline_heap *heap, struct deadline *deadline, uint64_t at);
void deadline_heap_move(struct deadline_heap *heap, struct deadline *deadline, uint64_t at);
void deadline_heap_remove(struct deadline_heap *heap, struct deadline *deadline);
