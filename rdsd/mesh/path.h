/* Probes one route, and works out its state.
 *
 * Time passes in ticks, ten to an interval, and each tick sends the route's weight in probes.
 * Silence is counted in ticks too, so a prober that was kept off the CPU accuses nobody. */
#pragma once

#include "common/measure/tracker.h"
#include "rdsd/mesh/kernel.h"
#include "rdsd/mesh/knock.h"
#include "rdsd/mesh/view.h"

#define TICKS_PER_INTERVAL 10

/* What all paths share. */
struct path_context {
    struct datagram_endpoint *datagrams;
    struct kernel_probes kernel;
    int64_t tick_ns;
    unsigned down_ticks;   /* of silence, after which a path is down */
    unsigned period_ticks; /* an interval, or a second if that is longer */
    bool peers_serve_tcp;
    struct mesh_events events;
};

struct mesh_path {
    struct path_view view;
    struct tracker tracker;
    struct datagram_peer *peer; /* NULL for the kernel, and for a route with a problem */
    struct kernel_link link;
    uint64_t silent_ticks;
    int64_t silent_since_ns; /* the first of those ticks */
    int64_t shortest_ns;     /* of this period's round trips, or 0 */
    struct knock knock;
    enum knock_answer host; /* the last answer in this silence */
    int64_t next_knock_ns;
};

void path_context_set_interval(struct path_context *context, int64_t interval_ns);

/* Returns NULL if memory runs out. */
struct mesh_path *path_open(struct path_context *context, const struct mesh_route *route);
void path_close(struct mesh_path *path);
/* Takes a newer route to the same end, and keeps the counts. */
void path_set_route(struct mesh_path *path, const struct mesh_route *route);

/* Each tick judges a path that is watched, and then sends. A visit only sends. */
void path_send(struct mesh_path *path, struct path_context *context, int64_t now_ns);
void path_judge(struct mesh_path *path, struct path_context *context, int64_t now_ns);
void path_end_period(struct mesh_path *path, struct path_context *context);

void path_take_event(struct mesh_path *path, const struct datagram_event *event, int64_t now_ns);
void path_take_kernel_reply(struct mesh_path *path, int64_t now_ns);
/* Whether no probe can leave this host. */
bool path_has_local_fault(const struct mesh_path *path);

/* A host that takes this long may have overflowed its receive queue. */
#define PATH_STALL_NS (250 * INT64_C(1000000))
