/* An inquiry's pair has been bad alone. Every part on its path is a suspect: its two hosts, the
 * switches and the links between those. The search tests other pairs alone, until one suspect leads
 * all that any pair can tell from it, and chance is ruled out. If that is a host, or no suspect
 * fits, the inquiry goes on as it would without a topology. */
#include <math.h>
#include <sys/param.h>

#include "common/measure/path_culprits.h"
#include "common/measure/path_list.h"
#include "stress/diagnosis/links.h"
#include "stress/diagnosis/trials.h"

#define LEAST_SCORE 1.5F
/* Where the route is not known, it takes several tries to meet the same cable again. */
#define LEAST_SCORE_OF_UNCERTAIN 0.0F
#define BAD_CONTROLS_THAT_END 4U
#define MOST_BAD_TRIALS_NEEDED 16U

/* The trials after the first, each array by whether they crossed the leading suspect. */
struct outcomes {
    unsigned bad[2], good[2], excused;
};

static struct host_pair pair_of(const struct link_trial *trial)
{
    return (struct host_pair){trial->trial.a, trial->trial.b};
}

static void count_trial(struct diagnosis *diagnosis)
{
    struct link_search *search = &diagnosis->links->search;
    struct link_trial *trial = &search->trials[search->count++];
    enum grade grade = trial_grade(diagnosis, &trial->trial);
    trial->is_bad = grade == GRADE_BAD;
    trial->is_good = trial_score(diagnosis, &trial->trial) >= 1;
    mark_suspects(diagnosis, pair_of(trial));
    for (struct link_suspect *each = search->suspects;
         each < search->suspects + search->suspect_count; each++) {
        bool certain = each->ways & CROSSES_FOR_CERTAIN;
        each->tally.bad[certain] += each->ways && trial->is_bad;
        each->tally.good[certain] += each->ways && trial->is_good;
        each->score = part_score(diagnosis->setup.topology, each->part, &each->tally);
        if (search->count == 1)
            each->first_ways = each->ways;
    }
}

/* Loss would explain the other measures, so it is looked for if the pair had any. */
static void begin_search(struct diagnosis *diagnosis)
{
    struct link_search *search = &diagnosis->links->search;
    struct inquiry *inquiry = &diagnosis->inquiry;
    const struct path_part *parts;
    while (search->suspect_count)
        search->places[search->suspects[--search->suspect_count].part] = 0;
    search->running = true;
    search->inquiry = inquiry->number;
    search->inquiry_measure = inquiry->about.measure;
    search->count = 0;
    search->trials[0] = (struct link_trial){.trial = inquiry->trials[0]};
    search->suspect_count = parts_of(diagnosis, pair_of(search->trials), &parts);
    for (uint32_t i = 0; i < search->suspect_count; i++) {
        search->suspects[i] = (struct link_suspect){.part = parts[i].part};
        search->places[parts[i].part] = i + 1;
    }
    inquiry->about.measure = MEASURE_LOSS;
    if (!(trial_score(diagnosis, inquiry->trials) < 1) ||
        fault_explaining(diagnosis, inquiry->about.node, inquiry->about.peer, MEASURE_LOSS))
        inquiry->about.measure = search->inquiry_measure;
    count_trial(diagnosis);
}

/* The best of the hosts, or of the other suspects. NULL if there is none. */
static const struct link_suspect *find_leader(const struct diagnosis *diagnosis, bool of_hosts)
{
    const struct link_search *search = &diagnosis->links->search;
    const struct link_suspect *leader = NULL;
    for (const struct link_suspect *each = search->suspects;
         each < search->suspects + search->suspect_count; each++)
        if (part_is_host(diagnosis->setup.topology, each->part) == of_hosts &&
            (!leader || each->score > leader->score))
            leader = each;
    return leader;
}

static struct outcomes sort_trials(struct diagnosis *diagnosis, const struct link_suspect *leader)
{
    struct link_search *search = &diagnosis->links->search;
    struct outcomes outcomes = {.excused = 0};
    search->trials[0].is_over_leader = true;
    for (struct link_trial *each = search->trials + 1; each < search->trials + search->count;
         each++) {
        mark_suspects(diagnosis, pair_of(each));
        each->is_over_leader = leader->ways;
        outcomes.bad[each->is_over_leader] += each->is_bad;
        outcomes.good[each->is_over_leader] += each->is_good;
        outcomes.excused += !each->is_bad && !each->is_good;
    }
    return outcomes;
}

static double log_choices(unsigned of, unsigned taken)
{
    return lgamma(of + 1.0) - lgamma(taken + 1.0) - lgamma(of - taken + 1.0);
}

/* Fisher's exact test: the chance that at least so many of the bad trials would be among those over
 * the leader, if the leader made no difference. */
static double chance_of(const struct outcomes *outcomes)
{
    unsigned bad = outcomes->bad[0] + outcomes->bad[1],
             good = outcomes->good[0] + outcomes->good[1];
    unsigned over = outcomes->bad[1] + outcomes->good[1];
    double chance = 0;
    for (unsigned hits = outcomes->bad[1]; hits <= MIN(bad, over); hits++)
        chance += exp(log_choices(bad, hits) + log_choices(good, over - hits) -
                      log_choices(bad + good, over));
    return chance;
}

static bool is_certain(const struct diagnosis *diagnosis, const struct outcomes *outcomes)
{
    double number = (double)diagnosis->inquiry.number;
    double allowed = fmax(FALSE_ALARM_CHANCE / (number * (number + 1)),
                          exp(-log_choices(2 * MOST_BAD_TRIALS_NEEDED, MOST_BAD_TRIALS_NEEDED)));
    return outcomes->bad[1] > diagnosis->setup.retests && chance_of(outcomes) <= allowed;
}

/* A bad trial that did not cross the leader met noise or another fault, and is left out. */
static size_t observe_trials(const struct diagnosis *diagnosis, struct observation *seen)
{
    const struct link_search *search = &diagnosis->links->search;
    const struct suspicion *about = &diagnosis->inquiry.about;
    size_t count = 0;
    for (const struct link_trial *each = search->trials; each < search->trials + search->count;
         each++) {
        if (!each->is_good && !(each->is_bad && each->is_over_leader))
            continue;
        seen[count] =
            test_observation(diagnosis, trial_worse_test(diagnosis, &each->trial), about->measure,
                             IN_FOLLOW_UP, each->is_bad ? OBSERVED_BAD : OBSERVED_GOOD);
        seen[count].episode = diagnosis->next_episode;
        seen[count++].alone = true;
    }
    /* The first trial repeats a test since which the pair has been bad. */
    if (count)
        seen[0].first_s = fmin(seen[0].first_s, about->since_s);
    return count;
}

/* Returns whether blame puts all the bad observations down to one culprit. */
static bool ask_blame(const struct diagnosis *diagnosis, const struct observation *seen,
                      size_t count, struct path_culprits *culprits)
{
    const struct observation *listed[MAX_LINK_TRIALS] = {NULL};
    bool explained[MAX_LINK_TRIALS] = {false};
    struct path_list list = {0};
    for (size_t i = 0; i < count; i++)
        listed[i] = &seen[i];
    bool agrees =
        path_list_make(&list, diagnosis->links->crossings.finder, diagnosis->setup.ports, listed,
                       count) &&
        path_culprits_find(&(struct path_blame_input){.topology = diagnosis->setup.topology,
                                                      .observations = list.of,
                                                      .count = count},
                           PATH_STANDARD_OF_SAMPLE, culprits, explained) &&
        culprits->count == 1;
    for (size_t i = 0; i < count; i++)
        agrees &= explained[i] || seen[i].outcome != OBSERVED_BAD;
    path_list_free(&list);
    return agrees;
}

static void record(struct diagnosis *diagnosis, const struct observation *seen, size_t count,
                   const struct path_culprit *culprit)
{
    struct diagnosis_links *links = diagnosis->links;
    struct observations *evidence = diagnosis->setup.evidence;
    size_t slot = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
        if (observations_add(evidence, &seen[i]) && seen[i].outcome == OBSERVED_BAD)
            slot = evidence->count - 1;
    links->fault_count++;
    for (size_t i = 0; i < culprit->part_count; i++)
        links->faults[culprit->parts[i]] = links->fault_count;
    size_t index = diagnosis->path_fault_count;
    confirm_fault(diagnosis,
                  (struct confirmed_fault){PART_LINK, diagnosis->inquiry.about.measure,
                                           diagnosis->next_episode++, .a = links->fault_count});
    if (index < diagnosis->path_fault_count)
        diagnosis->faults[index].slot = slot;
}

static bool confirm(struct diagnosis *diagnosis)
{
    struct observation seen[MAX_LINK_TRIALS];
    struct path_culprits culprits = {0};
    size_t count = observe_trials(diagnosis, seen);
    bool agrees = ask_blame(diagnosis, seen, count, &culprits);
    if (agrees)
        record(diagnosis, seen, count, culprits.of);
    path_culprits_free(&culprits);
    return agrees;
}

static bool is_hopeless(const struct diagnosis *diagnosis, const struct link_suspect *leader,
                        const struct outcomes *outcomes, bool can_tell_apart)
{
    float lead_of_host = find_leader(diagnosis, true)->score - leader->score;
    return leader->score < (leader->tally.bad[true] ? LEAST_SCORE : LEAST_SCORE_OF_UNCERTAIN) ||
           lead_of_host > (can_tell_apart ? PART_TIE_MARGIN : -PART_TIE_MARGIN) ||
           outcomes->excused > outcomes->bad[1] + 2 ||
           outcomes->bad[0] >= MAX(BAD_CONTROLS_THAT_END, outcomes->good[0]);
}

static enum link_search_step take_step(struct diagnosis *diagnosis, struct follow_up *round)
{
    struct link_search *search = &diagnosis->links->search;
    const struct link_suspect *leader = find_leader(diagnosis, false);
    if (!leader || !search->trials[0].is_bad)
        return SEARCH_LEAVES_IT;
    struct outcomes outcomes = sort_trials(diagnosis, leader);
    struct trial_choice choice = choose_link_trial(diagnosis, leader);
    bool is_last = search->count == MAX_LINK_TRIALS || choice.pair.a == NOBODY;
    if ((is_last || !choice.tells_apart) && is_certain(diagnosis, &outcomes) && confirm(diagnosis))
        return SEARCH_CONFIRMED;
    if (is_last || is_hopeless(diagnosis, leader, &outcomes, choice.tells_apart))
        return SEARCH_LEAVES_IT;
    search->trials[search->count] =
        (struct link_trial){.trial = {choice.pair.a, choice.pair.b, .role = TRIAL_FELLOW}};
    plan_pair(round, choice.pair.a, choice.pair.b);
    return SEARCH_PLANNED;
}

/* The inquiry learns of a good peer of each end, or it might blame a host that is behind a bad
 * link.
 */
static void hand_back(struct diagnosis *diagnosis)
{
    const struct link_search *search = &diagnosis->links->search;
    struct inquiry *inquiry = &diagnosis->inquiry;
    const uint16_t ends[] = {inquiry->about.node, inquiry->about.peer};
    inquiry->about.measure = search->inquiry_measure;
    for (size_t end = 0; end < 2; end++) {
        for (size_t i = 1; i < search->count; i++) {
            const struct trial *trial = &search->trials[i].trial;
            if (trial_has(trial, ends[end]) && trial_grade(diagnosis, trial) == GRADE_GOOD) {
                inquiry->trials[inquiry->count++] = *trial;
                break;
            }
        }
    }
}

/* An inquiry gets its number once its first trial has been bad. */
enum link_search_step link_search_plan(struct diagnosis *diagnosis, struct follow_up *round)
{
    struct link_search *search = diagnosis->links ? &diagnosis->links->search : NULL;
    if (search && diagnosis->inquiry.count == 1 && diagnosis->inquiry.number != search->inquiry &&
        diagnosis->links->fault_count < MAX_CONFIRMED_LINKS)
        begin_search(diagnosis);
    if (!search || !search->running)
        return SEARCH_LEAVES_IT;
    enum link_search_step step = take_step(diagnosis, round);
    search->running = step == SEARCH_PLANNED;
    if (step == SEARCH_LEAVES_IT)
        hand_back(diagnosis);
    return step;
}

bool link_search_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    struct link_search *search = diagnosis->links ? &diagnosis->links->search : NULL;
    if (!search || !search->running)
        return false;
    trial_fill(&search->trials[search->count].trial, tests, count);
    count_trial(diagnosis);
    return true;
}
