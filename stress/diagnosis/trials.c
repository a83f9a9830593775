#include "stress/diagnosis/trials.h"

#include <math.h>
#include <sys/param.h>

#include "common/measure/components.h"

#define LEAST_GOOD_CONTROLS 2U
/* The chance is looked at after every trial, and in three ways. That matters only for results close
 * to the limit, which noise gives often. */
#define MARGINAL_SCORE 0.7
#define MARGINAL_FACTOR 30
#define MOST_BAD_TRIALS_NEEDED 16U
#define BAD_TRIALS_WITHOUT_CONTROLS 6U
/* Noise, and lost acknowledgements, make the sound direction a little bad too. */
#define DOMINANT_FACTOR 3

void trial_fill(struct trial *trial, const struct pair_test *tests, size_t count)
{
    for (const struct pair_test *test = tests; test < tests + count; test++)
        if (trial->test_count < 2 && is_pair(test->from, test->to, trial->a, trial->b) &&
            !test->failure && test->bytes_per_s > 0)
            trial->tests[trial->test_count++] = *test;
}

bool trial_has(const struct trial *trial, uint16_t node)
{
    return trial->a == node || trial->b == node;
}

const struct pair_test *trial_worse_test(const struct diagnosis *diagnosis,
                                         const struct trial *trial)
{
    enum measure measure = diagnosis->inquiry.about.measure;
    if (trial->test_count < 2)
        return trial->test_count ? trial->tests : NULL;
    return &trial->tests[test_score(diagnosis, &trial->tests[1], measure, IN_FOLLOW_UP) <
                         test_score(diagnosis, &trial->tests[0], measure, IN_FOLLOW_UP)];
}

float trial_score(const struct diagnosis *diagnosis, const struct trial *trial)
{
    const struct pair_test *test = trial_worse_test(diagnosis, trial);
    return test ? test_score(diagnosis, test, diagnosis->inquiry.about.measure, IN_FOLLOW_UP) : NAN;
}

/* A clearly good result is half-way from the limit to the reference. A node that adds a delay may
 * stay within the limit with a near neighbour, but it does not get this far. */
bool is_clearly_good(const struct diagnosis *diagnosis, const struct pair_test *test,
                     enum measure measure)
{
    const struct baseline *baseline = baseline_of(diagnosis, test->from, test->to, measure);
    return test_figure(diagnosis, test, measure) >=
           sqrtf(baseline->limit[IN_FOLLOW_UP] * baseline->reference[IN_FOLLOW_UP]);
}

enum grade trial_grade(const struct diagnosis *diagnosis, const struct trial *trial)
{
    const struct pair_test *test = trial_worse_test(diagnosis, trial);
    if (trial_score(diagnosis, trial) < 1)
        return test_is_excused(diagnosis, test, diagnosis->inquiry.about.measure, IN_FOLLOW_UP)
                   ? GRADE_EXCUSED
                   : GRADE_BAD;
    return test && is_clearly_good(diagnosis, test, diagnosis->inquiry.about.measure)
               ? GRADE_GOOD
               : GRADE_UNCLEAR;
}

bool was_tried(const struct inquiry *inquiry, uint16_t a, uint16_t b)
{
    for (size_t i = 0; i < inquiry->count; i++)
        if (is_pair(inquiry->trials[i].a, inquiry->trials[i].b, a, b))
            return true;
    return false;
}

/* Whether more of a pair's trials reach this grade than are bad. */
static bool mostly_reaches(const struct diagnosis *diagnosis, const struct trial *of_pair,
                           enum grade least)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    int lead = 0;
    for (const struct trial *trial = inquiry->trials; trial < inquiry->trials + inquiry->count;
         trial++)
        if (trial->test_count && is_pair(trial->a, trial->b, of_pair->a, of_pair->b))
            lead += (trial_grade(diagnosis, trial) >= least) -
                    (trial_grade(diagnosis, trial) == GRADE_BAD);
    return lead > 0;
}

static bool is_mostly_good(const struct diagnosis *diagnosis, const struct trial *of_pair)
{
    return mostly_reaches(diagnosis, of_pair, GRADE_UNCLEAR);
}

/* One clearly good peer is enough. So are several within the limit, if they outnumber the bad. */
uint16_t find_good_peer(const struct diagnosis *diagnosis, uint16_t node, uint16_t not_this)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    uint16_t passable = NOBODY;
    int lead = 0;
    for (const struct trial *trial = inquiry->trials; trial < inquiry->trials + inquiry->count;
         trial++) {
        uint16_t other = trial->a == node ? trial->b : trial->a;
        if (!trial_has(trial, node) || other == not_this)
            continue;
        if (mostly_reaches(diagnosis, trial, GRADE_GOOD))
            return other;
        lead += is_mostly_good(diagnosis, trial) ? 1 : -1;
        if (passable == NOBODY && is_mostly_good(diagnosis, trial))
            passable = other;
    }
    return lead > 1 ? passable : NOBODY;
}

void join_good_trials(struct diagnosis *diagnosis)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    components_init(diagnosis->scratch, diagnosis->setup.host_count);
    for (const struct trial *trial = inquiry->trials; trial < inquiry->trials + inquiry->count;
         trial++)
        if (is_mostly_good(diagnosis, trial))
            components_join(diagnosis->scratch, trial->a, trial->b);
}

bool is_predicted_bad(struct diagnosis *diagnosis, const struct hypothesis *hypothesis,
                      const struct trial *trial)
{
    uint32_t *components = diagnosis->scratch;
    switch (hypothesis->part) {
    case PART_NODE:
        return trial_has(trial, hypothesis->node);
    case PART_PAIR:
        return is_pair(trial->a, trial->b, hypothesis->node, hypothesis->peer);
    case PART_GROUP:
        return is_pair((uint16_t)component_of(components, trial->a),
                       (uint16_t)component_of(components, trial->b),
                       (uint16_t)component_of(components, hypothesis->node),
                       (uint16_t)component_of(components, hypothesis->peer));
    default:
        return true;
    }
}

/* If the suspect's tests and those of sound pairs were alike, any order of them would be as likely
 * as any other. This is the chance that all of the suspect's then come among the worst. It holds
 * whatever the distribution of the noise, however heavy its tail. */
static double chance_of_ranks(size_t bad_trials, double sound, double as_bad)
{
    double chance = 1;
    for (size_t i = 1; i <= bad_trials; i++)
        chance *= (as_bad + (double)i) / (sound + (double)i);
    return chance;
}

/* The two directions of a pair share their noise, so each counts as half. */
static double chance_among(const struct samples *samples, const struct hypothesis *hypothesis,
                           size_t bad_trials, float level)
{
    double sound = 0, as_bad = 0;
    for (const struct figure_sample *each = samples->of; each < samples->of + samples->count;
         each++) {
        bool suspected = hypothesis->part == PART_NODE
                             ? each->from == hypothesis->node || each->to == hypothesis->node
                             : is_pair(each->from, each->to, hypothesis->node, hypothesis->peer);
        sound += suspected ? 0 : 0.5;
        as_bad += !suspected && each->figure <= level;
    }
    return chance_of_ranks(bad_trials, sound, fmin(as_bad, sound));
}

static bool is_certain(const struct diagnosis *diagnosis, const struct hypothesis *hypothesis,
                       const struct support *support)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    const struct baseline *baseline =
        baseline_of(diagnosis, hypothesis->node, hypothesis->peer, inquiry->about.measure);
    size_t bad = support->bad - MIN(support->bad, support->unclear);
    double number = (double)inquiry->number;
    if (bad <= diagnosis->setup.retests || bad <= support->excused || support->last_was_control)
        return false;
    if (hypothesis->part == PART_PAIR && hypothesis->good_peers[0] == NOBODY)
        return bad >= BAD_TRIALS_WITHOUT_CONTROLS;
    if (support->good_controls < MAX(LEAST_GOOD_CONTROLS, 2 * support->bad_controls))
        return false;
    double chance =
        fmin(chance_of_ranks(bad, (double)(support->good_controls + support->bad_controls),
                             (double)support->bad_controls),
             fmin(chance_among(&baseline->alone_all, hypothesis, bad, support->level),
                  chance_among(&baseline->pattern, hypothesis, bad, support->level)));
    if (support->level > MARGINAL_SCORE * baseline->limit[IN_FOLLOW_UP])
        chance *= MARGINAL_FACTOR;
    return chance < FALSE_ALARM_CHANCE / (number * (number + 1)) || bad >= MOST_BAD_TRIALS_NEEDED;
}

static bool counts_as_control(const struct trial *trial, enum grade grade)
{
    return trial->role == TRIAL_CONTROL || grade == GRADE_GOOD;
}

struct support weigh_hypothesis(struct diagnosis *diagnosis, const struct hypothesis *hypothesis)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    struct support support = {0};
    for (const struct trial *trial = inquiry->trials; trial < inquiry->trials + inquiry->count;
         trial++) {
        enum grade grade = trial_grade(diagnosis, trial);
        if (!is_predicted_bad(diagnosis, hypothesis, trial)) {
            support.last_was_control = true;
            support.good_controls +=
                counts_as_control(trial, grade) && trial_score(diagnosis, trial) >= 1;
            support.bad_controls += counts_as_control(trial, grade) && grade == GRADE_BAD;
        } else if (trial->role != TRIAL_FELLOW || hypothesis->part != PART_NODE) {
            support.last_was_control = false;
            ++*(grade == GRADE_BAD       ? &support.bad
                : grade == GRADE_EXCUSED ? &support.excused
                                         : &support.unclear);
            if (grade == GRADE_BAD)
                support.level =
                    fmaxf(support.level, test_figure(diagnosis, trial_worse_test(diagnosis, trial),
                                                     inquiry->about.measure));
        }
    }
    support.certain = is_certain(diagnosis, hypothesis, &support);
    return support;
}

/* How far a test fell short of the reference, or for loss how much it lost. */
static double shortfall(const struct diagnosis *diagnosis, const struct pair_test *test)
{
    enum measure measure = diagnosis->inquiry.about.measure;
    if (measure == MEASURE_LOSS)
        return test->lost / MAX(test->packets, 1);
    const struct baseline *baseline = baseline_of(diagnosis, test->from, test->to, measure);
    return fmax(1 - test_figure(diagnosis, test, measure) / baseline->reference[IN_FOLLOW_UP], 0);
}

/* Adds up the shortfalls of what the node sent, and of what it received. */
static void count_ways(const struct diagnosis *diagnosis, uint16_t node, const struct trial *trials,
                       size_t count, double ways[2])
{
    ways[0] = ways[1] = 0;
    for (const struct trial *trial = trials; trial < trials + count; trial++)
        if (trial_has(trial, node) && trial->role != TRIAL_FELLOW)
            for (size_t i = 0; i < trial->test_count; i++)
                ways[trial->tests[i].to == node] += shortfall(diagnosis, &trial->tests[i]);
}

/* 0 if the fault is in what the node sends, 1 if it is in what it receives, or else -1. */
static int faulty_way(const struct diagnosis *diagnosis, uint16_t node)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    double ways[2];
    if (inquiry->about.measure != MEASURE_LOSS &&
        (inquiry->about.measure != MEASURE_BANDWIDTH || !diagnosis->setup.directed))
        return -1;
    if (inquiry->one_way_rounds)
        count_ways(diagnosis, node, inquiry->one_way, 2, ways);
    else
        count_ways(diagnosis, node, inquiry->trials, inquiry->count, ways);
    int worse = ways[1] > ways[0];
    if (ways[worse] <= DOMINANT_FACTOR * ways[!worse])
        return -1;
    /* With both directions within the limit the fault has passed, and with neither it is in both.
     */
    if (inquiry->one_way_rounds && !(trial_score(diagnosis, &inquiry->one_way[worse]) < 1 &&
                                     trial_score(diagnosis, &inquiry->one_way[!worse]) >= 1))
        return -1;
    return worse;
}

bool is_bad_both_ways(const struct diagnosis *diagnosis, uint16_t node)
{
    return diagnosis->inquiry.about.measure == MEASURE_BANDWIDTH && diagnosis->setup.directed &&
           faulty_way(diagnosis, node) < 0;
}

struct recording {
    struct diagnosis *diagnosis;
    uint32_t episode;
    uint16_t node;
    int way;
};

static void record_trial(const struct recording *recording, const struct trial *trial,
                         enum observed outcome)
{
    const struct diagnosis *diagnosis = recording->diagnosis;
    const struct suspicion *about = &diagnosis->inquiry.about;
    for (const struct pair_test *test = trial->tests; test < trial->tests + trial->test_count;
         test++) {
        bool bad = test_score(diagnosis, test, about->measure, IN_FOLLOW_UP) < 1;
        if (bad != (outcome == OBSERVED_BAD))
            continue;
        struct observation seen =
            test_observation(diagnosis, test, about->measure, IN_FOLLOW_UP, outcome);
        seen.episode = recording->episode;
        seen.alone = true;
        seen.directed = bad && recording->way == (test->to == recording->node);
        /* The first trial repeats a test of the pattern, since which the pair has been bad. */
        if (trial == diagnosis->inquiry.trials)
            seen.first_s = fmin(seen.first_s, about->since_s);
        observations_add(diagnosis->setup.evidence, &seen);
    }
}

uint32_t record_hypothesis(struct diagnosis *diagnosis, const struct hypothesis *hypothesis)
{
    const struct inquiry *inquiry = &diagnosis->inquiry;
    bool of_node = hypothesis->part == PART_NODE;
    struct recording recording = {diagnosis, diagnosis->next_episode++, hypothesis->node,
                                  of_node ? faulty_way(diagnosis, hypothesis->node) : -1};
    for (const struct trial *trial = inquiry->trials; trial < inquiry->trials + inquiry->count;
         trial++) {
        if (is_predicted_bad(diagnosis, hypothesis, trial)) {
            if ((!of_node || trial->role != TRIAL_FELLOW) &&
                trial_grade(diagnosis, trial) == GRADE_BAD)
                record_trial(&recording, trial, OBSERVED_BAD);
        } else if (of_node ? trial_score(diagnosis, trial) >= 1
                           : is_mostly_good(diagnosis, trial)) {
            record_trial(&recording, trial, OBSERVED_GOOD);
        }
    }
    for (size_t i = 0; inquiry->one_way_rounds && i < 2; i++)
        record_trial(&recording, &inquiry->one_way[i], OBSERVED_BAD);
    return recording.episode;
}
