/* The plan of a run: the options that both sides must share, and the limits on them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/output/verdict.h"
#include "stress/plan/bandwidth.h"

#define PLAN_MAX_TASKS 512U
#define PLAN_MAX_DEPTH 65535U /* a message names its slot in 16 bits */
#define PLAN_MAX_MEMORY (UINT64_C(8) << 30)
#define PLAN_MAX_RATE (UINT64_C(1) << 32)
#define PLAN_ADVICE_TEXT 96
#define PLAN_UNLIMITED ((uint64_t)INT64_MAX)

/* Every message begins with a header, so none can be smaller than this. */
#define HEADER_SIZE_IPV4 63U
#define HEADER_SIZE_IPV6 96U

enum rdma_mode {
    RDMA_ALTERNATE,
    RDMA_READ_ONLY,
    RDMA_WRITE_ONLY,
};

/* Every member is a uint64_t, so that tables of offsets can parse, encode and decode them. */
struct limits {
    uint64_t min_rate, max_p99_ns, max_outage_ns; /* 0 if not given */
    uint64_t max_reconnects;                      /* PLAN_UNLIMITED if not given */
    struct bandwidth_limit min_bandwidth;         /* never sent, since a side judges its own port */
};

struct plan {
    /* These travel in the stock options block. */
    uint64_t depth, request_size, ack_size, port, tasks, run_time_s, tos;
    uint64_t summary_only, realtime, trace, verify, show_params, show_perfdata, one_way;
    uint64_t congestion_monitor, connect_retries, async;
    uint64_t rdma_size, rdma_buffers, rdma_mode, rdma_alignment;
    uint64_t rdma_fence, rdma_once, rdma_get_mr, rdma_cache, rdma_key_meter;
    /* These travel in the stock JSON document, or in our own hello. */
    uint64_t no_inq, bursty, bursts_in_step;
    /* These travel in our own hello. */
    /* A random number that seeds the payloads, and lets a redial find its run. */
    uint64_t run_id;
    /* The active side's base port, which differs from port only if the sides share an address. */
    uint64_t active_port;
    uint64_t transport, pack, rate;
    uint64_t paired;         /* task i links only to task i of each peer */
    uint64_t runs_to_follow; /* in a sweep, how many more runs the passive side must stay for */
    uint64_t planned_ns;     /* the length of the run; 0 if it has none, or none is known */
    uint64_t paths;          /* flows to each peer, for --paths; or 0 */
    struct limits limits;
    uint64_t peers; /* in a cluster, the most hosts that this one has links to at a time */
    uint64_t stock; /* whether the peer is the stock tool; this member is never sent */
};

static inline size_t message_header_size(bool ipv6)
{
    return ipv6 ? HEADER_SIZE_IPV6 : HEADER_SIZE_IPV4;
}

/* The bytes of one READ or WRITE. */
static inline uint64_t plan_transfer_bytes(const struct plan *plan)
{
    return plan->rdma_size * plan->rdma_buffers;
}

/* How many of one peer's tasks a task links to. */
static inline uint64_t plan_fan_out(const struct plan *plan)
{
    return plan->paired ? 1 : plan->tasks;
}

/* The links of all this host's tasks to one peer. */
static inline uint64_t plan_links(const struct plan *plan)
{
    return plan->tasks * plan_fan_out(plan);
}

/* A clause to end a complaint about too many links, which names --paired. It is empty if that
 * option would not help. Returns text. */
const char *plan_paired_advice(const struct plan *plan, char text[PLAN_ADVICE_TEXT]);

/* The whole pages that the buffers of one READ or WRITE take up. */
uint64_t plan_transfer_room(const struct plan *plan);

/* Whether this host can run the plan. If not, why says what to change. */
bool plan_check(const struct plan *plan, bool ipv6, struct verdict *why);
/* Keeps the stricter of each pair of limits. */
void limits_merge(struct limits *into, const struct limits *from);
int64_t limits_outage_ns(const struct limits *limits);
