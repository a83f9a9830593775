/* For a run with one destination, the messages in this file are the stock tool's, word for word. */
#include "ping/setup.h"

#include <errno.h>
#include <string.h>

#include "common/fabric/names.h"
#include "common/measure/echo.h"
#include "ping/diagnosis.h"

#define GIVE_UP_MS 60000

static void refuse_with_errno(struct ping_target *target, const char *what, const char *host,
                              int error)
{
    target->has_stock_reason = true;
    target_fail(target, "%s%s, errno: %d (%s)", what, host, -error, strerror(-error));
}

static void refuse_destination(struct ping_target *target, int error)
{
    char host[URDS_ADDR_TEXT];
    refuse_with_errno(target, "unable to connect to ", urds_addr_host(&target->probe.address, host),
                      error);
}

static bool is_wildcard(const struct urds_addr *addr)
{
    return IN6_IS_ADDR_UNSPECIFIED(&addr->ip) ||
           (urds_addr_is_ipv4(addr) && addr->ip.s6_addr32[3] == INADDR_ANY);
}

static bool resolve_names(struct ping_target *target, const struct ping_options *options)
{
    struct name_addresses sources = {0}, destinations;
    struct address_pair pairs[2];
    const char *problem;
    unsigned count;
    if (options->source && name_look_up_local(options->source, &sources)) {
        target_fail(target, "Unknown source address <%s>", options->source);
    } else if ((problem = name_look_up(target->host, &destinations))) {
        target->diagnosis = DIAGNOSIS_UNKNOWN_HOST;
        if (options->has_table) /* the stock tool has no such mode, so we can say more */
            target_fail(target, "cannot look up host \"%s\": %s; check the name or give an address",
                        target->host, problem);
        else
            target_fail(target, "Cannot parse destination address <%s>", target->host);
    } else if ((count = names_pair_up(&sources, &destinations, options->attr.transport, pairs))) {
        target->source = pairs[0].source;
        target->probe.address = pairs[0].destination;
        target->other_address = count == 2 ? pairs[1].destination : (struct urds_addr){0};
    } else {
        target->source = sources.of[0];
        target->probe.address = destinations.of[0];
        target_fail(target, "Source and destination address family are not the same");
    }
    target->has_stock_reason = !target_passed(target);
    return target_passed(target);
}

void setup_transport(struct ping_target *target, const struct urds_attr *attr)
{
    bool through_gateway = attr->flags & URDS_OPEN_KERNEL_PEERS;
    target->transport = attr->transport == URDS_TRANSPORT_AUTO && !through_gateway
                            ? urds_transport_for(&target->source, &target->probe.address)
                            : attr->transport;
    target->is_local = urds_addr_is_local(&target->probe.address);
    target->peer_is_kernel = through_gateway || target->transport == URDS_TRANSPORT_KERNEL;
    /* Port 0 would reach rdsd too, but each send would leave the library's fast path for it. */
    if (!target->peer_is_kernel)
        target->probe.address.port = URDS_PING_PORT;
}

bool setup_route(struct ping_target *target, const struct ping_options *options)
{
    if (!resolve_names(target, options))
        return false;
    int result = is_wildcard(&target->source)
                     ? urds_addr_source_for(&target->source, &target->probe.address)
                     : 0;
    if (result < 0) {
        refuse_destination(target, result);
        diagnose_setup(target, options, result);
        return false;
    }
    setup_transport(target, &options->attr);
    return true;
}

int setup_endpoint(struct urds_endpoint **endpoint, const struct ping_target *target,
                   const struct ping_options *options)
{
    struct urds_attr attr = options->attr;
    attr.local = target->source;
    attr.transport = target->transport;
    attr.max_message = ECHO_MAX_BYTES;
    attr.send_buffer = ECHO_SEND_BUFFER;
    attr.give_up_ms = (uint32_t)MIN(GIVE_UP_MS + options->timeout_ns / NS_PER_MS, UINT32_MAX);
    attr.linger_ms = 1; /* a ping that is unacknowledged at the end has been counted as lost */
    return urds_open(endpoint, &attr);
}

void setup_endpoint_failed(struct ping_target *target, const struct ping_options *options,
                           int error)
{
    bool address_is_at_fault = error == -EADDRNOTAVAIL || error == -EADDRINUSE;
    refuse_with_errno(target, address_is_at_fault ? "bind() failed" : "unable to create RDS socket",
                      "", error);
    diagnose_setup(target, options, error);
}

bool setup_path(struct ping_target *target, const struct ping_options *options,
                struct urds_endpoint *endpoint)
{
    struct urds_link_info link = {.size = sizeof(link)};
    int result = urds_link(endpoint, &target->probe.address, &link);
    if (result < 0) {
        refuse_destination(target, result);
        diagnose_no_transport(target, options, result);
        return false;
    }
    target->probe.link.path = link.path;
    target->has_path = true;
    return true;
}
