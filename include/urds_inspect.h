/* Reads what the endpoints in this network namespace publish, and the tables of kernel RDS: see
 * urds_snapshot_take(3). The library allocates every struct here, so they can grow at the end. */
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

/* Reads all that is published now. It fails only if this process lacks memory or descriptors, or
 * cannot list the state directory. */
int urds_snapshot_take(struct urds_snapshot **snapshot);
/* Frees the snapshot and its items. It takes NULL too. */
void urds_snapshot_free(struct urds_snapshot *snapshot);

/* The sum over all endpoints, past and present. */
uint64_t urds_snapshot_counter(const struct urds_snapshot *snapshot, enum urds_counter counter);

/* Open endpoints, in order of address. */
const struct urds_endpoint_view *urds_snapshot_endpoint(const struct urds_snapshot *snapshot,
                                                        size_t index);
/* Their links, in order of local address, remote address, its scope, and ToS. */
const struct urds_link_view *urds_snapshot_link(const struct urds_snapshot *snapshot, size_t index);
/* Address pairs, in the same order as links. */
const struct urds_pair_view *urds_snapshot_pair(const struct urds_snapshot *snapshot, size_t index);
/* Queued messages, in order of local, then remote, address. */
const struct urds_queued_message *urds_snapshot_message(const struct urds_snapshot *snapshot,
                                                        size_t index);
/* Events of endpoints past and present, in order of time. */
const struct urds_history_view *urds_snapshot_history(const struct urds_snapshot *snapshot,
                                                      size_t index);
/* A sentence for each user or directory whose state is not all in the snapshot, with the cause. */
const char *urds_snapshot_warning(const struct urds_snapshot *snapshot, size_t index);

/* ---- The tables of kernel RDS, which has the endpoints of the kernel transport ---- */

enum urds_kernel_table {
    URDS_KERNEL_RDMA,
    URDS_KERNEL_TCP,
    URDS_KERNEL_COUNTERS,
    URDS_KERNEL_SOCKETS,
    URDS_KERNEL_CONNECTIONS,
    URDS_KERNEL_PATHS, /* only in Oracle's kernels */
    URDS_KERNEL_RECEIVE_QUEUE,
    URDS_KERNEL_SEND_QUEUE,
    URDS_KERNEL_RETRANSMIT_QUEUE,
};

/* The GIDs are 0 while it is down. Mainline has none of the three groups after cache_allocs. */
struct urds_kernel_rdma {
    struct in6_addr gid, peer_gid;
    uint8_t service_level, has_rings, has_traffic, has_vectors;
    uint32_t cache_allocs;
    uint32_t qp_number, peer_qp_number, receive_allocs, receive_frees, send_allocs, send_frees;
    uint64_t sent_bytes, received_bytes, read_bytes, written_bytes;
    uint64_t send_poll_ms, receive_poll_ms, send_polls, receive_polls;
    int32_t send_vector, receive_vector;
};

/* A connection, or one of its paths. */
struct urds_kernel_connection {
    char transport[16];
    uint8_t flags;                    /* 1 sending, 2 connecting, 4 connected, 8 error */
    uint8_t has_tos;                  /* mainline's IPv6 table does not */
    uint64_t next_send, next_receive; /* of a connection; the rest are of a path */
    uint64_t attempt_s, connected_s, reset_s;
    uint32_t index, attempts, reason; /* the kernel's own code for the last reset */
};

/* What a table or a kernel does not have is 0. */
struct urds_kernel_row {
    struct urds_addr local, peer;
    uint8_t tos;
    union {
        struct urds_kernel_rdma rdma;
        struct urds_kernel_connection connection;
        struct {
            uint64_t header_remaining, data_remaining;
            uint32_t sent_next, expected_unacknowledged, seen_unacknowledged;
        } tcp;
        struct {
            char name[33];
            uint64_t value;
        } counter;
        struct {
            uint32_t send_buffer, receive_buffer, pid;
            int32_t congestion; /* 0 if there is none, -1 if the kernel does not say */
            uint64_t inode;
        } socket;
        struct {
            uint64_t sequence;
            uint32_t length;
        } message;
    };
};

typedef void urds_kernel_visitor(const struct urds_kernel_row *row, void *context);

/* Calls visit for each row of the table as it is now. It never loads a module: -EAFNOSUPPORT if
 * the kernel has no RDS, -ENOPROTOOPT if it lacks the table. */
int urds_kernel_visit(enum urds_kernel_table table, int with_ipv6, urds_kernel_visitor *visit,
                      void *context);

#ifdef __cplusplus
}
#endif

#endif
