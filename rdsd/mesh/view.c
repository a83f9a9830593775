#include "rdsd/mesh/view.h"

const int64_t rtt_bounds_ns[RTT_BUCKETS] = {5000,    10000,    25000,     50000,
                                            100000,  250000,   500000,    1000000,
                                            2500000, 10000000, 100000000, INT64_MAX};

const char *path_state_name(enum path_state state)
{
    static const char *const names[] = {
        [PATH_STARTING] = "starting",         [PATH_UP] = "up",
        [PATH_NO_ANSWER] = "no_answer",       [PATH_NO_RESPONDER] = "no_responder",
        [PATH_UNKNOWN_HOST] = "unknown_host", [PATH_LOCAL_FAULT] = "local_fault",
    };
    return names[state];
}

void mesh_view_copy(struct mesh_view *to, const struct mesh_view *from)
{
    to->totals = from->totals;
    to->path_count = from->path_count;
    to->failed_count = from->failed_count;
    memcpy(to->paths, from->paths, from->path_count * sizeof(*from->paths));
    memcpy(to->failed, from->failed, from->failed_count * sizeof(*from->failed));
}

void mesh_events_add(struct mesh_events *events, const struct mesh_event *event)
{
    if (events->count < MESH_MAX_EVENTS)
        events->of[events->count++] = *event;
}

void mesh_events_move(struct mesh_events *to, struct mesh_events *from)
{
    for (size_t i = 0; i < from->count; i++)
        mesh_events_add(to, &from->of[i]);
    from->count = 0;
}
