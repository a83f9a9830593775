/* What a port's counters mean. To teach every program a new counter, add a row to its driver's
 * table in counter_table.c. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define COUNTER_UNKNOWN UINT64_MAX

enum counter_source {
    COUNTER_STANDARD, /* the port's counters/ folder, which InfiniBand defines */
    COUNTER_DRIVER,   /* its hw_counters/ folder, which each driver fills in its own way */
    COUNTER_ETHTOOL,  /* the statistics of the Ethernet interface under a RoCE port */
};

enum counter_kind {
    COUNTER_OTHER, /* traffic, routine events, and counters that we do not know */
    COUNTER_ERROR,
    COUNTER_CONGESTION,
};

/* Where to look for the cause when the counter rises. */
enum counter_cause {
    CAUSE_UNKNOWN,
    CAUSE_LINK,      /* this port, its cable, or the switch port at the other end of the cable */
    CAUSE_HOST,      /* this host's adapter, its bus, or a program on it */
    CAUSE_PEER,      /* the host at the other end of a connection */
    CAUSE_PATH,      /* any link or switch between the two hosts */
    CAUSE_PARTITION, /* the partition settings of the fabric */
};

/* Whether the counter is about what this port sends or about what it receives. */
enum counter_direction {
    COUNTER_EITHER,
    COUNTER_SEND,
    COUNTER_RECEIVE,
};

/* The quantity that a counter adds to, for code that wants it from any driver. loss.h describes
 * the four kinds of loss. */
enum counter_role {
    COUNTS_NOTHING,
    COUNTS_SENT_PACKETS,
    COUNTS_SENT_BYTES,
    COUNTS_RECEIVED_PACKETS,
    COUNTS_RECEIVED_BYTES,
    COUNTS_LOST_OUTBOUND,
    COUNTS_LOST_INBOUND,
    COUNTS_RESENDS,
    COUNTS_DUPLICATES,
};

/* How far a counter may rise before it fails a run. counters.c has the figures. */
enum counter_limit {
    LIMIT_NONE,      /* it is reported, and never fails a run */
    LIMIT_ZERO,      /* any rise is a fault */
    LIMIT_RETRAINS,  /* the link stalled while it trained again */
    LIMIT_PACKETS,   /* each count is a packet that one link damaged */
    LIMIT_MINOR,     /* a healthy fabric has a few */
    LIMIT_LINK_DOWN, /* it may rise once for each reconnect that the run allows */
};

/* Counters of different drivers that count the same thing share one of these. */
struct counter_meaning {
    const char *text; /* NULL if we do not know the counter */
    enum counter_kind kind;
    enum counter_cause cause;
    enum counter_direction direction;
    enum counter_limit limit;
    enum counter_role role;
};

struct counter_row {
    const char *name; /* a shell pattern; NULL ends a table */
    const struct counter_meaning *meaning;
    unsigned bits; /* the width of a counter that stops at its maximum, or 0 */
};

struct counter_table {
    const char *driver;
    enum counter_source source;
    const struct counter_row *rows; /* NULL ends the list of tables */
};

extern const struct counter_table counter_tables[];

struct port_counter {
    char name[64];
    uint64_t value;
    enum counter_source source;
    const struct counter_meaning *meaning; /* never NULL */
    bool saturated;                        /* stuck at its maximum, so it hides any further rise */
};

/* The meaning of a counter. If no table has it, its kind is guessed from the words in its name. */
const struct counter_meaning *counter_meaning_of(enum counter_source source, const char *name);
struct port_counter counter_make(enum counter_source source, const char *name, uint64_t value);

/* The largest rise that passes in a run of this length, which allows this many reconnects. */
uint64_t counter_allowance(const struct counter_meaning *meaning, int64_t length_ns,
                           uint64_t reconnects);

/* The words for these in JSON and in metrics. An unknown cause or direction gives NULL. */
const char *counter_source_name(enum counter_source source);
const char *counter_kind_name(enum counter_kind kind);
const char *counter_cause_name(enum counter_cause cause);
const char *counter_direction_name(enum counter_direction direction);
/* What an operator should do about errors with that cause, as the end of a sentence. */
const char *counter_cause_advice(enum counter_cause cause);

/* A counter that fell was cleared, so all that it now holds is new. */
static inline uint64_t counter_rise(uint64_t before, uint64_t after)
{
    return after >= before ? after - before : after;
}
