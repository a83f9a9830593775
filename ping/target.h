/* One destination of a run: its route, its measurements, and why it failed, if it did. */
#pragma once

#include "common/measure/port_list.h"
#include "common/measure/prober.h"
#include "common/measure/sparse_histogram.h"
#include "common/output/verdict.h"

#define TARGET_MAX_REASONS 6

/* Why a target failed. rds-ping(1) lists the word for each. */
enum diagnosis_code {
    DIAGNOSIS_NONE,
    DIAGNOSIS_UNKNOWN_HOST,
    DIAGNOSIS_NO_ROUTE,
    DIAGNOSIS_NO_TRANSPORT,
    DIAGNOSIS_NO_ANSWER,
    DIAGNOSIS_NO_RESPONDER,
    DIAGNOSIS_PORT_DOWN,
    DIAGNOSIS_SILENT,
    DIAGNOSIS_MTU,
    DIAGNOSIS_SLOW,
    DIAGNOSIS_CORRUPT,
    DIAGNOSIS_LOCAL_LIMIT,
    DIAGNOSIS_SETUP_FAILED,
    DIAGNOSIS_LINK_FAILED,
    DIAGNOSIS_SEND_FAILED,
    DIAGNOSIS_PORTS_UNKNOWN,
    DIAGNOSIS_NO_ADDRESS,
    DIAGNOSIS_NO_LOCAL_PORT,
    DIAGNOSIS_NO_MULTICAST,
};

/* What further pings showed, after the last ones of the run got no reply. */
struct follow_up_result {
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
    size_t host_index;         /* its place in the list */
    /* If another name in the list has the same address, only that target is pinged. */
    const struct ping_target *same_as;

    struct urds_addr other_address; /* that the name has in the other family, or all zeros */
    struct urds_addr source;
    enum urds_transport transport; /* that the endpoint is opened with */
    bool peer_is_kernel;           /* the responder is kernel RDS or a gateway, not a plain rdsd */
    bool is_local;                 /* the address is one of this host's */
    bool has_path;                 /* probe.link.path is set, so pings can be sent */

    /* These are for --all-ports. A host's target has its list, until each port gets a target. */
    enum {
        LISTING_UNANSWERED,
        LISTING_UNSUPPORTED, /* the responder only echoed the request */
        LISTING_RECEIVED,
    } listing;
    struct listed_port *ports;
    size_t port_count;
    char port[PORT_NAME_TEXT], local_port[PORT_NAME_TEXT];

    struct sparse_histogram rtt;
    struct sparse_histogram responder, rest; /* the two parts of each round trip that was timed */
    struct sparse_histogram network, prober; /* the two parts of the rest, for datagrams */
    enum datagram_clock clock, responder_clock; /* of the last reply */
    struct follow_up_result follow_up;
    int64_t down_since_ns; /* not 0 while it has been reported as down */

    enum diagnosis_code diagnosis;
    const char *cause; /* of a missing reply, in a few words; or NULL */
    /* The figures that were above --max-loss and --max-p99, or 0. */
    double excess_loss_percent;
    uint64_t excess_p99_ns;
    char *reasons[TARGET_MAX_REASONS];
    unsigned reason_count;
    bool has_path_finding; /* it has failed only because --paths made it a suspect */
    bool has_stock_reason; /* the first reason is a message of the stock tool's, with no prefix */
};

/* The figures of one target or the sum of several, in the form that reports need. It is large. */
struct ping_result {
    struct verdict verdict;
    enum diagnosis_code diagnosis;
    struct urds_addr source, destination; /* zero where there is none, or several */
    const struct urds_path *path;         /* or NULL */
    struct probe_counts counts;
    uint64_t reconnects;
    int64_t duration_ns, connect_ns;
    struct histogram rtt, responder, rest, network, prober;
    struct datagram_loss loss;
    enum datagram_clock clock, responder_clock; /* the worst, if network has samples */
};

void target_fail(struct ping_target *target, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void target_fail_as(struct ping_target *target, enum diagnosis_code diagnosis, const char *format,
                    ...) __attribute__((format(printf, 3, 4)));
/* Returns NULL for DIAGNOSIS_NONE. */
const char *diagnosis_name(enum diagnosis_code diagnosis);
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
