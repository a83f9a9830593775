/* Small operations on addresses. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <urds.h>

#define ADDRESS_IPV4_AT 12 /* where an IPv4 address lies in its mapped form */

static inline bool address_same_host(const struct urds_addr *a, const struct urds_addr *b)
{
    return memcmp(&a->ip, &b->ip, sizeof(a->ip)) == 0;
}

static inline bool address_equal(const struct urds_addr *a, const struct urds_addr *b)
{
    return a->port == b->port && address_same_host(a, b);
}

static inline struct urds_addr address_with_port(const struct urds_addr *host, uint64_t port)
{
    return (struct urds_addr){.ip = host->ip, .scope_id = host->scope_id, .port = (uint16_t)port};
}

/* :: or 0.0.0.0. */
static inline bool address_is_any(const struct urds_addr *addr)
{
    return IN6_IS_ADDR_UNSPECIFIED(&addr->ip) ||
           (urds_addr_is_ipv4(addr) && !addr->ip.s6_addr32[3]);
}
