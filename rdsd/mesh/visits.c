#include "rdsd/mesh/visits.h"

#include "common/base/clock.h"

#define RETRY_EVERY 4U

static void forget(struct mesh_view *view, size_t index)
{
    view->failed_count--;
    memmove(&view->failed[index], &view->failed[index + 1],
            (view->failed_count - index) * sizeof(*view->failed));
}

/* A route that was made before the peer named its ports ends at the same address. */
static bool is_same_visit(const struct mesh_route *a, const struct mesh_route *b)
{
    return routes_have_same_end(a, b) || (strcmp(a->peer, b->peer) == 0 && !a->peer_port[0]);
}

/* Only a change is recorded: a reply from a route that had failed, or silence from another. */
static void judge(const struct mesh_path *visit, struct path_context *context,
                  struct mesh_view *view)
{
    const struct mesh_route *route = &visit->view.route;
    bool is_answered = visit->tracker.counts.received;
    size_t index = 0;
    while (index < view->failed_count && !is_same_visit(&view->failed[index], route))
        index++;
    view->totals.visits++;
    if (is_answered != (index < view->failed_count) ||
        (!is_answered && path_has_local_fault(visit)))
        return;
    if (is_answered) {
        forget(view, index);
    } else {
        if (view->failed_count == MESH_MAX_FAILED_VISITS)
            forget(view, 0);
        view->failed[view->failed_count++] = *route;
    }
    mesh_events_add(
        &context->events,
        &(struct mesh_event){.kind = is_answered ? MESH_VISIT_ANSWERED : MESH_VISIT_FAILED,
                             .time_ns = clock_wall_ns(),
                             .route = *route,
                             .state = is_answered ? PATH_UP : PATH_NO_ANSWER});
}

bool visits_end_period(struct visits *visits, struct path_context *context, struct mesh_view *view,
                       const struct mesh_route *next)
{
    struct mesh_path *oldest = visits->open[VISITS_OPEN - 1];
    if (oldest)
        judge(oldest, context, view);
    path_close(oldest);
    memmove(&visits->open[1], &visits->open[0], (VISITS_OPEN - 1) * sizeof(struct mesh_path *));
    bool is_retry = view->failed_count && (++visits->periods % RETRY_EVERY == 0 || !next);
    const struct mesh_route *route =
        is_retry ? &view->failed[visits->retries++ % view->failed_count] : next;
    visits->open[0] = route ? path_open(context, route) : NULL;
    return next && !is_retry;
}

void visits_send(struct visits *visits, struct path_context *context, struct mesh_view *view,
                 int64_t now_ns)
{
    if (!visits->open[0])
        return;
    path_send(visits->open[0], context, now_ns);
    view->totals.visit_probes++;
}

void visits_clear(struct visits *visits, struct mesh_view *view)
{
    for (size_t i = 0; i < VISITS_OPEN; i++)
        path_close(visits->open[i]);
    *visits = (struct visits){0};
    view->failed_count = 0;
}
