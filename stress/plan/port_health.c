#include "stress/plan/port_health.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/base/clock.h"
#include "common/fabric/port_json.h"
#include "common/fabric/ports.h"
#include "common/output/summary.h"
#include "stress/plan/ethernet.h"

#define LINK_TEXT 96
#define SINGLE_LANE_GBPS 100 /* from NDR on, one lane can be a whole InfiniBand link */

struct health_port {
    char device[64];
    unsigned number;
    struct ports first, last;
    const struct port *before, *after; /* in those; NULL if the port could not be read */
};

/* Faults of the cable, the port or the partition. Retries, NAKs and flushes are left out: a reset
 * or any other job's exit raises them, and one that breaks our link is a reconnect. */
static const char *const failing_counters[] = {
    "symbol_error",
    "link_error_recovery",
    "link_downed",
    "port_rcv_errors",
    "port_rcv_remote_physical_errors",
    "port_rcv_constraint_errors",
    "port_xmit_constraint_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "rx_icrc_encapsulated",
    "rx_crc_errors",
    "rx_crc_errors_phy",
    "rx_fcs_err_frames",
    NULL,
};

static bool fails_a_run(const struct port_counter *counter)
{
    for (const char *const *name = failing_counters; *name; name++)
        if (strcmp(counter->name, *name) == 0)
            return true;
    return false;
}

static bool is_reported(const struct port_counter *counter)
{
    return counter->kind == PORT_COUNTER_ERROR || counter->kind == PORT_COUNTER_CONGESTION ||
           fails_a_run(counter);
}

static const struct port *read_port(struct ports *ports, const struct health_port *port)
{
    const struct port *found =
        ports_read(ports) == 0 ? ports_find(ports, port->device, port->number) : NULL;
    if (found)
        ethernet_add_counters(&ports->list[found - ports->list]);
    return found;
}

void health_watch(struct health *health, const struct urds_path *path)
{
    if (!path || !path->device[0] || !path->port || health->count == HEALTH_MAX_PORTS)
        return;
    for (size_t i = 0; i < health->count; i++)
        if (health->ports[i]->number == path->port &&
            strcmp(health->ports[i]->device, path->device) == 0)
            return;
    struct health_port *port = calloc(1, sizeof(*port));
    if (!port)
        return;
    memcpy(port->device, path->device, sizeof(port->device) - 1);
    port->number = path->port;
    port->before = read_port(&port->first, port);
    health->ports[health->count++] = port;
}

void health_finish(struct health *health)
{
    for (size_t i = 0; i < health->count && !health->finished; i++)
        health->ports[i]->after = read_port(&health->ports[i]->last, health->ports[i]);
    health->finished = true;
}

void health_free(struct health *health)
{
    for (size_t i = 0; i < health->count; i++) {
        ports_free(&health->ports[i]->first);
        ports_free(&health->ports[i]->last);
        free(health->ports[i]);
    }
    *health = (struct health){0};
}

/* A counter that fell was cleared, so all that it now holds is new. */
static uint64_t rise_of(const struct health_port *port, const struct port_counter *after)
{
    const struct port_counter *before = port_same_counter(port->before, after);
    if (!before || !is_reported(after))
        return 0;
    return after->value >= before->value ? after->value - before->value : after->value;
}

static size_t counters_compared(const struct health_port *port)
{
    return port->before && port->after ? port->after->counter_count : 0;
}

__attribute__((format(printf, 2, 3))) static void append(char text[HEALTH_TEXT], const char *format,
                                                         ...)
{
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, HEALTH_TEXT - length, format, arguments);
    va_end(arguments);
}

static const char *link_text(const struct port *port, char text[LINK_TEXT])
{
    snprintf(text, LINK_TEXT, "%s at %g Gb/s (%uX %s)", port->state, port->rate_gbps, port->width,
             port->speed);
    return text;
}

/* On Ethernet the width is made up from the speed, and one lane is common. */
static bool lacks_lanes(const struct port *port)
{
    return strcmp(port->link_layer, "InfiniBand") == 0 && port->width == 1 &&
           port->rate_gbps < SINGLE_LANE_GBPS;
}

static void judge_link(const struct health_port *port, const char *name, struct verdict *verdict)
{
    char was[LINK_TEXT], now[LINK_TEXT];
    const struct port *before = port->before, *after = port->after;
    if (!before || !after)
        verdict_fail_as(verdict, REASON_PORT_HEALTH,
                        "%s could not be read %s the run: see rds-info --devices", name,
                        before ? "after" : "before");
    else if (strcmp(after->state, "ACTIVE") != 0 || after->rate_gbps < before->rate_gbps ||
             (after->width < before->width && after->rate_gbps == before->rate_gbps))
        verdict_fail_as(verdict, REASON_PORT_HEALTH,
                        "%s degraded from %s to %s: check its cable and switch port", name,
                        link_text(before, was), link_text(after, now));
    else if (lacks_lanes(after))
        verdict_fail_as(verdict, REASON_PORT_HEALTH,
                        "%s is degraded to one lane, %s: check its cable and switch port", name,
                        link_text(after, now));
}

static void judge_counters(const struct health_port *port, const struct limits *limits,
                           const char *name, struct verdict *verdict)
{
    char risen[HEALTH_TEXT] = "";
    for (size_t i = 0; i < counters_compared(port); i++) {
        const struct port_counter *counter = &port->after->counters[i];
        uint64_t allowed = strcmp(counter->name, "link_downed") == 0 ? limits->max_reconnects : 0;
        if (fails_a_run(counter) && rise_of(port, counter) > allowed)
            append(risen, "%s%s +%" PRIu64, risen[0] ? ", " : "", counter->name,
                   rise_of(port, counter));
    }
    if (risen[0])
        verdict_fail_as(verdict, REASON_PORT_HEALTH,
                        "%s counted errors during the run (%s): check its cable and switch port",
                        name, risen);
}

void health_judge(const struct health *health, const struct limits *limits, struct verdict *verdict)
{
    struct utsname host = {0};
    uname(&host);
    for (size_t i = 0; i < health->count && health_is_judged(limits); i++) {
        const struct health_port *port = health->ports[i];
        char name[256];
        snprintf(name, sizeof(name), "RDMA port %s:%u of %s", port->device, port->number,
                 host.nodename);
        judge_link(port, name, verdict);
        judge_counters(port, limits, name, verdict);
    }
}

static void add_reading(struct json_object *line, const char *key, const struct port *port)
{
    if (!port) {
        jsonl_add_null(line, key);
        return;
    }
    struct json_object *reading = jsonl_add_object(line, key);
    port_json_add_link(reading, port);
    jsonl_add_string(reading, "firmware", port->firmware);
    struct json_object *counters = jsonl_add_object(reading, "counters");
    struct json_object *saturated = jsonl_add_array(reading, "saturated");
    for (size_t i = 0; i < port->counter_count; i++) {
        const struct port_counter *counter = &port->counters[i];
        if (is_reported(counter))
            jsonl_add_uint(counters, counter->name, counter->value);
        if (is_reported(counter) && counter->saturated)
            jsonl_add_string(saturated, NULL, counter->name);
    }
}

static void add_rises(struct json_object *line, const struct health_port *port)
{
    struct json_object *errors = jsonl_add_object(line, "errors");
    struct json_object *others = jsonl_add_object(line, "other_rises");
    for (size_t i = 0; i < counters_compared(port); i++) {
        const struct port_counter *counter = &port->after->counters[i];
        if (rise_of(port, counter))
            jsonl_add_uint(fails_a_run(counter) ? errors : others, counter->name,
                           rise_of(port, counter));
    }
}

void health_log(const struct health *health, struct jsonl *out)
{
    for (size_t i = 0; i < health->count; i++) {
        const struct health_port *port = health->ports[i];
        struct json_object *line = jsonl_line("port");
        summary_add_time(line, clock_wall_ns());
        jsonl_add_string(line, "device", port->device);
        jsonl_add_uint(line, "port", port->number);
        add_reading(line, "before", port->before);
        if (health->finished) {
            add_reading(line, "after", port->after);
            add_rises(line, port);
        }
        jsonl_write(out, line);
    }
}

const char *health_text(const struct health *health, size_t index, char text[HEALTH_TEXT])
{
    char link[LINK_TEXT];
    const struct health_port *port = health->ports[index];
    snprintf(text, HEALTH_TEXT, "%s:%u %s", port->device, port->number,
             port->after ? link_text(port->after, link) : "could not be read");
    for (size_t i = 0; i < counters_compared(port); i++) {
        const struct port_counter *counter = &port->after->counters[i];
        if (rise_of(port, counter))
            append(text, ", %s +%" PRIu64, counter->name, rise_of(port, counter));
        else if (counter->saturated && fails_a_run(counter))
            append(text, ", %s is stuck at its maximum and hides new errors", counter->name);
    }
    return text;
}
