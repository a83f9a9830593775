#include "stress/control/channel.h"

#include <endian.h>
#include <errno.h>
#include <json-c/json_tokener.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "stress/plan/address.h"

#define LISTEN_BACKLOG 4096 /* not SOMAXCONN, which is only 128 in glibc 2.28 */
/* A path with a small MTU must not stall the connection that is to report it. These segments fit
 * the 576 bytes that every IPv4 host takes. */
#define SEGMENT_BYTES 536
#define PREFIX sizeof(uint32_t)
#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

static int open_socket(const struct urds_addr *like)
{
    int fd = socket(urds_addr_is_ipv4(like) ? AF_INET : AF_INET6, SOCK_STREAM | SOCKET_FLAGS, 0);
    int on = 1, segment = SEGMENT_BYTES;
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
        setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &segment, sizeof(segment));
    }
    return fd;
}

static int bind_to(int fd, const struct urds_addr *addr)
{
    struct sockaddr_storage name;
    socklen_t length = urds_addr_to_sockaddr(addr, &name);
    return bind(fd, (struct sockaddr *)&name, length);
}

int channel_listen(const struct urds_addr *addr)
{
    int fd = open_socket(addr);
    if (fd < 0)
        return -errno;
    if (bind_to(fd, addr) == 0 && listen(fd, LISTEN_BACKLOG) == 0)
        return fd;
    int error = errno;
    close(fd);
    return -error;
}

static void learn_local_address(struct channel *channel)
{
    struct sockaddr_storage name;
    socklen_t length = sizeof(name);
    if (getsockname(channel->fd, (struct sockaddr *)&name, &length) == 0)
        urds_addr_from_sockaddr(&channel->local, (struct sockaddr *)&name);
}

static void begin(struct channel *channel, int fd)
{
    channel->fd = fd;
    channel->error = fd < 0 ? errno : 0;
    channel->length = 0;
    channel->stock = channel->connecting = false;
    channel->heard_ns = clock_now_ns();
    channel->sent_ns = 0;
}

bool channel_accept(struct channel *channel, int listener)
{
    struct sockaddr_storage name;
    socklen_t length = sizeof(name);
    int fd = accept4(listener, (struct sockaddr *)&name, &length, SOCKET_FLAGS);
    if (fd < 0)
        return false;
    begin(channel, fd);
    urds_addr_from_sockaddr(&channel->peer, (struct sockaddr *)&name);
    learn_local_address(channel);
    return true;
}

void channel_dial(struct channel *channel, const struct urds_addr *from, const struct urds_addr *to)
{
    struct sockaddr_storage name;
    socklen_t length = urds_addr_to_sockaddr(to, &name);
    channel->peer = *to;
    begin(channel, open_socket(to));
    if (channel->fd < 0)
        return;
    channel->connecting = true;
    if ((!address_is_any(from) && bind_to(channel->fd, from) < 0) ||
        (connect(channel->fd, (struct sockaddr *)&name, length) < 0 && errno != EINPROGRESS))
        channel_close(channel, errno);
}

bool channel_connected(struct channel *channel, int timeout_ms)
{
    struct pollfd wanted = {.fd = channel->fd, .events = POLLOUT};
    int error = 0;
    socklen_t length = sizeof(error);
    if (channel->fd < 0 || poll(&wanted, 1, timeout_ms) != 1)
        return false;
    getsockopt(channel->fd, SOL_SOCKET, SO_ERROR, &error, &length);
    if (!error)
        learn_local_address(channel);
    /* Dialling a free local port can connect a socket to itself. */
    if (!error && address_equal(&channel->local, &channel->peer))
        error = ECONNREFUSED;
    if (error)
        channel_close(channel, error);
    channel->connecting = false;
    return !error;
}

static void free_queue(struct channel *channel)
{
    free(channel->queue.bytes);
    memset(&channel->queue, 0, sizeof(channel->queue));
}

/* Returns how many bytes are done with. After an error that is all of them: reading will find the
 * error too, but only after it has delivered the peer's last message. */
static size_t send_some(struct channel *channel, const void *bytes, size_t length)
{
    ssize_t sent = send(channel->fd, bytes, length, MSG_NOSIGNAL);
    if (sent >= 0)
        return (size_t)sent;
    return errno == EAGAIN ? 0 : length;
}

bool channel_flush(struct channel *channel)
{
    if (channel->queue.bytes) {
        channel->queue.start += send_some(channel, channel->queue.bytes + channel->queue.start,
                                          channel->queue.end - channel->queue.start);
        if (channel->queue.start == channel->queue.end)
            free_queue(channel);
    }
    return channel->fd >= 0 && !channel->connecting && !channel->queue.bytes;
}

void channel_close(struct channel *channel, int error)
{
    if (channel->fd < 0)
        return;
    channel_flush(channel);
    free_queue(channel);
    shutdown(channel->fd, SHUT_RDWR); /* the tasks hold copies of the descriptor */
    close(channel->fd);
    channel->fd = -1;
    channel->error = error;
    channel->connecting = false;
}

void channel_move(struct channel *to, struct channel *from)
{
    channel_close(to, 0);
    memcpy(to, from, offsetof(struct channel, input) + from->length);
    memset(from, 0, offsetof(struct channel, input));
    from->fd = -1;
}

struct pollfd channel_poll_fd(const struct channel *channel)
{
    bool writing = channel->connecting || channel->queue.bytes;
    return (struct pollfd){.fd = channel->fd, .events = writing ? POLLIN | POLLOUT : POLLIN};
}

const char *channel_error_text(int error)
{
    return error ? strerror(error) : "closed by the peer";
}

bool channel_error_would_recur(int error)
{
    return error == EBADMSG || error == EMSGSIZE;
}

void channel_fill(struct channel *channel)
{
    size_t room = sizeof(channel->input) - channel->length;
    if (channel->fd < 0 || channel->connecting || !room)
        return;
    ssize_t length = recv(channel->fd, channel->input + channel->length, room, 0);
    if (length > 0)
        channel->length += (size_t)length;
    else if (length == 0 || errno != EAGAIN)
        channel_close(channel, length ? errno : 0);
}

void channel_skip(struct channel *channel, size_t length)
{
    channel->length -= length;
    memmove(channel->input, channel->input + length, channel->length);
}

static struct json_object *parse(const uint8_t *text, size_t length)
{
    struct json_tokener *parser = json_tokener_new_ex(CHANNEL_MAX_NESTING);
    if (!parser)
        return NULL;
    struct json_object *message = json_tokener_parse_ex(parser, (const char *)text, (int)length);
    json_tokener_free(parser);
    if (json_object_is_type(message, json_type_object))
        return message;
    json_object_put(message);
    return NULL;
}

struct json_object *channel_take(struct channel *channel)
{
    if (channel->length < PREFIX)
        return NULL;
    uint32_t prefix;
    memcpy(&prefix, channel->input, PREFIX);
    size_t length = channel->stock ? prefix : be32toh(prefix);
    bool fits = length <= CHANNEL_MAX_MESSAGE;
    if (fits && channel->length < PREFIX + length)
        return NULL;
    struct json_object *message = fits ? parse(channel->input + PREFIX, length) : NULL;
    channel_skip(channel, message ? PREFIX + length : channel->length);
    if (message)
        channel->heard_ns = clock_now_ns();
    else
        channel_close(channel, fits ? EBADMSG : EMSGSIZE);
    return message;
}

static bool make_room(struct channel *channel, size_t length)
{
    size_t waiting = channel->queue.end - channel->queue.start, room = 2 * (waiting + length);
    if (waiting + length > CHANNEL_MAX_QUEUE)
        return false;
    if (channel->queue.bytes && channel->queue.end + length <= channel->queue.room)
        return true;
    uint8_t *bytes = malloc(room);
    if (!bytes)
        return false;
    if (channel->queue.bytes)
        memcpy(bytes, channel->queue.bytes + channel->queue.start, waiting);
    free_queue(channel);
    channel->queue.bytes = bytes;
    channel->queue.end = waiting;
    channel->queue.room = room;
    return true;
}

void channel_write(struct channel *channel, const void *bytes, size_t length)
{
    if (channel->fd < 0)
        return;
    channel->sent_ns = clock_now_ns();
    size_t sent = channel->queue.bytes ? 0 : send_some(channel, bytes, length);
    if (sent == length)
        return;
    if (!make_room(channel, length - sent)) {
        channel_close(channel, ENOBUFS);
        return;
    }
    memcpy(channel->queue.bytes + channel->queue.end, (const uint8_t *)bytes + sent, length - sent);
    channel->queue.end += length - sent;
}

size_t channel_frame(uint8_t frame[CHANNEL_MAX_FRAME], struct json_object *message, bool stock)
{
    size_t length;
    const char *text = json_object_to_json_string_length(
        message, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);
    bool fits = text && length <= CHANNEL_MAX_MESSAGE;
    if (fits) {
        uint32_t prefix = stock ? (uint32_t)length : htobe32((uint32_t)length);
        memcpy(frame, &prefix, PREFIX);
        memcpy(frame + PREFIX, text, length);
    }
    json_object_put(message);
    return fits ? PREFIX + length : 0;
}

size_t channel_frame_length(const uint8_t *frame)
{
    uint32_t prefix;
    memcpy(&prefix, frame, PREFIX);
    return PREFIX + be32toh(prefix);
}

void channel_send(struct channel *channel, struct json_object *message)
{
    uint8_t frame[CHANNEL_MAX_FRAME];
    size_t length = channel_frame(frame, message, channel->stock);
    if (length)
        channel_write(channel, frame, length);
    else
        channel_close(channel, EMSGSIZE);
}
