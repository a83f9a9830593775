/* Gives each link a bell on its user's board. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rds/base/shared_memory.h"
#include "rds/transport/shm/link.h"

static void board_free(struct board *board)
{
    shared_memory_unmap(board->shared, sizeof(*board->shared));
    if (board->fd >= 0)
        close(board->fd);
    munmap(board, sizeof(*board));
}

static int board_add(struct shm *shm, uid_t user)
{
    /* Mapped, so that only the part of the link table in use is resident. */
    struct board *board =
        mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED)
        return -ENOMEM;
    void *shared = NULL;
    board->fd = shared_memory_create("urds-bells", sizeof(*board->shared));
    int result =
        board->fd < 0 ? board->fd : shared_memory_map(board->fd, sizeof(*board->shared), &shared);
    if (result < 0) {
        board_free(board);
        return result;
    }
    board->shared = shared;
    board->user = user;
    /* The owner may have armed before this board was there. */
    atomic_store(&board->shared->asleep, ++shm->sleeps);
    board->next = shm->boards;
    shm->boards = board;
    return 0;
}

static bool take_bell(struct board *board, struct shm_link *link)
{
    for (uint32_t word = 0; word < BELL_WORDS; word++) {
        if (board->taken[word] == UINT64_MAX)
            continue;
        uint32_t bit = (uint32_t)__builtin_ctzll(~board->taken[word]);
        board->taken[word] |= 1ULL << bit;
        link->board = board;
        link->bell_number = word * 64 + bit;
        board->links[link->bell_number] = link;
        /* Its last holder may have died between setting it and setting the summary. */
        atomic_fetch_and(&board->shared->words[word], ~(1ULL << bit));
        return true;
    }
    return false;
}

int board_join(struct shm *shm, struct shm_link *link, uid_t user)
{
    for (struct board *board = shm->boards; board; board = board->next)
        if (board->user == user && take_bell(board, link))
            return 0;
    int result = board_add(shm, user);
    if (result == 0)
        take_bell(shm->boards, link);
    return result;
}

static bool is_unused(const struct board *board)
{
    for (uint32_t word = 0; word < BELL_WORDS; word++)
        if (board->taken[word])
            return false;
    return true;
}

void board_leave(struct shm *shm, struct shm_link *link)
{
    struct board *board = link->board;
    if (!board)
        return;
    board->links[link->bell_number] = NULL;
    board->taken[link->bell_number / 64] &= ~(1ULL << link->bell_number % 64);
    /* The peer may yet send this link the byte that was to wake us for all, and nobody would hear
     * it. Saying that we sleep costs at worst one needless byte. */
    atomic_store(&board->shared->asleep, ++shm->sleeps);
    if (!is_unused(board))
        return;
    struct board **place = &shm->boards;
    while (*place != board)
        place = &(*place)->next;
    *place = board->next;
    board_free(board);
}
