#include "common/cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/clock.h"

#define OUTPUT_TIMEOUT_S 3
#define SIGNAL_CHECK_MS 100

atomic_int signals_caught;
static struct urds_endpoint *_Atomic watched;

/* SA_RESTART lets a write to a slow reader go on. A wait in poll still ends with EINTR. */
static void catch_signal(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

static bool is_blocked(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0;
}

/* The summary cannot reach a reader that has stopped, so the program dies of the signal. */
static void check_readers(int number)
{
    int saved_errno = errno;
    (void)number;
    if (is_blocked(STDOUT_FILENO) || is_blocked(STDERR_FILENO)) {
        signal(signals_caught, SIG_DFL);
        raise(signals_caught);
    }
    alarm(OUTPUT_TIMEOUT_S);
    errno = saved_errno;
}

static void request_stop(int number)
{
    int saved_errno = errno;
    if (!atomic_exchange(&signals_caught, number)) {
        catch_signal(SIGALRM, check_readers);
        alarm(OUTPUT_TIMEOUT_S);
    }
    struct urds_endpoint *endpoint = watched;
    if (endpoint)
        urds_interrupt(endpoint);
    errno = saved_errno;
}

/* If a standard stream stayed closed, a socket or a state file would get its number, and our text
 * would be written there. A write to the replacement fails, as it does on a closed descriptor. */
static void occupy_closed_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

/* A program inherits its signal mask, and some launchers leave signals blocked. */
static void unblock_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGALRM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void signals_install(void)
{
    struct sigaction hangup;
    catch_signal(SIGINT, request_stop);
    catch_signal(SIGTERM, request_stop);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        catch_signal(SIGHUP, request_stop);
    signal(SIGPIPE, SIG_IGN);
    occupy_closed_streams();
    unblock_signals();
}

void signals_watch(struct urds_endpoint *endpoint)
{
    /* Here and in the handler, a sequentially consistent store precedes the load of the other
     * variable, so at least one of the two interrupts the endpoint. */
    watched = endpoint;
    if (endpoint && signals_caught)
        urds_interrupt(endpoint);
}

bool signals_wait_for(int fd, short events, int64_t grace_ns)
{
    int64_t deadline_ns = INT64_MAX;
    while (poll(&(struct pollfd){.fd = fd, .events = events}, 1, SIGNAL_CHECK_MS) <= 0) {
        if (signals_stop_requested() && deadline_ns == INT64_MAX)
            deadline_ns = clock_now_ns() + grace_ns;
        if (clock_now_ns() >= deadline_ns)
            return false;
    }
    return true;
}
