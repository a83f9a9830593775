#include "rds/transport/shm/doorbell.h"

#include <errno.h>
#include <sys/socket.h>

void doorbell_ring(const struct doorbell *doorbell)
{
    struct doorbell_page *page = doorbell->page;
    uint64_t bit = 1ULL << doorbell->number % 64, summary_bit = 1ULL << doorbell->number / 64;
    /* If the bit is still set, the reader has not taken it yet, and the call that set it has woken
     * the reader. */
    if (atomic_fetch_or(&page->words[doorbell->number / 64], bit) & bit)
        return;
    atomic_fetch_or(&page->summary, summary_bit);
    uint64_t sleep = atomic_load(&page->asleep);
    if (!sleep)
        return;
    /* Clear `asleep`, which spares other writers the system call, only after the byte has been sent
     * or the socket is found full. A writer that is stopped or killed here then delays nobody. A
     * later sleep has a different number, so it is not cleared by mistake. */
    if (send(doorbell->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1 || errno == EAGAIN)
        atomic_compare_exchange_strong(&page->asleep, &sleep, 0);
}
