#include "common/paths/dead_links.h"

#include <stdlib.h>
#include <string.h>

/* The answer to a trace can be lost on its way back, and so can the replies of the same flows. This
 * is the greatest chance of that coincidence at which a link is still named. */
#define CHANCE_OF_COINCIDENCE 0.05

/* A path's step from a router that answered: to one that did not, or to its last router. */
struct step {
    struct step_key {
        uint64_t subnet;
        struct in6_addr far; /* the destination's router, or all zeros for one that is not known */
        struct in6_addr near;
    } key;
    size_t path;
    unsigned hop;  /* the far one */
    bool is_end;   /* neither a trace nor a probe of the path is known to have got over it */
    double chance; /* that the path would have only silent flows, if those fell at random */
};

/* The steps that have one key. */
struct stretch {
    const struct step *first, *end;
    size_t flows;
    double chance;
    bool is_passed;
};

struct last_hop {
    struct in6_addr address;
    size_t host; /* in routers */
};

struct finder {
    struct path_verdict *verdict;
    struct in6_addr *routers; /* by subnet and host: one address of the host's own router */
    struct step *steps;
    size_t count;
    size_t lost_answers; /* paths that work, although their last router was not heard */
};

static size_t host_index(const struct finder *finder, const struct flow *flow, uint64_t host)
{
    return flow->subnet * finder->verdict->names.host_count + host;
}

static int by_address(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct in6_addr));
}

static void keep_lower(struct in6_addr *kept, const struct in6_addr *other)
{
    if (IN6_IS_ADDR_UNSPECIFIED(kept) || by_address(other, kept) < 0)
        *kept = *other;
}

/* A router may answer from several ports. Hosts that were reached through a common one get the same
 * address for it. */
static void share_routers(struct finder *finder, struct last_hop *hops, size_t count)
{
    qsort(hops, count, sizeof(*hops), by_address);
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct in6_addr lowest = hops[first].address;
        for (; end < count && !by_address(&hops[end], &hops[first]); end++)
            keep_lower(&lowest, &finder->routers[hops[end].host]);
        for (size_t i = first; i < end; i++)
            keep_lower(&finder->routers[hops[i].host], &lowest);
    }
}

/* Chooses one address for each host's router. The first hop of the host's own flows is preferred,
 * since a last hop may be the address of an uplink that has no fault. */
static bool find_routers(struct finder *finder)
{
    const struct path_verdict *verdict = finder->verdict;
    struct last_hop *hops = calloc(verdict->path_count + 1, sizeof(*hops));
    size_t count = 0;
    if (!hops)
        return false;
    for (size_t i = 0; i < verdict->path_count; i++) {
        const struct flow *flow = verdict->paths[i].flows;
        if (flow->hop_count < 2 || !hop_is_known(&flow->hops[flow->hop_count - 1]))
            continue;
        hops[count] = (struct last_hop){flow->hops[flow->hop_count - 1].address,
                                        host_index(finder, flow, flow->to)};
        keep_lower(&finder->routers[hops[count].host], &hops[count].address);
        count++;
    }
    share_routers(finder, hops, count);
    free(hops);
    for (size_t i = 0; i < verdict->path_count; i++) {
        const struct flow *flow = verdict->paths[i].flows;
        if (flow->hop_count && hop_is_known(flow->hops))
            finder->routers[host_index(finder, flow, flow->from)] = flow->hops[0].address;
    }
    return true;
}

static size_t count_silent(const struct flow_path *path)
{
    size_t count = 0;
    for (size_t i = 0; i < path->count; i++)
        count += flow_is_silent(&path->flows[i], path->is_lossy);
    return count;
}

/* flows and silent are those of the path's pair. */
static void list_steps(struct finder *finder, size_t index, size_t flows, size_t silent)
{
    const struct flow_path *path = &finder->verdict->paths[index];
    const struct flow *flow = path->flows;
    bool is_silent = count_silent(path) == path->count;
    unsigned heard = flow->hop_count;
    double chance = 1;
    while (heard && !hop_is_known(&flow->hops[heard - 1]))
        heard--;
    for (size_t i = 0; is_silent && i < path->count; i++)
        chance *= (double)(silent - i) / (double)(flows - i);
    finder->lost_answers += !is_silent && heard < flow->hop_count;
    for (unsigned hop = 1; hop < flow->hop_count; hop++) {
        bool is_last = hop + 1 == flow->hop_count;
        if (!hop_is_known(&flow->hops[hop - 1]) || (!is_last && hop_is_known(&flow->hops[hop])))
            continue;
        finder->steps[finder->count++] = (struct step){
            {flow->subnet,
             is_last ? finder->routers[host_index(finder, flow, flow->to)] : in6addr_any,
             flow->hops[hop - 1].address},
            index,
            hop,
            is_silent && hop == heard,
            chance};
    }
}

static void list_all_steps(struct finder *finder)
{
    const struct flow_path *paths = finder->verdict->paths;
    size_t count = finder->verdict->path_count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t flows = 0, silent = 0;
        for (; end < count && flows_are_of_one_pair(paths[first].flows, paths[end].flows); end++) {
            flows += paths[end].count;
            silent += count_silent(&paths[end]);
        }
        for (size_t i = first; i < end; i++)
            list_steps(finder, i, flows, silent);
    }
}

static int by_key(const struct step *a, const struct step *b)
{
    return memcmp(&a->key, &b->key, sizeof(a->key));
}

/* Steps whose far end is known come first. */
static int in_order(const void *first, const void *second)
{
    const struct step *a = first, *b = second;
    return by_key(b, a) ?: (a->path > b->path) - (a->path < b->path);
}

static struct stretch stretch_at(const struct finder *finder, const struct step *first)
{
    struct stretch stretch = {first, first, .chance = 1};
    for (; stretch.end < finder->steps + finder->count && !by_key(first, stretch.end);
         stretch.end++) {
        stretch.is_passed |= !stretch.end->is_end;
        stretch.chance *= stretch.end->chance;
        stretch.flows += finder->verdict->paths[stretch.end->path].count;
    }
    return stretch;
}

static const struct flow *flow_of(const struct finder *finder, const struct step *step)
{
    return finder->verdict->paths[step->path].flows;
}

/* One cable stops the traces in both directions. Where routers answer by port, the router at its
 * near end also has another address for each first hop from which it is reached. */
static bool is_same_link(const struct finder *finder, const struct step *named,
                         const struct step *step)
{
    if (named->key.subnet != step->key.subnet || IN6_IS_ADDR_UNSPECIFIED(&named->key.far))
        return false;
    if (IN6_IS_ADDR_UNSPECIFIED(&step->key.far))
        return step->hop == 1 && !by_address(&named->key.far, &step->key.near);
    return finder->verdict->graph.by_port && !by_address(&named->key.far, &step->key.far) &&
           by_address(flow_of(finder, named)->hops, flow_of(finder, step)->hops);
}

static void report(const struct finder *finder, const struct stretch *stretch)
{
    char near[URDS_ADDR_TEXT], far[URDS_ADDR_TEXT];
    const struct step_key *key = &stretch->first->key;
    const struct flow *flow = flow_of(finder, stretch->first);
    const struct blame_input *names = &finder->verdict->names;
    const char *subnet = names->subnet_name ? names->subnet_name(names->context, key->subnet) : "";
    const char *ends[] = {hop_text(&key->near, near), hop_text(&key->far, far)};
    bool is_known = !IN6_IS_ADDR_UNSPECIFIED(&key->far);
    findings_add(&finder->verdict->findings,
                 &(struct finding){.kind = FINDING_LINK,
                                   .fault = FAULT_UNREACHABLE,
                                   .fails = true,
                                   .subnet = subnet && subnet[0] ? subnet : NULL,
                                   .ends = {{.name = ends[0]}, {.name = ends[1]}}},
                 "the link from the router %s to %s%s drops everything, but is still in use: %zu "
                 "flows, as from %s to %s, got no further, while others were answered; %s",
                 ends[0], is_known ? "the router " : "a next one that was never heard",
                 is_known ? ends[1] : "", stretch->flows, names->hosts[flow->from],
                 names->hosts[flow->to],
                 is_known ? "check the cable between them, whose ports may have other addresses"
                          : "check its next hops on that route that no trace shows, and their "
                            "cables");
}

/* Each lost answer is another opportunity for the coincidence. */
static bool judge_stretches(const struct finder *finder)
{
    size_t *named = calloc(finder->count + 1, sizeof(*named)), count = 0;
    struct stretch stretch = {.end = finder->steps};
    if (!named)
        return false;
    while (stretch.end < finder->steps + finder->count) {
        stretch = stretch_at(finder, stretch.end);
        bool is_dead = false;
        for (size_t i = 0; !stretch.is_passed && !is_dead && i < count; i++)
            is_dead = is_same_link(finder, &finder->steps[named[i]], stretch.first);
        if (!is_dead && !stretch.is_passed && count < FINDINGS_MAX &&
            stretch.chance * (double)(finder->lost_answers + 1) < CHANCE_OF_COINCIDENCE) {
            report(finder, &stretch);
            named[count++] = (size_t)(stretch.first - finder->steps);
            is_dead = true;
        }
        for (const struct step *step = stretch.first; is_dead && step < stretch.end; step++)
            finder->verdict->is_dead[step->path] = true;
    }
    free(named);
    return true;
}

bool dead_links_find(struct path_verdict *verdict)
{
    size_t room = 1;
    for (size_t i = 0; i < verdict->path_count; i++)
        room += (verdict->paths[i].flows->hop_count + 1) / 2;
    struct finder finder = {.verdict = verdict,
                            .routers = calloc(verdict->subnet_count * verdict->names.host_count + 1,
                                              sizeof(struct in6_addr)),
                            .steps = calloc(room, sizeof(struct step))};
    bool done = finder.routers && finder.steps && find_routers(&finder);
    if (done) {
        list_all_steps(&finder);
        qsort(finder.steps, finder.count, sizeof(struct step), in_order);
        done = judge_stretches(&finder);
    }
    free(finder.routers);
    free(finder.steps);
    return done;
}
