/* Letting go of our own descriptors before the program closes them.
 *
 * A program that is not using an RDS socket may close every descriptor, as forked children do, and
 * then open files under the same numbers. So those that we hold meanwhile are marked as helpers,
 * and we stop using them before any call that closes one goes ahead. */
#include "preload/libc.h"

#include "preload/descriptors.h"
#include "preload/socket.h"
#include "preload/waker.h"

void helpers_mark(int fd)
{
    struct descriptor *descriptor = descriptor_make(fd);

    if (descriptor)
        descriptor->is_helper = true;
}

void helpers_find_free(struct free_numbers *numbers)
{
    for (int fd = 0, count = 0; count < FREE_NUMBERS; fd++)
        if (NEXT(fcntl)(fd, F_GETFD) < 0)
            numbers->lowest[count++] = fd;
}

/* A file that the program has opened meanwhile is marked too. Closing it then makes us let go for
 * no reason, so we take the endpoints straight back. */
void helpers_mark_opened(const struct free_numbers *numbers)
{
    for (int i = 0; i < FREE_NUMBERS; i++)
        if (NEXT(fcntl)(numbers->lowest[i], F_GETFD) >= 0)
            helpers_mark(numbers->lowest[i]);
}

static bool take_mark(unsigned fd)
{
    struct descriptor *descriptor = descriptor_find((int)fd);

    return descriptor && descriptor->is_helper && !process_is_borrowed() &&
           atomic_exchange(&descriptor->is_helper, false);
}

/* Our own code closes descriptors through the same calls. */
static bool caller_is_program(void)
{
    return !socket_locks_held && !process_is_borrowed() && !threads_caller_is_ours();
}

struct closing helpers_before_close(unsigned first, unsigned last, bool is_blind)
{
    struct closing closing = {0};

    if (!all_sockets)
        return closing;

    int error = errno;

    closing.has_paused = standby_is_running() && caller_is_program();
    if (closing.has_paused)
        standby_pause();
    if ((take_mark(first) || is_blind) && caller_is_program()) {
        closing.was_needless =
            standby_give_back() && first == last && NEXT(fcntl)((int)first, F_GETFD) >= 0;
        closing.has_stopped_background = background_let_go(first, last);
        wakers_let_go(first, last);
    }
    errno = error;
    return closing;
}

void helpers_after_close(struct closing closing)
{
    int error = errno;

    if (closing.has_stopped_background)
        background_start_if_needed();
    if (closing.has_paused)
        standby_resume();
    if (closing.was_needless && !closing.has_stopped_background)
        standby_take_back();
    errno = error;
}
