/* urds: Reliable Datagram Sockets in userspace.
 *
 * An endpoint is bound to an address and a port, and sends datagrams to any other with no connect
 * call. Results are zero or more; failures are -errno. urds(7) has the model, its promise, and the
 * rules for threads and fork. Section 3 of the manual quotes the comments in these headers. */
#ifndef URDS_H
#define URDS_H

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define URDS_VERSION "0.1.0"
#define URDS_MAX_MESSAGE (4U << 20)
#define URDS_PING_PORT 18636 /* where rdsd listens; a message to port 0 goes there */

/* The version of the library that is loaded. URDS_VERSION is that of the headers. */
const char *urds_version(void);

/* The cause and remedy of this thread's last failure, other than -EAGAIN and -EINTR. */
const char *urds_last_error(void);

/* ---- Addresses ---- */

struct urds_addr {
    struct in6_addr ip; /* IPv4 is held as ::ffff:a.b.c.d */
    uint32_t scope_id;  /* the interface of a link-local IPv6 address, else 0 */
    uint16_t port;      /* host byte order */
    uint16_t via;       /* 0; a wildcard endpoint notes here which of its addresses was used */
};

#define URDS_ADDR_TEXT 72

/* Takes a numeric address or a host name; the first result wins. */
int urds_addr_resolve(struct urds_addr *addr, const char *host, uint16_t port);
/* Takes an AF_INET or AF_INET6 address, with its port. */
int urds_addr_from_sockaddr(struct urds_addr *addr, const struct sockaddr *from);
/* Writes an AF_INET or AF_INET6 address, and returns its length. */
socklen_t urds_addr_to_sockaddr(const struct urds_addr *addr, struct sockaddr_storage *to);
/* 1 for an IPv4 address, else 0. */
int urds_addr_is_ipv4(const struct urds_addr *addr);
/* Whether the address belongs to this host, in this network namespace. */
int urds_addr_is_local(const struct urds_addr *addr);
/* The local address, with port 0, that the routing table picks for a destination. */
int urds_addr_source_for(struct urds_addr *source, const struct urds_addr *destination);
/* "192.0.2.1" or "2001:db8::1". Returns text. */
const char *urds_addr_host(const struct urds_addr *addr, char text[URDS_ADDR_TEXT]);
/* "192.0.2.1:4000" or "[2001:db8::1]:4000". Returns text. */
const char *urds_addr_text(const struct urds_addr *addr, char text[URDS_ADDR_TEXT]);

/* ---- Endpoints ---- */

struct urds_endpoint;

enum urds_transport {
    /* Listens on every transport that the address has, and dials by the rules in urds(7). */
    URDS_TRANSPORT_AUTO,
    URDS_TRANSPORT_VERBS,
    URDS_TRANSPORT_SHM,
    URDS_TRANSPORT_TCP,
    /* An AF_RDS socket, whose peers are kernels and gateways. Port 0 is the peer's kernel, which
     * answers with an empty message. Messages are at most 1 MiB, send_buffer is shared by all
     * destinations, and the promise is the kernel's: nothing is ever reported undeliverable. What
     * the kernel cannot do gives -EOPNOTSUPP. */
    URDS_TRANSPORT_KERNEL,
};

/* The transport to open, in place of auto, to reach one destination: kernel or auto. Between two
 * hosts with no RDMA it is kernel where rds_tcp is loaded, which urds_open cannot know. */
enum urds_transport urds_transport_for(const struct urds_addr *source,
                                       const struct urds_addr *destination);
/* "auto", "verbs", "shm", "tcp" or "kernel". */
const char *urds_transport_name(enum urds_transport transport);
/* The transport of that name, in any letter case, or -EINVAL. */
int urds_transport_parse(const char *name);

enum urds_wait_mode {
    URDS_WAIT_AUTO, /* spins for as long as spinning has lately paid off, then sleeps */
    URDS_WAIT_SPIN,
    URDS_WAIT_SLEEP,
};

#define URDS_OPEN_PACK 0x1U /* put several waiting messages in one frame */
/* Its peers are kernel RDS sockets, which it reaches over verbs or tcp through a gateway (see
 * urds_gateway_open): this host's if one runs, else one of the process's own. auto means verbs for
 * an RDMA address, else tcp. Messages are at most 1 MiB, and the promise is the kernel's weaker
 * one.
 */
#define URDS_OPEN_KERNEL_PEERS 0x2U

#define URDS_FRAME_HEADER 48U     /* the bytes of a frame that are not its message */
#define URDS_MIN_FRAME_SIZE 8192U /* what every peer takes */
#define URDS_MAX_FRAME_SIZE (65536U + URDS_FRAME_HEADER) /* holds a message of 64 KiB */

/* Zero the struct and set size: a field left 0 takes its default. */
struct urds_attr {
    uint32_t size; /* sizeof(struct urds_attr) */
    uint32_t flags;
    /* Port 0 picks a free one. The address :: serves every local address of both families, as
     * they come and go. Such a wildcard endpoint only answers: it sends to addresses that it
     * received from, exactly as they were given to it, and never dials. */
    struct urds_addr local;
    const char *device;      /* "mlx5_0" or "mlx5_0:1": the address must belong to it */
    uint32_t transport;      /* enum urds_transport */
    uint32_t wait_mode;      /* enum urds_wait_mode */
    uint32_t tos;            /* 0 to 255, for links that this endpoint dials */
    uint32_t send_buffer;    /* unacknowledged bytes per destination; default 4 MiB */
    uint32_t receive_buffer; /* unread bytes past which senders are held back; default 4 MiB */
    uint32_t receive_frames; /* locked buffers per RDMA device, 16 to 16384; default 3 MiB worth */
    uint32_t max_message;    /* a peer that sends more is dropped; default URDS_MAX_MESSAGE */
    uint32_t max_peers;      /* default 4096 */
    uint32_t keepalive_ms;   /* between probes of a quiet link, which may miss 5; default 1000 */
    uint32_t give_up_ms;     /* how long a peer may be unreachable; default 60000 */
    uint32_t idle_close_ms;  /* close links that carry no message for this long; default never */
    uint32_t linger_ms;      /* how long urds_close waits for acknowledgements; default 2000 */
    uint64_t first_id;       /* the id of the first message sent; default 1 */
    /* The size of those buffers, from URDS_MIN_FRAME_SIZE, the default, to URDS_MAX_FRAME_SIZE. A
     * verbs link uses the smaller of its two ends' sizes. A message that fits, with
     * URDS_FRAME_HEADER, is one send and needs no reassembly; but fewer buffers serve fewer peers.
     */
    uint32_t frame_size;
    uint32_t reserved; /* 0 */
};

/* Binds an endpoint and listens. It dials a peer at the first send to it. */
int urds_open(struct urds_endpoint **endpoint, const struct urds_attr *attr);
/* Waits up to linger_ms for acknowledgements, says goodbye to each peer, which may take another
 * second, and frees the endpoint. Returns -ETIMEDOUT if some messages were still unacknowledged. */
int urds_close(struct urds_endpoint *endpoint);
/* The bound address, with the port that was picked. */
const struct urds_addr *urds_local(const struct urds_endpoint *endpoint);
/* 1 if the endpoint listens on that transport, else 0: auto leaves out those that the address does
 * not have. Always 0 where a kernel or a gateway does the listening. */
int urds_serves(struct urds_endpoint *endpoint, enum urds_transport transport);

/* ---- Sending ---- */

/* More sends follow at once, so this one may wait and share their doorbell. It leaves with the
 * next send to that peer without the flag, or when the endpoint next finds no message to
 * receive. Failing both, it leaves within about half a second. It is the only flag of a send. */
#define URDS_MORE 0x1U

struct urds_message {
    struct urds_addr peer;
    void *data;
    size_t length; /* when receiving: the room in data going in, the message's length coming out */
};

/* Copies the message and returns 0. -EAGAIN: this destination's send buffer is full; wait for
 * URDS_WRITABLE. An unreachable peer is not an error here: it is reported by an event. */
int urds_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
              size_t length, unsigned flags);
/* Returns how many were accepted, from the start, or the first message's error. */
int urds_send_batch(struct urds_endpoint *endpoint, const struct urds_message *messages,
                    unsigned count);
/* Zero-copy send: reserves room in the send buffer, for the caller to fill and then commit.
 * Another reservation, or a send or cancel to the same peer, abandons the reservation. */
int urds_send_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                      void **data);
/* Sends the first length bytes of the reservation, as urds_send would. */
int urds_send_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags);
/* The id of the message accepted last. Ids count up by one across all destinations. */
uint64_t urds_last_id(const struct urds_endpoint *endpoint);

/* Waits until the peer (NULL: every peer) has acknowledged all that was sent, which means that it
 * arrived, not that it was read. -ETIMEDOUT, or -EHOSTUNREACH if any such message has been
 * reported undeliverable since the last flush that said so. An endpoint remembers that of 4096
 * peers, or max_peers if more; past that, every flush fails so until one names no peer. */
int urds_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns);
/* Discards the messages to a peer that have not begun to leave, and while its link is down also
 * those that await replay. Returns how many. */
int urds_cancel(struct urds_endpoint *endpoint, const struct urds_addr *peer);
/* Breaks the link to a peer (NULL: every link) as a fault would. It reconnects and loses nothing.
 * Returns how many links were up. */
int urds_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer);

/* ---- Receiving ---- */

/* Returns the length of the next message, or -EAGAIN. With -EMSGSIZE the message stays queued.
 * from may be NULL. */
ssize_t urds_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data, size_t room);
/* Returns how many messages were filled in, or the first one's error. */
int urds_recv_batch(struct urds_endpoint *endpoint, struct urds_message *messages, unsigned count);
/* Zero-copy receive: lends the next message where it lies, 8-byte aligned, until the next
 * receiving call or urds_recv_release. A loan can hold up the link that it came on. */
ssize_t urds_recv_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data);
/* Ends the loan, if there is one. */
int urds_recv_release(struct urds_endpoint *endpoint);

/* ---- Waiting ---- */

#define URDS_READABLE 0x1U /* a message is waiting */
#define URDS_WRITABLE 0x2U /* a destination that gave -EAGAIN has room; reported once */
#define URDS_EVENT 0x4U    /* urds_next_event has something */

/* Returns the wanted conditions that hold, 0 at the timeout (negative: none), or -EINTR.
 * A signal that finds it asleep gives -EINTR, and so can SIGSTOP and SIGCONT, which have no
 * handler. The same holds for urds_flush. */
int urds_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns);
/* Makes the current or next urds_wait or urds_flush return -EINTR. Safe in a signal handler and
 * from any thread. */
void urds_interrupt(struct urds_endpoint *endpoint);
/* A descriptor for a program's own poll loop. It stays the endpoint's: do not read or close it. */
int urds_fd(const struct urds_endpoint *endpoint);
/* Returns the wanted conditions that hold. If that is 0, sleep until urds_fd is readable. Arm
 * before every sleep. A wake-up may find nothing. */
int urds_arm(struct urds_endpoint *endpoint, unsigned wanted);

/* ---- Events ---- */

/* What a link runs over. What a transport does not have is 0 or empty. */
struct urds_path {
    uint32_t transport; /* enum urds_transport */
    uint32_t mtu;       /* in bytes; of the link if there is one, else of the port */
    char device[64];
    struct in6_addr gid, peer_gid;
    uint32_t qp_number, peer_qp_number;
    uint16_t tcp_port, peer_tcp_port;
    uint8_t port, tos, service_level, reserved;
};

enum urds_reason {
    URDS_REASON_NONE,
    URDS_REASON_NO_ROUTE,     /* no route, or no such host on the fabric */
    URDS_REASON_NO_LISTENER,  /* the host answered, and nothing listens on the port */
    URDS_REASON_NO_ANSWER,    /* the dial met silence */
    URDS_REASON_REJECTED,     /* the listener refused: another version, or one of its limits */
    URDS_REASON_PORT_DOWN,    /* the local port is down, or has lost the address */
    URDS_REASON_DEVICE_GONE,  /* the local device was removed */
    URDS_REASON_RESOURCES,    /* a local limit: queue pairs, locked memory, descriptors */
    URDS_REASON_TRANSFER,     /* a send or receive failed */
    URDS_REASON_DISCONNECTED, /* the peer dropped the link without a goodbye */
    URDS_REASON_SILENT,       /* connected, but probes went unanswered */
    URDS_REASON_PROTOCOL,     /* the peer sent a malformed frame */
    URDS_REASON_RESET,        /* urds_reset, here or at the peer */
    URDS_REASON_RESTARTED,    /* the peer is a new endpoint, or has given up on this one */
    URDS_REASON_CLOSED,       /* an orderly goodbye */
    URDS_REASON_KERNEL,       /* the link is kernel RDS's, which gives no reason */
};

enum urds_event_type {
    URDS_EVENT_LINK_UP = 1,
    /* A link ended, or dials fail for a new reason. The library redials unless it was closed. */
    URDS_EVENT_LINK_DOWN,
    /* The library no longer tries to deliver some messages. */
    URDS_EVENT_UNDELIVERABLE,
    /* Events went unread for so long that the oldest were dropped. */
    URDS_EVENT_OVERFLOW,
};

struct urds_event {
    uint32_t size;    /* set by the caller: sizeof(struct urds_event) */
    uint16_t type;    /* enum urds_event_type */
    uint16_t reason;  /* enum urds_reason; for LINK_UP, what had ended the link before, if any */
    uint64_t time_ns; /* since 1970 */
    struct urds_addr local, peer;
    struct urds_path path;
    uint64_t outage_ns; /* LINK_UP after a failure: how long the link was down. Else 0 */
    /* UNDELIVERABLE: every message to the peer with an id from first_id to last_id. The first
     * in_doubt of them may or may not have arrived; the other unsent did not. OVERFLOW: unsent
     * counts the dropped events. */
    uint64_t first_id, last_id, in_doubt, unsent;
    uint32_t was_up;  /* LINK_DOWN: 1 if a working link ended, 0 if a dial failed */
    char detail[196]; /* what was observed, in words */
};

/* Returns 0 and the oldest unread event, or -EAGAIN. */
int urds_next_event(struct urds_endpoint *endpoint, struct urds_event *event);
/* A few words, such as "no listener". */
const char *urds_reason_name(enum urds_reason reason);
/* What to check or change; empty if nothing is wrong. */
const char *urds_reason_remedy(enum urds_reason reason);
#define URDS_EVENT_TEXT 768
/* One line with the peer, the path, the cause and the remedy. Returns text. */
const char *urds_event_text(const struct urds_event *event, char text[URDS_EVENT_TEXT]);

/* ---- Statistics ---- */

/* Counters of an endpoint's whole life. New ones are added at the end. */
enum urds_counter {
    URDS_SEND_QUEUED,         /* messages accepted */
    URDS_SEND_BYTES,          /* their payload */
    URDS_RECV_QUEUED,         /* messages that arrived whole */
    URDS_RECV_BYTES,          /* their payload */
    URDS_CONN_RESET,          /* working links that ended without a goodbye */
    URDS_CONN_ESTABLISHED,    /* links that came up */
    URDS_CONN_DIAL_FAILED,    /* dials that failed */
    URDS_CONN_REFUSED,        /* dials that this endpoint refused */
    URDS_SEND_QUEUE_FULL,     /* sends that gave -EAGAIN */
    URDS_SEND_RETRANSMITTED,  /* messages replayed on a new link */
    URDS_SEND_UNDELIVERABLE,  /* messages given up on */
    URDS_SEND_CONTROL,        /* frames with no message: acknowledgements, credits, probes */
    URDS_RECV_CONTROL,        /* the same, received */
    URDS_RECV_DROP_OLD_SEQ,   /* duplicates filtered after a replay */
    URDS_RECV_DROP_MALFORMED, /* frames that cost the peer its link */
    URDS_CONG_SEND_BLOCKED,   /* times a peer said that it is not reading */
    URDS_RECV_PING,           /* messages that arrived at the ping port */
    URDS_SEND_PONG,           /* messages sent from the ping port */
    URDS_COUNTERS
};

/* The name that rds-info prints, which is the kernel's where the meaning is the same. */
const char *urds_counter_name(enum urds_counter counter);
/* Fills in up to count values, indexed by enum urds_counter, and returns how many. */
int urds_counters(struct urds_endpoint *endpoint, uint64_t *values, unsigned count);

enum urds_link_state {
    URDS_LINK_DOWN, /* waiting to redial, or for the peer to */
    URDS_LINK_CONNECTING,
    URDS_LINK_UP,
    URDS_LINK_CONGESTED, /* up, and the peer's program is not reading */
    URDS_LINK_CLOSED,    /* ended by a goodbye, or given up */
};

/* One word, such as "up". */
const char *urds_link_state_name(enum urds_link_state state);

/* Counts cover all the links that there have been to one peer since it was last forgotten. */
struct urds_link_info {
    uint32_t size;   /* set by the caller: sizeof(struct urds_link_info) */
    uint16_t state;  /* enum urds_link_state */
    uint16_t reason; /* enum urds_reason, of the last failure */
    struct urds_addr local, peer;
    struct urds_path path;
    uint64_t sent, sent_bytes, received, received_bytes;
    uint64_t queued, unacknowledged; /* messages not yet sent; sent and awaiting acknowledgement */
    uint64_t attempts, resets;       /* dials; working links that ended without a goodbye */
    uint64_t attempt_ns, connected_ns, reset_ns; /* the last of each, since 1970; 0 if never */
    uint32_t send_credits, receive_credits;
    /* On tcp, the socket's own counts of packets with data while a link was up. They are 0 on
     * the other transports, and in a snapshot. packets_sent includes packets_resent.
     * packets_duplicated counts the resends that the peer reported it already had, so the packets
     * that were lost on the way to the peer are about packets_resent minus packets_duplicated. */
    uint64_t packets_sent, packets_resent, packets_duplicated;
};

/* The link to a peer. Where there is none, the state is URDS_LINK_CLOSED and the path is the one
 * that a dial would take; if no transport could take it, the call fails as a send would. */
int urds_link(struct urds_endpoint *endpoint, const struct urds_addr *peer,
              struct urds_link_info *info);
/* Returns how many more verbs links the endpoint could open if the process could lock locked_limit
 * bytes in all (UINT64_MAX: no limit). The size of a link is measured on the endpoint's device. The
 * result is also limited by max_peers and by the device's number of queue pairs. */
int urds_link_capacity(struct urds_endpoint *endpoint, uint64_t locked_limit);

enum urds_queue {
    URDS_QUEUE_RECEIVE,
    URDS_QUEUE_SEND,
    URDS_QUEUE_RETRANSMIT,
};

/* A message in one of an endpoint's queues, as published for rds-info. */
struct urds_queued_message {
    struct urds_addr local, peer;
    uint64_t sequence;
    uint32_t length;
    uint8_t queue; /* enum urds_queue */
    uint8_t tos;
    uint16_t reserved;
};

#ifdef __cplusplus
}
#endif

#include "urds_inspect.h"
#include "urds_remote.h"

#endif
