#include "stress/cluster/processor_limit.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "stress/cluster/cluster_loads.h"

/* The two ends of a pair also wait for each other now and then, however slow their processors. */
#define BUSY_PPM 800000U
#define FULL_SHARE 0.9 /* of a port's rate or of --rate; headers take most of the rest */

static bool has_full_port(const struct loads *loads, size_t rank)
{
    for (size_t subnet = 0; subnet < loads->subnet_count; subnet++) {
        const struct port_total *port = &loads->subnets[subnet].ports[rank];
        if (port->host && !(fmax(port->sent, port->received) >= FULL_SHARE * port->rate))
            return false;
    }
    return true;
}

static bool was_limited(const struct cluster_state *cluster, const struct loads *loads, size_t rank)
{
    const struct cluster_node *node = &cluster->nodes[rank];
    uint64_t rate = cluster->options->plan.rate;
    return node->busy_ppm >= BUSY_PPM && !has_full_port(loads, rank) &&
           !(rate && totals_rate(&node->totals) >= FULL_SHARE * (double)rate);
}

static size_t rank_with_fewest_cpus(const struct cluster_state *cluster, size_t fewest)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (cluster->nodes[rank].cpus && cluster->nodes[rank].cpus < cluster->nodes[fewest].cpus)
            fewest = rank;
    return fewest;
}

/* All nodes have the same number of tasks, so the one with the fewest CPUs holds the others back.
 */
static void write_remedy(const struct cluster_state *cluster, size_t busiest, char *text,
                         size_t room)
{
    uint64_t tasks = cluster->command.tasks ?: cluster->options->plan.tasks;
    size_t fewest = rank_with_fewest_cpus(cluster, busiest);
    uint64_t cpus = cluster->nodes[fewest].cpus;
    if (cpus > tasks)
        snprintf(text, room, "give more tasks than %" PRIu64 ", with -t and --paired", tasks);
    else
        snprintf(text, room,
                 "%.255s may use only %" PRIu64 " CPU%s, so give the job more (srun -c, mpirun "
                 "--bind-to none)",
                 cluster->hosts.names[fewest], cpus, cpus == 1 ? "" : "s");
}

const char *processor_limit_text(const struct cluster_state *cluster,
                                 char text[PROCESSOR_LIMIT_TEXT])
{
    char remedy[360], others[48] = "";
    struct loads loads = cluster_loads(cluster);
    size_t count = 0, busiest = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (was_limited(cluster, &loads, rank) &&
            (!count++ || cluster->nodes[rank].busy_ppm > cluster->nodes[busiest].busy_ppm))
            busiest = rank;
    loads_free(&loads);
    if (!count)
        return NULL;
    if (count > 1)
        snprintf(others, sizeof(others), " (%zu hosts were so limited)", count);
    write_remedy(cluster, busiest, remedy, sizeof(remedy));
    snprintf(
        text, PROCESSOR_LIMIT_TEXT,
        "a processor, not the link, was the limit: the tasks of %.100s were busy %.0f%% of the "
        "time%s; %s",
        cluster->hosts.names[busiest],
        100.0 * (double)cluster->nodes[busiest].busy_ppm / PARTS_PER_MILLION, others, remedy);
    return text;
}
