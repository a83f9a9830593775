#include "common/measure/tracker.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/measure/echo.h"
#include "common/measure/payload.h"

#define FIRST_CAPACITY 8U

enum probe_state {
    PROBE_WAITING,
    PROBE_EXPIRED,
    PROBE_ANSWERED
};

struct tracked_probe {
    int64_t sent_ns, deadline_ns; /* both are 0 if the send failed */
    uint32_t length;
    enum probe_state state;
};

int tracker_init(struct tracker *tracker, struct probe_format format, uint32_t history)
{
    assert(history && powerof2(history));
    *tracker = (struct tracker){
        .format = format, .capacity = MIN(FIRST_CAPACITY, history), .history = history};
    tracker->ring = calloc(tracker->capacity, sizeof(*tracker->ring));
    return tracker->ring ? 0 : -ENOMEM;
}

void tracker_free(struct tracker *tracker)
{
    free(tracker->ring);
    tracker->ring = NULL;
}

static struct tracked_probe *probe_of(const struct tracker *tracker, uint64_t sequence)
{
    return &tracker->ring[(sequence - 1) & (tracker->capacity - 1)];
}

/* The ring grows only before it first wraps, so no entry has to move. If memory runs out, the
 * history just stays shorter. */
static void grow_if_full(struct tracker *tracker)
{
    if (tracker->counts.sent != tracker->capacity || tracker->capacity == tracker->history)
        return;
    struct tracked_probe *grown =
        reallocarray(tracker->ring, 2 * (size_t)tracker->capacity, sizeof(*grown));
    if (grown) {
        tracker->ring = grown;
        tracker->capacity *= 2;
    }
}

static void set_outcome(struct tracker *tracker, struct tracked_probe *probe,
                        enum probe_state state)
{
    if (probe->state == PROBE_WAITING)
        tracker->counts.waiting--;
    probe->state = state;
    while (tracker->settled < tracker->counts.sent &&
           probe_of(tracker, tracker->settled + 1)->state != PROBE_WAITING)
        tracker->settled++;
}

uint32_t tracker_next_length(const struct tracker *tracker)
{
    bool untagged_may_be_answered =
        !tracker->format.replies_are_empty && tracker->untagged > tracker->newest_answered;
    return untagged_may_be_answered ? PAYLOAD_TAG_BYTES : tracker->format.size;
}

static struct tracked_probe *append(struct tracker *tracker, int64_t now_ns, int64_t deadline_ns)
{
    grow_if_full(tracker);
    /* The entry that is about to be overwritten may belong to a probe that is still waiting. */
    if (tracker->counts.sent - tracker->settled == tracker->capacity)
        tracker_expire(tracker);

    struct tracked_probe *probe = probe_of(tracker, ++tracker->counts.sent);
    *probe =
        (struct tracked_probe){now_ns, deadline_ns, tracker_next_length(tracker), PROBE_WAITING};
    tracker->counts.waiting++;
    return probe;
}

void tracker_sent(struct tracker *tracker, int64_t now_ns, int64_t deadline_ns)
{
    if (append(tracker, now_ns, deadline_ns)->length < PAYLOAD_TAG_BYTES)
        tracker->untagged = tracker->counts.sent;
}

void tracker_send_failed(struct tracker *tracker)
{
    set_outcome(tracker, append(tracker, 0, 0), PROBE_EXPIRED);
}

/* Returns the oldest probe that really left and has not been matched yet, or 0. */
static uint64_t match_next(struct tracker *tracker)
{
    while (tracker->matched < tracker->counts.sent)
        if (probe_of(tracker, ++tracker->matched)->deadline_ns)
            return tracker->matched;
    return 0;
}

void tracker_undeliverable(struct tracker *tracker, uint64_t count)
{
    while (tracker->format.replies_are_empty && count-- && match_next(tracker))
        continue;
}

/* Returns the number of the probe that a reply claims to answer, or 0. */
static uint64_t identify(struct tracker *tracker, const void *data, size_t length)
{
    if (tracker->format.replies_are_empty)
        return match_next(tracker);

    uint64_t sequence = length < PAYLOAD_TAG_BYTES ? tracker->untagged : payload_sequence(data);
    return sequence <= tracker->counts.sent ? sequence : 0;
}

static bool is_intact(const struct tracker *tracker, uint64_t sequence, const void *data,
                      size_t length, uint64_t *delay_ns)
{
    if (length != (tracker->format.replies_are_empty ? 0 : probe_of(tracker, sequence)->length))
        return false;
    return tracker->format.timed ? payload_matches_timed(data, length, sequence, delay_ns)
                                 : payload_matches(data, length, sequence);
}

static void count_answer(struct tracker *tracker, struct probe_reply *reply, uint64_t delay_ns,
                         int64_t now_ns)
{
    struct tracked_probe *probe = probe_of(tracker, reply->sequence);
    bool late = probe->state == PROBE_EXPIRED || now_ns > probe->deadline_ns;
    reply->kind = late ? REPLY_LATE : REPLY_IN_TIME;
    tracker->counts.received++;
    tracker->counts.late += late;
    tracker->max_rtt_ns = MAX(tracker->max_rtt_ns, reply->rtt_ns);
    set_outcome(tracker, probe, PROBE_ANSWERED);

    /* The delay can exceed the round trip, because the responder may have been waiting for a CPU
     * since before the probe was sent. */
    reply->has_responder_ns = delay_ns != ECHO_NO_DELAY;
    if (reply->has_responder_ns)
        reply->responder_ns = (int64_t)MIN(delay_ns, (uint64_t)reply->rtt_ns);
}

/* Returns whether the probe that the reply claims to answer is in the history. */
static bool find_probe(struct tracker *tracker, struct probe_reply *reply, bool *overtaken)
{
    if (!reply->sequence) {
        tracker->counts.corrupt++;
        return false;
    }
    *overtaken = reply->sequence < tracker->newest_answered;
    tracker->newest_answered = MAX(tracker->newest_answered, reply->sequence);
    if (tracker->counts.sent - reply->sequence < tracker->capacity)
        return true;
    *reply = (struct probe_reply){.kind = REPLY_FORGOTTEN};
    return false;
}

static void count_reply(struct tracker *tracker, struct probe_reply *reply, bool intact,
                        bool overtaken, uint64_t delay_ns, int64_t now_ns)
{
    struct probe_counts *counts = &tracker->counts;
    struct tracked_probe *probe = probe_of(tracker, reply->sequence);
    if (!intact) {
        counts->corrupt++;
        counts->answered_corruptly += probe->state != PROBE_ANSWERED;
        set_outcome(tracker, probe, PROBE_ANSWERED);
    } else if (probe->state == PROBE_ANSWERED) {
        counts->duplicated++;
        reply->kind = REPLY_DUPLICATE;
    } else {
        counts->reordered += overtaken;
        count_answer(tracker, reply, delay_ns, now_ns);
    }
}

struct probe_reply tracker_reply(struct tracker *tracker, const void *data, size_t length,
                                 int64_t now_ns)
{
    struct probe_reply reply = {
        .kind = REPLY_CORRUPT, .sequence = identify(tracker, data, length), .length = length};
    uint64_t delay_ns = ECHO_NO_DELAY;
    bool overtaken;
    if (!find_probe(tracker, &reply, &overtaken))
        return reply;
    reply.rtt_ns = now_ns - probe_of(tracker, reply.sequence)->sent_ns;
    bool intact = is_intact(tracker, reply.sequence, data, length, &delay_ns);
    count_reply(tracker, &reply, intact, overtaken, delay_ns, now_ns);
    return reply;
}

struct probe_reply tracker_datagram_reply(struct tracker *tracker,
                                          const struct datagram_event *event, int64_t now_ns)
{
    struct probe_reply reply = {.kind = REPLY_CORRUPT,
                                .sequence =
                                    event->sequence <= tracker->counts.sent ? event->sequence : 0,
                                .length = event->length};
    bool intact = event->kind == DATAGRAM_REPLY, overtaken;
    if (!find_probe(tracker, &reply, &overtaken))
        return reply;
    reply.rtt_ns =
        intact ? event->times.rtt_ns : now_ns - probe_of(tracker, reply.sequence)->sent_ns;
    reply.times = intact ? &event->times : NULL;
    count_reply(tracker, &reply, intact, overtaken, (uint64_t)event->times.responder_ns, now_ns);
    return reply;
}

int64_t tracker_next_deadline(const struct tracker *tracker)
{
    return tracker->counts.waiting ? probe_of(tracker, tracker->settled + 1)->deadline_ns
                                   : INT64_MAX;
}

uint64_t tracker_expire(struct tracker *tracker)
{
    uint64_t sequence = tracker->settled + 1;
    assert(tracker->counts.waiting);
    set_outcome(tracker, probe_of(tracker, sequence), PROBE_EXPIRED);
    return sequence;
}

void tracker_restart_clocks(struct tracker *tracker, int64_t start_ns)
{
    for (uint64_t sequence = tracker->settled + 1; sequence <= tracker->counts.sent; sequence++) {
        struct tracked_probe *probe = probe_of(tracker, sequence);
        probe->sent_ns = MAX(probe->sent_ns, start_ns);
    }
}

void probe_counts_add(struct probe_counts *into, const struct probe_counts *from)
{
    into->sent += from->sent;
    into->received += from->received;
    into->late += from->late;
    into->duplicated += from->duplicated;
    into->reordered += from->reordered;
    into->corrupt += from->corrupt;
    into->answered_corruptly += from->answered_corruptly;
    into->waiting += from->waiting;
}
