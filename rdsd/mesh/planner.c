#include "rdsd/mesh/planner.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "rdsd/mesh/survey.h"

#define SURVEY_NS (300 * NS_PER_S)
/* A peer is surveyed sooner while a path to it is down, and while it lacks a rail that we have. */
#define SURVEY_DOWN_NS (5 * NS_PER_S)
#define SURVEY_PARTIAL_NS (30 * NS_PER_S)
/* Reading this host's ports takes milliseconds, so a reading is kept for this long. */
#define HOST_LIFE_NS (20 * NS_PER_S)
#define FIRST_SEARCH_PAUSE_NS (5 * NS_PER_S)
#define LAST_SEARCH_PAUSE_NS (3600 * NS_PER_S)

int planner_open(struct planner *planner, struct mesh_shared *shared, char error[HOSTS_ERROR_TEXT])
{
    planner->shared = shared;
    planner->host.settings = &shared->settings;
    /* Nodes whose clocks agree are at the same step, so each gets one visitor at a time. */
    planner->step = (uint64_t)(clock_wall_ns() / MAX(shared->settings.interval_ns, NS_PER_S));
    int result = roster_read(&planner->roster, shared->settings.hosts_path, error);
    shared->list.hosts = planner->roster.ring.count;
    return result;
}

void planner_close(struct planner *planner)
{
    free(planner->watched);
    local_host_free(&planner->host);
    hosts_free(&planner->roster.ring);
}

static void refresh_host(struct planner *planner)
{
    if (planner->host_read_ns && clock_now_ns() < planner->host_read_ns + HOST_LIFE_NS)
        return;
    local_host_read(&planner->host);
    planner->host_read_ns = clock_now_ns();
}

static struct watched *find_watched(struct watched *list, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(list[i].member.name, name) == 0)
            return &list[i];
    return NULL;
}

/* A peer that was watched before keeps its ports if it cannot be asked now. */
static void begin_watching(struct watched *watched, const struct planner *planner,
                           const struct roster *roster, const char *name)
{
    const struct watched *before =
        planner->watched ? find_watched(planner->watched, planner->watched_count, name) : NULL;
    bool is_up = true;
    pthread_mutex_lock(&planner->shared->lock);
    const struct mesh_view *view = &planner->shared->view;
    for (size_t i = 0; i < view->path_count; i++)
        if (strcmp(view->paths[i].route.peer, name) == 0 &&
            (is_up = view->paths[i].state == PATH_UP))
            break;
    pthread_mutex_unlock(&planner->shared->lock);
    if (before && !is_up)
        watched->member = before->member;
    watched->member.name = name;
    watched->member.weight = 0;
    watched->member.must_ask = true;
    watched->member.wants_ports = !roster->names_ports;
}

/* Returns false, and changes nothing, if memory runs out. */
static bool choose_watched(struct planner *planner, const struct roster *roster)
{
    size_t starts[MESH_MAX_PORTS], count = 0, peer;
    size_t slots = roster_starts(roster, starts) * RING_WATCHED;
    struct watched *list = calloc(slots, sizeof(*list));
    if (!list)
        return false;
    for (size_t slot = 0; slot < slots && roster_peer(roster, starts[slot / RING_WATCHED],
                                                      slot % RING_WATCHED, &peer);
         slot++) {
        struct watched *watched = find_watched(list, count, roster->ring.names[peer]);
        if (!watched) {
            watched = &list[count++];
            begin_watching(watched, planner, roster, roster->ring.names[peer]);
        }
        watched->member.weight = MIN(watched->member.weight + 1, RING_WATCHED);
    }
    free(planner->watched);
    planner->watched = list;
    planner->watched_count = count;
    planner->list_revision++;
    return true;
}

static void publish_list(struct planner *planner, bool reload_failed)
{
    const struct roster *roster = &planner->roster;
    struct list_view *list = &planner->shared->list;
    pthread_mutex_lock(&planner->shared->lock);
    *list = (struct list_view){.hosts = roster->ring.count,
                               .own_count = roster->own_count,
                               .reload_failed = reload_failed};
    for (size_t i = 0; i < roster->own_count; i++)
        snprintf(list->own_names[i], MESH_NAME_TEXT, "%s", roster->ring.names[roster->own[i]]);
    pthread_mutex_unlock(&planner->shared->lock);
}

static void find_self(struct planner *planner, struct roster *roster)
{
    planner->host_read_ns = 0;
    refresh_host(planner);
    roster_find_self(roster, &planner->host.addresses, planner->shared);
    if (!roster->own_count && !planner->search_pause_ns && !planner->shared->must_stop)
        warnx("this host is not in the list, so it probes others but nobody probes it");
    planner->search_pause_ns =
        MIN(MAX(2 * planner->search_pause_ns, FIRST_SEARCH_PAUSE_NS), LAST_SEARCH_PAUSE_NS);
    planner->next_search_ns =
        roster->own_count ? INT64_MAX : clock_now_ns() + planner->search_pause_ns;
}

/* At boot, this host's address may come after rdsd has started. */
static void place_self(struct planner *planner)
{
    find_self(planner, &planner->roster);
    if (planner->watched && !planner->roster.own_count)
        return;
    if (!choose_watched(planner, &planner->roster))
        planner->next_search_ns = 0;
    publish_list(planner, planner->shared->list.reload_failed); /* only this thread writes it */
}

static void reload(struct planner *planner)
{
    struct roster roster;
    char error[HOSTS_ERROR_TEXT];
    bool is_good = roster_read(&roster, planner->shared->settings.hosts_path, error) == 0;
    if (is_good) {
        planner->search_pause_ns = 0;
        find_self(planner, &roster);
        snprintf(error, sizeof(error), "out of memory for the new list");
        is_good = choose_watched(planner, &roster);
    }
    hosts_free(is_good ? &planner->roster.ring : &roster.ring);
    if (is_good)
        planner->roster = roster;
    publish_list(planner, !is_good);
    if (is_good)
        warnx("read the list again: it has %zu hosts", roster.ring.count);
    else
        warnx("%s; keeping the old list of %zu hosts", error, planner->roster.ring.count);
}

/* The caller holds the lock. */
static int64_t survey_pause(const struct planner *planner, const struct member *member)
{
    const struct mesh_view *view = &planner->shared->view;
    for (size_t i = 0; i < view->path_count; i++) {
        const struct path_view *path = &view->paths[i];
        /* Each question would add to the backlog of an rdsd that is stopped. */
        if (path_is_down(path) && strcmp(path->route.peer, member->name) == 0)
            return path->state == PATH_NO_RESPONDER ? SURVEY_PARTIAL_NS : SURVEY_DOWN_NS;
    }
    size_t named = member->routes[0].peer_port[0] ? member->count : 0;
    if (!member->wants_ports || named >= MIN(local_host_rails(&planner->host), MESH_MAX_PORTS))
        return SURVEY_NS;
    return named ? SURVEY_PARTIAL_NS : SURVEY_DOWN_NS;
}

static void publish_plan(struct planner *planner)
{
    struct mesh_shared *shared = planner->shared;
    struct mesh_plan *plan = &shared->plan;
    pthread_mutex_lock(&shared->lock);
    if (plan->list_revision != planner->list_revision)
        shared->visit_count = 0;
    plan->list_revision = planner->list_revision;
    plan->revision++;
    plan->count = 0;
    for (size_t i = 0; i < planner->watched_count; i++) {
        const struct member *member = &planner->watched[i].member;
        for (size_t j = 0; j < member->count && plan->count < MESH_MAX_PATHS; j++) {
            plan->routes[plan->count] = member->routes[j];
            plan->routes[plan->count++].weight = member->weight;
        }
    }
    pthread_mutex_unlock(&shared->lock);
}

static void survey_watched(struct planner *planner)
{
    struct member *due[MESH_MAX_PATHS];
    size_t count = 0;
    int64_t now_ns = clock_now_ns();
    pthread_mutex_lock(&planner->shared->lock);
    bool is_published = planner->shared->plan.list_revision == planner->list_revision;
    for (size_t i = 0; i < planner->watched_count; i++) {
        struct watched *watched = &planner->watched[i];
        if (!watched->surveyed_ns ||
            now_ns >= watched->surveyed_ns + survey_pause(planner, &watched->member)) {
            watched->surveyed_ns = now_ns;
            due[count++] = &watched->member;
        }
    }
    pthread_mutex_unlock(&planner->shared->lock);
    if (!count && is_published)
        return;
    refresh_host(planner);
    survey_members(due, count, &planner->host, planner->shared);
    publish_plan(planner);
}

/* A visit takes one of the peer's ports, and the next lap another. On InfiniBand each costs a path
 * query, and the subnet manager has to answer those of every node. The kernel would keep a
 * connection to each host that was visited, so it makes no visits. */
static void queue_visit(struct mesh_shared *shared, const struct member *member, uint64_t lap)
{
    const struct mesh_route *route = member->count ? &member->routes[lap % member->count] : NULL;
    if (route && route->transport != URDS_TRANSPORT_KERNEL && route->problem == ROUTE_USABLE)
        shared->visits[shared->visit_count++] = *route;
}

static bool probes_only_through_kernel(const struct mesh_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        if (plan->routes[i].transport != URDS_TRANSPORT_KERNEL)
            return false;
    return true;
}

static void plan_visits(struct planner *planner)
{
    const struct roster *roster = &planner->roster;
    struct member *members[MESH_QUEUED_VISITS];
    size_t starts[MESH_MAX_PORTS], count = 0, peer;
    pthread_mutex_lock(&planner->shared->lock);
    size_t room = probes_only_through_kernel(&planner->shared->plan)
                      ? 0
                      : MESH_QUEUED_VISITS - planner->shared->visit_count;
    pthread_mutex_unlock(&planner->shared->lock);
    if (room < MESH_QUEUED_VISITS / 2)
        return;
    refresh_host(planner);
    size_t start_count = roster_starts(roster, starts), lap_steps = MAX(roster->ring.count - 1, 1);
    bool wants_ports = !roster->names_ports && local_host_rails(&planner->host);
    for (; count < room; count++) {
        uint64_t step = planner->step + count;
        if (!roster_peer(roster, starts[step / lap_steps % start_count], step, &peer))
            break;
        members[count] = &planner->visited[count];
        *members[count] =
            (struct member){.name = roster->ring.names[peer],
                            .weight = 1,
                            .wants_ports = wants_ports,
                            .must_ask = wants_ports && local_host_rails(&planner->host) > 1};
    }
    survey_members(members, count, &planner->host, planner->shared);
    pthread_mutex_lock(&planner->shared->lock);
    for (size_t i = 0; i < count; i++)
        queue_visit(planner->shared, members[i], planner->step++ / lap_steps);
    pthread_mutex_unlock(&planner->shared->lock);
}

void planner_work(struct planner *planner)
{
    if (atomic_exchange(&planner->shared->must_reload, false))
        reload(planner);
    if (clock_now_ns() >= planner->next_search_ns)
        place_self(planner);
    survey_watched(planner);
    plan_visits(planner);
}
