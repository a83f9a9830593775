/* --paths: probes each peer over several flows at once, traces each flow, and then looks for where
 * any loss begins. It prints nothing and blames nothing. */
#pragma once

#include "common/measure/prober.h"
#include "common/paths/flow_path.h"

#define SURVEY_MAX_FLOWS 16384U
#define SURVEY_PROBES 300U

struct survey_settings {
    unsigned flows; /* to each peer */
    /* For each flow. Of the format only the size counts. A window or timeout of 0 is chosen by the
     * number of flows, and so is an interval of 0 unless floods is set. The history and the stagger
     * are always chosen. */
    struct probe_settings probes;
    bool floods;
    int64_t duration_ns; /* of the probes; 0 means no limit */
    struct loss_limit limit;
    /* It may be NULL. peer is an index. */
    void (*reply)(void *context, size_t peer, const struct probe_reply *reply);
    void *context;
};

struct survey_peer {
    struct datagram_route route; /* without a source port */
    uint64_t subnet, from, to;   /* for its flows */
    /* These are results. The status is that of a flow that was stuck, or else of one that was
     * answered, if any was. */
    bool is_stuck; /* a fault of this host kept a flow from starting, so the flows say nothing */
    struct probe_counts counts;
    struct datagram_loss loss;
    int64_t start_ns, end_ns;
    struct datagram_status status;
};

/* The window of each of so many flows that go to one responder. */
uint32_t survey_window(size_t flows);
/* Adds the peers' flows to the list. A signal ends it early. Returns 0, or -errno with the cause in
 * detail. */
int survey_run(const struct survey_settings *settings, struct survey_peer *peers, size_t count,
               struct flows *flows, char detail[DATAGRAM_DETAIL_TEXT]);
