#include "info/traffic/sample.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "info/links/port_addresses.h"

static bool succeeded(int error, const char *subject)
{
    if (error)
        warnx("cannot read %s: %s", subject, strerror(-error));
    return !error;
}

static int read_ports(struct usage *usage)
{
    int error = ports_read(&usage->ports);

    if (error)
        return error;
    usage->wires = calloc(usage->ports.count + 1, sizeof(*usage->wires));
    for (size_t i = 0; usage->wires && i < usage->ports.count; i++)
        usage->wires[i] = wire_read(&usage->ports.list[i]);
    return usage->wires ? 0 : -ENOMEM;
}

bool usage_read(struct usage *usage)
{
    *usage = (struct usage){0};
    if (succeeded(read_ports(usage), "the RDMA ports") &&
        succeeded(nfs_read(&usage->nfs), "/proc/self/mountinfo and mountstats")) {
        usage->taken_ns = clock_now_ns();
        if (urds_snapshot_take(&usage->snapshot) == 0)
            return true;
        warnx("%s", urds_last_error());
    }
    usage_free(usage);
    return false;
}

void usage_free(struct usage *usage)
{
    urds_snapshot_free(usage->snapshot);
    nfs_free(&usage->nfs);
    free(usage->wires);
    ports_free(&usage->ports);
    *usage = (struct usage){0};
}

static size_t place_of_address(const struct in6_addr *ip, const struct ports *ports)
{
    const struct port *port = port_with_address(ports, ip);

    return port ? (size_t)(port - ports->list) : ports->count + PLACE_NO_PORT;
}

static size_t place_of_pair(const struct urds_pair_view *pair, size_t place_of_local,
                            const struct ports *ports)
{
    if (pair->transport == URDS_TRANSPORT_SHM)
        return ports->count + PLACE_SHM;
    if (pair->transport == URDS_TRANSPORT_TCP)
        return ports->count + PLACE_TCP;
    return IN6_ARE_ADDR_EQUAL(&pair->local, &pair->peer) ? ports->count + PLACE_NO_PORT
                                                         : place_of_local;
}

struct share *usage_of_ours(const struct urds_snapshot *snapshot, const struct ports *ports)
{
    struct share *shares = calloc(ports->count + PLACES_BEYOND_PORTS, sizeof(*shares));
    const struct urds_pair_view *pair, *last = NULL;
    size_t place_of_local = 0;

    for (size_t i = 0; shares && (pair = urds_snapshot_pair(snapshot, i)); i++, last = pair) {
        const uint64_t counts[FLOWS] = {pair->sent, pair->sent_bytes, pair->received,
                                        pair->received_bytes};

        if (!last || !IN6_ARE_ADDR_EQUAL(&last->local, &pair->local))
            place_of_local = place_of_address(&pair->local, ports);
        uint64_t *sums = shares[place_of_pair(pair, place_of_local, ports)].counts;
        for (enum flow flow = 0; flow < FLOWS; flow++)
            sums[flow] += MIN(counts[flow], UINT64_MAX - sums[flow]);
    }
    return shares;
}

size_t usage_place_of_mount(const struct nfs_mount *mount, const struct ports *ports)
{
    struct urds_addr source;

    return urds_addr_source_for(&source, &mount->server) == 0 &&
                   !IN6_ARE_ADDR_EQUAL(&source.ip, &mount->server.ip)
               ? place_of_address(&source.ip, ports)
               : ports->count + PLACE_NO_PORT;
}

const char *usage_transport(size_t place, const struct ports *ports)
{
    if (place == ports->count + PLACE_SHM)
        return "shm";
    return place == ports->count + PLACE_TCP ? "tcp" : "verbs";
}
