/* The pattern may leave a link idle, or hide its fault under contention. So the survey pairs hosts
 * off in such a way that no two pairs share an exit, round after round, until every exit between
 * switches has had a good test. A bad pair is tested again, and then goes to an inquiry. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "stress/diagnosis/links.h"

#define MAX_ROUNDS 64U
#define MAX_TRIES 4U /* pairs that are certain to take one exit */
#define ATTEMPTS 16U /* to find a pair for an exit, in one round */
#define RETESTS 2U
#define MAX_FRUITLESS_INQUIRIES 8U
#define CONTROLS 4U
/* Where the routes are not known, an exit wants this many tests that should have taken it. Pairs
 * may then have it in common if they are unlikely to meet there. */
#define WANTED_CREDIT 2.0F
#define HARMLESS_LOAD 0.05F
/* A soak repeats the survey, in at most one round of so many. */
#define ROUNDS_PER_SURVEY_ROUND 10U
#define ROUNDS_PER_SURVEY_ROUND_OF_LONG_LOAD 100U

static struct host_pair pair_of(const struct survey_doubt *doubt)
{
    return (struct host_pair){doubt->suspicion.node, doubt->suspicion.peer};
}

static size_t count_faults(const struct diagnosis *diagnosis)
{
    return diagnosis->fault_count + diagnosis->path_fault_count;
}

static bool is_free(const struct diagnosis *diagnosis, uint16_t host)
{
    return can_test_links(diagnosis, host) && !diagnosis->scratch[host];
}

static bool has_room_for(const struct diagnosis *diagnosis, struct host_pair pair, bool back,
                         uint32_t wanted_exit)
{
    const struct path_exit *exits;
    bool takes_it = wanted_exit == TOPOLOGY_NONE;
    for (size_t i = 0, count = exits_of(diagnosis, pair, back, &exits); i < count; i++) {
        float load = diagnosis->links->survey.exits[exits[i].port].load;
        if (load > 0 && load + exits[i].share > HARMLESS_LOAD)
            return false;
        takes_it |= exits[i].port == wanted_exit;
    }
    return takes_it;
}

/* Adds the pair to the round if it fits there, and takes the exit, which may be TOPOLOGY_NONE. */
static bool admit(struct diagnosis *diagnosis, struct host_pair pair, uint32_t wanted_exit,
                  struct follow_up *round)
{
    struct survey *survey = &diagnosis->links->survey;
    const struct path_exit *exits;
    if (round->count == FOLLOW_UP_MAX_PAIRS || pair.a == pair.b || !is_free(diagnosis, pair.a) ||
        !is_free(diagnosis, pair.b) || !has_room_for(diagnosis, pair, false, wanted_exit) ||
        !has_room_for(diagnosis, pair, true, TOPOLOGY_NONE))
        return false;
    for (int back = 0; back < 2; back++) {
        for (size_t i = 0, count = exits_of(diagnosis, pair, back, &exits); i < count; i++) {
            survey->exits[exits[i].port].load += exits[i].share;
            if (exits[i].port == wanted_exit && exits[i].share >= 1)
                survey->exits[wanted_exit].tries++;
        }
    }
    diagnosis->scratch[pair.a] = diagnosis->scratch[pair.b] = true;
    survey->tests[pair.a]++;
    survey->tests[pair.b]++;
    plan_pair(round, pair.a, pair.b);
    return true;
}

/* Static routes differ by host, so a host that has had fewer tests is likelier to take a new one.
 */
static uint16_t fresh_neighbour(struct diagnosis *diagnosis, uint16_t host)
{
    const uint32_t *tests = diagnosis->links->survey.tests;
    uint16_t best = random_neighbour(diagnosis, host);
    for (size_t i = 0; i < 3; i++) {
        uint16_t other = random_neighbour(diagnosis, host);
        if (is_free(diagnosis, other) && (!is_free(diagnosis, best) || tests[other] < tests[best]))
            best = other;
    }
    return best;
}

static void plan_exit(struct diagnosis *diagnosis, uint32_t port, struct follow_up *round)
{
    const struct exit_state *exit = &diagnosis->links->survey.exits[port];
    if (exit->credit >= WANTED_CREDIT || exit->load > 0 || exit->in_doubt ||
        exit->tries >= MAX_TRIES)
        return;
    for (size_t i = 0; i < ATTEMPTS; i++) {
        struct host_pair pair = random_witness(diagnosis, port);
        if (pair.a == NOBODY)
            return;
        pair.a = fresh_neighbour(diagnosis, pair.a);
        if (i % 4 == 0 || !is_free(diagnosis, pair.b))
            pair.b = fresh_neighbour(diagnosis, pair.b);
        if (is_free(diagnosis, pair.a) && is_free(diagnosis, pair.b) &&
            !fault_explaining(diagnosis, pair.a, pair.b, LAST_GRADED) &&
            admit(diagnosis, pair, port, round))
            return;
    }
}

/* Idle neighbours show what a pair achieves where no link between switches can hold it back. */
static void plan_controls(struct diagnosis *diagnosis, struct follow_up *round)
{
    size_t first = diagnosis->links->survey.first_control = round->count;
    size_t hosts = diagnosis->setup.host_count, start = random_below(diagnosis, hosts);
    for (size_t i = 0; i < hosts && round->count < first + CONTROLS; i++) {
        uint16_t host = (uint16_t)((start + i) % hosts);
        if (is_free(diagnosis, host) && (!i || !random_below(diagnosis, 1 + hosts / 64)))
            admit(diagnosis, (struct host_pair){host, fresh_neighbour(diagnosis, host)},
                  TOPOLOGY_NONE, round);
    }
}

static void mark_doubted_exits(struct diagnosis *diagnosis, struct host_pair pair)
{
    const struct path_exit *exits;
    for (int back = 0; back < 2; back++)
        for (size_t i = 0, count = exits_of(diagnosis, pair, back, &exits); i < count; i++)
            diagnosis->links->survey.exits[exits[i].port].in_doubt |= exits[i].share >= 1;
}

static void drop_settled_doubts(struct diagnosis *diagnosis)
{
    struct survey *survey = &diagnosis->links->survey;
    size_t kept = 0;
    for (size_t i = 0; i < survey->doubt_count; i++) {
        struct host_pair pair = pair_of(&survey->doubts[i]);
        if (can_test_links(diagnosis, pair.a) && can_test_links(diagnosis, pair.b) &&
            !fault_explaining(diagnosis, pair.a, pair.b, survey->doubts[i].suspicion.measure))
            survey->doubts[kept++] = survey->doubts[i];
    }
    survey->doubt_count = kept;
}

/* A pair that proves good alone shows that pairs share something which the topology does not have.
 * So each such inquiry halves the number of doubts that are tested again in one round. */
static void plan_doubts(struct diagnosis *diagnosis, struct follow_up *round)
{
    struct survey *survey = &diagnosis->links->survey;
    for (struct survey_doubt *doubt = survey->doubts; doubt < survey->doubts + survey->doubt_count;
         doubt++) {
        mark_doubted_exits(diagnosis, pair_of(doubt));
        if (doubt->retests < RETESTS && survey->rounds < MAX_ROUNDS &&
            (!round->count || !random_below(diagnosis, (size_t)1 << survey->fruitless_inquiries)))
            doubt->retests += admit(diagnosis, pair_of(doubt), TOPOLOGY_NONE, round);
    }
}

static void plan_round(struct diagnosis *diagnosis, struct follow_up *round)
{
    struct survey *survey = &diagnosis->links->survey;
    size_t ports = diagnosis->setup.topology->port_count, start = random_below(diagnosis, ports);
    memset(diagnosis->scratch, 0, diagnosis->setup.host_count * sizeof(*diagnosis->scratch));
    for (struct exit_state *exit = survey->exits; exit < survey->exits + ports; exit++)
        *exit = (struct exit_state){.credit = exit->credit, .tries = exit->tries};
    plan_doubts(diagnosis, round);
    for (size_t i = 0; i < ports && survey->rounds < MAX_ROUNDS; i++)
        plan_exit(diagnosis, (uint32_t)((start + i) % ports), round);
    if (round->count)
        plan_controls(diagnosis, round);
    survey->rounds += round->count > 0;
}

/* Of the doubts with at least so many retests. Returns false if there is none. */
static bool inquire_into_worst(struct diagnosis *diagnosis, unsigned least_retests)
{
    struct survey *survey = &diagnosis->links->survey;
    struct survey_doubt *worst = NULL;
    for (struct survey_doubt *each = survey->doubts; each < survey->doubts + survey->doubt_count;
         each++)
        if (each->retests >= least_retests &&
            (!worst || each->suspicion.score < worst->suspicion.score))
            worst = each;
    if (!worst)
        return false;
    inquiry_begin(diagnosis, &worst->suspicion);
    *worst = survey->doubts[--survey->doubt_count];
    survey->faults_before = count_faults(diagnosis);
    return true;
}

static void note_inquiry(struct diagnosis *diagnosis)
{
    struct survey *survey = &diagnosis->links->survey;
    bool was_fruitless = survey->faults_before == count_faults(diagnosis);
    survey->faults_before = SIZE_MAX;
    survey->fruitless_inquiries += was_fruitless;
    for (size_t i = 0; was_fruitless && i < survey->doubt_count; i++)
        survey->doubts[i].retests = 0;
}

/* A link that has had only bad tests, which nothing explains, must not count as tested. */
static void end_survey(struct diagnosis *diagnosis)
{
    struct survey *survey = &diagnosis->links->survey;
    const struct topology *topology = diagnosis->setup.topology;
    const struct path_exit *exits;
    for (size_t i = 0; survey->count == 1 && i < 2 * survey->doubt_count; i++) {
        size_t count = exits_of(diagnosis, pair_of(&survey->doubts[i / 2]), i % 2, &exits);
        for (size_t j = 1; j + 1 < count; j++)
            if (survey->exits[exits[j].port].credit < 1)
                diagnosis->setup.coverage[topology->ports[exits[j].port].link] = LINK_UNTESTED;
    }
    survey->running = false;
    survey->due_round =
        diagnosis->round + MAX(survey->rounds, 1) * (diagnosis->setup.long_load
                                                         ? ROUNDS_PER_SURVEY_ROUND_OF_LONG_LOAD
                                                         : ROUNDS_PER_SURVEY_ROUND);
}

static void begin_survey(struct diagnosis *diagnosis)
{
    struct survey *survey = &diagnosis->links->survey;
    memset(survey->exits, 0, diagnosis->setup.topology->port_count * sizeof(*survey->exits));
    survey->running = true;
    survey->count++;
    survey->rounds = survey->fruitless_inquiries = survey->doubt_count = 0;
    survey->faults_before = SIZE_MAX;
}

/* The first survey follows the first round of the pattern, which gives it limits to judge by, and
 * is always finished. */
bool survey_plan(struct diagnosis *diagnosis, bool time_left, struct follow_up *round)
{
    struct survey *survey = diagnosis->links ? &diagnosis->links->survey : NULL;
    if (survey && !survey->running && diagnosis->round > survey->due_round &&
        (time_left || !survey->count))
        begin_survey(diagnosis);
    if (!survey || !survey->running)
        return false;
    note_inquiry(diagnosis);
    drop_settled_doubts(diagnosis);
    bool goes_on =
        survey->fruitless_inquiries < MAX_FRUITLESS_INQUIRIES && (time_left || survey->count == 1);
    /* A confirmed link settles many doubts at once, so at first an inquiry does not wait for them.
     */
    if (goes_on && !survey->fruitless_inquiries && inquire_into_worst(diagnosis, RETESTS))
        return false;
    if (goes_on)
        plan_round(diagnosis, round);
    if (!round->count && !(goes_on && inquire_into_worst(diagnosis, 0)))
        end_survey(diagnosis);
    return round->count > 0;
}

bool survey_has_doubts(const struct diagnosis *diagnosis)
{
    return diagnosis->links && diagnosis->links->survey.running &&
           diagnosis->links->survey.doubt_count;
}

/* Makes the suspicion that of this test, if the test is worse. Loss comes first, since it would
 * explain the rest. */
static void judge_test(const struct diagnosis *diagnosis, const struct pair_test *test,
                       struct suspicion *suspicion)
{
    for (enum measure measure = FIRST_GRADED; measure <= LAST_GRADED; measure++) {
        float score = test_score(diagnosis, test, measure, IN_FOLLOW_UP);
        bool is_loss = measure == MEASURE_LOSS, was_loss = suspicion->measure == MEASURE_LOSS;
        if (!(score < 1) || !(is_loss == was_loss ? score < suspicion->score : is_loss) ||
            test_is_excused(diagnosis, test, measure, IN_FOLLOW_UP) ||
            fault_explaining(diagnosis, test->from, test->to, measure))
            continue;
        suspicion->measure = measure;
        suspicion->score = score;
        suspicion->since_s = test->first_s;
        suspicion->lost_per_s = is_loss ? test->lost / diagnosis->setup.round_s : 0;
    }
}

static void credit_exits(struct diagnosis *diagnosis, struct host_pair pair, bool is_good)
{
    const struct path_exit *exits;
    for (int back = 0; back < 2; back++) {
        for (size_t i = 1, count = exits_of(diagnosis, pair, back, &exits); i + 1 < count; i++) {
            float *credit = &diagnosis->links->survey.exits[exits[i].port].credit;
            uint8_t *coverage =
                &diagnosis->setup.coverage[diagnosis->setup.topology->ports[exits[i].port].link];
            if (is_good)
                *credit += exits[i].share >= 1 ? WANTED_CREDIT : exits[i].share;
            if (exits[i].share >= 1)
                *coverage = LINK_TESTED;
            else if (*credit >= 1)
                *coverage = MAX(*coverage, (uint8_t)LINK_LIKELY_TESTED);
        }
    }
}

static void update_doubts(struct survey *survey, const struct suspicion *suspicion, bool is_bad)
{
    struct survey_doubt *doubt = survey->doubts, *end = doubt + survey->doubt_count;
    while (doubt < end &&
           !is_pair(doubt->suspicion.node, doubt->suspicion.peer, suspicion->node, suspicion->peer))
        doubt++;
    if (doubt < end && is_bad)
        doubt->suspicion.score = fmaxf(doubt->suspicion.score, suspicion->score);
    else if (doubt < end)
        *doubt = survey->doubts[--survey->doubt_count];
    else if (is_bad && survey->doubt_count < FOLLOW_UP_MAX_PAIRS)
        survey->doubts[survey->doubt_count++] = (struct survey_doubt){*suspicion, 0};
}

/* The test that the host sent in this round, if it gave figures. scratch has their places. */
static const struct pair_test *test_from(const struct diagnosis *diagnosis,
                                         const struct pair_test *tests, uint16_t host)
{
    return diagnosis->scratch[host] ? &tests[diagnosis->scratch[host] - 1] : NULL;
}

/* No pair of the round had to share an exit, so each is as good as alone. Where few links were
 * tested, they may all be bad, and only the controls may set the standard. */
static void add_to_baselines(struct diagnosis *diagnosis, const struct pair_test *tests)
{
    const struct follow_up *round = &diagnosis->planned;
    size_t first = diagnosis->links->survey.first_control;
    if (first >= 2 * (size_t)CONTROLS)
        first = round->count - CONTROLS;
    for (const struct host_pair *pair = round->pairs + first; pair < round->pairs + round->count;
         pair++)
        for (int back = 0; back < 2; back++)
            if (test_from(diagnosis, tests, back ? pair->b : pair->a))
                baselines_add_alone(
                    diagnosis, test_from(diagnosis, tests, back ? pair->b : pair->a), MEASURES);
}

void survey_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    struct survey *survey = &diagnosis->links->survey;
    memset(diagnosis->scratch, 0, diagnosis->setup.host_count * sizeof(*diagnosis->scratch));
    for (uint32_t i = 0; i < count; i++)
        if (!tests[i].failure && tests[i].bytes_per_s > 0)
            diagnosis->scratch[tests[i].from] = i + 1;
    distances_add_round(diagnosis, tests, count);
    add_to_baselines(diagnosis, tests);
    for (size_t i = 0; i < survey->first_control; i++) {
        struct host_pair pair = diagnosis->planned.pairs[i];
        const struct pair_test *there = test_from(diagnosis, tests, pair.a);
        const struct pair_test *back = test_from(diagnosis, tests, pair.b);
        struct suspicion suspicion = {MEASURES, pair.a, pair.b, .score = 1};
        if (there && back) {
            judge_test(diagnosis, there, &suspicion);
            judge_test(diagnosis, back, &suspicion);
            credit_exits(diagnosis, pair, suspicion.measure == MEASURES);
        }
        update_doubts(survey, &suspicion, suspicion.measure != MEASURES);
    }
}
