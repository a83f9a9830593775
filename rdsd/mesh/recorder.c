#include "rdsd/mesh/recorder.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/number.h"
#include "common/measure/mesh_note.h"
#include "common/metrics/kernel_resets.h"
#include "common/output/json_read.h"
#include "common/output/summary.h"

#define EVENT_TEXT 400
#define RESETS_APART_S 30

static void keep_own_history(const void *data, size_t length, uint32_t uid, void *context)
{
    struct recorder *recorder = context;
    if (uid == geteuid() && !recorder->history)
        recorder->history = mesh_note_parse(data, length);
}

void recorder_open(struct recorder *recorder, struct mesh_shared *shared, bool verbose)
{
    recorder->shared = shared;
    recorder->verbose = verbose;
    urds_note_visit(MESH_HISTORY_NOTE, keep_own_history, recorder);
    recorder->history = recorder->history ?: json_object_new_array();
    recorder->has_kernel = kernel_resets_read(&recorder->kernel_resets);
}

static struct json_object *route_line(const char *type, const struct mesh_route *route)
{
    struct json_object *line = jsonl_line(type);
    char address[URDS_ADDR_TEXT];
    jsonl_add_string(line, "peer", route->peer);
    jsonl_add_string(line, "peer_port", route->peer_port);
    jsonl_add_string(line, "port", route->port);
    if (route->problem != ROUTE_UNKNOWN_HOST)
        jsonl_add_string(line, "address", urds_addr_host(&route->destination, address));
    if (route->transport)
        jsonl_add_string(line, "transport", urds_transport_name(route->transport));
    return line;
}

static void add_drops(struct json_object *line, const uint64_t dropped[DROP_DIRECTIONS])
{
    jsonl_add_uint(line, "dropped_outbound", dropped[DROP_OUTBOUND]);
    jsonl_add_uint(line, "dropped_inbound", dropped[DROP_INBOUND]);
}

static struct json_object *path_line(const struct path_view *path)
{
    struct json_object *line = route_line("mesh_path", &path->route);
    jsonl_add_string(line, "state", path->is_in_doubt ? "silent" : path_state_name(path->state));
    jsonl_add_string(line, "detail", path->detail);
    jsonl_add_double(line, "since_s", (double)path->since_ns / NS_PER_S);
    jsonl_add_uint(line, "sent", path->sent);
    jsonl_add_uint(line, "lost", path->lost);
    add_drops(line, path->drops.total);
    jsonl_add_bool(line, "lossy", episode_is_lossy(&path->drops.episode));
    jsonl_add_double(line, "loss_percent", path->loss_percent);
    jsonl_add_double(line, "rtt_us",
                     path->recent_rtt_ns ? (double)path->recent_rtt_ns / NS_PER_US : NAN);
    jsonl_add_string(line, "clock", path->recent_rtt_ns ? datagram_clock_name(path->clock) : NULL);
    return line;
}

static struct json_object *view_lines(const struct recorder *recorder)
{
    const struct mesh_view *view = &recorder->view;
    struct json_object *lines = json_object_new_array(), *line = jsonl_line("mesh");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_string(line, "name", recorder->list.own_count ? recorder->list.own_names[0] : NULL);
    jsonl_add_int(line, "pid", getpid());
    jsonl_add_uint(line, "hosts", recorder->list.hosts);
    jsonl_add_uint(line, "visits", view->totals.visits);
    jsonl_add_double(line, "interval_s", (double)recorder->shared->settings.interval_ns / NS_PER_S);
    jsonl_add_bool(line, "reload_failed", recorder->list.reload_failed);
    json_object_array_add(lines, line);
    for (size_t i = 0; i < view->path_count; i++)
        json_object_array_add(lines, path_line(&view->paths[i]));
    for (size_t i = 0; i < view->failed_count; i++)
        json_object_array_add(lines, route_line("mesh_visit", &view->failed[i]));
    return lines;
}

static const char *event_text(const struct mesh_event *event, char text[EVENT_TEXT])
{
    char span[NUMBER_TEXT];
    number_duration_text(event->duration_ns, span);
    if (event->kind == MESH_DOWN)
        snprintf(text, EVENT_TEXT, "down: %s", event->detail);
    else if (event->kind == MESH_UP)
        snprintf(text, EVENT_TEXT, "up again after %s", span);
    else if (event->kind == MESH_LOSSY || event->kind == MESH_LOSS_ENDED)
        snprintf(text, EVENT_TEXT,
                 "%s: in %s the network dropped %" PRIu64 " on the way there and %" PRIu64
                 " on the way back",
                 event->kind == MESH_LOSSY ? "lossy" : "no longer lossy", span,
                 event->dropped[DROP_OUTBOUND], event->dropped[DROP_INBOUND]);
    else
        return event->kind == MESH_VISIT_FAILED ? "a visit got no reply"
                                                : "a visit got a reply again";
    return text;
}

static struct json_object *event_line(const struct mesh_event *event)
{
    static const char *const names[] = {
        [MESH_DOWN] = "down",
        [MESH_UP] = "up",
        [MESH_LOSSY] = "lossy",
        [MESH_LOSS_ENDED] = "loss_ended",
        [MESH_VISIT_FAILED] = "visit_failed",
        [MESH_VISIT_ANSWERED] = "visit_answered",
    };
    struct json_object *line = route_line("mesh_event", &event->route);
    char text[EVENT_TEXT];
    summary_add_time(line, event->time_ns);
    jsonl_add_string(line, "event", names[event->kind]);
    jsonl_add_string(line, "state", path_state_name(event->state));
    jsonl_add_string(line, "text", event_text(event, text));
    jsonl_add_double(line, "duration_s",
                     event->duration_ns ? (double)event->duration_ns / NS_PER_S : NAN);
    add_drops(line, event->dropped);
    return line;
}

static void remember(struct recorder *recorder, struct json_object *line)
{
    const char *port = string_at(line, "peer_port");
    if (recorder->verbose)
        warnx("%s%s%s: %s", value_at(line, "peer") ? string_at(line, "peer") : "this host",
              port[0] ? " port " : "", port, string_at(line, "text"));
    if (value_length(recorder->history) >= MESH_HISTORY_KEPT)
        json_object_array_del_idx(recorder->history, 0, 1);
    json_object_array_add(recorder->history, line);
    recorder->history_is_unsaved = true;
}

/* The kernel counts each failed attempt to connect, and would fill the history while a peer is
 * dead. So resets that follow each other closely make one event. */
static struct json_object *take_recent_resets(struct recorder *recorder, double now_s)
{
    size_t count = value_length(recorder->history);
    struct json_object *last = count ? value_item(recorder->history, count - 1) : NULL;
    if (!string_is(last, "event", "kernel_resets") ||
        !(now_s < seconds_at(last, "time_s") + seconds_at(last, "duration_s") + RESETS_APART_S))
        return NULL;
    json_object_get(last);
    json_object_array_del_idx(recorder->history, count - 1, 1);
    return last;
}

static void check_kernel(struct recorder *recorder)
{
    uint64_t before = recorder->kernel_resets;
    bool had_kernel = recorder->has_kernel;
    recorder->has_kernel = kernel_resets_read(&recorder->kernel_resets);
    if (!had_kernel || recorder->kernel_resets <= before)
        return;
    double now_s = (double)clock_wall_ns() / NS_PER_S;
    struct json_object *earlier = take_recent_resets(recorder, now_s),
                       *line = jsonl_line("mesh_event");
    double first_s = earlier ? seconds_at(earlier, "time_s") : now_s;
    uint64_t resets = recorder->kernel_resets - before + value_uint(value_at(earlier, "resets"));
    char text[EVENT_TEXT];
    json_object_put(earlier);
    snprintf(text, sizeof(text),
             "kernel RDS had %" PRIu64 " connection reset%s; dmesg has the causes", resets,
             resets == 1 ? "" : "s");
    jsonl_add_double(line, "time_s", first_s);
    jsonl_add_double(line, "duration_s", now_s - first_s);
    jsonl_add_string(line, "event", "kernel_resets");
    jsonl_add_string(line, "transport", urds_transport_name(URDS_TRANSPORT_KERNEL));
    jsonl_add_uint(line, "resets", resets);
    jsonl_add_string(line, "text", text);
    remember(recorder, line);
}

static bool save(struct recorder *recorder, const char *name, struct json_object *lines)
{
    bool is_saved = mesh_note_write(name, lines) == 0;
    if (!is_saved && !recorder->has_complained)
        warnx("rds-info cannot show the mesh: %s", urds_last_error());
    recorder->has_complained |= !is_saved;
    return is_saved;
}

void recorder_work(struct recorder *recorder)
{
    struct mesh_shared *shared = recorder->shared;
    pthread_mutex_lock(&shared->lock);
    recorder->list = shared->list;
    mesh_view_copy(&recorder->view, &shared->view);
    mesh_events_move(&recorder->events, &shared->events);
    pthread_mutex_unlock(&shared->lock);

    for (size_t i = 0; i < recorder->events.count; i++)
        remember(recorder, event_line(&recorder->events.of[i]));
    recorder->events.count = 0;
    check_kernel(recorder);
    /* The history goes first, so that it has whatever the view shows. */
    if (recorder->history_is_unsaved && save(recorder, MESH_HISTORY_NOTE, recorder->history))
        recorder->history_is_unsaved = false;
    struct json_object *lines = view_lines(recorder);
    save(recorder, MESH_NOTE, lines);
    json_object_put(lines);
}

void recorder_close(struct recorder *recorder)
{
    recorder_work(recorder);
    urds_note_write(MESH_NOTE, NULL, 0);
    json_object_put(recorder->history);
}
