/* The state and internal calls of the tcp transport. */
#pragma once

#include "rds/socket/listener.h"
#include "rds/transport/socket_link.h"
#include "rds/transport/tcp/buffer.h"
#include "rds/transport/tcp/wire.h"

struct tcp_link {
    struct link link;
    int socket;
    struct buffer *in, *out;
    struct cds_list_head ready; /* in the transport's list, or empty */
    struct cds_list_head node;  /* in its list of streaming links, or empty */
    bool should_read;           /* the socket has not been read in this round */
    bool blocked;               /* `out` waits for room in the socket */
    bool failed;                /* nothing more can be sent */

    struct watch control;
    struct pending_socket closing;
    /* This holds ours until it is sent, and then the peer's. */
    struct tcp_handshake handshake;
    uint32_t handshake_received;
    uint16_t port, peer_port;
    struct {
        uint32_t sent, resent, duplicated;
    } counted; /* the socket's counters when they were last read */
};

struct tcp {
    struct transport transport;
    struct cds_list_head ready;     /* links to read in this round */
    struct cds_list_head streaming; /* all established links */
    /* A single link that is polled without sleeping is taken out of `epoll`, and kept here. */
    struct tcp_link *unwatched;
    uint32_t direct_reads; /* since the transport was last armed */
    struct buffer_pool pool;
    int epoll;
    bool just_armed;

    struct loop *loop;
    struct watch wake;
    struct listener listener;
    uint64_t next_trim;
};

static inline struct tcp *tcp_of(struct transport *transport)
{
    return container_of(transport, struct tcp, transport);
}

static inline struct tcp_link *tcp_link_of(struct link *link)
{
    return container_of(link, struct tcp_link, link);
}

/* connect.c */
struct link *tcp_dial(struct transport *transport, struct peer *peer, const struct route *route,
                      const struct hello_bytes *hello);
bool tcp_host_is_silent(const struct link *link);
void tcp_take_request(struct listener *listener, int fd);
void tcp_accept(struct link *link, const struct hello_bytes *hello);
void tcp_reject(struct link *link, const struct hello_bytes *hello);

/* close.c */
void tcp_close(struct link *link);

/* statistics.c */
void tcp_count_packets(struct link *link, struct packet_counts *totals);

/* stream.c */
int tcp_start_streaming(struct tcp_link *link);
void tcp_stop_streaming(struct tcp_link *link);
/* Puts `unwatched` back into `epoll`. */
void tcp_watch_all(struct tcp *tcp);
/* Writes as much of `out` as it can, and frees the buffer if that was all of it. Returns 0 or
 * -errno. */
int tcp_write_out(struct tcp_link *link);
int tcp_send(struct link *link, const void *frame, uint32_t length);
int tcp_batch_add(struct link *link, const void *head, uint32_t head_length, const void *body,
                  uint32_t body_length);
void tcp_batch_send(struct link *link);
unsigned tcp_poll(struct transport *transport, struct frame *frames, unsigned max);
