#include "rds/base/thread.h"

#include <signal.h>
#include <string.h>

#include "rds/base/error.h"

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(thread, NULL, run, argument);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return explain(-error, "cannot start the thread %s: %s; check `ulimit -u`", name,
                       strerror(error));
    pthread_setname_np(*thread, name);
    return 0;
}
