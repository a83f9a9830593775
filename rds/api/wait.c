/* The public calls that wait. */
#include "rds/api/checks.h"

#define CONDITIONS (URDS_READABLE | URDS_WRITABLE | URDS_EVENT | URDS_NOTICE)

static int check_conditions(unsigned wanted)
{
    if (likely(!(wanted & ~CONDITIONS)))
        return 0;
    return explain(-EINVAL,
                   "cannot wait for %#x; combine URDS_READABLE, URDS_WRITABLE, URDS_EVENT and "
                   "URDS_NOTICE",
                   wanted);
}

int urds_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns)
{
    return check_endpoint(endpoint, __func__) ?: check_conditions(wanted)
               ?: endpoint->ops->wait(endpoint, wanted, timeout_ns);
}

int urds_arm(struct urds_endpoint *endpoint, unsigned wanted)
{
    return check_endpoint(endpoint, __func__) ?: check_conditions(wanted)
               ?: endpoint->ops->arm(endpoint, wanted);
}

int urds_fd(const struct urds_endpoint *endpoint)
{
    return check_endpoint(endpoint, __func__) ?: endpoint->poll_fd;
}

/* This may run in a signal handler, so it sets no error message and keeps errno. */
void urds_interrupt(struct urds_endpoint *endpoint)
{
    int saved = errno;

    if (!endpoint || endpoint->inherited)
        return;
    atomic_store(&endpoint->interrupted, true);
    eventfd_raise(endpoint->loop.wakeup_fd);
    errno = saved;
}

int urds_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns)
{
    char name[URDS_ADDR_TEXT];
    int result =
        check_endpoint(endpoint, __func__) ?: endpoint->ops->flush(endpoint, peer, timeout_ns);

    if (result != -ETIMEDOUT && result != -EHOSTUNREACH)
        return result;
    return explain(result, "messages to %s %s; see the endpoint's events or `rds-info --history`",
                   peer ? urds_addr_text(peer, name) : "some peer",
                   result == -ETIMEDOUT ? "were not acknowledged in time"
                                        : "could not be delivered");
}
