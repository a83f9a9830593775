/* urds: Reliable Datagram Sockets in userspace.
 *
 * An endpoint is bound to an address and a port, and sends datagrams to any other with no connect
 * call. A call returns 0 or more on success, and -errno on failure. urds(7) describes the
 * guarantees and the rules for threads and fork. Section 3 of the manual quotes the comments in
 * these headers. */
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

#define URDS_VERSION "0.2.0"
#define URDS_MAX_MESSAGE (4U << 20)
#define URDS_PING_PORT 18636 /* Where rdsd listens. A message to port 0 goes there. */

/* Returns the version of the library that is loaded. URDS_VERSION is the version of the headers. */
const char *urds_version(void);

/* Returns a sentence with the cause and the remedy of this thread's last failure. -EAGAIN and
 * -EINTR do not count as failures, and leave it unchanged. */
const char *urds_last_error(void);

/* ---- Addresses ---- */

struct urds_addr {
    struct in6_addr ip; /* IPv4 is held as ::ffff:a.b.c.d */
    uint32_t scope_id;  /* the interface of a link-local IPv6 address, else 0 */
    uint16_t port;      /* host byte order */
    /* Set this to 0. A wildcard endpoint uses it to record which of its addresses a peer sent to,
     * so leave it unchanged in an address that was received. */
    uint16_t via;
};

#define URDS_ADDR_TEXT 72

/* Fills in addr from a numeric address or a host name. If a name has several addresses, the first
 * is used. */
int urds_addr_resolve(struct urds_addr *addr, const char *host, uint16_t port);
/* Fills in addr from an AF_INET or AF_INET6 socket address, with its port. */
int urds_addr_from_sockaddr(struct urds_addr *addr, const struct sockaddr *from);
/* Writes an AF_INET or AF_INET6 socket address, and returns its length. */
socklen_t urds_addr_to_sockaddr(const struct urds_addr *addr, struct sockaddr_storage *to);
/* Returns 1 for an IPv4 address, else 0. */
int urds_addr_is_ipv4(const struct urds_addr *addr);
/* Returns 1 if the address belongs to this host, in this network namespace, else 0. */
int urds_addr_is_local(const struct urds_addr *addr);
/* Finds the local address that the routing table picks for a destination. Its port is set to 0. */
int urds_addr_source_for(struct urds_addr *source, const struct urds_addr *destination);
/* Writes the IP address, such as "192.0.2.1" or "2001:db8::1", and returns text. */
const char *urds_addr_host(const struct urds_addr *addr, char text[URDS_ADDR_TEXT]);
/* Writes the address and port, such as "192.0.2.1:4000" or "[2001:db8::1]:4000", and returns
 * text. */
const char *urds_addr_text(const struct urds_addr *addr, char text[URDS_ADDR_TEXT]);

/* ---- Endpoints ---- */

struct urds_endpoint;

enum urds_transport {
    /* The transport that the environment variable RDS_TRANSPORT names. If that is not set, the
     * endpoint listens on every transport that its address has, and picks one for each peer by the
     * rules in urds(7). */
    URDS_TRANSPORT_AUTO,
    URDS_TRANSPORT_VERBS,
    URDS_TRANSPORT_SHM,
    URDS_TRANSPORT_TCP,
    /* The endpoint is an AF_RDS socket of this host's kernel, and its peers are other kernels and
     * gateways. A message to port 0 goes to the peer's kernel, which answers with an empty message.
     * Messages are at most 1 MiB, and send_buffer is shared by all destinations. No message is ever
     * reported undeliverable. A call that the kernel cannot support returns -EOPNOTSUPP. */
    URDS_TRANSPORT_KERNEL,
};

/* Returns the transport to open in order to reach one destination, which is kernel or auto. Between
 * two hosts with no RDMA it is kernel if rds_tcp is loaded. urds_open cannot make that choice
 * itself, because it does not know the destination. RDS_TRANSPORT overrides it. */
enum urds_transport urds_transport_for(const struct urds_addr *source,
                                       const struct urds_addr *destination);
/* Returns "auto", "verbs", "shm", "tcp" or "kernel". */
const char *urds_transport_name(enum urds_transport transport);
/* Returns the transport of that name, in any letter case, or -EINVAL. */
int urds_transport_parse(const char *name);

enum urds_wait_mode {
    /* A wait spins briefly and then sleeps. It spins less after spins that found nothing. */
    URDS_WAIT_AUTO,
    URDS_WAIT_SPIN,
    URDS_WAIT_SLEEP,
};

/* Messages to one peer that are already waiting, for credits or because of URDS_MORE, share a frame
 * if each has at most 1 KiB. No message ever waits for that. This flag packs longer ones too, and
 * packs over shm, which otherwise does not because it is faster without. */
#define URDS_OPEN_PACK 0x1U
/* Every message has a frame of its own, even with URDS_OPEN_PACK. */
#define URDS_OPEN_NO_PACK 0x4U
/* The endpoint's peers are kernel RDS sockets, which it reaches over verbs or tcp through a gateway
 * (see urds_gateway_open). It uses this host's gateway if one is running, and otherwise starts one
 * inside the process. Transport auto then means verbs for an RDMA address, and tcp for any other.
 * Messages are at most 1 MiB, and urds(7) lists how the guarantees are weaker. */
#define URDS_OPEN_KERNEL_PEERS 0x2U
/* Lock under 1 MiB on an RDMA device, so that eight endpoints fit the usual limit of 8 MiB. Fewer
 * frames can then be under way. */
#define URDS_OPEN_SMALL 0x8U

/* A frame is the unit that a link sends. It has a header of this many bytes. */
#define URDS_FRAME_HEADER 48U
#define URDS_MIN_FRAME_SIZE 8192U /* Every peer accepts frames of this size. */
/* A frame of this size holds a message of 64 KiB. */
#define URDS_MAX_FRAME_SIZE (65536U + URDS_FRAME_HEADER)

/* Zero the struct and set size. A field that is left 0 takes its default. */
struct urds_attr {
    uint32_t size; /* sizeof(struct urds_attr) */
    uint32_t flags;
    /* The address to bind. Port 0 picks a free port. The address :: serves every local address of
     * both families, including those that are added later, and 0.0.0.0 serves every IPv4 address.
     * Such a wildcard endpoint never opens a link itself. It can only reply, to an address exactly
     * as a receiving call returned it. */
    struct urds_addr local;
    /* If not NULL, a name such as "mlx5_0" or "mlx5_0:1". The open fails unless the address belongs
     * to that device and port. */
    const char *device;
    uint32_t transport; /* enum urds_transport */
    uint32_t wait_mode; /* enum urds_wait_mode */
    /* The type of service, 0 to 255, of the links that this endpoint opens. */
    uint32_t tos;
    /* How many unacknowledged bytes each destination may have. The default is 4 MiB. */
    uint32_t send_buffer;
    /* Senders are held back once this many bytes are unread. The default is 4 MiB. */
    uint32_t receive_buffer;
    /* How many receive buffers to lock for each RDMA device, from 16 to 16384. The default is as
     * many as fit in 3 MiB, or in up to 12 MiB on a port above 100 Gb/s. */
    uint32_t receive_frames;
    /* A peer that sends a longer message loses its link. The default is URDS_MAX_MESSAGE. */
    uint32_t max_message;
    uint32_t max_peers; /* The most peers at one time. The default is 4096. */
    /* The time between probes of a quiet link, which fails after 5 go unanswered. The default is
     * 1000. */
    uint32_t keepalive_ms;
    /* How long a peer may be unreachable before its messages are reported undeliverable. The
     * default is 60000. */
    uint32_t give_up_ms;
    /* Close a link that has carried no message for this long. The default is never. */
    uint32_t idle_close_ms;
    /* How long urds_close waits for acknowledgements. The default is 2000. */
    uint32_t linger_ms;
    uint64_t first_id; /* The id of the first message sent. The default is 1. */
    /* The size of each receive buffer, from URDS_MIN_FRAME_SIZE, the default, to
     * URDS_MAX_FRAME_SIZE. A port above 100 Gb/s may raise it to 8,256. A verbs link uses the
     * smaller of its two ends' sizes. A message that fits in one frame, after URDS_FRAME_HEADER,
     * takes one SEND and needs no reassembly. But larger buffers mean fewer of them in the same
     * memory, to be shared among the peers. */
    uint32_t frame_size;
    uint32_t reserved; /* 0 */
};

/* Creates an endpoint, binds it and listens. The link to a peer is opened (dialled) at the first
 * send to that peer. */
int urds_open(struct urds_endpoint **endpoint, const struct urds_attr *attr);
/* Waits up to linger_ms for acknowledgements, tells each peer that the endpoint is closing, which
 * may take another second, and frees the endpoint. Returns -ETIMEDOUT if some messages were still
 * unacknowledged; the endpoint is freed even then. Does nothing with NULL. */
int urds_close(struct urds_endpoint *endpoint);
/* Returns the bound address, with the port that was picked. */
const struct urds_addr *urds_local(const struct urds_endpoint *endpoint);
/* Returns 1 if the endpoint listens on that transport, else 0. Transport auto leaves out those that
 * the address does not have. The result is always 0 if the kernel or a gateway does the
 * listening. */
int urds_serves(struct urds_endpoint *endpoint, enum urds_transport transport);

enum urds_setting {
    URDS_SET_TOS, /* for the links that are opened from now on */
    URDS_SET_SEND_BUFFER,
    URDS_SET_RECEIVE_BUFFER,
};

/* Changes the attribute of that name on an open endpoint. A buffer's size must not be 0. With
 * kernel RDS at either end it returns -EOPNOTSUPP. */
int urds_set(struct urds_endpoint *endpoint, enum urds_setting setting, uint32_t value);
/* Prepares to pass the port to another endpoint without losing a message. It ends every link and
 * refuses new ones, and the peers keep what has not arrived until they reach the next endpoint. It
 * takes at most two seconds. Flush before it, and afterwards only receive what is left and close.
 * With kernel RDS at either end it returns -EOPNOTSUPP. */
int urds_retire(struct urds_endpoint *endpoint);

/* ---- Sending ---- */

/* More sends follow at once, so the library may hold this message back and post them together. It
 * is sent with the next message to that peer that lacks the flag, or when a receiving call next
 * finds no message, and in any case within about half a second. This is the only flag that a send
 * takes. */
#define URDS_MORE 0x1U

struct urds_message {
    struct urds_addr peer;
    void *data;
    /* When receiving, set this to the size of the buffer. The call replaces it with the length of
     * the message. */
    size_t length;
};

/* Copies the message to the send buffer and returns 0. If this destination's send buffer is full it
 * returns -EAGAIN, and you should wait for URDS_WRITABLE. An unreachable peer does not make this
 * call fail: an event reports that later. */
int urds_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
              size_t length, unsigned flags);
/* Sends the messages in order, and stops at the first that fails. Returns how many were accepted,
 * or the error if the very first one failed. */
int urds_send_batch(struct urds_endpoint *endpoint, const struct urds_message *messages,
                    unsigned count);
/* Sends without a copy: reserves room in the send buffer, for the caller to fill and then commit.
 * An endpoint has one reservation at a time. It is lost at the next reservation, and at a send or
 * cancel to the same peer. */
int urds_send_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                      void **data);
/* Sends the first length bytes of the reservation, as urds_send would. */
int urds_send_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags);
/* Returns the id of the message that was accepted last. Ids count up by one across all
 * destinations. */
uint64_t urds_last_id(const struct urds_endpoint *endpoint);

/* Waits until the peer (NULL: every peer) has acknowledged everything that was sent to it. That
 * means that the messages have arrived, not that they have been read. Returns 0, or -ETIMEDOUT.
 * Returns -EHOSTUNREACH if a message to the peer has become undeliverable and no earlier flush has
 * reported that. The endpoint tracks such losses for up to 4096 peers, or max_peers if that is
 * more. Past that limit, every flush returns -EHOSTUNREACH until you call urds_flush with NULL as
 * the peer. */
int urds_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns);
/* Discards the messages to a peer that have not begun to be sent. While the link is down, it also
 * discards those that are waiting to be sent again. Returns how many it discarded. */
int urds_cancel(struct urds_endpoint *endpoint, const struct urds_addr *peer);
/* Breaks the link to a peer (NULL: every link) as a fault would. The link then reconnects, and no
 * message is lost. Returns how many of the links were up. */
int urds_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer);

/* ---- Receiving ---- */

/* Copies the next message to data, which has room for that many bytes, and returns its length.
 * Returns -EAGAIN if there is none. If the message does not fit, it returns -EMSGSIZE and the
 * message stays queued. from may be NULL. */
ssize_t urds_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data, size_t room);
/* Receives up to count messages. Returns how many it received, or the error if it could not receive
 * the first. */
int urds_recv_batch(struct urds_endpoint *endpoint, struct urds_message *messages, unsigned count);
/* Receives without a copy: points data at the next message, which is 8-byte aligned, and returns
 * its length. The message stays valid until the next receiving call or urds_recv_release. Keeping
 * it for long can hold up the link that it came on. */
ssize_t urds_recv_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data);
/* Gives back the borrowed message, if there is one. */
int urds_recv_release(struct urds_endpoint *endpoint);

/* ---- Waiting ---- */

#define URDS_READABLE 0x1U /* A message is waiting. */
/* A destination for which a send returned -EAGAIN now has room. This is reported only once. */
#define URDS_WRITABLE 0x2U
#define URDS_EVENT 0x4U /* An event is waiting for urds_next_event. */

/* Waits until one of the wanted conditions holds, and returns those that do. Returns 0 at the
 * timeout; a negative timeout means no limit. Returns -EINTR if a signal arrives while it sleeps,
 * which includes being stopped and continued. The same applies to urds_flush. */
int urds_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns);
/* Makes the current or next urds_wait or urds_flush return -EINTR. It is safe to call from a signal
 * handler and from any thread. */
void urds_interrupt(struct urds_endpoint *endpoint);
/* Returns a descriptor for the program's own poll loop. It belongs to the endpoint, so do not read
 * or close it. */
int urds_fd(const struct urds_endpoint *endpoint);
/* Prepares to sleep on urds_fd, and returns the wanted conditions that already hold. If it returns
 * 0, sleep until urds_fd is readable. Call it before every sleep. The descriptor may become
 * readable although no wanted condition holds. */
int urds_arm(struct urds_endpoint *endpoint, unsigned wanted);

/* ---- Events ---- */

/* What a link runs over. A field that does not apply to the transport is 0 or empty. */
struct urds_path {
    uint32_t transport; /* enum urds_transport */
    uint32_t mtu;       /* in bytes: the link's MTU, or the port's if there is no link */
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
    URDS_REASON_NO_ANSWER,    /* the connection request timed out */
    URDS_REASON_REJECTED,     /* the peer refused, because of its version or a limit */
    URDS_REASON_PORT_DOWN,    /* the local port is down, or has lost the address */
    URDS_REASON_DEVICE_GONE,  /* the local device was removed */
    URDS_REASON_RESOURCES,    /* a local limit: queue pairs, locked memory, descriptors */
    URDS_REASON_TRANSFER,     /* a send or receive failed */
    URDS_REASON_DISCONNECTED, /* the peer dropped the link without closing it */
    URDS_REASON_SILENT,       /* connected, but probes went unanswered */
    URDS_REASON_PROTOCOL,     /* the peer sent a malformed frame */
    URDS_REASON_RESET,        /* urds_reset, here or at the peer */
    URDS_REASON_RESTARTED,    /* the peer is a new endpoint, or has given up on this one */
    URDS_REASON_CLOSED,       /* one end closed the link in an orderly way */
    URDS_REASON_KERNEL,       /* the link belongs to kernel RDS, which gives no reason */
};

enum urds_event_type {
    URDS_EVENT_LINK_UP = 1,
    /* A link ended, or attempts to connect are now failing for a different reason. The library
     * keeps trying to connect, unless the reason is URDS_REASON_CLOSED. */
    URDS_EVENT_LINK_DOWN,
    /* The library has given up on some messages. */
    URDS_EVENT_UNDELIVERABLE,
    /* Too many events were left unread, so some were dropped. */
    URDS_EVENT_OVERFLOW,
};

struct urds_event {
    uint32_t size; /* set by the caller: sizeof(struct urds_event) */
    uint16_t type; /* enum urds_event_type */
    /* enum urds_reason. For LINK_UP, this is why the link had gone down, if it had. */
    uint16_t reason;
    uint64_t time_ns; /* since 1970 */
    struct urds_addr local, peer;
    struct urds_path path;
    uint64_t outage_ns; /* For LINK_UP after a failure, how long the link was down. Otherwise 0. */
    /* An UNDELIVERABLE event covers every message to the peer with an id from first_id to last_id.
     * The first in_doubt of those may or may not have arrived. The remaining ones, which unsent
     * counts, did not arrive. In an OVERFLOW event, unsent is the number of events that were
     * dropped. */
    uint64_t first_id, last_id, in_doubt, unsent;
    /* For LINK_DOWN, 1 if a working link ended, and 0 if an attempt to connect failed. */
    uint32_t was_up;
    char detail[196]; /* what was observed, in words */
};

/* Fills in the oldest unread event and returns 0, or returns -EAGAIN if there is none. */
int urds_next_event(struct urds_endpoint *endpoint, struct urds_event *event);
/* Returns a few words, such as "no listener". */
const char *urds_reason_name(enum urds_reason reason);
/* Returns what to check or change, or an empty string if nothing is wrong. */
const char *urds_reason_remedy(enum urds_reason reason);
#define URDS_EVENT_TEXT 768
/* Writes one line with the peer, the path, the cause and the remedy, and returns text. */
const char *urds_event_text(const struct urds_event *event, char text[URDS_EVENT_TEXT]);

/* ---- Statistics ---- */

/* These count from when the endpoint was opened. New ones are added at the end. */
enum urds_counter {
    URDS_SEND_QUEUED,         /* messages accepted */
    URDS_SEND_BYTES,          /* their payload */
    URDS_RECV_QUEUED,         /* messages that arrived whole */
    URDS_RECV_BYTES,          /* their payload */
    URDS_CONN_RESET,          /* working links that failed */
    URDS_CONN_ESTABLISHED,    /* links that came up */
    URDS_CONN_DIAL_FAILED,    /* attempts to connect that failed */
    URDS_CONN_REFUSED,        /* connection requests that this endpoint refused */
    URDS_SEND_QUEUE_FULL,     /* sends that gave -EAGAIN */
    URDS_SEND_RETRANSMITTED,  /* messages sent again on a new link */
    URDS_SEND_UNDELIVERABLE,  /* messages given up on */
    URDS_SEND_CONTROL,        /* frames with no message: acknowledgements, credits, probes */
    URDS_RECV_CONTROL,        /* the same, received */
    URDS_RECV_DROP_OLD_SEQ,   /* duplicates that were dropped after a reconnection */
    URDS_RECV_DROP_MALFORMED, /* malformed frames, each of which ended a link */
    URDS_CONG_SEND_BLOCKED,   /* times a peer said that it is not reading */
    URDS_RECV_PING,           /* messages that arrived at the ping port */
    URDS_SEND_PONG,           /* messages sent from the ping port */
    URDS_COUNTERS
};

/* Returns the name that rds-info prints. Where kernel RDS has the same counter, the name is the
 * same. */
const char *urds_counter_name(enum urds_counter counter);
/* Fills in up to count values, indexed by enum urds_counter, and returns how many. */
int urds_counters(struct urds_endpoint *endpoint, uint64_t *values, unsigned count);

enum urds_link_state {
    URDS_LINK_DOWN, /* waiting to reconnect, or for the peer to do so */
    URDS_LINK_CONNECTING,
    URDS_LINK_UP,
    URDS_LINK_CONGESTED, /* up, but the peer's program is not reading */
    URDS_LINK_CLOSED,    /* closed by either end, or given up on */
};

/* Returns one word, such as "up". */
const char *urds_link_state_name(enum urds_link_state state);

/* The counts cover every link to the peer, across reconnections. They start again from 0 if the
 * endpoint forgets the peer, which it may do once there is no link and nothing to send. */
struct urds_link_info {
    uint32_t size;   /* set by the caller: sizeof(struct urds_link_info) */
    uint16_t state;  /* enum urds_link_state */
    uint16_t reason; /* enum urds_reason, of the last failure */
    struct urds_addr local, peer;
    struct urds_path path;
    uint64_t sent, sent_bytes, received, received_bytes;
    uint64_t queued, unacknowledged; /* messages not yet sent; sent and awaiting acknowledgement */
    uint64_t attempts, resets;       /* Attempts to connect, and working links that failed. */
    /* The time of the last attempt, connection and reset, since 1970, or 0 if there was none. */
    uint64_t attempt_ns, connected_ns, reset_ns;
    uint32_t send_credits, receive_credits;
    /* On tcp, the socket's own counts of packets with data while a link was up. They are 0 on
     * the other transports, and in a snapshot. packets_sent includes packets_resent.
     * packets_duplicated counts the resends that the peer reported it already had, so the packets
     * that were lost on the way to the peer are about packets_resent minus packets_duplicated. */
    uint64_t packets_sent, packets_resent, packets_duplicated;
};

/* Describes the link to a peer. If there is none, the state is URDS_LINK_CLOSED and the path is the
 * one that a new link would take. If no transport could reach the peer, the call fails as a send
 * would. */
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
