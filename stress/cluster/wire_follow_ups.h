/* The messages, and the members of a command, that follow-ups add to the protocol. They are used
 * only if no rank is of the first release. As in wire.h, all that arrives is untrusted. */
#pragma once

#include "common/output/json_read.h"
#include "stress/cluster/state.h"

void wire_add_follow_up(struct json_object *command, const struct follow_up_command *follow_up);
/* The rest of the command must have been read. */
bool wire_read_follow_up(const struct cluster_state *cluster, struct json_object *message,
                         struct command *command, struct verdict *why);

/* As many of this rank's unsent results as fit in a message, or NULL if there are none. */
struct json_object *wire_results(struct cluster_state *cluster);
bool wire_read_results(struct cluster_state *cluster, size_t rank, struct json_object *message,
                       struct verdict *why);

/* As many observations as fit, from the index *next on, of those that have changed since the given
 * revision of the evidence. NULL if there are no more. */
struct json_object *wire_evidence(const struct cluster_state *cluster, uint64_t since,
                                  size_t *next);
bool wire_read_evidence(struct cluster_state *cluster, struct json_object *message,
                        struct verdict *why);

/* The first WIRE_MAX_FINDINGS are sent, so that each rank's summary has them. */
#define WIRE_MAX_FINDINGS 64U

struct json_object *wire_finding(const struct cluster_state *cluster, size_t index);
bool wire_read_finding(struct cluster_state *cluster, struct json_object *message,
                       struct verdict *why);
