/* What the files of the tcp transport share. */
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
    struct tcp_greeting greeting; /* ours until it is sent, then the peer's */
    uint32_t greeting_received;
    uint16_t port, peer_port;
    struct {
        uint32_t sent, resent, duplicated;
    } counted; /* the socket's counters when they were last read */
};

struct tcp {
    struct transport transport;
    struct cds_list_head ready;     /* links to serve in this round */
    struct cds_list_head streaming; /* links in `epoll`, and `unwatched` */
    struct tcp_link *unwatched;     /* the only link, while it is read without a sleep */
    uint32_t direct_reads;          /* since the last arming */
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
void tcp_greet(struct listener *listener, int fd);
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
/* Writes what it can of `out`, and gives the buffer back if that was all. 0, or -errno. */
int tcp_write_out(struct tcp_link *link);
int tcp_send(struct link *link, const void *frame, uint32_t length);
int tcp_stage(struct link *link, const void *head, uint32_t head_length, const void *body,
              uint32_t body_length);
void tcp_push(struct link *link);
unsigned tcp_poll(struct transport *transport, struct frame *frames, unsigned max);
