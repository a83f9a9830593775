/* What a rank knows of a cluster run. Every rank has the command, the subnets and its own node. The
 * leader has all the nodes. It can get them again from the others, so any rank can succeed it. */
#pragma once

#include "common/cli/hosts.h"
#include "common/measure/matrix.h"
#include "common/output/finding.h"
#include "stress/cluster/node_ports.h"
#include "stress/cluster/settings.h"
#include "stress/plan/totals.h"

#define MAX_SUBNETS 16U
#define SUBNET_NAME_TEXT 96
#define NODE_FAILURE_TEXT 384
#define NO_INDEX SIZE_MAX

/* A rank's letter in the rank states. */
enum rank_state {
    RANK_OK = 'o',
    RANK_MISSING = 'm',
    RANK_DIED = 'd',
    RANK_BROKEN = 'b', /* its tasks have failed, so it sits out the rest of this subnet */
};

/* A step is one round of the schedule. All ranks finish a phase before any begins the next. */
enum round_phase {
    ROUND_BIND,
    ROUND_GREET,
    ROUND_PROBE,
    ROUND_LOAD,
    ROUND_DRAIN,
    ROUND_FINISH, /* in a last step of its own */
    ROUND_PHASES
};

struct command {
    uint64_t step, phase; /* step 0: the run has not begun */
    uint64_t run_id, subnet, lap, round, retest;
    uint64_t length_ns;  /* of the load */
    uint64_t elapsed_ns; /* on this subnet, when the order was given */
    uint64_t stopping;   /* a rank has had a signal */
    char rank_states[CLUSTER_MAX_NODES + 1];
};

/* One address per node that takes part, all on one subnet or one routed rail. The whole test is run
 * on each subnet. */
struct subnet {
    char name[SUBNET_NAME_TEXT]; /* empty for the listed addresses */
    uint64_t transport;
    struct urds_addr *addresses; /* by rank; :: for a node that has none */
};

struct rank_progress {
    uint64_t done;                   /* command_serial of the last phase that it has finished */
    uint64_t broken_subnets;         /* a bit for each on which its tasks have failed */
    uint64_t interrupted;            /* it wants the run to end */
    uint64_t stop_cause, stopped_ns; /* why, and how long after the run began */
};

struct cluster_node {
    struct urds_addr address; /* of its control connection */
    uint64_t instance;        /* tells its process from a restarted one; 0 in the first release */
    struct node_port ports[MAX_NODE_PORTS];
    size_t port_count;
    struct rank_progress progress;
    struct totals totals;
    bool totalled, suspect;
    uint64_t lost_ns; /* if it died: how long after the run began it was last heard */
    enum reason_code failure_code;
    char failure[NODE_FAILURE_TEXT]; /* how it came to be missing or dead, if that is known here */
    char *errors[VERDICT_MAX_REASONS];
    struct verdict reasons;
    struct findings port_faults; /* its reasons with the code REASON_PORT_HEALTH, as findings */
};

struct cluster_state {
    const struct cluster_settings *options;
    struct hosts hosts;
    size_t rank;
    struct command command;
    struct subnet subnets[MAX_SUBNETS];
    size_t subnet_count;
    struct cluster_node *nodes;
    struct matrix matrix; /* the leader has all pairs, and any other rank its own */
    int64_t began_ns;     /* the start of the run, on this host's monotonic clock; 0 before it */
    struct findings findings;
    struct verdict verdict;
};

/* Takes over the hosts. Whatever the result, call cluster_free. */
bool cluster_init(struct cluster_state *cluster, const struct cluster_settings *options,
                  struct hosts hosts);
void cluster_free(struct cluster_state *cluster);
/* Makes room for this subnet and those before it. NULL if memory runs out. */
struct subnet *cluster_make_subnet(struct cluster_state *cluster, size_t subnet);
/* Gives each rank its place in the subnet's schedule, or NO_INDEX. Returns how many have one. */
size_t cluster_positions(const struct cluster_state *cluster, size_t subnet,
                         size_t positions[CLUSTER_MAX_NODES]);
/* Records what became of a rank, unless it was lost before. */
void cluster_lose(struct cluster_state *cluster, size_t rank, enum rank_state rank_state,
                  const char *format, ...) __attribute__((format(printf, 4, 5)));

/* The same for one whose control connection has failed in the way described. */
void cluster_lose_contact(struct cluster_state *cluster, size_t rank, int64_t heard_ns,
                          const char *how);

/* NULL if memory runs out, which fails the run. */
struct matrix_pair *cluster_make_pair(struct cluster_state *cluster, size_t subnet, size_t from,
                                      size_t to);
/* Only a pair's first error is kept, and only a node's first few in their own words. */
void cluster_fail_pair(struct cluster_state *cluster, size_t from, struct matrix_pair *pair,
                       const char *error);

/* NULL unless the pair has been tested. */
static inline struct matrix_pair *cluster_pair(const struct cluster_state *cluster, size_t subnet,
                                               size_t from, size_t to)
{
    struct matrix_pair *pair = matrix_find(&cluster->matrix, subnet, from, to);
    return pair && (pair->tests || pair->error) ? pair : NULL;
}

/* Whether the rank is still expected to answer. */
static inline bool cluster_is_alive(const struct cluster_state *cluster, size_t rank)
{
    return cluster->command.rank_states[rank] == RANK_OK ||
           cluster->command.rank_states[rank] == RANK_BROKEN;
}

/* Whether the node's figures on this subnet say anything about its peers. */
static inline bool cluster_is_working(const struct cluster_state *cluster, size_t subnet,
                                      size_t rank)
{
    return cluster_is_alive(cluster, rank) &&
           !(cluster->nodes[rank].progress.broken_subnets >> subnet & 1);
}

/* Whether the run is a soak whose load goes on throughout, rather than in lap after lap. */
static inline bool cluster_is_one_long_load(const struct cluster_state *cluster)
{
    return cluster->options->duration_ns && cluster->options->cluster.pattern != PATTERN_PAIRS;
}

/* How long the run has lasted. All ranks agree on this, whatever their wall clocks say. */
static inline int64_t cluster_run_ns(const struct cluster_state *cluster, int64_t now_ns)
{
    return cluster->began_ns && now_ns > cluster->began_ns ? now_ns - cluster->began_ns : 0;
}

static inline uint64_t command_serial(const struct command *command)
{
    return command->step * ROUND_PHASES + command->phase;
}
