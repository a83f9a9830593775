/* What is known of each MPI handle, in a table that threads read with no lock. Asking MPI at every
 * call would cost more than all the counting. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define HANDLE_BUCKET_BITS 12

/* An entry is never freed, only used again, so a reader can always follow `next`. */
struct handle_entry {
    _Atomic uintptr_t handle;
    struct handle_entry *next;
    uint64_t bytes;
    void *object;
};

struct handle_table {
    _Atomic(struct handle_entry *) buckets[1 << HANDLE_BUCKET_BITS];
};

static inline _Atomic(struct handle_entry *) *handle_bucket(struct handle_table *table,
                                                            uintptr_t handle)
{
    return &table->buckets[(uint32_t)handle * UINT32_C(0x61c88647) >> (32 - HANDLE_BUCKET_BITS)];
}

/* The acquire loads pair with the release stores of handles_add: whoever sees an entry sees its
 * `next`, and whoever sees a handle sees what was stored for it. MPI forbids freeing a handle that
 * another thread is using, so the entry cannot change under its reader. */
static inline struct handle_entry *handles_find(struct handle_table *table, uintptr_t handle)
{
    struct handle_entry *entry =
        atomic_load_explicit(handle_bucket(table, handle), memory_order_acquire);
    while (entry && atomic_load_explicit(&entry->handle, memory_order_acquire) != handle)
        entry = entry->next;
    return entry;
}

/* Two threads that meet a new handle together may both add it. */
void handles_add(struct handle_table *table, uintptr_t handle, uint64_t bytes, void *object);
/* Removes every entry of the handle. If release is not NULL, it gets each one's object. */
void handles_remove(struct handle_table *table, uintptr_t handle, void (*release)(void *));
