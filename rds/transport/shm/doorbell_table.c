/* Gives each link a doorbell in the page that is shared with its peer's user. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rds/base/shared_memory.h"
#include "rds/transport/shm/link.h"

static void table_free(struct doorbell_table *table)
{
    shared_memory_unmap(table->shared, sizeof(*table->shared));
    if (table->fd >= 0)
        close(table->fd);
    munmap(table, sizeof(*table));
}

static int table_add(struct shm *shm, uid_t user)
{
    /* Mapped, so that only the part of the link table in use is resident. */
    struct doorbell_table *table =
        mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        return -ENOMEM;
    void *shared = NULL;
    table->fd = shared_memory_create("urds-doorbells", sizeof(*table->shared));
    int result =
        table->fd < 0 ? table->fd : shared_memory_map(table->fd, sizeof(*table->shared), &shared);
    if (result < 0) {
        table_free(table);
        return result;
    }
    table->shared = shared;
    table->user = user;
    /* The endpoint may have armed the transport before this page existed. */
    atomic_store(&table->shared->asleep, ++shm->sleeps);
    table->next = shm->doorbell_tables;
    shm->doorbell_tables = table;
    return 0;
}

static bool take_doorbell(struct doorbell_table *table, struct shm_link *link)
{
    for (uint32_t word = 0; word < DOORBELL_WORDS; word++) {
        if (table->taken[word] == UINT64_MAX)
            continue;
        uint32_t bit = (uint32_t)__builtin_ctzll(~table->taken[word]);
        table->taken[word] |= 1ULL << bit;
        link->doorbell_table = table;
        link->doorbell_number = word * 64 + bit;
        table->links[link->doorbell_number] = link;
        /* The previous peer on this doorbell may have died between setting its bit and setting the
         * summary. */
        atomic_fetch_and(&table->shared->words[word], ~(1ULL << bit));
        return true;
    }
    return false;
}

int doorbell_allocate(struct shm *shm, struct shm_link *link, uid_t user)
{
    for (struct doorbell_table *table = shm->doorbell_tables; table; table = table->next)
        if (table->user == user && take_doorbell(table, link))
            return 0;
    int result = table_add(shm, user);
    if (result == 0)
        take_doorbell(shm->doorbell_tables, link);
    return result;
}

static bool is_unused(const struct doorbell_table *table)
{
    for (uint32_t word = 0; word < DOORBELL_WORDS; word++)
        if (table->taken[word])
            return false;
    return true;
}

void doorbell_free(struct shm *shm, struct shm_link *link)
{
    struct doorbell_table *table = link->doorbell_table;
    if (!table)
        return;
    table->links[link->doorbell_number] = NULL;
    table->taken[link->doorbell_number / 64] &= ~(1ULL << link->doorbell_number % 64);
    /* This link's peer may be about to send the one wake-up byte for the whole page, and we would
     * no longer see it. So mark ourselves as asleep again, which at worst costs one needless
     * byte. */
    atomic_store(&table->shared->asleep, ++shm->sleeps);
    if (!is_unused(table))
        return;
    struct doorbell_table **place = &shm->doorbell_tables;
    while (*place != table)
        place = &(*place)->next;
    *place = table->next;
    table_free(table);
}
