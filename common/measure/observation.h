/* An observation says what was seen from one host to another, when, and by which limit it was
 * judged. Blame works from observations alone. */
#pragma once

#include <json-c/json_object.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OBSERVATIONS_MAX 32768U
#define OBSERVATION_CAUSE_TEXT 400

/* A fault in an earlier measure explains faults in the later ones: loss lowers bandwidth. */
enum measure {
    MEASURE_CONTACT,        /* seconds in which nothing got through */
    MEASURE_LARGE_MESSAGES, /* the size of messages that did not get through, where small ones did
                             */
    MEASURE_LOSS,           /* percent of the packets */
    MEASURE_BANDWIDTH,      /* bytes a second */
    MEASURE_LATENCY,        /* microseconds for the round trip of a small message */
    MEASURE_REQUEST_TIME,   /* the same for the fastest full-sized request of a paced load */
    MEASURE_BREAKS,         /* how often the link broke */
    MEASURES
};

enum observed {
    OBSERVED_GOOD,
    OBSERVED_BAD,
    OBSERVED_RECOVERY, /* good again afterwards: it ends a fault, and is no evidence against it */
};

struct observation {
    /* Observations of one episode were made while the same faults were present, so a good one
     * speaks against a bad one. Those of different episodes are never compared. */
    uint32_t episode;
    uint32_t subnet, from, to; /* hosts are numbered from 0 */
    enum measure measure;
    enum observed outcome;
    bool alone;    /* no other pair was under load at the time */
    bool directed; /* the fault is known to lie in this direction only */
    float value, limit;
    float reference;        /* the value of good pairs; 0 if there is none */
    double first_s, last_s; /* since 1970; 0 if not known */
    const char *cause;      /* what the transport said, or NULL */
    uint64_t revision;      /* of its list, when it was last changed */
};

/* All zeros is an empty list. It holds at most OBSERVATIONS_MAX, and owns their causes. */
struct observations {
    struct observation *of;
    size_t count;
    uint64_t revision;
    bool overflowed; /* a bad observation found no room */
};

/* Replaces the observation at this index, or adds one if the index is the count. Returns false if
 * it could not be stored. */
bool observations_put(struct observations *list, size_t index, const struct observation *seen);
bool observations_add(struct observations *list, const struct observation *seen);
void observations_free(struct observations *list);
/* A number that no episode of the list has yet. */
uint32_t observations_next_episode(const struct observations *list);

/* Observations of one episode, which get() fills in by index. It returns false to skip an index. */
struct observation_source {
    bool (*get)(const void *context, size_t index, struct observation *seen);
    const void *context;
    size_t count, host_count;
};

/* Adds as few of a source's observations as lead to the same blame: some dozens for a bad node, and
 * a few for each host where groups are cut off. If none is bad, none is added. */
void observations_add_sample(struct observations *list, const struct observation_source *source);

struct json_object *observation_to_json(const struct observation *seen);
/* From an untrusted object, into which the cause then points. Returns false if it is not valid. */
bool observation_from_json(struct observation *seen, struct json_object *object, size_t host_count,
                           size_t subnet_count);
