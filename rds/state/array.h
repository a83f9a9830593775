/* A growing array of items of one size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct array {
    void *items;
    size_t item_size, count, room;
};

#define ARRAY_OF(type) ((struct array){.item_size = sizeof(type)})

typedef int array_order(const void *a, const void *b);

/* Returns 0 or -ENOMEM. */
int array_append(struct array *array, const void *items, size_t count);
/* NULL past the end. */
void *array_at(const struct array *array, size_t index);
void array_sort(struct array *array, array_order *order);
bool array_sorted_has(const struct array *array, const void *item, array_order *order);
void array_keep_last(struct array *array, size_t count);
void array_free(struct array *array);

/* Compares two numbers, and gives -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
