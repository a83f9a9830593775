#include "mpi/count/handles.h"

#include <stdbool.h>

#include "mpi/count/job.h"

/* No MPI has a handle with either value. */
#define ENTRY_FREE 0
#define ENTRY_CLAIMED 1

static bool claim(struct handle_entry *entry)
{
    uintptr_t expected = ENTRY_FREE;
    return atomic_compare_exchange_strong(&entry->handle, &expected, ENTRY_CLAIMED);
}

static struct handle_entry *push_entry(_Atomic(struct handle_entry *) *bucket)
{
    struct handle_entry *entry = job_allocate(1, sizeof(*entry));
    atomic_init(&entry->handle, ENTRY_CLAIMED);
    entry->next = atomic_load(bucket);
    while (!atomic_compare_exchange_weak(bucket, &entry->next, entry))
        continue;
    return entry;
}

void handles_add(struct handle_table *table, uintptr_t handle, uint64_t bytes, void *object)
{
    _Atomic(struct handle_entry *) *bucket = handle_bucket(table, handle);
    struct handle_entry *entry = atomic_load(bucket);
    while (entry && !claim(entry))
        entry = entry->next;
    entry = entry ?: push_entry(bucket);
    entry->bytes = bytes;
    entry->object = object;
    atomic_store_explicit(&entry->handle, handle, memory_order_release);
}

void handles_remove(struct handle_table *table, uintptr_t handle, void (*release)(void *))
{
    for (struct handle_entry *entry;
         handle > ENTRY_CLAIMED && (entry = handles_find(table, handle));) {
        if (release)
            release(entry->object);
        atomic_store(&entry->handle, ENTRY_FREE);
    }
}
