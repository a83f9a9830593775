/* What one process logged of one run: a side, a rank or a ping. */
#pragma once

#include "stress/logreport/lines.h"

#define RECORD_MAX_POINTS 1024U

enum figure {
    FIGURE_RATE,
    FIGURE_RTT,  /* the median, or where the log has none the mean */
    FIGURE_TAIL, /* the 99th percentile, or a ping's slowest reply */
    FIGURES
};

/* One interval, or in a long run several. A figure that was not measured is NAN. */
struct point {
    double start_s, end_s;
    float of[FIGURES];
    uint32_t merged;
};

enum outage_kind {
    OUTAGE_RESET, /* on request */
    OUTAGE_STALL,
    OUTAGE_BREAK,
    OUTAGE_KINDS
};

struct outage {
    double start_s, length_s;
    enum outage_kind kind;
    char text[172];
};

/* What the intervals add up to: requests, and bytes of remote memory. */
struct interval_sums {
    double seconds, answered, served, rdma_in, rdma_out;
};

struct record {
    const char *file;
    size_t line, order;
    double start_s, end_s;               /* NAN if no line has a time */
    struct json_object *start, *summary; /* NULL if missing */
    struct json_object *ports;           /* the last line of each, by "device:port" */
    struct json_object *down;            /* for each link that is down, since when and why */
    struct pairs *pairs;                 /* NULL but for the first rank of a cluster */
    struct point *points;
    struct outage *outages;
    size_t point_count, outage_count;
    uint32_t stride; /* how many intervals are merged into one point */
    struct interval_sums sums;
    bool between_steps, swept, has_medians;
    size_t group_size; /* of a cluster's leader: the ranks that stayed with it, and itself */
    bool overruled;    /* other ranks contradict it, so its suspects and findings do not count */
};

/* Takes over what the line holds. */
void record_add(struct record *record, struct log_line *line, struct budget *budget);
/* Call this after the record's last line. */
void record_close(struct record *record, struct budget *budget);
void record_free(struct record *record);
bool record_passed(const struct record *record);
bool record_is_ping(const struct record *record);
/* Whether the run's result should be taken from this record rather than the other. */
bool record_knows_more(const struct record *record, const struct record *other);
/* Its host, or failing that its file. Not yet safe to print. */
const char *record_name(const struct record *record);
