#include "ping/all_ports.h"

#include <err.h>
#include <errno.h>
#include <string.h>

#include "ping/setup.h"

struct expansion {
    const struct ping_options *options;
    struct ports ports;
    struct local_addresses addresses;
    size_t *hosts_reached; /* for each local address, how many hosts are pinged from it */
    struct ping_target *targets;
    size_t count;
};

static struct ping_target *add_target(struct expansion *expansion, const struct ping_target *host)
{
    struct ping_target *target = &expansion->targets[expansion->count++];
    *target = (struct ping_target){
        .host = host->host, .host_index = host->host_index, .listing = LISTING_RECEIVED};
    return target;
}

static void set_source(struct ping_target *target, const struct local_address *source)
{
    target->source = source->address;
    port_list_name(source->port, target->local_port);
}

/* first is the first entry of the port in the host's list. */
static void add_port(struct expansion *expansion, const struct ping_target *host, size_t first)
{
    const struct local_address *source;
    const struct listed_port *remote = port_list_pair(host->ports + first, host->port_count - first,
                                                      &expansion->addresses, &source);
    char text[URDS_ADDR_TEXT];
    struct ping_target *target = add_target(expansion, host);
    memcpy(target->port, remote->name, sizeof(target->port));
    target->probe.address = remote->address;
    if (source) {
        set_source(target, source);
        setup_transport(target, &expansion->options->attr);
        return;
    }
    target_fail_as(
        target, DIAGNOSIS_NO_LOCAL_PORT,
        "no RDMA port of this host has a route to %s, so that port was not tested. Check "
        "rds-info --check here, or ping from a host on that network",
        urds_addr_host(&remote->address, text));
}

static size_t count_ports(const struct ping_target *host)
{
    size_t count = 0;
    for (size_t i = 0; i < host->port_count; i++)
        count += port_list_is_first(host->ports, i);
    return count;
}

/* A host that gave no list keeps its one target, whose pings show whether it is there at all. */
static void add_host(struct expansion *expansion, struct ping_target *listed)
{
    struct ping_target host = *target_pinged(listed);
    host.host = listed->host;
    host.host_index = listed->host_index;
    for (size_t i = 0; i < host.port_count; i++)
        if (port_list_is_first(host.ports, i))
            add_port(expansion, &host, i);
    if (host.listing != LISTING_RECEIVED) {
        struct ping_target *target = &expansion->targets[expansion->count++];
        *target = *listed;
        target->listing = host.listing;
        target->same_as = NULL;
        listed->reason_count = 0; /* the copy owns the reasons now */
        if (target_passed(target) && !target->is_local &&
            !addresses_port_of(&expansion->addresses, &expansion->ports, &target->source.ip)) {
            target->transport = URDS_TRANSPORT_TCP;
            target->peer_is_kernel = false;
            target->probe.address.port = URDS_PING_PORT;
        }
    } else if (!host.port_count) {
        target_fail_as(add_target(expansion, &host), DIAGNOSIS_NO_ADDRESS,
                       "it has no RDMA port with an address. Run rds-info --check there");
    }
}

/* The index after the last target of the same host. */
static size_t end_of_host(const struct expansion *expansion, size_t first)
{
    size_t end = first;
    while (end < expansion->count &&
           expansion->targets[end].host_index == expansion->targets[first].host_index)
        end++;
    return end;
}

static bool is_pinged_from(const struct ping_target *first, const struct ping_target *end,
                           const struct local_address *source)
{
    while (first < end &&
           !(first->port[0] && !probe_address_order(&first->source, &source->address)))
        first++;
    return first < end;
}

/* Returns how many hosts listed any ports. */
static size_t count_hosts_reached(struct expansion *expansion)
{
    size_t hosts = 0;
    for (size_t first = 0, end; first < expansion->count; first = end) {
        end = end_of_host(expansion, first);
        hosts += expansion->targets[first].port[0] != '\0';
        for (size_t i = 0; i < expansion->addresses.count; i++)
            expansion->hosts_reached[i] +=
                is_pinged_from(&expansion->targets[first], &expansion->targets[end],
                               &expansion->addresses.list[i]);
    }
    return hosts;
}

static bool is_usual_source(const struct expansion *expansion, size_t address, size_t hosts)
{
    return expansion->hosts_reached[address] && 2 * expansion->hosts_reached[address] >= hosts;
}

static void warn_of_unused_ports(const struct expansion *expansion)
{
    for (size_t i = 0; i < expansion->ports.count; i++) {
        const struct port *port = &expansion->ports.list[i];
        char name[PORT_NAME_TEXT];
        size_t sources = 0, uses = 0;
        for (size_t j = 0; j < expansion->addresses.count; j++) {
            const struct local_address *address = &expansion->addresses.list[j];
            sources += address->port == port && port_list_can_use(address);
            uses += address->port == port ? expansion->hosts_reached[j] : 0;
        }
        if (sources && !uses)
            warnx("port %s of this host is not tested, because no host has a counterpart for it",
                  port_list_name(port, name));
    }
}

/* A port often loses its address along with its link, and is then not listed at all. So a host with
 * too few ports fails for each local port from which half of the hosts are reached and it is not.
 */
static void add_missing_ports(struct expansion *expansion, size_t first, size_t hosts)
{
    const struct ping_target *host = &expansion->targets[first];
    const struct ping_target *end = &expansion->targets[expansion->count];
    size_t usual = 0;
    for (size_t i = 0; i < expansion->addresses.count; i++)
        usual += is_usual_source(expansion, i, hosts);
    if (!host->port[0] || (size_t)(end - host) >= usual)
        return;
    for (size_t i = 0; i < expansion->addresses.count; i++) {
        const struct local_address *source = &expansion->addresses.list[i];
        char subnet[SUBNET_TEXT];
        if (!is_usual_source(expansion, i, hosts) || is_pinged_from(host, end, source))
            continue;
        struct ping_target *target = add_target(expansion, host);
        set_source(target, source);
        target_fail_as(target, DIAGNOSIS_NO_ADDRESS,
                       "it has no port to ping from %s (%s) here, though %zu of %zu hosts have "
                       "one. Run rds-info --check there",
                       target->local_port,
                       address_prefix_text(&source->address, source->prefix, subnet),
                       expansion->hosts_reached[i], hosts);
    }
}

/* The targets are copied to a second array, to keep each host's together. */
static bool add_all_missing_ports(struct expansion *expansion, size_t host_count)
{
    size_t hosts = count_hosts_reached(expansion), sources = 0;
    for (size_t i = 0; i < expansion->addresses.count; i++)
        sources += is_usual_source(expansion, i, hosts);
    if (hosts)
        warn_of_unused_ports(expansion);
    struct expansion before = *expansion;
    struct ping_target *targets = calloc(before.count + host_count * sources + 1, sizeof(*targets));
    if (!targets)
        return false;
    expansion->targets = targets;
    expansion->count = 0;
    for (size_t first = 0, end; first < before.count; first = end) {
        size_t copy = expansion->count;
        end = end_of_host(&before, first);
        memcpy(&targets[copy], &before.targets[first], (end - first) * sizeof(*targets));
        expansion->count += end - first;
        add_missing_ports(expansion, copy, hosts);
    }
    free(before.targets);
    return true;
}

static int expand(struct ping_run *run, struct expansion *expansion)
{
    size_t room = 0, host_count = run->count;
    for (size_t i = 0; i < host_count; i++)
        room += MAX(count_ports(target_pinged(&run->targets[i])), 1);
    if (room > ALL_PORTS_MAX)
        return -E2BIG;
    expansion->targets = calloc(room + 1, sizeof(*expansion->targets));
    expansion->hosts_reached = calloc(expansion->addresses.count + 1, sizeof(size_t));
    if (!expansion->targets || !expansion->hosts_reached) {
        free(expansion->targets);
        return -ENOMEM;
    }
    for (size_t i = 0; i < host_count; i++)
        add_host(expansion, &run->targets[i]);
    bool is_whole = add_all_missing_ports(expansion, host_count);
    for (size_t i = 0; i < host_count; i++)
        target_free(&run->targets[i]);
    free(run->targets);
    run->targets = expansion->targets;
    run->count = expansion->count;
    return is_whole ? 0 : -ENOMEM;
}

int all_ports_expand(struct ping_run *run, char error[HOSTS_ERROR_TEXT])
{
    struct expansion expansion = {.options = &run->options};
    int result = ports_read(&expansion.ports, PORT_LINK);
    result = result ?: addresses_read(&expansion.addresses, &expansion.ports);
    result = result ?: expand(run, &expansion);
    if (result == -E2BIG)
        snprintf(error, HOSTS_ERROR_TEXT,
                 "the hosts have more than %u ports in all; split the list", ALL_PORTS_MAX);
    else if (result < 0)
        snprintf(error, HOSTS_ERROR_TEXT, "cannot pair the hosts' ports with ours: %s",
                 strerror(-result));
    free(expansion.hosts_reached);
    addresses_free(&expansion.addresses);
    ports_free(&expansion.ports);
    return result;
}
