#include "common/metrics/prometheus.h"

#include <err.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/metrics/family.h"
#include "common/metrics/kernel_resets.h"

/* The shipped rule for errors looks back this far. */
#define ALLOWANCE_NS (600 * NS_PER_S)

static const char *const directions[FLOWS] = {"sent", "sent", "received", "received"};

/* Begins a metric such as urds_nfs_sent_bytes_total. The unit names a count that is not bytes. */
static struct metric_family begin_flow(FILE *to, const char *prefix, enum flow_count flow,
                                       const char *unit, const char *help)
{
    char name[METRIC_NAME_TEXT / 2];

    snprintf(name, sizeof(name), "%s%s_%s_total", prefix, directions[flow],
             flow_is_bytes(flow) ? "bytes" : unit);
    return metric_begin(to, name, help);
}

static void label_port(struct metric_family *family, const struct port *port)
{
    metric_label(family, "device", port->device);
    metric_label_number(family, "port", port->number);
}

static void label_counter(struct metric_family *family, const struct port *port,
                          const struct port_counter *counter)
{
    label_port(family, port);
    metric_label(family, "source", counter_source_name(counter->source));
    metric_label(family, "counter", counter->name);
}

static void label_place(struct metric_family *family, size_t place, const struct ports *ports)
{
    if (place < ports->count)
        label_port(family, &ports->list[place]);
}

/* The resets include the kernel's, so that one alert serves a host whichever RDS it runs. */
static void print_counters(FILE *to, const struct urds_snapshot *snapshot)
{
    uint64_t kernel_resets;

    if (kernel_resets_read(&kernel_resets)) {
        struct metric_family family = metric_begin(to, "kernel_conn_reset_total",
                                                   "The part of conn_reset that is kernel RDS's.");
        metric_sample(&family, kernel_resets);
    }

    for (enum urds_counter counter = 0; counter < URDS_COUNTERS; counter++) {
        char name[METRIC_NAME_TEXT / 2], help[2 * METRIC_NAME_TEXT];

        snprintf(name, sizeof(name), "%s_total", urds_counter_name(counter));
        snprintf(help, sizeof(help), "%s of rds-info -c, over our endpoints past and present%s.",
                 urds_counter_name(counter), counter == URDS_CONN_RESET ? ", and kernel RDS" : "");
        struct metric_family family = metric_begin(to, name, help);
        metric_sample(&family, urds_snapshot_counter(snapshot, counter) +
                                   (counter == URDS_CONN_RESET ? kernel_resets : 0));
    }
}

static void print_endpoints(FILE *to, const struct urds_snapshot *snapshot)
{
    uint64_t links[URDS_LINK_CLOSED + 1] = {0};
    size_t endpoints = 0, warnings = 0;
    const struct urds_link_view *link;

    while (urds_snapshot_endpoint(snapshot, endpoints))
        endpoints++;
    while (urds_snapshot_warning(snapshot, warnings))
        warnings++;
    for (size_t i = 0; (link = urds_snapshot_link(snapshot, i)); i++)
        if (link->info.state <= URDS_LINK_CLOSED)
            links[link->info.state]++;

    struct metric_family family = metric_begin(to, "endpoints", "Open endpoints.");
    metric_sample(&family, endpoints);
    family = metric_begin(to, "state_warnings", "Users or folders whose state was not all read.");
    metric_sample(&family, warnings);
    family = metric_begin(to, "links", "Links of open endpoints.");
    for (enum urds_link_state state = 0; state < URDS_LINK_CLOSED; state++) {
        metric_label(&family, "state", urds_link_state_name(state));
        metric_sample(&family, links[state]);
    }
}

/* Only peers that have had a reset are listed. A series for each pair would swamp the server. */
static void print_resets(FILE *to, const struct urds_snapshot *snapshot)
{
    struct metric_family family =
        metric_begin(to, "peer_resets_total", "Links that broke instead of being closed.");
    const struct urds_pair_view *pair;
    char text[URDS_ADDR_TEXT];

    for (size_t i = 0; (pair = urds_snapshot_pair(snapshot, i)); i++) {
        if (!pair->resets)
            continue;
        metric_label(&family, "local",
                     urds_addr_host(&(struct urds_addr){.ip = pair->local}, text));
        metric_label(&family, "remote",
                     urds_addr_host(&(struct urds_addr){.ip = pair->peer}, text));
        if (pair->scope_id)
            metric_label_number(&family, "scope", pair->scope_id);
        metric_label_number(&family, "tos", pair->tos);
        metric_label(&family, "transport", urds_transport_name(pair->transport));
        metric_sample(&family, pair->resets);
    }
}

static void print_port_info(FILE *to, const struct ports *ports)
{
    struct metric_family family = metric_begin(to, "port_info", "What an RDMA port is; always 1.");

    for (size_t i = 0; i < ports->count; i++) {
        label_port(&family, &ports->list[i]);
        metric_label(&family, "link_layer", ports->list[i].link_layer);
        metric_label(&family, "interface", ports->list[i].interface);
        metric_label(&family, "firmware", ports->list[i].firmware);
        metric_sample(&family, 1);
    }
}

static void print_port_gauges(FILE *to, const struct ports *ports)
{
    static const char *const gauges[][2] = {
        {"port_active", "Whether the port's state is ACTIVE."},
        {"port_rate_bytes_per_second", "The link's nominal rate."},
        {"port_lanes", "The link's width."},
        {"port_mtu_bytes", "The port's active MTU."},
    };

    for (size_t gauge = 0; gauge < sizeof(gauges) / sizeof(*gauges); gauge++) {
        struct metric_family family = metric_begin(to, gauges[gauge][0], gauges[gauge][1]);

        for (size_t i = 0; i < ports->count; i++) {
            const struct port *port = &ports->list[i];
            const uint64_t values[] = {port_is_active(port), (uint64_t)(port->rate_gbps * 1e9 / 8),
                                       port->width, port->mtu};

            if (gauge && !values[gauge]) /* it could not be read */
                continue;
            label_port(&family, port);
            metric_sample(&family, values[gauge]);
        }
    }
}

static void print_port_counters(const struct ports *ports, struct metric_family family,
                                enum counter_kind kind, bool saturation)
{
    for (size_t index = 0; index < ports->count; index++) {
        const struct port *port = &ports->list[index];
        for (size_t i = 0; i < port->counter_count; i++) {
            const struct port_counter *counter = &port->counters[i];

            if (counter->meaning->kind != kind)
                continue;
            label_counter(&family, port, counter);
            metric_sample(&family, saturation ? counter->saturated : counter->value);
        }
    }
}

/* Errors that a busy host, a peer or a distant link can cause have no sample, so that an alert on
 * these names the right port. */
static void print_allowances(FILE *to, const struct ports *ports)
{
    struct metric_family family =
        metric_begin(to, "port_errors_allowed",
                     "How far an error counter of the port's own link may rise in 10 minutes.");

    for (size_t index = 0; index < ports->count; index++) {
        const struct port *port = &ports->list[index];
        for (size_t i = 0; i < port->counter_count; i++) {
            const struct counter_meaning *meaning = port->counters[i].meaning;

            if (meaning->kind != COUNTER_ERROR || meaning->cause != CAUSE_LINK ||
                meaning->limit == LIMIT_NONE)
                continue;
            label_counter(&family, port, &port->counters[i]);
            metric_sample(&family, counter_allowance(meaning, ALLOWANCE_NS, 0));
        }
    }
}

static void print_ports(FILE *to, const struct ports *ports)
{
    print_port_info(to, ports);
    print_port_gauges(to, ports);
    print_port_counters(ports, metric_begin(to, "port_errors_total", "The port's error counters."),
                        COUNTER_ERROR, false);
    print_port_counters(
        ports,
        metric_begin(to, "port_errors_saturated", "Whether the counter is stuck at its maximum."),
        COUNTER_ERROR, true);
    print_port_counters(
        ports,
        metric_begin(to, "port_congestion_total", "The port's pause and congestion counters."),
        COUNTER_CONGESTION, false);
    print_allowances(to, ports);
}

static void print_traffic(FILE *to, const struct traffic_sample *sample,
                          const struct traffic_share *ours, enum flow_count flow)
{
    const struct ports *ports = &sample->ports;
    struct metric_family family =
        begin_flow(to, "port_", flow, "packets", "All traffic, headers included.");

    for (size_t i = 0; i < ports->count; i++) {
        if (sample->totals[i].counts[flow] == COUNTER_UNKNOWN)
            continue;
        label_port(&family, &ports->list[i]);
        metric_label(&family, "source", sample->totals[i].source);
        metric_sample(&family, sample->totals[i].counts[flow]);
    }
    family =
        begin_flow(to, "payload_", flow, "messages", "Our endpoints' messages, without headers.");
    for (size_t place = 0; place < ports->count + PLACES_BEYOND_PORTS; place++) {
        label_place(&family, place, ports);
        metric_label(&family, "transport", sample_transport(place, ports));
        metric_sample(&family, ours[place].counts[flow]);
    }
    family = begin_flow(to, "nfs_", flow, "messages", "The RPCs of an NFS mount over RDMA.");
    for (size_t i = 0; i < sample->nfs.count; i++) {
        const struct nfs_mount *mount = &sample->nfs.list[i];

        label_place(&family, sample_place_of_mount(mount, sample), ports);
        metric_label(&family, "mountpoint", mount->point);
        metric_label_number(&family, "filesystem", mount->device);
        metric_sample(&family, mount->counts[flow]);
    }
}

bool prometheus_print(FILE *to, const struct traffic_sample *sample)
{
    struct traffic_share *ours = sample_own_traffic(sample->snapshot, sample);

    if (!ours) {
        warnx("out of memory for the traffic of the ports");
        return false;
    }
    print_counters(to, sample->snapshot);
    print_endpoints(to, sample->snapshot);
    print_resets(to, sample->snapshot);
    print_ports(to, &sample->ports);
    for (enum flow_count flow = 0; flow < FLOWS; flow++)
        print_traffic(to, sample, ours, flow);
    free(ours);
    return true;
}
