#include "rdsd/cpu_wait.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A pinger that pauses for longer finds its link closed as idle, and a new link makes a mark. */
#define WANTED_FOR_NS (60 * NS_PER_S)

void cpu_wait_open(struct cpu_wait *wait)
{
    *wait = (struct cpu_wait){.fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC)};
}

void cpu_wait_close(struct cpu_wait *wait)
{
    if (wait->fd >= 0)
        close(wait->fd);
}

/* The file has the nanoseconds spent running, those spent on a run queue, and a count of turns. */
static bool read_total(const struct cpu_wait *wait, int64_t *total_ns)
{
    char line[80] = "";
    if (wait->fd < 0 || pread(wait->fd, line, sizeof(line) - 1, 0) <= 0)
        return false;
    *total_ns = strtoll(strchrnul(line, ' '), NULL, 10);
    return true;
}

void cpu_wait_mark(struct cpu_wait *wait)
{
    wait->is_marked = read_total(wait, &wait->mark_ns);
}

void cpu_wait_renew(struct cpu_wait *wait)
{
    if (clock_now_ns() < wait->wanted_until_ns)
        cpu_wait_mark(wait);
    else
        *wait = (struct cpu_wait){.fd = wait->fd};
}

int64_t cpu_wait_take(struct cpu_wait *wait, int64_t now_ns)
{
    int64_t total_ns;
    if (wait->fd >= 0)
        wait->wanted_until_ns = now_ns + WANTED_FOR_NS;
    return wait->is_marked && read_total(wait, &total_ns) ? total_ns - wait->mark_ns : 0;
}
