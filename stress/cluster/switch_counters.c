#include "stress/cluster/switch_counters.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/measure/blame_paths.h"
#include "common/subnet/subnet.h"
#include "common/topology/placement.h"
#include "common/topology/topology_file.h"

struct subnet_job {
    struct subnet_access access;
    struct inventory *inventory;
    struct link_counters *counters; /* NULL for a scan */
    char *error;
    int result;
};

/* The counter of a link that rose furthest past what is allowed. */
struct worst_rise {
    enum link_counter counter;
    uint32_t port;
    uint64_t rise, excess;
};

static void *do_job(void *context)
{
    struct subnet_job *job = context;
    job->result = job->counters ? subnet_read_counters(job->inventory, job->counters, job->error)
                                : subnet_scan(&job->access, job->inventory, job->error);
    return NULL;
}

/* The turns touch nothing of the job's, and joining the thread makes its results visible. */
static bool run_job(struct subnet_job *job, struct meanwhile meanwhile)
{
    pthread_t thread;
    int error = pthread_create(&thread, NULL, do_job, job);
    if (error) {
        snprintf(job->error, INVENTORY_ERROR_TEXT, "cannot start a thread: %s", strerror(error));
        return false;
    }
    while (pthread_tryjoin_np(thread, NULL) != 0)
        meanwhile.turn(meanwhile.context);
    return job->result == 0;
}

/* This host's first port that the file has, or else its first that is up. */
static struct subnet_access choose_access(const struct cluster_state *cluster)
{
    const struct cluster_node *node = &cluster->nodes[cluster->rank];
    struct placement *placement = placement_open(&cluster->switches.inventory.graph);
    struct subnet_access access = {0};
    for (const struct node_port *port = node->ports;
         placement && !access.device && port < node->ports + node->port_count; port++) {
        struct host_port wanted = {cluster->hosts.names[cluster->rank], port->name, port->guid,
                                   port->is_ethernet};
        if (!port->is_down && node_port_is_on_device(port, cluster->options->endpoint.device) &&
            placement_find(placement, &wanted) != TOPOLOGY_NONE)
            access = (struct subnet_access){.device = port->device, .port = port->number};
    }
    placement_close(placement);
    return access;
}

/* The file's switches that have a GUID; if live is given, only those that it has too. */
static size_t count_switches(const struct topology *file, const struct inventory *live)
{
    size_t count = 0;
    for (const struct topology_node *node = file->nodes; node < file->nodes + file->node_count;
         node++)
        count += node->kind == TOPOLOGY_SWITCH && node->guid &&
                 (!live || inventory_find(live, node->guid) != TOPOLOGY_NONE);
    return count;
}

/* The file may have been made with a node name map, so its names are kept. */
static void take_names(struct inventory *live, struct topology *file)
{
    for (struct topology_node *node = file->nodes; node < file->nodes + file->node_count; node++) {
        uint32_t same = node->guid ? inventory_find(live, node->guid) : TOPOLOGY_NONE;
        if (same == TOPOLOGY_NONE)
            continue;
        const char *own = live->graph.nodes[same].name;
        live->graph.nodes[same].name = node->name;
        node->name = own;
    }
    topology_name_switches_apart(&live->graph);
}

void switch_counters_begin(struct cluster_state *cluster, struct meanwhile meanwhile)
{
    struct switches *switches = &cluster->switches;
    struct topology *file = &switches->inventory.graph;
    struct inventory live = {0};
    size_t listed = switches_are_known(switches) ? count_switches(file, NULL) : 0;
    if (!listed)
        return;
    struct subnet_job job = {choose_access(cluster), &live, .error = switches->why_not_live};
    if (!run_job(&job, meanwhile))
        return;
    size_t found = count_switches(file, &live);
    if (2 * found <= listed) {
        snprintf(switches->why_not_live, sizeof(switches->why_not_live),
                 "the subnet of %s:%u has only %zu of the topology's %zu switches", live.device,
                 live.device_port, found, listed);
        inventory_free(&live);
        return;
    }
    take_names(&live, file);
    live.graph.routing = file->routing;
    inventory_free(&switches->inventory);
    switches->inventory = live;
    switches->is_live = true;
    switches->why_not_live[0] = '\0';
    switches->scanned_ns = clock_now_ns();
}

/* Only counters that have their cause in the link itself, and not further upstream. */
static void find_rises(const struct cluster_state *cluster, uint32_t port, uint64_t *sum,
                       struct worst_rise *worst)
{
    const struct switches *switches = &cluster->switches;
    const struct link_counters *before = &switches->inventory.ports[port].counters;
    const struct link_counters *after = &switches->counters[port];
    for (enum link_counter each = 0; before->known && after->known && each < LINK_COUNTERS;
         each++) {
        uint64_t rise = counter_rise(before->values[each], after->values[each]);
        const struct counter_meaning *meaning = rise ? link_counter_make(each, 0).meaning : NULL;
        if (!meaning || meaning->kind != COUNTER_ERROR || meaning->cause != CAUSE_LINK ||
            meaning->limit == LIMIT_NONE)
            continue;
        uint64_t allowed = counter_allowance(meaning, clock_now_ns() - switches->scanned_ns,
                                             cluster->options->plan.limits.max_reconnects);
        *sum += rise > allowed ? rise : 0;
        if (rise > allowed && rise - allowed > worst->excess)
            *worst = (struct worst_rise){each, port, rise, rise - allowed};
    }
}

static struct worst_rise examine_link(const struct cluster_state *cluster, uint32_t link,
                                      uint64_t *sum)
{
    struct worst_rise worst = {.excess = 0};
    *sum = 0;
    for (size_t end = 0; end < 2; end++)
        find_rises(cluster, cluster->switches.inventory.graph.links[link].ports[end], sum, &worst);
    return worst;
}

void switch_counters_end(struct cluster_state *cluster, struct meanwhile meanwhile)
{
    struct switches *switches = &cluster->switches;
    const struct topology *graph = &switches->inventory.graph;
    if (!switches->is_live)
        return;
    struct subnet_job job = {.inventory = &switches->inventory,
                             .counters = calloc(graph->port_count + 1, sizeof(*job.counters)),
                             .error = switches->why_not_live};
    uint64_t *errors = calloc(graph->link_count + 1, sizeof(*errors));
    if (!job.counters || !errors)
        snprintf(switches->why_not_live, sizeof(switches->why_not_live), "out of memory");
    if (!job.counters || !errors || !run_job(&job, meanwhile)) {
        free(job.counters);
        free(errors);
        return;
    }
    switches->why_not_live[0] = '\0';
    switches->counters = job.counters;
    switches->errors = errors;
    for (uint32_t link = 0; link < graph->link_count; link++)
        if (topology_joins_switches(graph, link))
            examine_link(cluster, link, &errors[link]);
}

static bool is_named(const struct findings *findings, const struct link_end *end)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->of[i];
        if (finding->fails && finding->kind == FINDING_LINK && finding->ends[0].name &&
            finding->ends[0].port == end->port && strcmp(finding->ends[0].name, end->name) == 0)
            return true;
    }
    return false;
}

static void add_finding(struct cluster_state *cluster, uint32_t link, struct findings *findings)
{
    const struct topology *graph = &cluster->switches.inventory.graph;
    const struct link_ends named = link_ends_of(graph, link);
    const struct link_end *ends = named.ends;
    uint64_t sum;
    struct worst_rise worst = examine_link(cluster, link, &sum);
    bool is_used =
        !cluster->command.follow_up.enabled || cluster->switches.coverage[link] != LINK_UNUSED;
    if (!worst.excess || is_named(&cluster->findings, &ends[0]))
        return;
    findings_add(findings,
                 &(struct finding){.kind = FINDING_LINK,
                                   .fault = FAULT_ERRORS,
                                   .fails = is_used,
                                   .ends = {ends[0], ends[1]}},
                 "the link from %s port %u to %s port %u counted errors during the run: %s rose by "
                 "%" PRIu64 " at %s port %u; %scheck that cable and its two ports",
                 ends[0].name, ends[0].port, ends[1].name, ends[1].port,
                 link_counter_name(worst.counter), worst.rise,
                 topology_node_of(graph, worst.port)->name, graph->ports[worst.port].number,
                 is_used ? "" : "no route between these hosts takes it, but ");
}

/* A run uses nothing that adapters are asked for, so only switches count. */
static void report_skipped(const struct inventory *inventory, struct findings *findings)
{
    const char *first = NULL;
    size_t count = 0;
    for (uint32_t node = 0; node < inventory->graph.node_count; node++)
        if (inventory->nodes[node].skipped && inventory->nodes[node].role == ROLE_SWITCH &&
            !count++)
            first = inventory->graph.nodes[node].name;
    if (count)
        findings_add(
            findings,
            &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_UNTESTED, .fails = true},
            "the scan stopped asking after 20 s of queries that had no answer, so %zu of the "
            "switches, such as %s, were not read in full; rds-info --fabric names the nodes "
            "that do not answer",
            count, first);
}

/* It is only a note, as when no counters can be read: the traffic has tested these links too. */
static void note_unread(const struct switches *switches, struct findings *findings)
{
    const struct topology *graph = &switches->inventory.graph;
    const char *first = NULL;
    size_t count = 0;
    for (uint32_t link = 0; link < graph->link_count; link++) {
        for (size_t end = 0; end < 2 && topology_joins_switches(graph, link); end++) {
            uint32_t port = graph->links[link].ports[end];
            bool is_read =
                switches->inventory.ports[port].counters.known && switches->counters[port].known;
            if (!is_read && !count++)
                first = topology_node_of(graph, port)->name;
        }
    }
    if (count)
        findings_add(findings, &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_UNTESTED},
                     "%zu of the ports between switches, such as on %s, did not give their "
                     "counters both before and after the run, so errors there may have been "
                     "missed; rds-info --fabric names the nodes that do not answer",
                     count, first);
}

void switch_counters_judge(struct cluster_state *cluster)
{
    const struct switches *switches = &cluster->switches;
    struct findings findings = {0};
    for (uint32_t link = 0;
         switches->errors && switches->ports && link < switches->inventory.graph.link_count; link++)
        if (switches->errors[link])
            add_finding(cluster, link, &findings);
    if (switches->is_live)
        report_skipped(&switches->inventory, &findings);
    if (switches->counters)
        note_unread(switches, &findings);
    findings_judge(&findings, &cluster->verdict);
    findings_merge(&cluster->findings, &findings);
    findings_free(&findings);
}
