#include "info/watch/changes.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/metrics/kernel_resets.h"
#include "info/history/events.h"
#include "info/links/devices.h"
#include "info/view/fields.h"

/* The most entries of one time that are compared, so that a forged file cannot make that slow. */
#define SAME_TIME_MAX 4096

/* Both histories are in order of time, so *from only moves forward. The time alone does not tell
 * whether an entry is new: a killed process is noticed late, and dated by its last sign of life. */
static bool was_known(const struct urds_snapshot *before, size_t *from,
                      const struct urds_history_view *entry)
{
    const struct urds_history_view *old;

    while ((old = urds_snapshot_history(before, *from)) &&
           old->event.time_ns < entry->event.time_ns)
        ++*from;
    for (size_t i = 0; i < SAME_TIME_MAX; i++) {
        old = urds_snapshot_history(before, *from + i);
        if (!old || old->event.time_ns != entry->event.time_ns)
            return false;
        if (old->owner.endpoint_id == entry->owner.endpoint_id && old->kind == entry->kind &&
            old->event.type == entry->event.type &&
            address_order(&old->event.peer, &entry->event.peer) == 0)
            return true;
    }
    return true;
}

void changes_of_links(const struct urds_snapshot *before, const struct urds_snapshot *now,
                      struct change_sink *sink)
{
    const struct urds_history_view *entry;
    size_t from = 0;

    for (size_t i = 0; (entry = urds_snapshot_history(now, i)); i++) {
        char subject[SUBJECT_TEXT], event[EVENT_TEXT], text[CHANGE_TEXT];

        if (before && was_known(before, &from, entry))
            continue;
        snprintf(text, sizeof(text), "%s: %s", history_subject_text(entry, subject),
                 history_event_text(entry, event));
        sink->take(sink, entry->event.time_ns, text, history_event_row(entry));
    }
}

void changes_of_kernel(uint64_t *count, struct change_sink *sink)
{
    uint64_t before = *count, now_ns = (uint64_t)clock_wall_ns();
    char text[CHANGE_TEXT];

    if (!kernel_resets_read(count) || *count <= before)
        return;
    struct json_object *row = jsonl_line("kernel_resets");
    field_time(row, "time_s", now_ns);
    jsonl_add_string(row, "transport", urds_transport_name(URDS_TRANSPORT_KERNEL));
    jsonl_add_uint(row, "resets", *count);
    snprintf(text, sizeof(text), "kernel RDS: conn_reset rose by %" PRIu64 " to %" PRIu64,
             *count - before, *count);
    sink->take(sink, now_ns, text, row);
}

__attribute__((format(printf, 4, 5))) static void announce(struct change_sink *sink,
                                                           const struct port *port,
                                                           const char *event, const char *format,
                                                           ...)
{
    struct json_object *row = jsonl_line("device_event");
    uint64_t now_ns = (uint64_t)clock_wall_ns();
    char text[CHANGE_TEXT];
    int length = snprintf(text, sizeof(text), "%s:%u ", port->device, port->number);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + length, sizeof(text) - (size_t)length, format, arguments);
    va_end(arguments);
    field_time(row, "time_s", now_ns);
    jsonl_add_string(row, "event", event);
    jsonl_add_string(row, "text", text + length);
    jsonl_add_string(row, "device", port->device);
    jsonl_add_uint(row, "port", port->number);
    jsonl_add_string(row, "state", port->state);
    sink->take(sink, now_ns, text, row);
}

static bool has_gid(const struct port *port, const struct port_gid *gid)
{
    for (size_t i = 0; i < port->gid_count; i++)
        if (port->gids[i].index == gid->index && IN6_ARE_ADDR_EQUAL(&port->gids[i].gid, &gid->gid))
            return true;
    return false;
}

static void announce_gids(const struct port *before, const struct port *now, bool added,
                          struct change_sink *sink)
{
    const struct port *with = added ? now : before, *without = added ? before : now;
    char text[INET6_ADDRSTRLEN];

    for (size_t i = 0; i < with->gid_count; i++)
        if (!has_gid(without, &with->gids[i]))
            announce(sink, now, added ? "gid_added" : "gid_removed", "%s GID %s at index %u",
                     added ? "gained" : "lost",
                     inet_ntop(AF_INET6, &with->gids[i].gid, text, sizeof(text)),
                     with->gids[i].index);
}

static void compare_port(const struct port *before, const struct port *now,
                         struct change_sink *sink)
{
    char old_text[PORT_TEXT], new_text[PORT_TEXT];

    if (strcmp(port_condition_text(before, old_text), port_condition_text(now, new_text)) != 0)
        announce(sink, now, "changed", "is now %s; it was %s", new_text, old_text);
    if (before->lid != now->lid)
        announce(sink, now, "lid_changed", "now has LID %u; it had %u", now->lid, before->lid);
    announce_gids(before, now, false, sink);
    announce_gids(before, now, true, sink);
    for (size_t i = 0; i < now->counter_count; i++) {
        const struct port_counter *counter = &now->counters[i];
        const struct port_counter *old = port_same_counter(before, counter);

        if (counter->meaning->kind == COUNTER_ERROR && old && counter->value > old->value)
            announce(sink, now, "errors", "%s rose by %" PRIu64 " to %" PRIu64 "%s", counter->name,
                     counter->value - old->value, counter->value,
                     counter->saturated ? " and is saturated" : "");
    }
}

void changes_of_ports(const struct ports *before, const struct ports *now, struct change_sink *sink)
{
    char text[PORT_TEXT];

    for (size_t i = 0; i < before->count; i++)
        if (!ports_find(now, before->list[i].device, before->list[i].number))
            announce(sink, &before->list[i], "removed", "was removed");
    for (size_t i = 0; i < now->count; i++) {
        const struct port *port = &now->list[i];
        const struct port *old = ports_find(before, port->device, port->number);

        if (old)
            compare_port(old, port, sink);
        else
            announce(sink, port, "added", "appeared: %s", port_condition_text(port, text));
    }
}
