#include "stress/pool/reset.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "stress/plan/address.h"
#include "stress/pool/kernel_reset.h"

#define RESET_MAX_SOCKETS 64U /* the most runs that can go to one address with one ToS */
#define MAX_REQUESTS_PER_TURN 16U
#define ANSWER_TIMEOUT_MS 30000

enum answer {
    ANSWER_NO_MATCH,
    ANSWER_DONE,
    ANSWER_DENIED,
    ANSWER_UNABLE,
};

static socklen_t reset_socket_name(struct sockaddr_un *name, const struct urds_addr *peer,
                                   uint64_t tos, unsigned number)
{
    char host[URDS_ADDR_TEXT];
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(name->sun_path + 1, sizeof(name->sun_path) - 1,
                          "urds-stress/%s/%" PRIu64 "/%u", urds_addr_host(peer, host), tos, number);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* SO_PASSCRED gives each datagram its sender's user, and gives an unbound sender a name. */
static int open_socket(void)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1;
    if (fd >= 0)
        setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on));
    return fd;
}

void reset_socket_open(struct reset_socket *reset_socket, const struct urds_addr *local,
                       const struct urds_addr *peer, uint64_t tos)
{
    *reset_socket = (struct reset_socket){.fd = open_socket(), .local = *local};
    for (unsigned number = 0; number < RESET_MAX_SOCKETS; number++) {
        struct sockaddr_un name;
        socklen_t length = reset_socket_name(&name, peer, tos, number);
        if (bind(reset_socket->fd, (struct sockaddr *)&name, length) == 0)
            return;
    }
    reset_socket_close(reset_socket);
}

int reset_socket_fd(const struct reset_socket *reset_socket)
{
    return reset_socket->requester_length ? -1 : reset_socket->fd;
}

static void answer(struct reset_socket *reset_socket, uint8_t what)
{
    sendto(reset_socket->fd, &what, 1, 0, (struct sockaddr *)&reset_socket->requester,
           reset_socket->requester_length);
    reset_socket->requester_length = 0;
}

/* A request holds the local address and control port of the runs that it is meant for, and zeros
 * match any. Returns the answer to give, or -1 if no request is waiting. */
static int take_request(struct reset_socket *reset_socket)
{
    struct urds_addr wanted;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {.msg_name = &reset_socket->requester,
                             .msg_namelen = sizeof(reset_socket->requester),
                             .msg_iov = &(struct iovec){&wanted, sizeof(wanted)},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    ssize_t length = recvmsg(reset_socket->fd, &message, 0);
    if (length < 0)
        return -1;
    reset_socket->requester_length = message.msg_namelen;
    if (length != sizeof(wanted) || (wanted.port && wanted.port != reset_socket->local.port) ||
        !(address_is_any(&wanted) || address_same_host(&wanted, &reset_socket->local)))
        return ANSWER_NO_MATCH;
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    struct ucred sender;
    if (!header || header->cmsg_type != SCM_CREDENTIALS)
        return ANSWER_DENIED;
    memcpy(&sender, CMSG_DATA(header), sizeof(sender));
    return sender.uid == 0 || sender.uid == getuid() ? ANSWER_DONE : ANSWER_DENIED;
}

void reset_socket_serve(struct reset_socket *reset_socket, struct pool *pool)
{
    if (reset_socket->requester_length && pool_reset_done(pool))
        answer(reset_socket, pool_reset_refused(pool) ? ANSWER_UNABLE : ANSWER_DONE);
    for (unsigned i = 0; i < MAX_REQUESTS_PER_TURN && reset_socket_fd(reset_socket) >= 0; i++) {
        int outcome = take_request(reset_socket);
        if (outcome < 0)
            return;
        if (outcome == ANSWER_DONE)
            pool_request_reset(pool);
        else
            answer(reset_socket, (uint8_t)outcome);
    }
}

void reset_socket_close(struct reset_socket *reset_socket)
{
    if (reset_socket->fd < 0)
        return;
    shutdown(reset_socket->fd, SHUT_RD);
    while (reset_socket->requester_length || take_request(reset_socket) >= 0)
        answer(reset_socket, ANSWER_NO_MATCH);
    close(reset_socket->fd);
    reset_socket->fd = -1;
}

/* Returns the answer, or -errno. */
static int ask(const struct reset_settings *options, unsigned number)
{
    struct urds_addr wanted = options->local;
    struct sockaddr_un name;
    socklen_t length = reset_socket_name(&name, &options->peer, options->tos, number);
    struct pollfd reset_socket = {.fd = open_socket(), .events = POLLIN};
    uint8_t what;
    int result;
    if (reset_socket.fd < 0)
        return -errno;
    if (connect(reset_socket.fd, (struct sockaddr *)&name, length) < 0 ||
        send(reset_socket.fd, &wanted, sizeof(wanted), MSG_NOSIGNAL) < 0)
        result = errno == ECONNREFUSED || errno == EPIPE ? ANSWER_NO_MATCH : -errno;
    else if (poll(&reset_socket, 1, ANSWER_TIMEOUT_MS) == 1 &&
             recv(reset_socket.fd, &what, 1, 0) == 1)
        result = what;
    else
        result = -ETIMEDOUT;
    close(reset_socket.fd);
    return result;
}

/* Returns 1 if it reset any, 0 if no run matched, or -1 once it has printed a failure. */
static int reset_runs(const struct reset_settings *options)
{
    bool done = false, failed = false;
    for (unsigned number = 0; number < RESET_MAX_SOCKETS; number++) {
        int result = ask(options, number);
        if (result == ANSWER_DENIED)
            warnx("a run to %s belongs to another user: only that user or root can reset it",
                  options->peer_name);
        else if (result == ANSWER_UNABLE)
            warnx("cannot reset a run to %s: this kernel's RDS has no way to reset a link",
                  options->peer_name);
        else if (result < 0)
            warnx("cannot reset a run to %s: %s", options->peer_name, strerror(-result));
        done |= result == ANSWER_DONE;
        failed |= result != ANSWER_DONE && result != ANSWER_NO_MATCH;
    }
    return failed ? -1 : done;
}

/* A run on transport kernel has its own tasks reset the kernel's connection. So the kernel is
 * asked only if no run matched, and resetting a test never breaks a database's connection as a side
 * effect. */
int reset_command(const struct reset_settings *options)
{
    struct reset_settings other = *options;
    other.peer = options->other_family.destination;
    other.local = address_with_port(&options->other_family.source, options->local.port);
    bool has_other = !address_is_any(&other.peer);
    int result = reset_runs(options) ?: has_other ? reset_runs(&other) : 0;
    if (!result && options->tries_kernel)
        result = kernel_reset_connections(options)
                     ?: has_other ? kernel_reset_connections(&other)
                                  : 0;
    if (!result)
        warnx("nothing to reset: no run%s on this host goes to %s with ToS %" PRIu64,
              options->tries_kernel ? " or connection of kernel RDS" : "", options->peer_name,
              options->tos);
    return result < 0 ? EXIT_FAIL : EXIT_PASS;
}
