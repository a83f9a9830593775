/* At the end of a lap, some pairs are past a limit and some nodes have not lately been good. Most
 * of that is noise or contention. The review retests them side by side, with fewer pairs in each
 * round while results stay bad. A pair that is bad even alone goes to an inquiry. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/diagnosis/internal.h"

#define MAX_DOUBTS_KEPT 8192U /* of each measure */
/* With contention nearly every pair is in doubt, so only the worst get a retest. Every node does.
 */
#define LEAST_PAIR_ROUNDS 8U
#define LAP_ROUNDS_PER_PAIR_ROUND 16U
#define LEAST_ROUNDS_ALLOWED 64U
/* A test that gets no answer takes long and settles no doubt, and may have failed the run anyway.
 */
#define MAX_FAILED_ROUNDS 2U
/* After the first lap, reviews take at most one round in so many. */
#define ROUNDS_PER_REVIEW_ROUND 10U
#define ROUNDS_PER_REVIEW_ROUND_OF_LONG_LOAD 100U
#define ENOUGH_ANSWERS 1000
#define LEAST_LENGTH_SHARE 0.25
#define EXCUSES_OF_A_BUSY_HOST 3U
#define GLARING_SHARE 0.6F

bool review_init(struct diagnosis *diagnosis)
{
    struct review *review = &diagnosis->review;
    size_t hosts = diagnosis->setup.host_count;
    review->room = 2 * MIN(hosts * hosts, MAX_DOUBTS_KEPT);
    review->queue.of = reallocarray(NULL, GRADED * review->room, sizeof(struct doubt));
    bool allocated = review->queue.of != NULL;
    for (size_t i = 0; i < GRADED; i++) {
        review->lap[i].of = reallocarray(NULL, review->room, sizeof(struct doubt));
        allocated &= review->lap[i].of != NULL;
    }
    review_forget_lap(diagnosis);
    return allocated;
}

void review_free(struct review *review)
{
    free(review->queue.of);
    for (size_t i = 0; i < GRADED; i++)
        free(review->lap[i].of);
}

void review_forget_lap(struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < GRADED; i++) {
        diagnosis->review.lap[i].count = 0;
        diagnosis->review.lap[i].cut = INFINITY;
    }
    diagnosis->lap_round = diagnosis->round;
}

static int worst_first(const void *first, const void *second)
{
    const struct doubt *a = first, *b = second;
    return (a->order > b->order) - (a->order < b->order);
}

static uint32_t pair_key(const struct doubt *doubt)
{
    return (uint32_t)MIN(doubt->pair.a, doubt->pair.b) << 16 | MAX(doubt->pair.a, doubt->pair.b);
}

static int by_pair(const void *first, const void *second)
{
    uint32_t a = pair_key(first), b = pair_key(second);
    return a != b ? (a > b) - (a < b) : worst_first(first, second);
}

static bool is_open(const struct diagnosis *diagnosis, const struct doubt *doubt)
{
    bool busy = diagnosis->nodes[doubt->pair.a].is_busy || diagnosis->nodes[doubt->pair.b].is_busy;
    return !(busy && doubt->excused) && takes_part(diagnosis, doubt->pair.a) &&
           takes_part(diagnosis, doubt->pair.b) &&
           !fault_explaining(diagnosis, doubt->pair.a, doubt->pair.b, doubt->measure);
}

static void keep_open(const struct diagnosis *diagnosis, struct doubts *doubts)
{
    size_t kept = 0;
    for (size_t i = 0; i < doubts->count; i++)
        if (doubts->of[i].pair.a != NOBODY && is_open(diagnosis, &doubts->of[i]))
            doubts->of[kept++] = doubts->of[i];
    doubts->count = kept;
}

/* The worst tests are kept whatever their score, since the limit may yet change. */
void review_note_test(struct diagnosis *diagnosis, const struct pair_test *test,
                      enum measure measure, float figure)
{
    struct doubts *doubts = &diagnosis->review.lap[measure - FIRST_GRADED];
    size_t room = diagnosis->review.room;
    const uint32_t *rates = diagnosis->class_rates;
    uint32_t rate = MIN(rates[diagnosis->nodes[test->from].rate_class],
                        rates[diagnosis->nodes[test->to].rate_class]);
    float order = measure == MEASURE_BANDWIDTH && rate ? figure / (float)rate : figure;
    if (measure == MEASURE_BANDWIDTH && !diagnosis->setup.long_load)
        diagnosis->review.answers = test->answers;
    if (order >= doubts->cut || (measure == MEASURE_LOSS && figure >= 1))
        return;
    doubts->of[doubts->count++] = (struct doubt){
        {test->from, test->to},
        measure,
        figure,
        order,
        test->first_s,
        test->wait_share > 0 && test_is_excused(diagnosis, test, measure, IN_PATTERN)};
    if (doubts->count < room)
        return;
    keep_open(diagnosis, doubts);
    if (doubts->count <= room / 2)
        return;
    qsort(doubts->of, doubts->count, sizeof(*doubts->of), worst_first);
    doubts->count = room / 2;
    doubts->cut = doubts->of[doubts->count].order;
}

static float doubt_score(const struct diagnosis *diagnosis, const struct doubt *doubt)
{
    return doubt->figure /
           baseline_of(diagnosis, doubt->pair.a, doubt->pair.b, doubt->measure)->limit[IN_PATTERN];
}

float review_worst_score(const struct diagnosis *diagnosis)
{
    float worst = 1;
    for (const struct doubts *lap = diagnosis->review.lap; lap < diagnosis->review.lap + GRADED;
         lap++)
        for (const struct doubt *doubt = lap->of; doubt && doubt < lap->of + lap->count; doubt++)
            if (doubt_score(diagnosis, doubt) < worst && is_open(diagnosis, doubt))
                worst = doubt_score(diagnosis, doubt);
    return worst;
}

/* Between the first lap and the last, a doubt must have lasted for two laps. */
bool review_is_due(struct diagnosis *diagnosis, bool last_lap)
{
    struct review *review = &diagnosis->review;
    float worst = review_worst_score(diagnosis);
    review->laps_in_doubt = worst < 1 ? review->laps_in_doubt + 1 : 0;
    return !review->count || last_lap ||
           (review->laps_in_doubt > 1 && (diagnosis->round >= review->due_round ||
                                          worst < GLARING_SHARE * review->false_alarm_score));
}

/* One entry for each pair that is past a limit, the worst first. */
static void queue_pairs(struct diagnosis *diagnosis)
{
    struct doubts *queue = &diagnosis->review.queue;
    size_t count = 0;
    for (const struct doubts *lap = diagnosis->review.lap; lap < diagnosis->review.lap + GRADED;
         lap++) {
        for (const struct doubt *doubt = lap->of; doubt && doubt < lap->of + lap->count; doubt++) {
            queue->of[count] = *doubt;
            queue->of[count].order = doubt_score(diagnosis, doubt);
            count += queue->of[count].order < 1 && is_open(diagnosis, doubt);
        }
    }
    qsort(queue->of, count, sizeof(*queue->of), by_pair);
    queue->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!queue->count || pair_key(&queue->of[i]) != pair_key(&queue->of[queue->count - 1]))
            queue->of[queue->count++] = queue->of[i];
    qsort(queue->of, queue->count, sizeof(*queue->of), worst_first);
}

static uint8_t doubt_bit(enum measure measure, bool receiving)
{
    return (uint8_t)(1U << (2 * (measure - FIRST_GRADED) + receiving));
}

/* A node that has only ever met a faulty or slower peer has yet to show what it can do. */
static uint8_t node_doubts(const struct diagnosis *diagnosis, uint16_t node)
{
    const struct diagnosis_setup *setup = &diagnosis->setup;
    bool lossy = history_of(diagnosis, node, MEASURE_LOSS)->score < 1;
    uint8_t doubts = lossy ? doubt_bit(MEASURE_LOSS, false) | doubt_bit(MEASURE_LOSS, true) : 0;
    for (enum measure measure = MEASURE_BANDWIDTH; measure <= LAST_GRADED; measure++) {
        const struct node_history *history = history_of(diagnosis, node, measure);
        float limit = baseline_of(diagnosis, node, node, measure)->limit[IN_PATTERN];
        bool unproven = setup->has_hub ? node == setup->hub && setup->host_count > 2
                                       : !history->rounds && diagnosis->nodes[node].has_tests;
        for (size_t way = 0; way < 2 && !isnan(limit); way++) {
            float best = NAN;
            for (size_t i = 0; i < MIN(history->rounds, RECENT_ROUNDS); i++)
                best = fmaxf(best, history->recent[way][i]);
            doubts |= best < limit || unproven ? doubt_bit(measure, way) : 0;
        }
    }
    return doubts;
}

void review_begin(struct diagnosis *diagnosis, bool last_lap)
{
    struct review *review = &diagnosis->review;
    bool hub_is_due = !review->count || last_lap;
    queue_pairs(diagnosis);
    for (uint16_t node = 0; node < (uint16_t)diagnosis->setup.host_count; node++)
        diagnosis->nodes[node].doubts = node_doubts(diagnosis, node);
    if (diagnosis->setup.has_hub && !hub_is_due)
        diagnosis->nodes[diagnosis->setup.hub].doubts = 0;
    review->running = true;
    review->count++;
    review->rounds = review->failed_rounds = review->laps_in_doubt = 0;
    review->width = FOLLOW_UP_MAX_PAIRS;
    review->false_alarm_score = review->queue.count ? review->queue.of[0].order : 1;
    review->pair_rounds_left = MAX(LEAST_PAIR_ROUNDS, (diagnosis->round - diagnosis->lap_round) /
                                                          LAP_ROUNDS_PER_PAIR_ROUND);
}

void review_clear_node(struct diagnosis *diagnosis, uint16_t node, enum measure measure)
{
    diagnosis->nodes[node].doubts &=
        (uint8_t) ~(doubt_bit(measure, false) | doubt_bit(measure, true));
}

static enum measure first_doubted(uint8_t doubts)
{
    return (enum measure)(FIRST_GRADED + (unsigned)__builtin_ctz(doubts) / 2);
}

static bool is_planned(const struct diagnosis *diagnosis, uint16_t node)
{
    return diagnosis->scratch[node] != 0;
}

static void plan_both(struct diagnosis *diagnosis, struct follow_up *round, uint16_t a, uint16_t b)
{
    diagnosis->scratch[a] = diagnosis->scratch[b] = true;
    plan_pair(round, a, b);
}

static bool is_doubted(const struct diagnosis *diagnosis, uint16_t node)
{
    return diagnosis->nodes[node].doubts && takes_part(diagnosis, node) &&
           !diagnosis->nodes[node].confirmed && !is_planned(diagnosis, node);
}

static bool can_meet(const struct diagnosis *diagnosis, uint16_t a, uint16_t b)
{
    return diagnosis->nodes[a].rate_class == diagnosis->nodes[b].rate_class &&
           !fault_explaining(diagnosis, a, b, LAST_GRADED);
}

/* Doubted nodes meet each other, so that one good test clears two. Near neighbours in the list are
 * likely to share a switch, and so to avoid contention; a gap that varies gives each new partners.
 */
static void plan_nodes(struct diagnosis *diagnosis, struct follow_up *round)
{
    size_t count = diagnosis->setup.host_count, first = random_below(diagnosis, count);
    for (size_t i = 0; i < count && round->count < diagnosis->review.width; i++) {
        uint16_t node = (uint16_t)((first + i) % count), partner = NOBODY;
        if (!is_doubted(diagnosis, node))
            continue;
        for (size_t j = i + 1, skip = random_below(diagnosis, 3); j < count; j++) {
            uint16_t other = (uint16_t)((first + j) % count);
            if (!is_doubted(diagnosis, other) || !can_meet(diagnosis, node, other))
                continue;
            partner = other;
            if (!skip--)
                break;
        }
        if (partner == NOBODY)
            partner = choose_helper(diagnosis, first_doubted(diagnosis->nodes[node].doubts), node,
                                    NOBODY, is_planned);
        if (partner != NOBODY && !is_planned(diagnosis, partner))
            plan_both(diagnosis, round, node, partner);
    }
}

static void plan_pairs(struct diagnosis *diagnosis, struct follow_up *round)
{
    struct review *review = &diagnosis->review;
    keep_open(diagnosis, &review->queue);
    if (!review->pair_rounds_left || diagnosis->pair_fault_count >= MAX_CONFIRMED_PAIRS)
        return;
    review->pair_rounds_left--;
    for (size_t i = 0; i < review->queue.count && round->count < review->width; i++) {
        struct host_pair pair = review->queue.of[i].pair;
        if (!is_planned(diagnosis, pair.a) && !is_planned(diagnosis, pair.b))
            plan_both(diagnosis, round, pair.a, pair.b);
    }
    /* The worst pair must have had its turn alone before the rounds run out. */
    if (review->pair_rounds_left < LEAST_PAIR_ROUNDS / 2)
        round->count = MIN(round->count, 1);
}

bool review_plan(struct diagnosis *diagnosis, struct follow_up *round)
{
    struct review *review = &diagnosis->review;
    size_t hosts = diagnosis->setup.host_count;
    memset(diagnosis->scratch, 0, hosts * sizeof(*diagnosis->scratch));
    bool futile = diagnosis->contact.failing && review->failed_rounds >= MAX_FAILED_ROUNDS;
    if (!futile && review->rounds < LEAST_ROUNDS_ALLOWED + 2 * hosts) {
        plan_nodes(diagnosis, round);
        if (!round->count)
            plan_pairs(diagnosis, round);
    }
    /* A good result from a shorter round is as good, and a bad one only leads to another test. */
    if (round->count > 1 && review->answers > 0)
        round->length_s *= fmin(fmax(ENOUGH_ANSWERS / review->answers, LEAST_LENGTH_SHARE), 1);
    review->running = round->count > 0;
    review->rounds += review->running;
    review->due_round =
        diagnosis->round + review->rounds * (diagnosis->setup.long_load
                                                 ? ROUNDS_PER_REVIEW_ROUND_OF_LONG_LOAD
                                                 : ROUNDS_PER_REVIEW_ROUND);
    return review->running;
}

/* A bit, as for a node that sends, for each measure in which the test is past the limit. */
static uint8_t bad_bits(const struct diagnosis *diagnosis, const struct pair_test *test)
{
    uint8_t bits = 0;
    for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++)
        if (test_score(diagnosis, test, measure, IN_FOLLOW_UP) < 1 &&
            !fault_explaining(diagnosis, test->from, test->to, measure))
            bits |= doubt_bit(measure, false);
    return bits;
}

/* A host that is excused again and again is left unjudged, and gets a note.
 */
static void note_excuse(struct diagnosis *diagnosis, const struct pair_test *test, bool narrow)
{
    struct diagnosed_node *node = &diagnosis->nodes[test->from];
    if (!narrow)
        node->excused_tests = 0;
    else if (test->from_waits_longer &&
             test_is_excused(diagnosis, test, MEASURE_BANDWIDTH, IN_FOLLOW_UP) &&
             node->excused_tests < UINT8_MAX)
        node->excused_tests++;
    if (node->excused_tests < EXCUSES_OF_A_BUSY_HOST)
        return;
    node->is_busy = true;
    review_clear_node(diagnosis, test->from, MEASURE_BANDWIDTH);
}

#define SENDING_BITS 0x55U
#define TESTED 0x100U
#define PARTNER_SHIFT 16

/* Clears the nodes, and leaves in scratch, for each host, its partner and the bad bits of their
 * tests. Returns the share of the tests that were good. */
static double clear_nodes(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    const struct follow_up *round = &diagnosis->planned;
    uint32_t *outcomes = diagnosis->scratch;
    size_t good = 0;
    memset(outcomes, 0, diagnosis->setup.host_count * sizeof(*outcomes));
    for (size_t i = 0; i < round->count; i++) {
        outcomes[round->pairs[i].a] = (uint32_t)round->pairs[i].b << PARTNER_SHIFT;
        outcomes[round->pairs[i].b] = (uint32_t)round->pairs[i].a << PARTNER_SHIFT;
    }
    for (const struct pair_test *test = tests; test < tests + count; test++) {
        if (test->failure || !(test->bytes_per_s > 0))
            continue;
        uint8_t bad = bad_bits(diagnosis, test), cleared = SENDING_BITS & (uint8_t)~bad;
        diagnosis->nodes[test->from].doubts &= (uint8_t)~cleared;
        diagnosis->nodes[test->to].doubts &= (uint8_t) ~(cleared << 1);
        outcomes[test->from] |= TESTED | bad;
        outcomes[test->to] |= TESTED | bad;
        good += !bad;
        note_excuse(diagnosis, test, bad & doubt_bit(MEASURE_BANDWIDTH, false));
    }
    return (double)good / (double)(2 * round->count);
}

static float pair_score(const struct diagnosis *diagnosis, const struct doubt *doubt,
                        const struct pair_test *tests, size_t count)
{
    float score = NAN;
    for (const struct pair_test *test = tests; test < tests + count; test++)
        if (is_pair(test->from, test->to, doubt->pair.a, doubt->pair.b))
            score = fminf(score, test_score(diagnosis, test, doubt->measure, IN_FOLLOW_UP));
    return score;
}

/* A pair that is still bad moves back in the queue if it did better than before. */
static void clear_pairs(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    struct doubts *queue = &diagnosis->review.queue;
    bool moved = false;
    for (struct doubt *doubt = queue->of; doubt && doubt < queue->of + queue->count; doubt++) {
        uint32_t outcome = doubt->pair.a == NOBODY ? 0 : diagnosis->scratch[doubt->pair.a];
        if (!(outcome & TESTED) || outcome >> PARTNER_SHIFT != doubt->pair.b)
            continue;
        if (outcome & doubt_bit(doubt->measure, false)) {
            doubt->order = fmaxf(doubt->order, pair_score(diagnosis, doubt, tests, count));
            moved = true;
        } else {
            doubt->pair.a = NOBODY;
        }
    }
    if (moved)
        qsort(queue->of, queue->count, sizeof(*queue->of), worst_first);
}

void review_drop_pair(struct diagnosis *diagnosis, uint16_t a, uint16_t b)
{
    struct doubts *queue = &diagnosis->review.queue;
    for (struct doubt *doubt = queue->of; doubt && doubt < queue->of + queue->count; doubt++)
        if (is_pair(doubt->pair.a, doubt->pair.b, a, b))
            doubt->pair.a = NOBODY;
}

/* The pair's fault dates from the earliest bad round that is known of either end, or of the pair.
 */
static struct suspicion suspect_pair(const struct diagnosis *diagnosis, struct host_pair pair,
                                     enum measure measure)
{
    const struct doubts *queue = &diagnosis->review.queue;
    bool swap = history_of(diagnosis, pair.b, measure)->trend <
                history_of(diagnosis, pair.a, measure)->trend;
    struct suspicion suspicion = {measure, swap ? pair.b : pair.a, swap ? pair.a : pair.b,
                                  .score = 1};
    const struct node_history *history = history_of(diagnosis, suspicion.node, measure);
    suspicion.since_s = history->streak ? history->bad_since_s : NAN;
    for (const struct doubt *doubt = queue->of; doubt && doubt < queue->of + queue->count; doubt++)
        if (is_pair(doubt->pair.a, doubt->pair.b, pair.a, pair.b))
            suspicion.since_s = fmin(suspicion.since_s, doubt->since_s);
    return suspicion;
}

/* Loss comes first, since it would explain the rest. */
static enum measure worst_measure(const struct diagnosis *diagnosis, const struct pair_test *tests,
                                  size_t count, uint8_t bad)
{
    enum measure worst = first_doubted(bad);
    float least = 1;
    for (enum measure measure = worst; worst != MEASURE_LOSS && measure <= LAST_GRADED; measure++) {
        for (size_t i = 0; bad & doubt_bit(measure, false) && i < count; i++) {
            if (test_score(diagnosis, &tests[i], measure, IN_FOLLOW_UP) < least) {
                least = test_score(diagnosis, &tests[i], measure, IN_FOLLOW_UP);
                worst = measure;
            }
        }
    }
    return worst;
}

/* Such a pair stays in doubt, and is tested again. */
static bool is_only_busy(const struct diagnosis *diagnosis, const struct pair_test *tests,
                         size_t count, uint8_t bad)
{
    bool excused = bad == doubt_bit(MEASURE_BANDWIDTH, false);
    for (size_t i = 0; i < count; i++)
        excused &= !bad_bits(diagnosis, &tests[i]) ||
                   test_is_excused(diagnosis, &tests[i], MEASURE_BANDWIDTH, IN_FOLLOW_UP);
    return excused;
}

/* The most pairs are cleared in a round when about a third of its tests are good. */
void review_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    struct review *review = &diagnosis->review;
    size_t width = diagnosis->planned.count;
    struct host_pair pair = diagnosis->planned.pairs[0];
    double good_share = clear_nodes(diagnosis, tests, count);
    uint8_t bad = (uint8_t)diagnosis->scratch[pair.a];
    bool failed = false;
    for (size_t i = 0; i < count; i++)
        failed |= tests[i].failure != FAILURE_NONE;
    review->failed_rounds += failed;
    clear_pairs(diagnosis, tests, count);
    if (good_share > 0.6)
        review->width = MIN(MAX(2 * width, review->width), FOLLOW_UP_MAX_PAIRS);
    else
        review->width = MAX(good_share > 0.3    ? width
                            : good_share > 0.05 ? width / 2
                                                : width / 4,
                            1);
    if (width == 1 && bad && !is_only_busy(diagnosis, tests, count, bad)) {
        struct suspicion suspicion =
            suspect_pair(diagnosis, pair, worst_measure(diagnosis, tests, count, bad));
        inquiry_begin(diagnosis, &suspicion);
        inquiry_add_round(diagnosis, tests, count);
        return;
    }
    for (size_t i = 0; width == 1 && i < count; i++)
        baselines_add_alone(diagnosis, &tests[i], MEASURES);
}
