/* --paths in a cluster run. Every rank answers probes from its first command on. When the rounds
 * are over and the fabric is idle, each surveys the way to a few peers that are spread over the
 * list, and sends its flows to the leader. */
#pragma once

#include "stress/cluster/state.h"
#include "stress/pool/path_survey.h"

/* All zeros has done nothing yet. */
struct rank_paths {
    struct path_survey survey;
    bool is_answering, has_begun;
};

/* Call it for each command before following it. Returns whether the rank may go on to that. */
bool rank_paths_turn(struct rank_paths *paths, struct cluster_state *cluster);

/* One of this rank's own flows, for the leader. */
struct json_object *wire_flow(const struct cluster_state *cluster, size_t index);
bool wire_read_flow(struct cluster_state *cluster, size_t rank, struct json_object *message,
                    struct verdict *why);

/* For the leader: adds the findings and their reasons. names is as for blame. */
void cluster_judge_paths(struct cluster_state *cluster, const struct blame_input *names);
/* Takes out of the evidence the faults of pairs that may have crossed a link that is to blame. */
void cluster_excuse_pairs(struct cluster_state *cluster);
