#include "common/paths/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/cli/signals.h"
#include "common/fabric/routes.h"
#include "common/measure/prober.h"

#define PROBE_GAP_NS NS_PER_MS
#define SWEEP_GAP_NS (200 * NS_PER_MS)
#define SILENCE_NS (2500 * NS_PER_MS)
#define SILENT_SWEEPS 3U
#define EVENTS_AT_ONCE 64

struct tracee {
    struct trace trace;
    int fd;                  /* negative if it cannot be traced; shared by flows of one source */
    struct in6_addr gateway; /* all zeros if it is not known */
    bool was_asked;          /* at the present distance */
    /* The first flow through the same gateway, whose first hop is this one's too. */
    struct tracee *first_of_gateway;
};

struct tracer {
    struct tracee *tracees; /* in order of source, and then of destination */
    size_t count;
    int epoll_fd;
    unsigned ttl;
    size_t unknown; /* hops that are still asked for at this distance */
    int64_t answered_ns;
    unsigned silent_sweeps;
};

static int compare_with_ports(const struct urds_addr *a, const struct urds_addr *b)
{
    return memcmp(&a->ip, &b->ip, sizeof(a->ip)) ?: (int)a->port - (int)b->port;
}

static int compare_tracees(const void *first, const void *second)
{
    const struct flow_header *a = &((const struct tracee *)first)->trace.header;
    const struct flow_header *b = &((const struct tracee *)second)->trace.header;
    return compare_with_ports(&a->source, &b->source)
               ?: compare_with_ports(&a->destination, &b->destination);
}

static bool shares_socket_with_previous(const struct tracer *tracer, const struct tracee *tracee)
{
    return tracee > tracer->tracees &&
           !compare_with_ports(&tracee[-1].trace.header.source, &tracee->trace.header.source);
}

static void open_sockets(struct tracer *tracer)
{
    for (struct tracee *each = tracer->tracees; each < tracer->tracees + tracer->count; each++) {
        if (shares_socket_with_previous(tracer, each)) {
            each->fd = each[-1].fd;
            continue;
        }
        each->fd = hop_socket_open(&each->trace.header);
        if (each->fd >= 0)
            epoll_ctl(tracer->epoll_fd, EPOLL_CTL_ADD, each->fd,
                      &(struct epoll_event){.events = EPOLLERR, .data.ptr = each});
    }
}

static void close_sockets(const struct tracer *tracer)
{
    for (struct tracee *each = tracer->tracees; each < tracer->tracees + tracer->count; each++)
        if (each->fd >= 0 && !shares_socket_with_previous(tracer, each))
            close(each->fd);
}

static bool has_same_gateway(const struct tracee *a, const struct tracee *b)
{
    return IN6_ARE_ADDR_EQUAL(&a->gateway, &b->gateway) &&
           !probe_address_order(&a->trace.header.source, &b->trace.header.source);
}

/* The first router would otherwise have to answer for every flow. firsts has room for them all. */
static void find_gateways(struct tracer *tracer, struct tracee **firsts)
{
    size_t count = 0;
    for (struct tracee *each = tracer->tracees; each < tracer->tracees + tracer->count; each++) {
        const struct flow_header *header = &each->trace.header;
        size_t i = 0;
        each->first_of_gateway = each;
        if (each->fd < 0 ||
            route_find_gateway(&header->source, &header->destination, &each->gateway) < 0)
            continue;
        while (i < count && !has_same_gateway(firsts[i], each))
            i++;
        if (i == count)
            firsts[count++] = each;
        each->first_of_gateway = firsts[i];
    }
}

static bool needs_asking(const struct tracer *tracer, const struct tracee *tracee)
{
    const struct flow *flow = tracee->trace.flow;
    return tracee->fd >= 0 && tracer->ttl <= flow->hop_count &&
           !hop_is_known(&flow->hops[tracer->ttl - 1]) &&
           (tracer->ttl > 1 || tracee->first_of_gateway == tracee);
}

/* Some routers quote only the UDP header. A late answer from one of those is known by its sender.
 */
static bool is_for_this_distance(const struct tracer *tracer, const struct flow *flow,
                                 const struct hop_answer *answer)
{
    if (answer->ttl)
        return answer->ttl == tracer->ttl;
    for (unsigned i = 0; i + 1 < tracer->ttl; i++)
        if (hop_is(&flow->hops[i], &answer->router))
            return false;
    return true;
}

static void take_answers(struct tracer *tracer, const struct tracee *owner)
{
    struct hop_answer answer;
    for (size_t i = 0; i < tracer->count && hop_socket_receive(owner->fd, &answer); i++) {
        struct tracee key = {.trace.header = {.source = owner->trace.header.source,
                                              .destination = answer.destination}};
        struct tracee *found =
            bsearch(&key, tracer->tracees, tracer->count, sizeof(key), compare_tracees);
        if (!found || !found->was_asked || !needs_asking(tracer, found) ||
            !is_for_this_distance(tracer, found->trace.flow, &answer))
            continue;
        found->trace.flow->hops[tracer->ttl - 1].address = answer.router;
        tracer->unknown--;
        tracer->answered_ns = clock_now_ns();
        tracer->silent_sweeps = 0;
    }
}

static void listen_for(struct tracer *tracer, int64_t time_ns)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int64_t until_ns = clock_now_ns() + time_ns;
    for (; tracer->unknown && time_ns > 0; time_ns = until_ns - clock_now_ns()) {
        int count = epoll_wait(tracer->epoll_fd, events, EVENTS_AT_ONCE,
                               (int)((time_ns + NS_PER_MS - 1) / NS_PER_MS));
        for (int i = 0; i < count; i++)
            take_answers(tracer, events[i].data.ptr);
    }
}

static bool is_over(const struct tracer *tracer, int64_t deadline_ns)
{
    int64_t now_ns = clock_now_ns();
    return !tracer->unknown || signals_stop_requested() || now_ns > deadline_ns ||
           (tracer->silent_sweeps > SILENT_SWEEPS && now_ns - tracer->answered_ns > SILENCE_NS);
}

/* Flows that lost something are asked for first, in case time runs out. */
static void sweep(struct tracer *tracer, bool lossy, int64_t deadline_ns)
{
    for (struct tracee *each = tracer->tracees;
         each < tracer->tracees + tracer->count && !is_over(tracer, deadline_ns); each++) {
        if (!needs_asking(tracer, each) || (each->trace.flow->outbound.count > 0) != lossy)
            continue;
        each->was_asked |= hop_socket_send(each->fd, &each->trace.header, tracer->ttl);
        listen_for(tracer, PROBE_GAP_NS);
    }
}

static void trace_distance(struct tracer *tracer)
{
    int64_t deadline_ns = clock_now_ns() + TRACE_HOP_TIMEOUT_NS;
    tracer->answered_ns = clock_now_ns();
    tracer->unknown = tracer->silent_sweeps = 0;
    for (size_t i = 0; i < tracer->count; i++) {
        tracer->tracees[i].was_asked = false;
        tracer->unknown += needs_asking(tracer, &tracer->tracees[i]);
    }
    for (; !is_over(tracer, deadline_ns); tracer->silent_sweeps++) {
        sweep(tracer, true, deadline_ns);
        sweep(tracer, false, deadline_ns);
        listen_for(tracer, SWEEP_GAP_NS);
    }
}

static void trace_all(struct tracer *tracer, struct tracee **scratch)
{
    qsort(tracer->tracees, tracer->count, sizeof(struct tracee), compare_tracees);
    open_sockets(tracer);
    find_gateways(tracer, scratch);
    tracer->ttl = 1;
    trace_distance(tracer);
    for (struct tracee *each = tracer->tracees; each < tracer->tracees + tracer->count; each++)
        each->trace.flow->hops[0] = each->first_of_gateway->trace.flow->hops[0];
    while (++tracer->ttl <= FLOW_MAX_HOPS)
        trace_distance(tracer);
    close_sockets(tracer);
}

int trace_flows(const struct trace *traces, size_t count)
{
    struct tracer tracer = {.tracees = calloc(count + 1, sizeof(struct tracee)),
                            .epoll_fd = epoll_create1(EPOLL_CLOEXEC)};
    int result = tracer.epoll_fd < 0 ? -errno : 0;
    struct tracee **scratch = calloc(count + 1, sizeof(struct tracee *));
    if (!tracer.tracees || !scratch)
        result = -ENOMEM;
    for (size_t i = 0; result == 0 && i < count; i++)
        if (traces[i].flow->hop_count && traces[i].header.source.port)
            tracer.tracees[tracer.count++].trace = traces[i];
    if (result == 0)
        trace_all(&tracer, scratch);
    if (tracer.epoll_fd >= 0)
        close(tracer.epoll_fd);
    free((void *)scratch);
    free(tracer.tracees);
    return result;
}
