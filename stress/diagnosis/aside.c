/* A node that nobody can reach is set aside, so that no round waits for it. Beside the rounds, one
 * helper after another tries to reach it, which tells when it returns. */
#include <math.h>

#include "stress/diagnosis/internal.h"

#define LEAST_RETRY_S 1
#define RETRY_LINK_FACTOR 6 /* times what a link typically takes */
#define LEAST_PATIENT_RETRY_S 3
#define RETRIES_PER_PATIENT_ONE 16U
#define REPORT_TIMEOUT_S 30 /* beyond its own timeout, for a helper to report on a retry */
/* The node may have returned at any time after the last connection request of a retry. */
#define UNWATCHED_END_S 0.5

void aside_begin(struct diagnosis *diagnosis, uint16_t node, const struct observation *seen)
{
    struct aside *aside = &diagnosis->nodes[node].aside;
    if (!aside->is_aside) {
        *aside = (struct aside){
            .is_aside = true, .slot = SIZE_MAX, .last = *seen, .since_s = seen->first_s};
        diagnosis->contact.aside_count++;
    }
    if (seen->measure == MEASURE_LARGE_MESSAGES || aside->last.measure != MEASURE_LARGE_MESSAGES)
        aside->last = *seen;
    aside->last.cause = NULL;
    aside->since_s = fmin(aside->since_s, seen->first_s);
}

bool diagnosis_is_aside(const struct diagnosis *diagnosis, size_t host)
{
    return diagnosis->nodes[host].aside.is_aside;
}

void diagnosis_inherit_aside(struct diagnosis *diagnosis, size_t host, double now_s)
{
    const struct observations *evidence = diagnosis->setup.evidence;
    struct observation latest =
        contact_observation(diagnosis, &(struct pair_test){.first_s = now_s}, OBSERVED_BAD);
    latest.episode = diagnosis->next_episode++;
    for (const struct observation *seen = evidence->of;
         seen && seen < evidence->of + evidence->count; seen++)
        if (seen->subnet == latest.subnet && seen->measure < FIRST_GRADED &&
            seen->outcome == OBSERVED_BAD && (seen->from == host || seen->to == host))
            latest = *seen;
    aside_begin(diagnosis, (uint16_t)host, &latest);
}

static bool is_past_limit(const struct aside *aside)
{
    return aside->last.value > aside->last.limit ||
           aside->last.last_s - aside->since_s > aside->last.limit;
}

bool aside_is_undecided(const struct diagnosis *diagnosis)
{
    for (size_t host = 0; diagnosis->contact.aside_count && host < diagnosis->setup.host_count;
         host++) {
        const struct aside *aside = &diagnosis->nodes[host].aside;
        if (aside->is_aside && diagnosis->setup.usable[host] && !is_past_limit(aside) &&
            aside->lost_reports < 2)
            return true;
    }
    return false;
}

/* Short retries date a return well. But a node whose links are merely slow needs a long one. */
static double retry_timeout_s(const struct diagnosis *diagnosis, uint16_t node, double now_s)
{
    const struct aside *aside = &diagnosis->nodes[node].aside;
    double full_s = contact_full_timeout_s(diagnosis);
    if (!aside->attempts && !diagnosis->nodes[node].has_linked)
        return fmax(LEAST_FULL_TIMEOUT_S + UNWATCHED_END_S - (now_s - aside->since_s),
                    LEAST_PATIENT_RETRY_S);
    if (aside->attempts % RETRIES_PER_PATIENT_ONE == RETRIES_PER_PATIENT_ONE - 1)
        return LEAST_FULL_TIMEOUT_S;
    return fmin(fmax(LEAST_RETRY_S, RETRY_LINK_FACTOR * diagnosis->contact.typical_link_s), full_s);
}

static bool is_helping(const struct diagnosis *diagnosis, uint16_t host)
{
    for (size_t i = 0; i < diagnosis->contact.retry_count; i++)
        if (diagnosis->contact.retries[i].helper == host)
            return true;
    return false;
}

static void begin_retry(struct diagnosis *diagnosis, uint16_t node, double now_s)
{
    struct contact *contact = &diagnosis->contact;
    struct aside *aside = &diagnosis->nodes[node].aside;
    uint16_t helper = choose_helper(diagnosis, MEASURE_LOSS, node, NOBODY, is_helping);
    if (helper == NOBODY && !contact->retry_count)
        aside->lost_reports++;
    if (helper == NOBODY || is_helping(diagnosis, helper))
        return;
    double timeout_s = retry_timeout_s(diagnosis, node, now_s);
    aside->has_retry = true;
    aside->attempts++;
    contact->retry_ends_s[contact->retry_count] = now_s + timeout_s + REPORT_TIMEOUT_S;
    contact->retries[contact->retry_count++] =
        (struct retry){node, helper, ++contact->retry_id, timeout_s};
}

static void drop_retry(struct diagnosis *diagnosis, size_t index)
{
    struct contact *contact = &diagnosis->contact;
    diagnosis->nodes[contact->retries[index].node].aside.has_retry = false;
    contact->retries[index] = contact->retries[--contact->retry_count];
    contact->retry_ends_s[index] = contact->retry_ends_s[contact->retry_count];
}

const struct retry *diagnosis_retries(struct diagnosis *diagnosis, double now_s, size_t *count)
{
    struct contact *contact = &diagnosis->contact;
    size_t hosts = diagnosis->setup.host_count;
    for (size_t i = contact->retry_count; i--;) {
        const struct retry *retry = &contact->retries[i];
        diagnosis->nodes[retry->node].aside.lost_reports += now_s > contact->retry_ends_s[i];
        if (now_s > contact->retry_ends_s[i] || !diagnosis->setup.usable[retry->node] ||
            !takes_part(diagnosis, retry->helper))
            drop_retry(diagnosis, i);
    }
    size_t wanted = contact->aside_count < MAX_RETRIES ? contact->aside_count : MAX_RETRIES;
    for (size_t i = 0; i < hosts && contact->retry_count < wanted; i++) {
        uint16_t node = (uint16_t)(contact->next_aside++ % hosts);
        const struct aside *aside = &diagnosis->nodes[node].aside;
        if (aside->is_aside && !aside->has_retry && diagnosis->setup.usable[node])
            begin_retry(diagnosis, node, now_s);
    }
    *count = contact->retry_count;
    return contact->retries;
}

static void note_still_away(struct diagnosis *diagnosis, struct aside *aside,
                            const struct pair_test *test, double until_s)
{
    aside->last.from = test->from;
    aside->last.to = test->to;
    aside->last.first_s = test->first_s;
    aside->last.last_s = fmax(until_s, test->first_s);
    evidence_update(diagnosis, &aside->slot, &aside->last);
    diagnosis->contact.failing |= is_past_limit(aside);
}

void diagnosis_end_retry(struct diagnosis *diagnosis, uint32_t id, const struct pair_test *test)
{
    struct contact *contact = &diagnosis->contact;
    size_t index = 0;
    while (index < contact->retry_count && contact->retries[index].id != id)
        index++;
    if (index == contact->retry_count || contact->retries[index].node != test->to ||
        contact->retries[index].helper != test->from)
        return;
    struct aside *aside = &diagnosis->nodes[test->to].aside;
    drop_retry(diagnosis, index);
    if (test->failure) {
        note_still_away(diagnosis, aside, test, test->last_s - UNWATCHED_END_S);
        return;
    }
    if (test->link_s > RETRY_LINK_FACTOR * contact->typical_link_s &&
        diagnosis->nodes[test->to].has_linked)
        note_still_away(diagnosis, aside, test,
                        test->first_s + test->link_s - fmin(UNWATCHED_END_S, test->link_s / 2));
    struct observation seen = contact_observation(diagnosis, test, OBSERVED_RECOVERY);
    seen.episode = aside->last.episode;
    observations_add(diagnosis->setup.evidence, &seen);
    /* The rounds must from now on allow for links as slow as this one. */
    if (!diagnosis->nodes[test->to].has_linked)
        contact->typical_link_s = fmax(contact->typical_link_s, test->link_s);
    diagnosis->nodes[test->to].has_linked = true;
    aside->is_aside = false;
    contact->aside_count--;
    contact->has_gaps = true;
}
