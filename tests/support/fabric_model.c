#include "tests/support/fabric_model.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define PORT_BYTES_PER_S 24e9
#define TAIL_CHANCE 0.02

enum hop {
    HOST_OUT,
    HOST_IN,
    LEAF_UP,
    LEAF_DOWN,
    POD_UP,
    POD_DOWN,
};

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x7fb5d329728ea185);
    value = (value ^ value >> 27) * UINT64_C(0x81dadef4bc2dd44d);
    return value ^ value >> 33;
}

static double fraction(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

double model_random(struct fabric_model *model)
{
    model->random += UINT64_C(0x9e3779b97f4a7c15);
    return fraction(mix(model->random));
}

static size_t below(struct fabric_model *model, size_t bound)
{
    return (size_t)(model_random(model) * (double)bound);
}

void model_init(struct fabric_model *model, size_t nodes, uint64_t seed)
{
    memset(model, 0, sizeof(*model));
    model->random = mix(seed + 1);
    model->nodes = nodes;
    size_t largest_leaf = MIN(nodes / 2, 32), least_leaf = nodes < 16 ? 2 : nodes < 128 ? 4 : 16;
    model->leaf_size = least_leaf + below(model, largest_leaf - least_leaf + 1);
    /* A host that is alone on its switch cannot be told from a slow one, without a topology. */
    while (nodes % model->leaf_size == 1)
        model->leaf_size++;
    if (nodes <= 32 && below(model, 3) == 0)
        model->leaf_size = nodes;
    model->pod_size = below(model, 2) ? nodes : 2 + below(model, 7);
    size_t oversubscription = 1 + below(model, 3);
    model->uplinks = howmany(model->leaf_size, oversubscription);
    model->hashed_routes = below(model, 2);
    model->drops_when_congested = below(model, 4) == 0;
    model->acks_queue = below(model, 2);
    model->switch_us = 0.2 + 0.6 * model_random(model);
    model->host_us = 1.5;
    model->slow_host_chance = 0.001;
    bool shuffled = below(model, 3) == 0;
    for (size_t rank = 0; rank < nodes; rank++) {
        size_t other = shuffled ? below(model, rank + 1) : rank;
        model->places[rank] = model->places[other];
        model->places[other] = (uint16_t)rank;
    }
}

static size_t route_of(const struct fabric_model *model, size_t from, size_t to)
{
    return model->hashed_routes ? mix(model->round_seed + (from << 16) + to) >> 32
                                : model->places[to];
}

/* Gives the link that the flow takes at each hop, and returns the number of hops. */
static size_t find_path(const struct fabric_model *model, size_t from, size_t to, size_t links[6])
{
    size_t leaves[] = {model_leaf(model, from), model_leaf(model, to)};
    size_t route = route_of(model, from, to);
    size_t pod_links = model->uplinks * model->pod_size;
    links[HOST_OUT] = from;
    links[HOST_IN] = to;
    if (leaves[0] == leaves[1])
        return LEAF_UP;
    for (size_t end = 0; end < 2; end++) {
        links[LEAF_UP + end] =
            (leaves[end] * model->uplinks + route % model->uplinks) % MODEL_MAX_LINKS;
        links[POD_UP + end] =
            (leaves[end] / model->pod_size * pod_links + route % pod_links) % MODEL_MAX_LINKS;
    }
    return leaves[0] / model->pod_size == leaves[1] / model->pod_size ? POD_UP : POD_DOWN + 1;
}

static void slow_a_host(struct fabric_model *model, double now_s)
{
    struct slow_host *host = &model->slow_hosts[below(model, model->nodes)];
    if (host->until_s > now_s)
        return;
    host->shows = below(model, 2);
    host->until_s = now_s + (host->shows ? 30 : 3) * model_random(model);
    host->factor = 0.3 + 0.7 * model_random(model);
}

static void count_flows(struct cluster_rig *rig, const struct meeting *meetings, size_t count)
{
    struct fabric_model *model = rig->context;
    size_t links[6];
    if (!rig->cluster.command.follow_up.resumes)
        model->round_seed = mix(model->random++);
    for (size_t hop = 0; hop <= POD_DOWN; hop++)
        memset(model->flows[hop], 0, MIN(8 * model->nodes, MODEL_MAX_LINKS) * sizeof(uint32_t));
    for (const struct meeting *each = meetings; each < meetings + count; each++)
        for (size_t hop = each->watch ? 0 : find_path(model, each->from, each->to, links); hop--;)
            model->flows[hop][links[hop]]++;
    double due = model->slow_host_chance * (double)model->nodes;
    for (unsigned tried = 0; tried < due; tried++)
        if (model_random(model) < due - tried)
            slow_a_host(model, rig->now_s);
}

static bool is_active(const struct planted_fault *fault, double now_s)
{
    return now_s >= fault->when.from_s && now_s < fault->when.until_s &&
           (fault->kind != PLANTED_FLAPPING || fmod(now_s, 10) < 3);
}

static bool lies_on(const struct fabric_model *model, const struct planted_fault *fault,
                    size_t from, size_t to)
{
    size_t leaf = model_leaf(model, fault->node);
    if (fault->kind == PLANTED_UPLINK)
        return (model_leaf(model, from) == leaf) != (model_leaf(model, to) == leaf);
    if (fault->kind == PLANTED_PAIR)
        return (from == fault->node && to == fault->peer) ||
               (from == fault->peer && to == fault->node);
    return from == fault->node || to == fault->node;
}

/* Returns the share of a port's rate that the fault leaves to the flow. */
static double apply_fault(struct cluster_rig *rig, const struct planted_fault *fault,
                          const size_t links[6], struct pair_test *test)
{
    const struct fabric_model *model = rig->context;
    bool sends = test->from == fault->node;
    bool its_way = !fault->direction || (fault->direction == DIRECTION_SEND) == sends;
    enum hop hop = sends ? HOST_OUT : HOST_IN;
    bool both_ways = model->flows[sends ? HOST_IN : HOST_OUT][fault->node] > 0;
    switch (fault->kind) {
    case PLANTED_MTU:
        test->failure = FAILURE_ONLY_SMALL;
        return 1;
    case PLANTED_LOSS:
        test->lost += (float)(fault->size * (its_way ? 1 : 0.05)) * test->packets;
        return its_way ? 1 / (1 + 50 * fault->size) : 1;
    case PLANTED_LATENCY:
        test->rtt_us += (float)(fault->size * (model->host_us + 5 * model->switch_us));
        return 1;
    case PLANTED_UPLINK:
        hop = model_leaf(model, test->from) == model_leaf(model, fault->node) ? LEAF_UP : LEAF_DOWN;
        return fault->size / MAX(model->flows[hop][links[hop]], 1);
    case PLANTED_PAIR:
        return fault->size;
    case PLANTED_BANDWIDTH:
    case PLANTED_FLAPPING:
        return its_way || (model->acks_queue && both_ways)
                   ? fault->size / MAX(model->flows[hop][fault->node], 1)
                   : 1;
    default:
        return 1;
    }
}

/* The hop at which the flow meets the bad link, in either direction, or else HOST_OUT. */
static enum hop hop_over(const struct fabric_model *model, const struct planted_link *link,
                         size_t from, size_t to)
{
    size_t (*group_of)(const struct fabric_model *, size_t) =
        link->is_of_pod ? model_pod : model_leaf;
    size_t groups[] = {group_of(model, from), group_of(model, to)};
    size_t uplinks = model->uplinks * (link->is_of_pod ? model->pod_size : 1);
    if (groups[0] == groups[1] || route_of(model, from, to) % uplinks != link->uplink)
        return HOST_OUT;
    for (size_t end = 0; end < 2; end++)
        if (groups[end] == link->below ||
            (link->is_whole_switch &&
             (link->is_of_pod || groups[end] / model->pod_size == link->below / model->pod_size)))
            return (link->is_of_pod ? POD_UP : LEAF_UP) + end;
    return HOST_OUT;
}

/* Returns the share of a port's rate that the link leaves to the flow. */
static double apply_bad_link(const struct fabric_model *model, const struct planted_link *link,
                             const size_t links[6], struct pair_test *test)
{
    enum hop hop = hop_over(model, link, test->from, test->to);
    bool goes_up = hop == LEAF_UP || hop == POD_UP;
    if (link->kind == PLANTED_LATENCY && (hop || hop_over(model, link, test->to, test->from)))
        test->rtt_us += (float)(link->size * (model->host_us + 5 * model->switch_us));
    if (link->kind == PLANTED_LATENCY || !hop ||
        (link->direction && (link->direction == DIRECTION_SEND) != goes_up))
        return 1;
    if (link->kind == PLANTED_BANDWIDTH)
        return link->size / MAX(model->flows[hop][links[hop]], 1);
    test->lost += (float)link->size * test->packets;
    return 1 / (1 + 50 * link->size);
}

/* A factor of at least 1. Both directions of a pair share its tail. */
static double noise(struct cluster_rig *rig, const struct pair_test *test, uint64_t kind,
                    double steady, double tail)
{
    struct fabric_model *model = rig->context;
    uint64_t pair = (uint64_t)MIN(test->from, test->to) << 16 | MAX(test->from, test->to);
    double draw =
        fraction(mix(mix(model->round_seed + rig->rounds) + (kind << 32) + pair)) / TAIL_CHANCE;
    return 1 + steady * (model_random(model) + model_random(model)) +
           (draw < 1 ? tail * (pow(draw, -1 / 1.2) - 1) : 0);
}

static void apply_slow_hosts(const struct cluster_rig *rig, struct pair_test *test)
{
    const struct fabric_model *model = rig->context;
    for (size_t end = 0; end < 2; end++) {
        const struct slow_host *host = &model->slow_hosts[end ? test->to : test->from];
        if (rig->now_s >= host->until_s)
            continue;
        float delay_us = (float)(10 * (1 - host->factor));
        test->bytes_per_s *= (float)host->factor;
        test->rtt_us += delay_us;
        if (host->shows && !end) {
            test->wait_share = (float)(1 - host->factor);
            test->probe_wait_us = delay_us;
        }
    }
}

static void measure(struct cluster_rig *rig, size_t from, size_t to, struct pair_test *test)
{
    struct fabric_model *model = rig->context;
    size_t links[6] = {0}, hops = find_path(model, from, to, links);
    uint32_t crowd = 1;
    for (size_t hop = 0; hop < hops; hop++)
        crowd = MAX(crowd, model->flows[hop][links[hop]]);
    double share = 1.0 / crowd, cap = (double)rig->options.plan.rate * 65536 / PORT_BYTES_PER_S;
    test->rtt_us = (float)(model->host_us + model->switch_us * (double)(hops - 1));
    if (crowd > 1 && model->drops_when_congested && !(cap > 0))
        test->lost = (float)(0.005 * model_random(model)) * test->packets;
    double alone = 1;
    for (const struct planted_fault *fault = model->faults;
         fault < model->faults + model->fault_count; fault++)
        if (is_active(fault, rig->now_s) && lies_on(model, fault, from, to))
            alone = fmin(alone, apply_fault(rig, fault, links, test));
    for (const struct planted_link *link = model->bad_links;
         link < model->bad_links + model->bad_link_count; link++)
        if (rig->now_s >= link->from_s)
            alone = fmin(alone, apply_bad_link(model, link, links, test));
    share = fmin(cap > 0 ? cap / MAX(model->flows[HOST_OUT][from], 1) : share, alone);
    test->bytes_per_s = (float)(PORT_BYTES_PER_S * share / noise(rig, test, 0, 0.015, 0.2));
    if (cap > 0)
        test->request_us = (float)((test->rtt_us + 65536e6 / PORT_BYTES_PER_S / alone) *
                                   noise(rig, test, 1, 0.05, 0.5));
    test->rtt_us *= (float)noise(rig, test, 1, 0.05, 0.5);
    apply_slow_hosts(rig, test);
}

/* The next outage of the pair, or if there is none the last. */
static struct time_span outage_of(struct cluster_rig *rig, size_t a, size_t b)
{
    const struct fabric_model *model = rig->context;
    struct time_span found = {0};
    for (const struct planted_fault *fault = model->faults;
         fault < model->faults + model->fault_count; fault++)
        if (fault->kind <= PLANTED_OUTAGE && lies_on(model, fault, a, b) &&
            (found.until_s <= rig->now_s ||
             (fault->when.until_s > rig->now_s && fault->when.from_s < found.from_s)))
            found = fault->when;
    return found;
}

void model_attach(struct fabric_model *model, struct cluster_rig *rig)
{
    rig->context = model;
    rig->begin_round = count_flows;
    rig->fabric = measure;
    rig->outage = outage_of;
}
