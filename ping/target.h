/* One destination of a run: its route, its measurements, and why it failed, if it did. */
#pragma once

#include "common/measure/prober.h"
#include "common/measure/sparse_histogram.h"
#include "common/output/verdict.h"

#define TARGET_MAX_REASONS 6

/* What further pings showed, after the last ones of the run got no reply. */
struct follow_up {
    enum {
        FOLLOW_UP_NONE,
        FOLLOW_UP_SILENT,      /* not even an empty ping was answered */
        FOLLOW_UP_DROPS_LARGE, /* small pings get through and larger ones do not */
        FOLLOW_UP_ANSWERED,    /* no size is dropped, so the path or the responder was slow */
    } outcome;
    uint32_t answered_bytes, unanswered_bytes;
};

/* A new target is zeroed, apart from its host. */
struct ping_target {
    struct probe_target probe; /* first, so that a pointer to it is a pointer to the target */
    const char *host;          /* as the user named it */
    /* If another name in the list has the same address, only that target is pinged. */
    const struct ping_target *same_as;

    struct urds_addr other_address; /* that the name has in the other family, or all zeros */
    struct urds_addr source;
    enum urds_transport transport; /* that the endpoint is opened with */
    bool peer_is_kernel;           /* the responder is kernel RDS or a gateway, not a plain rdsd */
    bool has_path;                 /* probe.link.path is set, so pings can be sent */

    struct sparse_histogram rtt;
    struct sparse_histogram responder, rest; /* the two parts of each round trip that was timed */
    struct follow_up follow_up;

    const char *diagnosis; /* one of the names that rds-ping(1) lists, or NULL */
    char *reasons[TARGET_MAX_REASONS];
    unsigned reason_count;
    bool has_stock_reason; /* the first reason is a message of the stock tool's, with no prefix */
};

/* The figures of one target or the sum of several, in the form that reports need. It is large. */
struct ping_result {
    struct verdict verdict;
    const char *diagnosis;
    struct urds_addr source, destination; /* zero where there is none, or several */
    const struct urds_path *path;         /* or NULL */
    struct probe_counts counts;
    uint64_t reconnects;
    int64_t duration_ns, connect_ns;
    struct histogram rtt, responder, rest;
};

void target_fail(struct ping_target *target, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const char *target_reason(const struct ping_target *target, unsigned index);
/* Adds the times of a reply to the histograms. */
void target_record_reply(struct ping_target *target, const struct probe_reply *reply);
void target_free(struct ping_target *target);

static inline bool target_passed(const struct ping_target *target)
{
    return target->reason_count == 0;
}

/* How many of the last pings got no reply. */
static inline uint64_t target_unanswered(const struct ping_target *target)
{
    return target->probe.tracker.counts.sent - target->probe.tracker.newest_answered;
}

/* The target that holds this one's results. */
static inline const struct ping_target *target_pinged(const struct ping_target *target)
{
    return target->same_as ?: target;
}

void ping_result_of(struct ping_result *result, const struct ping_target *target);
/* Adds a target's counts and times to a sum. */
void ping_result_add(struct ping_result *sum, const struct ping_target *target);
