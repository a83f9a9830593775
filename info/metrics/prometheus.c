#include "info/metrics/prometheus.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "info/links/kernel_resets.h"
#include "info/traffic/sample.h"
#include "info/view/report.h"

#define NAME_TEXT 96
#define LABEL_TEXT 4096

/* A metric's samples must follow its heading with no other between them. */
struct metric_family {
    char name[NAME_TEXT];
    bool has_label; /* of the sample being printed */
};

static const char *const directions[FLOWS] = {"sent", "sent", "received", "received"};

static struct metric_family begin_family(const char *name, const char *help)
{
    struct metric_family family = {0};
    const char *suffix = strrchr(name, '_');

    snprintf(family.name, sizeof(family.name), "urds_%s", name);
    printf("# HELP %s %s\n# TYPE %s %s\n", family.name, help, family.name,
           suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
    return family;
}

/* Begins a metric such as urds_nfs_sent_bytes_total. The unit names a count that is not bytes. */
static struct metric_family begin_flow(const char *prefix, enum flow flow, const char *unit,
                                       const char *help)
{
    char name[NAME_TEXT / 2];

    snprintf(name, sizeof(name), "%s%s_%s_total", prefix, directions[flow],
             flow_is_bytes(flow) ? "bytes" : unit);
    return begin_family(name, help);
}

static void label(struct metric_family *family, const char *name, const char *value)
{
    char safe[LABEL_TEXT];

    printf("%s%s%s=\"", family->has_label ? "" : family->name, family->has_label ? "," : "{", name);
    for (const char *next = text_safe(safe, sizeof(safe), value, SIZE_MAX); *next; next++)
        printf("%s%c", *next == '"' || *next == '\\' ? "\\" : "", *next);
    putchar('"');
    family->has_label = true;
}

static void label_number(struct metric_family *family, const char *name, uint64_t value)
{
    char text[24];

    snprintf(text, sizeof(text), "%" PRIu64, value);
    label(family, name, text);
}

static void label_port(struct metric_family *family, const struct port *port)
{
    label(family, "device", port->device);
    label_number(family, "port", port->number);
}

static void label_place(struct metric_family *family, size_t place, const struct ports *ports)
{
    if (place < ports->count)
        label_port(family, &ports->list[place]);
}

static void print_sample(struct metric_family *family, uint64_t value)
{
    printf("%s %" PRIu64 "\n", family->has_label ? "}" : family->name, value);
    family->has_label = false;
}

/* The resets include the kernel's, so that one alert serves a host whichever RDS it runs. */
static void print_counters(const struct urds_snapshot *snapshot)
{
    uint64_t kernel_resets;

    if (kernel_resets_read(&kernel_resets)) {
        struct metric_family family =
            begin_family("kernel_conn_reset_total", "The part of conn_reset that is kernel RDS's.");
        print_sample(&family, kernel_resets);
    }

    for (enum urds_counter counter = 0; counter < URDS_COUNTERS; counter++) {
        char name[NAME_TEXT / 2], help[2 * NAME_TEXT];

        snprintf(name, sizeof(name), "%s_total", urds_counter_name(counter));
        snprintf(help, sizeof(help), "%s of rds-info -c, over our endpoints past and present%s.",
                 urds_counter_name(counter), counter == URDS_CONN_RESET ? ", and kernel RDS" : "");
        struct metric_family family = begin_family(name, help);
        print_sample(&family, urds_snapshot_counter(snapshot, counter) +
                                  (counter == URDS_CONN_RESET ? kernel_resets : 0));
    }
}

static void print_endpoints(const struct urds_snapshot *snapshot)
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

    struct metric_family family = begin_family("endpoints", "Open endpoints.");
    print_sample(&family, endpoints);
    family = begin_family("state_warnings", "Users or folders whose state was not all read.");
    print_sample(&family, warnings);
    family = begin_family("links", "Links of open endpoints.");
    for (enum urds_link_state state = 0; state < URDS_LINK_CLOSED; state++) {
        label(&family, "state", urds_link_state_name(state));
        print_sample(&family, links[state]);
    }
}

/* Only peers that have had a reset are listed. A series for each pair would swamp the server. */
static void print_resets(const struct urds_snapshot *snapshot)
{
    struct metric_family family =
        begin_family("peer_resets_total", "Links that broke instead of being closed.");
    const struct urds_pair_view *pair;
    char text[URDS_ADDR_TEXT];

    for (size_t i = 0; (pair = urds_snapshot_pair(snapshot, i)); i++) {
        if (!pair->resets)
            continue;
        label(&family, "local", urds_addr_host(&(struct urds_addr){.ip = pair->local}, text));
        label(&family, "remote", urds_addr_host(&(struct urds_addr){.ip = pair->peer}, text));
        if (pair->scope_id)
            label_number(&family, "scope", pair->scope_id);
        label_number(&family, "tos", pair->tos);
        label(&family, "transport", urds_transport_name(pair->transport));
        print_sample(&family, pair->resets);
    }
}

static void print_port_info(const struct ports *ports)
{
    struct metric_family family = begin_family("port_info", "What an RDMA port is; always 1.");

    for (size_t i = 0; i < ports->count; i++) {
        label_port(&family, &ports->list[i]);
        label(&family, "link_layer", ports->list[i].link_layer);
        label(&family, "interface", ports->list[i].interface);
        label(&family, "firmware", ports->list[i].firmware);
        print_sample(&family, 1);
    }
}

static void print_port_gauges(const struct ports *ports)
{
    static const char *const gauges[][2] = {
        {"port_active", "Whether the port's state is ACTIVE."},
        {"port_rate_bytes_per_second", "The link's nominal rate."},
        {"port_lanes", "The link's width."},
        {"port_mtu_bytes", "The port's active MTU."},
    };

    for (size_t gauge = 0; gauge < sizeof(gauges) / sizeof(*gauges); gauge++) {
        struct metric_family family = begin_family(gauges[gauge][0], gauges[gauge][1]);

        for (size_t i = 0; i < ports->count; i++) {
            const struct port *port = &ports->list[i];
            const uint64_t values[] = {port_is_active(port), (uint64_t)(port->rate_gbps * 1e9 / 8),
                                       port->width, port->mtu};

            if (gauge && !values[gauge]) /* it could not be read */
                continue;
            label_port(&family, port);
            print_sample(&family, values[gauge]);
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
            label_port(&family, port);
            label(&family, "source", counter_source_name(counter->source));
            label(&family, "counter", counter->name);
            print_sample(&family, saturation ? counter->saturated : counter->value);
        }
    }
}

static void print_ports(const struct ports *ports)
{
    print_port_info(ports);
    print_port_gauges(ports);
    print_port_counters(ports, begin_family("port_errors_total", "The port's error counters."),
                        COUNTER_ERROR, false);
    print_port_counters(
        ports,
        begin_family("port_errors_saturated", "Whether the counter is stuck at its maximum."),
        COUNTER_ERROR, true);
    print_port_counters(
        ports, begin_family("port_congestion_total", "The port's pause and congestion counters."),
        COUNTER_CONGESTION, false);
}

static void print_traffic(const struct traffic_sample *sample, const struct traffic_share *ours,
                          enum flow flow)
{
    const struct ports *ports = &sample->ports;
    struct metric_family family =
        begin_flow("port_", flow, "packets", "All traffic, headers included.");

    for (size_t i = 0; i < ports->count; i++) {
        if (sample->totals[i].counts[flow] == COUNTER_UNKNOWN)
            continue;
        label_port(&family, &ports->list[i]);
        label(&family, "source", sample->totals[i].source);
        print_sample(&family, sample->totals[i].counts[flow]);
    }
    family = begin_flow("payload_", flow, "messages", "Our endpoints' messages, without headers.");
    for (size_t place = 0; place < ports->count + PLACES_BEYOND_PORTS; place++) {
        label_place(&family, place, ports);
        label(&family, "transport", sample_transport(place, ports));
        print_sample(&family, ours[place].counts[flow]);
    }
    family = begin_flow("nfs_", flow, "messages", "The RPCs of an NFS mount over RDMA.");
    for (size_t i = 0; i < sample->nfs.count; i++) {
        const struct nfs_mount *mount = &sample->nfs.list[i];

        label_place(&family, sample_place_of_mount(mount, sample), ports);
        label(&family, "mountpoint", mount->point);
        label_number(&family, "filesystem", mount->device);
        print_sample(&family, mount->counts[flow]);
    }
}

int prometheus_show(void)
{
    struct traffic_sample sample;

    if (!sample_read(&sample, PORT_CONDITION))
        return EXIT_FAILURE;
    struct traffic_share *ours = sample_own_traffic(sample.snapshot, &sample);
    int status = ours ? EXIT_SUCCESS : EXIT_FAILURE;
    if (ours) {
        report_new_warnings(NULL, sample.snapshot);
        print_counters(sample.snapshot);
        print_endpoints(sample.snapshot);
        print_resets(sample.snapshot);
        print_ports(&sample.ports);
        for (enum flow flow = 0; flow < FLOWS; flow++)
            print_traffic(&sample, ours, flow);
    } else {
        warnx("out of memory for the traffic of the ports");
    }
    free(ours);
    sample_free(&sample);
    return status;
}
