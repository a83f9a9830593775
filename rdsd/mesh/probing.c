#include "rdsd/mesh/probing.h"

#include "common/base/clock.h"

#define KERNEL_REPLIES_AT_ONCE (2 * MESH_MAX_PATHS)

int probing_open(struct probing *probing, struct mesh_shared *shared)
{
    probing->shared = shared;
    probing->context.peers_serve_tcp = shared->settings.transport != URDS_TRANSPORT_VERBS;
    path_context_set_interval(&probing->context, shared->settings.interval_ns);
    return kernel_probes_open(&probing->context.kernel);
}

void probing_stop(void *context)
{
    struct probing *probing = context;
    visits_clear(&probing->visits, &probing->view);
    while (probing->count)
        path_close(probing->paths[--probing->count]);
}

void probing_close(struct probing *probing)
{
    kernel_probes_close(&probing->context.kernel);
}

void probing_take_event(void *context, const struct datagram_event *event)
{
    (void)context;
    path_take_event(event->context, event, clock_now_ns());
}

static struct mesh_path *keep_or_open(struct probing *probing, const struct mesh_route *route)
{
    for (size_t i = 0; i < probing->count; i++) {
        struct mesh_path *path = probing->paths[i];
        if (path && routes_have_same_end(&path->view.route, route)) {
            probing->paths[i] = NULL;
            path_set_route(path, route);
            return path;
        }
    }
    return path_open(&probing->context, route);
}

static void adopt_plan(struct probing *probing, const struct mesh_plan *plan)
{
    struct mesh_path *paths[MESH_MAX_PATHS];
    size_t count = 0;
    for (size_t i = 0; i < plan->count; i++)
        if ((paths[count] = keep_or_open(probing, &plan->routes[i])))
            count++;
    for (size_t i = 0; i < probing->count; i++)
        path_close(probing->paths[i]);
    memcpy(probing->paths, paths, count * sizeof(struct mesh_path *));
    probing->count = count;
    if (count == plan->count) /* else memory ran out, and the next tick tries again */
        probing->plan_revision = plan->revision;
    if (probing->list_revision != plan->list_revision) {
        probing->list_revision = plan->list_revision;
        probing->has_next_visit = false;
        visits_clear(&probing->visits, &probing->view);
    }
}

/* If another thread has the lock, the next tick will do. */
static void exchange(struct probing *probing)
{
    struct mesh_shared *shared = probing->shared;
    if (pthread_mutex_trylock(&shared->lock) != 0)
        return;
    if (shared->plan.revision != probing->plan_revision)
        adopt_plan(probing, &shared->plan);
    if (!probing->has_next_visit && shared->visit_count) {
        probing->has_next_visit = true;
        probing->next_visit = shared->visits[0];
        memmove(shared->visits, shared->visits + 1,
                --shared->visit_count * sizeof(*shared->visits));
    }
    mesh_view_copy(&shared->view, &probing->view);
    shared->view.path_count = probing->count;
    for (size_t i = 0; i < probing->count; i++)
        shared->view.paths[i] = probing->paths[i]->view;
    mesh_events_move(&shared->events, &probing->context.events);
    pthread_mutex_unlock(&shared->lock);
}

static void end_period(struct probing *probing)
{
    for (size_t i = 0; i < probing->count; i++)
        path_end_period(probing->paths[i], &probing->context);
    if (visits_end_period(&probing->visits, &probing->context, &probing->view,
                          probing->has_next_visit ? &probing->next_visit : NULL))
        probing->has_next_visit = false;
}

static void tick(struct probing *probing, int64_t now_ns)
{
    struct path_context *context = &probing->context;
    int64_t delay_ns = now_ns - probing->due_ns;
    probing->view.totals.wakeups++;
    probing->view.totals.wakeup_delay_ns += (uint64_t)delay_ns;
    for (size_t i = 0; i < probing->count; i++) {
        if (delay_ns > PATH_STALL_NS)
            drops_disturb(&probing->paths[i]->view.drops);
        path_judge(probing->paths[i], context, now_ns);
    }
    if (++probing->ticks % context->period_ticks == 0)
        end_period(probing);
    exchange(probing);
    /* The probes go last, so that the thread is free when their replies come. */
    for (size_t i = 0; i < probing->count; i++)
        path_send(probing->paths[i], context, now_ns);
    visits_send(&probing->visits, context, &probing->view, now_ns);
    /* A thread that fell behind does not catch up in a burst. */
    probing->due_ns =
        (delay_ns < context->tick_ns / 2 ? probing->due_ns : now_ns) + context->tick_ns;
}

/* Returns whether more may be waiting. */
static bool take_kernel_replies(struct probing *probing)
{
    struct kernel_source *source;
    struct urds_addr from;
    for (unsigned taken = 0; taken < KERNEL_REPLIES_AT_ONCE; taken++) {
        if (!kernel_probes_next(&probing->context.kernel, &source, &from))
            return false;
        int64_t now_ns = clock_now_ns();
        for (size_t i = 0; i < probing->count; i++) {
            struct mesh_path *path = probing->paths[i];
            if (path->link.source == source &&
                IN6_ARE_ADDR_EQUAL(&path->view.route.destination.ip, &from.ip))
                path_take_kernel_reply(path, now_ns);
        }
    }
    return true;
}

int64_t probing_work(void *context, struct datagram_endpoint *endpoint, int64_t now_ns)
{
    struct probing *probing = context;
    probing->context.datagrams = endpoint;
    probing->due_ns = probing->due_ns ?: now_ns;
    bool has_more = take_kernel_replies(probing);
    if (now_ns >= probing->due_ns) {
        tick(probing, now_ns);
        has_more = take_kernel_replies(probing);
    }
    return has_more ? now_ns : probing->due_ns;
}
