#include "rds/transport/shm/name.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "rds/socket/deferred_close.h"
#include "rds/socket/listener.h"
#include "rds/socket/packet.h"

#define PORT_PREFIX "urds/%u/"
#define LISTENING_FLAGS " 00010000 " /* as /proc/net/unix shows a listener */

static int open_socket(const struct urds_addr *addr, int (*open_named)(const char *name))
{
    char name[PACKET_NAME_SIZE], host[INET6_ADDRSTRLEN];
    inet_ntop(AF_INET6, &addr->ip, host, sizeof(host));
    snprintf(name, sizeof(name), PORT_PREFIX "%s/%u", addr->port, host, addr->scope_id);
    return open_named(name);
}

static int bind_and_listen(const char *name)
{
    int fd = packet_bind(name);
    if (fd < 0 || listen(fd, LISTEN_BACKLOG) == 0)
        return fd;
    int error = errno;
    close(fd);
    return -error;
}

static int connect_to_wildcard(uint16_t port)
{
    return open_socket(&(struct urds_addr){.port = port}, packet_connect);
}

static bool has_wildcard_listener(uint16_t port)
{
    int fd = connect_to_wildcard(port);
    if (fd >= 0)
        deferred_close_socket(fd);
    return fd >= 0 || fd == -EAGAIN;
}

/* There are too many local addresses to try each (127.0.0.0/8 alone has millions), so this reads
 * the kernel's list of sockets. */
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

/* We listen before we look for a conflict. If two endpoints race, at least one of them sees the
 * other. */
int shm_name_bind(const struct urds_addr *local)
{
    int fd = open_socket(local, bind_and_listen);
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
    int fd = open_socket(remote, packet_connect);
    return fd == -ECONNREFUSED ? connect_to_wildcard(remote->port) : fd;
}
