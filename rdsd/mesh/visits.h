/* Visits to the hosts that this node does not watch, so that every pair is tried in time. A visit
 * probes one route for one period, and has failed if no reply has come three periods later. */
#pragma once

#include "rdsd/mesh/path.h"

#define VISITS_OPEN 4U

/* It starts zeroed. */
struct visits {
    struct mesh_path *open[VISITS_OPEN]; /* the newest, which is being probed, comes first */
    uint64_t periods, retries;
};

/* Judges the oldest visit, and begins another. Every fourth is to a route that failed, if there is
 * one. Returns whether it took the next route, which may be NULL. */
bool visits_end_period(struct visits *visits, struct path_context *context, struct mesh_view *view,
                       const struct mesh_route *next);
void visits_send(struct visits *visits, struct path_context *context, struct mesh_view *view,
                 int64_t now_ns);
/* Ends all visits unjudged, and forgets those that failed. */
void visits_clear(struct visits *visits, struct mesh_view *view);
