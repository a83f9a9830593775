#include "rdsd/mesh/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/clock.h"

#define TIMEOUT_NS (2 * NS_PER_S)
#define DOWN_NS (3 * NS_PER_S)
/* More silent ticks than this are an outage, and not scattered loss. At 2% loss, so long a run
 * comes once in 10^10 probes. */
#define OUTAGE_TICKS 6U
#define KNOCK_PAUSE_NS (2 * NS_PER_S)

void path_context_set_interval(struct path_context *context, int64_t interval_ns)
{
    context->tick_ns = interval_ns / TICKS_PER_INTERVAL;
    context->down_ticks = (unsigned)MAX(DOWN_NS / context->tick_ns, OUTAGE_TICKS);
    context->period_ticks = (unsigned)MAX(NS_PER_S / context->tick_ns, TICKS_PER_INTERVAL);
}

static void disconnect(struct mesh_path *path)
{
    if (path->peer)
        datagram_remove(path->peer);
    path->peer = NULL;
    kernel_link_close(&path->link, &path->view.route);
    knock_end(&path->knock);
}

struct mesh_path *path_open(struct path_context *context, const struct mesh_route *route)
{
    struct mesh_path *path = calloc(1, sizeof(*path));
    uint32_t history = 64;
    while (history < (TIMEOUT_NS / context->tick_ns + 2) * RING_WATCHED)
        history *= 2;
    if (!path || tracker_init(&path->tracker, (struct probe_format){.size = DATAGRAM_MIN_BYTES},
                              history) < 0) {
        free(path);
        return NULL;
    }
    path->view.route = *route;
    path->view.since_ns = clock_wall_ns();
    return path;
}

void path_close(struct mesh_path *path)
{
    if (!path)
        return;
    disconnect(path);
    tracker_free(&path->tracker);
    free(path);
}

void path_set_route(struct mesh_path *path, const struct mesh_route *route)
{
    const struct mesh_route *old = &path->view.route;
    if (memcmp(&old->source, &route->source, sizeof(old->source)) != 0 ||
        memcmp(&old->destination, &route->destination, sizeof(old->destination)) != 0 ||
        old->transport != route->transport || old->problem != route->problem) {
        disconnect(path);
        drops_restart(&path->view.drops);
    }
    path->view.route = *route;
}

static bool send_datagram(struct mesh_path *path, const struct path_context *context,
                          uint64_t sequence)
{
    const struct mesh_route *route = &path->view.route;
    const struct datagram_route way = {
        .source = route->source, .destination = route->destination, .transport = route->transport};
    if (!path->peer && datagram_add(context->datagrams, &way, path, &path->peer) < 0)
        path->peer = NULL;
    return path->peer && datagram_send(path->peer, sequence, DATAGRAM_MIN_BYTES) == 0;
}

static void send_one(struct mesh_path *path, struct path_context *context, int64_t now_ns)
{
    const struct mesh_route *route = &path->view.route;
    uint64_t sequence = ++path->view.sent;
    bool has_left = route->problem == ROUTE_USABLE &&
                    (route->transport == URDS_TRANSPORT_KERNEL
                         ? kernel_link_send(&path->link, &context->kernel, route, sequence, now_ns)
                         : send_datagram(path, context, sequence));
    if (has_left) {
        tracker_sent(&path->tracker, now_ns, now_ns + TIMEOUT_NS);
        return;
    }
    tracker_send_failed(&path->tracker);
    path->view.lost++;
    drops_disturb(&path->view.drops);
}

void path_send(struct mesh_path *path, struct path_context *context, int64_t now_ns)
{
    for (; tracker_next_deadline(&path->tracker) <= now_ns; path->view.lost++)
        tracker_expire(&path->tracker);
    if (!path->silent_ticks)
        path->silent_since_ns = now_ns;
    if (++path->silent_ticks > OUTAGE_TICKS)
        drops_disturb(&path->view.drops);
    if (path->view.route.transport != URDS_TRANSPORT_KERNEL) {
        for (unsigned i = 0; i < path->view.route.weight; i++)
            send_one(path, context, now_ns);
    } else if (!path->link.sequence || !path->tracker.counts.waiting) {
        send_one(path, context, now_ns);
    }
}

static void record_times(struct mesh_path *path, const struct datagram_times *times)
{
    struct path_view *view = &path->view;
    size_t bucket = 0;
    while (times->network_ns > rtt_bounds_ns[bucket])
        bucket++;
    view->rtt_counts[bucket]++;
    view->rtt_total_ns += (uint64_t)times->network_ns;
    view->responder_total_ns += (uint64_t)times->responder_ns;
    view->clock = MIN(times->prober_clock, times->responder_clock);
    if (!path->shortest_ns || times->network_ns < path->shortest_ns)
        path->shortest_ns = times->network_ns;
}

void path_take_event(struct mesh_path *path, const struct datagram_event *event, int64_t now_ns)
{
    if (event->kind == DATAGRAM_CHANGED)
        drops_disturb(&path->view.drops);
    if (event->kind != DATAGRAM_REPLY) /* a damaged reply is none, so its probe times out */
        return;
    enum reply_kind kind = tracker_datagram_reply(&path->tracker, event, now_ns).kind;
    if (kind == REPLY_DUPLICATE)
        return;
    path->silent_ticks = 0;
    if (kind == REPLY_IN_TIME)
        record_times(path, &event->times);
    if (kind != REPLY_IN_TIME || event->times.rtt_ns > PATH_STALL_NS)
        drops_disturb(&path->view.drops);
}

void path_take_kernel_reply(struct mesh_path *path, int64_t now_ns)
{
    int64_t rtt_ns = now_ns - path->link.sent_ns;
    const struct datagram_event reply = {.kind = DATAGRAM_REPLY,
                                         .sequence = path->link.sequence,
                                         .length = DATAGRAM_MIN_BYTES,
                                         .times = {.rtt_ns = rtt_ns, .network_ns = rtt_ns}};
    path->link.sequence = 0;
    if (reply.sequence)
        path_take_event(path, &reply, now_ns);
}

bool path_has_local_fault(const struct mesh_path *path)
{
    return path->view.route.problem == ROUTE_NO_WAY || path->link.failure[0] ||
           (path->peer && datagram_status(path->peer)->state == DATAGRAM_LOCAL_FAULT);
}

/* The check begins early, so that the cause is known by the time that the path counts as down. */
static void check_host(struct mesh_path *path, const struct path_context *context, int64_t now_ns)
{
    const struct mesh_route *route = &path->view.route;
    if (path->silent_ticks < context->down_ticks / 3) {
        knock_end(&path->knock);
        path->host = KNOCK_PENDING;
        path->next_knock_ns = 0;
    } else if (now_ns >= path->next_knock_ns && route->transport != URDS_TRANSPORT_KERNEL &&
               (route->problem == ROUTE_USABLE || route->problem == ROUTE_PORTS_UNKNOWN)) {
        enum knock_answer answer =
            knock_step(&path->knock, &route->source, &route->destination, now_ns);
        /* An rdsd that has just come back answers here before it answers a probe. */
        bool is_back = answer == KNOCK_ANSWERED &&
                       (path->host == KNOCK_REFUSED || path->host == KNOCK_STALLED);
        if (answer != KNOCK_PENDING)
            path->host = is_back ? KNOCK_PENDING : answer;
        if (!path->knock.is_open)
            path->next_knock_ns = now_ns + KNOCK_PAUSE_NS;
    }
}

struct fault_text {
    enum path_state state;
    const char *detail;
};

static struct fault_text local_fault_of(const struct mesh_path *path)
{
    if (path->view.route.problem == ROUTE_NO_WAY)
        return (struct fault_text){
            PATH_LOCAL_FAULT, "no port of this host has a route to it. Run rds-info --check here"};
    return (struct fault_text){PATH_LOCAL_FAULT, path->link.failure[0]
                                                     ? path->link.failure
                                                     : datagram_status(path->peer)->detail};
}

static bool has_no_responder(const struct mesh_path *path, const struct path_context *context)
{
    if (path->host == KNOCK_REFUSED && context->peers_serve_tcp)
        return true;
    return path->host != KNOCK_ANSWERED && path->peer &&
           datagram_status(path->peer)->state == DATAGRAM_NO_RESPONDER;
}

static struct fault_text fault_of(const struct mesh_path *path, const struct path_context *context)
{
    const struct mesh_route *route = &path->view.route;
    if (route->problem == ROUTE_UNKNOWN_HOST)
        return (struct fault_text){PATH_UNKNOWN_HOST,
                                   "the name cannot be looked up. Check it, or list an address"};
    if (path_has_local_fault(path))
        return local_fault_of(path);
    if (route->transport == URDS_TRANSPORT_KERNEL)
        return (struct fault_text){
            PATH_NO_ANSWER,
            "its kernel does not answer. Check its port and cable, and that it has RDS loaded"};
    if (path->host == KNOCK_STALLED)
        return (struct fault_text){
            PATH_NO_RESPONDER,
            "the host is up, but its rdsd is stopped or gets no CPU. Check that process"};
    if (has_no_responder(path, context))
        return (struct fault_text){PATH_NO_RESPONDER,
                                   "the host is up, but rdsd is not running there. Start it"};
    if (path->host == KNOCK_ANSWERED && route->responder_is_old)
        return (struct fault_text){PATH_NO_RESPONDER,
                                   "its rdsd is too old to answer datagrams. Upgrade it"};
    if (path->host == KNOCK_ANSWERED)
        return (struct fault_text){
            PATH_NO_ANSWER,
            "its rdsd answers over TCP, but no probe gets through. Run rds-info --check there"};
    return (struct fault_text){
        PATH_NO_ANSWER, "nothing answers at that address. Check the host, its port and its cable"};
}

static struct mesh_event event_of(const struct path_view *view, enum mesh_event_kind kind)
{
    struct mesh_event event = {
        .kind = kind, .time_ns = clock_wall_ns(), .route = view->route, .state = view->state};
    memcpy(event.detail, view->detail, sizeof(event.detail));
    return event;
}

static void set_state(struct path_view *view, struct path_context *context, struct fault_text next)
{
    bool was_down = path_is_down(view), was_starting = view->state == PATH_STARTING;
    snprintf(view->detail, sizeof(view->detail), "%s", next.detail);
    if (next.state == view->state)
        return;
    view->state = next.state;
    struct mesh_event event = event_of(view, path_is_down(view) ? MESH_DOWN : MESH_UP);
    if (was_down != path_is_down(view)) {
        event.duration_ns = was_down ? MAX(event.time_ns - view->since_ns, 0) : 0;
        view->since_ns = event.time_ns - (was_down ? 0 : context->down_ticks * context->tick_ns);
    }
    if (!was_starting || path_is_down(view))
        mesh_events_add(&context->events, &event);
}

void path_judge(struct mesh_path *path, struct path_context *context, int64_t now_ns)
{
    check_host(path, context, now_ns);
    path->view.is_in_doubt =
        path->silent_ticks && path->silent_ticks < context->down_ticks &&
        now_ns - path->silent_since_ns > context->down_ticks * context->tick_ns;
    if (path->silent_ticks < context->down_ticks) {
        if (path->silent_ticks == 0 && path->tracker.counts.received)
            set_state(&path->view, context, (struct fault_text){PATH_UP, ""});
        return;
    }
    if (path->view.state != PATH_NO_RESPONDER || path->host != KNOCK_PENDING)
        set_state(&path->view, context, fault_of(path, context));
}

static void add_loss_event(struct path_context *context, const struct path_view *view,
                           enum mesh_event_kind kind, const struct drop_episode *episode)
{
    struct mesh_event event = event_of(view, kind);
    memcpy(event.dropped, episode->dropped, sizeof(event.dropped));
    event.duration_ns = context->tick_ns * context->period_ticks * episode->periods;
    mesh_events_add(&context->events, &event);
}

void path_end_period(struct mesh_path *path, struct path_context *context)
{
    struct path_view *view = &path->view;
    bool was_lossy = episode_is_lossy(&view->drops.episode);
    struct drop_episode ended = drops_end_period(
        &view->drops, path->peer ? &datagram_status(path->peer)->loss : &(struct datagram_loss){0});
    if (episode_is_lossy(&ended))
        add_loss_event(context, view, MESH_LOSS_ENDED, &ended);
    else if (!was_lossy && episode_is_lossy(&view->drops.episode))
        add_loss_event(context, view, MESH_LOSSY, &view->drops.episode);
    view->loss_percent =
        episode_loss_percent(&view->drops.episode, context->period_ticks * view->route.weight);
    view->recent_rtt_ns = path->shortest_ns;
    path->shortest_ns = 0;
}
