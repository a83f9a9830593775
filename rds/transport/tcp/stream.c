/* The tcp fast path: records into and out of sockets. */
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/epoll.h>

#include "rds/transport/tcp/link.h"

#define EVENTS_PER_ROUND 64
/* Removing the socket and adding it again costs two system calls, so it is done only after many
 * reads. */
#define READS_BEFORE_UNWATCH 1000U

static int watch_socket(struct tcp_link *link, int operation)
{
    struct epoll_event event = {.events = EPOLLIN | (link->blocked ? EPOLLOUT : 0U),
                                .data.ptr = link};
    int epoll = tcp_of(link->link.transport)->epoll;
    return epoll_ctl(epoll, operation, link->socket, &event) < 0 ? -errno : 0;
}

static COLD void fail(struct tcp_link *link, const char *action, int error)
{
    link->failed = true;
    if (error == ETIMEDOUT)
        link_failed(&link->link, URDS_REASON_SILENT, "TCP gave up retransmitting");
    else
        socket_link_failed(&link->link, action, error);
}

/* Each packet on a watched socket wakes two nested epolls, inside the sender's system call or the
 * interrupt handler. That is wasted while we keep polling our only link, so we stop watching it. */
static void note_direct_read(struct tcp *tcp, struct tcp_link *link)
{
    if (!tcp->unwatched && ++tcp->direct_reads >= READS_BEFORE_UNWATCH &&
        watch_socket(link, EPOLL_CTL_DEL) == 0)
        tcp->unwatched = link;
}

void tcp_watch_all(struct tcp *tcp)
{
    struct tcp_link *link = tcp->unwatched;
    tcp->direct_reads = 0;
    tcp->unwatched = NULL;
    int result = link ? watch_socket(link, EPOLL_CTL_ADD) : 0;
    if (unlikely(result < 0)) {
        fail(link, "watching the socket", -result);
        tcp_stop_streaming(link);
    }
}

int tcp_start_streaming(struct tcp_link *link)
{
    tcp_watch_all(tcp_of(link->link.transport));
    int result = watch_socket(link, EPOLL_CTL_ADD);
    if (result == 0)
        cds_list_add(&link->node, &tcp_of(link->link.transport)->streaming);
    return result;
}

void tcp_stop_streaming(struct tcp_link *link)
{
    struct tcp *tcp = tcp_of(link->link.transport);
    if (tcp->unwatched == link)
        tcp->unwatched = NULL;
    else if (!cds_list_empty(&link->node))
        watch_socket(link, EPOLL_CTL_DEL);
    cds_list_del_init(&link->node);
    cds_list_del_init(&link->ready);
}

static void join_round(struct tcp *tcp, struct tcp_link *link)
{
    if (cds_list_empty(&link->node))
        return;
    link->should_read = true;
    if (cds_list_empty(&link->ready))
        cds_list_add_tail(&link->ready, &tcp->ready);
}

/* ---- Sending ---- */

int tcp_write_out(struct tcp_link *link)
{
    struct buffer *out = link->out;
    if (!out)
        return 0;
    ssize_t sent = send(link->socket, out->bytes + out->start, out->end - out->start,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0)
        return -errno;
    out->start += (uint32_t)sent;
    if (out->start < out->end)
        return -EAGAIN;
    buffer_give(&tcp_of(link->link.transport)->pool, out);
    link->out = NULL;
    return 0;
}

static void flush(struct tcp_link *link)
{
    int result = link->failed ? 0 : tcp_write_out(link);
    if (unlikely(result < 0 && result != -EAGAIN)) {
        /* The peer may have said goodbye before it closed, so the socket is still read. */
        fail(link, "send", -result);
        join_round(tcp_of(link->link.transport), link);
    }
    if (unlikely(link->blocked != (result == -EAGAIN))) {
        tcp_watch_all(tcp_of(link->link.transport));
        link->blocked = !link->blocked;
        watch_socket(link, EPOLL_CTL_MOD);
    }
}

void tcp_batch_send(struct link *base)
{
    struct tcp_link *link = tcp_link_of(base);
    if (!link->blocked)
        flush(link);
}

/* Returns where a record of this size goes, or NULL. */
static uint8_t *reserve(struct tcp_link *link, uint32_t size)
{
    if (link->out && link->out->end + size > BUFFER_ROOM) {
        tcp_batch_send(&link->link);
        if (link->out)
            return NULL;
    }
    if (!link->out) {
        link->out = buffer_take(&tcp_of(link->link.transport)->pool);
        if (!link->out) {
            fail(link, "allocating a send buffer", ENOMEM);
            return NULL;
        }
    }
    link->out->end += size;
    return link->out->bytes + link->out->end - size;
}

int tcp_batch_add(struct link *base, const void *head, uint32_t head_length, const void *body,
                  uint32_t body_length)
{
    struct tcp_link *link = tcp_link_of(base);
    uint32_t length = head_length + body_length, size = tcp_record_size(length);
    uint8_t *record = link->failed ? NULL : reserve(link, size);
    if (!record)
        return -EAGAIN;
    uint64_t prefix = htobe64(length);
    memcpy(record, &prefix, TCP_PREFIX);
    /* Otherwise the padding would carry bytes of another link. */
    memset(record + size - 8, 0, 8);
    memcpy(record + TCP_PREFIX, head, head_length);
    if (body_length)
        memcpy(record + TCP_PREFIX + head_length, body, body_length);
    return 0;
}

int tcp_send(struct link *link, const void *frame, uint32_t length)
{
    int result = tcp_batch_add(link, frame, length, NULL, 0);
    tcp_batch_send(link);
    return result;
}

/* ---- Receiving ---- */

/* Hands out the whole records in the link's buffer. A frame's tag is its offset there. */
static unsigned parse(struct tcp *tcp, struct tcp_link *link, struct frame *frames, unsigned max)
{
    struct buffer *in = link->in;
    unsigned count = 0;
    while (count < max && in->end - in->start >= TCP_PREFIX) {
        uint64_t length;
        memcpy(&length, in->bytes + in->start, TCP_PREFIX);
        length = be64toh(length);
        if (unlikely(length < FRAME_MIN || length > FRAME_MAX)) {
            link->failed = true;
            link_failed(&link->link, URDS_REASON_PROTOCOL,
                        "the peer announced a frame of %llu bytes", (unsigned long long)length);
            tcp_stop_streaming(link);
            break;
        }
        uint32_t size = tcp_record_size((uint32_t)length), offset = in->start + TCP_PREFIX;
        if (in->end - in->start < size)
            break;
        frames[count++] = (struct frame){in->bytes + offset, &link->link, (uint32_t)length, offset};
        in->start += size;
    }
    if (in->start == in->end) {
        buffer_lend(&tcp->pool, in);
        link->in = NULL;
    }
    return count;
}

/* Puts an incomplete record at the front of a buffer. It is moved to a fresh buffer, because frames
 * that the engine holds may lie before it. */
static bool prepare_to_read(struct tcp *tcp, struct tcp_link *link)
{
    struct buffer *old = link->in;
    if (old && old->start == 0)
        return true;
    struct buffer *fresh = buffer_take(&tcp->pool);
    if (!fresh)
        return false;
    if (old) {
        fresh->end = old->end - old->start;
        memcpy(fresh->bytes, old->bytes + old->start, fresh->end);
        buffer_lend(&tcp->pool, old);
    }
    link->in = fresh;
    return true;
}

static COLD void end_stream(struct tcp_link *link, int error)
{
    link->failed = true;
    if (error)
        fail(link, "receive", error);
    else
        link_failed(&link->link, URDS_REASON_DISCONNECTED, "the peer closed the connection");
    tcp_stop_streaming(link);
}

/* Call this only when the buffer holds no whole record. */
static void read_socket(struct tcp *tcp, struct tcp_link *link)
{
    link->should_read = false;
    if (!prepare_to_read(tcp, link)) {
        end_stream(link, ENOMEM);
        return;
    }
    struct buffer *in = link->in;
    ssize_t length = recv(link->socket, in->bytes + in->end, BUFFER_ROOM - in->end, MSG_DONTWAIT);
    if (length > 0)
        in->end += (uint32_t)length;
    else if (length == 0 || errno != EAGAIN)
        end_stream(link, length == 0 ? 0 : errno);
}

/* A link stays in the round until it has handed out all that one read brought. */
static unsigned serve_round(struct tcp *tcp, struct frame *frames, unsigned max)
{
    unsigned count = 0;
    while (count < max && !cds_list_empty(&tcp->ready)) {
        struct tcp_link *link = cds_list_first_entry(&tcp->ready, struct tcp_link, ready);
        cds_list_del(&link->ready);
        cds_list_add_tail(&link->ready, &tcp->ready);
        if (link->in)
            count += parse(tcp, link, frames + count, max - count);
        if (count < max && link->should_read && !cds_list_empty(&link->ready)) {
            read_socket(tcp, link);
            if (link->in)
                count += parse(tcp, link, frames + count, max - count);
        }
        if (count < max)
            cds_list_del_init(&link->ready);
    }
    return count;
}

static void start_round(struct tcp *tcp)
{
    if (cds_list_empty(&tcp->streaming))
        return;
    /* With one link, reading its socket is one system call, where asking epoll first would be
     * two. */
    struct tcp_link *first = cds_list_first_entry(&tcp->streaming, struct tcp_link, node);
    if (first->node.next == &tcp->streaming && !first->blocked) {
        note_direct_read(tcp, first);
        join_round(tcp, first);
        return;
    }
    struct epoll_event events[EVENTS_PER_ROUND];
    int count = epoll_wait(tcp->epoll, events, EVENTS_PER_ROUND, 0);
    for (int i = 0; i < count; i++) {
        if (events[i].events & EPOLLOUT)
            flush(events[i].data.ptr);
        if (events[i].events & ~(uint32_t)EPOLLOUT)
            join_round(tcp, events[i].data.ptr);
    }
}

unsigned tcp_poll(struct transport *transport, struct frame *frames, unsigned max)
{
    struct tcp *tcp = tcp_of(transport);
    buffer_pool_recall(&tcp->pool);
    /* Our epoll descriptor is readable while any socket is, so the poll before a sleep need not ask
     * the kernel. */
    bool ask_kernel = !tcp->just_armed;
    tcp->just_armed = false;
    unsigned count = serve_round(tcp, frames, max);
    if (count > 0 || max == 0 || !ask_kernel)
        return count;
    start_round(tcp);
    return serve_round(tcp, frames, max);
}
