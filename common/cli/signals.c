#include "common/cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#define READER_PATIENCE_S 3

atomic_int signals_caught;
static struct urds_endpoint *_Atomic watched;

/* Waits in poll and its kin end with EINTR all the same. A write to a slow reader must go on. */
static void catch_signal(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

static bool is_clogged(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0;
}

/* The summary cannot reach a reader that has stopped, so the signal has its usual effect. */
static void check_readers(int number)
{
    int saved_errno = errno;
    (void)number;
    if (is_clogged(STDOUT_FILENO) || is_clogged(STDERR_FILENO)) {
        signal(signals_caught, SIG_DFL);
        raise(signals_caught);
    }
    alarm(READER_PATIENCE_S);
    errno = saved_errno;
}

static void request_stop(int number)
{
    int saved_errno = errno;
    if (!atomic_exchange(&signals_caught, number)) {
        catch_signal(SIGALRM, check_readers);
        alarm(READER_PATIENCE_S);
    }
    struct urds_endpoint *endpoint = watched;
    if (endpoint)
        urds_interrupt(endpoint);
    errno = saved_errno;
}

/* Otherwise a socket or a state file would get the number, and our text with it. Writing to the
 * stand-in fails, as it does on a closed descriptor. */
static void occupy_closed_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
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
}

void signals_watch(struct urds_endpoint *endpoint)
{
    /* Here and in the handler, a sequentially consistent store precedes the load of the other
     * variable, so at least one of the two interrupts the endpoint. */
    watched = endpoint;
    if (endpoint && signals_caught)
        urds_interrupt(endpoint);
}
