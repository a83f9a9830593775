/* Sends the mesh's probes, from the thread that answers those of others. Nothing here blocks. */
#pragma once

#include "rdsd/mesh/shared.h"
#include "rdsd/mesh/visits.h"

struct probing {
    struct mesh_shared *shared;
    struct path_context context;
    struct mesh_path *paths[MESH_MAX_PATHS];
    size_t count;
    struct visits visits;
    struct mesh_view view;
    uint64_t plan_revision, list_revision, ticks;
    int64_t due_ns;
    bool has_next_visit;
    struct mesh_route next_visit;
};

/* It must start zeroed. Returns 0 or -errno; call probing_close in either case. */
int probing_open(struct probing *probing, struct mesh_shared *shared);
void probing_close(struct probing *probing);

/* These are the functions of a struct datagram_user, whose context is the struct probing. */
void probing_take_event(void *context, const struct datagram_event *event);
int64_t probing_work(void *context, struct datagram_endpoint *endpoint, int64_t now_ns);
void probing_stop(void *context);
