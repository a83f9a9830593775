#include "rdsd/mesh/knock.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#define KEEPALIVE_S 2
#define KEEPALIVE_TRIES 3

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof(value));
}

/* Returns 0 or errno. */
static int dial(struct knock *knock, struct urds_addr source, struct urds_addr host)
{
    struct sockaddr_storage from, to;
    source.port = 0;
    host.port = URDS_PING_PORT;
    socklen_t from_length = urds_addr_to_sockaddr(&source, &from);
    socklen_t to_length = urds_addr_to_sockaddr(&host, &to);
    knock->fd = socket(to.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (knock->fd < 0)
        return errno;
    knock->is_open = true;
    set_option(knock->fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(knock->fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_S);
    set_option(knock->fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_S);
    set_option(knock->fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_TRIES);
    if (bind(knock->fd, (struct sockaddr *)&from, from_length) < 0 ||
        connect(knock->fd, (struct sockaddr *)&to, to_length) < 0)
        return errno == EINPROGRESS ? 0 : errno;
    return 0;
}

static enum knock_answer end_with(struct knock *knock, enum knock_answer answer)
{
    knock_end(knock);
    return answer;
}

static enum knock_answer end_with_error(struct knock *knock, int error)
{
    if (error == ECONNRESET)
        return end_with(knock, KNOCK_ANSWERED);
    return end_with(knock, error == ECONNREFUSED ? KNOCK_REFUSED : KNOCK_SILENT);
}

enum knock_answer knock_step(struct knock *knock, const struct urds_addr *source,
                             const struct urds_addr *host, int64_t now_ns)
{
    if (!knock->is_open) {
        knock->deadline_ns = now_ns + KNOCK_TIMEOUT_NS;
        int error = dial(knock, *source, *host);
        if (error)
            return end_with_error(knock, error);
    }
    char byte;
    if (recv(knock->fd, &byte, 1, 0) >= 0)
        return end_with(knock, KNOCK_ANSWERED);
    if (errno != EAGAIN)
        return end_with_error(knock, errno);
    struct pollfd writable = {.fd = knock->fd, .events = POLLOUT};
    if (!knock->is_connected && poll(&writable, 1, 0) > 0 && writable.revents == POLLOUT) {
        knock->is_connected = true;
        knock->deadline_ns = now_ns + KNOCK_TIMEOUT_NS;
        shutdown(knock->fd, SHUT_WR);
    }
    if (now_ns < knock->deadline_ns)
        return KNOCK_PENDING;
    return knock->is_connected ? KNOCK_STALLED : end_with(knock, KNOCK_SILENT);
}

void knock_end(struct knock *knock)
{
    if (knock->is_open)
        close(knock->fd);
    *knock = (struct knock){0};
}
