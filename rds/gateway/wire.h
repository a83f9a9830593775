/* Kernel RDS's header and connect data, as Linux writes and reads them. */
#pragma once

#include <stdbool.h>

#include "rds/base/kernel_rds.h"
#include "rds/base/util.h"
#include "rds/base/wire_header.h"

#define GW_FRAGMENT_SIZE 4096U
#define GW_FRAME_MAX (HEADER_SIZE + GW_FRAGMENT_SIZE)
#define GW_MAP_SIZE 8192U /* one bit per port */
#define GW_FLAG_MAP 0x01U
/* Oracle's kernels send heartbeats over RC, as empty messages from port 0 to port 0. Some versions
 * drop the link if the ping is not answered. */
#define GW_FLAG_HEARTBEAT_PING 0x08U
#define GW_FLAG_HEARTBEAT_PONG 0x10U

#define GW_PING_PORT 0U
#define GW_RC_PORT_IPV4 18634U
#define GW_PORT 16385U /* RC over IPv6, and TCP */

/* An extension that is absent reads as 0. */
struct gw_header {
    uint64_t sequence, ack;
    uint64_t cookie;   /* of a region that the sender offers */
    uint32_t used_key; /* of a region that the sender has just read or written */
    uint32_t length;   /* of the whole message */
    uint16_t source_port, destination_port;
    uint16_t paths; /* how many TCP sockets the sender wants */
    uint8_t flags;
};

void gw_header_encode(const struct gw_header *header, uint8_t bytes[HEADER_SIZE]);
/* False if the checksum is wrong. */
bool gw_header_decode(struct gw_header *header, const uint8_t bytes[HEADER_SIZE]);

static inline bool gw_header_is_map(const struct gw_header *header)
{
    return header->flags == GW_FLAG_MAP;
}

static inline bool gw_header_is_heartbeat(const struct gw_header *header)
{
    return !header->source_port && !header->destination_port &&
           (header->flags & (GW_FLAG_HEARTBEAT_PING | GW_FLAG_HEARTBEAT_PONG));
}

static inline bool gw_map_has(const uint8_t map[GW_MAP_SIZE], uint16_t port)
{
    return map[port / 8] >> (port % 8) & 1;
}

static inline void gw_map_add(uint8_t map[GW_MAP_SIZE], uint16_t port)
{
    map[port / 8] |= (uint8_t)(1U << (port % 8));
}

/* What an RC request and its answer carry. */
struct gw_private_data {
    struct in6_addr sender, receiver;
    uint8_t major, minor, tos;
};

#define GW_PRIVATE_DATA_MAX 56U
/* Mainline and Oracle's current kernels accept a dial with version 3.1, with any type of service.
 */
#define GW_VERSION_MAJOR 3
#define GW_VERSION_MINOR 1

/* Returns the length, which depends on the family of the addresses. */
uint8_t gw_private_data_encode(const struct gw_private_data *private_data,
                               uint8_t bytes[GW_PRIVATE_DATA_MAX]);
/* Returns false if the data is too short, or names a protocol version that we do not support. */
bool gw_private_data_decode(struct gw_private_data *private_data, const uint8_t *bytes,
                            size_t length, bool is_ipv4);
