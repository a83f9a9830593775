#include "common/metrics/sample.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/clock.h"

static bool succeeded(int error, const char *subject)
{
    if (error)
        warnx("cannot read %s: %s", subject, strerror(-error));
    return !error;
}

static int read_ports(struct traffic_sample *sample, unsigned more_parts)
{
    int error = ports_read(&sample->ports, PORT_LINK | PORT_TRAFFIC | more_parts)
                    ?: addresses_read(&sample->addresses, &sample->ports);

    if (error)
        return error;
    sample->totals = calloc(sample->ports.count + 1, sizeof(*sample->totals));
    for (size_t i = 0; sample->totals && i < sample->ports.count; i++)
        sample->totals[i] = port_traffic_read(&sample->ports.list[i]);
    return sample->totals ? 0 : -ENOMEM;
}

bool sample_read(struct traffic_sample *sample, unsigned more_parts)
{
    *sample = (struct traffic_sample){0};
    if (succeeded(read_ports(sample, more_parts), "the RDMA ports") &&
        succeeded(nfs_read(&sample->nfs), "/proc/self/mountinfo and mountstats")) {
        sample->taken_ns = clock_now_ns();
        if (urds_snapshot_take(&sample->snapshot) == 0)
            return true;
        warnx("%s", urds_last_error());
    }
    sample_free(sample);
    return false;
}

void sample_free(struct traffic_sample *sample)
{
    urds_snapshot_free(sample->snapshot);
    nfs_free(&sample->nfs);
    free(sample->totals);
    addresses_free(&sample->addresses);
    ports_free(&sample->ports);
    *sample = (struct traffic_sample){0};
}

static size_t place_of_address(const struct in6_addr *ip, const struct traffic_sample *sample)
{
    const struct ports *ports = &sample->ports;
    const struct port *port = addresses_port_of(&sample->addresses, ports, ip);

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

struct traffic_share *sample_own_traffic(const struct urds_snapshot *snapshot,
                                         const struct traffic_sample *sample)
{
    const struct ports *ports = &sample->ports;
    struct traffic_share *shares = calloc(ports->count + PLACES_BEYOND_PORTS, sizeof(*shares));
    const struct urds_pair_view *pair, *last = NULL;
    size_t place_of_local = 0;

    for (size_t i = 0; shares && (pair = urds_snapshot_pair(snapshot, i)); i++, last = pair) {
        const uint64_t counts[FLOWS] = {pair->sent, pair->sent_bytes, pair->received,
                                        pair->received_bytes};

        if (!last || !IN6_ARE_ADDR_EQUAL(&last->local, &pair->local))
            place_of_local = place_of_address(&pair->local, sample);
        uint64_t *sums = shares[place_of_pair(pair, place_of_local, ports)].counts;
        for (enum flow_count flow = 0; flow < FLOWS; flow++)
            sums[flow] += MIN(counts[flow], UINT64_MAX - sums[flow]);
    }
    return shares;
}

size_t sample_place_of_mount(const struct nfs_mount *mount, const struct traffic_sample *sample)
{
    struct urds_addr source;

    return urds_addr_source_for(&source, &mount->server) == 0 &&
                   !IN6_ARE_ADDR_EQUAL(&source.ip, &mount->server.ip)
               ? place_of_address(&source.ip, sample)
               : sample->ports.count + PLACE_NO_PORT;
}

const char *sample_transport(size_t place, const struct ports *ports)
{
    if (place == ports->count + PLACE_SHM)
        return "shm";
    return place == ports->count + PLACE_TCP ? "tcp" : "verbs";
}
