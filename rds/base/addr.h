/* Internal helpers for addresses. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* The ports from which an endpoint gets one if it names none. */
#define EPHEMERAL_FIRST 32768U
#define EPHEMERAL_COUNT 28232U

/* Whether the IP address is :: or 0.0.0.0, which stand for every address of the host. */
bool addr_is_wildcard(const struct urds_addr *addr);
/* False for the unspecified, broadcast and multicast addresses. */
bool addr_names_one_host(const struct urds_addr *addr);
/* Compares only the port and the IP address. It is for trees whose items begin with an address. */
int addr_compare(const void *first, const void *second);
/* Checks that an endpoint bound to local could send to this address at all. Returns 0, or fails
 * through explain() with -EINVAL or -EAFNOSUPPORT. */
int addr_check_destination(const struct urds_addr *local, const struct urds_addr *to);
