#include "stress/control/block.h"

#include <ctype.h>

#include "stress/address.h"
#include "stress/bytes.h"

/* What every stock release calls itself on the wire. */
#define STOCK_VERSION "2.0.7"

/* Offsets count from the end of the version, which the short form lacks. */
enum {
    AT_PASSIVE_IPV4 = 16,
    AT_ACTIVE_IPV4 = 20,
    AT_MARK = 44,
    SHORT_BODY = 59,
    AT_PASSIVE_IPV6 = 61,
    LONG_BODY = 61,
    AT_ACTIVE_IPV6 = 77,
    IPV6_BODY = 97,
};

#define FIELD(at, width, member)                                                                   \
    {                                                                                              \
        at, width, offsetof(struct plan, member)                                                   \
    }

static const struct field {
    size_t at, width, member;
} fields[] = {
    FIELD(0, 4, depth),          FIELD(4, 4, request_size),
    FIELD(8, 4, ack_size),       FIELD(12, 4, rdma_size),
    FIELD(24, 2, port),          FIELD(26, 2, tasks),
    FIELD(28, 4, run_time_s),    FIELD(32, 1, summary_only),
    FIELD(33, 1, realtime),      FIELD(34, 1, trace),
    FIELD(35, 1, verify),        FIELD(36, 1, show_params),
    FIELD(37, 1, show_perfdata), FIELD(38, 1, congestion_monitor),
    FIELD(41, 1, rdma_fence),    FIELD(45, 1, one_way),
    FIELD(47, 4, rdma_buffers),  FIELD(55, 4, connect_retries),
    FIELD(59, 1, tos),           FIELD(60, 1, async),
};

#define FIELDS_END (fields + sizeof(fields) / sizeof(fields[0]))

size_t block_encode(uint8_t bytes[BLOCK_MAX_SIZE], const struct block *block)
{
    bool ipv6 = !urds_addr_is_ipv4(&block->passive);
    bool versioned = ipv6 || block->plan.tos || block->plan.async;
    uint8_t *body = bytes + (versioned ? BLOCK_VERSION_SIZE : 0);
    memset(bytes, 0, BLOCK_MAX_SIZE);
    if (versioned)
        memcpy(bytes, STOCK_VERSION, sizeof(STOCK_VERSION));
    for (const struct field *field = fields; field < FIELDS_END; field++)
        bytes_put(body + field->at, field->width,
                  *(const uint64_t *)((const char *)&block->plan + field->member));
    body[AT_MARK] = block->mark;
    if (ipv6) {
        bytes_put(body + AT_PASSIVE_IPV4, 4, UINT32_MAX);
        memcpy(body + AT_PASSIVE_IPV6, &block->passive.ip, sizeof(struct in6_addr));
        memcpy(body + AT_ACTIVE_IPV6, &block->active.ip, sizeof(struct in6_addr));
        return BLOCK_VERSION_SIZE + IPV6_BODY;
    }
    memcpy(body + AT_PASSIVE_IPV4, block->passive.ip.s6_addr + ADDRESS_IPV4_AT, 4);
    memcpy(body + AT_ACTIVE_IPV4, block->active.ip.s6_addr + ADDRESS_IPV4_AT, 4);
    return versioned ? BLOCK_VERSION_SIZE + LONG_BODY : SHORT_BODY;
}

static void decode_address(struct urds_addr *addr, const uint8_t *bytes, bool ipv6)
{
    if (ipv6) {
        memcpy(&addr->ip, bytes, sizeof(addr->ip));
    } else {
        addr->ip.s6_addr16[5] = UINT16_MAX;
        memcpy(addr->ip.s6_addr + ADDRESS_IPV4_AT, bytes, 4);
    }
}

size_t block_decode(struct block *block, const uint8_t *bytes, size_t length, bool ipv6)
{
    if (length < BLOCK_VERSION_SIZE)
        return 0;
    /* Any version is recognised, so that it can be named. As a depth it would be absurd. */
    bool versioned = ipv6 || (isdigit(bytes[0]) && bytes[1] == '.');
    size_t skip = versioned ? BLOCK_VERSION_SIZE : 0;
    size_t body_size = ipv6 ? IPV6_BODY : versioned ? LONG_BODY : SHORT_BODY;
    if (length < skip + body_size)
        return 0;
    const uint8_t *body = bytes + skip;
    *block = (struct block){.mark = body[AT_MARK]};
    memcpy(block->version, bytes, skip);
    for (const struct field *field = fields; field < FIELDS_END && field->at < body_size; field++)
        *(uint64_t *)((char *)&block->plan + field->member) =
            bytes_get(body + field->at, field->width);
    decode_address(&block->passive, body + (ipv6 ? AT_PASSIVE_IPV6 : AT_PASSIVE_IPV4), ipv6);
    decode_address(&block->active, body + (ipv6 ? AT_ACTIVE_IPV6 : AT_ACTIVE_IPV4), ipv6);
    return skip + body_size;
}
