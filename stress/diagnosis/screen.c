/* Looks at each round of the pattern for a node that may be at fault. A node's figure in a round is
 * that of its best pair in its worse direction, so a bad peer or a bad path does not lower it for
 * long: the next round is a test with a third node, at no cost. */
#include <math.h>
#include <sys/param.h>

#include "stress/diagnosis/internal.h"

#define MAX_SPARE_ROUNDS 5
#define LEAST_SPARE_ROUNDS (-10)
/* Inquiries into what proves sound may take this share of the rounds. */
#define SPARE_SHARE 0.1
#define SPARE_SHARE_OF_LONG_LOAD 0.01
/* One round with a score this low is enough for an inquiry, while spare rounds are plentiful. */
#define GLARING_SCORE 0.6F
#define PLENTIFUL_SPARE_ROUNDS 4
#define LEAST_LOST_BY_NODE 3

static void note_end(struct diagnosis *diagnosis, const struct pair_test *test,
                     enum measure measure, float figure, bool receiving)
{
    uint16_t node = receiving ? test->to : test->from, peer = receiving ? test->from : test->to;
    struct node_history *history = history_of(diagnosis, node, measure);
    /* A test with a slower port says nothing of whether this one reaches its own rate. */
    if (baseline_of(diagnosis, node, peer, measure) != baseline_of(diagnosis, node, node, measure))
        return;
    if (!history->worst)
        history->best[0] = history->best[1] = NAN;
    if (!(history->best[receiving] >= figure))
        history->best[receiving] = figure;
    if (!history->worst || figure < history->worst_figure) {
        history->worst = test;
        history->worst_figure = figure;
    }
}

static void note_loss(struct diagnosis *diagnosis, const struct pair_test *test)
{
    struct loss_sum *sums[] = {&diagnosis->nodes[test->from].loss[0],
                               &diagnosis->nodes[test->to].loss[1]};
    for (size_t end = 0; end < 2; end++) {
        sums[end]->packets += test->packets;
        sums[end]->lost += test->lost;
    }
}

static void note_test(struct diagnosis *diagnosis, const struct pair_test *test)
{
    for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++) {
        float figure = test_figure(diagnosis, test, measure);
        if (isnan(figure) || fault_explaining(diagnosis, test->from, test->to, measure))
            continue;
        review_note_test(diagnosis, test, measure, figure);
        if (measure == MEASURE_LOSS) {
            note_loss(diagnosis, test);
            figure = -test->lost; /* a single lost packet makes a test the node's worst */
        }
        note_end(diagnosis, test, measure, figure, false);
        note_end(diagnosis, test, measure, figure, true);
    }
    diagnosis->nodes[test->from].has_tests = diagnosis->nodes[test->to].has_tests = true;
}

/* A slow load has few packets in a round, so loss is summed for as long as it is above the limit.
 * Returns the sum of the worse direction. */
static const struct loss_sum *judge_loss(const struct diagnosis *diagnosis,
                                         struct diagnosed_node *node, struct node_history *history)
{
    const struct loss_sum *worse = &node->loss[0];
    history->score = 1;
    for (struct loss_sum *sum = node->loss; sum < node->loss + 2; sum++) {
        float score = (float)diagnosis->setup.loss_percent / 100 * sum->packets / sum->lost;
        sum->seconds += (float)(history->worst->last_s - history->worst->first_s);
        sum->lossy_rounds += history->worst->lost > 0;
        if (!(score < 1))
            *sum = (struct loss_sum){0};
        if (sum->lost >= LEAST_LOST_BY_NODE && history->worst->lost > 0 && score < history->score) {
            history->score = score;
            worse = sum;
        }
    }
    return worse;
}

static void judge_figures(const struct diagnosis *diagnosis, struct node_history *history,
                          uint16_t node, enum measure measure)
{
    for (size_t way = 0; way < 2; way++)
        history->recent[way][history->rounds % RECENT_ROUNDS] = history->best[way];
    history->score = fminf(history->best[0], history->best[1]) /
                     baseline_of(diagnosis, node, node, measure)->limit[IN_PATTERN];
}

static void note_bad_round(struct diagnosis *diagnosis, struct node_history *history, uint16_t peer)
{
    if (!history->streak++)
        history->bad_since_s = history->worst->first_s;
    history->bad_round = diagnosis->round;
    if (history->bad_peers[0] != peer)
        history->bad_peers[1] = history->bad_peers[0];
    history->bad_peers[0] = peer;
}

static bool is_chased(const struct node_history *history)
{
    return history->free_inquiries && history->score <= history->chased_score;
}

/* A node that was bad only once may just have had a bad peer. */
static unsigned urgency(const struct diagnosis *diagnosis, const struct suspicion *suspicion)
{
    const struct node_history *history = history_of(diagnosis, suspicion->node, suspicion->measure);
    return is_chased(history) ? 2 : history->streak > 1;
}

static void offer_suspicion(struct diagnosis *diagnosis, const struct suspicion *offered)
{
    struct suspicion *held = &diagnosis->suspicion;
    if (held->node == NOBODY || urgency(diagnosis, offered) > urgency(diagnosis, held) ||
        (urgency(diagnosis, offered) == urgency(diagnosis, held) && offered->score < held->score))
        *held = *offered;
}

static void judge_node(struct diagnosis *diagnosis, uint16_t node, enum measure measure)
{
    struct node_history *history = history_of(diagnosis, node, measure);
    const struct pair_test *worst = history->worst;
    uint16_t peer = worst->from == node ? worst->to : worst->from;
    const struct loss_sum *loss = NULL;
    history->previous_score = history->score;
    if (measure == MEASURE_LOSS)
        loss = judge_loss(diagnosis, &diagnosis->nodes[node], history);
    else
        judge_figures(diagnosis, history, node, measure);
    history->rounds++;
    history->trend += ((history->score < 1 ? history->score : 1) - history->trend) / 3;
    if (!(history->score < 1)) {
        history->streak = 0;
        if (loss ? !(worst->lost > 0) : test_score(diagnosis, worst, measure, IN_PATTERN) >= 1)
            history->good_peer = peer;
        return;
    }
    note_bad_round(diagnosis, history, peer);
    if (loss)
        history->streak = loss->lossy_rounds;
    if (test_is_excused(diagnosis, worst, measure, IN_PATTERN))
        return;
    bool repeated = history->streak > 1 && history->previous_score < 1;
    offer_suspicion(diagnosis, &(struct suspicion){
                                   .measure = measure,
                                   .node = node,
                                   .peer = peer,
                                   .score = repeated ? MAX(history->score, history->previous_score)
                                                     : history->score,
                                   .since_s = history->bad_since_s,
                                   .lost_per_s = loss ? loss->lost / loss->seconds : 0});
    recurrence_offer(diagnosis, worst, measure);
}

void screen_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    baselines_add_round(diagnosis, tests, count);
    faults_follow(diagnosis, tests, count);
    for (size_t i = 0; i < count; i++)
        note_test(diagnosis, &tests[i]);
    diagnosis->suspicion.node = NOBODY;
    for (uint16_t node = 0; node < (uint16_t)diagnosis->setup.host_count; node++) {
        for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++) {
            if (history_of(diagnosis, node, measure)->worst)
                judge_node(diagnosis, node, measure);
            history_of(diagnosis, node, measure)->worst = NULL;
        }
    }
    for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++)
        recurrence_judge(diagnosis, measure);
    diagnosis->spare_rounds += diagnosis->setup.long_load ? SPARE_SHARE_OF_LONG_LOAD : SPARE_SHARE;
    diagnosis->spare_rounds = MIN(diagnosis->spare_rounds, MAX_SPARE_ROUNDS);
}

/* On a fabric with contention some node is always past the limit, so inquiries are rationed. One
 * that is far worse than those which proved sound does not have to wait. */
bool screen_take_suspicion(struct diagnosis *diagnosis, struct suspicion *suspicion)
{
    *suspicion = diagnosis->suspicion;
    diagnosis->suspicion.node = NOBODY;
    if (suspicion->node == NOBODY ||
        fault_explaining(diagnosis, suspicion->node, suspicion->peer, suspicion->measure))
        return false;
    struct node_history *history = history_of(diagnosis, suspicion->node, suspicion->measure);
    if (is_chased(history)) {
        history->free_inquiries--;
        return true;
    }
    if (history->streak > 1)
        return diagnosis->spare_rounds >= 1 ||
               suspicion->score < GLARING_SCORE * diagnosis->false_alarm_score;
    return diagnosis->round > RECENT_ROUNDS && diagnosis->spare_rounds >= PLENTIFUL_SPARE_ROUNDS &&
           suspicion->score < GLARING_SCORE * diagnosis->false_alarm_score;
}

void screen_note_false_alarm(struct diagnosis *diagnosis, const struct suspicion *suspicion,
                             size_t rounds)
{
    if (diagnosis->review.running)
        return;
    diagnosis->spare_rounds = MAX(diagnosis->spare_rounds - (double)rounds, LEAST_SPARE_ROUNDS);
    diagnosis->false_alarm_score += (suspicion->score - diagnosis->false_alarm_score) / 4;
}

void screen_forget(struct diagnosis *diagnosis, uint16_t node, enum measure measure)
{
    history_of(diagnosis, node, measure)->streak = 0;
    if (measure == MEASURE_LOSS)
        diagnosis->nodes[node].loss[0] = diagnosis->nodes[node].loss[1] = (struct loss_sum){0};
}
