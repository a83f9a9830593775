#include "ping/datagram.h"

#include <stdio.h>
#include <string.h>

#include "ping/diagnosis.h"

#define NEARLY_ALL 0.85

void datagram_source_read(struct datagram_source *source, const struct urds_addr *address)
{
    struct ports ports;
    struct local_addresses addresses;
    *source = (struct datagram_source){0};
    if (ports_read(&ports, PORT_LINK) < 0)
        return;
    addresses_read(&addresses, &ports);
    const struct port *port = addresses_port_of(&addresses, &ports, &address->ip);
    if (port) {
        source->path =
            (struct urds_path){.transport = URDS_TRANSPORT_VERBS, .port = (uint8_t)port->number};
        memcpy(source->path.device, port->device, sizeof(source->path.device));
        port_list_name(port, source->port_name);
    }
    addresses_free(&addresses);
    ports_free(&ports);
}

static bool is_on_device(const struct datagram_source *source, const char *device)
{
    return strcmp(device, source->path.device) == 0 || strcmp(device, source->port_name) == 0;
}

/* As for pings, auto never leaves the host without RDMA, so a test cannot pass on another path. */
bool datagram_setup_path(struct ping_target *target, const struct ping_options *options,
                         const struct datagram_source *source)
{
    char host[URDS_ADDR_TEXT];
    const struct urds_attr *attr = &options->attr;
    bool is_udp =
        attr->transport == URDS_TRANSPORT_TCP ||
        (attr->transport == URDS_TRANSPORT_AUTO && !source->path.transport && target->is_local);
    urds_addr_host(&target->source, host);
    if (!is_udp && !source->path.transport) {
        if (!diagnose_port_down(target, options))
            target_fail_as(target, DIAGNOSIS_NO_TRANSPORT,
                           "%s does not belong to an RDMA port, so it cannot send UD probes: use "
                           "an address that `rds-info --devices` lists, or --transport tcp for UDP",
                           host);
        return false;
    }
    if (attr->device && !is_on_device(source, attr->device)) {
        target_fail_as(target, DIAGNOSIS_SETUP_FAILED,
                       "%s does not belong to %s: `rds-info --devices` lists the addresses that do",
                       host, attr->device);
        return false;
    }
    struct probe_target *probe = &target->probe;
    probe->link.path = is_udp ? (struct urds_path){.transport = URDS_TRANSPORT_TCP} : source->path;
    probe->link.path.tos = (uint8_t)attr->tos;
    probe->route = (struct datagram_route){.source = target->source,
                                           .destination = probe->address,
                                           .transport = probe->link.path.transport,
                                           .tos = (uint8_t)attr->tos};
    target->has_path = true;
    return true;
}

struct datagram_endpoint *datagram_setup_endpoint(struct ping_target **targets, size_t count)
{
    char detail[DATAGRAM_DETAIL_TEXT];
    struct datagram_endpoint *endpoint = NULL;
    if (datagram_open(&endpoint, &(struct datagram_settings){0}, detail) < 0)
        for (size_t i = 0; i < count; i++)
            target_fail_as(targets[i], DIAGNOSIS_LOCAL_LIMIT, "%s", detail);
    return endpoint;
}

struct datagram_loss datagram_loss_of(const struct ping_target *target)
{
    struct datagram_loss loss = target->probe.loss;
    uint64_t lost = probes_lost(&target->probe.tracker.counts);
    loss.declined = MIN(loss.declined, lost);
    loss.outbound = MIN(loss.outbound, lost - loss.declined);
    loss.inbound = MIN(loss.inbound, lost - loss.declined - loss.outbound);
    return loss;
}

enum direction datagram_lossy_direction(const struct ping_target *target)
{
    const struct probe_counts *counts = &target->probe.tracker.counts;
    struct datagram_loss loss = datagram_loss_of(target);
    double least = NEARLY_ALL * (double)(probes_lost(counts) - loss.declined + counts->late);
    return (double)loss.outbound > least  ? DIRECTION_SEND
           : (double)loss.inbound > least ? DIRECTION_RECEIVE
                                          : DIRECTION_NONE;
}
