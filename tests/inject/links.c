/* Ends a run or breaks its links at an exact message. */
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>
#include <urds.h>

#include "tests/inject/inject.h"

int __real_urds_open(struct urds_endpoint **endpoint, const struct urds_attr *attr);
int __real_urds_send_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags);
void __real_urds_interrupt(struct urds_endpoint *endpoint);
int __real_urds_next_event(struct urds_endpoint *endpoint, struct urds_event *event);

static atomic_bool interrupted;
static struct urds_addr local;

int __wrap_urds_open(struct urds_endpoint **endpoint, const struct urds_attr *attr)
{
    struct urds_attr changed = *attr;
    for (uint64_t ms = 0; ms < setting_number("OPEN_MS"); ms += 100)
        usleep(100000);
    local = attr->local;
    changed.first_id = setting_number("FIRST_ID");
    if (getenv("KERNEL") && attr->transport == URDS_TRANSPORT_KERNEL)
        changed.transport = URDS_TRANSPORT_SHM;
    if (setting_number("OVER_TCP")) {
        changed.transport = URDS_TRANSPORT_TCP;
        changed.device = NULL;
    }
    return __real_urds_open(endpoint, &changed);
}

__typeof__(urds_close) __real_urds_close, __wrap_urds_close;

int __wrap_urds_close(struct urds_endpoint *endpoint)
{
    for (uint64_t ms = 0; ms < setting_number("CLOSE_MS"); ms += 100)
        usleep(100000);
    return __real_urds_close(endpoint);
}

void __wrap_urds_interrupt(struct urds_endpoint *endpoint)
{
    interrupted = true;
    __real_urds_interrupt(endpoint);
}

/* The task is held until it has the order to drain, so that it sends no further request. */
static void stop_run(void)
{
    interrupted = false;
    kill(getppid(), SIGINT);
    for (int tries = 0; !interrupted && tries < 5000; tries++)
        usleep(1000);
}

int __wrap_urds_send_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags)
{
    static uint64_t sent;
    if (++sent == setting_number("STOP_AT"))
        stop_run();
    if (setting_number("SLOW_MS"))
        usleep((useconds_t)setting_number("SLOW_MS") * 1000);
    int result = __real_urds_send_commit(endpoint, length, flags);
    if (sent == setting_number("BREAK_AT"))
        urds_reset(endpoint, NULL);
    return result;
}

static int make_goodbye(struct urds_event *event, const char *host)
{
    *event = (struct urds_event){.size = sizeof(*event),
                                 .type = URDS_EVENT_LINK_DOWN,
                                 .reason = URDS_REASON_CLOSED,
                                 .was_up = true,
                                 .local = local};
    return urds_addr_resolve(&event->peer, host, local.port);
}

int __wrap_urds_next_event(struct urds_endpoint *endpoint, struct urds_event *event)
{
    static uint64_t calls;
    const char *leaver = getenv("GOODBYE_FROM");
    if (++calls == 1 && leaver)
        return make_goodbye(event, leaver);
    int result = __real_urds_next_event(endpoint, event);
    if (result == 0 && event->reason == URDS_REASON_RESET && getenv("BREAK_AT"))
        event->reason = URDS_REASON_DISCONNECTED;
    return result;
}

__typeof__(urds_link) __real_urds_link, __wrap_urds_link;

int __wrap_urds_link(struct urds_endpoint *endpoint, const struct urds_addr *peer,
                     struct urds_link_info *link)
{
    int result = __real_urds_link(endpoint, peer, link);
    const char *device = getenv("DEVICE");
    if (result == 0 && device)
        strncpy(link->path.device, device, sizeof(link->path.device) - 1);
    if (result == 0 && setting_number("DEVICE_PORT"))
        link->path.port = (uint8_t)setting_number("DEVICE_PORT");
    return result;
}
