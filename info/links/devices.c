#include "info/links/devices.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/fabric/port_json.h"
#include "info/view/fields.h"
#include "info/view/report.h"

static const char *or_dash(const char *text)
{
    return text[0] ? text : "-";
}

const char *port_condition_text(const struct port *port, char text[PORT_TEXT])
{
    char rate[48] = "rate unknown", mtu[16] = "unknown";

    if (port->rate_gbps > 0)
        snprintf(rate, sizeof(rate), "%g Gb/s (%uX%s%s)", port->rate_gbps, port->width,
                 port->speed[0] ? " " : "", port->speed);
    if (port->mtu)
        snprintf(mtu, sizeof(mtu), "%u", port->mtu);
    snprintf(text, PORT_TEXT, "%s (%s), %s, MTU %s", or_dash(port->state),
             or_dash(port->physical_state), rate, mtu);
    return text;
}

/* An Ethernet interface has several pause counters for each priority, so its counters are shown
 * only once they have counted something. */
static void print_counters(const struct port *port, enum counter_kind kind, const char *title)
{
    for (size_t i = 0; i < port->counter_count; i++) {
        const struct port_counter *counter = &port->counters[i];

        if (counter->meaning->kind != kind ||
            (counter->source == COUNTER_ETHTOOL && !counter->value))
            continue;
        if (title)
            printf("  %s:\n", title);
        title = NULL;
        printf("    %-34s %12" PRIu64, counter->name, counter->value);
        if (counter->saturated)
            fputs("  saturated: it counts no further until it is reset", stdout);
        else if (counter->value && counter->meaning->text)
            printf("  %s", counter->meaning->text);
        putchar('\n');
    }
    if (title && kind == COUNTER_ERROR)
        printf("  %s: the driver has none\n", title);
}

static void print_port(const struct port *port)
{
    char text[PORT_TEXT];

    printf("%s:%u  %s\n", port->device, port->number, port_condition_text(port, text));
    printf("  Link layer: %s\n", or_dash(port->link_layer));
    printf("  Interface:  %s\n", or_dash(port->interface));
    printf("  Firmware:   %s\n", or_dash(port->firmware));
    if (port->lid)
        printf("  LID:        %u\n", port->lid);
    if (port->unsupported)
        printf("  Not supported, because %s\n", port->unsupported);
    puts(port->gid_count ? "  GIDs:" : "  GIDs: none");
    for (size_t i = 0; i < port->gid_count; i++) {
        const struct port_gid *gid = &port->gids[i];

        printf("    %3u %-39s %-7s %s\n", gid->index,
               inet_ntop(AF_INET6, &gid->gid, text, sizeof(text)), or_dash(gid->type),
               or_dash(gid->interface));
    }
    print_counters(port, COUNTER_ERROR, "Error counters");
    print_counters(port, COUNTER_CONGESTION, "Congestion counters");
}

static void add_gids(struct json_object *gids, const struct port *port)
{
    for (size_t i = 0; i < port->gid_count; i++) {
        struct json_object *gid = jsonl_add_object(gids, NULL);

        jsonl_add_uint(gid, "index", port->gids[i].index);
        field_gid(gid, "gid", &port->gids[i].gid);
        jsonl_add_string(gid, "type", port->gids[i].type);
        jsonl_add_string(gid, "interface", port->gids[i].interface);
    }
}

static void add_counters(struct json_object *counters, const struct port *port)
{
    for (size_t i = 0; i < port->counter_count; i++) {
        const struct port_counter *counter = &port->counters[i];
        struct json_object *item = jsonl_add_object(counters, NULL);

        jsonl_add_string(item, "name", counter->name);
        jsonl_add_uint(item, "value", counter->value);
        jsonl_add_string(item, "kind", counter_kind_name(counter->meaning->kind));
        jsonl_add_string(item, "source", counter_source_name(counter->source));
        jsonl_add_bool(item, "saturated", counter->saturated);
        jsonl_add_string(item, "meaning", counter->meaning->text);
        jsonl_add_string(item, "points_at", counter_cause_name(counter->meaning->cause));
        jsonl_add_string(item, "direction", counter_direction_name(counter->meaning->direction));
    }
}

static struct json_object *port_row(const struct port *port)
{
    struct json_object *row = jsonl_line("device");

    jsonl_add_string(row, "device", port->device);
    jsonl_add_uint(row, "port", port->number);
    port_json_add_link(row, port);
    jsonl_add_nonzero(row, "mtu", port->mtu);
    jsonl_add_nonzero(row, "lid", port->lid);
    jsonl_add_string(row, "interface", port->interface);
    port_json_add_identity(row, port);
    add_gids(jsonl_add_array(row, "gids"), port);
    add_counters(jsonl_add_array(row, "counters"), port);
    return row;
}

int show_devices(struct info_report *report, enum view_id id)
{
    struct ports ports;
    int error = ports_read(&ports, PORT_CONDITION | (report->options->json ? PORT_COUNTERS : 0));

    (void)id;
    if (error)
        return error;
    if (!report->options->json)
        printf("\nRDMA Devices:\n%s", ports.count ? "" : "This host has no RDMA device.\n");
    for (size_t i = 0; i < ports.count; i++) {
        if (report->options->json) {
            jsonl_write(&report->json, port_row(&ports.list[i]));
            continue;
        }
        if (i)
            putchar('\n');
        print_port(&ports.list[i]);
    }
    ports_free(&ports);
    return 0;
}
