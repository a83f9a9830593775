/* The C library's calls that start a thread, or that end or replace the program. */
#include "preload/libc.h"

#include <alloca.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>

#include "preload/socket.h"

static bool is_our_code(void *(*run)(void *))
{
    Dl_info theirs, ours;

    return dladdr((void *)run, &theirs) && dladdr((void *)is_our_code, &ours) &&
           theirs.dli_fbase == ours.dli_fbase;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    if (threads_main_is_alone() && !is_our_code(run))
        threads_note_other();
    return NEXT(pthread_create)(thread, attributes, run, argument);
}

/* Its parent ends inside the C library, where we would not see it. */
EXPORT int daemon(int keeps_folder, int keeps_streams)
{
    process_end(true);
    return NEXT(daemon)(keeps_folder, keeps_streams);
}

/* A signal is blocked while its handler runs. */
static bool may_be_in_handler(void)
{
    struct sigaction action;
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(&blocked, signal) == 1 && !sigaction(signal, NULL, &action) &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return true;
    return false;
}

/* Forked children usually end this way. In a handler the flush could wait for ever, on a lock that
 * the interrupted code holds. */
EXPORT void _exit(int status)
{
    if (all_sockets && !may_be_in_handler())
        process_end(false);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

/* ---- exec ---- */

/* The sockets stay open, since the call may fail. */
static bool before_exec(void)
{
    return all_sockets && !may_be_in_handler() && process_prepare_exec();
}

static int after_failure(bool has_paused, int result)
{
    if (has_paused)
        standby_resume();
    return result;
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    bool has_paused = before_exec();

    return after_failure(has_paused, NEXT(execve)(path, arguments, environment));
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    bool has_paused = before_exec();

    return after_failure(has_paused, NEXT(execvpe)(name, arguments, environment));
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    bool has_paused = before_exec();

    return after_failure(has_paused, NEXT(fexecve)(fd, arguments, environment));
}

#if __GLIBC_PREREQ(2, 34)
EXPORT int execveat(int folder, const char *path, char *const arguments[],
                    char *const environment[], int flags)
{
    bool has_paused = before_exec();

    return after_failure(has_paused, NEXT(execveat)(folder, path, arguments, environment, flags));
}
#endif

EXPORT int execv(const char *path, char *const arguments[])
{
    bool has_paused = before_exec();

    return after_failure(has_paused, NEXT(execv)(path, arguments));
}

EXPORT int execvp(const char *name, char *const arguments[])
{
    bool has_paused = before_exec();

    return after_failure(has_paused, NEXT(execvp)(name, arguments));
}

/* The vector is on the stack, because the child of a vfork must not allocate. */
static int exec_list(__typeof__(&execve) exec, const char *file, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 1;
    va_list copy;

    va_copy(copy, rest);
    for (const char *next = first; next; next = va_arg(copy, const char *))
        count++;
    va_end(copy);

    char **arguments = alloca(count * sizeof(*arguments));

    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(file, arguments, has_environment ? va_arg(rest, char **) : environ);
}

EXPORT int execl(const char *path, const char *first, ...)
{
    va_list rest;

    va_start(rest, first);

    int result = exec_list(execve, path, first, rest, false);

    va_end(rest);
    return result;
}

EXPORT int execle(const char *path, const char *first, ...)
{
    va_list rest;

    va_start(rest, first);

    int result = exec_list(execve, path, first, rest, true);

    va_end(rest);
    return result;
}

EXPORT int execlp(const char *name, const char *first, ...)
{
    va_list rest;

    va_start(rest, first);

    int result = exec_list(execvpe, name, first, rest, false);

    va_end(rest);
    return result;
}
