/* What good pairs achieve, and so the limits. Like is compared with like: ports of one rate, and
 * tests that ran alone with others that did. */
#include <math.h>
#include <sys/param.h>

#include "common/measure/quantile.h"
#include "stress/diagnosis/links.h"

#define BEST_SHARE 0.1 /* a reference leaves out the very best results, which are luck */
#define NEARLY_BEST_SHARE 0.96
#define NOISE_SHARE 0.2
#define NOISE_ALLOWANCE 5 /* about four standard deviations */
#define MAX_SAMPLES_A_ROUND 128U
#define ALONE_GOOD_SAMPLES 32U
#define ALONE_ALL_SAMPLES 128U
#define ENOUGH_ALONE_SAMPLES 6U
#define ALONE_LIFETIME_ROUNDS 2000U
/* A port need not divide its bandwidth evenly between the pairs that share it. */
#define SHARED_PORT_SHARE 0.5
#define LOSSLESS_FIGURE 2
#define LEAST_LOST 2 /* one packet may be lost anywhere */
/* A window may close just before an answer, and that of the reference just after one. */
#define ANSWERS_IN_DOUBT 2
#define MAX_WAIT_SHARE 0.95F

static size_t hosts_with_rate(const struct diagnosis *diagnosis, uint32_t rate)
{
    size_t count = 0;
    for (size_t host = 0; host < diagnosis->setup.host_count; host++)
        count += diagnosis->setup.usable[host] && diagnosis->setup.rates_mbps[host] == rate;
    return count;
}

/* Makes a class of the most common rate that has none yet. A rate that only one port has is more
 * likely a fault than a design, so that port stays in the first class. */
static void add_rate_class(struct diagnosis *diagnosis, uint8_t rate_class)
{
    const uint32_t *rates = diagnosis->setup.rates_mbps;
    uint32_t *chosen = &diagnosis->class_rates[rate_class];
    size_t most = 1;
    for (size_t host = 0; host < diagnosis->setup.host_count; host++) {
        bool taken = !rates[host] || rates[host] == *chosen;
        for (uint8_t earlier = 0; earlier < rate_class; earlier++)
            taken |= rates[host] == diagnosis->class_rates[earlier];
        size_t count = taken ? 0 : hosts_with_rate(diagnosis, rates[host]);
        if (count > most) {
            most = count;
            *chosen = rates[host];
        }
    }
    for (size_t host = 0; *chosen && host < diagnosis->setup.host_count; host++)
        if (rates[host] == *chosen)
            diagnosis->nodes[host].rate_class = rate_class;
}

void baselines_init(struct diagnosis *diagnosis)
{
    for (uint8_t rate_class = 0; rate_class < MAX_RATE_CLASSES; rate_class++) {
        add_rate_class(diagnosis, rate_class);
        for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++) {
            struct baseline *baseline = &diagnosis->baselines[rate_class][measure - FIRST_GRADED];
            baseline->pattern_reference = baseline->noise = NAN;
            baseline->crowd[BELOW_MOST] = baseline->crowd[FAR_BELOW_TYPICAL] = NAN;
            for (enum setting setting = 0; setting < SETTINGS; setting++)
                baseline->reference[setting] = baseline->limit[setting] =
                    measure == MEASURE_LOSS ? 1 : NAN;
        }
    }
}

struct baseline *baseline_of(const struct diagnosis *diagnosis, size_t from, size_t to,
                             enum measure measure)
{
    uint8_t a = diagnosis->nodes[from].rate_class, b = diagnosis->nodes[to].rate_class;
    uint8_t slower = diagnosis->class_rates[a] < diagnosis->class_rates[b] ? a : b;
    return (struct baseline *)&diagnosis->baselines[slower][measure - FIRST_GRADED];
}

static float value_of(const struct pair_test *test, enum measure measure)
{
    switch (measure) {
    case MEASURE_LOSS:
        return test->packets > 0 ? 100 * test->lost / test->packets : NAN;
    case MEASURE_BANDWIDTH:
        return test->bytes_per_s;
    case MEASURE_LATENCY:
        return test->rtt_us;
    default:
        return test->request_us;
    }
}

float test_raw_figure(const struct diagnosis *diagnosis, const struct pair_test *test,
                      enum measure measure)
{
    float value = test->failure ? NAN : value_of(test, measure);
    if (measure != MEASURE_LOSS || isnan(value))
        return measure == MEASURE_BANDWIDTH ? value
                                            : distance_scale(diagnosis, test, measure) / value;
    return test->lost < LEAST_LOST
               ? LOSSLESS_FIGURE
               : MIN(LOSSLESS_FIGURE, (float)diagnosis->setup.loss_percent / value);
}

float test_figure(const struct diagnosis *diagnosis, const struct pair_test *test,
                  enum measure measure)
{
    float figure = test_raw_figure(diagnosis, test, measure);
    if (isnan(figure) || measure == MEASURE_LOSS || measure == MEASURE_REQUEST_TIME)
        return figure;
    if (measure == MEASURE_LATENCY)
        return distance_scale(diagnosis, test, measure) /
               MAX(test->rtt_us - test->probe_wait_us, test->rtt_us * (1 - MAX_WAIT_SHARE));
    return figure * (1 + ANSWERS_IN_DOUBT / MAX(test->answers, 1));
}

/* Requests that are in flight hide much of a wait. So only a wait that is longer than any with
 * which a good result was had can explain a bad one. */
bool test_is_excused(const struct diagnosis *diagnosis, const struct pair_test *test,
                     enum measure measure, enum setting setting)
{
    return measure == MEASURE_BANDWIDTH &&
           test->wait_share >
               baseline_of(diagnosis, test->from, test->to, measure)->harmless_wait &&
           test_score(diagnosis, test, measure, setting) >=
               1 - MIN(test->wait_share, MAX_WAIT_SHARE);
}

float test_score(const struct diagnosis *diagnosis, const struct pair_test *test,
                 enum measure measure, enum setting setting)
{
    return test_figure(diagnosis, test, measure) /
           baseline_of(diagnosis, test->from, test->to, measure)->limit[setting];
}

bool test_stands_out(const struct diagnosis *diagnosis, const struct pair_test *test,
                     enum measure measure, enum crowd_level level)
{
    const struct baseline *baseline = baseline_of(diagnosis, test->from, test->to, measure);
    float figure = test_figure(diagnosis, test, measure);
    return figure < baseline->limit[IN_PATTERN] && !(figure >= baseline->crowd[level]) &&
           !test_is_excused(diagnosis, test, measure, IN_PATTERN);
}

static float in_unit(float figure, enum measure measure)
{
    return measure == MEASURE_BANDWIDTH ? figure : 1 / figure;
}

struct observation test_observation(const struct diagnosis *diagnosis, const struct pair_test *test,
                                    enum measure measure, enum setting setting,
                                    enum observed outcome)
{
    const struct baseline *baseline = baseline_of(diagnosis, test->from, test->to, measure);
    bool loss = measure == MEASURE_LOSS;
    float scale = distance_scale(diagnosis, test, measure);
    return (struct observation){
        .subnet = diagnosis->setup.subnet,
        .from = test->from,
        .to = test->to,
        .measure = measure,
        .outcome = outcome,
        .value = fmaxf(value_of(test, measure), 0),
        .reference = loss ? 0 : fmaxf(scale * in_unit(baseline->reference[setting], measure), 0),
        .limit = loss ? (float)diagnosis->setup.loss_percent
                      : fmaxf(scale * in_unit(baseline->limit[setting], measure), 0),
        .first_s = test->first_s,
        .last_s = test->last_s};
}

static void sort_figures(const struct samples *samples, float sorted[SAMPLES_MAX])
{
    for (size_t i = 0; i < samples->count; i++)
        sorted[i] = samples->of[i].figure;
    quantile_sort(sorted, samples->count);
}

/* Of the samples that come close to the reference. */
static float longest_wait(const struct samples *samples, float reference)
{
    float longest = 0;
    for (size_t i = 0; i < samples->count; i++)
        if (samples->of[i].figure >= NEARLY_BEST_SHARE * reference)
            longest = MAX(longest, samples->of[i].wait_share);
    return longest;
}

/* Most pairs cross the most switches, so the median suits them, and nearer pairs pass with ease. In
 * a small cluster two bad nodes are in most pairs, so a better quantile has to serve. If most pairs
 * are far slower than the best, they are in doubt themselves. */
static double time_reference(const struct diagnosis *diagnosis, const float *sorted, size_t count)
{
    double hosts = (double)diagnosis->setup.host_count;
    double sound_share = (hosts - 2) * (hosts - 3) / (hosts * (hosts - 1));
    double share = fmin(fmax(sound_share - BEST_SHARE, BEST_SHARE), 0.5);
    return fmax(quantile_from_top(sorted, count, share),
                quantile_from_top(sorted, count, BEST_SHARE) / diagnosis->setup.latency_factor);
}

static void update_pattern(const struct diagnosis *diagnosis, struct baseline *baseline,
                           enum measure measure)
{
    float sorted[SAMPLES_MAX];
    size_t count = baseline->pattern.count;
    baseline->unsorted = 0;
    sort_figures(&baseline->pattern, sorted);
    baseline->crowd[BELOW_MOST] = (float)(0.93 * quantile_from_top(sorted, count, 0.75));
    baseline->crowd[FAR_BELOW_TYPICAL] = (float)(0.75 * quantile_from_top(sorted, count, 0.5));
    baseline->pattern_reference =
        (float)(measure == MEASURE_BANDWIDTH ? quantile_from_top(sorted, count, BEST_SHARE)
                                             : time_reference(diagnosis, sorted, count));
}

/* alone is what the tests that ran alone achieved, and is trusted if there are enough of them. */
static void choose_references(const struct diagnosis_setup *setup, struct baseline *baseline,
                              enum measure measure, float alone, bool trusted)
{
    float pattern = baseline->pattern_reference, *reference = baseline->reference;
    if (measure == MEASURE_BANDWIDTH) {
        reference[IN_PATTERN] = setup->shared_ports ? pattern : fmaxf(pattern, alone);
        reference[IN_FOLLOW_UP] = setup->shared_ports || trusted ? alone : reference[IN_PATTERN];
        return;
    }
    /* The pairs that ran alone may all be near neighbours, so they only ever relax these limits.
     * But where one hub is in every pair of the pattern, they are all that it can be compared with.
     */
    reference[IN_PATTERN] = pattern;
    reference[IN_FOLLOW_UP] = setup->has_hub && !isnan(alone) ? alone
                              : trusted                       ? fminf(pattern, alone)
                                                              : pattern;
}

/* A test may have passed for good only because the reference was still too low. If it stayed, it
 * would count as noise, and widen the limits until a real fault passed. */
static void drop_false_goods(const struct diagnosis_setup *setup, struct baseline *baseline,
                             enum measure measure)
{
    struct samples *samples = &baseline->alone_good;
    float sorted[SAMPLES_MAX];
    size_t kept = 0;
    sort_figures(samples, sorted);
    double best =
        fmax(quantile_from_top(sorted, samples->count, 0.25), baseline->pattern_reference);
    double least = measure == MEASURE_BANDWIDTH
                       ? setup->bandwidth_share * best
                       : baseline->pattern_reference / setup->latency_factor;
    for (size_t i = 0; i < samples->count; i++)
        if (samples->of[i].is_noise || !(samples->of[i].figure < least))
            samples->of[kept++] = samples->of[i];
    if (kept < samples->count)
        samples->count = samples->next = kept;
}

/* The limits are widened only once controls have shown that sound pairs get past them. */
static bool has_noise(const struct samples *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->of[i].is_noise)
            return true;
    return false;
}

static void update_limits(const struct diagnosis *diagnosis, struct baseline *baseline,
                          enum measure measure)
{
    const struct diagnosis_setup *setup = &diagnosis->setup;
    float sorted[SAMPLES_MAX];
    if (measure == MEASURE_LOSS)
        return;
    drop_false_goods(setup, baseline, measure);
    size_t count = baseline->alone_good.count;
    bool trusted = count >= ENOUGH_ALONE_SAMPLES;
    sort_figures(&baseline->alone_good, sorted);

    double alone = trusted || measure != MEASURE_BANDWIDTH ? quantile_median(sorted, count)
                                                           : quantile_from_top(sorted, count, 0);
    choose_references(setup, baseline, measure, (float)alone, trusted);
    baseline->harmless_wait =
        fmaxf(longest_wait(&baseline->pattern, baseline->reference[IN_FOLLOW_UP]),
              longest_wait(&baseline->alone_good, baseline->reference[IN_FOLLOW_UP]));
    double spread = baseline->reference[IN_FOLLOW_UP] / quantile_at(sorted, count, NOISE_SHARE) - 1;
    baseline->noise = trusted ? (float)fmax(spread, 0) : NAN;
    double allowance =
        trusted && has_noise(&baseline->alone_good) ? NOISE_ALLOWANCE * baseline->noise : 0;
    for (enum setting setting = 0; setting < SETTINGS; setting++) {
        double share =
            fmin(measure == MEASURE_BANDWIDTH ? setup->bandwidth_share : 1 / setup->latency_factor,
                 1 / (1 + allowance));
        if (measure == MEASURE_BANDWIDTH && setup->shared_ports && setting == IN_PATTERN)
            share = fmin(share, SHARED_PORT_SHARE);
        baseline->limit[setting] = (float)(baseline->reference[setting] * share);
    }
}

static void add_sample(struct samples *samples, size_t room, const struct pair_test *test,
                       float figure, bool is_noise)
{
    samples->next %= room;
    samples->of[samples->next++] =
        (struct figure_sample){figure, test->wait_share, test->from, test->to, is_noise};
    samples->count = MAX(samples->count, samples->next);
}

static void refresh(struct diagnosis *diagnosis, struct baseline *baseline, enum measure measure)
{
    if (measure == MEASURE_LOSS) {
        baseline->unsorted = 0;
        return;
    }
    if (diagnosis->round > baseline->alone_round + ALONE_LIFETIME_ROUNDS)
        baseline->alone_good.count = baseline->alone_good.next = 0;
    update_pattern(diagnosis, baseline, measure);
    update_limits(diagnosis, baseline, measure);
}

/* Sorting is put off until the samples have changed much, which keeps a long soak cheap. */
void baselines_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    for (size_t i = 0; i < MIN(count, MAX_SAMPLES_A_ROUND); i++) {
        const struct pair_test *test =
            &tests[count > MAX_SAMPLES_A_ROUND ? random_below(diagnosis, count) : i];
        for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++) {
            struct baseline *baseline = baseline_of(diagnosis, test->from, test->to, measure);
            float figure = test_raw_figure(diagnosis, test, measure);
            if (isnan(figure) || fault_explaining(diagnosis, test->from, test->to, measure))
                continue;
            add_sample(&baseline->pattern, SAMPLES_MAX, test, figure, false);
            baseline->unsorted++;
        }
    }
    for (size_t rate_class = 0; rate_class < MAX_RATE_CLASSES; rate_class++) {
        for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++) {
            struct baseline *baseline = &diagnosis->baselines[rate_class][measure - FIRST_GRADED];
            if (baseline->unsorted >= (baseline->pattern.count < SAMPLES_MAX ? 1 : SAMPLES_MAX))
                refresh(diagnosis, baseline, measure);
        }
    }
}

void baselines_add_alone(struct diagnosis *diagnosis, const struct pair_test *test,
                         enum measure as_good)
{
    for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++) {
        struct baseline *baseline = baseline_of(diagnosis, test->from, test->to, measure);
        float figure = test_raw_figure(diagnosis, test, measure);
        if (isnan(figure) || fault_explaining(diagnosis, test->from, test->to, measure))
            continue;
        add_sample(&baseline->alone_all, ALONE_ALL_SAMPLES, test, figure, false);
        if (measure != as_good && test_score(diagnosis, test, measure, IN_FOLLOW_UP) < 1)
            continue;
        add_sample(&baseline->alone_good, ALONE_GOOD_SAMPLES, test, figure, measure == as_good);
        baseline->alone_round = diagnosis->round;
        update_limits(diagnosis, baseline, measure);
    }
}

static void purge_samples(const struct diagnosis *diagnosis, struct samples *samples,
                          enum measure measure)
{
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++)
        if (!fault_explaining(diagnosis, samples->of[i].from, samples->of[i].to, measure))
            samples->of[kept++] = samples->of[i];
    samples->count = samples->next = kept;
}

void baselines_purge(struct diagnosis *diagnosis)
{
    for (size_t rate_class = 0; rate_class < MAX_RATE_CLASSES; rate_class++) {
        for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++) {
            struct baseline *baseline = &diagnosis->baselines[rate_class][measure - FIRST_GRADED];
            purge_samples(diagnosis, &baseline->pattern, measure);
            purge_samples(diagnosis, &baseline->alone_good, measure);
            purge_samples(diagnosis, &baseline->alone_all, measure);
            if (baseline->pattern.count)
                refresh(diagnosis, baseline, measure);
        }
    }
}

struct pattern_limit diagnosis_limit(const struct diagnosis *diagnosis, enum measure measure)
{
    const struct baseline *baseline = &diagnosis->baselines[0][measure - FIRST_GRADED];
    return (struct pattern_limit){in_unit(baseline->reference[IN_PATTERN], measure),
                                  in_unit(baseline->limit[IN_PATTERN], measure), baseline->noise};
}
