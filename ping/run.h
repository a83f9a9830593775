/* One run of pings to one destination. */
#pragma once

#include "common/output/verdict.h"
#include "ping/options.h"
#include "ping/pace.h"
#include "ping/sequence.h"

struct ping_report;

/* All zeros, but for options, report and host, is a run that has not begun. */
struct ping_run {
    const struct ping_options *options;
    struct ping_report *report;
    const char *host; /* as the user named it */
    struct urds_endpoint *endpoint;
    struct urds_addr source, destination;
    enum urds_transport transport; /* that the endpoint is opened with */
    struct pace pace;
    int64_t start_ns, end_ns;

    /* What was learnt of the link. */
    struct urds_path path;
    bool has_path, link_is_up, ever_connected;
    bool answers_empty; /* after no ping of the size asked for was answered */
    int64_t connect_ns; /* how long the first link took to come up */
    uint64_t reconnects;
    struct urds_event trouble; /* why the link is down or a send failed; type 0 if unknown */
    int setup_error;           /* -errno, if the run could not begin */

    struct verdict verdict;
    const char *diagnosis; /* a name from docs/reference/json.md, or NULL */
    struct ledger ledger;
};

/* Pings until the count, the time limit or a signal ends the run. The endpoint is open. */
void ping_run(struct ping_run *run);

/* The steps of ping_run, for a loop that has several runs on one endpoint. */
void ping_begin(struct ping_run *run, int64_t start_ns);
/* INT64_MAX while the window is full, and after the last ping. */
int64_t ping_next_send_time(const struct ping_run *run);
/* Returns the time at which the ping left. */
int64_t ping_send(struct ping_run *run);
bool ping_is_responder(const struct ping_run *run, const struct urds_addr *peer);
/* Ends the loan of the payload. Returns whether a ping got its answer. */
bool ping_take_reply(struct ping_run *run, const void *payload, size_t length, int64_t now_ns);
void ping_note_event(struct ping_run *run, const struct urds_event *event, int64_t now_ns);
void ping_expire(struct ping_run *run, int64_t now_ns);
/* How long the pings in flight are waited for when the run is cut short. */
int64_t ping_grace_ns(const struct ping_run *run);
