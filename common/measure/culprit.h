/* The inside of blame. blame_episode.c finds the culprits of each episode, blame.c merges them
 * across episodes, and blame_text.c makes a finding of each. */
#pragma once

#include "common/measure/blame.h"

/* A part that is to blame, with what its bad observations add up to. */
struct culprit {
    enum finding_kind kind; /* any but a port */
    enum measure measure;
    uint32_t subnet, episode;
    /* The node twice, or the pair. For a group, a member of its smallest set twice. */
    uint32_t ends[2];
    /* Of a group: for each host 0, or the number of its set, counted from 1. The culprit owns it.
     */
    uint32_t *sets;
    enum direction direction;
    size_t bad_pairs;
    bool tied;       /* of a pair: neither end is known to be good with others */
    bool recovered;  /* it was seen to be good again */
    bool past_limit; /* of lost contact: for longer than is allowed */
    const struct observation *example;
    double first_s, last_s, longest_s;
    size_t episodes;
    const char *advice; /* the end of the sentence, if it is not the usual one for the kind */
    size_t next;        /* in blame.c: the next culprit with the same ends[0], counted from 1 */
};

struct culprits {
    struct culprit *of;
    size_t count;
    bool out_of_memory;
};

/* The working memory for episodes of these observations, or NULL. */
struct episode *episode_open(const struct blame_input *input, struct culprits *culprits);
void episode_close(struct episode *episode);
/* Adds the culprits of one episode, whose observations must be sorted by pair. */
void episode_blame(struct episode *episode, const struct observation *const *seen, size_t count);

/* blame_links.c: adds the findings of links and switches, and takes the observations that they
 * explain out of the list, which is sorted by subnet, episode and pair. False without memory. */
bool blame_links(const struct blame_input *input, const struct observation **sorted, size_t *count,
                 struct findings *findings);

/* A finding's sentence, while it is being put together. What does not fit is cut off. */
struct detail {
    char text[VERDICT_REASON_TEXT];
};

void detail_add(struct detail *detail, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool culprit_fails(const struct culprit *culprit);
void culprit_report(const struct culprit *culprit, const struct blame_input *input,
                    struct findings *findings);
/* The members of the culprit's finding that do not name its part. */
struct finding culprit_finding(const struct culprit *culprit);
/* For a link or a switch, which the caller has put into the finding and into words. hosts may be
 * NULL. */
void culprit_report_part(const struct culprit *culprit, const struct finding *finding,
                         const char *part, const char *const *hosts, struct findings *findings);
