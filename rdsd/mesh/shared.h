/* What the threads of the mesh hand to each other. The planner gives routes to the probing thread,
 * which gives its view and its events to the recorder and to the HTTP server. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "rdsd/mesh/view.h"

#define MESH_QUEUED_VISITS 8U

struct mesh_settings {
    const char *hosts_path;
    int64_t interval_ns;
    enum urds_transport transport;
    struct urds_addr address; /* the only one to probe from, or all zeros */
};

struct mesh_plan {
    uint64_t revision;      /* rises with each change */
    uint64_t list_revision; /* rises each time that the list is read */
    size_t count;
    struct mesh_route routes[MESH_MAX_PATHS];
};

struct mesh_shared {
    struct mesh_settings settings; /* never changes */
    /* These two publish no other data. */
    atomic_bool must_stop, must_reload;

    /* The lock guards the rest. The probing thread only ever tries it, and so waits for nobody. */
    pthread_mutex_t lock;
    struct list_view list;
    struct mesh_plan plan;
    size_t visit_count;
    struct mesh_route visits[MESH_QUEUED_VISITS]; /* the next comes first */
    struct mesh_view view;
    struct mesh_events events;
};
