/* Decides what each round is for, and hands its results to the part that asked for it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/diagnosis/links.h"

#define INITIAL_SPARE_ROUNDS 5
#define CALIBRATIONS 2U /* one may be hit by noise */
#define HELPERS_CONSIDERED 48U
/* From this size on, every pair of every round may be slowed by contention. */
#define LEAST_CALIBRATED_HOSTS 16U

/* The same run makes the same choices. */
size_t random_below(struct diagnosis *diagnosis, size_t bound)
{
    diagnosis->random = diagnosis->random * UINT64_C(6364136223846793005) + 1;
    return (size_t)((diagnosis->random >> 32) * bound >> 32);
}

struct diagnosis *diagnosis_open(const struct diagnosis_setup *setup)
{
    struct diagnosis *diagnosis = calloc(1, sizeof(*diagnosis));
    if (!diagnosis)
        return NULL;
    diagnosis->setup = *setup;
    diagnosis->nodes = calloc(setup->host_count, sizeof(*diagnosis->nodes));
    diagnosis->scratch = calloc(setup->host_count, sizeof(*diagnosis->scratch));
    /* A node can be confirmed twice: for loss, after what the loss caused. */
    diagnosis->faults = calloc(MAX_PATH_FAULTS + 2 * setup->host_count, sizeof(*diagnosis->faults));
    if (!diagnosis->nodes || !diagnosis->scratch || !diagnosis->faults || !review_init(diagnosis) ||
        (setup->topology && !links_open(diagnosis))) {
        diagnosis_close(diagnosis);
        return NULL;
    }
    diagnosis->next_episode = observations_next_episode(setup->evidence);
    diagnosis->contact.retry_id = setup->last_retry_id;
    diagnosis->suspicion.node = NOBODY;
    diagnosis->spare_rounds = INITIAL_SPARE_ROUNDS;
    diagnosis->false_alarm_score = 1;
    diagnosis->fault_count = MAX_PATH_FAULTS;
    for (size_t node = 0; node < setup->host_count; node++)
        for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++)
            *history_of(diagnosis, node, measure) = (struct node_history){
                .score = 1, .trend = 1, .bad_peers = {NOBODY, NOBODY}, .good_peer = NOBODY};
    baselines_init(diagnosis);
    return diagnosis;
}

void diagnosis_close(struct diagnosis *diagnosis)
{
    contact_close(diagnosis);
    for (size_t i = 0; i < diagnosis->path_fault_count; i++)
        free(diagnosis->faults[i].sides);
    for (size_t i = 0; i < GRADED; i++)
        free(diagnosis->strikes[i].of);
    links_close(diagnosis);
    groups_free(&diagnosis->groups);
    review_free(&diagnosis->review);
    free(diagnosis->faults);
    free(diagnosis->scratch);
    free(diagnosis->nodes);
    free(diagnosis);
}

static float helper_merit(const struct diagnosis *diagnosis, enum measure measure, uint16_t node,
                          uint16_t helper, bool used)
{
    const struct node_history *history = history_of(diagnosis, helper, measure);
    bool alike = diagnosis->nodes[helper].rate_class == diagnosis->nodes[node].rate_class;
    return (float)(4 * !used + 2 * alike) + history->trend;
}

uint16_t choose_helper(struct diagnosis *diagnosis, enum measure measure, uint16_t node,
                       uint16_t not_this, bool (*is_used)(const struct diagnosis *, uint16_t))
{
    size_t count = diagnosis->setup.host_count, first = random_below(diagnosis, count);
    uint16_t best = NOBODY;
    float best_merit = -1;
    for (size_t i = 0, considered = 0; i < count && considered < HELPERS_CONSIDERED; i++) {
        uint16_t helper = (uint16_t)((first + i) % count);
        if (helper == node || helper == not_this || !takes_part(diagnosis, helper) ||
            diagnosis->nodes[helper].confirmed ||
            (!diagnosis->nodes[node].confirmed &&
             fault_explaining(diagnosis, node, helper, measure)))
            continue;
        float merit =
            helper_merit(diagnosis, measure, node, helper, is_used && is_used(diagnosis, helper));
        considered++;
        if (merit > best_merit) {
            best = helper;
            best_merit = merit;
        }
    }
    return best;
}

static bool can_be_control(const struct diagnosis *diagnosis, uint16_t node, uint16_t without)
{
    return node != without && takes_part(diagnosis, node) &&
           !(diagnosis->setup.has_hub && node == diagnosis->setup.hub);
}

/* It takes the best of a few samples and not of all, so that controls vary. */
struct host_pair choose_control(struct diagnosis *diagnosis, enum measure measure, uint16_t without,
                                uint16_t like)
{
    const struct samples *samples = &baseline_of(diagnosis, like, like, measure)->pattern;
    struct host_pair best = {NOBODY, NOBODY};
    float best_merit = 0;
    for (size_t i = 0; i < MIN(4 * samples->count, 32); i++) {
        const struct figure_sample *sample = &samples->of[random_below(diagnosis, samples->count)];
        float merit = sample->figure * history_of(diagnosis, sample->from, measure)->trend *
                      history_of(diagnosis, sample->to, measure)->trend;
        if (merit > best_merit && can_be_control(diagnosis, sample->from, without) &&
            can_be_control(diagnosis, sample->to, without)) {
            best = (struct host_pair){sample->from, sample->to};
            best_merit = merit;
        }
    }
    return best.a != NOBODY ? best : choose_any_pair(diagnosis, measure, without, like);
}

struct host_pair choose_any_pair(struct diagnosis *diagnosis, enum measure measure,
                                 uint16_t without, uint16_t like)
{
    struct host_pair pair;
    uint16_t hub = diagnosis->setup.has_hub ? diagnosis->setup.hub : NOBODY;
    uint16_t first =
        choose_helper(diagnosis, measure, without == NOBODY ? like : without, hub, NULL);
    pair.b = first == NOBODY ? NOBODY
                             : choose_helper(diagnosis, measure, first,
                                             without == NOBODY ? hub : without, NULL);
    pair.a = pair.b == NOBODY ? NOBODY : first;
    return pair;
}

static void begin_pattern_round(struct diagnosis *diagnosis)
{
    diagnosis->round++;
    diagnosis->calibrations = 0;
    diagnosis->reviewed = false;
}

void diagnosis_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    /* The loops over the tests add their count to the pointer, which must then not be NULL. */
    static const struct pair_test none;
    tests = tests ?: &none;
    enum purpose purpose = diagnosis->purpose;
    diagnosis->purpose = FOR_PATTERN;
    if (purpose == FOR_CHECK) {
        contact_add_check(diagnosis, tests, count);
        return;
    }
    contact_add_round(diagnosis, tests, count);
    if (purpose == FOR_PATTERN || (purpose == FOR_MAKE_UP && !diagnosis->setup.shared_ports)) {
        begin_pattern_round(diagnosis);
        distances_add_round(diagnosis, tests, count);
        screen_round(diagnosis, tests, count);
    } else if (purpose == FOR_SURVEY) {
        survey_add_round(diagnosis, tests, count);
    } else if (purpose == FOR_CALIBRATION) {
        for (size_t i = 0; i < count; i++)
            baselines_add_alone(diagnosis, &tests[i], MEASURES);
    } else if (purpose == FOR_REVIEW) {
        review_add_round(diagnosis, tests, count);
    } else if (purpose == FOR_INQUIRY) {
        inquiry_add_round(diagnosis, tests, count);
    }
}

/* Plans a test of one sound pair alone, unless enough are known. The pattern does not show what a
 * pair can achieve where pairs share ports, nor where all of them may be slowed by contention. */
static bool plan_calibration(struct diagnosis *diagnosis, uint16_t suspect, struct follow_up *round)
{
    const struct diagnosis_setup *setup = &diagnosis->setup;
    uint16_t like = suspect != NOBODY ? suspect : setup->has_hub ? setup->hub : 0;
    if (diagnosis->calibrations == CALIBRATIONS ||
        baseline_of(diagnosis, like, like, MEASURE_BANDWIDTH)->alone_good.count >= 2 * CALIBRATIONS)
        return false;
    diagnosis->calibrations++;
    struct host_pair pair = choose_control(diagnosis, MEASURE_BANDWIDTH, suspect, like);
    if (pair.a != NOBODY)
        plan_pair(round, pair.a, pair.b);
    return pair.a != NOBODY;
}

static bool review_needs_calibration(const struct diagnosis *diagnosis)
{
    const struct diagnosis_setup *setup = &diagnosis->setup;
    if (setup->shared_ports)
        return setup->has_hub || review_worst_score(diagnosis) < 1;
    return setup->host_count >= LEAST_CALIBRATED_HOSTS && !setup->paced;
}

static enum purpose plan_end_of_lap(struct diagnosis *diagnosis, bool last_lap,
                                    struct follow_up *round)
{
    if (!diagnosis->review.running && contact_plan_make_up(diagnosis, last_lap, round))
        return FOR_MAKE_UP;
    if (!diagnosis->reviewed && (diagnosis->calibrations || review_is_due(diagnosis, last_lap))) {
        if (review_needs_calibration(diagnosis) && plan_calibration(diagnosis, NOBODY, round))
            return FOR_CALIBRATION;
        review_begin(diagnosis, last_lap);
    }
    if (!diagnosis->reviewed)
        review_forget_lap(diagnosis);
    diagnosis->reviewed = true;
    if (diagnosis->review.running && review_plan(diagnosis, round))
        return FOR_REVIEW;
    return last_lap && aside_is_undecided(diagnosis) ? FOR_WAITING : FOR_PATTERN;
}

static enum purpose plan_round(struct diagnosis *diagnosis, struct pattern_position position,
                               struct follow_up *round)
{
    struct suspicion suspicion;
    if (contact_plan_check(diagnosis, round))
        return FOR_CHECK;
    if (!diagnosis->inquiry.stage && survey_plan(diagnosis, position.time_left, round))
        return FOR_SURVEY;
    if (!diagnosis->inquiry.stage && screen_take_suspicion(diagnosis, &suspicion))
        inquiry_begin(diagnosis, &suspicion);
    if (diagnosis->inquiry.stage && diagnosis->setup.shared_ports &&
        plan_calibration(diagnosis, diagnosis->inquiry.about.node, round))
        return FOR_CALIBRATION;
    if (diagnosis->inquiry.stage && inquiry_plan(diagnosis, round))
        return FOR_INQUIRY;
    /* A survey goes on after each of its inquiries, and may begin the next at once. */
    if (survey_plan(diagnosis, position.time_left, round))
        return FOR_SURVEY;
    if (diagnosis->inquiry.stage && inquiry_plan(diagnosis, round))
        return FOR_INQUIRY;
    return position.lap_over ? plan_end_of_lap(diagnosis, !position.time_left, round) : FOR_PATTERN;
}

enum next_round diagnosis_next(struct diagnosis *diagnosis, struct pattern_position position,
                               struct follow_up *round)
{
    struct follow_up *planned = &diagnosis->planned;
    if (!position.time_left && contact_is_hopeless(diagnosis))
        return NEXT_GIVE_UP;
    planned->is_check = planned->one_way = false;
    planned->count = 0;
    planned->length_s = diagnosis->setup.round_s;
    diagnosis->purpose = plan_round(diagnosis, position, planned);
    memcpy(round, planned,
           offsetof(struct follow_up, pairs) + planned->count * sizeof(*round->pairs));
    return diagnosis->purpose == FOR_PATTERN ? NEXT_PATTERN : NEXT_FOLLOW_UP;
}

bool diagnosis_has_doubts(const struct diagnosis *diagnosis)
{
    return diagnosis->inquiry.stage || diagnosis->review.running || survey_has_doubts(diagnosis) ||
           review_worst_score(diagnosis) < 1;
}

bool diagnosis_explains(const struct diagnosis *diagnosis, size_t from, size_t to,
                        enum measure measure)
{
    const struct confirmed_fault *fault = fault_explaining(diagnosis, from, to, measure);
    return fault && fault->measure <= measure;
}

bool diagnosis_is_busy(const struct diagnosis *diagnosis, size_t host)
{
    return diagnosis->nodes[host].is_busy;
}
