#include "stress/plan/port_health.h"

#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/base/clock.h"
#include "common/fabric/interfaces.h"
#include "common/fabric/port_json.h"
#include "common/fabric/ports.h"
#include "common/output/summary.h"

#define LINK_TEXT 96
#define NAME_TEXT 384
#define RUN_PARTS (PORT_LINK | PORT_FAULTS | PORT_ETHTOOL)

struct health_port {
    char device[PORT_DEVICE_TEXT];
    unsigned number;
    struct port first, last;
    const struct port *before, *after; /* point at those, or are NULL if the reading failed */
    int64_t before_ns, after_ns;
};

static bool can_fail_a_run(const struct port_counter *counter)
{
    return counter->meaning->limit != LIMIT_NONE;
}

static bool is_reported(const struct port_counter *counter)
{
    return counter->meaning->kind != COUNTER_OTHER;
}

static const struct port *take_reading(const struct health_port *port, struct port *reading,
                                       int64_t *time_ns)
{
    *time_ns = clock_now_ns();
    return port_read(reading, port->device, port->number, RUN_PARTS) == 0 ? reading : NULL;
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
    port->before = take_reading(port, &port->first, &port->before_ns);
    health->ports[health->count++] = port;
}

void health_finish(struct health *health)
{
    for (size_t i = 0; i < health->count && !health->finished; i++) {
        struct health_port *port = health->ports[i];
        port->after = take_reading(port, &port->last, &port->after_ns);
    }
    health->finished = true;
}

void health_free(struct health *health)
{
    for (size_t i = 0; i < health->count; i++) {
        port_free(&health->ports[i]->first);
        port_free(&health->ports[i]->last);
        free(health->ports[i]);
    }
    *health = (struct health){0};
}

static uint64_t rise_of(const struct health_port *port, const struct port_counter *after)
{
    const struct port_counter *before = port_same_counter(port->before, after);
    if (!before || !is_reported(after))
        return 0;
    return counter_rise(before->value, after->value);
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

/* One port while it is being judged. */
struct port_judgement {
    const struct health_port *port;
    const struct limits *limits;
    struct findings *findings;
    struct finding finding; /* the members that all of its findings share */
    char name[NAME_TEXT];   /* the words with which their sentences begin */
};

static void judge_link(const struct port_judgement *judgement)
{
    char was[LINK_TEXT], now[LINK_TEXT];
    const struct port *before = judgement->port->before, *after = judgement->port->after;
    const char *advice = counter_cause_advice(CAUSE_LINK);
    struct finding finding = judgement->finding;
    finding.fault = before && after && port_is_active(after) ? FAULT_DEGRADED : FAULT_DOWN;
    if (!before || !after)
        findings_add(judgement->findings, &finding,
                     "%s could not be read %s the run: see rds-info --devices", judgement->name,
                     before ? "after" : "before");
    else if (!port_is_active(before) && !port_is_active(after))
        findings_add(judgement->findings, &finding, "%s was %s before and after the run: %s",
                     judgement->name, link_text(after, now), advice);
    else if (!port_is_active(after) || after->rate_gbps < before->rate_gbps ||
             (after->width < before->width && after->rate_gbps == before->rate_gbps))
        findings_add(judgement->findings, &finding, "%s degraded from %s to %s: %s",
                     judgement->name, link_text(before, was), link_text(after, now), advice);
    else if (port_lacks_lanes(after))
        findings_add(judgement->findings, &finding, "%s is degraded to %s, %s: %s", judgement->name,
                     after->width == 1 ? "one lane" : "part of its lanes", link_text(after, now),
                     advice);
}

/* A counter that reached its maximum during the run may have risen by any amount. */
static bool rose_too_far(const struct health_port *port, const struct port_counter *counter,
                         const struct limits *limits)
{
    uint64_t rise = rise_of(port, counter);
    return can_fail_a_run(counter) && rise &&
           (counter->saturated ||
            rise > counter_allowance(counter->meaning, port->after_ns - port->before_ns,
                                     limits->max_reconnects));
}

static enum direction direction_of(const struct port_counter *counter)
{
    static const enum direction directions[] = {[COUNTER_EITHER] = DIRECTION_NONE,
                                                [COUNTER_SEND] = DIRECTION_SEND,
                                                [COUNTER_RECEIVE] = DIRECTION_RECEIVE};
    return directions[counter->meaning->direction];
}

/* Gives one finding for all the counters that point at this cause. If the cause is elsewhere, the
 * finding is about the fabric, so that this host does not become a suspect. */
static void judge_counters(const struct port_judgement *judgement, enum counter_cause cause)
{
    const struct health_port *port = judgement->port;
    struct finding finding = judgement->finding;
    char risen[HEALTH_TEXT] = "";
    finding.kind = cause == CAUSE_LINK || cause == CAUSE_HOST ? FINDING_PORT : FINDING_FABRIC;
    finding.fault = FAULT_ERRORS;
    for (size_t i = 0; i < counters_compared(port); i++) {
        const struct port_counter *counter = &port->after->counters[i];
        if (counter->meaning->cause != cause || !rose_too_far(port, counter, judgement->limits))
            continue;
        bool agrees = !risen[0] || finding.direction == direction_of(counter);
        finding.direction = agrees ? direction_of(counter) : DIRECTION_NONE;
        append(risen, "%s%s +%" PRIu64 "%s", risen[0] ? ", " : "", counter->name,
               rise_of(port, counter), counter->saturated ? " or more" : "");
    }
    if (risen[0])
        findings_add(judgement->findings, &finding, "%s counted errors during the run (%s): %s",
                     judgement->name, risen, counter_cause_advice(cause));
}

/* A virtual function's error counters, where it has any, do not count for the physical port. */
static bool counts_cable_errors(const struct port *port)
{
    for (size_t i = 0; i < port->counter_count && !port->is_virtual_function; i++) {
        const struct counter_meaning *meaning = port->counters[i].meaning;
        if (meaning->cause == CAUSE_LINK && meaning->limit == LIMIT_PACKETS)
            return true;
    }
    return false;
}

/* Returns NULL unless the port has a cable whose errors this host cannot see. */
static const char *why_cable_is_unseen(const struct port *port)
{
    if (!port || counts_cable_errors(port))
        return NULL;
    if (port->is_virtual_function)
        return "is a virtual function, so errors on its cable were not checked: read the counters "
               "of the physical function or of the switch";
    if (interface_bases(port->interface).count > 1)
        return "is on a bond whose members show no error counters, so errors on its cables were "
               "not checked: read the switch's counters";
    return NULL;
}

/* A counter that was at its maximum all along cannot rise, however bad the link is. */
static void warn_of_stuck_counters(const struct health_port *port, const char *host)
{
    char stuck[HEALTH_TEXT] = "";
    for (size_t i = 0; i < counters_compared(port); i++) {
        const struct port_counter *counter = &port->after->counters[i];
        if (counter->saturated && can_fail_a_run(counter) && !rise_of(port, counter))
            append(stuck, "%s%s", stuck[0] ? ", " : "", counter->name);
    }
    if (stuck[0])
        warnx(
            "RDMA port %s:%u of %s has error counters that are stuck at their maximum (%s), so new "
            "errors were not seen: reset them, as with perfquery -R, and run again",
            port->device, port->number, host, stuck);
}

void health_find(const struct health *health, const struct limits *limits, const char *host,
                 struct findings *findings)
{
    for (size_t i = 0; i < health->count && health_is_judged(limits); i++) {
        const struct health_port *port = health->ports[i];
        char name[PORT_DEVICE_TEXT + 16];
        struct port_judgement judgement = {
            .port = port,
            .limits = limits,
            .findings = findings,
            .finding = {.kind = FINDING_PORT,
                        .fails = true,
                        .hosts = &host,
                        .host_count = 1,
                        .port = name},
        };
        snprintf(name, sizeof(name), "%s:%u", port->device, port->number);
        snprintf(judgement.name, NAME_TEXT, "RDMA port %s of %s", name, host);
        judge_link(&judgement);
        for (enum counter_cause cause = CAUSE_LINK; cause <= CAUSE_PARTITION; cause++)
            judge_counters(&judgement, cause);
    }
}

void health_judge(const struct health *health, const struct limits *limits, struct verdict *verdict)
{
    struct findings findings = {0};
    struct utsname host = {0};
    uname(&host);
    health_find(health, limits, host.nodename, &findings);
    for (size_t i = 0; i < findings.count; i++)
        verdict_fail_as(verdict, REASON_PORT_HEALTH, "%s", findings.of[i].detail);
    if (findings.omitted)
        verdict_fail(verdict, "out of memory for the faults of the RDMA ports");
    findings_free(&findings);
    for (size_t i = 0; i < health->count && health_is_judged(limits); i++) {
        const struct health_port *port = health->ports[i];
        const char *why = why_cable_is_unseen(port->after);
        if (why)
            warnx("RDMA port %s:%u of %s %s", port->device, port->number, host.nodename, why);
        warn_of_stuck_counters(port, host.nodename);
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
    port_json_add_identity(reading, port);
    jsonl_add_nonzero(reading, "lid", port->lid);
    jsonl_add_bool(reading, "counts_cable_errors", counts_cable_errors(port));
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
            jsonl_add_uint(can_fail_a_run(counter) ? errors : others, counter->name,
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
        else if (counter->saturated && can_fail_a_run(counter))
            append(text, ", %s is stuck at its maximum and hides new errors", counter->name);
    }
    if (port->after && !counts_cable_errors(port->after))
        append(text, "; it has no counters of cable errors");
    return text;
}
