/* A fault that comes and goes may be over before each inquiry ends. The few worst tests of each
 * round, if they are far worse than most, count as strikes against their two ends. A node is
 * confirmed when it has far more than its share of the recent strikes that are as bad as its own.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/measure/quantile.h"
#include "stress/diagnosis/internal.h"

#define RECENT_STRIKE_ROUNDS 400U
#define LEAST_STRIKES 6U
#define LEAD_FACTOR 4U /* over any other node: contention and noise strike many alike */
/* The strikes of one short spell may all have one passing cause. */
#define LEAST_SPELLS 3U
#define STRIKES_OF_A_LONG_SPELL 32U
#define NOTABLE_WAIT_SHARE 0.05F
#define SIMILAR_FACTOR 1.25F
#define SOLE_VICTIM_FACTOR 24U
#define FREE_INQUIRIES 12U
#define PEERS_IN_EVIDENCE 8U

/* The strikes of one measure that are recent, unexplained and no better than a level. */
struct strike_view {
    struct diagnosis *diagnosis;
    const struct strikes *strikes;
    enum measure measure;
    uint16_t node;
    float level;
};

static size_t strikes_kept(const struct strikes *strikes)
{
    return MIN(strikes->count, STRIKES_KEPT);
}

static bool is_in_view(const struct strike_view *view, const struct strike *strike)
{
    return strike->figure <= view->level &&
           strike->round + RECENT_STRIKE_ROUNDS > view->diagnosis->round &&
           !(has_confirmed_faults(view->diagnosis) &&
             fault_explaining(view->diagnosis, strike->pair.a, strike->pair.b, view->measure));
}

/* The strike at this place, oldest first, or NULL if it is not in the view. */
static const struct strike *strike_at(const struct strike_view *view, size_t place)
{
    size_t first = view->strikes->count - strikes_kept(view->strikes);
    const struct strike *strike = &view->strikes->of[(first + place) % STRIKES_KEPT];
    return is_in_view(view, strike) ? strike : NULL;
}

static bool is_against(const struct strike *strike, uint16_t node)
{
    return strike && (strike->pair.a == node || strike->pair.b == node);
}

/* Of the strikes that are against the node, or of the others: the most that another host has. */
static size_t most_of_one_host(const struct strike_view *view, bool against)
{
    uint32_t *counts = view->diagnosis->scratch, most = 0;
    memset(counts, 0, view->diagnosis->setup.host_count * sizeof(*counts));
    for (size_t place = 0; place < strikes_kept(view->strikes); place++) {
        const struct strike *strike = strike_at(view, place);
        if (!strike || is_against(strike, view->node) != against)
            continue;
        counts[strike->pair.a] += strike->pair.a != view->node;
        counts[strike->pair.b] += strike->pair.b != view->node;
        most = MAX(most, MAX(counts[strike->pair.a], counts[strike->pair.b]));
    }
    return most;
}

struct strike_count {
    size_t all, own, spells;
};

static struct strike_count count_strikes(const struct strike_view *view)
{
    struct strike_count count = {0};
    uint64_t last_round = 0;
    for (size_t place = 0; place < strikes_kept(view->strikes); place++) {
        const struct strike *strike = strike_at(view, place);
        count.all += strike != NULL;
        if (!is_against(strike, view->node))
            continue;
        count.spells += !count.own++ || strike->round > last_round + 1;
        last_round = strike->round;
    }
    return count;
}

/* A bound on the chance that so many of the strikes would fall on this node, if each fell on any
 * two nodes alike. It has to be small enough for every node, and for every time that it is looked
 * at. */
static bool is_beyond_chance(const struct strike_view *view, const struct strike_count *count)
{
    double hosts = (double)view->diagnosis->setup.host_count, chance = 1;
    double looks = (double)view->strikes->looks;
    for (size_t i = 0; i < count->own; i++)
        chance *= (double)(count->all - i) / (double)(i + 1) * 2 / hosts;
    return chance * hosts < FALSE_ALARM_CHANCE / (looks * (looks + 1));
}

static bool is_proof(const struct strike_view *view)
{
    struct strike_count count = count_strikes(view);
    return count.own >= LEAST_STRIKES &&
           (count.spells >= LEAST_SPELLS || count.own >= STRIKES_OF_A_LONG_SPELL) &&
           is_beyond_chance(view, &count) &&
           count.own >= LEAST_STRIKES + LEAD_FACTOR * most_of_one_host(view, false) &&
           count.own >= most_of_one_host(view, true) + LEAST_STRIKES / 2;
}

/* The first strike with each of a few peers, and the last one. */
static void record_strikes(const struct strike_view *view, uint32_t episode)
{
    struct diagnosis *diagnosis = view->diagnosis;
    uint32_t *recorded = diagnosis->scratch;
    size_t left = count_strikes(view).own, peers = 0;
    memset(recorded, 0, diagnosis->setup.host_count * sizeof(*recorded));
    for (size_t place = 0; place < strikes_kept(view->strikes); place++) {
        const struct strike *strike = strike_at(view, place);
        if (!is_against(strike, view->node))
            continue;
        uint16_t peer = strike->pair.a == view->node ? strike->pair.b : strike->pair.a;
        if (--left && (recorded[peer] || peers == PEERS_IN_EVIDENCE))
            continue;
        struct observation seen = strike->seen;
        seen.episode = episode;
        peers += !recorded[peer]++;
        observations_add(diagnosis->setup.evidence, &seen);
    }
}

/* Blame needs a good pair for contrast, or it would take the whole fabric to be at fault. */
static void confirm_node(const struct strike_view *view)
{
    struct diagnosis *diagnosis = view->diagnosis;
    struct host_pair control = choose_control(diagnosis, view->measure, view->node, view->node);
    if (control.a == NOBODY)
        return;
    uint32_t episode = diagnosis->next_episode++;
    record_strikes(view, episode);
    observations_add(diagnosis->setup.evidence,
                     &(struct observation){.episode = episode,
                                           .subnet = diagnosis->setup.subnet,
                                           .from = control.a,
                                           .to = control.b,
                                           .measure = view->measure,
                                           .outcome = OBSERVED_GOOD});
    confirm_fault(diagnosis,
                  (struct confirmed_fault){PART_NODE, view->measure, episode, .a = view->node});
}

static bool was_caught_alone(const struct strike_view *view, const struct node_history *history)
{
    for (const struct alone_strike *each = history->alone_strikes;
         each < history->alone_strikes + ALONE_STRIKES; each++)
        if (!each->round || each->round + RECENT_STRIKE_ROUNDS <= view->diagnosis->round ||
            each->figure > SIMILAR_FACTOR * view->level)
            return false;
    return true;
}

/* Contention may always strike the same node, though never that node only. So unless the others are
 * spared, the fault must also have been caught alone. Until then, each bad round of the node brings
 * an inquiry at once. If none of those catches it, it was contention. */
static void act_on_proof(const struct strike_view *view)
{
    struct node_history *history = history_of(view->diagnosis, view->node, view->measure);
    struct strike_view all = *view;
    all.level = INFINITY;
    struct strike_count count = count_strikes(&all);
    bool spares_others = !has_confirmed_faults(view->diagnosis) &&
                         count.own >= SOLE_VICTIM_FACTOR * (1 + most_of_one_host(&all, false));
    /* A bad link may strike only the host that is routed over it, which an inquiry would show. */
    bool needs_no_inquiry =
        !view->diagnosis->links && (view->measure > MEASURE_BANDWIDTH || spares_others);
    if (needs_no_inquiry || was_caught_alone(view, history)) {
        confirm_node(view);
    } else if (view->diagnosis->round >= history->next_chase_round) {
        history->free_inquiries = FREE_INQUIRIES;
        history->chased_score =
            SIMILAR_FACTOR * view->level /
            baseline_of(view->diagnosis, view->node, view->node, view->measure)->limit[IN_PATTERN];
        history->next_chase_round = 2 * view->diagnosis->round + RECENT_STRIKE_ROUNDS;
    }
}

/* Some of the node's own strikes are noise too, so milder and milder ones are left out in turn. */
static void judge_node(struct diagnosis *diagnosis, uint16_t node, enum measure measure)
{
    struct strikes *strikes = &diagnosis->strikes[measure - FIRST_GRADED];
    struct strike_view view = {diagnosis, strikes, measure, node, INFINITY};
    struct node_history *history = history_of(diagnosis, node, measure);
    float figures[STRIKES_KEPT];
    size_t count = 0;
    if (diagnosis->setup.has_hub && node == diagnosis->setup.hub)
        return; /* it is in every strike */
    /* A look costs a pass over all the strikes, so it waits for a few new ones. */
    if (++history->new_strikes < MAX(LEAST_STRIKES / 2, history->old_strikes / 4) ||
        diagnosis->nodes[node].confirmed)
        return;
    history->new_strikes = 0;
    for (const struct strike *each = strikes->of; each < strikes->of + strikes_kept(strikes);
         each++)
        if (is_against(each, node) && is_in_view(&view, each))
            figures[count++] = each->figure;
    history->old_strikes = (uint32_t)count;

    if (count < LEAST_STRIKES)
        return;
    strikes->looks++;
    quantile_sort(figures, count);
    for (unsigned quarters = 4; quarters; quarters--) {
        view.level = (float)quantile_at(figures, count, quarters / 4.0);
        if (is_proof(&view)) {
            act_on_proof(&view);
            return;
        }
    }
}

/* With contention on top, there is no telling how much of a result an unusual wait explains. */
static bool is_strike(const struct diagnosis *diagnosis, const struct pair_test *test,
                      enum measure measure)
{
    float harmless = baseline_of(diagnosis, test->from, test->to, MEASURE_BANDWIDTH)->harmless_wait;
    return test_stands_out(diagnosis, test, measure, FAR_BELOW_TYPICAL) &&
           (measure != MEASURE_BANDWIDTH || test->wait_share <= harmless + NOTABLE_WAIT_SHARE);
}

void recurrence_offer_alone(struct diagnosis *diagnosis, const struct pair_test *test,
                            enum measure measure)
{
    const uint16_t ends[] = {test->from, test->to};
    for (size_t end = 0; is_strike(diagnosis, test, measure) && end < 2; end++) {
        struct alone_strike *latest = history_of(diagnosis, ends[end], measure)->alone_strikes;
        /* All the trials of one inquiry count as seeing the fault once. */
        if (latest->round != diagnosis->round)
            memmove(latest + 1, latest, (ALONE_STRIKES - 1) * sizeof(*latest));
        *latest = (struct alone_strike){diagnosis->round, test_figure(diagnosis, test, measure)};
    }
    recurrence_offer(diagnosis, test, measure);
}

void recurrence_offer(struct diagnosis *diagnosis, const struct pair_test *test,
                      enum measure measure)
{
    struct strikes *strikes = &diagnosis->strikes[measure - FIRST_GRADED];
    if (!is_strike(diagnosis, test, measure))
        return;
    float figure = test_figure(diagnosis, test, measure);
    size_t place = strikes->offered_count;
    for (size_t i = 0; i < strikes->offered_count; i++) {
        const struct strike *other = &strikes->offered[i];
        if (is_pair(other->pair.a, other->pair.b, test->from, test->to)) {
            place = i;
            break;
        }
        if (strikes->offered_count == STRIKES_A_ROUND &&
            (!i || other->figure > strikes->offered[place].figure))
            place = i;
    }
    if (place < strikes->offered_count && strikes->offered[place].figure <= figure)
        return;
    strikes->offered_count += place == strikes->offered_count;
    strikes->offered[place] =
        (struct strike){{test->from, test->to},
                        test_observation(diagnosis, test, measure, IN_PATTERN, OBSERVED_BAD),
                        figure,
                        diagnosis->round};
}

void recurrence_judge(struct diagnosis *diagnosis, enum measure measure)
{
    struct strikes *strikes = &diagnosis->strikes[measure - FIRST_GRADED];
    size_t count = strikes->offered_count;
    strikes->offered_count = 0;
    if (count && !strikes->of)
        strikes->of = reallocarray(NULL, STRIKES_KEPT, sizeof(*strikes->of));
    for (size_t i = 0; strikes->of && i < count; i++) {
        const struct strike *strike = &strikes->offered[i];
        strikes->of[strikes->count++ % STRIKES_KEPT] = *strike;
        judge_node(diagnosis, strike->pair.a, measure);
        judge_node(diagnosis, strike->pair.b, measure);
    }
}
