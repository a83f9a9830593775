#include "stress/cluster/task_group.h"

#include <stdlib.h>
#include <sys/param.h>

#include "stress/pair/route.h"
#include "stress/plan/address.h"
#include "stress/task/message.h"
#include "stress/task/pattern.h"

#define PROBE_SHARE 10U /* with --under-load, probes get one part in this many of --rate */

bool crew_plan(struct plan *plan, const struct roll *roll, struct verdict *why)
{
    enum pattern pattern = roll->options->cluster.pattern;
    bool ipv6 = !urds_addr_is_ipv4(&roll->nodes[roll->rank].address);
    *plan = roll->options->plan;
    plan->active_port = plan->port;
    plan->transport = roll->options->endpoint.transport;
    plan->peers =
        pattern_shares_ports(pattern) ? roll->hosts.count - 1 : 1 + (pattern == PATTERN_RING);
    if (!plan->ack_size)
        plan->ack_size = message_header_size(ipv6);
    if (plan_check(plan, ipv6, why) && plan->port + plan->tasks >= UINT16_MAX)
        verdict_fail(why, "the port (-p) is too high to leave one for each task and the probe");
    return verdict_passed(why);
}

/* Each rank begins with the one after itself, so that not all dial the same one first. */
size_t crew_find_peers(const struct roll *roll, struct peer peers[CLUSTER_MAX_NODES])
{
    const struct order *order = &roll->order;
    enum pattern pattern = roll->options->cluster.pattern;
    size_t places[CLUSTER_MAX_NODES], count = roll_places(roll, order->lane, places), found = 0;
    size_t own = places[roll->rank];
    if (own == NO_PLACE || !roll_is_sound(roll, order->lane, roll->rank))
        return 0;
    for (size_t i = 1; i < roll->hosts.count; i++) {
        size_t rank = (roll->rank + i) % roll->hosts.count;
        if (places[rank] == NO_PLACE || order->roster[rank] != STANDING_OK)
            continue;
        peers[found] = (struct peer){
            .rank = rank,
            .requested = schedule_round_of(pattern, count, own, places[rank]) == order->round,
            .served = schedule_round_of(pattern, count, places[rank], own) == order->round};
        found += peers[found].requested || peers[found].served;
    }
    return found;
}

static struct plan plan_for(const struct roll *roll, const struct plan *load, bool probing)
{
    size_t header = message_header_size(!urds_addr_is_ipv4(&roll->nodes[roll->rank].address));
    struct plan plan = *load;
    if (probing)
        plan = (struct plan){.tasks = 1,
                             .depth = 1,
                             .request_size = header,
                             .ack_size = header,
                             .port = load->port + load->tasks,
                             .tos = load->tos,
                             .rate = load->rate,
                             .limits = load->limits};
    if (plan.rate && roll->options->cluster.under_load) {
        uint64_t probes = MAX(plan.rate / PROBE_SHARE, 1);
        plan.rate = probing ? probes : MAX(plan.rate - probes, 1);
    }
    plan.transport = roll->lanes[roll->order.lane].transport;
    plan.run_id = pattern_seed(roll->order.run_id, roll->order.step);
    return plan;
}

static struct urds_addr task_address(const struct crew *crew, const struct roll *roll, size_t rank,
                                     uint64_t task)
{
    struct urds_addr address = address_with_port(&roll->lanes[roll->order.lane].addresses[rank],
                                                 crew->plan.port + 1 + task);
    if (IN6_IS_ADDR_LINKLOCAL(&address.ip))
        address.scope_id = roll->nodes[roll->rank].address.scope_id;
    return address;
}

bool crew_start(struct crew *crew, const struct roll *roll, const struct plan *plan, bool probing,
                const struct peer *peers, size_t count, struct verdict *why)
{
    *crew = (struct crew){.plan = plan_for(roll, plan, probing), .pool.notice_fd = -1};
    size_t tasks = crew->plan.tasks;
    crew->remotes = calloc(count * tasks, sizeof(*crew->remotes));
    if (!crew->remotes) {
        verdict_fail(why, "out of memory for %zu peers", count);
        return false;
    }
    for (size_t i = 0; i < count * tasks; i++) {
        const struct peer *peer = &peers[i / tasks];
        crew->remotes[i] =
            (struct remote_spec){.addr = task_address(crew, roll, peer->rank, i % tasks),
                                 .requested = peer->requested,
                                 .served = peer->served,
                                 .dialled = peer->rank > roll->rank};
    }
    crew->setup = (struct task_setup){.plan = &crew->plan,
                                      .endpoint = roll->options->endpoint,
                                      .cpus = &roll->options->cpus,
                                      .remotes = crew->remotes,
                                      .remote_count = count * tasks,
                                      .peer_count = count,
                                      .probing = probing,
                                      .outlier_us = roll->options->outlier_us};
    crew->setup.endpoint.local = task_address(crew, roll, roll->rank, 0);
    route_apply(&crew->setup.endpoint, &crew->remotes[0].addr, &crew->plan);
    return pool_start(&crew->pool, &crew->setup, why);
}

void crew_stop(struct crew *crew, struct verdict *why)
{
    pool_stop(&crew->pool, why);
    free(crew->remotes);
    *crew = (struct crew){.pool.notice_fd = -1};
}

struct peer_news crew_news(const struct crew *crew, size_t peer)
{
    struct peer_news news = {0};
    for (unsigned task = 0; task < crew->pool.count; task++) {
        const struct peer_board *board = &pool_peers(&crew->pool, task)[peer];
        if (board->failed && !news.failure)
            news.failure = board->failure;
        news.answers_per_s += board->answers_per_s;
        news.breaks += board->breaks;
        news.held |= board->abandoned && !board->released;
    }
    return news;
}
