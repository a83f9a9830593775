#include "stress/logreport/logged_findings.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/measure/blame.h"
#include "common/measure/matrix_observations.h"
#include "common/output/json_read.h"
#include "stress/logreport/logged_switches.h"

/* Hosts and subnets are numbered as in the summary if it has observations, or else as in the pairs.
 */
struct logged_run {
    const struct record *record;
    struct json_object *logged; /* the observations, or NULL */
    struct observations observations;
    const char **hosts;
    size_t host_count, subnet_count;
};

static const char *subnet_name(const void *context, size_t subnet)
{
    const struct logged_run *run = context;
    return run->logged
               ? string_at(value_item(value_at(run->record->summary, "subnets"), subnet), "subnet")
               : run->record->pairs->subnets[subnet];
}

static const char *port_name(const void *context, size_t subnet, size_t host)
{
    const struct logged_run *run = context;
    for (size_t i = 0; i < value_length(run->logged) && i < OBSERVATIONS_MAX; i++) {
        struct json_object *seen = value_item(run->logged, i);
        if (!value_at(seen, "from_port") || number_at(seen, "subnet_index") != (double)subnet)
            continue;
        if (number_at(seen, "from_rank") == (double)host)
            return string_at(seen, "from_port");
        if (number_at(seen, "to_rank") == (double)host)
            return string_at(seen, "to_port");
    }
    return NULL;
}

static void read_observations(struct logged_run *run)
{
    struct json_object *nodes = value_at(run->record->summary, "nodes");
    struct observation seen;
    for (size_t rank = 0; rank < run->host_count; rank++)
        run->hosts[rank] = string_at(value_item(nodes, rank), "host");
    for (size_t i = 0; i < value_length(run->logged); i++)
        if (observation_from_json(&seen, value_item(run->logged, i), run->host_count,
                                  run->subnet_count))
            observations_add(&run->observations, &seen);
}

/* Blame needs a figure for every outlier. If the limits have moved past one since it was marked,
 * take the figure that is nearer to its limit. */
static void choose_missing_figures(struct pairs *pairs)
{
    for (struct matrix_pair *pair = pairs->matrix.pairs;
         pair && pair < pairs->matrix.pairs + pairs->matrix.count; pair++) {
        const struct logged_limit *limits = pairs->limits[pair->subnet];
        double slow = pair->of[METRIC_RTT] / limits[METRIC_RTT].limit;
        double narrow = limits[METRIC_BANDWIDTH].limit / pair->of[METRIC_BANDWIDTH];
        if (pair->outliers == OUTLIER_WITHIN_LIMITS)
            pair->outliers = narrow > slow ? 1 << METRIC_BANDWIDTH : 1 << METRIC_RTT;
    }
}

static void observe_pairs(struct logged_run *run)
{
    struct pairs *pairs = run->record->pairs;
    bool *counted = calloc(pairs->node_count + 1, sizeof(*counted));
    struct matrix_judgement judgement = {&pairs->matrix, .host_count = pairs->node_count,
                                         .counted = counted};
    for (size_t i = 0; i < pairs->node_count; i++)
        run->hosts[i] = pairs->nodes[i].name;
    if (!counted)
        return;
    for (size_t i = 0; i < pairs->node_count; i++)
        counted[i] = !pairs->nodes[i].entry || string_is(pairs->nodes[i].entry, "state", "ok");
    choose_missing_figures(pairs);
    for (; judgement.subnet < pairs->subnet_count; judgement.subnet++) {
        for (enum metric metric = 0; metric < METRICS; metric++) {
            judgement.references[metric] = pairs->limits[judgement.subnet][metric].reference;
            judgement.limits[metric] = pairs->limits[judgement.subnet][metric].limit;
        }
        observations_of_failed_pairs(&run->observations, &judgement);
    }
    free(counted);
}

static void add_lost_nodes(struct findings *findings, const struct pairs *pairs)
{
    for (const struct logged_node *node = pairs->nodes;
         node && node < pairs->nodes + pairs->node_count; node++) {
        bool died = string_is(node->entry, "state", "died");
        if (node->suspect && (died || string_is(node->entry, "state", "missing")))
            findings_add(findings,
                         &(struct finding){.kind = FINDING_NODE,
                                           .fault = died ? FAULT_DIED : FAULT_MISSING,
                                           .fails = true,
                                           .hosts = (const char *const *)&node->name,
                                           .host_count = 1},
                         "%s %s", node->name, died ? "died" : "never appeared");
    }
}

/* Returns NULL without memory, or for more subnets than a run can have. */
static uint32_t *place_hosts(const struct logged_run *run, const struct placement *placement)
{
    const struct record *record = run->record;
    uint32_t *ports = run->subnet_count > PAIRS_MAX_SUBNETS
                          ? NULL
                          : calloc(run->subnet_count * run->host_count + 1, sizeof(*ports));
    for (size_t subnet = 0; ports && subnet < run->subnet_count; subnet++) {
        size_t index = run->logged ? subnet : logged_subnet_index(record, subnet);
        for (size_t host = 0; host < run->host_count; host++)
            ports[subnet * run->host_count + host] =
                logged_port(placement, run->hosts[host],
                            run->logged ? value_item(value_at(record->summary, "nodes"), host)
                                        : record->pairs->nodes[host].entry,
                            index);
    }
    return ports;
}

static void blame_run(struct findings *findings, const struct record *record,
                      struct json_object *logged, const struct placement *placement)
{
    struct logged_run run = {
        .record = record,
        .logged = logged,
        .host_count = logged
                          ? MIN(value_length(value_at(record->summary, "nodes")), MATRIX_MAX_NODES)
                          : record->pairs->node_count,
        .subnet_count = logged ? value_length(value_at(record->summary, "subnets"))
                               : record->pairs->subnet_count};
    struct findings blamed = {0};
    run.hosts = calloc(run.host_count + 1, sizeof(*run.hosts));
    if (run.hosts && logged)
        read_observations(&run);
    else if (run.hosts)
        observe_pairs(&run);
    uint32_t *ports = run.hosts && placement ? place_hosts(&run, placement) : NULL;
    blame(&(struct blame_input){.observations = run.observations.of,
                                .count = run.observations.count,
                                .hosts = run.hosts,
                                .host_count = run.host_count,
                                .subnet_name = subnet_name,
                                .port_name = port_name,
                                .context = &run,
                                .topology = {.graph = ports ? placement_topology(placement) : NULL,
                                             .ports = ports,
                                             .limits_ignore_distance = true},
                                .several_ports = run.subnet_count > 1},
          &blamed);
    findings_merge(findings, &blamed);
    findings_free(&blamed);
    observations_free(&run.observations);
    free(ports);
    free((void *)run.hosts);
}

/* A link that the topology shows takes the place of the pairs and groups that it explains. */
static void drop_explained(struct findings *findings, const struct record *record,
                           struct json_object *observations, const struct findings *placed)
{
    struct findings unplaced = {0},
                    kept = {.omitted = findings->omitted, .omitted_fails = findings->omitted_fails};
    blame_run(&unplaced, record, observations, NULL);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->of[i];
        if (finding_names_suspects(finding) || !findings_have(&unplaced, finding) ||
            findings_have(placed, finding))
            findings_add(&kept, finding, "%s", finding->detail);
    }
    findings_free(&unplaced);
    findings_free(findings);
    *findings = kept;
}

/* A run that had a topology knew the routes of the moment, so its findings stand as they are. */
void logged_findings_add(struct findings *findings, const struct record *record,
                         const struct placement *placement)
{
    struct json_object *listed = value_at(record->summary, "findings");
    struct json_object *observations = value_at(record->summary, "observations");
    struct findings blamed = {0};
    for (size_t i = 0; i < value_length(listed); i++)
        findings_read(findings, value_item(listed, i));
    if (observations && !value_at(record->summary, "topology")) {
        blame_run(&blamed, record, observations, placement);
        if (placement)
            drop_explained(findings, record, observations, &blamed);
        findings_merge(findings, &blamed);
        findings_free(&blamed);
    } else if (!listed && record->pairs && !record_passed(record)) {
        add_lost_nodes(findings, record->pairs);
        blame_run(findings, record, NULL, placement);
    }
}
