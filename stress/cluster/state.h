/* What a rank knows of a cluster run. Every rank has the order, the lanes and its own node. The
 * leader has all nodes, and can get them all again from the others, so any rank can succeed it. */
#pragma once

#include "common/cli/hosts.h"
#include "stress/options.h"
#include "stress/plan/totals.h"

#define MAX_LANES 16U
#define MAX_NODE_PORTS 32U
#define PORT_NAME_TEXT 80
#define LANE_NAME_TEXT 96
#define FATE_TEXT 384
#define NO_PLACE SIZE_MAX

/* A rank's letter in the roster. */
enum standing {
    STANDING_OK = 'o',
    STANDING_MISSING = 'm',
    STANDING_DIED = 'd',
    STANDING_BROKEN = 'b', /* its tasks have failed, so it sits out the rest of this lane */
};

/* A step is one round of the schedule. All ranks finish an act before any begins the next. */
enum act {
    ACT_BIND,
    ACT_GREET,
    ACT_PROBE,
    ACT_LOAD,
    ACT_DRAIN,
    ACT_FINISH, /* in a last step of its own */
    ACTS
};

struct order {
    uint64_t step, act; /* step 0: the run has not begun */
    uint64_t run_id, lane, lap, round, retest;
    uint64_t length_ns;  /* of the load */
    uint64_t elapsed_ns; /* on this lane, when the order was given */
    uint64_t stopping;   /* a rank has had a signal */
    char roster[CLUSTER_MAX_NODES + 1];
};

/* One address per node that takes part, all on one subnet. The whole test is run on each lane. */
struct lane {
    char name[LANE_NAME_TEXT]; /* empty for the listed addresses */
    uint64_t transport;
    struct urds_addr *addresses; /* by rank; :: for a node that has none */
};

/* A figure over the tests of one lap. 0 if it was not measured. */
struct spread {
    float best, worst;
};

/* One direction between two nodes. All zeros is a pair that has not been tested. */
struct pair {
    struct spread rtt_us, bytes_per_s;
    float loaded_rtt_us;
    uint32_t lap, breaks;
    uint8_t tests;     /* in that lap */
    bool slow, narrow; /* a confirmed outlier, whose figures later laps leave as they are */
    bool unsent;       /* of the rank's own pairs: the leader lacks these figures */
    const char *error;
};

/* An RDMA port, once for each subnet that it has an address on. */
struct node_port {
    char name[PORT_NAME_TEXT]; /* "mlx5_0:1" */
    struct urds_addr address;  /* :: if it has none */
    uint64_t prefix;
};

struct headway {
    uint64_t done;         /* order_serial of the last act that it has finished */
    uint64_t broken_lanes; /* a bit for each on which its tasks have failed */
    uint64_t interrupted;
};

struct node {
    struct urds_addr address; /* of its control connection */
    struct node_port ports[MAX_NODE_PORTS];
    size_t port_count;
    struct headway progress;
    struct totals totals;
    bool totalled, suspect;
    char fate[FATE_TEXT];          /* how it came to be missing or dead, if that is known here */
    struct pair *pairs[MAX_LANES]; /* from this node, by rank; NULL until there is one */
    char *errors[VERDICT_MAX_REASONS];
    struct verdict reasons;
};

struct roll {
    const struct options *options;
    struct hosts hosts;
    size_t rank;
    struct order order;
    struct lane lanes[MAX_LANES];
    size_t lane_count;
    struct node *nodes;
    struct verdict verdict;
};

/* Takes over the hosts. Whatever the result, call roll_free. */
bool roll_init(struct roll *roll, const struct options *options, struct hosts hosts);
void roll_free(struct roll *roll);
/* Makes room for this lane and those before it. NULL if memory runs out. */
struct lane *roll_make_lane(struct roll *roll, size_t lane);
/* Gives each rank its place in the lane's schedule, or NO_PLACE. Returns how many have one. */
size_t roll_places(const struct roll *roll, size_t lane, size_t places[CLUSTER_MAX_NODES]);
/* Records what became of a rank, unless it was lost before. */
void roll_lose(struct roll *roll, size_t rank, enum standing standing, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* The same for one whose control connection has failed in the way described. */
void roll_lose_touch(struct roll *roll, size_t rank, int64_t heard_ns, const char *how);

/* NULL if memory runs out, which fails the run. */
struct pair *roll_make_pair(struct roll *roll, size_t lane, size_t from, size_t to);
/* Only a pair's first error is kept, and only a node's first few in their own words. */
void roll_fail_pair(struct roll *roll, size_t from, struct pair *pair, const char *error);

/* NULL unless the pair has been tested. */
static inline struct pair *roll_pair(const struct roll *roll, size_t lane, size_t from, size_t to)
{
    struct pair *row = roll->nodes[from].pairs[lane];
    return row && (row[to].tests || row[to].error) ? &row[to] : NULL;
}

/* Whether the rank is still expected to answer. */
static inline bool roll_is_alive(const struct roll *roll, size_t rank)
{
    return roll->order.roster[rank] == STANDING_OK || roll->order.roster[rank] == STANDING_BROKEN;
}

/* Whether the node's figures on this lane say anything about its peers. */
static inline bool roll_is_sound(const struct roll *roll, size_t lane, size_t rank)
{
    return roll_is_alive(roll, rank) && !(roll->nodes[rank].progress.broken_lanes >> lane & 1);
}

/* Whether the run is a soak whose load goes on throughout, rather than in lap after lap. */
static inline bool roll_is_one_long_load(const struct roll *roll)
{
    return roll->options->duration_ns && roll->options->cluster.pattern != PATTERN_PAIRS;
}

static inline uint64_t order_serial(const struct order *order)
{
    return order->step * ACTS + order->act;
}

static inline bool pair_is_outlier(const struct pair *pair)
{
    return pair->slow || pair->narrow;
}
