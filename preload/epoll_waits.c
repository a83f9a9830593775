/* Counting the threads that wait in each epoll instance that has one of our sockets. */
#include "preload/descriptors.h"
#include "preload/socket.h"

/* It holds the instance that a thread is counted in. So a wait that was cancelled, or left by
 * longjmp, stops counting when its thread ends or waits again. */
static pthread_key_t current;
static atomic_bool has_key;

static void uncount(void *epoll)
{
    ((struct descriptor *)epoll)->waits--;
}

static void create_key(void)
{
    has_key = !pthread_key_create(&current, uncount);
}

void epoll_waits_begin(struct descriptor *epoll)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_key);
    epoll_waits_end();
    if (has_key && !pthread_setspecific(current, epoll))
        epoll->waits++;
}

void epoll_waits_end(void)
{
    struct descriptor *epoll = has_key ? pthread_getspecific(current) : NULL;

    if (!epoll)
        return;
    pthread_setspecific(current, NULL);
    uncount(epoll);
}

void epoll_waits_forget(void)
{
    epoll_waits_end();
    for (unsigned number = 0; has_key && number < DESCRIPTOR_PAGES; number++) {
        struct descriptor *page = descriptor_pages[number];

        for (unsigned i = 0; page && i < DESCRIPTORS_IN_PAGE; i++)
            if (page[i].waits)
                page[i].waits = 0;
    }
}
