#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "tests/preload/transcript/transcript.h"

#define PATIENCE_S 60
/* The receive buffers hold more than this many messages of this size, so none is ever congested. */
#define MOST_UNREAD 3
#define LONGEST 2400

static uint8_t bytes[200000];

static void pause_until(time_t deadline, const char *what)
{
    if (time(NULL) > deadline)
        errx(1, "waited in vain for %s", what);
    usleep(500);
}

/* poll is no use here, since the kernel also says POLLIN when a connection comes up. */
static void await_message(const struct slot *slot)
{
    for (time_t deadline = time(NULL) + PATIENCE_S;
         slot->unread && recv(slot->fd, NULL, 0, MSG_PEEK | MSG_DONTWAIT) < 0;) {
        poll(&(struct pollfd){.fd = slot->fd, .events = POLLIN}, 1, 100);
        pause_until(deadline, "a message");
    }
}

static void print_bytes(size_t length)
{
    uint32_t sum = 0;

    for (size_t i = 0; i < length; i++)
        sum = sum * 31 + bytes[i];
    printf(", bytes %x", sum);
}

static void receive_all(struct slot *slot)
{
    for (; slot->unread; slot->unread--) {
        await_message(slot);

        ssize_t length = recv(slot->fd, bytes, sizeof(bytes), MSG_DONTWAIT);

        if (say(slot, length, "recv"))
            print_bytes((size_t)length);
    }
}

void settle(struct slot *slot)
{
    for (struct slot *other = slots; other < slots + SLOTS; other++)
        if (other == slot || other->sender == slot)
            receive_all(other);
}

static ssize_t send_by(unsigned call, int fd, struct msghdr *header, size_t length, int flags)
{
    struct mmsghdr one = {*header, 0};

    if (call == 0)
        return sendto(fd, bytes, length, flags, header->msg_name, header->msg_namelen);
    if (call == 1)
        return sendmsg(fd, header, flags);
    return sendmmsg(fd, &one, 1, flags) == 1 ? (ssize_t)one.msg_len : -1;
}

static size_t pick_length(const struct slot *slot)
{
    int size;

    getsockopt(slot->fd, SOL_SOCKET, SO_SNDBUF, &size, &(socklen_t){sizeof(size)});
    return (size_t)PICK(0, 1, 7, 64, 300, 2000, size / 2 + 1, size / 2 <= LONGEST ? size / 2 : 9);
}

static struct slot *make_way(struct slot *slot, const union address *to)
{
    struct slot *target = slot_at(to);

    if (target && (target->sender != slot || target->unread == MOST_UNREAD))
        receive_all(target);
    return target;
}

void step_send(struct slot *slot)
{
    static const char *const calls[] = {"sendto", "sendmsg", "sendmmsg"};
    unsigned call = below(3);
    int flags = PICK(0, 0, 0, 0, 0, 0, MSG_DONTWAIT, MSG_DONTWAIT, MSG_MORE, MSG_NOSIGNAL, MSG_OOB);
    size_t length = pick_length(slot), split = below((unsigned)length + 1);
    struct iovec parts[] = {{bytes, split}, {NULL, 0}, {bytes + split, length - split}};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = 3};
    union address to = {0};
    const char *name = "its peer";
    ssize_t result;

    if (below(5))
        name = pick_address(header.msg_name = &to, &header.msg_namelen, true);
    else
        getpeername(slot->fd, &to.any, &(socklen_t){sizeof(to)});

    struct slot *target = make_way(slot, &to);

    for (size_t i = 0; i < length && i < LONGEST; i++)
        bytes[i] = (uint8_t)below(256);
    for (time_t deadline = time(NULL) + PATIENCE_S;
         (result = send_by(call, slot->fd, &header, length, flags)) < 0 && errno == EAGAIN;)
        pause_until(deadline, "room");
    if (!say(slot, result, "%s %zu bytes to %s, flags %#x", calls[call], length, name, flags))
        return;
    if (target) {
        target->sender = slot;
        target->unread++;
    } else {
        say(slot, setsockopt(slot->fd, SOL_RDS, RDS_CANCEL_SENT_TO, &to, length_of(&to)), "cancel");
    }
}

static bool would_wait_for_ever(const struct slot *slot)
{
    struct timeval timeout;

    getsockopt(slot->fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){sizeof(timeout)});
    return !slot->unread && !timeout.tv_usec && !(fcntl(slot->fd, F_GETFL) & O_NONBLOCK);
}

static void receive_message(struct slot *slot, size_t room, int flags)
{
    union address from = {0};
    char control[64];
    struct iovec parts[] = {{bytes, room / 3}, {bytes + room / 3, room - room / 3}};
    struct msghdr header = {.msg_name = &from,
                            .msg_namelen = (socklen_t)PICK(0, 4, 16, 28, 128),
                            .msg_iov = parts,
                            .msg_iovlen = 2,
                            .msg_control = control,
                            .msg_controllen = sizeof(control)};

    if (!say(slot, recvmsg(slot->fd, &header, flags), "recvmsg %zu bytes, flags %#x", room, flags))
        return;
    printf(", flags %#x, control %zu", header.msg_flags, header.msg_controllen);
    print_address(&from, header.msg_namelen);
}

void step_receive(struct slot *slot)
{
    size_t room = (size_t)PICK(0, 5, 64, 4096, 4096);
    unsigned call = below(6);
    int flags = PICK(0, 0, 0, MSG_PEEK, MSG_TRUNC, MSG_PEEK | MSG_TRUNC, MSG_WAITALL, MSG_DONTWAIT,
                     MSG_OOB, MSG_ERRQUEUE);
    bool takes_one = !(flags & (MSG_PEEK | MSG_OOB | MSG_ERRQUEUE));
    union address from = {0};
    socklen_t length = sizeof(from);

    if (would_wait_for_ever(slot)) {
        flags |= MSG_DONTWAIT;
        call += call < 2 ? 2 : 0;
    }
    await_message(slot);
    memset(bytes, 0xee, room + 1);
    if (call == 0)
        say(slot, read(slot->fd, bytes, room), "read %zu bytes", room);
    else if (call == 1)
        say(slot, readv(slot->fd, &(struct iovec){bytes, room}, 1), "readv %zu bytes", room);
    else if (call > 2)
        receive_message(slot, room, flags);
    else if (say(slot, recvfrom(slot->fd, bytes, room, flags, &from.any, &length),
                 "recvfrom %zu bytes, flags %#x", room, flags))
        print_address(&from, length);
    if (slot->unread)
        print_bytes(room + 1);
    if (slot->unread && (call < 2 ? room > 0 : takes_one))
        slot->unread--;
}

/* The first poll waits for room, and takes any news of a connection. */
void step_poll(struct slot *slot)
{
    struct pollfd fd = {.fd = slot->fd, .events = POLLOUT};

    await_message(slot);
    poll(&fd, 1, PATIENCE_S * 1000);
    fd.events =
        (short)PICK(POLLIN, POLLOUT, POLLIN | POLLOUT | POLLPRI, POLLRDNORM | POLLWRNORM, 0);
    say(slot, poll(&fd, 1, 0), "poll %#x", fd.events);
    printf(", events %#x", fd.revents);
}

void step_bad_control(struct slot *slot)
{
    int type = PICK(RDS_CMSG_RDMA_ARGS, RDS_CMSG_RDMA_DEST, RDS_CMSG_RDMA_MAP, RDS_CMSG_RDMA_STATUS,
                    RDS_CMSG_ZCOPY_COOKIE, 99);
    size_t length = (size_t)PICK(4, sizeof(struct rds_rdma_args));
    union {
        struct cmsghdr head;
        char all[CMSG_SPACE(sizeof(struct rds_rdma_args))];
    } control = {.all = {0}};
    union address to = slot->name;
    struct msghdr header = {.msg_name = &to,
                            .msg_namelen = slot->is_bound ? length_of(&to) : 0,
                            .msg_control = &control,
                            .msg_controllen = sizeof(control)};

    control.head = (struct cmsghdr){CMSG_LEN(length), SOL_RDS, type};
    header.msg_controllen = CMSG_SPACE(length);
    /* Whether such a send counts as the first, after which the ToS is fixed, depends on how far
     * the kernel gets with it. */
    ioctl(slot->fd, SIOCRDSSETTOS, &(uint8_t){TOS});
    say(slot, sendmsg(slot->fd, &header, MSG_DONTWAIT), "control message %d of %zu zeroes", type,
        length);
}
