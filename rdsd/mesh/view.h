/* What the mesh knows, as plain data that can be copied from one thread to another. */
#pragma once

#include "rdsd/mesh/drops.h"
#include "rdsd/mesh/route.h"

#define MESH_MAX_FAILED_VISITS 16U
#define RTT_BUCKETS 12U

/* The upper bounds. The last is INT64_MAX. */
extern const int64_t rtt_bounds_ns[RTT_BUCKETS];

enum path_state {
    PATH_STARTING,
    PATH_UP,
    PATH_NO_ANSWER,
    PATH_NO_RESPONDER, /* the host is up, and its rdsd is not answering */
    PATH_UNKNOWN_HOST,
    PATH_LOCAL_FAULT, /* no probe can leave, which says nothing of the peer */
};

struct path_view {
    struct mesh_route route;
    enum path_state state;
    /* It has been silent for long, but this host was too busy to send the probes that would prove
     * it down. Its old state must not outvote the other watchers. */
    bool is_in_doubt;
    char detail[DATAGRAM_DETAIL_TEXT]; /* the cause and the remedy of a fault */
    int64_t since_ns;                  /* when it last came up or went down, since 1970 */
    uint64_t sent, lost;
    struct drops drops;
    double loss_percent; /* since the episode of drops began, or 0 */
    /* The round trips, without the hosts' parts, and the total of the responder's part. */
    uint64_t rtt_counts[RTT_BUCKETS], rtt_total_ns, responder_total_ns;
    int64_t recent_rtt_ns;     /* the shortest of the last period, or 0 */
    enum datagram_clock clock; /* the worse of the two ends' */
};

struct mesh_totals {
    uint64_t visits, visit_probes;
    uint64_t wakeups, wakeup_delay_ns; /* of the timer that sends the probes */
};

struct mesh_view {
    struct mesh_totals totals;
    size_t path_count, failed_count;
    struct path_view paths[MESH_MAX_PATHS];
    struct mesh_route failed[MESH_MAX_FAILED_VISITS]; /* whose last visit got no reply */
};

/* What became of the hosts file. */
struct list_view {
    size_t hosts, own_count;
    char own_names[MESH_MAX_PORTS][MESH_NAME_TEXT];
    bool reload_failed;
};

enum mesh_event_kind {
    MESH_DOWN,
    MESH_UP,
    MESH_LOSSY,
    MESH_LOSS_ENDED,
    MESH_VISIT_FAILED,
    MESH_VISIT_ANSWERED,
};

struct mesh_event {
    enum mesh_event_kind kind;
    int64_t time_ns; /* since 1970 */
    struct mesh_route route;
    enum path_state state;
    char detail[DATAGRAM_DETAIL_TEXT];
    int64_t duration_ns;               /* of the fault that has ended */
    uint64_t dropped[DROP_DIRECTIONS]; /* for the two kinds about loss */
};

#define MESH_MAX_EVENTS (2 * MESH_MAX_PATHS)

struct mesh_events {
    size_t count;
    struct mesh_event of[MESH_MAX_EVENTS];
};

const char *path_state_name(enum path_state state);
/* These copy only what is in use, so that the rest takes no memory. An event that finds the list
 * full is left out. */
void mesh_view_copy(struct mesh_view *to, const struct mesh_view *from);
void mesh_events_add(struct mesh_events *events, const struct mesh_event *event);
void mesh_events_move(struct mesh_events *to, struct mesh_events *from);

static inline bool path_is_down(const struct path_view *path)
{
    return path->state > PATH_UP;
}
