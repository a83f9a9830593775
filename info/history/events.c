#include "info/history/events.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/base/number.h"
#include "info/view/fields.h"

const char *span_text(uint64_t ns, char *text)
{
    return number_duration_text(ns < NUMBER_MAX_TIME_NS ? (int64_t)ns : NUMBER_MAX_TIME_NS, text);
}

const char *history_subject_text(const struct urds_history_view *entry, char text[SUBJECT_TEXT])
{
    const struct urds_event *event = &entry->event;
    char local[URDS_ADDR_TEXT], peer[URDS_ADDR_TEXT], pid[16] = "", device[80] = "";

    if (entry->owner.pid)
        snprintf(pid, sizeof(pid), "[%u]", entry->owner.pid);
    if (event->path.device[0])
        snprintf(device, sizeof(device), event->path.port ? " %s:%u" : " %s", event->path.device,
                 event->path.port);
    int length = snprintf(text, SUBJECT_TEXT, "%s%s %s", entry->owner.command, pid,
                          urds_addr_text(&event->local, local));
    if (entry->kind != URDS_HISTORY_KILLED)
        snprintf(text + length, SUBJECT_TEXT - (size_t)length, " -> %s over %s%s",
                 urds_addr_text(&event->peer, peer), urds_transport_name(event->path.transport),
                 device);
    return text;
}

/* Returns the event's name in JSON, followed by its name in text. */
static const char *const *event_names(const struct urds_history_view *entry)
{
    static const char *const killed[] = {"killed", "killed"}, *const up[] = {"up", "up"},
                             *const lost[] = {"undeliverable", "undeliverable"},
                             *const closed[] = {"closed", "closed"},
                             *const down[] = {"down", "down"},
                             *const dial[] = {"dial_failed", "cannot connect"};

    if (entry->kind == URDS_HISTORY_KILLED)
        return killed;
    if (entry->event.type == URDS_EVENT_LINK_UP)
        return up;
    if (entry->event.type == URDS_EVENT_UNDELIVERABLE)
        return lost;
    if (entry->event.reason == URDS_REASON_CLOSED)
        return closed;
    return entry->event.was_up ? down : dial;
}

const char *history_event_text(const struct urds_history_view *entry, char text[EVENT_TEXT])
{
    const struct urds_event *event = &entry->event;
    const char *name = event_names(entry)[1], *colon = event->detail[0] ? ": " : "";
    char span[NUMBER_TEXT];

    if (entry->kind == URDS_HISTORY_KILLED)
        snprintf(text, EVENT_TEXT,
                 "the process was killed, or ended without closing, with %u link%s open",
                 entry->open_links, entry->open_links == 1 ? "" : "s");
    else if (event->type == URDS_EVENT_LINK_UP && event->outage_ns)
        snprintf(text, EVENT_TEXT, "up again after %s", span_text(event->outage_ns, span));
    else if (event->type == URDS_EVENT_UNDELIVERABLE)
        snprintf(text, EVENT_TEXT,
                 "gave up on messages, %" PRIu64 " in doubt and %" PRIu64 " unsent: %s%s%s",
                 event->in_doubt, event->unsent, urds_reason_name(event->reason), colon,
                 event->detail);
    else if (event->type == URDS_EVENT_LINK_UP || event->reason == URDS_REASON_CLOSED)
        snprintf(text, EVENT_TEXT, "%s", name);
    else
        snprintf(text, EVENT_TEXT, "%s: %s%s%s", name, urds_reason_name(event->reason), colon,
                 event->detail);
    return text;
}

struct json_object *history_event_row(const struct urds_history_view *entry)
{
    const struct urds_event *event = &entry->event;
    struct json_object *row = jsonl_line("event");
    char text[EVENT_TEXT];

    field_time(row, "time_s", event->time_ns);
    jsonl_add_string(row, "event", event_names(entry)[0]);
    jsonl_add_string(row, "text", history_event_text(entry, text));
    field_owner(row, &entry->owner);
    if (entry->kind == URDS_HISTORY_KILLED) {
        field_address(row, "local_addr", &event->local.ip);
        jsonl_add_uint(row, "local_port", event->local.port);
        jsonl_add_uint(row, "open_links", entry->open_links);
        return row;
    }
    field_ends(row, &event->local, &event->peer);
    field_path(row, &event->path);
    field_reason(row, event->reason);
    jsonl_add_string(row, "detail", event->detail);
    jsonl_add_double(row, "outage_s", event->outage_ns ? (double)event->outage_ns / NS_PER_S : NAN);
    if (event->type == URDS_EVENT_UNDELIVERABLE) {
        jsonl_add_uint(row, "in_doubt", event->in_doubt);
        jsonl_add_uint(row, "unsent", event->unsent);
    }
    return row;
}
