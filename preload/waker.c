#include "preload/waker.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "preload/descriptors.h"
#include "preload/socket.h"

static struct waker *_Atomic all_wakers;
static __thread struct waker *own_waker;
static pthread_key_t thread_end;

static void give_back(void *waker)
{
    own_waker = NULL;
    ((struct waker *)waker)->is_taken = false;
}

static void create_key(void)
{
    pthread_key_create(&thread_end, give_back);
}

static void read_handlers(struct waker *waker)
{
    struct sigaction action;

    sigemptyset(&waker->restarting);
    sigfillset(&waker->not_interrupting);
    for (int signal = 1; signal < NSIG; signal++) {
        if (sigaction(signal, NULL, &action) || action.sa_handler == SIG_DFL ||
            action.sa_handler == SIG_IGN)
            continue;
        if (action.sa_flags & SA_RESTART)
            sigaddset(&waker->restarting, signal);
        else
            sigdelset(&waker->not_interrupting, signal);
    }
}

static struct waker *take(void)
{
    struct waker *waker;

    for (waker = all_wakers; waker; waker = waker->next)
        if (!atomic_exchange(&waker->is_taken, true))
            return waker;
    waker = malloc(sizeof(*waker));
    if (!waker)
        return NULL;
    *waker = (struct waker){.next = all_wakers, .is_taken = true, .wake_fd = -1, .signal_fd = -1};
    while (!atomic_compare_exchange_weak(&all_wakers, &waker->next, waker))
        continue;
    return waker;
}

struct waker *waker_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!own_waker && (own_waker = take())) {
        pthread_once(&once, create_key);
        pthread_setspecific(thread_end, own_waker);
        read_handlers(own_waker);
    }
    if (own_waker && own_waker->wake_fd < 0) {
        own_waker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (own_waker->wake_fd < 0)
            return NULL;
        helpers_mark(own_waker->wake_fd);
    }
    return own_waker;
}

void waker_block_all_but_interrupting_signals(const struct waker *waker, sigset_t *mask)
{
    sigorset(mask, mask, &waker->not_interrupting);
}

bool waker_may_have_restarted(struct waker *waker)
{
    const sigset_t was_blocked = waker->not_interrupting;

    read_handlers(waker);
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(&waker->restarting, signal) == 1 && !sigismember(&was_blocked, signal))
            return true;
    return false;
}

void waker_divert_restarting_signals(struct waker *waker, sigset_t *mask)
{
    sigset_t diverted, wider = *mask;

    read_handlers(waker);
    sigemptyset(&diverted);
    for (int signal = 1; signal < NSIG; signal++) {
        if (!sigismember(mask, signal) && sigismember(&waker->restarting, signal) == 1) {
            sigaddset(&diverted, signal);
            sigaddset(&wider, signal);
        }
    }

    int fd = signalfd(waker->signal_fd, &diverted, SFD_CLOEXEC);

    if (fd < 0)
        return;
    helpers_mark(fd);
    waker->signal_fd = fd;
    *mask = wider;
}

void wakers_let_go(unsigned first, unsigned last)
{
    for (struct waker *waker = all_wakers; waker; waker = waker->next) {
        if (descriptor_is_within(waker->wake_fd, first, last))
            waker->wake_fd = -1;
        if (descriptor_is_within(waker->signal_fd, first, last))
            waker->signal_fd = -1;
    }
}

void wakers_forget(void)
{
    if (own_waker)
        pthread_setspecific(thread_end, NULL);
    own_waker = NULL;
    for (struct waker *waker = atomic_exchange(&all_wakers, NULL), *next; waker; waker = next) {
        next = waker->next;
        if (waker->wake_fd >= 0)
            close(waker->wake_fd);
        if (waker->signal_fd >= 0)
            close(waker->signal_fd);
        free(waker);
    }
}
