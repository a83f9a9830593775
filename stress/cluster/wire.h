/* The messages between the leader and its members, which docs/internals/stress.md describes. All
 * that arrives is untrusted: a reader returns false, and says why, for anything but a valid
 * message. A rank of the first release ignores a member that it does not know, but not an unknown
 * type. */
#pragma once

#include "common/output/json_read.h"
#include "stress/cluster/state.h"

#define WIRE_PROTOCOL 1
#define WIRE_ADDRESSES_AT_ONCE 256U

/* What a message from the leader means for the connection. */
enum connection_end {
    ENDING_NONE,
    ENDING_BUSY,     /* the rank that was dialled follows another */
    ENDING_MISMATCH, /* it has other options, but too few ranks share them to settle who is wrong */
    ENDING_REFUSED,  /* this rank has no part in the run, and the cluster's verdict says why */
    ENDING_VERDICT,  /* the run is over, and the cluster has the verdict and the suspects */
};

/* What a leader has said so far about the connection to it. It begins as all zeros. */
struct leader_reply {
    enum connection_end ending;
    enum reason_code mismatch; /* with ENDING_MISMATCH */
    bool takes_redials;        /* a leader of the first release does not */
};

struct json_object *wire_join(const struct cluster_state *cluster);
/* Sets rank, or leaves it if the message names none. It changes nothing in the cluster. */
bool wire_read_join(const struct cluster_state *cluster, struct json_object *message, size_t *rank,
                    struct verdict *why);
/* Whether the sender of a valid join has had a command, and therefore the subnets. */
bool wire_join_has_begun(struct json_object *message);
/* Takes the rank's ports from its join, and its command if that is later than the cluster's. */
bool wire_admit(struct cluster_state *cluster, size_t rank, struct json_object *message,
                struct verdict *why);

/* Marks all of this rank's results as unsent, for a new leader or a new connection. */
void wire_resend_all(struct cluster_state *cluster);
struct json_object *wire_progress(const struct rank_progress *progress);
struct json_object *wire_reason(const struct verdict *verdict, uint32_t index);
/* The rank's own unsent pairs, as many as fit from *next on. NULL if there are no more. */
struct json_object *wire_pairs(struct cluster_state *cluster, size_t subnet, size_t *next);
struct json_object *wire_totals(const struct cluster_node *node);
bool wire_read_member(struct cluster_state *cluster, size_t rank, struct json_object *message,
                      int64_t now_ns, struct verdict *why);

/* The first one tells a rank that it has been admitted. */
struct json_object *wire_heartbeat(const struct cluster_state *cluster, int64_t now_ns);
/* The addresses of up to WIRE_ADDRESSES_AT_ONCE ranks. */
struct json_object *wire_subnet(const struct cluster_state *cluster, size_t subnet, size_t first);
struct json_object *wire_command(const struct command *command);
/* For a member that already has these rank states, and is not of the first release. */
struct json_object *wire_short_command(const struct command *command);
/* How the first few lost ranks were lost, so that a later leader can say it too. */
struct json_object *wire_losses(const struct cluster_state *cluster);
/* group_size counts this rank and its members. */
struct json_object *wire_refusal(enum reason_code code, const char *text, size_t group_size);
/* It follows a wire_reason for each of the verdict's. */
struct json_object *wire_verdict(const struct cluster_state *cluster);
bool wire_read_leader(struct cluster_state *cluster, struct json_object *message, int64_t now_ns,
                      struct leader_reply *reply, struct verdict *why);
