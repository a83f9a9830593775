/* The account of a run's pings: which reply answers which, and what became of each.
 *
 * Order alone cannot match replies to pings: a responder may acknowledge a ping and then die, or
 * drop the reply, and nothing tells the pinger which one is missing. So at most one ping that is
 * too short for a tag is unanswered at a time. While there is one, further pings are lengthened
 * to hold their tag. Replies keep their order, so the reply to a later ping proves that the short
 * one will never be answered.
 *
 * A kernel echoes nothing, so there order is all that there is. If it ever drops a pong, later
 * ones are taken for earlier pings: the run can look worse than it was, and never better. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/measure/histogram.h"

/* A reply that comes after this many further pings is ignored, and its ping stays lost. */
#define LEDGER_PINGS 8192U

enum ledger_state {
    LEDGER_WAITING,
    LEDGER_EXPIRED,
    LEDGER_ANSWERED
};

struct ledger_entry {
    int64_t sent_ns, deadline_ns;
    uint32_t length;
    enum ledger_state state;
};

/* Zero it and set size. Pings are numbered from 1. */
struct ledger {
    uint32_t size;    /* of the payload that the user asked for */
    uint32_t waiting; /* pings that have neither an answer nor run out of time */
    bool by_order;    /* replies are empty */
    bool timed;       /* pings ask for the responder's delay, and size has room for that */
    uint64_t sent;
    uint64_t received; /* intact first replies, the late ones included */
    uint64_t late, duplicated, reordered, corrupt;
    uint64_t answered_corruptly; /* corrupt replies whose ping is known, and so is not lost */

    uint64_t settled; /* no ping up to this one is waiting */
    uint64_t newest_answered;
    uint64_t matched;  /* by_order: no ping up to this one can still be answered */
    uint64_t untagged; /* the latest ping that had no tag */
    struct histogram rtt;
    struct histogram responder, rest; /* the two parts of each round trip that was split */
    struct ledger_entry entries[LEDGER_PINGS];
};

enum reply_kind {
    REPLY_IN_TIME,
    REPLY_LATE,
    REPLY_DUPLICATE,
    REPLY_CORRUPT,
    REPLY_FORGOTTEN
};

struct reply {
    enum reply_kind kind;
    uint64_t sequence; /* 0, with no rtt_ns, if the ping is not known */
    int64_t rtt_ns;
    bool is_split;
    int64_t responder_ns; /* the part of rtt_ns that the responder took */
};

/* How long the next ping must be. */
uint32_t ledger_next_length(const struct ledger *ledger);
/* Each of these enters ping number sent + 1. Deadlines never go back. */
void ledger_sent(struct ledger *ledger, int64_t now_ns, int64_t deadline_ns);
void ledger_send_failed(struct ledger *ledger);
struct reply ledger_reply(struct ledger *ledger, const void *data, size_t length, int64_t now_ns);
/* The oldest pings that have no answer were given up on, and will get none. */
void ledger_forgo(struct ledger *ledger, uint64_t count);

/* When the oldest waiting ping runs out of time, or INT64_MAX. */
int64_t ledger_next_deadline(const struct ledger *ledger);
/* Stops waiting for the oldest waiting ping, and returns its number. */
uint64_t ledger_expire(struct ledger *ledger);
/* The waiting pings could not leave before this time, so their round trips start at it. */
void ledger_restart_clocks(struct ledger *ledger, int64_t start_ns);

static inline uint64_t ledger_lost(const struct ledger *ledger)
{
    return ledger->sent - ledger->received - ledger->answered_corruptly - ledger->waiting;
}
