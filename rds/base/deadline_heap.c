#include "rds/base/deadline_heap.h"

static void put(struct deadline_heap *heap, struct deadline *deadline, unsigned place)
{
    heap->of[place] = deadline;
    deadline->place = place;
}

void deadline_heap_move(struct deadline_heap *heap, struct deadline *deadline, uint64_t at)
{
    unsigned place = deadline->place;

    for (; place && heap->of[(place - 1) / 2]->at > at; place = (place - 1) / 2)
        put(heap, heap->of[(place - 1) / 2], place);
    for (unsigned child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && heap->of[child + 1]->at < heap->of[child]->at;
        if (heap->of[child]->at >= at)
            break;
        put(heap, heap->of[child], place);
    }
    deadline->at = at;
    put(heap, deadline, place);
}

void deadline_heap_add(struct deadline_heap *heap, struct deadline *deadline, uint64_t at)
{
    deadline->place = heap->count++;
    deadline_heap_move(heap, deadline, at);
}

void deadline_heap_remove(struct deadline_heap *heap, struct deadline *deadline)
{
    struct deadline *last = heap->of[--heap->count];

    if (last == deadline)
        return;
    last->place = deadline->place;
    deadline_heap_move(heap, last, last->at);
}
