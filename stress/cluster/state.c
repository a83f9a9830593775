#include "stress/cluster/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "stress/plan/address.h"
#include "stress/plan/when.h"
#include "stress/task/task.h"

bool cluster_init(struct cluster_state *cluster, const struct cluster_settings *options,
                  struct hosts hosts)
{
    *cluster = (struct cluster_state){.options = options,
                                      .hosts = hosts,
                                      .nodes = calloc(hosts.count, sizeof(struct cluster_node))};
    memset(cluster->command.rank_states, RANK_OK, hosts.count);
    return cluster->nodes != NULL;
}

void cluster_free(struct cluster_state *cluster)
{
    for (size_t rank = 0; cluster->nodes && rank < cluster->hosts.count; rank++) {
        for (size_t i = 0; i < VERDICT_MAX_REASONS; i++)
            free(cluster->nodes[rank].errors[i]);
        results_free(&cluster->nodes[rank].results);
        findings_free(&cluster->nodes[rank].port_faults);
        flows_free(&cluster->nodes[rank].flows);
    }
    for (size_t subnet = 0; subnet < MAX_SUBNETS; subnet++)
        free(cluster->subnets[subnet].addresses);
    free(cluster->nodes);
    matrix_free(&cluster->matrix);
    switches_free(&cluster->switches);
    observations_free(&cluster->evidence);
    path_verdict_free(&cluster->paths);
    findings_free(&cluster->findings);
    hosts_free(&cluster->hosts);
}

static void *allocate_by_rank(struct cluster_state *cluster, size_t size)
{
    void *memory = calloc(cluster->hosts.count, size);
    if (!memory)
        verdict_fail(&cluster->nodes[cluster->rank].reasons, "out of memory for the results");
    return memory;
}

struct subnet *cluster_make_subnet(struct cluster_state *cluster, size_t subnet)
{
    for (; cluster->subnet_count <= subnet; cluster->subnet_count++) {
        struct subnet *next = &cluster->subnets[cluster->subnet_count];
        free(next->addresses);
        *next = (struct subnet){.addresses = allocate_by_rank(cluster, sizeof(struct urds_addr))};
        if (!next->addresses)
            return NULL;
    }
    return &cluster->subnets[subnet];
}

size_t cluster_positions(const struct cluster_state *cluster, size_t subnet,
                         size_t positions[CLUSTER_MAX_NODES])
{
    size_t count = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        positions[rank] =
            address_is_any(&cluster->subnets[subnet].addresses[rank]) ? NO_INDEX : count++;
    return count;
}

void cluster_lose(struct cluster_state *cluster, size_t rank, enum rank_state rank_state,
                  const char *format, ...)
{
    if (!cluster_is_alive(cluster, rank))
        return;
    cluster->command.rank_states[rank] = (char)rank_state;
    if (rank_state == RANK_DIED && !cluster->nodes[rank].lost_ns)
        cluster->nodes[rank].lost_ns = (uint64_t)cluster_run_ns(cluster, clock_now_ns());
    va_list arguments;
    va_start(arguments, format);
    if (!cluster->nodes[rank].failure[0])
        vsnprintf(cluster->nodes[rank].failure, NODE_FAILURE_TEXT, format, arguments);
    va_end(arguments);
}

void cluster_lose_contact(struct cluster_state *cluster, size_t rank, int64_t heard_ns,
                          const char *how)
{
    char when[WHEN_TEXT];
    if (cluster_is_alive(cluster, rank))
        cluster->nodes[rank].lost_ns = (uint64_t)cluster_run_ns(cluster, heard_ns);
    cluster_lose(cluster, rank, RANK_DIED, "it was last heard at %s (control connection: %s)",
                 when_text(heard_ns, when), how);
}

struct matrix_pair *cluster_make_pair(struct cluster_state *cluster, size_t subnet, size_t from,
                                      size_t to)
{
    struct matrix_pair *pair = matrix_add(&cluster->matrix, subnet, from, to);
    if (!pair)
        verdict_fail(&cluster->nodes[cluster->rank].reasons, "out of memory for the results");
    return pair;
}

void cluster_fail_pair(struct cluster_state *cluster, size_t from, struct matrix_pair *pair,
                       const char *error)
{
    char safe[PEER_FAILURE_TEXT];
    char **errors = cluster->nodes[from].errors;
    for (size_t i = 0; i < VERDICT_MAX_REASONS && !pair->error; i++)
        if (!errors[i])
            pair->error = errors[i] = strdup(text_safe(safe, sizeof(safe), error, sizeof(safe)));
    if (!pair->error)
        pair->error = "it failed, as did other pairs of this node";
}
