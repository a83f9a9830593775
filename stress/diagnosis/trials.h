/* What the trials of an inquiry add up to. inquiry.c chooses the trials, and asks these questions.
 */
#pragma once

#include "stress/diagnosis/internal.h"

/* A trial between the limit and a clearly good result counts neither way. */
enum grade {
    GRADE_BAD,
    GRADE_EXCUSED, /* by waits for a processor, so it says nothing */
    GRADE_UNCLEAR,
    GRADE_GOOD,
};

/* That the inquiry's node is at fault, its pair, or what lies between the groups of the two ends.
 */
struct hypothesis {
    enum part part;
    uint16_t node, peer;
    uint16_t good_peers[2]; /* a host that each end is good with, or NOBODY */
};

/* Takes the tests of the trial's pair from a round. */
void trial_fill(struct trial *trial, const struct pair_test *tests, size_t count);
bool trial_has(const struct trial *trial, uint16_t node);
/* The test with the lower score, or NULL if the round gave none. */
const struct pair_test *trial_worse_test(const struct diagnosis *diagnosis,
                                         const struct trial *trial);
float trial_score(const struct diagnosis *diagnosis, const struct trial *trial);
enum grade trial_grade(const struct diagnosis *diagnosis, const struct trial *trial);
/* Whether a result is so good that the fault in question cannot lie on its path. */
bool is_clearly_good(const struct diagnosis *diagnosis, const struct pair_test *test,
                     enum measure measure);

bool was_tried(const struct inquiry *inquiry, uint16_t a, uint16_t b);
/* A host other than not_this, with which most of the node's trials were good, or NOBODY. */
uint16_t find_good_peer(const struct diagnosis *diagnosis, uint16_t node, uint16_t not_this);
/* Leaves in the diagnosis's scratch the components that good trials make. */
void join_good_trials(struct diagnosis *diagnosis);

/* Whether the hypothesis says that this trial should be bad. For a group, call join_good_trials
 * first. */
bool is_predicted_bad(struct diagnosis *diagnosis, const struct hypothesis *hypothesis,
                      const struct trial *trial);

struct support {
    size_t bad, unclear, excused;       /* of the trials that should be bad */
    size_t good_controls, bad_controls; /* of the others */
    bool last_was_control;
    bool certain; /* the chance that noise would give as much is small enough */
    float level;  /* the best figure among the bad ones */
};

struct support weigh_hypothesis(struct diagnosis *diagnosis, const struct hypothesis *hypothesis);
/* Adds the trials that bear on the hypothesis to the evidence. Returns their episode. */
uint32_t record_hypothesis(struct diagnosis *diagnosis, const struct hypothesis *hypothesis);
/* Whether the node's trials were bad in both directions, so that only one-way tests can tell. */
bool is_bad_both_ways(const struct diagnosis *diagnosis, uint16_t node);
