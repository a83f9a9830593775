#include "stress/cluster/evidence.h"

#include <math.h>

#include "common/measure/blame.h"
#include "common/measure/matrix_observations.h"
#include "stress/cluster/outliers.h"
#include "stress/cluster/paths.h"
#include "stress/cluster/subnets.h"

/* A link broke between the first and the last round in which its ends saw any link break. */
static void date_breaks(struct cluster_state *cluster, size_t first)
{
    for (size_t i = first; i < cluster->evidence.count; i++) {
        struct observation *seen = &cluster->evidence.of[i];
        const struct cluster_node *from = &cluster->nodes[seen->from],
                                  *to = &cluster->nodes[seen->to];
        if (seen->measure != MEASURE_BREAKS || !(from->first_break_s > 0))
            continue;
        bool both = to->first_break_s > 0 && to->first_break_s <= from->last_break_s &&
                    from->first_break_s <= to->last_break_s;
        seen->first_s = both ? fmax(from->first_break_s, to->first_break_s) : from->first_break_s;
        seen->last_s = both ? fmin(from->last_break_s, to->last_break_s) : from->last_break_s;
    }
}

/* Without follow-ups, the matrix is all the evidence that there is. */
static void observe_matrix(struct cluster_state *cluster, size_t subnet, bool breaks_count)
{
    struct threshold thresholds[JUDGED_METRICS];
    bool counted[CLUSTER_MAX_NODES];
    struct matrix_judgement judgement = {.matrix = &cluster->matrix,
                                         .subnet = subnet,
                                         .host_count = cluster->hosts.count,
                                         .counted = counted};
    size_t first = cluster->evidence.count;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        counted[rank] = cluster_is_working(cluster, subnet, rank);
    if (!cluster->command.follow_up.enabled) {
        outliers_measure(cluster, subnet, thresholds);
        for (enum metric metric = 0; metric < JUDGED_METRICS; metric++) {
            judgement.references[metric] = thresholds[metric].reference;
            judgement.limits[metric] = thresholds[metric].limit;
        }
        observations_of_failed_pairs(&cluster->evidence, &judgement);
    }
    if (breaks_count)
        observations_of_broken_pairs(&cluster->evidence, &judgement);
    date_breaks(cluster, first);
}

/* The matrix has the last lap's figures, so those that showed a fault are put back into it. */
static void mark_pair(struct cluster_state *cluster, const struct observation *seen)
{
    struct matrix_pair *pair = matrix_find(&cluster->matrix, seen->subnet, seen->from, seen->to);
    enum metric metric = seen->measure == MEASURE_BANDWIDTH ? METRIC_BANDWIDTH : METRIC_RTT;
    if (seen->measure == MEASURE_CONTACT && !pair && seen->cause &&
        outliers_is_in_pattern(cluster, seen->subnet, seen->from, seen->to)) {
        pair = cluster_make_pair(cluster, seen->subnet, seen->from, seen->to);
        if (pair)
            cluster_fail_pair(cluster, seen->from, pair, seen->cause);
    } else if (pair && (seen->measure == MEASURE_BANDWIDTH || seen->measure == MEASURE_LATENCY) &&
               !(pair->outliers >> metric & 1)) {
        pair->of[metric] = seen->value;
        pair->outliers |= (uint8_t)(1U << metric);
    }
}

static const char *subnet_name(const void *context, size_t subnet)
{
    return ((const struct cluster_state *)context)->subnets[subnet].name;
}

static const char *port_name(const void *context, size_t subnet, size_t host)
{
    const struct node_port *port = subnets_port(context, subnet, host);
    return port ? port->name : NULL;
}

static void note_busy_hosts(struct cluster_state *cluster)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (cluster->nodes[rank].was_busy)
            findings_add(
                &cluster->findings,
                &(struct finding){.kind = FINDING_NODE,
                                  .fault = FAULT_BUSY,
                                  .hosts = (const char *const *)&cluster->hosts.names[rank],
                                  .host_count = 1},
                "%s had low bandwidth, but its tasks waited for a processor for long enough to "
                "explain that, so its port was not judged then: look for other work on that host",
                cluster->hosts.names[rank]);
}

static struct blame_topology topology_of(struct cluster_state *cluster)
{
    const struct switches *switches = &cluster->switches;
    if (!switches_place(cluster))
        return (struct blame_topology){0};
    return (struct blame_topology){.graph = &switches->inventory.graph,
                                   .ports = switches->ports,
                                   .errors = switches->errors,
                                   .limits_ignore_distance = !cluster->command.follow_up.enabled};
}

/* The paths are judged first, so that blame does not see the pairs that a bad link explains. */
static void blame_run(struct cluster_state *cluster, struct findings *findings)
{
    struct blame_input input = {.hosts = (const char *const *)cluster->hosts.names,
                                .host_count = cluster->hosts.count,
                                .subnet_name = subnet_name,
                                .port_name = port_name,
                                .context = cluster,
                                .several_ports = cluster->subnet_count > 1};
    cluster_judge_paths(cluster, &input);
    cluster_excuse_pairs(cluster);
    input.observations = cluster->evidence.of;
    input.count = cluster->evidence.count;
    input.topology = topology_of(cluster);
    blame(&input, findings);
}

bool evidence_judge(struct cluster_state *cluster, bool breaks_count)
{
    struct findings findings = {0};
    bool lost_contact = false, fails = false;
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        observe_matrix(cluster, subnet, breaks_count);
    blame_run(cluster, &findings);
    for (const struct finding *each = findings.of; each && each < findings.of + findings.count;
         each++) {
        fails |= each->fails;
        lost_contact |= each->fails && (each->fault == FAULT_UNREACHABLE ||
                                        each->fault == FAULT_OUTAGE || each->fault == FAULT_MTU);
    }
    for (size_t i = 0; fails && cluster->command.follow_up.enabled && i < cluster->evidence.count;
         i++)
        if (cluster->evidence.of[i].outcome == OBSERVED_BAD)
            mark_pair(cluster, &cluster->evidence.of[i]);
    findings_judge(&findings, &cluster->verdict);
    if (cluster->evidence.overflowed)
        verdict_fail(
            &cluster->verdict,
            "there were more faults than the run can record, so the findings are incomplete");
    findings_merge(&cluster->findings, &findings);
    findings_free(&findings);
    note_busy_hosts(cluster);
    return lost_contact;
}

void evidence_write(struct json_object *summary, const struct cluster_state *cluster)
{
    struct json_object *observations = jsonl_add_array(summary, "observations");
    for (size_t i = 0; observations && i < cluster->evidence.count; i++) {
        const struct observation *seen = &cluster->evidence.of[i];
        struct json_object *object = observation_to_json(seen);
        if (seen->outcome == OBSERVED_BAD && port_name(cluster, seen->subnet, seen->from)) {
            jsonl_add_string(object, "from_port", port_name(cluster, seen->subnet, seen->from));
            jsonl_add_string(object, "to_port", port_name(cluster, seen->subnet, seen->to));
        }
        json_object_array_add(observations, object);
    }
}
