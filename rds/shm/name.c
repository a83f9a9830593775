#include "rds/shm/name.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "rds/shm/disposal.h"

#define PORT_PREFIX "urds/%u/"
#define LISTENING_FLAGS " 00010000 " /* as /proc/net/unix shows a listener */

typedef int attach_fn(int fd, const struct sockaddr *name, socklen_t length);

static int bind_and_listen(int fd, const struct sockaddr *name, socklen_t length)
{
    return bind(fd, name, length) < 0 ? -1 : listen(fd, SOMAXCONN);
}

static int connect_to(int fd, const struct sockaddr *name, socklen_t length)
{
    return connect(fd, name, length);
}

static int open_named(const struct urds_addr *addr, attach_fn *attach)
{
    char host[INET6_ADDRSTRLEN];
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    inet_ntop(AF_INET6, &addr->ip, host, sizeof(host));
    int length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, PORT_PREFIX "%s/%u",
                          addr->port, host, addr->scope_id);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (attach(fd, (struct sockaddr *)&name,
               (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + (socklen_t)length) == 0)
        return fd;
    int error = errno;
    close(fd);
    return -error;
}

static int connect_to_wildcard(uint16_t port)
{
    return open_named(&(struct urds_addr){.port = port}, connect_to);
}

static bool has_wildcard_listener(uint16_t port)
{
    int fd = connect_to_wildcard(port);
    if (fd >= 0)
        dispose_of_socket(fd);
    return fd >= 0 || fd == -EAGAIN;
}

/* Addresses are too many to probe (127.0.0.0/8 alone), so this reads the kernel's list. */
static bool has_specific_listener(uint16_t port)
{
    FILE *sockets = fopen("/proc/thread-self/net/unix", "re");
    if (!sockets)
        return false;
    char prefix[32], line[256];
    int length = snprintf(prefix, sizeof(prefix), " @" PORT_PREFIX, port);
    bool found = false;
    while (!found && fgets(line, sizeof(line), sockets)) {
        const char *name = strstr(line, prefix);
        found = name && strstr(line, LISTENING_FLAGS) && strncmp(name + length, "::/", 3) != 0;
    }
    fclose(sockets);
    return found;
}

/* Each side listens before it looks for the other, so of two that race at least one gives way. */
int shm_name_bind(const struct urds_addr *local)
{
    int fd = open_named(local, bind_and_listen);
    if (fd < 0)
        return fd;
    if (IN6_IS_ADDR_UNSPECIFIED(&local->ip) ? has_specific_listener(local->port)
                                            : has_wildcard_listener(local->port)) {
        close(fd);
        return -EADDRINUSE;
    }
    return fd;
}

int shm_name_connect(const struct urds_addr *remote)
{
    int fd = open_named(remote, connect_to);
    return fd == -ECONNREFUSED ? connect_to_wildcard(remote->port) : fd;
}
