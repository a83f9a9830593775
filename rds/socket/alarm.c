#include "rds/socket/alarm.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

int alarm_open(struct loop *loop, struct watch *alarm, void (*ready)(struct watch *, uint32_t))
{
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    alarm->ready = ready;
    int result = loop_add(loop, alarm, WATCH_CONTROL, fd, EPOLLIN);
    if (result < 0)
        close(fd);
    return result;
}

void alarm_set(struct watch *alarm, uint64_t when)
{
    struct itimerspec setting = {0};
    if (when != NEVER)
        setting.it_value = timespec_of(when);
    timerfd_settime(alarm->fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

void alarm_close(struct loop *loop, struct watch *alarm)
{
    if (!alarm->active)
        return;
    int fd = alarm->fd;
    loop_remove(loop, alarm);
    close(fd);
}
