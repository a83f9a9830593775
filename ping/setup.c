#include "ping/setup.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "common/cli/signals.h"
#include "common/measure/echo.h"
#include "ping/report.h"

#define GIVE_UP_MS 60000

/* The messages are the stock tool's, word for word. */
__attribute__((format(printf, 2, 3))) static int refuse(struct ping_run *run, const char *format,
                                                        ...)
{
    char text[VERDICT_REASON_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    ping_report_refusal(run->report, &run->verdict, text);
    return -EINVAL;
}

static int refuse_errno(struct ping_run *run, int error, const char *what, const char *host)
{
    run->setup_error = error;
    return refuse(run, "%s%s, errno: %d (%s)", what, host, -error, strerror(-error));
}

static int refuse_destination(struct ping_run *run, int error)
{
    char host[URDS_ADDR_TEXT];
    return refuse_errno(run, error, "unable to connect to ",
                        urds_addr_host(&run->destination, host));
}

static bool is_wildcard(const struct urds_addr *addr)
{
    return IN6_IS_ADDR_UNSPECIFIED(&addr->ip) ||
           (urds_addr_is_ipv4(addr) && addr->ip.s6_addr32[3] == INADDR_ANY);
}

static int resolve_addresses(struct ping_run *run)
{
    const struct ping_options *options = run->options;
    if (options->source && urds_addr_resolve(&run->source, options->source, 0) < 0)
        return refuse(run, "Unknown source address <%s>", options->source);
    if (urds_addr_resolve(&run->destination, run->host, 0) < 0) {
        run->diagnosis = "unknown_host";
        if (options->hosts_path) /* the stock tool has no such run, and this says more */
            return refuse(run, "%s", urds_last_error());
        return refuse(run, "Cannot parse destination address <%s>", run->host);
    }
    if (options->source && urds_addr_is_ipv4(&run->source) != urds_addr_is_ipv4(&run->destination))
        return refuse(run, "Source and destination address family are not the same");
    if (!is_wildcard(&run->source))
        return 0;

    int result = urds_addr_source_for(&run->source, &run->destination);
    return result < 0 ? refuse_destination(run, result) : 0;
}

static void choose_transport(struct ping_run *run)
{
    const struct urds_attr *attr = &run->options->attr;
    bool through_gateway = attr->flags & URDS_OPEN_KERNEL_PEERS;
    run->transport = attr->transport == URDS_TRANSPORT_AUTO && !through_gateway
                         ? urds_transport_for(&run->source, &run->destination)
                         : attr->transport;
    run->ledger.by_order = through_gateway || run->transport == URDS_TRANSPORT_KERNEL;
    /* Port 0 means the same, but each send would leave the library's fast path to translate it. */
    if (!run->ledger.by_order)
        run->destination.port = URDS_PING_PORT;
}

int ping_find_route(struct ping_run *run)
{
    int result = resolve_addresses(run);
    if (result == 0)
        choose_transport(run);
    return result;
}

int ping_open_endpoint(const struct ping_run *run, struct urds_endpoint **endpoint)
{
    struct urds_attr attr = run->options->attr;
    attr.local = run->source;
    attr.transport = run->transport;
    attr.max_message = ECHO_MAX_BYTES;
    attr.send_buffer = ECHO_SEND_BUFFER;
    attr.give_up_ms = (uint32_t)MIN(GIVE_UP_MS + run->options->timeout_ns / NS_PER_MS, UINT32_MAX);
    attr.linger_ms = 1; /* what is unacknowledged at the end has been counted as lost */
    return urds_open(endpoint, &attr);
}

int ping_find_path(struct ping_run *run, int opened)
{
    if (opened < 0) {
        bool address_at_fault = opened == -EADDRNOTAVAIL || opened == -EADDRINUSE;
        return refuse_errno(run, opened,
                            address_at_fault ? "bind() failed" : "unable to create RDS socket", "");
    }

    struct urds_link_info link = {.size = sizeof(link)};
    int result = urds_link(run->endpoint, &run->destination, &link);
    if (result < 0)
        return refuse_destination(run, result);
    run->path = link.path;
    run->has_path = true;
    return 0;
}

int ping_setup(struct ping_run *run)
{
    int result = ping_find_route(run);
    if (result < 0)
        return result;
    result = ping_open_endpoint(run, &run->endpoint);
    if (result == 0)
        signals_watch(run->endpoint);
    return ping_find_path(run, result);
}

void ping_teardown(struct ping_run *run)
{
    signals_watch(NULL);
    urds_close(run->endpoint);
    run->endpoint = NULL;
}
