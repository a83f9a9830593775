#include "common/signals.h"

#include <errno.h>
#include <signal.h>

atomic_int signals_caught;
static struct urds_endpoint *_Atomic watched;

static void request_stop(int number)
{
    int saved_errno = errno;
    signals_caught = number;
    struct urds_endpoint *endpoint = watched;
    if (endpoint)
        urds_interrupt(endpoint);
    errno = saved_errno;
}

void signals_install(void)
{
    struct sigaction action = {.sa_handler = request_stop};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

void signals_watch(struct urds_endpoint *endpoint)
{
    /* Here and in the handler, a sequentially consistent store precedes the load of the other
     * variable, so at least one of the two interrupts the endpoint. */
    watched = endpoint;
    if (endpoint && signals_caught)
        urds_interrupt(endpoint);
}
