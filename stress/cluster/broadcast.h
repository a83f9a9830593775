/* What the leader has to tell every member: the subnets, the evidence, the latest command, the
 * findings and the result, in that order.
 *
 * Each is encoded once, and a member has only its position in them. It is sent more when its socket
 * has taken all that came before. So a member that is slow or out of reach costs the leader little
 * memory, and one that has redialled simply begins again. */
#pragma once

#include "stress/cluster/state.h"
#include "stress/control/channel.h"

/* Encoded messages, one after another. */
struct frames {
    uint8_t *bytes;
    size_t length;
};

/* It starts zeroed. */
struct broadcast {
    struct frames subnets, evidence, findings, result;
    struct frames short_command; /* without the rank states, which grow with the cluster */
    struct frames full_command, losses;
    struct command command; /* the one that is encoded */
    uint64_t command_version, states_version;
    /* The evidence as it was last encoded, and when that was on the subnet. */
    uint64_t evidence_revision, evidence_elapsed_ns;
    size_t evidence_count;
};

/* What one connection has been sent. It begins as all zeros, but for has_subnets. */
struct broadcast_position {
    bool has_subnets;
    size_t subnets_sent, evidence_sent, findings_sent, result_sent; /* in bytes */
    uint64_t command_version, states_version;
    int64_t heartbeat_due_ns;
};

void broadcast_free(struct broadcast *broadcast);
/* Encodes the cluster's command if it has changed, and the first time its subnets too. If memory
 * runs out here or in the next function, the run fails. */
void broadcast_update(struct broadcast *broadcast, struct cluster_state *cluster);
/* Encodes the verdict, once it is final. */
void broadcast_result(struct broadcast *broadcast, struct cluster_state *cluster);
/* Sends one member a heartbeat if that is due, and as much of what it lacks as its socket takes. */
void broadcast_send(const struct broadcast *broadcast, const struct cluster_state *cluster,
                    size_t rank, struct channel *channel, struct broadcast_position *position,
                    int64_t now_ns);

static inline bool broadcast_has_result(const struct broadcast *broadcast)
{
    return broadcast->result.length > 0;
}
