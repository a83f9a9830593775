#include "common/fabric/counters.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"

#define SECONDS_PER_DAY 86400

/* A name means the same in every driver that has it, so all tables of a source are searched. This
 * also holds up when a device has been renamed. */
static const struct counter_row *find_row(enum counter_source source, const char *name)
{
    char bare[64];

    /* hfi1 appends ",32" to the name of a counter of 32 bits. */
    snprintf(bare, sizeof(bare), "%.*s", (int)strcspn(name, ","), name);
    for (const struct counter_table *table = counter_tables; table->rows; table++)
        for (const struct counter_row *row = table->rows; table->source == source && row->name;
             row++)
            if ((row->name[0] == bare[0] || row->name[0] == '*') &&
                fnmatch(row->name, bare, 0) == 0)
                return row;
    return NULL;
}

/* Words are divided by punctuation or by a capital, as in "rx_crc_err" and "rxVlanErrors". */
static bool begins_word(const char *name, const char *at)
{
    return at == name || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at);
}

static bool has_word(const char *name, const char *const *stems)
{
    for (; *stems; stems++)
        for (const char *at = name; (at = strcasestr(at, *stems)); at++)
            if (begins_word(name, at))
                return true;
    return false;
}

/* An Ethernet interface has hundreds of statistics about IP traffic, so none is guessed at. */
static const struct counter_meaning *guess_meaning(enum counter_source source, const char *name)
{
    static const char *const routine_words[] = {"flush", NULL};
    static const char *const congestion_words[] = {"cnp", "ecn", "pause", NULL};
    static const char *const error_words[] = {"err",     "timeout", "duplicate", "out_of_", "nak",
                                              "retrans", "discard", "drop",      "downed",  NULL};
    static const struct counter_meaning other = {.kind = COUNTER_OTHER},
                                        error = {.kind = COUNTER_ERROR},
                                        congestion = {.kind = COUNTER_CONGESTION};

    if (source == COUNTER_ETHTOOL || has_word(name, routine_words))
        return &other;
    if (has_word(name, congestion_words))
        return &congestion;
    return has_word(name, error_words) ? &error : &other;
}

const struct counter_meaning *counter_meaning_of(enum counter_source source, const char *name)
{
    const struct counter_row *row = find_row(source, name);

    return row ? row->meaning : guess_meaning(source, name);
}

struct port_counter counter_make(enum counter_source source, const char *name, uint64_t value)
{
    const struct counter_row *row = find_row(source, name);
    struct port_counter counter = {
        .value = value,
        .source = source,
        .meaning = row ? row->meaning : guess_meaning(source, name),
        .saturated = row && row->bits ? value == (1U << row->bits) - 1
                                      : value == UINT32_MAX || value == UINT64_MAX,
    };

    text_safe(counter.name, sizeof(counter.name), name, SIZE_MAX);
    return counter;
}

/* The sample error_thresholds file of rdma-core allows 10 symbol errors, and names no period. We
 * allow that many in any run, and as many again for each hour. At 100 Gb/s, that is a bit error
 * rate of 3e-14, well inside the 1e-12 that a link may have. A damaged packet has to be sent
 * again, so it gets a tenth of that. */
uint64_t counter_allowance(const struct counter_meaning *meaning, int64_t length_ns,
                           uint64_t reconnects)
{
    static const struct {
        uint64_t in_any_run, per_day;
    } limits[] = {
        [LIMIT_ZERO] = {0, 0},
        [LIMIT_RETRAINS] = {0, 1},
        [LIMIT_PACKETS] = {1, 24},
        [LIMIT_MINOR] = {10, 240},
    };
    uint64_t seconds = length_ns > 0 ? (uint64_t)(length_ns / NS_PER_S) : 0;

    if (meaning->limit == LIMIT_NONE)
        return UINT64_MAX;
    if (meaning->limit == LIMIT_LINK_DOWN)
        return reconnects;
    return limits[meaning->limit].in_any_run +
           limits[meaning->limit].per_day * seconds / SECONDS_PER_DAY;
}

const char *counter_source_name(enum counter_source source)
{
    static const char *const names[] = {[COUNTER_STANDARD] = "counters",
                                        [COUNTER_DRIVER] = "hw_counters",
                                        [COUNTER_ETHTOOL] = "ethtool"};

    return names[source];
}

const char *counter_kind_name(enum counter_kind kind)
{
    static const char *const names[] = {
        [COUNTER_OTHER] = "other", [COUNTER_ERROR] = "error", [COUNTER_CONGESTION] = "congestion"};

    return names[kind];
}

const char *counter_cause_name(enum counter_cause cause)
{
    static const char *const names[] = {[CAUSE_LINK] = "link",
                                        [CAUSE_HOST] = "host",
                                        [CAUSE_PEER] = "peer",
                                        [CAUSE_PATH] = "path",
                                        [CAUSE_PARTITION] = "partition"};

    return names[cause];
}

const char *counter_direction_name(enum counter_direction direction)
{
    static const char *const names[] = {[COUNTER_SEND] = "send", [COUNTER_RECEIVE] = "receive"};

    return names[direction];
}

const char *counter_cause_advice(enum counter_cause cause)
{
    static const char *const advice[] = {
        [CAUSE_UNKNOWN] = "see the documentation of the adapter's driver",
        [CAUSE_LINK] = "check its cable and switch port",
        [CAUSE_HOST] = "check the adapter, its PCI slot and the kernel's log",
        [CAUSE_PEER] = "check the hosts that it exchanges traffic with",
        [CAUSE_PATH] = "the packets were damaged earlier on their path, so check the error "
                       "counters of the switches and of the senders",
        [CAUSE_PARTITION] = "packets failed a partition check, so compare the hosts' P_Keys with "
                            "the subnet manager's partition settings",
    };

    return advice[cause];
}
