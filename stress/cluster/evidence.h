/* From the evidence of a cluster run to its findings. */
#pragma once

#include "stress/cluster/state.h"

/* Adds to the evidence what only the matrix shows, and blames it. The findings go to the cluster,
 * and those that fail the run to its verdict. Links that broke count only if breaks_count. Returns
 * whether a finding that fails the run is of lost contact, which explains untested pairs. */
bool evidence_judge(struct cluster_state *cluster, bool breaks_count);
/* Adds "observations", from which --report can do the same blame. */
void evidence_write(struct json_object *summary, const struct cluster_state *cluster);
