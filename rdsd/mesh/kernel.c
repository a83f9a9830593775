#include "rdsd/mesh/kernel.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/base/clock.h"

#define REOPEN_NS (5 * NS_PER_S)

int kernel_probes_open(struct kernel_probes *probes)
{
    *probes = (struct kernel_probes){.fd = epoll_create1(EPOLL_CLOEXEC)};
    return probes->fd < 0 ? -errno : 0;
}

void kernel_probes_close(struct kernel_probes *probes)
{
    if (probes->fd >= 0)
        close(probes->fd);
}

bool kernel_probes_next(struct kernel_probes *probes, struct kernel_source **source,
                        struct urds_addr *from)
{
    for (size_t i = 0; i < MESH_MAX_PORTS; i++) {
        const void *data;
        *source = &probes->sources[i];
        struct urds_endpoint *endpoint = (*source)->endpoint;
        if (endpoint && urds_arm(endpoint, URDS_READABLE) > 0 &&
            urds_recv_borrow(endpoint, from, &data) >= 0) {
            urds_recv_release(endpoint);
            return true;
        }
    }
    return false;
}

static bool fail(struct kernel_link *link, const char *cause)
{
    snprintf(link->failure, sizeof(link->failure), "%s", cause);
    return false;
}

static struct kernel_source *find_source(struct kernel_probes *probes,
                                         const struct urds_addr *address)
{
    struct kernel_source *unused = NULL;
    for (size_t i = 0; i < MESH_MAX_PORTS; i++) {
        struct kernel_source *source = &probes->sources[i];
        if (!source->endpoint)
            unused = source;
        else if (IN6_ARE_ADDR_EQUAL(&urds_local(source->endpoint)->ip, &address->ip))
            return source;
    }
    return unused;
}

static bool attach(struct kernel_link *link, struct kernel_probes *probes,
                   const struct mesh_route *route)
{
    const struct urds_attr attr = {.size = sizeof(attr),
                                   .local = route->source,
                                   .transport = URDS_TRANSPORT_KERNEL,
                                   .linger_ms = 1};
    struct kernel_source *source = find_source(probes, &route->source);
    if (!source)
        return fail(link, "the peers are reached from too many local addresses; list one network");
    if (!source->endpoint) {
        if (urds_open(&source->endpoint, &attr) < 0) {
            source->endpoint = NULL;
            return fail(link, urds_last_error());
        }
        /* If this fails, replies are still taken each time that probes are sent. */
        epoll_ctl(probes->fd, EPOLL_CTL_ADD, urds_fd(source->endpoint),
                  &(struct epoll_event){.events = EPOLLIN});
    }
    source->links++;
    link->source = source;
    return true;
}

bool kernel_link_send(struct kernel_link *link, struct kernel_probes *probes,
                      const struct mesh_route *route, uint64_t sequence, int64_t now_ns)
{
    if (!link->source && now_ns >= link->retry_ns && !attach(link, probes, route))
        link->retry_ns = now_ns + REOPEN_NS;
    if (!link->source)
        return false;
    if (link->sequence) /* the kernel would queue probes to a dead peer without end */
        urds_cancel(link->source->endpoint, &route->destination);
    link->sequence = 0;
    link->failure[0] = '\0';
    link->sent_ns = clock_now_ns();
    int result = urds_send(link->source->endpoint, &route->destination, "", 0, 0);
    if (result < 0) /* a full queue is no fault of this host */
        return result == -EAGAIN ? false : fail(link, urds_last_error());
    link->sequence = sequence;
    return true;
}

void kernel_link_close(struct kernel_link *link, const struct mesh_route *route)
{
    struct kernel_source *source = link->source;
    if (source && link->sequence)
        urds_cancel(source->endpoint, &route->destination);
    if (source && !--source->links) {
        urds_close(source->endpoint);
        source->endpoint = NULL;
    }
    *link = (struct kernel_link){0};
}
