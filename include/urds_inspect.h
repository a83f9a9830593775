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
    uint32_t pid; /* 0 if the process is outside the caller's pid namespace */
    char command[16];
};

/* An open endpoint. */
struct urds_endpoint_view {
    struct urds_owner owner;
    struct urds_addr local;
    uint32_t transport, tos, send_buffer, receive_buffer;
    uint32_t congested; /* 1 if its program is not reading */
    uint32_t stopped;   /* 1 if its process is stopped, by a signal or a debugger */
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
    /* enum urds_reason, of the last reset. If there was none, of the last failed attempt to
     * connect. */
    uint16_t reason;
    uint64_t sent, sent_bytes, received, received_bytes, attempts, resets;
    uint64_t attempt_ns, connected_ns, reset_ns;
};

enum urds_history_kind {
    /* A first connection or an orderly close. It is kept only while the endpoint is open. */
    URDS_HISTORY_ROUTINE,
    URDS_HISTORY_FAILURE, /* a failure, or the recovery from one */
    /* The process was killed, or ended without urds_close. The event has only the local address,
     * and the time at which the endpoint last published its state. */
    URDS_HISTORY_KILLED,
};

struct urds_history_view {
    struct urds_owner owner;
    uint32_t kind;       /* enum urds_history_kind */
    uint32_t open_links; /* URDS_HISTORY_KILLED: how many links it had */
    struct urds_event event;
};

/* Reads everything that endpoints have published. It fails only if this process lacks memory or
 * descriptors, or cannot list the state directory. */
int urds_snapshot_take(struct urds_snapshot **snapshot);
/* Frees the snapshot and its items. Does nothing with NULL. */
void urds_snapshot_free(struct urds_snapshot *snapshot);

/* Returns the sum of the counter over all endpoints, past and present. */
uint64_t urds_snapshot_counter(const struct urds_snapshot *snapshot, enum urds_counter counter);

/* Open endpoints, in order of address. */
const struct urds_endpoint_view *urds_snapshot_endpoint(const struct urds_snapshot *snapshot,
                                                        size_t index);
/* The links of open endpoints, in order of local address, remote address, its scope, and ToS. */
const struct urds_link_view *urds_snapshot_link(const struct urds_snapshot *snapshot, size_t index);
/* Address pairs, in the same order as links. */
const struct urds_pair_view *urds_snapshot_pair(const struct urds_snapshot *snapshot, size_t index);
/* Queued messages, in order of local, then remote, address. */
const struct urds_queued_message *urds_snapshot_message(const struct urds_snapshot *snapshot,
                                                        size_t index);
/* Events of endpoints past and present, in order of time. */
const struct urds_history_view *urds_snapshot_history(const struct urds_snapshot *snapshot,
                                                      size_t index);
/* A sentence, with the cause, for each user or directory whose state could not all be read. */
const char *urds_snapshot_warning(const struct urds_snapshot *snapshot, size_t index);

/* ---- Notes, which programs keep beside the state of their endpoints ---- */

#define URDS_NOTE_MAX (1U << 20)

/* Replaces this user's note of that name, so that a reader sees all of the old or all of the new. A
 * length of 0 removes it. A name has up to 32 small letters, digits and hyphens, and a note up to
 * URDS_NOTE_MAX bytes. Only one thread of a process may write a note at a time. */
int urds_note_write(const char *name, const void *data, size_t length);

typedef void urds_note_visitor(const void *data, size_t length, uint32_t uid, void *context);

/* Calls visit for each user's note of that name. The data lasts until visit returns. Any user can
 * write a note, so do not trust it. */
int urds_note_visit(const char *name, urds_note_visitor *visit, void *context);

/* ---- The tables of kernel RDS, which list the endpoints of the kernel transport ---- */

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

/* An RDMA connection. Its GIDs are 0 while it is down. The fields after cache_allocs exist only in
 * Oracle's kernels: has_rings, has_traffic and has_vectors say which of them were filled in. */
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
    uint8_t flags;   /* 1 sending, 2 connecting, 4 connected, 8 error */
    uint8_t has_tos; /* 0 in a mainline kernel's IPv6 table, which has no ToS */
    /* These two are set for a connection, and the fields after them for a path. */
    uint64_t next_send, next_receive;
    uint64_t attempt_s, connected_s, reset_s;
    uint32_t index, attempts, reason; /* reason is the kernel's own code for the last reset */
};

/* One row of a table. A field that the table or the kernel does not have is 0. */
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

/* Calls visit for each row of the table as it is now. It never loads a module. It returns
 * -EAFNOSUPPORT if the kernel has no RDS, and -ENOPROTOOPT if the kernel lacks that table. */
int urds_kernel_visit(enum urds_kernel_table table, int with_ipv6, urds_kernel_visitor *visit,
                      void *context);

#ifdef __cplusplus
}
#endif

#endif
