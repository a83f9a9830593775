/* Addresses: to and from sockets and text. */
#include "rds/base/addr.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <urds.h>

#include "rds/base/error.h"

#define IPV4_OFFSET 12

int urds_addr_is_ipv4(const struct urds_addr *addr)
{
    return addr ? IN6_IS_ADDR_V4MAPPED(&addr->ip) : 0;
}

int urds_addr_from_sockaddr(struct urds_addr *addr, const struct sockaddr *from)
{
    if (!addr || !from)
        return refuse_null(__func__, "a socket address and a place for the result");
    if (from->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const struct sockaddr_in *)from;

        *addr = (struct urds_addr){.port = ntohs(v4->sin_port)};
        addr->ip.s6_addr16[5] = 0xffff;
        addr->ip.s6_addr32[3] = v4->sin_addr.s_addr;
        return 0;
    }
    if (from->sa_family == AF_INET6) {
        const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)from;

        *addr = (struct urds_addr){.ip = v6->sin6_addr, .port = ntohs(v6->sin6_port)};
        addr->scope_id = IN6_IS_ADDR_LINKLOCAL(&addr->ip) ? v6->sin6_scope_id : 0;
        return 0;
    }
    return explain(-EAFNOSUPPORT, "address family %d is neither IPv4 nor IPv6", from->sa_family);
}

socklen_t urds_addr_to_sockaddr(const struct urds_addr *addr, struct sockaddr_storage *to)
{
    if (!addr || !to) {
        refuse_null(__func__, "an address and a place for the result");
        return 0;
    }

    const struct sockaddr_in v4 = {.sin_family = AF_INET,
                                   .sin_port = htons(addr->port),
                                   .sin_addr.s_addr = addr->ip.s6_addr32[3]};
    const struct sockaddr_in6 v6 = {.sin6_family = AF_INET6,
                                    .sin6_port = htons(addr->port),
                                    .sin6_addr = addr->ip,
                                    .sin6_scope_id = addr->scope_id};

    memset(to, 0, sizeof(*to));
    if (urds_addr_is_ipv4(addr)) {
        memcpy(to, &v4, sizeof(v4));
        return sizeof(v4);
    }
    memcpy(to, &v6, sizeof(v6));
    return sizeof(v6);
}

int urds_addr_resolve(struct urds_addr *addr, const char *host, uint16_t port)
{
    if (!addr || !host)
        return refuse_null(__func__, "a host and a place for its address");

    const struct addrinfo hints = {.ai_socktype = SOCK_DGRAM};
    struct addrinfo *found;
    int result = getaddrinfo(host, NULL, &hints, &found);

    if (result)
        return explain(-ENOENT, "cannot look up host \"%s\": %s; check the name or give an address",
                       host, gai_strerror(result));
    result = urds_addr_from_sockaddr(addr, found->ai_addr);
    freeaddrinfo(found);
    addr->port = port;
    return result;
}

const char *urds_addr_host(const struct urds_addr *addr, char text[URDS_ADDR_TEXT])
{
    if (!addr || !text)
        return refuse_null_text(__func__, "an address and a buffer", text);
    if (urds_addr_is_ipv4(addr))
        return inet_ntop(AF_INET, &addr->ip.s6_addr[IPV4_OFFSET], text, URDS_ADDR_TEXT);
    return inet_ntop(AF_INET6, &addr->ip, text, URDS_ADDR_TEXT);
}

const char *urds_addr_text(const struct urds_addr *addr, char text[URDS_ADDR_TEXT])
{
    char host[URDS_ADDR_TEXT];

    if (!addr || !text)
        return refuse_null_text(__func__, "an address and a buffer", text);
    snprintf(text, URDS_ADDR_TEXT, urds_addr_is_ipv4(addr) ? "%.46s:%u" : "[%.46s]:%u",
             urds_addr_host(addr, host), addr->port);
    return text;
}

bool addr_is_wildcard(const struct urds_addr *addr)
{
    return urds_addr_is_ipv4(addr) ? addr->ip.s6_addr32[3] == INADDR_ANY
                                   : IN6_IS_ADDR_UNSPECIFIED(&addr->ip);
}

bool addr_names_one_host(const struct urds_addr *addr)
{
    uint32_t v4 = ntohl(addr->ip.s6_addr32[3]);

    if (urds_addr_is_ipv4(addr))
        return v4 != INADDR_ANY && v4 != INADDR_BROADCAST && !IN_MULTICAST(v4);
    return !IN6_IS_ADDR_UNSPECIFIED(&addr->ip) && !IN6_IS_ADDR_MULTICAST(&addr->ip);
}

int addr_compare(const void *first, const void *second)
{
    const struct urds_addr *a = first, *b = second;

    return a->port != b->port ? a->port - b->port : memcmp(&a->ip, &b->ip, sizeof(a->ip));
}

int addr_check_destination(const struct urds_addr *local, const struct urds_addr *to)
{
    char source[URDS_ADDR_TEXT], destination[URDS_ADDR_TEXT];

    if (!addr_names_one_host(to))
        return explain(-EINVAL, "cannot send to %s; give the address of one host",
                       urds_addr_host(to, destination));
    if (urds_addr_is_ipv4(to) != urds_addr_is_ipv4(local))
        return explain(-EAFNOSUPPORT, "cannot send from %s to %s; use one address family",
                       urds_addr_host(local, source), urds_addr_host(to, destination));
    return 0;
}
