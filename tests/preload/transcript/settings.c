#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/preload/transcript/transcript.h"

static int set_number(const struct slot *slot, int level, int name, int value)
{
    return setsockopt(slot->fd, level, name, &value, sizeof(value));
}

/* The buffers' sizes are set, since their defaults are the host's. */
void step_open(struct slot *slot)
{
    int type = PICK(SOCK_SEQPACKET, SOCK_SEQPACKET, SOCK_SEQPACKET | SOCK_NONBLOCK,
                    SOCK_SEQPACKET | SOCK_CLOEXEC, SOCK_DGRAM);
    int protocol = !below(10);

    slot->fd = socket(AF_RDS, type, protocol);
    if (!say(slot, slot->fd < 0 ? -1 : 0, "socket %#x, protocol %d", type, protocol))
        return;
    printf(", flags %#x and %d", fcntl(slot->fd, F_GETFL), fcntl(slot->fd, F_GETFD));
    set_number(slot, SOL_SOCKET, SO_SNDBUF, 65536);
    set_number(slot, SOL_SOCKET, SO_RCVBUF, 65536);
}

void step_close(struct slot *slot)
{
    settle(slot);
    say(slot, close(slot->fd), "close");
    *slot = (struct slot){.fd = -1};
}

void step_dup(struct slot *slot)
{
    int copy = below(2) ? dup(slot->fd) : fcntl(slot->fd, F_DUPFD, 100);

    say(slot, close(slot->fd), "dup, and close the first");
    slot->fd = copy;
}

void step_bind(struct slot *slot)
{
    union address address;
    socklen_t length;
    const char *name = pick_address(&address, &length, false);
    int port = PICK(-1, -1, -1, -1, -1, 0, 0, 1);

    if (port >= 0)
        address.v4.sin_port = htons((uint16_t)port);
    if (!say(slot, bind(slot->fd, &address.any, length), "bind to %s, port %d", name, port))
        return;
    slot->is_bound = true;
    getsockname(slot->fd, &slot->name.any, &(socklen_t){sizeof(slot->name)});
}

static bool is_ipv6(const union address *address)
{
    return address->any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr);
}

/* The kernel takes a send to a connected peer of the other family, and never delivers it. */
void step_connect(struct slot *slot)
{
    union address address;
    socklen_t length;
    const char *name = pick_address(&address, &length, true);
    bool is_usable = slot->is_bound && is_ipv6(&address) == is_ipv6(&slot->name);

    if (!say(slot, connect(slot->fd, &address.any, length), "connect to %s", name) || is_usable)
        return;
    step_name(slot);
    step_close(slot);
}

void step_name(struct slot *slot)
{
    union address address = {0};
    socklen_t room = (socklen_t)PICK(0, 4, 16, 28, 128), length = room;
    bool of_peer = below(2);
    int result = of_peer ? getpeername(slot->fd, &address.any, &length)
                         : getsockname(slot->fd, &address.any, &length);

    if (say(slot, result, "%s name into %u bytes", of_peer ? "peer's" : "own", room))
        print_address(&address, length);
}

void step_generic(struct slot *slot)
{
    int name = PICK(SO_SNDBUF, SO_SNDBUF, SO_RCVBUF, SO_RCVTIMEO, SO_REUSEADDR, SO_TYPE, SO_DOMAIN,
                    SO_PROTOCOL, SO_ERROR);
    int value = name == SO_RCVBUF ? PICK(40000, 100000) : PICK(0, 1, 5000, 100000);
    const struct timeval timeout = {.tv_usec = 20000};

    if (name == SO_RCVTIMEO) {
        say(slot, setsockopt(slot->fd, SOL_SOCKET, name, &timeout, sizeof(timeout)), "timeout");
        return;
    }
    say(slot, set_number(slot, SOL_SOCKET, name, value), "set generic %d to %d", name, value);
    say(slot, getsockopt(slot->fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof(value)}),
        "get it");
    printf(", %d", value);
}

/* No value here chooses a transport, or names memory that could be mapped. */
void step_set(struct slot *slot)
{
    int level = PICK(SOL_RDS, SOL_RDS, SOL_RDS, SOL_RDS, SOL_RDS, IPPROTO_IP);
    int name = PICK(RDS_CANCEL_SENT_TO, RDS_GET_MR, RDS_FREE_MR, 4, RDS_RECVERR, RDS_CONG_MONITOR,
                    RDS_GET_MR_FOR_DEST, SO_RDS_TRANSPORT, 12);
    socklen_t length =
        (socklen_t)PICK(0, 1, 4, 4, 4, 16, 16, 32, sizeof(struct rds_get_mr_for_dest_args));
    int value[64] = {name == SO_RDS_TRANSPORT ? PICK(-1, 1, 3) : PICK(0, 1, 7)};

    say(slot, setsockopt(slot->fd, level, name, value, length), "set %d:%d to %d in %u bytes",
        level, name, value[0], length);
}

static void get_table(struct slot *slot)
{
    static char table[1 << 20];
    int name = RDS_INFO_FIRST + (int)below(19);

    say(slot, getsockopt(slot->fd, SOL_RDS, name, table, &(socklen_t){sizeof(table)}), "table %d",
        name);
    say(slot, getsockopt(slot->fd, SOL_RDS, RDS_INFO_COUNTERS, table, &(socklen_t){8}),
        "counters into 8 bytes");
}

void step_get(struct slot *slot)
{
    int level = PICK(SOL_RDS, SOL_RDS, SOL_RDS, SOL_RDS, IPPROTO_IP), value[2];
    int name = PICK(RDS_RECVERR, RDS_RECVERR, SO_RDS_TRANSPORT, RDS_CONG_MONITOR, RDS_GET_MR, 0, 0);
    socklen_t room = (socklen_t)PICK(1, 4, 8), length = room;

    if (!name)
        get_table(slot);
    else if (say(slot, getsockopt(slot->fd, level, name, value, &length), "get %d:%d in %u bytes",
                 level, name, room))
        printf(", %d in %u", name == SO_RDS_TRANSPORT ? value[0] != RDS_TRANS_NONE : value[0],
               length);
}

void step_ioctl(struct slot *slot)
{
    int request = PICK(SIOCRDSSETTOS, SIOCRDSSETTOS, SIOCRDSGETTOS, FIONBIO, FIONREAD);
    int value = PICK(0, TOS);

    if (say(slot, ioctl(slot->fd, (unsigned)request, &value), "ioctl %#x with %d", request, value))
        printf(", %d", value);
}

void step_unsupported(struct slot *slot)
{
    say(slot, listen(slot->fd, 1), "listen");
    say(slot, accept(slot->fd, NULL, NULL), "accept");
    say(slot, shutdown(slot->fd, SHUT_RDWR), "shutdown");
}

void print_differences(void)
{
    static char memory[4096];
    struct slot *slot = slots;
    union address address = fresh_address(false);
    struct mmsghdr two[2] = {0};
    const struct rds_get_mr_args map = {.vec = {(uintptr_t)memory, sizeof(memory)}};

    slot->fd = socket(AF_RDS, SOCK_SEQPACKET, 0);
    say(slot, bind(slot->fd, &address.any, length_of(&address)), "bind");
    say(slot, connect(slot->fd, &address.any, length_of(&address)), "connect");
    say(slot, setsockopt(slot->fd, SOL_RDS, RDS_GET_MR, &map, sizeof(map)), "RDS_GET_MR");
    say(slot, write(slot->fd, "", 1), "write");
    say(slot, sendmmsg(slot->fd, two, 2, 0), "sendmmsg");
    say(slot, set_number(slot, SOL_SOCKET, SO_TIMESTAMP, 1), "SO_TIMESTAMP");
    say(slot, set_number(slot, SOL_SOCKET, SO_ZEROCOPY, 1), "SO_ZEROCOPY");
    say(slot, set_number(slot, SOL_RDS, SO_RDS_MSG_RXPATH_LATENCY, 0), "SO_RDS_MSG_RXPATH_LATENCY");
}
