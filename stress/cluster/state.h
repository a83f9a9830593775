/* What a rank knows of a cluster run. Every rank has the command, the subnets and its own node. The
 * leader has all the nodes. It can get them again from the others, so any rank can succeed it. */
#pragma once

#include "common/base/clock.h"
#include "common/cli/hosts.h"
#include "common/measure/matrix.h"
#include "common/output/finding.h"
#include "common/paths/path_verdict.h"
#include "stress/cluster/node_ports.h"
#include "stress/cluster/node_results.h"
#include "stress/cluster/settings.h"
#include "stress/cluster/slump.h"
#include "stress/cluster/switches.h"
#include "stress/plan/address.h"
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
    RANK_ASIDE = 'a',  /* nobody can reach it, so it sits out the rounds until a retry succeeds */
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

enum round_kind {
    ROUND_OF_PATTERN,
    ROUND_OF_LISTED_PAIRS,
    ROUND_OF_CHECK, /* the listed pairs and a few more for each node, with one small request each */
};

#define MAX_FAILED_IN_COMMAND 128U

/* The part of a command that a rank of the first release does not know. */
struct follow_up_command {
    bool enabled;
    uint64_t kind, one_way;
    /* A long load is a series of steps. One that pauses ends with its links up and nothing in
     * flight, and the next either resumes with the same tasks, or drains them. */
    uint64_t pauses, resumes;
    uint64_t link_timeout_ns;
    uint64_t revision; /* the leader counts the changes within a phase */
    size_t pair_count, failed_count, retry_count;
    struct host_pair pairs[FOLLOW_UP_MAX_PAIRS];
    struct host_pair failed[MAX_FAILED_IN_COMMAND]; /* in this step: both ends give them up */
    struct retry retries[MAX_RETRIES];
};

struct command {
    uint64_t step, phase; /* step 0: the run has not begun */
    uint64_t run_id, subnet, lap, round, retest;
    uint64_t length_ns;  /* of the load */
    uint64_t elapsed_ns; /* on this subnet, when the command was given */
    uint64_t stopping;   /* a rank has had a signal */
    uint64_t tasks;      /* paired ones, if the leader chose more than one; otherwise 0 */
    char rank_states[CLUSTER_MAX_NODES + 1];
    struct follow_up_command follow_up;
};

/* One address per node that takes part, all on one subnet or one routed rail. The whole test is run
 * on each subnet. */
struct subnet {
    char name[SUBNET_NAME_TEXT]; /* empty for the listed addresses */
    uint64_t transport;
    struct urds_addr *addresses; /* by rank; :: for a node that has none */
    bool has_limits;             /* the diagnosis has left those that it judged by */
    struct pattern_limit limits[METRICS];
    struct slumps slumps; /* the leader keeps them */
};

struct rank_progress {
    uint64_t done;                   /* command_serial of the last phase that it has finished */
    uint64_t broken_subnets;         /* a bit for each on which its tasks have failed */
    uint64_t interrupted;            /* it wants the run to end */
    uint64_t stop_cause, stopped_ns; /* why, and how long after the run began */
    uint64_t changes;                /* counts those of its own results; it is not sent */
};

struct cluster_node {
    struct urds_addr address; /* of its control connection */
    uint64_t instance;        /* tells its process from a restarted one; 0 in the first release */
    struct node_port ports[MAX_NODE_PORTS];
    size_t port_count;
    uint64_t most_tasks; /* that the leader may choose for it; 0 with -t, or in the first release */
    uint64_t cpus;       /* that its tasks may use; 0 in the first release */
    uint64_t busy_ppm;   /* the share of the load's time that its tasks were busy; 0 if unknown */
    struct rank_progress progress;
    struct totals totals;
    bool totalled, suspect;
    uint64_t lost_ns; /* if it died: how long after the run began it was last heard */
    enum reason_code failure_code;
    char failure[NODE_FAILURE_TEXT]; /* how it came to be missing or dead, if that is known here */
    char *errors[VERDICT_MAX_REASONS];
    struct verdict reasons;
    struct node_results results;
    struct flows flows; /* of --paths */
    /* The leader keeps the rest. Times are as cluster_time_s gives them. */
    bool was_busy;
    double heard_s, silent_from_s, silent_until_s; /* its last progress, and last gap in that */
    double first_break_s, last_break_s;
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
    struct observations evidence; /* of faults; the next few ranks after the leader have a copy */
    struct switches switches;
    struct path_verdict paths; /* of --paths, once the leader has judged the run */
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
           cluster->command.rank_states[rank] == RANK_ASIDE ||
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
    return cluster->options->duration_ns && !pattern_makes_laps(cluster->options->cluster.pattern);
}

/* How long the run has lasted. All ranks agree on this, whatever their wall clocks say. */
static inline int64_t cluster_run_ns(const struct cluster_state *cluster, int64_t now_ns)
{
    return cluster->began_ns && now_ns > cluster->began_ns ? now_ns - cluster->began_ns : 0;
}

/* The same moment in seconds since 1970, by the wall clock of the run's first leader. */
static inline double cluster_time_s(const struct cluster_state *cluster, int64_t now_ns)
{
    return ((double)cluster->command.run_id + (double)cluster_run_ns(cluster, now_ns)) / NS_PER_S;
}

static inline bool cluster_is_on_subnet(const struct cluster_state *cluster, size_t subnet,
                                        size_t rank)
{
    return !address_is_any(&cluster->subnets[subnet].addresses[rank]);
}

static inline uint64_t command_serial(const struct command *command)
{
    return command->step * ROUND_PHASES + command->phase;
}
