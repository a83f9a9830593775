#include "common/cli/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

void limits_raise(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* The kernel gives out the lowest free number, so that is how many are open, but for any gaps. */
static size_t count_descriptors(size_t limit)
{
    int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return errno == EMFILE ? limit : 0;
    close(fd);
    return (size_t)fd;
}

bool limits_allow_descriptors(size_t more, char text[LIMITS_TEXT])
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return true;
    size_t allowed = (size_t)limit.rlim_cur, needed = count_descriptors(allowed) + more;
    if (needed <= allowed)
        return true;
    snprintf(text, LIMITS_TEXT,
             "needs %zu open files, and the limit is %zu: raise the hard limit (ulimit -Hn, or "
             "LimitNOFILE for a service)",
             needed, allowed);
    return false;
}
