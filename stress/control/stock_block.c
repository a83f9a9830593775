/* The block has 113 bytes over IPv6, 77 with a ToS, --async or an option of the JSON exchange, and
 * otherwise 59. Stock ignores the suppress_warnings byte, so that carries our mark. */
#include "stress/control/stock_block.h"

#include <ctype.h>

#include "stress/plan/address.h"
#include "stress/plan/bytes.h"

#define JSON_FLAG "json"
#define JSON_FLAG_AT 8 /* its offset in the version string */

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

#define AT(member) offsetof(struct plan, member)

const struct block_field block_fields[] = {
    {"req_depth", 0, 4, AT(depth)},
    {"req_size", 4, 4, AT(request_size)},
    {"ack_size", 8, 4, AT(ack_size)},
    {"rdma_size", 12, 4, AT(rdma_size)},
    {"starting_port", 24, 2, AT(port)},
    {"nr_tasks", 26, 2, AT(tasks)},
    {"run_time", 28, 4, AT(run_time_s)},
    {"summary_only", 32, 1, AT(summary_only)},
    {"rtprio", 33, 1, AT(realtime)},
    {"tracing", 34, 1, AT(trace)},
    {"verify", 35, 1, AT(verify)},
    {"show_params", 36, 1, AT(show_params)},
    {"show_perfdata", 37, 1, AT(show_perfdata)},
    {"use_cong_monitor", 38, 1, AT(congestion_monitor)},
    {"rdma_use_once", 39, 1, AT(rdma_once)},
    {"rdma_use_get_mr", 40, 1, AT(rdma_get_mr)},
    {"rdma_use_fence", 41, 1, AT(rdma_fence)},
    {"rdma_cache_mrs", 42, 1, AT(rdma_cache)},
    {"rdma_key_o_meter", 43, 1, AT(rdma_key_meter)},
    {"simplex", 45, 1, AT(one_way)},
    {"rw_mode", 46, 1, AT(rdma_mode)},
    {"rdma_vector", 47, 4, AT(rdma_buffers)},
    {"rdma_alignment", 51, 4, AT(rdma_alignment)},
    {"connect_retries", 55, 4, AT(connect_retries)},
    {"tos", 59, 1, AT(tos)},
    {"async", 60, 1, AT(async)},
    {0},
};

size_t block_encode(uint8_t bytes[BLOCK_MAX_SIZE], const struct stock_block *block)
{
    bool ipv6 = !urds_addr_is_ipv4(&block->passive);
    bool versioned = ipv6 || block->plan.tos || block->plan.async || block->json;
    uint8_t *body = bytes + (versioned ? BLOCK_VERSION_SIZE : 0);
    memset(bytes, 0, BLOCK_MAX_SIZE);
    if (versioned)
        memcpy(bytes, BLOCK_STOCK_VERSION, sizeof(BLOCK_STOCK_VERSION));
    if (block->json)
        memcpy(bytes + JSON_FLAG_AT, JSON_FLAG, sizeof(JSON_FLAG));
    for (const struct block_field *field = block_fields; field->key; field++)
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

size_t block_decode(struct stock_block *block, const uint8_t *bytes, size_t length, bool ipv6)
{
    if (length < BLOCK_VERSION_SIZE)
        return 0;
    /* The short form begins with the depth, and no real depth looks like a version. Any version is
     * accepted here, so that an error can name it. */
    bool versioned = ipv6 || (isdigit(bytes[0]) && bytes[1] == '.');
    size_t skip = versioned ? BLOCK_VERSION_SIZE : 0;
    size_t body_size = ipv6 ? IPV6_BODY : versioned ? LONG_BODY : SHORT_BODY;
    if (length < skip + body_size)
        return 0;
    const uint8_t *body = bytes + skip;
    *block = (struct stock_block){.mark = body[AT_MARK]};
    memcpy(block->version, bytes, skip);
    block->json = strcmp(block->version + JSON_FLAG_AT, JSON_FLAG) == 0;
    for (const struct block_field *field = block_fields; field->key && field->at < body_size;
         field++)
        *(uint64_t *)((char *)&block->plan + field->member) =
            bytes_get(body + field->at, field->width);
    decode_address(&block->passive, body + (ipv6 ? AT_PASSIVE_IPV6 : AT_PASSIVE_IPV4), ipv6);
    decode_address(&block->active, body + (ipv6 ? AT_ACTIVE_IPV6 : AT_ACTIVE_IPV4), ipv6);
    return skip + body_size;
}
