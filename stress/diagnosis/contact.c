/* Pairs that get no answer. After any such failure the next round is a check, in which every node
 * meets a few others at once. That shows which nodes can reach the rest, and those that cannot are
 * set aside. No round waits long for a link, so that a dead node costs little time. A pair that was
 * given up after a short wait is tested again, with the full timeout, at the end of the lap. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "common/measure/components.h"
#include "stress/diagnosis/internal.h"

#define LEAST_TIMEOUT_S 2 /* which covers one lost connection request */
#define TIMEOUT_FACTOR 10 /* times what the slowest link of a round typically takes */
#define LEAST_SLOW_LINK_S 0.8
#define SLOW_LINK_FACTOR 4

double contact_full_timeout_s(const struct diagnosis *diagnosis)
{
    return fmax(diagnosis->setup.outage_s, LEAST_FULL_TIMEOUT_S);
}

double diagnosis_link_timeout_s(const struct diagnosis *diagnosis)
{
    const struct contact *contact = &diagnosis->contact;
    enum purpose purpose = diagnosis->purpose;
    double full_s = contact_full_timeout_s(diagnosis);
    /* Many links that come up at once may all be slow, as when they wait for a subnet manager. */
    bool crowded = purpose == FOR_PATTERN && diagnosis->setup.shared_ports;
    if (purpose == FOR_MAKE_UP || crowded || (purpose == FOR_CHECK && contact->widespread))
        return full_s;
    return fmin(fmax(LEAST_TIMEOUT_S, TIMEOUT_FACTOR * contact->typical_link_s), full_s);
}

/* A link that took longer than --max-outage shows an outage that began between two rounds. */
static bool has_failed(const struct diagnosis *diagnosis, const struct pair_test *test)
{
    return test->failure || test->link_s > diagnosis->setup.outage_s +
                                               SLOW_LINK_FACTOR * diagnosis->contact.typical_link_s;
}

struct observation contact_observation(const struct diagnosis *diagnosis,
                                       const struct pair_test *test, enum observed outcome)
{
    struct observation seen = {.subnet = diagnosis->setup.subnet,
                               .from = test->from,
                               .to = test->to,
                               .measure = MEASURE_CONTACT,
                               .outcome = outcome,
                               .limit = (float)diagnosis->setup.outage_s,
                               .first_s = test->first_s,
                               .last_s = test->last_s,
                               .cause = test->cause};
    if (outcome != OBSERVED_BAD)
        return seen;
    if (!test->failure)
        seen.last_s = test->first_s + test->link_s;
    seen.value = (float)(seen.last_s - seen.first_s);
    /* Such a pair was dropped with requests open, so the run cannot pass. */
    if (test->failure == FAILURE_STALL)
        seen.value = fmaxf(seen.value, nextafterf(seen.limit, INFINITY));
    if (test->failure == FAILURE_ONLY_SMALL) {
        seen.measure = MEASURE_LARGE_MESSAGES;
        seen.value = (float)diagnosis->setup.request_bytes;
        seen.limit = 0;
    }
    return seen;
}

static struct failed_pair *find_failed_pair(struct contact *contact, size_t a, size_t b)
{
    for (struct failed_pair *each = contact->pairs; each < contact->pairs + contact->pair_count;
         each++)
        if (is_pair(each->pair.a, each->pair.b, (uint16_t)a, (uint16_t)b))
            return each;
    return NULL;
}

static struct failed_pair failed_pair_of(const struct observation *seen)
{
    struct failed_pair failed = {
        {(uint16_t)seen->from, (uint16_t)seen->to}, SIZE_MAX, *seen, seen->first_s};
    failed.last.cause = NULL;
    return failed;
}

static bool is_past_limit(const struct failed_pair *failed)
{
    return failed->last.value > failed->last.limit ||
           failed->last.last_s - failed->since_s > failed->last.limit;
}

static void note_failure_again(struct diagnosis *diagnosis, struct failed_pair *failed,
                               const struct pair_test *test)
{
    struct observation seen = contact_observation(diagnosis, test, OBSERVED_BAD);
    seen.episode = failed->last.episode;
    seen.from = failed->pair.a;
    seen.to = failed->pair.b;
    seen.cause = NULL;
    failed->last = seen;
    evidence_update(diagnosis, &failed->slot, &seen);
    diagnosis->contact.failing |= is_past_limit(failed);
}

static void note_recovery(struct diagnosis *diagnosis, const struct observation *failure,
                          double now_s)
{
    observations_add(diagnosis->setup.evidence, &(struct observation){.episode = failure->episode,
                                                                      .subnet = failure->subnet,
                                                                      .from = failure->from,
                                                                      .to = failure->to,
                                                                      .outcome = OBSERVED_RECOVERY,
                                                                      .first_s = now_s,
                                                                      .last_s = now_s});
}

/* Returns whether the test is of a path that was already known to have failed. */
static bool follow_failed_pair(struct diagnosis *diagnosis, const struct pair_test *test)
{
    struct contact *contact = &diagnosis->contact;
    struct failed_pair *failed = find_failed_pair(contact, test->from, test->to);
    if (failed && has_failed(diagnosis, test)) {
        note_failure_again(diagnosis, failed, test);
    } else if (failed && test->bytes_per_s > 0) {
        note_recovery(diagnosis, &failed->last, test->first_s);
        *failed = contact->pairs[--contact->pair_count];
    }
    return failed != NULL;
}

struct round_source {
    struct diagnosis *diagnosis;
    const struct pair_test *tests;
    uint32_t episode;
    double slow_link_s; /* of a check */
};

static bool get_of_round(const void *context, size_t index, struct observation *seen)
{
    const struct round_source *source = context;
    const struct pair_test *test = &source->tests[index];
    bool failed = has_failed(source->diagnosis, test);
    *seen = contact_observation(source->diagnosis, test, failed ? OBSERVED_BAD : OBSERVED_GOOD);
    return !find_failed_pair(&source->diagnosis->contact, test->from, test->to);
}

static void note_links(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    double slowest_s = 0, *typical_s = &diagnosis->contact.typical_link_s;
    for (const struct pair_test *test = tests; test < tests + count; test++) {
        if (test->failure)
            continue;
        diagnosis->nodes[test->from].has_linked = diagnosis->nodes[test->to].has_linked = true;
        if (test->link_s > slowest_s)
            slowest_s = test->link_s;
    }
    /* One slow link may be an outage, so it can do no more than double what is typical. */
    if (slowest_s > 0)
        *typical_s = *typical_s > 0
                         ? *typical_s + (fmin(slowest_s, 5 * *typical_s) - *typical_s) / 4
                         : slowest_s;
}

void contact_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    struct contact *contact = &diagnosis->contact;
    size_t failures = 0;
    if (!(contact->typical_link_s > 0))
        note_links(diagnosis, tests, count);
    for (const struct pair_test *test = tests; test < tests + count; test++)
        failures += !follow_failed_pair(diagnosis, test) && has_failed(diagnosis, test);
    if (failures) {
        struct round_source source = {diagnosis, tests, .episode = 0};
        observations_add_sample(&contact->pending,
                                &(struct observation_source){get_of_round, &source, count,
                                                             diagnosis->setup.host_count});
        contact->widespread = 2 * failures > count && !diagnosis->nodes[tests[0].from].has_linked;
    }
    contact->has_gaps |= failures || contact->pair_count;
    note_links(diagnosis, tests, count);
}

/* The check repeats the failed pairs. It also has the ends of each meet those of the next, since
 * nodes that are cut off together can still reach each other. */
static void list_failed_pairs(struct diagnosis *diagnosis, struct follow_up *round)
{
    const struct observations *pending = &diagnosis->contact.pending;
    uint32_t *listed = diagnosis->scratch;
    struct host_pair last = {NOBODY, NOBODY};
    memset(listed, 0, diagnosis->setup.host_count * sizeof(*listed));
    for (const struct observation *seen = pending->of; seen && seen < pending->of + pending->count;
         seen++) {
        struct host_pair pair = {(uint16_t)seen->from, (uint16_t)seen->to};
        if (seen->outcome != OBSERVED_BAD || listed[pair.a] || listed[pair.b] ||
            round->count + 5 > FOLLOW_UP_MAX_PAIRS)
            continue;
        listed[pair.a] = listed[pair.b] = true;
        plan_pair(round, pair.a, pair.b);
        for (size_t i = 0; last.a != NOBODY && i < 4; i++)
            plan_pair(round, i & 1 ? pair.a : pair.b, i & 2 ? last.a : last.b);
        last = pair;
    }
}

bool contact_plan_check(struct diagnosis *diagnosis, struct follow_up *round)
{
    if (!diagnosis->contact.pending.count && !diagnosis->contact.blackout)
        return false;
    list_failed_pairs(diagnosis, round);
    round->is_check = true;
    round->length_s = 0;
    return true;
}

static bool is_prompt(const struct round_source *source, const struct pair_test *test)
{
    return !test->failure && test->link_s <= source->slow_link_s;
}

static bool are_joined(const struct diagnosis *diagnosis, uint32_t a, uint32_t b)
{
    return component_of(diagnosis->scratch, a) == component_of(diagnosis->scratch, b);
}

/* If all of a node's links were slow to come up, its outage ended during the check. */
static bool get_of_check(const void *context, size_t index, struct observation *seen)
{
    const struct round_source *source = context;
    const struct pair_test *test = &source->tests[index];
    bool bad = test->failure || !are_joined(source->diagnosis, test->from, test->to);
    *seen = contact_observation(source->diagnosis, test, bad ? OBSERVED_BAD : OBSERVED_GOOD);
    seen->episode = source->episode;
    return (!bad || !is_prompt(source, test)) &&
           !find_failed_pair(&source->diagnosis->contact, test->from, test->to);
}

/* Only the end that dials knows how long a link took, so only its test joins the two. Leaves the
 * components in scratch. Returns a host of the largest, or NOBODY if no pair was good. */
static uint32_t find_components(const struct round_source *source, size_t count)
{
    struct diagnosis *diagnosis = source->diagnosis;
    uint32_t *components = diagnosis->scratch, largest = NOBODY, most = 1;
    components_init(components, diagnosis->setup.host_count);
    for (const struct pair_test *test = source->tests; test && test < source->tests + count; test++)
        if (is_prompt(source, test) && test->link_s > 0)
            components_join(components, test->from, test->to);
    for (size_t host = 0; host < diagnosis->setup.host_count; host++)
        diagnosis->nodes[host].component_size = 0;
    for (uint32_t host = 0; host < diagnosis->setup.host_count; host++) {
        uint32_t size = ++diagnosis->nodes[component_of(components, host)].component_size;
        if (size > most) {
            most = size;
            largest = host;
        }
    }
    return largest;
}

/* The quicker links of the check set the standard, since every node has several to bring up. */
static double slow_link_s(const struct diagnosis *diagnosis, const struct pair_test *tests,
                          size_t count)
{
    double quickest_s = INFINITY;
    for (const struct pair_test *test = tests; test < tests + count; test++)
        if (!test->failure && test->link_s > 0)
            quickest_s = fmin(quickest_s, test->link_s);
    return fmax(LEAST_SLOW_LINK_S,
                SLOW_LINK_FACTOR * fmax(quickest_s, diagnosis->contact.typical_link_s));
}

static bool failed_in_check(const struct observation *seen, const struct pair_test *tests,
                            size_t count)
{
    for (const struct pair_test *test = tests; test < tests + count; test++)
        if (test->failure &&
            is_pair(test->from, test->to, (uint16_t)seen->from, (uint16_t)seen->to))
            return true;
    return false;
}

/* The failures that the check no longer shows are an episode of their own, with the good pairs of
 * their own round: those of the check say nothing of who was at fault then. */
static void record_pending(const struct round_source *source, size_t count, uint32_t rest)
{
    struct diagnosis *diagnosis = source->diagnosis;
    struct observations *pending = &diagnosis->contact.pending;
    uint32_t passed = diagnosis->next_episode++;
    bool any_passed = false;
    for (const struct observation *each = pending->of; each && each < pending->of + pending->count;
         each++) {
        struct observation seen = *each;
        bool lasts =
            seen.outcome == OBSERVED_BAD &&
            (rest == NOBODY || !are_joined(diagnosis, seen.from, rest) ||
             !are_joined(diagnosis, seen.to, rest) || failed_in_check(&seen, source->tests, count));
        seen.episode = lasts ? source->episode : passed;
        if (seen.outcome == OBSERVED_BAD && !lasts && seen.measure == MEASURE_LARGE_MESSAGES) {
            seen.measure = MEASURE_CONTACT;
            seen.value = (float)(seen.last_s - seen.first_s);
        }
        any_passed |= seen.outcome == OBSERVED_BAD && !lasts;
        if (seen.outcome == OBSERVED_BAD || any_passed)
            observations_add(diagnosis->setup.evidence, &seen);
        if (seen.outcome == OBSERVED_BAD && !lasts)
            note_recovery(diagnosis, &seen, seen.last_s);
    }
    observations_free(pending);
}

static void remember_pair(struct contact *contact, const struct observation *seen)
{
    struct failed_pair *failed = find_failed_pair(contact, seen->from, seen->to);
    if (failed)
        failed->since_s = fmin(failed->since_s, seen->first_s);
    else if (contact->pair_count < MAX_FAILED_PAIRS)
        contact->pairs[contact->pair_count++] = failed_pair_of(seen);
}

/* Takes up each failure that the check has added to the evidence. */
static void act_on_failures(struct diagnosis *diagnosis, size_t first, uint32_t episode,
                            uint32_t rest)
{
    struct contact *contact = &diagnosis->contact;
    const struct observations *evidence = diagnosis->setup.evidence;
    for (size_t i = first; i < evidence->count; i++) {
        const struct observation *seen = &evidence->of[i];
        if (seen->outcome != OBSERVED_BAD)
            continue;
        contact->failing |= seen->value > seen->limit;
        if (seen->episode != episode)
            continue;
        if (rest == NOBODY) {
            if (!contact->blackout)
                contact->blackout_pair = failed_pair_of(seen);
            contact->blackout = true;
            continue;
        }
        if (!are_joined(diagnosis, seen->from, rest))
            aside_begin(diagnosis, (uint16_t)seen->from, seen);
        if (!are_joined(diagnosis, seen->to, rest))
            aside_begin(diagnosis, (uint16_t)seen->to, seen);
        if (are_joined(diagnosis, seen->from, rest) && are_joined(diagnosis, seen->to, rest))
            remember_pair(contact, seen);
    }
}

/* Returns whether the blackout goes on. */
static bool follow_blackout(struct diagnosis *diagnosis, const struct pair_test *tests,
                            size_t count, bool any_good)
{
    struct contact *contact = &diagnosis->contact;
    if (count && any_good) {
        note_recovery(diagnosis, &contact->blackout_pair.last, tests[0].first_s);
        contact->blackout = false;
    } else if (count) {
        note_failure_again(diagnosis, &contact->blackout_pair, &tests[0]);
    }
    return contact->blackout;
}

void contact_add_check(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    struct round_source source = {diagnosis, tests, diagnosis->next_episode++,
                                  slow_link_s(diagnosis, tests, count)};
    size_t first = diagnosis->setup.evidence->count;
    uint32_t rest = find_components(&source, count);
    note_links(diagnosis, tests, count);
    if (diagnosis->contact.blackout && follow_blackout(diagnosis, tests, count, rest != NOBODY))
        return;
    record_pending(&source, count, rest);
    observations_add_sample(
        diagnosis->setup.evidence,
        &(struct observation_source){get_of_check, &source, count, diagnosis->setup.host_count});
    act_on_failures(diagnosis, first, source.episode, rest);
}

bool contact_is_hopeless(const struct diagnosis *diagnosis)
{
    return diagnosis->contact.blackout && is_past_limit(&diagnosis->contact.blackout_pair);
}

/* A path that has been given up only after a short wait gets the full timeout, to settle whether it
 * is back. Each such round leads to another review, in which a link may fail again. So after the
 * last lap their count is never reset, or the run might not end. */
bool contact_plan_make_up(struct diagnosis *diagnosis, bool last_lap, struct follow_up *round)
{
    struct contact *contact = &diagnosis->contact;
    if (!contact->has_gaps || contact->make_up_rounds > 2 * diagnosis->setup.host_count)
        return false;
    for (size_t i = 0; !round->count && i < contact->pair_count; i++) {
        struct host_pair pair = contact->pairs[i].pair;
        if (!contact->failing && takes_part(diagnosis, pair.a) && takes_part(diagnosis, pair.b))
            plan_pair(round, pair.a, pair.b);
    }
    if (!round->count && !contact->failing)
        diagnosis->setup.list_untested(diagnosis->setup.context, round);
    contact->has_gaps = round->count > 0;
    if (round->count)
        contact->make_up_rounds++;
    else if (!last_lap)
        contact->make_up_rounds = 0;
    return round->count > 0;
}

void contact_close(struct diagnosis *diagnosis)
{
    struct observations *pending = &diagnosis->contact.pending;
    for (size_t i = 0; i < pending->count; i++) {
        pending->of[i].episode = diagnosis->next_episode;
        observations_add(diagnosis->setup.evidence, &pending->of[i]);
    }
    observations_free(pending);
}
