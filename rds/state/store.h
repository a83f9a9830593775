/* An endpoint's own state file, which is mapped for writing: creating it, growing it and updating
 * its cells. */
#pragma once

#include <stdbool.h>

#include "rds/state/format.h"

struct store {
    struct state_header *header; /* the start of the mapping, which never moves */
    /* The size of the mapping, and how much of it has been allocated in the file. */
    uint32_t mapped, allocated;
    int folder, fd;
};

bool store_open(struct store *store, const struct published_endpoint *endpoint, uint64_t size_max);
void store_close(struct store *store);
/* Async-signal-safe. */
void store_disown(struct store *store);

/* Appends a cell that holds the record (NULL: zeros). Returns its offset, or 0 if out of room. */
uint32_t store_append(struct store *store, enum cell_kind kind, uint8_t copies, const void *record);

static inline struct cell *store_cell(const struct store *store, uint32_t offset)
{
    return (struct cell *)((char *)store->header + offset);
}

static inline const void *cell_current(const struct cell *cell)
{
    return (const char *)cell + cell_copy_offset(cell, cell->sequence);
}

/* An update is: begin, fill in the copy that it returns, commit. */
void *cell_begin(struct cell *cell);
void cell_commit(struct cell *cell);
void cell_write(struct cell *cell, const void *record);
