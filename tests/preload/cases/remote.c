/* Remote memory, as in rds-rdma(7). */
#include "tests/preload/cases/cases.h"

#define SIZE 30000

static uint8_t owned[SIZE], local[SIZE + 100];

static ssize_t send_control(const struct end *from, struct end *to, int type, const void *data,
                            size_t length)
{
    uint64_t control[32] = {0};
    struct cmsghdr *head = (struct cmsghdr *)control;
    struct msghdr header = {.msg_name = &to->name,
                            .msg_namelen = to->length,
                            .msg_iov = &(struct iovec){&type, sizeof(type)},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = CMSG_SPACE(length)};

    *head = (struct cmsghdr){CMSG_LEN(length), SOL_RDS, type};
    memcpy(CMSG_DATA(head), data, length);
    return sendmsg(from->fd, &header, 0);
}

static void receive_control(int fd, ssize_t payload, int type, void *data, size_t length)
{
    uint64_t control[32];
    struct cmsghdr *head = (struct cmsghdr *)control;
    struct msghdr header = {.msg_control = control, .msg_controllen = sizeof(control)};

    assert_int_equal(recvmsg(fd, &header, MSG_TRUNC), payload);
    assert_int_equal(header.msg_controllen, CMSG_SPACE(length));
    assert_int_equal(head->cmsg_type, type);
    memcpy(data, CMSG_DATA(head), length);
}

static rds_rdma_cookie_t offer(struct end *owner, struct end *user, uint64_t flags)
{
    rds_rdma_cookie_t made = 0, received;
    const struct rds_get_mr_args map = {{(uintptr_t)owned, SIZE}, (uintptr_t)&made, flags};

    assert_int_equal(send_control(owner, user, RDS_CMSG_RDMA_MAP, &map, sizeof(map)), sizeof(int));
    receive_control(user->fd, sizeof(int), RDS_CMSG_RDMA_DEST, &received, sizeof(received));
    assert_int_equal(received, made);
    return received;
}

/* The region's bytes from 8 on, and two local buffers with a gap between them. */
static void transfer(struct end *user, struct end *owner, rds_rdma_cookie_t cookie, uint64_t flags)
{
    const struct rds_iovec parts[] = {{(uintptr_t)local, 100},
                                      {(uintptr_t)local + 200, SIZE - 108}};
    const struct rds_rdma_args arguments = {.cookie = cookie,
                                            .remote_vec = {8, SIZE - 8},
                                            .local_vec_addr = (uintptr_t)parts,
                                            .nr_local = 2,
                                            .flags = flags,
                                            .user_token = 77};

    assert_int_equal(send_control(user, owner, RDS_CMSG_RDMA_ARGS, &arguments, sizeof(arguments)),
                     sizeof(int));
}

static void assert_notified(const struct end *user, int status)
{
    struct rds_rdma_notify notification;

    receive_control(user->fd, 0, RDS_CMSG_RDMA_STATUS, &notification, sizeof(notification));
    assert_int_equal(notification.user_token, 77);
    assert_int_equal(notification.status, status);
}

static void move(struct end *user, struct end *owner, rds_rdma_cookie_t cookie, uint64_t flags)
{
    for (size_t i = 0; i < SIZE; i++) {
        owned[i] = (uint8_t)(i % 251);
        local[i] = (uint8_t)(i % 241);
    }

    const uint8_t expected = flags & RDS_RDMA_READWRITE ? local[1] : owned[9];

    transfer(user, owner, cookie, flags | RDS_RDMA_NOTIFY_ME);
    assert_true(receive_numbers(owner->fd, RDS_CMSG_RDMA_ARGS, 1));
    assert_notified(user, RDS_RDMA_SUCCESS);
    assert_int_equal(local[1], expected);
    assert_memory_equal(owned + 8, local, 100);
    assert_memory_equal(owned + 108, local + 200, SIZE - 108);
}

static int unmap(const struct end *owner, rds_rdma_cookie_t cookie)
{
    const struct rds_free_mr_args arguments = {.cookie = cookie};

    return setsockopt(owner->fd, SOL_RDS, RDS_FREE_MR, &arguments, sizeof(arguments));
}

CASE(remote_memory_is_written_and_read_until_it_is_freed)
{
    struct end *owner = open_end(), *user = open_end();
    rds_rdma_cookie_t cookie = offer(owner, user, 0);

    move(user, owner, cookie, RDS_RDMA_READWRITE);
    move(user, owner, cookie, RDS_RDMA_FENCE);
    assert_int_equal(unmap(owner, cookie), 0);
    assert_fails(unmap(owner, cookie), EINVAL);
    set_number(user->fd, SOL_RDS, RDS_RECVERR, 1);
    transfer(user, owner, cookie, RDS_RDMA_READWRITE);
    assert_notified(user, RDS_RDMA_REMOTE_ERROR);
}

CASE(remote_memory_for_one_use_frees_itself)
{
    struct end *owner = open_end(), *user = open_end();

    for (int i = 0; i < 20; i++) {
        rds_rdma_cookie_t cookie = offer(owner, user, RDS_RDMA_USE_ONCE);

        move(user, owner, cookie, RDS_RDMA_READWRITE);
        assert_fails(unmap(owner, cookie), EINVAL);
    }
}

CASE(remote_memory_from_an_option_notifies_only_when_asked)
{
    struct end *owner = open_end(), *user = open_end();
    rds_rdma_cookie_t cookie, received;
    struct rds_get_mr_args map = {{(uintptr_t)owned, SIZE}, (uintptr_t)&cookie, 0};

    assert_int_equal(setsockopt(owner->fd, SOL_RDS, RDS_GET_MR, &map, sizeof(map)), 0);
    assert_int_equal(send_control(owner, user, RDS_CMSG_RDMA_DEST, &cookie, 8), sizeof(int));
    receive_control(user->fd, sizeof(int), RDS_CMSG_RDMA_DEST, &received, sizeof(received));
    transfer(user, owner, received, RDS_RDMA_FENCE);
    assert_true(receive_numbers(owner->fd, RDS_CMSG_RDMA_ARGS, 1));
    assert_fails(recv(user->fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
    map.vec.addr = 4096;
    assert_fails(setsockopt(owner->fd, SOL_RDS, RDS_GET_MR, &map, sizeof(map)), EFAULT);
    assert_fails(send_control(user, owner, RDS_CMSG_ATOMIC_FADD, &(struct rds_atomic_args){0},
                              sizeof(struct rds_atomic_args)),
                 EOPNOTSUPP);
}
