/* What the diagnosis does with a topology. Without one, its `links` is NULL, and none of this has
 * any effect.
 *
 *   crossings.c    which pairs cross which links
 *   distance.c     scales times, so that pairs at different distances can be compared
 *   survey.c       rounds that send traffic over every link between switches
 *   link_search.c  takes over an inquiry, to find a link or switch that explains its bad pair
 *   link_trials.c  chooses the pairs that the search tests
 *
 * An exit is one direction of a link, and is known by the port that sends. */
#pragma once

#include "common/measure/path_parts.h"
#include "stress/diagnosis/internal.h"

#define WITNESSES 8U
#define MAX_DISTANCE 12U /* pairs that are further apart count as this far */
#define TIMES_KEPT 64U
#define TIMED_MEASURES 2U
#define MAX_LINK_TRIALS 64U

/* A few of the pairs whose way from a to b may take an exit. */
struct witnesses {
    uint32_t seen;
    struct host_pair of[WITNESSES];
};

struct crossings {
    struct path_finder *finder;
    uint16_t *hosts; /* those that are on a switch, with the hosts of each switch together */
    size_t host_count;
    struct neighbours {
        uint32_t first, count;   /* in hosts: those of its own switch */
        uint32_t place;          /* its own */
    } * neighbours;              /* by host */
    struct witnesses *witnesses; /* by port */
    uint32_t *places;            /* for path_list_parts */
    struct host_pair listed;     /* the pair whose parts these are */
    struct path_part *parts;
    size_t part_count;
};

/* Of one measure, by distance. */
struct distance_times {
    struct recent_times {
        float of[TIMES_KEPT];
        size_t count;
    } recent[MAX_DISTANCE + 1];
    float scales[MAX_DISTANCE + 1];
    unsigned anchor; /* the distance whose scale is 1; 0 until there is one */
};

struct survey {
    bool running;
    uint64_t count, due_round;
    size_t rounds, fruitless_inquiries;
    size_t faults_before; /* when it began the last inquiry, or SIZE_MAX */
    size_t first_control; /* in the planned round */
    struct exit_state {
        float credit; /* the good tests that took it, each by its share */
        float load;   /* the same for the pairs of the round that is being planned */
        uint8_t tries;
        bool in_doubt;
    } * exits;       /* by port */
    uint32_t *tests; /* by host */
    struct survey_doubt {
        struct suspicion suspicion;
        unsigned retests;
    } doubts[FOLLOW_UP_MAX_PAIRS];
    size_t doubt_count;
};

struct link_search {
    bool running;
    uint64_t inquiry;             /* the number of the last one that it took over */
    enum measure inquiry_measure; /* before it did */
    struct link_trial {
        struct trial trial;
        bool is_bad, is_good, is_over_leader;
    } trials[MAX_LINK_TRIALS];
    size_t count;
    /* The parts on the path of the first trial. */
    struct link_suspect {
        uint32_t part;
        struct part_tally tally;
        float score;
        uint8_t first_ways, ways; /* how the first trial crosses it, and the pair in hand */
    } * suspects;
    size_t suspect_count;
    uint32_t *places; /* by part: its place in suspects, counted from 1 */
};

struct diagnosis_links {
    struct crossings crossings;
    struct distance_times times[TIMED_MEASURES];
    struct survey survey;
    struct link_search search;
    uint16_t *faults; /* by part: the `a` of its confirmed fault, or 0 */
    uint16_t fault_count;
};

/* crossings.c */
/* Returns false if memory runs out. */
bool links_open(struct diagnosis *diagnosis);
void links_close(struct diagnosis *diagnosis);
/* Whether the host is on a switch, takes part and has no fault. */
bool can_test_links(const struct diagnosis *diagnosis, uint16_t host);
/* In the list of the hosts of their switch, or where that is not known, of all the hosts. */
bool are_next_to_each_other(const struct diagnosis *diagnosis, uint16_t a, uint16_t b);
/* Any host of the same switch, which may be this one. */
uint16_t random_neighbour(struct diagnosis *diagnosis, uint16_t host);
/* Its a is NOBODY if no pair of the run takes the exit. */
struct host_pair random_witness(struct diagnosis *diagnosis, uint32_t port);
/* The exits from a to b, or with back set from b to a. They last until the next call. */
size_t exits_of(const struct diagnosis *diagnosis, struct host_pair pair, bool back,
                const struct path_exit **exits);
/* The parts of both ways. They last until the next call. */
size_t parts_of(const struct diagnosis *diagnosis, struct host_pair pair,
                const struct path_part **parts);
unsigned distance_of(const struct diagnosis *diagnosis, size_t from, size_t to);
bool link_fault_lies_on_path(const struct diagnosis *diagnosis, const struct confirmed_fault *fault,
                             size_t from, size_t to);

/* distance.c */
void distances_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
/* How many times as long as a typical pair this one should take. It is 1 for other measures. */
float distance_scale(const struct diagnosis *diagnosis, const struct pair_test *test,
                     enum measure measure);

/* survey.c */
/* Returns whether it has planned a round. Instead of that, it may begin an inquiry. */
bool survey_plan(struct diagnosis *diagnosis, bool time_left, struct follow_up *round);
void survey_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count);
bool survey_has_doubts(const struct diagnosis *diagnosis);

/* link_search.c */
enum link_search_step {
    SEARCH_LEAVES_IT, /* to the inquiry */
    SEARCH_PLANNED,
    SEARCH_CONFIRMED,
};

enum link_search_step link_search_plan(struct diagnosis *diagnosis, struct follow_up *round);
/* Returns false if the round was not the search's. */
bool link_search_add_round(struct diagnosis *diagnosis, const struct pair_test *tests,
                           size_t count);

/* link_trials.c */
#define CROSSES_FIRST_WAY 1U
#define CROSSES_SECOND_WAY 2U
#define CROSSES 4U
#define CROSSES_FOR_CERTAIN 8U
/* A rival is still in question until the leader is this far ahead, which takes two results. */
#define DECISIVE_LEAD (2 * PART_TIE_MARGIN)

/* Sets the `ways` of every suspect. */
void mark_suspects(struct diagnosis *diagnosis, struct host_pair pair);

struct trial_choice {
    struct host_pair pair; /* its a is NOBODY if there is none */
    bool tells_apart;      /* the suspects that are in question */
};

struct trial_choice choose_link_trial(struct diagnosis *diagnosis,
                                      const struct link_suspect *leader);
