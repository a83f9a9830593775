/* Matches the replies of one target to the probes that were sent to it, and counts the outcomes.
 *
 * Order alone cannot match them: a responder may acknowledge a probe and then die, or drop the
 * reply, and nothing tells the sender which reply is missing. So a probe carries a tag with its
 * sequence number. A probe that is too short for a tag is sent only while no other such probe can
 * still be answered; until then, probes are lengthened to hold the tag. Replies keep their order,
 * so the reply to a later probe proves that the short one will never be answered.
 *
 * Kernel RDS answers with an empty message, so its replies can be matched only by order. If it
 * drops one, later replies are matched to earlier probes. That can make a run look worse than it
 * was, but never better. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/datagram/datagram.h"

struct probe_counts {
    uint64_t sent;     /* includes the probes whose send failed */
    uint64_t received; /* intact first replies, the late ones included */
    uint64_t late, duplicated, reordered, corrupt;
    uint64_t answered_corruptly; /* corrupt replies to a known probe, which is therefore not lost */
    uint32_t waiting;            /* probes that are neither answered nor timed out */
};

struct probe_format {
    uint32_t size;          /* of the payload; a timed probe needs at least a struct echo_stamp */
    bool timed;             /* probes ask the responder for its delay */
    bool replies_are_empty; /* the responder is kernel RDS or a gateway */
};

/* Probes are numbered from 1. */
struct tracker {
    struct probe_format format;
    struct probe_counts counts;
    uint64_t newest_answered;
    int64_t max_rtt_ns;

    /* The rest is private. */
    uint64_t settled;  /* no probe up to this one is waiting */
    uint64_t matched;  /* with empty replies: no probe up to this one can still be answered */
    uint64_t untagged; /* the latest probe that had no tag */
    struct tracked_probe *ring; /* it grows with the probes sent, until it has history entries */
    uint32_t capacity, history;
};

enum reply_kind {
    REPLY_IN_TIME,
    REPLY_LATE,
    REPLY_DUPLICATE,
    REPLY_CORRUPT,
    REPLY_FORGOTTEN /* its probe has left the history, and stays lost */
};

struct probe_reply {
    enum reply_kind kind;
    uint64_t sequence; /* 0 if the probe is not known; rtt_ns is then 0 too */
    size_t length;
    int64_t rtt_ns;
    bool has_responder_ns;
    int64_t responder_ns;               /* the part of rtt_ns that was spent in the responder */
    const struct datagram_times *times; /* of a datagram probe, or NULL */
};

/* history is a power of two: how many of the latest probes are remembered, at 24 bytes each.
 * Returns 0 or -ENOMEM. */
int tracker_init(struct tracker *tracker, struct probe_format format, uint32_t history);
/* Frees the history. The public members stay valid. */
void tracker_free(struct tracker *tracker);

/* The length that the next probe must have. */
uint32_t tracker_next_length(const struct tracker *tracker);
/* Each of these records probe number sent + 1. A deadline is never before the previous one. */
void tracker_sent(struct tracker *tracker, int64_t now_ns, int64_t deadline_ns);
void tracker_send_failed(struct tracker *tracker);
struct probe_reply tracker_reply(struct tracker *tracker, const void *data, size_t length,
                                 int64_t now_ns);
/* The same for a DATAGRAM_REPLY or DATAGRAM_DAMAGED event, into which the result then points. */
struct probe_reply tracker_datagram_reply(struct tracker *tracker,
                                          const struct datagram_event *event, int64_t now_ns);
/* Notes that so many of the oldest unanswered probes were undeliverable, and will get no reply. */
void tracker_undeliverable(struct tracker *tracker, uint64_t count);

/* When the oldest waiting probe times out, or INT64_MAX if none is waiting. */
int64_t tracker_next_deadline(const struct tracker *tracker);
/* Stops waiting for the oldest waiting probe, and returns its number. */
uint64_t tracker_expire(struct tracker *tracker);
/* The waiting probes could not leave before this time, so their round trips are measured from it.
 */
void tracker_restart_clocks(struct tracker *tracker, int64_t start_ns);

static inline uint64_t probes_lost(const struct probe_counts *counts)
{
    return counts->sent - counts->received - counts->answered_corruptly - counts->waiting;
}

void probe_counts_add(struct probe_counts *into, const struct probe_counts *from);
