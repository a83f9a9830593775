/* The messages between the leader and the other ranks. docs/user/cluster.md describes them. All
 * that arrives is untrusted: a reader returns false, and says why, for anything but a valid
 * message. */
#pragma once

#include "common/output/json_read.h"
#include "stress/cluster/state.h"

#define WIRE_PROTOCOL 1
#define WIRE_ADDRESSES_AT_ONCE 256U

/* What a message from the leader means for the connection. */
enum connection_end {
    ENDING_NONE,
    ENDING_BUSY,    /* the rank that was dialled follows another */
    ENDING_REFUSED, /* this rank has no part in the run; the cluster's verdict says why */
    ENDING_VERDICT, /* the run is over, and the cluster has the verdict and the suspects */
};

struct json_object *wire_join(const struct cluster_state *cluster);
/* Sets rank, or leaves it if the message names none. It changes nothing in the cluster. */
bool wire_read_join(const struct cluster_state *cluster, struct json_object *message, size_t *rank,
                    struct verdict *why);
/* Takes the rank's ports from its join, and its order if that is later than the cluster's. */
bool wire_admit(struct cluster_state *cluster, size_t rank, struct json_object *message,
                struct verdict *why);

struct json_object *wire_progress(const struct rank_progress *progress);
struct json_object *wire_reason(const char *text);
/* The rank's own unsent pairs, as many as fit from *next on. NULL if there are no more. */
struct json_object *wire_pairs(struct cluster_state *cluster, size_t subnet, size_t *next);
struct json_object *wire_totals(const struct totals *totals);
bool wire_read_member(struct cluster_state *cluster, size_t rank, struct json_object *message,
                      struct verdict *why);

/* The addresses of up to WIRE_ADDRESSES_AT_ONCE ranks. */
struct json_object *wire_subnet(const struct cluster_state *cluster, size_t subnet, size_t first);
struct json_object *wire_command(const struct command *command);
struct json_object *wire_refusal(const char *text);
/* It follows a wire_reason for each of the verdict's. */
struct json_object *wire_verdict(const struct cluster_state *cluster);
bool wire_read_leader(struct cluster_state *cluster, struct json_object *message,
                      enum connection_end *ending, struct verdict *why);
