#include <err.h>
#include <errno.h>
#include <linux/rds.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "tests/helpers/rds_peer/socket.h"

#define RECEIVE_BUFFER (256 << 10)

static int fd;

static void set_option(int level, int name, int value)
{
    if (setsockopt(fd, level, name, &value, sizeof(value)))
        err(1, "setsockopt %d", name);
}

static void open_socket(const struct urds_addr *local, bool over_tcp, unsigned tos)
{
    struct sockaddr_storage address;

    fd = socket(AF_RDS, SOCK_SEQPACKET, 0);
    set_option(SOL_RDS, SO_RDS_TRANSPORT, over_tcp ? RDS_TRANS_TCP : RDS_TRANS_IB);
    set_option(SOL_SOCKET, SO_SNDBUFFORCE, 2 * MESSAGE_MAX);
    set_option(SOL_SOCKET, SO_RCVBUFFORCE, RECEIVE_BUFFER);
    if (ioctl(fd, SIOCRDSSETTOS, &(rds_tos_t){tos}) ||
        bind(fd, (struct sockaddr *)&address, urds_addr_to_sockaddr(local, &address)))
        err(1, "bind");
}

struct call {
    struct msghdr header;
    struct sockaddr_storage address;
    struct iovec part;
    _Alignas(struct cmsghdr) char control[256];
};

static void prepare(struct call *call, const void *data, size_t length)
{
    *call = (struct call){.part = {(void *)data, length}};
    call->header = (struct msghdr){&call->address,
                                   sizeof(call->address),
                                   &call->part,
                                   1,
                                   call->control,
                                   sizeof(call->control),
                                   0};
}

static void enclose(struct call *call, int type, const void *data, size_t length)
{
    const struct cmsghdr control = {CMSG_LEN(length), SOL_RDS, type};

    memcpy(call->control, &control, sizeof(control));
    memcpy(call->control + CMSG_LEN(0), data, length);
    call->header.msg_controllen = CMSG_SPACE(length);
}

static bool find_enclosure(struct call *call, int type, void *data, size_t length)
{
    struct msghdr *header = &call->header;

    for (struct cmsghdr *each = CMSG_FIRSTHDR(header); each; each = CMSG_NXTHDR(header, each))
        if (each->cmsg_level == SOL_RDS && each->cmsg_type == type)
            return memcpy(data, CMSG_DATA(each), length);
    return false;
}

/* The owner sends nothing more until it hears from us, so the notice is what comes next. */
static int await_transfer(void)
{
    struct rds_rdma_notify notice;
    struct call call;

    prepare(&call, NULL, 0);
    if (recvmsg(fd, &call.header, 0) < 0 ||
        !find_enclosure(&call, RDS_CMSG_RDMA_STATUS, &notice, sizeof(notice)))
        errx(1, "no notice of a transfer");
    return notice.status ? -EACCES : 0;
}

static int send_message(const struct outgoing *message)
{
    static rds_rdma_cookie_t offered;
    const struct rds_iovec memory = {(uintptr_t)message->memory, message->memory_length};
    const struct rds_get_mr_args offer = {memory, (uintptr_t)&offered, RDS_RDMA_USE_ONCE};
    const struct rds_rdma_args transfer = {
        .cookie = message->cookie,
        .remote_vec.bytes = memory.bytes,
        .local_vec_addr = (uintptr_t)&memory,
        .nr_local = 1,
        .flags = RDS_RDMA_NOTIFY_ME | RDS_RDMA_FENCE | (message->writes ? RDS_RDMA_READWRITE : 0),
    };
    struct call call;

    prepare(&call, message->data, message->length);
    call.header.msg_namelen = urds_addr_to_sockaddr(&message->to, &call.address);
    call.header.msg_controllen = 0;
    if (message->cookie)
        enclose(&call, RDS_CMSG_RDMA_ARGS, &transfer, sizeof(transfer));
    else if (message->memory)
        enclose(&call, RDS_CMSG_RDMA_MAP, &offer, sizeof(offer));
    if (sendmsg(fd, &call.header, MSG_DONTWAIT) >= 0)
        return message->cookie ? await_transfer() : 0;
    /* A region cannot be offered until the link is up, which the attempt sets about. */
    if (errno != EAGAIN && errno != ENOBUFS && errno != ENODEV)
        err(1, "sendmsg");
    return errno == ENOBUFS ? -ENOBUFS : -EAGAIN;
}

static ssize_t receive(struct urds_addr *from, void *data, uint64_t *cookie, bool wait)
{
    struct call call;

    prepare(&call, data, MESSAGE_MAX);
    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait ? 20 : 0);

    ssize_t length = recvmsg(fd, &call.header, MSG_DONTWAIT);

    if (length < 0 && errno != EAGAIN)
        err(1, "recvmsg");
    if (length < 0)
        return -EAGAIN;
    urds_addr_from_sockaddr(from, (struct sockaddr *)&call.address);
    *cookie = 0;
    find_enclosure(&call, RDS_CMSG_RDMA_DEST, cookie, sizeof(*cookie));
    return length;
}

const struct socket_ops kernel_socket = {open_socket, send_message, receive};
