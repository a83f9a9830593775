/* The names of the public enums, and the text of an event. */
#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <urds.h>

#include "rds/base/error.h"

#define NAME_IN(names, index) ((size_t)(index) < COUNT_OF(names) ? (names)[index] : "unknown")

static const char *const transport_names[] = {
    [URDS_TRANSPORT_AUTO] = "auto",     [URDS_TRANSPORT_VERBS] = "verbs",
    [URDS_TRANSPORT_SHM] = "shm",       [URDS_TRANSPORT_TCP] = "tcp",
    [URDS_TRANSPORT_KERNEL] = "kernel",
};

static const char *const state_names[] = {
    [URDS_LINK_DOWN] = "down",     [URDS_LINK_CONNECTING] = "connecting",
    [URDS_LINK_UP] = "up",         [URDS_LINK_CONGESTED] = "congested",
    [URDS_LINK_CLOSED] = "closed",
};

static const char *const counter_names[URDS_COUNTERS] = {
    [URDS_SEND_QUEUED] = "send_queued",
    [URDS_SEND_BYTES] = "send_bytes",
    [URDS_RECV_QUEUED] = "recv_queued",
    [URDS_RECV_BYTES] = "recv_bytes",
    [URDS_CONN_RESET] = "conn_reset",
    [URDS_CONN_ESTABLISHED] = "conn_established",
    [URDS_CONN_DIAL_FAILED] = "conn_dial_failed",
    [URDS_CONN_REFUSED] = "conn_refused",
    [URDS_SEND_QUEUE_FULL] = "send_queue_full",
    [URDS_SEND_RETRANSMITTED] = "send_retransmitted",
    [URDS_SEND_UNDELIVERABLE] = "send_undeliverable",
    [URDS_SEND_CONTROL] = "send_control",
    [URDS_RECV_CONTROL] = "recv_control",
    [URDS_RECV_DROP_OLD_SEQ] = "recv_drop_old_seq",
    [URDS_RECV_DROP_MALFORMED] = "recv_drop_malformed",
    [URDS_CONG_SEND_BLOCKED] = "cong_send_blocked",
    [URDS_RECV_PING] = "recv_ping",
    [URDS_SEND_PONG] = "send_pong",
};

static const struct {
    const char *name, *remedy;
} reasons[] = {
    [URDS_REASON_NONE] = {"none", ""},
    [URDS_REASON_NO_ROUTE] = {"no route or no such host",
                              "check the address, the route, and that the peer's port is up"},
    [URDS_REASON_NO_LISTENER] = {"no listener",
                                 "start the program on the peer, with this port and transport"},
    [URDS_REASON_NO_ANSWER] = {"no answer", "check that the peer is up and its program is not "
                                            "stopped, then the switches and firewalls between"},
    [URDS_REASON_REJECTED] = {"rejected by the peer", "check the peer's version and limits"},
    [URDS_REASON_PORT_DOWN] = {"local port down",
                               "check the cable, the interface and `rds-info --devices`"},
    [URDS_REASON_DEVICE_GONE] = {"local device removed", "check the driver and the kernel log"},
    [URDS_REASON_RESOURCES] = {"out of local resources", "raise the limit or use fewer peers"},
    [URDS_REASON_TRANSFER] = {"transfer failed", "check the peer, the MTU along the path, and the "
                                                 "error counters in `rds-info --devices`"},
    [URDS_REASON_DISCONNECTED] = {"dropped by the peer",
                                  "see `rds-info --history` on the peer for its reason"},
    [URDS_REASON_SILENT] = {"connected but silent",
                            "check whether the peer's program is stopped or its host has crashed"},
    [URDS_REASON_PROTOCOL] = {"protocol error", "check the peer's version and message sizes"},
    [URDS_REASON_RESET] = {"reset on request", ""},
    [URDS_REASON_RESTARTED] = {"peer restarted", "find out why the peer's program ended"},
    [URDS_REASON_CLOSED] = {"closed", ""},
    [URDS_REASON_KERNEL] = {"kernel RDS is not connected", "check `dmesg`, the path, and that the "
                                                           "peer has kernel RDS or rdsd --gateway"},
};

const char *urds_version(void)
{
    return URDS_VERSION;
}

const char *urds_transport_name(enum urds_transport transport)
{
    return NAME_IN(transport_names, transport);
}

int urds_transport_parse(const char *name)
{
    if (!name)
        return refuse_null(__func__, "a name");
    for (size_t i = 0; i < COUNT_OF(transport_names); i++)
        if (!strcasecmp(name, transport_names[i]))
            return (int)i;
    return explain(-EINVAL, "unknown transport \"%s\"; use auto, verbs, shm, tcp or kernel", name);
}

const char *urds_link_state_name(enum urds_link_state state)
{
    return NAME_IN(state_names, state);
}

const char *urds_counter_name(enum urds_counter counter)
{
    return NAME_IN(counter_names, counter);
}

const char *urds_reason_name(enum urds_reason reason)
{
    return (size_t)reason < COUNT_OF(reasons) ? reasons[reason].name : "unknown";
}

const char *urds_reason_remedy(enum urds_reason reason)
{
    return (size_t)reason < COUNT_OF(reasons) ? reasons[reason].remedy : "";
}

PRINTF_LIKE(2) static void append(char text[URDS_EVENT_TEXT], const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + used, URDS_EVENT_TEXT - used, format, arguments);
    va_end(arguments);
}

static void append_path(char text[URDS_EVENT_TEXT], const struct urds_event *event)
{
    const struct urds_path *path = &event->path;
    char name[URDS_ADDR_TEXT];

    append(text, "%s over %s", urds_addr_text(&event->peer, name),
           urds_transport_name(path->transport));
    if (path->device[0])
        append(text, " (%.*s port %u, GID %s)", (int)sizeof(path->device), path->device, path->port,
               inet_ntop(AF_INET6, &path->gid, name, sizeof(name)));
}

static void append_cause(char text[URDS_EVENT_TEXT], const struct urds_event *event)
{
    const char *remedy = urds_reason_remedy(event->reason);

    append(text, ": %s", urds_reason_name(event->reason));
    if (event->detail[0])
        append(text, ": %.*s", (int)sizeof(event->detail), event->detail);
    if (remedy[0])
        append(text, "; %s", remedy);
}

const char *urds_event_text(const struct urds_event *event, char text[URDS_EVENT_TEXT])
{
    if (!event || !text)
        return refuse_null_text(__func__, "an event and a buffer", text);
    text[0] = '\0';
    switch (event->type) {
    case URDS_EVENT_LINK_UP:
        append(text, "link up to ");
        append_path(text, event);
        if (event->outage_ns)
            append(text, " after %.3f s down (%s)", (double)event->outage_ns / SECOND,
                   urds_reason_name(event->reason));
        break;
    case URDS_EVENT_LINK_DOWN:
        append(text, event->was_up ? "link down to " : "cannot connect to ");
        append_path(text, event);
        append_cause(text, event);
        break;
    case URDS_EVENT_UNDELIVERABLE:
        append(text,
               "%" PRIu64 " messages in doubt and %" PRIu64 " not delivered (ids %" PRIu64
               " to %" PRIu64 ") to ",
               event->in_doubt, event->unsent, event->first_id, event->last_id);
        append_path(text, event);
        append_cause(text, event);
        break;
    case URDS_EVENT_OVERFLOW:
        append(text, "%" PRIu64 " events were dropped; read events more often", event->unsent);
        break;
    default:
        append(text, "unknown event %u", event->type);
    }
    return text;
}
