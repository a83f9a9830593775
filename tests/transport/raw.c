#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "rds/base/shared_memory.h"
#include "rds/socket/deferred_close.h"
#include "rds/transport/shm/link.h"
#include "rds/transport/shm/name.h"
#include "rds/transport/tcp/wire.h"
#include "tests/transport/rig.h"

#define FDS_MAX 8

struct raw_shm raw_shm_connect(const struct urds_addr *to)
{
    struct raw_shm raw = {.socket = shm_name_connect(to),
                          .page_fd = shared_memory_create("raw", sizeof(struct doorbell_page))};
    REQUIRE(raw.socket >= 0 && raw.page_fd >= 0);
    return raw;
}

struct shm_handshake raw_shm_dial(const struct urds_addr *to)
{
    return (struct shm_handshake){
        .magic = SHM_HANDSHAKE_MAGIC, .kind = SHM_HANDSHAKE_DIAL, .from = *to, .to = *to};
}

bool raw_shm_take_answer(struct raw_shm *raw)
{
    struct shm_handshake answer;
    int fds[PACKET_FDS_MAX];
    void *page;
    if (handshake_receive(raw->socket, &answer, fds) != 2)
        return false;
    REQUIRE(shared_memory_map(fds[0], sizeof(struct doorbell_page), &page) == 0);
    REQUIRE(shared_memory_map(fds[1], LINK_MEMORY, &raw->memory) == 0);
    REQUIRE(ftruncate(fds[0], 0) < 0 && ftruncate(fds[1], 0) < 0);
    deferred_close_all(fds, 2);
    raw->doorbell = (struct doorbell){page, answer.doorbell, raw->socket};
    return true;
}

struct raw_shm raw_shm_link(struct rig *rig)
{
    struct raw_shm raw = raw_shm_connect(&rig->address);
    struct shm_handshake dial = raw_shm_dial(&rig->address);
    REQUIRE(handshake_send(raw.socket, &dial, &raw.page_fd) == 0);
    RIG_UNTIL(rig, raw_shm_take_answer(&raw));
    return raw;
}

void raw_shm_close(struct raw_shm *raw)
{
    close(raw->socket);
    close(raw->page_fd);
    shared_memory_unmap(raw->doorbell.page, sizeof(struct doorbell_page));
    shared_memory_unmap(raw->memory, LINK_MEMORY);
}

void raw_send_with_fds(int socket, const void *data, size_t length, const int *fds, size_t count)
{
    REQUIRE(count <= FDS_MAX);
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(FDS_MAX * sizeof(int))];
    } control = {.room = {0}};
    control.header = (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(control.room + CMSG_LEN(0), fds, count * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, length},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0};
    REQUIRE(sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)length);
}

int raw_tcp_connect(const struct urds_addr *to)
{
    struct sockaddr_storage name;
    socklen_t length = urds_addr_to_sockaddr(to, &name);
    int fd = socket(name.ss_family, SOCK_STREAM, 0);
    REQUIRE(fd >= 0 && connect(fd, (struct sockaddr *)&name, length) == 0);
    return fd;
}

int raw_tcp_link(struct rig *rig)
{
    int fd = raw_tcp_connect(&rig->address);
    struct tcp_handshake handshake = {.magic = TCP_MAGIC, .kind = TCP_DIAL};
    REQUIRE(send(fd, &handshake, sizeof(handshake), 0) == sizeof(handshake));
    RIG_UNTIL(rig, recv(fd, &handshake, sizeof(handshake), MSG_DONTWAIT) == sizeof(handshake));
    REQUIRE(handshake.kind == TCP_ACCEPT);
    return fd;
}

void raw_tcp_reset(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(socket);
}

bool raw_is_closed(int socket)
{
    char bytes[256];
    ssize_t length;
    while ((length = recv(socket, bytes, sizeof(bytes), MSG_DONTWAIT)) > 0)
        continue;
    return length == 0 || errno != EAGAIN;
}
