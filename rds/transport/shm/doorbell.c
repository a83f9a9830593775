#include "rds/transport/shm/doorbell.h"

#include <errno.h>
#include <sys/socket.h>

void bell_ring(const struct bell *bell)
{
    struct bell_board *board = bell->board;
    uint64_t bit = 1ULL << bell->number % 64, summary_bit = 1ULL << bell->number / 64;
    /* If it is still set from last time, the reader has yet to take it, and that call woke it. */
    if (atomic_fetch_or(&board->words[bell->number / 64], bit) & bit)
        return;
    atomic_fetch_or(&board->summary, summary_bit);
    uint64_t sleep = atomic_load(&board->asleep);
    if (!sleep)
        return;
    /* Other writers are spared the call only once the byte is there (a full socket has plenty), so
     * one that is stopped or killed here holds nobody up. A later sleep has another number. */
    if (send(bell->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1 || errno == EAGAIN)
        atomic_compare_exchange_strong(&board->asleep, &sleep, 0);
}
