#include "stress/cluster/paths.h"

#include <sys/param.h>

#include "common/output/jsonl.h"

static struct loss_limit loss_limit_of(const struct cluster_state *cluster)
{
    double given = cluster->options->cluster.loss_percent;
    return given < 0 ? default_loss_limit : (struct loss_limit){.percent = given};
}

/* The number of the control port is taken by the probes beside the load, so this uses the next. */
static struct urds_addr responder_of(const struct cluster_state *cluster, size_t subnet,
                                     size_t rank)
{
    struct urds_addr address = address_with_port(&cluster->subnets[subnet].addresses[rank],
                                                 cluster->options->plan.port + 1);
    if (IN6_IS_ADDR_LINKLOCAL(&address.ip))
        address.scope_id = cluster->nodes[cluster->rank].address.scope_id;
    return address;
}

/* Neighbours in the list often share a switch, so the peers are spread evenly over it. */
static void choose_peers(const struct cluster_state *cluster, size_t index,
                         struct survey_subnet *subnet)
{
    size_t others[CLUSTER_MAX_NODES], count = 0;
    for (size_t i = 1; i < cluster->hosts.count; i++) {
        size_t rank = (cluster->rank + i) % cluster->hosts.count;
        if (cluster_is_alive(cluster, rank) && cluster_is_on_subnet(cluster, index, rank))
            others[count++] = rank;
    }
    subnet->count =
        MIN(MIN(count, PATH_SURVEY_MAX_PEERS), FLOWS_MAX_A_PAIR / cluster->options->plan.paths);
    for (size_t i = 0; i < subnet->count; i++) {
        size_t rank = others[(2 * i + 1) * count / (2 * subnet->count)];
        subnet->peers[i] =
            (struct survey_peer){.route.destination = responder_of(cluster, index, rank),
                                 .subnet = index,
                                 .from = cluster->rank,
                                 .to = rank};
    }
}

/* Returns how many subnets this rank is on. */
static size_t describe_subnets(const struct cluster_state *cluster,
                               struct survey_subnet subnets[MAX_SUBNETS])
{
    size_t count = 0;
    for (size_t index = 0; index < cluster->subnet_count; index++) {
        if (!cluster_is_on_subnet(cluster, index, cluster->rank))
            continue;
        subnets[count].local = responder_of(cluster, index, cluster->rank);
        subnets[count].transport = (enum urds_transport)cluster->subnets[index].transport;
        choose_peers(cluster, index, &subnets[count++]);
    }
    return count;
}

bool rank_paths_turn(struct rank_paths *paths, struct cluster_state *cluster)
{
    static struct survey_subnet subnets[MAX_SUBNETS];
    const struct plan *plan = &cluster->options->plan;
    struct cluster_node *node = &cluster->nodes[cluster->rank];
    if (!plan->paths)
        return true;
    if (!paths->is_answering)
        path_survey_answer(&paths->survey, subnets, describe_subnets(cluster, subnets),
                           &node->reasons);
    paths->is_answering = true;
    if (!paths->has_begun && !path_survey_is_answering(&paths->survey, &node->reasons))
        return false;
    if (cluster->command.phase != ROUND_FINISH || cluster->command.stopping ||
        node->progress.interrupted)
        return true;
    if (!paths->has_begun)
        path_survey_begin(&paths->survey, subnets, describe_subnets(cluster, subnets),
                          (unsigned)plan->paths, (uint8_t)plan->tos, loss_limit_of(cluster),
                          &node->reasons);
    paths->has_begun = true;
    return path_survey_collect(&paths->survey, &node->flows, &node->reasons);
}

struct json_object *wire_flow(const struct cluster_state *cluster, size_t index)
{
    struct json_object *message = jsonl_line("flow");
    jsonl_add_uint(message, "index", index);
    flow_write(message, &cluster->nodes[cluster->rank].flows.of[index]);
    return message;
}

bool wire_read_flow(struct cluster_state *cluster, size_t rank, struct json_object *message,
                    struct verdict *why)
{
    struct flow flow;
    uint64_t index;
    if (!field_read(message, "index", MAX_SUBNETS * FLOWS_MAX_A_PAIR - 1, &index, why) ||
        !flow_read(message, &flow, why))
        return false;
    flow.from = rank;
    if (flow.subnet >= cluster->subnet_count || flow.to >= cluster->hosts.count || flow.to == rank)
        return field_is_bad(why, "to");
    return flows_put(&cluster->nodes[rank].flows, index, &flow) || field_is_bad(why, "index");
}

/* A node that died during the survey has a finding of its own. */
static bool gather_flows(const struct cluster_state *cluster, struct flows *into)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct flows *flows = &cluster->nodes[rank].flows;
        for (size_t i = 0; i < flows->count; i++)
            if (cluster_is_alive(cluster, flows->of[i].to) &&
                !flows_put(into, into->count, &flows->of[i]))
                return false;
    }
    return true;
}

void cluster_judge_paths(struct cluster_state *cluster, const struct blame_input *names)
{
    struct path_verdict *paths = &cluster->paths;
    if (!cluster->options->plan.paths)
        return;
    *paths = (struct path_verdict){
        .names = *names, .subnet_count = cluster->subnet_count, .limit = loss_limit_of(cluster)};
    if (!gather_flows(cluster, &paths->flows))
        verdict_fail(&cluster->verdict, "out of memory for the paths");
    path_verdict_judge(paths);
    findings_judge(&paths->findings, &cluster->verdict);
    findings_merge(&cluster->findings, &paths->findings);
    bool is_cut_short = cluster->command.stopping;
    for (size_t rank = 0; is_cut_short && rank < cluster->hosts.count; rank++)
        if (cluster_is_alive(cluster, rank) && !cluster->nodes[rank].flows.count)
            verdict_fail(&cluster->verdict, "a signal ended the run before the paths were tested");
}

void cluster_excuse_pairs(struct cluster_state *cluster)
{
    struct observations kept = {.overflowed = cluster->evidence.overflowed};
    if (!cluster->paths.findings.count)
        return;
    for (size_t i = 0; i < cluster->evidence.count; i++) {
        const struct observation *seen = &cluster->evidence.of[i];
        if (seen->outcome == OBSERVED_GOOD ||
            !path_verdict_explains(&cluster->paths, seen->subnet, seen->from, seen->to))
            observations_add(&kept, seen);
    }
    observations_free(&cluster->evidence);
    cluster->evidence = kept;
}
