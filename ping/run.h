/* One run of pings to one destination, over one endpoint. */
#ifndef PING_RUN_H
#define PING_RUN_H

#include "common/verdict.h"
#include "ping/ledger.h"
#include "ping/options.h"
#include "ping/pace.h"

struct ping_report;

/* All zeros, but for options and report, is a run that has not begun. */
struct ping_run {
    const struct ping_options *options;
    struct ping_report *report;
    struct urds_endpoint *endpoint;
    struct urds_addr source, destination;
    enum urds_transport transport; /* that the endpoint is opened with */
    struct pace pace;
    int64_t start_ns, end_ns;

    /* What was learnt of the link. */
    struct urds_path path;
    bool has_path, link_is_up, ever_connected;
    int64_t connect_ns; /* how long the first link took to come up */
    uint64_t reconnects;
    struct urds_event trouble; /* why the link is down or a send failed; type 0 if unknown */
    int setup_error;           /* -errno, if the run could not begin */

    struct verdict verdict;
    const char *diagnosis; /* a name from docs/json.md, or NULL */
    struct ledger ledger;
};

/* Pings until the count, the time limit or a signal ends the run. The endpoint is open. */
void ping_run(struct ping_run *run);

#endif
