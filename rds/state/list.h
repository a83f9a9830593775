/* A growing array of items of one size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct list {
    void *items;
    size_t item_size, count, room;
};

#define LIST_OF(type) ((struct list){.item_size = sizeof(type)})

typedef int list_order(const void *a, const void *b);

/* Returns 0 or -ENOMEM. */
int list_append(struct list *list, const void *items, size_t count);
/* NULL past the end. */
void *list_at(const struct list *list, size_t index);
void list_sort(struct list *list, list_order *order);
bool list_sorted_has(const struct list *list, const void *item, list_order *order);
void list_keep_last(struct list *list, size_t count);
void list_free(struct list *list);

/* For writing orders: -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
