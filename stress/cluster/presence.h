/* Which ranks took part in a run and for how long, and whose fault it is if some did not. */
#pragma once

#include "stress/cluster/state.h"

/* Of the ranks that were lost in one way, this many get a reason each. The rest share one. */
#define PRESENCE_NAMED_SINGLY 4U

/* Notes that this rank has refused another, which will count as missing unless it joins later. */
void presence_note_refusal(struct cluster_state *cluster, size_t rank, enum reason_code code,
                           const char *text);
/* The same for a lower rank that has refused this one, because the two differ as the code says. */
void presence_note_mismatch(struct cluster_state *cluster, size_t rank, enum reason_code code);
/* Forgets either note, because the two ranks have now joined up. */
void presence_note_match(struct cluster_state *cluster, size_t rank);
/* Adds the reason for refusing a rank whose options or hosts differ from those of the given rank.
 */
void presence_fail_mismatch(struct verdict *why, enum reason_code code, const char *other_host);

static inline bool reason_is_mismatch(enum reason_code code)
{
    return code == REASON_VERSION_DIFFERS || code == REASON_HOSTS_DIFFER ||
           code == REASON_OPTIONS_DIFFER;
}

/* Adds findings and reasons for the ranks that were lost. If it is more likely that this rank was
 * lost to the others, it blames this rank instead. */
void presence_judge(struct cluster_state *cluster);
/* Blames this rank, which a leader has refused for the given reason. */
void presence_judge_refused(struct cluster_state *cluster, enum reason_code code, const char *text);
/* Adds a finding and a reason if a rank stopped the run before its planned length. */
void presence_judge_length(struct cluster_state *cluster);
/* Whether presence_judge_length will fail the run. */
bool presence_is_cut_short(const struct cluster_state *cluster);
