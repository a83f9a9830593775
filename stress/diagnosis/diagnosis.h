/* The diagnosis watches the results of a cluster run on one subnet, and asks for the follow-up
 * rounds that tell a fault from noise or contention, and a node from a path. What it confirms goes
 * into a list of observations, for blame. It does no I/O and reads no clock: times are given to it,
 * in seconds since 1970. docs/user/cluster.md describes the method.
 *
 * Bandwidth is compared among pairs whose ports have the same rate. Under --rate, the time that
 * a request takes stands in for it. Loss comes from TCP's or the port's counters. The default
 * limits for latency and bandwidth are those of NVIDIA's ClusterKit. Tests of a doubtful pair
 * take turns with tests of good ones, until noise is ruled out. A fault too brief for that is
 * confirmed once it has struck one node often enough. */
#pragma once

#include "common/measure/observation.h"
#include "common/topology/topology.h"

#define FOLLOW_UP_MAX_PAIRS 512U
#define MAX_RETRIES 32U

struct host_pair {
    uint16_t a, b;
};

enum test_failure {
    FAILURE_NONE,
    FAILURE_NO_LINK,
    FAILURE_STALL,      /* the link had been up */
    FAILURE_ONLY_SMALL, /* probes were answered, and full-sized requests never were */
    FAILURES
};

/* One direction of one pair in one round. A figure that was not measured is NAN. */
struct pair_test {
    uint16_t from, to;
    bool from_waits_longer; /* for a processor */
    enum test_failure failure;
    float rtt_us, bytes_per_s, request_us;
    float answers;                   /* that bytes_per_s was counted from */
    float packets, lost;             /* 0 if the transport does not count them */
    float datagrams, lost_datagrams; /* the probes that went beside the load */
    float link_s;           /* how long the link took to come up; 0 at the end that did not dial */
    float wait_share;       /* of the load's time, that either end waited for a processor */
    float probe_wait_us;    /* the same for one probe, at both ends together */
    double first_s, last_s; /* of the round, or for a failure of the silence */
    const char *cause;      /* of a failure, or NULL */
};

struct follow_up {
    /* A check has every node exchange a message with a few others, besides the pairs listed. */
    bool is_check;
    bool one_way; /* only a sends requests to b */
    double length_s;
    size_t count;
    struct host_pair pairs[FOLLOW_UP_MAX_PAIRS];
};

/* Beside the rounds, the helper tries to reach a node that has been set aside. */
struct retry {
    uint16_t node, helper;
    uint32_t id;
    double timeout_s;
};

/* How sure it is that a link between switches has carried traffic. */
enum link_coverage {
    LINK_UNUSED, /* no route between the run's hosts takes it */
    LINK_UNTESTED,
    LINK_LIKELY_TESTED, /* the routes are not known, but enough pairs could have taken it */
    LINK_TESTED,
    LINK_COVERAGES
};

struct diagnosis_setup {
    size_t host_count;
    uint32_t subnet;
    const bool *usable; /* by host: it is on the subnet and working. The caller updates it. */
    const uint32_t *rates_mbps; /* by host: the rate of its port, or 0. Read only at the start. */
    struct observations *evidence;
    bool shared_ports; /* pairs of the pattern divide a port's bandwidth between them */
    bool has_hub;      /* host `hub` is in every pair of the pattern */
    uint16_t hub;
    bool long_load; /* a follow-up takes down links that were meant to stay up */
    bool paced;     /* by --rate */
    bool directed;  /* the load's bytes go the way of its requests */
    bool loss_limit_given;
    unsigned retests;
    uint32_t last_retry_id; /* no retry of an earlier diagnosis has had a higher one */
    double latency_factor, bandwidth_share, loss_percent;
    double round_s, outage_s, request_bytes;
    /* Adds pairs that the pattern should have tested and has not, with no host twice. */
    void (*list_untested)(void *context, struct follow_up *round);
    void *context;
    const struct topology *topology; /* NULL if none is known, and then so are these two */
    const uint32_t *ports;           /* by host: its port in the topology, or TOPOLOGY_NONE */
    uint8_t *coverage; /* by link: an enum link_coverage, which the diagnosis raises */
};

/* Where the pattern stands, between two rounds. */
struct pattern_position {
    bool lap_over;
    bool time_left; /* for another lap */
};

enum next_round {
    NEXT_PATTERN, /* nothing needs following up */
    NEXT_FOLLOW_UP,
    NEXT_GIVE_UP, /* no two nodes can reach each other */
};

/* NULL if memory runs out. */
struct diagnosis *diagnosis_open(const struct diagnosis_setup *setup);
/* Adds to the evidence what was still waiting for a follow-up. */
void diagnosis_close(struct diagnosis *diagnosis);

/* The results of a round: of the follow-up that diagnosis_next last asked for, or else of the
 * pattern. */
void diagnosis_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
/* For NEXT_FOLLOW_UP it fills in the round. */
enum next_round diagnosis_next(struct diagnosis *diagnosis, struct pattern_position position,
                               struct follow_up *round);
/* How long the next round should wait for a link to come up. */
double diagnosis_link_timeout_s(const struct diagnosis *diagnosis);
/* Whether some result is past a limit, and has been neither cleared nor confirmed. */
bool diagnosis_has_doubts(const struct diagnosis *diagnosis);

bool diagnosis_is_aside(const struct diagnosis *diagnosis, size_t host);
/* For a leader that takes over from one which had set the host aside. */
void diagnosis_inherit_aside(struct diagnosis *diagnosis, size_t host, double now_s);
/* Ends the retries that are overdue and begins new ones. Returns those that are going on. */
const struct retry *diagnosis_retries(struct diagnosis *diagnosis, double now_s, size_t *count);
void diagnosis_end_retry(struct diagnosis *diagnosis, uint32_t id, const struct pair_test *test);

/* What the pattern's tests are judged by, in the unit of the measure. NAN where it is not known. */
struct pattern_limit {
    double reference, limit, noise;
};

/* For bandwidth or latency, between ports of the most common rate. */
struct pattern_limit diagnosis_limit(const struct diagnosis *diagnosis, enum measure measure);
/* Whether a confirmed fault in this measure, or in an earlier one, lies on the pair's path. */
bool diagnosis_explains(const struct diagnosis *diagnosis, size_t from, size_t to,
                        enum measure measure);
/* Whether the host had low bandwidth with several peers, which its waits for a processor explain.
 */
bool diagnosis_is_busy(const struct diagnosis *diagnosis, size_t host);
