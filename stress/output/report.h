/* All that a run prints or logs: the stock lines, the details, and JSON Lines.
 *
 * With --max-outage or --max-reconnects, outages go to stderr unless --details or --json shows
 * them. If the log is a pipe, the run waits for its reader, but after a signal only for 2 s. */
#pragma once

#include "common/output/jsonl.h"
#include "stress/output/perfdata.h"
#include "stress/output/progress.h"
#include "stress/output/stalls.h"
#include "stress/plan/outcome.h"
#include "stress/plan/port_health.h"
#include "stress/plan/settings.h"
#include "stress/pool/numa.h"

/* The time that a row of text, or an "interval" line, is going to cover. */
struct period {
    struct sample from;
    int64_t length_ns, end_ns;
};

/* A report that is all zeros prints and logs nothing. */
struct run_report {
    bool text, details; /* print the stock lines on stdout; add our own lines to them */
    bool warnings;      /* print failures on stderr */
    bool outages;       /* print outages on stderr, because neither details nor JSON show them */
    bool faults;        /* print on stderr what was wrong with a damaged message */
    bool histogram;
    struct jsonl json;
    struct outcome *kept; /* if set, the outcome goes there and is not reported */

    char **command;      /* this side's arguments */
    int64_t interval_ns; /* between "interval" lines; 0 if it was not given */
    struct progress progress;

    /* The code that drives the run sets these. While there is a pool, it supplies the percentiles
     * and the stalls. */
    const struct pool *pool;
    int64_t length_ns;    /* 0 if the end is not known here */
    uint64_t run_id;      /* the same on all hosts of the run; 0 if there is none */
    int64_t run_began_ns; /* on the monotonic clock: a moment that all of them agree on */
    /* What the run does in place of its usual load, for the progress line; or NULL. */
    const char *activity;

    struct health health;
    int64_t linking_shown_ns, linking_logged_ns, waiting_shown_ns;
    bool started;
    struct plan plan; /* from report_plan */
    char numa[NUMA_TEXT];
    int64_t began_ns;
    struct period row, record;
    struct histogram recorded_rtt; /* the pool's round trips at the last "interval" line */
    struct stalls stalls;
    unsigned faults_shown;
    struct perfdata perfdata;
};

/* Both return false after a failed write, which they have reported. */
bool report_open(struct run_report *report, const struct output_settings *options,
                 const struct limits *limits);
bool report_close(struct run_report *report);
/* Whether writing to stdout has failed. Nobody can be watching then, so the run should end. */
bool report_failed(const struct run_report *report);
/* The stop cause, as stress/plan/stop.h defines it, if this process should end the run. Else 0. */
uint64_t report_stop_cause(const struct run_report *report);

/* Prints one of the stock tool's lines, or part of one, unless the output is JSON. */
void report_line(struct run_report *report, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void report_params(struct run_report *report, const struct plan *plan);
void report_trace(struct run_report *report, const char *stage);
void report_refusal(struct run_report *report, const struct urds_addr *caller,
                    const struct verdict *why);
void report_plan(struct run_report *report, const struct plan *plan);
/* Prints what affects the figures: the path, which may be NULL, --pack, and any NUMA warning. */
void report_setting(struct run_report *report, const struct urds_path *path, const char *numa);
/* Adds the time, and what lets a report line up the logs of hosts whose clocks differ. */
void report_add_times(const struct run_report *report, struct json_object *line);
/* Builds the "start" line, for a caller that adds members to it. report_start writes it
 * unchanged. */
struct json_object *report_start_line(const struct run_report *report,
                                      const struct urds_path *path);
void report_start(struct run_report *report, const struct urds_path *path);
void report_event(struct run_report *report, const struct urds_event *event);
/* Warns that tasks were killed while closing, after a run that passed. */
void report_slow_close(struct run_report *report, unsigned tasks);
void report_fault(struct run_report *report, const char *text);

/* Call at least ten times a second while requests are being sent, and once more, with stopping set,
 * when they stop. */
void report_stalls(struct run_report *report, int64_t now_ns, bool stopping);
/* Adds a reason if the log has lost a line since the last such check. */
void report_check_log(struct run_report *report, struct verdict *verdict);

/* linking.c. Call at least ten times a second while the pool binds and links. */
void report_linking(struct run_report *report, const struct pool *pool, int64_t now_ns);

/* rows.c. A row covers the time from one sample to the next. */
void report_first_sample(struct run_report *report, const struct sample *sample);
int64_t report_next_row_ns(const struct run_report *report);
void report_row(struct run_report *report, const struct sample *sample);
void report_last_sample(struct run_report *report, const struct sample *sample);
void report_average(struct run_report *report, const struct outcome *outcome);
/* Keeps the progress line up to date at a time that has no rows. Call it at every turn. */
void report_waiting(struct run_report *report, const char *activity, int64_t now_ns);

/* steps.c. A step of a sweep runs with a report of its own, which then becomes one row. */
struct run_report report_for_step(const struct run_report *report, struct outcome *outcome);
void report_step(struct run_report *report, const struct run_report *step, bool first);

/* ending.c. These two return the exit status. */
int report_outcome(struct run_report *report, const struct outcome *outcome);
int report_no_run(struct run_report *report, const struct verdict *why);
/* Writes the JSON summary, and prints nothing else. */
void report_summary_line(struct run_report *report, const struct outcome *outcome);
