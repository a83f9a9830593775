#include "ping/sequence.h"

#include <sys/param.h>

#include "common/measure/echo.h"
#include "ping/payload.h"

static struct ledger_entry *entry_of(struct ledger *ledger, uint64_t sequence)
{
    return &ledger->entries[sequence % LEDGER_PINGS];
}

static void advance_settled(struct ledger *ledger)
{
    while (ledger->settled < ledger->sent &&
           entry_of(ledger, ledger->settled + 1)->state != LEDGER_WAITING)
        ledger->settled++;
}

static void set_outcome(struct ledger *ledger, struct ledger_entry *entry, enum ledger_state state)
{
    if (entry->state == LEDGER_WAITING)
        ledger->waiting--;
    entry->state = state;
    advance_settled(ledger);
}

uint32_t ledger_next_length(const struct ledger *ledger)
{
    bool untagged_may_be_answered = !ledger->by_order && ledger->untagged > ledger->newest_answered;
    return untagged_may_be_answered ? PAYLOAD_TAG_BYTES : ledger->size;
}

static struct ledger_entry *append(struct ledger *ledger, int64_t now_ns, int64_t deadline_ns)
{
    /* The ring is about to cover a ping that thousands of later ones have overtaken. */
    if (ledger->sent - ledger->settled == LEDGER_PINGS)
        ledger_expire(ledger);

    struct ledger_entry *entry = entry_of(ledger, ++ledger->sent);
    *entry = (struct ledger_entry){now_ns, deadline_ns, ledger_next_length(ledger), LEDGER_WAITING};
    ledger->waiting++;
    return entry;
}

void ledger_sent(struct ledger *ledger, int64_t now_ns, int64_t deadline_ns)
{
    if (append(ledger, now_ns, deadline_ns)->length < PAYLOAD_TAG_BYTES)
        ledger->untagged = ledger->sent;
}

void ledger_send_failed(struct ledger *ledger)
{
    set_outcome(ledger, append(ledger, 0, 0), LEDGER_EXPIRED);
}

/* A ping that could not be sent has no deadline. */
static uint64_t match_next(struct ledger *ledger)
{
    while (ledger->matched < ledger->sent)
        if (entry_of(ledger, ++ledger->matched)->deadline_ns)
            return ledger->matched;
    return 0;
}

void ledger_forgo(struct ledger *ledger, uint64_t count)
{
    while (ledger->by_order && count-- && match_next(ledger))
        continue;
}

/* Returns the number of the ping that a reply claims to answer, or 0. */
static uint64_t identify(struct ledger *ledger, const void *data, size_t length)
{
    if (ledger->by_order)
        return match_next(ledger);

    uint64_t sequence = length < PAYLOAD_TAG_BYTES ? ledger->untagged : payload_sequence(data);
    return sequence <= ledger->sent ? sequence : 0;
}

static enum reply_kind credit(struct ledger *ledger, struct ledger_entry *entry, int64_t now_ns)
{
    bool late = entry->state == LEDGER_EXPIRED || now_ns > entry->deadline_ns;
    ledger->received++;
    ledger->late += late;
    histogram_add(&ledger->rtt, (uint64_t)(now_ns - entry->sent_ns));
    set_outcome(ledger, entry, LEDGER_ANSWERED);
    return late ? REPLY_LATE : REPLY_IN_TIME;
}

/* The responder may have been waiting for a CPU since before the ping left. */
static void split_round_trip(struct ledger *ledger, struct reply *reply, uint64_t delay_ns)
{
    reply->is_split = true;
    reply->responder_ns = (int64_t)MIN(delay_ns, (uint64_t)reply->rtt_ns);
    histogram_add(&ledger->responder, (uint64_t)reply->responder_ns);
    histogram_add(&ledger->rest, (uint64_t)(reply->rtt_ns - reply->responder_ns));
}

struct reply ledger_reply(struct ledger *ledger, const void *data, size_t length, int64_t now_ns)
{
    uint64_t sequence = identify(ledger, data, length);
    if (!sequence) {
        ledger->corrupt++;
        return (struct reply){.kind = REPLY_CORRUPT};
    }
    bool overtaken = sequence < ledger->newest_answered;
    ledger->newest_answered = MAX(ledger->newest_answered, sequence);
    if (ledger->sent - sequence >= LEDGER_PINGS)
        return (struct reply){.kind = REPLY_FORGOTTEN};

    struct ledger_entry *entry = entry_of(ledger, sequence);
    struct reply reply = {
        .kind = REPLY_CORRUPT, .sequence = sequence, .rtt_ns = now_ns - entry->sent_ns};
    uint64_t delay_ns = ECHO_NO_DELAY;
    if (length != (ledger->by_order ? 0 : entry->length) ||
        !(ledger->timed ? payload_matches_timed(data, length, sequence, &delay_ns)
                        : payload_matches(data, length, sequence))) {
        ledger->corrupt++;
        ledger->answered_corruptly += entry->state != LEDGER_ANSWERED;
        set_outcome(ledger, entry, LEDGER_ANSWERED);
    } else if (entry->state == LEDGER_ANSWERED) {
        ledger->duplicated++;
        reply.kind = REPLY_DUPLICATE;
    } else {
        ledger->reordered += overtaken;
        reply.kind = credit(ledger, entry, now_ns);
        if (delay_ns != ECHO_NO_DELAY)
            split_round_trip(ledger, &reply, delay_ns);
    }
    return reply;
}

int64_t ledger_next_deadline(const struct ledger *ledger)
{
    return ledger->waiting ? ledger->entries[(ledger->settled + 1) % LEDGER_PINGS].deadline_ns
                           : INT64_MAX;
}

uint64_t ledger_expire(struct ledger *ledger)
{
    uint64_t sequence = ledger->settled + 1;
    set_outcome(ledger, entry_of(ledger, sequence), LEDGER_EXPIRED);
    return sequence;
}

void ledger_restart_clocks(struct ledger *ledger, int64_t start_ns)
{
    for (uint64_t sequence = ledger->settled + 1; sequence <= ledger->sent; sequence++) {
        struct ledger_entry *entry = entry_of(ledger, sequence);
        entry->sent_ns = MAX(entry->sent_ns, start_ns);
    }
}
