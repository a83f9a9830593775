#include "rds/base/fork.h"

#include <pthread.h>

static struct fork_handlers parts[FORK_ORDER_COUNT];

void fork_handlers_set(enum fork_order order, struct fork_handlers handlers)
{
    parts[order] = handlers;
}

static void before_fork(void)
{
    for (int i = 0; i < FORK_ORDER_COUNT; i++)
        if (parts[i].prepare)
            parts[i].prepare();
}

static void after_fork_in_parent(void)
{
    for (int i = FORK_ORDER_COUNT - 1; i >= 0; i--)
        if (parts[i].parent)
            parts[i].parent();
}

static void after_fork_in_child(void)
{
    for (int i = FORK_ORDER_COUNT - 1; i >= 0; i--)
        if (parts[i].child)
            parts[i].child();
}

static void install(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* This happens at first use and not at load time, because the prepare handler that was installed
 * last runs first. Ours waits for the control thread, which may be inside a library that we use,
 * so it has to run before that library takes its own locks. */
void fork_handlers_install(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, install);
}
