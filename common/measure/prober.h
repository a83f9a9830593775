/* Sends probes from one endpoint to any number of targets, and matches the replies. It prints
 * nothing and judges nothing. The caller owns the endpoint and the loop, and learns each outcome
 * through callbacks. A target takes about 600 bytes, and 24 more for each probe in its history.
 *
 *     prober_open(&prober, endpoint, &settings, targets, count, &observer);
 *     while (prober_is_busy(&prober) && prober_step(&prober, until_ns) == 0 && ...)
 *         continue;
 *     prober_finish(&prober);
 *     prober_close(&prober); */
#pragma once

#include <urds.h>

#include "common/datagram/datagram.h"
#include "common/measure/pace.h"
#include "common/measure/timer_queue.h"
#include "common/measure/tracker.h"

struct probe_settings {
    struct probe_format format;
    uint64_t count;   /* of probes to each target; 0 means no end */
    uint32_t window;  /* the most probes that wait for one target's replies */
    uint32_t history; /* as for tracker_init */
    int64_t interval_ns, timeout_ns;
    /* The time between the first probes of successive targets. If all were sent at once, the
     * replies would queue on this host, and that would be measured as part of their round trips. */
    int64_t stagger_ns;
};

/* What is known of the link to a target. */
struct probe_link {
    struct urds_path path; /* of the last link that came up */
    bool is_up, was_ever_up;
    int64_t connect_ns; /* how long the first link took to come up, or 0 if that is unknown */
    uint64_t reconnects;
    /* Why the link is down, or why the last send failed. It is zeroed when a link comes up. */
    struct probe_failure {
        enum {
            PROBE_NO_FAILURE,
            PROBE_LINK_DOWN,
            PROBE_SEND_FAILED
        } kind;
        enum urds_reason reason;
        char detail[sizeof(((struct urds_event *)0)->detail)];
    } failure;
};

/* The caller zeroes this and sets the address. The results stay valid after prober_close. */
struct probe_target {
    struct urds_addr address;
    struct tracker tracker;
    struct pace pace;
    struct probe_link link;
    int64_t start_ns, end_ns;    /* when the first probe was due, and the last thing happened */
    int64_t unanswered_since_ns; /* since when a reply has been owed and none came, or 0 */

    /* These are for datagram probes. The caller sets the route, apart from its destination. */
    struct datagram_route route;
    struct datagram_peer *peer; /* while the prober is open */
    struct datagram_loss loss;  /* complete after prober_finish */
    bool is_counted; /* the last probes were lost, but the responder then gave its count */
    size_t index;
};

/* Any of the functions may be NULL. */
struct probe_observer {
    void (*reply)(void *context, struct probe_target *target, const struct probe_reply *reply);
    void (*timeout)(void *context, struct probe_target *target, uint64_t sequence);
    void (*send_failed)(void *context, struct probe_target *target, uint64_t sequence, int error);
    /* This is called before the event is applied to the target. target is NULL for an overflow. */
    void (*event)(void *context, struct probe_target *target, const struct urds_event *event);
    void *context;
};

struct prober {
    struct urds_endpoint *endpoint;      /* or NULL */
    struct datagram_endpoint *datagrams; /* or NULL */
    struct probe_settings settings;
    struct probe_observer observer;
    struct probe_target **targets;
    size_t count;
    struct timer_queue timers; /* for each target, its next send or timeout */
    bool is_finishing;         /* no more probes are sent */
};

/* Describes a datagram peer's state as that of a link. */
void probe_link_follow(struct probe_link *link, const struct datagram_status *status);

/* The order in which a prober needs its targets. */
int probe_address_order(const struct urds_addr *a, const struct urds_addr *b);

/* There is at least one target, and no IP address is there twice. The first probe is due at once.
 * Returns 0 or -ENOMEM. Call prober_close in either case. */
int prober_open(struct prober *prober, struct urds_endpoint *endpoint,
                const struct probe_settings *settings, struct probe_target **targets, size_t count,
                const struct probe_observer *observer);
/* The same for datagram probes. The targets may be in any order, and may share an address. Of the
 * format only the size counts. A probe that a later reply has overtaken no longer fills the window,
 * and the interval is at least 50 us. The observer gets no events: see
 * datagram_status(target->peer). */
int prober_open_datagram(struct prober *prober, struct datagram_endpoint *endpoint,
                         const struct probe_settings *settings, struct probe_target **targets,
                         size_t count, const struct probe_observer *observer);
void prober_close(struct prober *prober);

/* Whether a probe is still to be sent or waited for. */
bool prober_is_busy(const struct prober *prober);
/* Handles one reply or timer, and waits for one until the given time at most. Returns 0, also when
 * a signal ended the wait, or the error of urds_wait. */
int prober_step(struct prober *prober, int64_t until_ns);
/* Stops sending, and waits briefly for the probes in flight, so that a run that is cut short does
 * not count them as lost. Those that are still unanswered then time out. Returns as above. */
int prober_finish(struct prober *prober);
