/* The inside of the diagnosis, shared by the files of this folder.
 *
 *   baseline.c    what good pairs achieve, and the limits that follow from that
 *   screen.c      looks at each round of the pattern for a node that may be at fault
 *   review.c      at the end of a lap, retests what is still in doubt, ever fewer pairs at a time
 *   inquiry.c     tests one bad pair and its ends alone, until it can confirm or clear them
 *   trials.c      weighs the tests of an inquiry, and records them as evidence
 *   groups.c      finds the members of two groups that an inquiry has told apart
 *   recurrence.c  confirms a fault that never lasts as long as an inquiry
 *   confirmed.c   the faults that are confirmed, and how long they last
 *   contact.c     pairs that get no answer at all
 *   aside.c       nodes that nobody can reach
 *   links.h       lists the files that work from a topology
 *
 * Loss, bandwidth, latency and request time are the graded measures. For each, a test has a figure,
 * which is higher when it is better, and a score, which is the figure divided by the limit.
 *
 * - A test is alone if no other pair is under load at the time.
 * - A trial is one round of an inquiry, and a control is a trial of a pair that should be good.
 * - A fellow is a node that may share the fault of the one being tested, as under one switch.
 * - A bad result is excused if its hosts' waits for a processor can explain it.
 * - A strike is one of the worst tests of a round, and counts against both of its ends.
 * - A node with many strikes is chased: each bad round of it starts an inquiry at once. */
#pragma once

#include "stress/diagnosis/diagnosis.h"

#define FIRST_GRADED MEASURE_LOSS
#define LAST_GRADED MEASURE_REQUEST_TIME
#define GRADED (LAST_GRADED - FIRST_GRADED + 1)

#define NOBODY UINT16_MAX
#define MAX_RATE_CLASSES 4U
#define RECENT_ROUNDS 3U
#define ALONE_STRIKES 3U
#define MAX_TRIALS 48U
#define MAX_CONFIRMED_PAIRS 32U
#define MAX_CONFIRMED_GROUPS 8U
#define MAX_CONFIRMED_LINKS 64U
#define MAX_FAILED_PAIRS 256U
#define LEAST_FULL_TIMEOUT_S 10 /* for a link to come up, however short --max-outage is */
/* The chance that a whole run confirms a fault that is only noise. The nth inquiry may use
 * 1 / (n (n + 1)) of it, and those shares add up to one however long the run is. */
#define FALSE_ALARM_CHANCE 1e-3

enum setting {
    IN_PATTERN,
    IN_FOLLOW_UP,
    SETTINGS
};

/* With contention most tests are past the limit, so these compare a test with the rest of them. */
enum crowd_level {
    BELOW_MOST,        /* a little below the lower quartile */
    FAR_BELOW_TYPICAL, /* three quarters of the median */
    CROWD_LEVELS
};

#define SAMPLES_MAX 256U

/* The latest figures of some kind, in a ring. */
struct samples {
    struct figure_sample {
        float figure, wait_share;
        uint16_t from, to;
        bool is_noise; /* it may be past the limit, but so were the controls */
    } of[SAMPLES_MAX];
    size_t count, next;
};

/* Of one measure, between ports of one rate. */
struct baseline {
    struct samples pattern;
    struct samples alone_good; /* they give the reference and the noise of follow-ups */
    struct samples alone_all;  /* good or bad: they show how often a sound pair does badly */
    size_t unsorted;           /* of the pattern's samples: those since the last update */
    uint64_t alone_round;      /* when the last test alone was added */
    float pattern_reference, noise;
    float crowd[CROWD_LEVELS];
    float reference[SETTINGS], limit[SETTINGS];
    float harmless_wait; /* the largest share of waiting with which a result was good */
};

/* What the pattern has shown of one node in one measure. Arrays of two are for sending and for
 * receiving. */
struct node_history {
    float recent[2][RECENT_ROUNDS]; /* its best figure in each of its last rounds */
    float score, previous_score;
    float trend;     /* a moving average of its scores, each taken as at most 1 */
    uint32_t rounds; /* how many it has taken part in */
    uint32_t streak; /* of bad rounds, up to the last */
    uint64_t bad_round;
    double bad_since_s;
    uint16_t bad_peers[2]; /* the last two that it was bad with */
    uint16_t good_peer;
    uint32_t old_strikes, new_strikes; /* when recurrence.c last looked at them, and since */
    struct alone_strike {
        uint64_t round; /* 0 for none */
        float figure;
    } alone_strikes[ALONE_STRIKES]; /* the latest, from inquiries */
    uint32_t free_inquiries;        /* while it is chased: inquiries that use no spare rounds */
    float chased_score;             /* a round must be this bad to start one */
    uint64_t next_chase_round;      /* it is not chased again before this round */
    /* Of the round that is being screened. */
    float best[2];
    const struct pair_test *worst;
    float worst_figure;
};

/* Packets since the node's loss was last within the limit. */
struct loss_sum {
    float packets, lost, seconds;
    uint32_t lossy_rounds;
};

struct aside {
    bool is_aside, has_retry;
    uint32_t attempts, lost_reports;
    size_t slot;             /* the index of its latest failure in the evidence */
    struct observation last; /* a copy of that, with no cause */
    double since_s;
};

struct diagnosed_node {
    struct node_history history[GRADED];
    struct loss_sum loss[2];
    bool has_tests;
    bool is_busy;       /* it kept waiting for a processor, so its bandwidth was not judged */
    uint32_t confirmed; /* the fault of which it is the node, counted from 1 */
    bool has_linked;
    uint32_t component_size; /* contact.c: of a node that stands for a component */
    uint8_t rate_class;
    uint8_t excused_tests; /* review.c: its latest tests that waits for a processor explain */
    uint8_t doubts;        /* review.c: a bit for each measure and direction */
    struct aside aside;
};

enum part {
    PART_NODE,
    PART_PAIR,
    PART_GROUP,
    PART_FABRIC,
    PART_LINK, /* or a switch, or links that tie */
};

enum side {
    SIDE_UNKNOWN,
    SIDE_INSIDE, /* the group that fares worse */
    SIDE_OUTSIDE,
};

struct confirmed_fault {
    enum part part;
    enum measure measure;
    uint32_t episode;
    uint16_t a, b;
    uint8_t *sides;  /* of a group: by host. The fault owns it. */
    size_t slot;     /* the index of its latest observation in the evidence, or SIZE_MAX */
    uint32_t streak; /* of rounds in which it has shown */
    uint32_t tests, bad_tests;
    const struct pair_test *latest; /* these three are of the round that is being screened */
};

/* A pair, or a node together with its latest peer, that may be at fault. */
struct suspicion {
    enum measure measure;
    uint16_t node, peer;
    float score;
    double since_s;
    double lost_per_s;
};

/* One round of an inquiry: a pair alone, in both directions. */
struct trial {
    uint16_t a, b;
    enum trial_role {
        TRIAL_SUSPECT,
        TRIAL_FELLOW, /* the peer may share the node's fault, so a bad result proves nothing */
        TRIAL_CONTROL,
    } role;
    struct pair_test tests[2];
    size_t test_count;
};

struct inquiry {
    enum {
        INQUIRY_NONE,
        INQUIRY_TESTING,
        INQUIRY_DIRECTION,
        INQUIRY_GROUPS,
    } stage;
    struct suspicion about;
    struct trial trials[MAX_TRIALS];
    size_t count;
    size_t certain_count;    /* the trials that were enough to confirm the node, or 0 */
    size_t glaring_count;    /* the same, but enough only if the fault ends too soon for more */
    struct trial one_way[2]; /* from the node, and to it */
    size_t one_way_rounds;
    uint64_t number; /* counted through the run, from 1 */
};

struct group_search {
    uint8_t *sides, *tried; /* by host */
    uint16_t *order;        /* the hosts, worst first */
    enum measure measure;
    uint32_t episode;
    float level; /* the best figure across the cut */
    unsigned rounds, idle_rounds;
};

struct doubt {
    struct host_pair pair;
    enum measure measure;
    float figure;
    float order; /* lowest first */
    double since_s;
    bool excused; /* by waits for a processor */
};

struct doubts {
    struct doubt *of;
    size_t count;
    float cut; /* figures above this are not among the worst */
};

struct review {
    struct doubts lap[GRADED]; /* the worst tests of this lap */
    size_t room;               /* of each of those */
    struct doubts queue;
    bool running;
    float answers; /* of a recent test of the pattern */
    size_t width;  /* pairs in a round */
    size_t rounds, pair_rounds_left;
    size_t failed_rounds; /* in which some pair got no answer */
    uint64_t count, due_round, laps_in_doubt;
    float false_alarm_score; /* the worst with which the last review began */
};

#define STRIKES_A_ROUND 3U
#define STRIKES_KEPT 512U

struct strike {
    struct host_pair pair;
    struct observation seen;
    float figure;
    uint64_t round;
};

struct strikes {
    struct strike offered[STRIKES_A_ROUND]; /* the worst of this round so far */
    size_t offered_count;
    struct strike *of; /* a ring, in which the newest replace the oldest */
    size_t count, looks;
};

/* A path that has failed, though both its ends can reach others. */
struct failed_pair {
    struct host_pair pair;
    size_t slot;
    struct observation last;
    double since_s;
};

struct contact {
    struct observations pending; /* a sample of the round that a check has yet to follow up */
    bool widespread;             /* much of that round failed */
    struct failed_pair pairs[MAX_FAILED_PAIRS];
    size_t pair_count;
    bool blackout; /* in the last check no pair was good */
    struct failed_pair blackout_pair;
    bool failing;  /* contact was lost for longer than is allowed */
    bool has_gaps; /* some pair of the pattern may have gone untested */
    size_t make_up_rounds;
    double typical_link_s;
    struct retry retries[MAX_RETRIES];
    double retry_ends_s[MAX_RETRIES];
    size_t retry_count, aside_count, next_aside;
    uint32_t retry_id;
};

struct diagnosis {
    struct diagnosis_setup setup;
    struct diagnosed_node *nodes;
    uint32_t class_rates[MAX_RATE_CLASSES]; /* the most common first */
    struct baseline baselines[MAX_RATE_CLASSES][GRADED];
    uint64_t round;     /* of the pattern: those that have been screened */
    uint64_t lap_round; /* the same, when this lap began */
    uint64_t random;
    uint32_t next_episode;

    enum purpose {
        FOR_PATTERN,
        FOR_CHECK,
        FOR_MAKE_UP,
        FOR_CALIBRATION,
        FOR_SURVEY,
        FOR_REVIEW,
        FOR_INQUIRY,
        FOR_WAITING,
    } purpose; /* of the round that is running */
    struct follow_up planned;
    unsigned calibrations;
    bool reviewed; /* this and calibrations count from the last round of the pattern */

    struct suspicion suspicion; /* the worst of the last round; its node is NOBODY if none */
    double spare_rounds;        /* rounds that inquiries may spend on what proves to be sound */
    float false_alarm_score;    /* the typical score of suspicions that came to nothing */

    struct confirmed_fault *faults; /* those of pairs, groups and the fabric come first */
    size_t path_fault_count, fault_count, pair_fault_count;
    struct inquiry inquiry;
    struct group_search groups;
    struct review review;
    struct strikes strikes[GRADED];
    struct contact contact;
    struct diagnosis_links *links; /* NULL without a topology */
    uint32_t *scratch;             /* an entry for each host */
};

#define MAX_PATH_FAULTS (MAX_CONFIRMED_PAIRS + MAX_CONFIRMED_GROUPS + MAX_CONFIRMED_LINKS + 1)

static inline struct node_history *history_of(const struct diagnosis *diagnosis, size_t node,
                                              enum measure measure)
{
    return &diagnosis->nodes[node].history[measure - FIRST_GRADED];
}

static inline bool has_confirmed_faults(const struct diagnosis *diagnosis)
{
    return diagnosis->path_fault_count || diagnosis->fault_count > MAX_PATH_FAULTS;
}

static inline bool takes_part(const struct diagnosis *diagnosis, size_t node)
{
    return diagnosis->setup.usable[node] && !diagnosis->nodes[node].aside.is_aside;
}

static inline bool is_pair(uint16_t a, uint16_t b, uint16_t x, uint16_t y)
{
    return (a == x && b == y) || (a == y && b == x);
}

static inline void plan_pair(struct follow_up *round, uint16_t a, uint16_t b)
{
    round->pairs[round->count++] = (struct host_pair){a, b};
}

/* diagnosis.c */
size_t random_below(struct diagnosis *diagnosis, size_t bound);
/* A node that is likely to be sound, to test this one with. It avoids those for which is_used,
 * which may be NULL, is true. NOBODY if there is none but the two given. */
uint16_t choose_helper(struct diagnosis *diagnosis, enum measure measure, uint16_t node,
                       uint16_t not_this, bool (*is_used)(const struct diagnosis *, uint16_t));
/* The pair that is most likely to be sound, without this node. Its a is NOBODY if there is none. */
struct host_pair choose_control(struct diagnosis *diagnosis, enum measure measure, uint16_t without,
                                uint16_t like);
/* Any two nodes, without this one. */
struct host_pair choose_any_pair(struct diagnosis *diagnosis, enum measure measure,
                                 uint16_t without, uint16_t like);

/* baseline.c */
void baselines_init(struct diagnosis *diagnosis);
struct baseline *baseline_of(const struct diagnosis *diagnosis, size_t from, size_t to,
                             enum measure measure);
/* A round trip is taken without the time that its hosts waited for a processor. */
float test_figure(const struct diagnosis *diagnosis, const struct pair_test *test,
                  enum measure measure);
float test_score(const struct diagnosis *diagnosis, const struct pair_test *test,
                 enum measure measure, enum setting setting);
/* Whether such waits can explain why the bandwidth is past the limit. That proves nothing good. */
bool test_is_excused(const struct diagnosis *diagnosis, const struct pair_test *test,
                     enum measure measure, enum setting setting);
/* The figure as it was measured. */
float test_raw_figure(const struct diagnosis *diagnosis, const struct pair_test *test,
                      enum measure measure);
/* Whether a test of the pattern is past the limit, and below this level too. */
bool test_stands_out(const struct diagnosis *diagnosis, const struct pair_test *test,
                     enum measure measure, enum crowd_level level);
struct observation test_observation(const struct diagnosis *diagnosis, const struct pair_test *test,
                                    enum measure measure, enum setting setting,
                                    enum observed outcome);
void baselines_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
/* Adds a test that ran alone. It counts as good in the measure as_good whatever its score; pass
 * MEASURES for none. */
void baselines_add_alone(struct diagnosis *diagnosis, const struct pair_test *test,
                         enum measure as_good);
/* Drops the samples that confirmed faults explain. */
void baselines_purge(struct diagnosis *diagnosis);

/* screen.c */
void screen_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
/* Takes the last round's suspicion, if it is worth an inquiry now. */
bool screen_take_suspicion(struct diagnosis *diagnosis, struct suspicion *suspicion);
/* An inquiry of so many rounds has found nothing. */
void screen_note_false_alarm(struct diagnosis *diagnosis, const struct suspicion *suspicion,
                             size_t rounds);
void screen_forget(struct diagnosis *diagnosis, uint16_t node, enum measure measure);

/* review.c */
bool review_init(struct diagnosis *diagnosis);
void review_free(struct review *review);
void review_note_test(struct diagnosis *diagnosis, const struct pair_test *test,
                      enum measure measure, float figure);
/* The lowest score among the lap's tests that no confirmed fault explains. */
float review_worst_score(const struct diagnosis *diagnosis);
/* Call once at the end of each lap. */
bool review_is_due(struct diagnosis *diagnosis, bool last_lap);
void review_begin(struct diagnosis *diagnosis, bool last_lap);
/* Returns false, and ends the review, if nothing is left in doubt. */
bool review_plan(struct diagnosis *diagnosis, struct follow_up *round);
void review_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
void review_forget_lap(struct diagnosis *diagnosis);
/* An inquiry has settled this node in this measure, or this pair. */
void review_clear_node(struct diagnosis *diagnosis, uint16_t node, enum measure measure);
void review_drop_pair(struct diagnosis *diagnosis, uint16_t a, uint16_t b);

/* inquiry.c */
void inquiry_begin(struct diagnosis *diagnosis, const struct suspicion *suspicion);
/* Returns false once the inquiry is over. */
bool inquiry_plan(struct diagnosis *diagnosis, struct follow_up *round);
void inquiry_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);

/* groups.c. The search takes over sides, which has the members that are known. */
void groups_begin(struct diagnosis *diagnosis, uint8_t *sides, uint32_t episode, float level);
/* Returns false once the search is over, and its fault is confirmed. */
bool groups_plan(struct diagnosis *diagnosis, struct follow_up *round);
void groups_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
void groups_free(struct group_search *search);

/* recurrence.c */
void recurrence_offer(struct diagnosis *diagnosis, const struct pair_test *test,
                      enum measure measure);
void recurrence_offer_alone(struct diagnosis *diagnosis, const struct pair_test *test,
                            enum measure measure);
/* Counts the worst of the tests that were offered, and confirms a node whose strikes are too many
 * to be chance. */
void recurrence_judge(struct diagnosis *diagnosis, enum measure measure);

/* confirmed.c */
/* Takes over the fault's sides. */
void confirm_fault(struct diagnosis *diagnosis, struct confirmed_fault fault);
/* NULL if there is none. */
struct confirmed_fault *fault_explaining(const struct diagnosis *diagnosis, size_t from, size_t to,
                                         enum measure measure);
/* Records in the evidence which faults showed in this round of the pattern. */
void faults_follow(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
/* Replaces the observation in the slot, or adds one and sets the slot if that is SIZE_MAX. */
void evidence_update(struct diagnosis *diagnosis, size_t *slot, const struct observation *seen);

/* contact.c */
void contact_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
void contact_add_check(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
/* Returns whether a check is needed. */
bool contact_plan_check(struct diagnosis *diagnosis, struct follow_up *round);
bool contact_plan_make_up(struct diagnosis *diagnosis, bool last_lap, struct follow_up *round);
bool contact_is_hopeless(const struct diagnosis *diagnosis);
void contact_close(struct diagnosis *diagnosis);
struct observation contact_observation(const struct diagnosis *diagnosis,
                                       const struct pair_test *test, enum observed outcome);
double contact_full_timeout_s(const struct diagnosis *diagnosis);

/* aside.c */
/* seen is a failure of the node, which is in the evidence. */
void aside_begin(struct diagnosis *diagnosis, uint16_t node, const struct observation *seen);
/* Whether some node that is set aside may yet return within --max-outage. */
bool aside_is_undecided(const struct diagnosis *diagnosis);
