/* Reads what the endpoints in this network namespace publish, whoever runs them. It needs no
 * privileges, never waits for an endpoint, and works when one is stopped or was killed.
 *
 * The library allocates every struct here, so later versions may add fields at the end. All text
 * is printable ASCII. Times count from 1970, and are 0 for never. */
#ifndef URDS_INSPECT_H
#define URDS_INSPECT_H

#include <urds.h>

#ifdef __cplusplus
extern "C" {
#endif

struct urds_snapshot;

/* The process that opened an endpoint. */
struct urds_owner {
    uint64_t endpoint_id; /* random */
    uint32_t uid;
    uint32_t pid; /* 0 if it has none in the caller's pid namespace */
    char command[16];
};

/* An open endpoint. */
struct urds_endpoint_view {
    struct urds_owner owner;
    struct urds_addr local;
    uint32_t transport, tos, send_buffer, receive_buffer;
    uint32_t congested; /* its program is not reading */
    uint32_t stopped;   /* by a signal or a debugger */
    uint64_t inode;     /* of its state file */
    uint64_t opened_ns, updated_ns;
};

/* A link of an open endpoint. */
struct urds_link_view {
    const struct urds_endpoint_view *endpoint;
    struct urds_link_info info;
};

/* The totals of all links, past and present, between two addresses with one ToS and transport. */
struct urds_pair_view {
    struct in6_addr local, peer;
    uint32_t scope_id;
    uint8_t tos, transport;
    uint16_t reason; /* enum urds_reason: of the last reset, or if none, of a failed dial */
    uint64_t sent, sent_bytes, received, received_bytes, attempts, resets;
    uint64_t attempt_ns, connected_ns, reset_ns;
};

enum urds_history_kind {
    URDS_HISTORY_ROUTINE, /* a first connection or a goodbye; kept while the endpoint is open */
    URDS_HISTORY_FAILURE, /* a failure, or the recovery from one */
    /* The process was killed, or ended without urds_close. The event has only the local address
     * and the time of the last sign of life. */
    URDS_HISTORY_KILLED,
};

struct urds_history_view {
    struct urds_owner owner;
    uint32_t kind;       /* enum urds_history_kind */
    uint32_t open_links; /* URDS_HISTORY_KILLED: how many links it had */
    struct urds_event event;
};

/* Fails only if this process lacks memory or descriptors, or cannot list the state directory. */
int urds_snapshot_take(struct urds_snapshot **snapshot);
void urds_snapshot_free(struct urds_snapshot *snapshot);

/* The sum over all endpoints, past and present. */
uint64_t urds_snapshot_counter(const struct urds_snapshot *snapshot, enum urds_counter counter);

/* Each gives NULL past the last item. Items live as long as the snapshot. History is in order of
 * time, and the rest in order of local, then remote, address; links and pairs then by the
 * remote address's scope and by ToS. */
const struct urds_endpoint_view *urds_snapshot_endpoint(const struct urds_snapshot *snapshot,
                                                        size_t index);
const struct urds_link_view *urds_snapshot_link(const struct urds_snapshot *snapshot, size_t index);
const struct urds_pair_view *urds_snapshot_pair(const struct urds_snapshot *snapshot, size_t index);
const struct urds_queued_message *urds_snapshot_message(const struct urds_snapshot *snapshot,
                                                        size_t index);
const struct urds_history_view *urds_snapshot_history(const struct urds_snapshot *snapshot,
                                                      size_t index);
/* A sentence for each user or directory whose state is not all in the snapshot, with the cause. */
const char *urds_snapshot_warning(const struct urds_snapshot *snapshot, size_t index);

#ifdef __cplusplus
}
#endif

#endif
