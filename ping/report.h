/* All that a run prints: the stock lines, the details, or JSON Lines. */
#pragma once

#include "common/output/jsonl.h"
#include "ping/run.h"

struct ping_report {
    const struct ping_options *options;
    struct jsonl json;
    bool details;     /* asked for, or stdout is a terminal */
    bool is_muted;    /* of one host among many, which has a row at the end and no line before */
    int error;        /* -errno once a write to stdout has failed */
    uint32_t refused; /* how many of the verdict's reasons are on stderr already */
    int64_t flush_ns; /* with -f, when the buffered replies are next written */
};

void ping_report_open(struct ping_report *report, const struct ping_options *options);
/* Fails the verdict with a message that goes to stderr as it is. Comes before any other reason. */
void ping_report_refusal(struct ping_report *report, struct verdict *verdict, const char *text);
void ping_report_start(struct ping_report *report, const struct ping_run *run);
void ping_report_reply(struct ping_report *report, const struct reply *reply, size_t length,
                       int64_t now_ns);
void ping_report_timeout(struct ping_report *report, uint64_t sequence);
void ping_report_send_error(struct ping_report *report, uint64_t sequence, int error);
void ping_report_event(struct ping_report *report, const struct urds_event *event,
                       bool is_first_link);
/* The summary, and the reasons for a failure on stderr. */
void ping_report_end(struct ping_report *report, const struct ping_run *run);

/* For a report of another shape. */
struct json_object *ping_summary_line(const struct ping_run *run);
void ping_report_json(struct ping_report *report, struct json_object *line);
void ping_report_flush(struct ping_report *report);
