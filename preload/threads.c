/* Starting our threads, and telling them from the program's. Ours must not keep its process
 * alive. */
#include "preload/libc.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/socket.h"

#define THREAD_NAME "urds-preload"

static pthread_t main_thread;
static pthread_key_t main_end;
static atomic_bool has_others, main_has_ended;

/* This and endpoint_open each write before they read what the other writes, so one of them starts
 * the background thread. */
static void note_end_of_main(void *unused)
{
    (void)unused;
    main_has_ended = true;
    if (all_sockets)
        background_start();
}

static void adopt_as_main(void)
{
    main_thread = pthread_self();
    has_others = main_has_ended = false;
    pthread_setspecific(main_end, &main_thread);
}

__attribute__((constructor)) static void watch_main(void)
{
    bool had_others = has_others; /* another library's constructor may have started one */

    if (pthread_key_create(&main_end, note_end_of_main))
        return;
    adopt_as_main();
    has_others = had_others;
    pthread_atfork(NULL, NULL, adopt_as_main);
}

int threads_start(void *(*run)(void *), void *argument)
{
    sigset_t all, usual;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);

    int error = pthread_create(&thread, NULL, run, argument);

    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (error)
        return -ENOMEM;
    pthread_setname_np(thread, THREAD_NAME);
    pthread_detach(thread);
    return 0;
}

void threads_note_other(void)
{
    has_others = true;
}

void threads_note_caller(void)
{
    if (!has_others && !pthread_equal(pthread_self(), main_thread))
        has_others = true;
}

bool threads_main_is_alone(void)
{
    return !has_others;
}

bool threads_main_has_ended(void)
{
    return main_has_ended;
}

/* The library's other threads end by themselves. */
static bool is_our_name(const char *name)
{
    return !strcmp(name, THREAD_NAME) || !strcmp(name, "urds-control") ||
           !strcmp(name, "urds-gateway");
}

bool threads_caller_is_ours(void)
{
    char name[32];

    return !pthread_getname_np(pthread_self(), name, sizeof(name)) && is_our_name(name);
}

static bool is_ours(DIR *tasks, const char *id)
{
    char path[NAME_MAX + sizeof("/comm")], name[32] = "";

    snprintf(path, sizeof(path), "%s/comm", id);

    int fd = openat(dirfd(tasks), path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;

    ssize_t length = NEXT(read)(fd, name, sizeof(name) - 1);

    NEXT(close)(fd);
    name[strcspn(name, "\n")] = '\0';
    return length > 0 && is_our_name(name);
}

/* The folder has two links, and one more for each thread. */
static long count_all(DIR *tasks)
{
    struct stat status;

    return fstat(dirfd(tasks), &status) ? -1 : (long)status.st_nlink - 2;
}

/* A listing can miss a thread while others come and go, but the kernel's count cannot. That count
 * includes the main thread until the process ends. */
bool threads_only_ours_remain(void)
{
    DIR *tasks = opendir("/proc/self/task");
    long ours = 0;

    if (!tasks)
        return false;

    long before = count_all(tasks);

    for (const struct dirent *entry; (entry = readdir(tasks));)
        ours += entry->d_name[0] != '.' && is_ours(tasks, entry->d_name);

    bool only_ours = before == ours + 1 && count_all(tasks) == before;

    closedir(tasks);
    return only_ours;
}
