/* An inquiry tests a bad pair with nothing else running, and if it is still bad, tries to join its
 * two ends by good tests with third nodes.
 *
 *   an end is good with nobody            that node is at fault
 *   good tests join the two ends          the path between them is at fault
 *   each end is good only in its group    what lies between the two groups is at fault
 *
 * Tests of the suspect take turns with controls, until chance is ruled out. A pair that is good
 * again ends the inquiry: it was contention or noise, or the fault has passed. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/measure/components.h"
#include "stress/diagnosis/links.h"
#include "stress/diagnosis/trials.h"

#define MAX_FELLOWS 6U
#define HOSTS_ALL_TRIED 24U /* in a cluster this small, if distance may explain the node */
#define FELLOW_ROUNDS 8U    /* how lately a node must have been bad, to be tried as a fellow */
#define CLOSE_FACTOR 1.15F
#define COMMON_SHARE 0.04
#define BAD_CONTROLS_THAT_END 3U
#define GLARING_SHARE 0.5F /* of the limit on bandwidth, and of every control */
#define GLARING_TRIALS 3U
#define GLARING_CONTROLS 2U
#define GLARING_S 10
#define NARROW_SHARE 0.25 /* of the time between two answers, that the round trip may take */
#define LOST_PACKETS_WANTED 40
#define MAX_LOSS_ROUNDS 20 /* times --round-time */
/* Without --max-loss, loss that is the same everywhere must be this many times the limit. */
#define FABRIC_LOSS_FACTOR 10

void inquiry_begin(struct diagnosis *diagnosis, const struct suspicion *suspicion)
{
    struct inquiry *inquiry = &diagnosis->inquiry;
    inquiry->stage = INQUIRY_TESTING;
    inquiry->about = *suspicion;
    inquiry->count = inquiry->certain_count = inquiry->glaring_count = inquiry->one_way_rounds = 0;
    inquiry->trials[0] = (struct trial){suspicion->node, suspicion->peer, .role = TRIAL_SUSPECT};
}

static void add_to_baselines(struct diagnosis *diagnosis, const struct trial *trial, bool as_good)
{
    for (size_t i = 0; i < trial->test_count; i++)
        baselines_add_alone(diagnosis, &trial->tests[i],
                            as_good ? diagnosis->inquiry.about.measure : MEASURES);
}

/* Each direction keeps its best trial. */
static void add_one_way(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    struct inquiry *inquiry = &diagnosis->inquiry;
    struct host_pair pair = diagnosis->planned.pairs[0];
    struct trial trial = {pair.a, pair.b, .role = TRIAL_SUSPECT};
    struct trial *kept = &inquiry->one_way[pair.b == inquiry->about.node];
    trial_fill(&trial, tests, count);
    if (inquiry->one_way_rounds++ < 2 ||
        trial_score(diagnosis, &trial) > trial_score(diagnosis, kept))
        *kept = trial;
}

/* Probes queue at a narrow port too, so its round trips can look worse than its bandwidth. But a
 * delay can only slow the load to one answer for each round trip, and this pair is far slower. */
static bool is_narrow_and_not_far(const struct diagnosis *diagnosis, const struct trial *trial)
{
    for (const struct pair_test *test = trial->tests; test < trial->tests + trial->test_count;
         test++)
        if (test_score(diagnosis, test, MEASURE_BANDWIDTH, IN_FOLLOW_UP) < GLARING_SHARE &&
            !test_is_excused(diagnosis, test, MEASURE_BANDWIDTH, IN_FOLLOW_UP) &&
            test->rtt_us * 1e-6 * test->answers < NARROW_SHARE * diagnosis->setup.round_s)
            return !diagnosis->setup.paced;
    return false;
}

void inquiry_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    struct inquiry *inquiry = &diagnosis->inquiry;
    if (link_search_add_round(diagnosis, tests, count))
        return;
    if (inquiry->stage == INQUIRY_GROUPS) {
        groups_add_round(diagnosis, tests, count);
        return;
    }
    if (inquiry->stage == INQUIRY_DIRECTION) {
        add_one_way(diagnosis, tests, count);
        return;
    }
    struct trial *trial = &inquiry->trials[inquiry->count++];
    trial_fill(trial, tests, count);
    if (inquiry->count == 1 && inquiry->about.measure > MEASURE_BANDWIDTH &&
        is_narrow_and_not_far(diagnosis, trial))
        inquiry->about.measure = MEASURE_BANDWIDTH;
    if (trial->role == TRIAL_CONTROL)
        add_to_baselines(diagnosis, trial, false);
    /* With only two nodes, the better direction is the control of the other. */
    if (diagnosis->setup.host_count == 2 && trial->test_count == 2)
        baselines_add_alone(diagnosis,
                            &trial->tests[trial_worse_test(diagnosis, trial) == trial->tests],
                            inquiry->about.measure);
    /* Only an inquiry that gets past its first trial uses up any of the chance of a false alarm. */
    inquiry->number += inquiry->count == 1 && trial_score(diagnosis, trial) < 1;
}

static bool plan_trial(struct diagnosis *diagnosis, struct follow_up *round, uint16_t a, uint16_t b,
                       enum trial_role role)
{
    struct inquiry *inquiry = &diagnosis->inquiry;
    inquiry->trials[inquiry->count] = (struct trial){a, b, .role = role};
    plan_pair(round, a, b);
    return true;
}

static bool end_inquiry(struct diagnosis *diagnosis, bool clears_peer)
{
    struct inquiry *inquiry = &diagnosis->inquiry;
    const struct suspicion *about = &inquiry->about;
    const uint16_t ends[] = {about->node, about->peer};
    for (size_t end = 0; end < 1U + clears_peer; end++) {
        review_clear_node(diagnosis, ends[end], about->measure);
        screen_forget(diagnosis, ends[end], about->measure);
    }
    review_drop_pair(diagnosis, about->node, about->peer);
    inquiry->stage = INQUIRY_NONE;
    return false;
}

static bool is_pair_good_again(const struct diagnosis *diagnosis)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    for (const struct trial *trial = inquiry->trials; trial < inquiry->trials + inquiry->count;
         trial++)
        if (is_pair(trial->a, trial->b, inquiry->about.node, inquiry->about.peer) &&
            !(trial_score(diagnosis, trial) < 1))
            return true;
    return false;
}

/* If the controls were bad too, the whole fabric is slower or noisier than the reference says. */
static bool acquit(struct diagnosis *diagnosis, bool controls_were_bad)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct trial *trial = &inquiry->trials[i];
        bool control = trial->role == TRIAL_CONTROL;
        if (!controls_were_bad && trial->role == TRIAL_SUSPECT && trial_score(diagnosis, trial) < 1)
            recurrence_offer_alone(diagnosis, trial_worse_test(diagnosis, trial),
                                   inquiry->about.measure);
        if (!control || controls_were_bad)
            add_to_baselines(diagnosis, trial, control);
    }
    screen_note_false_alarm(diagnosis, &inquiry->about, inquiry->count);
    /* Unless the pair was good, its other end has yet to be cleared. */
    return end_inquiry(diagnosis, is_pair_good_again(diagnosis));
}

static bool confirm(struct diagnosis *diagnosis, const struct hypothesis *hypothesis)
{
    confirm_fault(diagnosis,
                  (struct confirmed_fault){hypothesis->part, diagnosis->inquiry.about.measure,
                                           record_hypothesis(diagnosis, hypothesis),
                                           hypothesis->node, .b = hypothesis->peer});
    return end_inquiry(diagnosis, hypothesis->part != PART_NODE);
}

/* A fault that had been confirmed before it passed still counts, and so does a glaring one. */
static bool end_as_passed(struct diagnosis *diagnosis)
{
    struct inquiry *inquiry = &diagnosis->inquiry;
    if (!inquiry->certain_count && !inquiry->glaring_count)
        return acquit(diagnosis, false);
    inquiry->count = inquiry->certain_count ?: inquiry->glaring_count;
    return confirm(diagnosis, &(struct hypothesis){PART_NODE, inquiry->about.node,
                                                   .peer = inquiry->about.peer});
}

/* Loss has a limit of its own, so it is a fault even if every pair has it. */
static bool end_with_bad_controls(struct diagnosis *diagnosis)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    float most = diagnosis->setup.loss_limit_given ? 1 : 1.0F / FABRIC_LOSS_FACTOR;
    bool everywhere = inquiry->about.measure == MEASURE_LOSS;
    for (size_t i = 0; i < inquiry->count; i++)
        everywhere &= trial_score(diagnosis, &inquiry->trials[i]) < most;
    if (!everywhere)
        return acquit(diagnosis, true);
    return confirm(diagnosis, &(struct hypothesis){PART_FABRIC, inquiry->about.node,
                                                   .peer = inquiry->about.peer});
}

static bool is_used(const struct diagnosis *diagnosis, uint16_t helper)
{
    return was_tried(&diagnosis->inquiry, diagnosis->inquiry.about.node, helper);
}

/* How likely the host is to be behind the same fault as the node; 0 if there is no sign of it. */
static float fellow_merit(const struct diagnosis *diagnosis, uint16_t node, uint16_t host)
{
    enum measure measure = diagnosis->inquiry.about.measure;
    const struct node_history *history = history_of(diagnosis, host, measure);
    uint32_t confirmed = diagnosis->nodes[host].confirmed;
    if (host == node || !takes_part(diagnosis, host) || is_used(diagnosis, host))
        return 0;
    if (confirmed)
        return diagnosis->faults[confirmed - 1].measure == measure ? 1.5F : 0;
    bool lately = history->bad_round && history->bad_round + FELLOW_ROUNDS > diagnosis->round;
    bool with_others = history->bad_peers[history->bad_peers[0] == node] != NOBODY;
    bool was_good = host == history_of(diagnosis, node, measure)->good_peer &&
                    !history_of(diagnosis, node, measure)->streak;
    return (lately && with_others ? 1.01F - history->trend : 0) +
           (are_next_to_each_other(diagnosis, host, node) ? 1.0F : 0) + (was_good ? 1.0F : 0);
}

/* Before a node is confirmed, it meets its neighbours in the list, which may share its switch, and
 * the nodes that have fared as badly. */
static uint16_t choose_fellow(const struct diagnosis *diagnosis, uint16_t node, bool try_all)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    uint16_t best = NOBODY;
    float best_merit = 0;
    size_t tried = 0;
    for (size_t i = 0; i < inquiry->count; i++)
        tried += inquiry->trials[i].role == TRIAL_FELLOW;
    for (uint16_t host = 0; (try_all || tried < MAX_FELLOWS) && host < diagnosis->setup.host_count;
         host++) {
        float merit = fellow_merit(diagnosis, node, host);
        if (try_all && host != node && takes_part(diagnosis, host) && !is_used(diagnosis, host))
            merit += 0.001F;
        if (merit > best_merit) {
            best = host;
            best_merit = merit;
        }
    }
    return best;
}

/* Acknowledgements queue behind the other direction's load, so a fault in one direction slows both,
 * and each is tested by itself. If both are bad, the better gets a second chance, in case of noise.
 * If the second is good, the first is repeated, since the fault may have passed. */
static bool plan_direction(struct diagnosis *diagnosis, struct follow_up *round)
{
    struct inquiry *inquiry = &diagnosis->inquiry;
    uint16_t node = inquiry->about.node;
    uint16_t helper = choose_helper(diagnosis, inquiry->about.measure, node, NOBODY, NULL);
    size_t done = inquiry->one_way_rounds;
    bool may_be_over = done == 2 && trial_score(diagnosis, &inquiry->one_way[1]) >= 1;
    bool wanted = done == 1 || may_be_over || (done < 3 && is_bad_both_ways(diagnosis, node));
    if (!wanted || helper == NOBODY) {
        inquiry->one_way_rounds = done > 1 ? done : 0;
        return confirm(diagnosis,
                       &(struct hypothesis){PART_NODE, node, .peer = inquiry->about.peer});
    }
    bool receives = done == 1;
    if (done == 2 && !may_be_over)
        receives = trial_score(diagnosis, &inquiry->one_way[1]) >
                   trial_score(diagnosis, &inquiry->one_way[0]);
    inquiry->stage = INQUIRY_DIRECTION;
    round->one_way = true;
    plan_pair(round, receives ? helper : node, receives ? node : helper);
    return true;
}

static bool has_lost_support(const struct support *support)
{
    return support->unclear > support->bad + 1 || support->excused > support->bad + 2;
}

static bool has_bad_controls(const struct support *support)
{
    return support->bad_controls >= MAX(BAD_CONTROLS_THAT_END, support->good_controls);
}

/* A time that is not far past the limit may only show how many switches lie between the node and
 * its helpers. The control must then be as far apart as they are, and not the best pair known. */
static bool may_be_distance(const struct diagnosis *diagnosis, const struct support *support)
{
    const struct suspicion *about = &diagnosis->inquiry.about;
    const struct baseline *baseline =
        baseline_of(diagnosis, about->node, about->node, about->measure);
    return about->measure > MEASURE_BANDWIDTH &&
           support->level * diagnosis->setup.latency_factor > baseline->limit[IN_FOLLOW_UP];
}

/* Whether the pattern has just shown a host to be very slow with some other peer than this node. */
static bool may_have_fellows(const struct diagnosis *diagnosis, uint16_t node)
{
    for (uint16_t host = 0; host < (uint16_t)diagnosis->setup.host_count; host++) {
        const struct node_history *history = history_of(diagnosis, host, MEASURE_BANDWIDTH);
        if (host != node && history->bad_round == diagnosis->round &&
            history->score < GLARING_SHARE && history->bad_peers[0] != node)
            return true;
    }
    return false;
}

static float worst_control_score(const struct diagnosis *diagnosis)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    float worst = INFINITY;
    for (size_t i = 0; i < inquiry->count; i++)
        if (inquiry->trials[i].role == TRIAL_CONTROL)
            worst = fminf(worst, trial_score(diagnosis, &inquiry->trials[i]));
    return worst;
}

/* Ruling out chance by ranks alone takes some fourteen rounds. But noise does not keep one node
 * below half its bandwidth for many seconds, with peer after peer, and spare every control. */
static bool is_glaring(const struct diagnosis *diagnosis, uint16_t node,
                       const struct support *support)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    const struct trial *last = &inquiry->trials[inquiry->count - 1];
    float limit = baseline_of(diagnosis, node, node, MEASURE_BANDWIDTH)->limit[IN_FOLLOW_UP];
    double since_s = fmin(inquiry->about.since_s, inquiry->trials[0].tests[0].first_s);
    return inquiry->about.measure == MEASURE_BANDWIDTH && !support->last_was_control &&
           support->bad >= MAX(GLARING_TRIALS, diagnosis->setup.retests + 1) &&
           support->good_controls >= MAX(GLARING_CONTROLS, 2 * support->bad_controls) &&
           support->level < GLARING_SHARE * limit * fminf(worst_control_score(diagnosis), 1) &&
           !support->unclear && !support->excused && inquiry->trials[0].test_count &&
           last->tests[0].last_s - since_s >= GLARING_S && !may_have_fellows(diagnosis, node);
}

static bool pursue_node(struct diagnosis *diagnosis, const struct hypothesis *hypothesis,
                        struct follow_up *round)
{
    struct inquiry *inquiry = &diagnosis->inquiry;
    enum measure measure = inquiry->about.measure;
    uint16_t node = hypothesis->node;
    struct support support = weigh_hypothesis(diagnosis, hypothesis);
    if (support.certain && !inquiry->certain_count)
        inquiry->certain_count = inquiry->count;
    if (is_glaring(diagnosis, node, &support))
        inquiry->glaring_count = inquiry->count;
    if (inquiry->certain_count) {
        uint16_t fellow = choose_fellow(diagnosis, node,
                                        diagnosis->setup.host_count <= HOSTS_ALL_TRIED &&
                                            may_be_distance(diagnosis, &support));
        return fellow == NOBODY ? plan_direction(diagnosis, round)
                                : plan_trial(diagnosis, round, node, fellow, TRIAL_FELLOW);
    }
    diagnosis->nodes[node].is_busy |=
        has_lost_support(&support) && support.excused > support.unclear;
    if (has_lost_support(&support))
        return end_as_passed(diagnosis);
    if (has_bad_controls(&support))
        return end_with_bad_controls(diagnosis);
    if (inquiry->count > 1 && !support.last_was_control) {
        struct host_pair control = may_be_distance(diagnosis, &support)
                                       ? choose_any_pair(diagnosis, measure, node, node)
                                       : choose_control(diagnosis, measure, node, node);
        return control.a == NOBODY
                   ? acquit(diagnosis, false)
                   : plan_trial(diagnosis, round, control.a, control.b, TRIAL_CONTROL);
    }
    uint16_t helper = choose_helper(diagnosis, measure, node, hypothesis->peer, is_used);
    return plan_trial(diagnosis, round, node, helper == NOBODY ? hypothesis->peer : helper,
                      TRIAL_SUSPECT);
}

static bool begin_groups(struct diagnosis *diagnosis, const struct hypothesis *hypothesis,
                         float level, struct follow_up *round)
{
    enum measure measure = diagnosis->inquiry.about.measure;
    uint32_t episode = record_hypothesis(diagnosis, hypothesis), *components = diagnosis->scratch;
    uint8_t *sides = calloc(diagnosis->setup.host_count, sizeof(*sides));
    if (!sides)
        return end_inquiry(diagnosis, true);
    const uint16_t ends[] = {hypothesis->node, hypothesis->peer};
    float trends[2];
    for (size_t end = 0; end < 2; end++)
        trends[end] = history_of(diagnosis, ends[end], measure)->trend +
                      history_of(diagnosis, hypothesis->good_peers[end], measure)->trend;
    for (uint32_t host = 0; host < diagnosis->setup.host_count; host++)
        for (size_t end = 0; end < 2; end++)
            if (component_of(components, host) == component_of(components, ends[end]))
                sides[host] = end == (trends[1] < trends[0]) ? SIDE_INSIDE : SIDE_OUTSIDE;
    diagnosis->inquiry.stage = INQUIRY_GROUPS;
    groups_begin(diagnosis, sides, episode, level);
    return groups_plan(diagnosis, round) || end_inquiry(diagnosis, true);
}

/* Whether other pairs of the pattern come close to this figure, as all that are as far apart do. */
static bool is_common(const struct diagnosis *diagnosis, float figure)
{
    const struct suspicion *about = &diagnosis->inquiry.about;
    const struct samples *samples =
        &baseline_of(diagnosis, about->node, about->peer, about->measure)->pattern;
    size_t close = 0;
    for (const struct figure_sample *each = samples->of; each < samples->of + samples->count;
         each++)
        close += each->figure <= CLOSE_FACTOR * figure &&
                 !is_pair(each->from, each->to, about->node, about->peer);
    return (double)close > fmax(2, COMMON_SHARE * (double)samples->count);
}

/* The controls are each end with its good peer, in turn. */
static bool pursue_path(struct diagnosis *diagnosis, const struct hypothesis *hypothesis,
                        struct follow_up *round)
{
    struct support support = weigh_hypothesis(diagnosis, hypothesis);
    size_t end = support.bad % 2;
    if (hypothesis->part == PART_PAIR && support.bad && may_be_distance(diagnosis, &support) &&
        is_common(diagnosis, support.level))
        return acquit(diagnosis, false);
    if (support.certain)
        return hypothesis->part == PART_GROUP
                   ? begin_groups(diagnosis, hypothesis, support.level, round)
                   : confirm(diagnosis, hypothesis);
    if (has_lost_support(&support) || has_bad_controls(&support))
        return acquit(diagnosis, false);
    if (support.last_was_control || hypothesis->good_peers[end] == NOBODY)
        return plan_trial(diagnosis, round, hypothesis->node, hypothesis->peer, TRIAL_SUSPECT);
    return plan_trial(diagnosis, round, end ? hypothesis->peer : hypothesis->node,
                      hypothesis->good_peers[end], TRIAL_CONTROL);
}

/* Both ends have a good peer. Each is tried with the other's, and then the good peers with each
 * other. */
static bool pursue_link_between(struct diagnosis *diagnosis, struct hypothesis *hypothesis,
                                struct follow_up *round)
{
    const struct host_pair bridges[] = {{hypothesis->peer, hypothesis->good_peers[0]},
                                        {hypothesis->node, hypothesis->good_peers[1]},
                                        {hypothesis->good_peers[0], hypothesis->good_peers[1]}};
    join_good_trials(diagnosis);
    bool joined = component_of(diagnosis->scratch, hypothesis->node) ==
                  component_of(diagnosis->scratch, hypothesis->peer);
    for (size_t i = 0; !joined && i < 3; i++)
        if (!was_tried(&diagnosis->inquiry, bridges[i].a, bridges[i].b))
            return plan_trial(diagnosis, round, bridges[i].a, bridges[i].b, TRIAL_SUSPECT);
    hypothesis->part = joined ? PART_PAIR : PART_GROUP;
    return pursue_path(diagnosis, hypothesis, round);
}

/* Whether the node has just been good for the first time, after being bad with a third node. */
static bool may_have_passed(const struct diagnosis *diagnosis)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    const struct trial *last = &inquiry->trials[inquiry->count - 1];
    return inquiry->count > 2 && last->role != TRIAL_CONTROL &&
           trial_has(last, inquiry->about.node) && !trial_has(last, inquiry->about.peer) &&
           trial_grade(diagnosis, last) == GRADE_GOOD;
}

static bool plan_testing(struct diagnosis *diagnosis, struct follow_up *round)
{
    struct inquiry *inquiry = &diagnosis->inquiry;
    uint16_t node = inquiry->about.node, peer = inquiry->about.peer;
    if (!inquiry->count)
        return plan_trial(diagnosis, round, node, peer, TRIAL_SUSPECT);
    if (is_pair_good_again(diagnosis) || inquiry->count == MAX_TRIALS)
        return end_as_passed(diagnosis);
    struct hypothesis hypothesis = {
        PART_NODE,
        node,
        peer,
        {find_good_peer(diagnosis, node, peer), find_good_peer(diagnosis, peer, node)}};
    if (choose_helper(diagnosis, inquiry->about.measure, node, peer, NULL) == NOBODY &&
        hypothesis.good_peers[0] == NOBODY) {
        hypothesis.part = PART_PAIR;
        hypothesis.good_peers[1] = NOBODY;
        return pursue_path(diagnosis, &hypothesis, round);
    }
    if (hypothesis.good_peers[0] == NOBODY)
        return pursue_node(diagnosis, &hypothesis, round);
    if (may_have_passed(diagnosis))
        return plan_trial(diagnosis, round, node, peer, TRIAL_SUSPECT);
    inquiry->certain_count = inquiry->glaring_count = 0;
    if (hypothesis.good_peers[1] != NOBODY)
        return pursue_link_between(diagnosis, &hypothesis, round);
    inquiry->about.node = peer;
    inquiry->about.peer = node;
    if (!was_tried(inquiry, peer, hypothesis.good_peers[0]))
        return plan_trial(diagnosis, round, peer, hypothesis.good_peers[0], TRIAL_SUSPECT);
    return pursue_node(diagnosis, &(struct hypothesis){PART_NODE, peer, node, {NOBODY, NOBODY}},
                       round);
}

/* A test of loss must be long enough for a lossy path to lose a fair number of packets. */
static double trial_length_s(const struct diagnosis *diagnosis)
{
    double round_s = diagnosis->setup.round_s, lost_per_s = diagnosis->inquiry.about.lost_per_s;
    return lost_per_s > 0
               ? fmin(fmax(LOST_PACKETS_WANTED / lost_per_s, round_s), MAX_LOSS_ROUNDS * round_s)
               : round_s;
}

bool inquiry_plan(struct diagnosis *diagnosis, struct follow_up *round)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    enum link_search_step search = link_search_plan(diagnosis, round);
    bool planned;
    if (search != SEARCH_LEAVES_IT)
        planned = search == SEARCH_PLANNED || end_inquiry(diagnosis, true);
    else if (inquiry->stage == INQUIRY_GROUPS)
        planned = groups_plan(diagnosis, round) || end_inquiry(diagnosis, true);
    else if (inquiry->stage == INQUIRY_DIRECTION)
        planned = plan_direction(diagnosis, round);
    else if (!takes_part(diagnosis, inquiry->about.node) ||
             !takes_part(diagnosis, inquiry->about.peer))
        planned = end_inquiry(diagnosis, false);
    else
        planned = plan_testing(diagnosis, round);
    if (planned)
        round->length_s = trial_length_s(diagnosis);
    return planned;
}
