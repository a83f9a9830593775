/* The output of a run with one destination: the stock tool's lines, the details, or JSON Lines.
 *
 * Each line is written as it happens, except that -f writes them in batches, ten times a second. */
#pragma once

#include "common/output/jsonl.h"
#include "ping/options.h"
#include "ping/target.h"

struct ping_report {
    const struct ping_options *options;
    struct jsonl json;
    bool details;     /* the user asked for them, or stdout is a terminal */
    int error;        /* -errno once a write to stdout has failed */
    int64_t flush_ns; /* with -f, when the buffered lines are next written */
};

void ping_report_open(struct ping_report *report, const struct ping_options *options);
void ping_report_start(struct ping_report *report, const struct ping_target *target);
void ping_report_reply(struct ping_report *report, const struct probe_reply *reply, int64_t now_ns);
void ping_report_timeout(struct ping_report *report, uint64_t sequence);
void ping_report_send_error(struct ping_report *report, uint64_t sequence, int error);
void ping_report_event(struct ping_report *report, const struct urds_event *event,
                       bool is_first_link);
/* Prints the summary as text, and the reasons for a failure on stderr. */
void ping_report_end(struct ping_report *report, const struct ping_result *result,
                     bool has_stock_reason);
/* With --json, writes the summary. Call it after all that goes to stderr, so that the summary is
 * the last line even where the two streams are joined. */
void ping_report_summary_json(struct ping_report *report, const struct ping_result *result);

/* These are shared with the report of --hosts. */
struct json_object *ping_summary_line(const struct ping_report *report,
                                      const struct ping_result *result);
/* Prints which clocks have split the round trips of datagram probes, if any has. */
void ping_report_clocks(const struct ping_result *result);
void ping_report_json(struct ping_report *report, struct json_object *line);
/* With -D, begins a line with this time since 1970. */
void ping_report_timestamp(const struct ping_report *report, int64_t wall_ns);
void ping_report_flush(struct ping_report *report);
