#include "stress/task/message.h"

#include "stress/plan/address.h"

enum marker_offset {
    MARKER_RUN = 0,
    MARKER_SEQUENCE = 8,
    MARKER_KIND = 12,
    MARKER_CHECKSUM = 14,
};

enum rdma_offset {
    RDMA_ADDRESS = 20,
    RDMA_OFFSET = 28,
    RDMA_PATTERN = 36,
    RDMA_COOKIE = 44,
    RDMA_SIZE = 52,
    RDMA_COUNT = 56,
};

_Static_assert(URDS_TRANSFER_READ == 1 && URDS_TRANSFER_WRITE == 2, "as in the stock header");

void rdma_fields_write(uint8_t *message, const struct rdma_fields *fields)
{
    message[HEADER_RDMA] = fields->op;
    bytes_put(message + RDMA_ADDRESS, 8, fields->address);
    bytes_put(message + RDMA_OFFSET, 8, fields->offset);
    bytes_put(message + RDMA_PATTERN, 8, fields->pattern);
    bytes_put(message + RDMA_COOKIE, 8, fields->cookie);
    bytes_put(message + RDMA_SIZE, 4, fields->size);
    bytes_put(message + RDMA_COUNT, 4, fields->count);
}

struct rdma_fields rdma_fields_read(const uint8_t *message)
{
    return (struct rdma_fields){.op = message[HEADER_RDMA],
                                .address = bytes_get(message + RDMA_ADDRESS, 8),
                                .offset = bytes_get(message + RDMA_OFFSET, 8),
                                .pattern = bytes_get(message + RDMA_PATTERN, 8),
                                .cookie = bytes_get(message + RDMA_COOKIE, 8),
                                .size = (uint32_t)bytes_get(message + RDMA_SIZE, 4),
                                .count = (uint32_t)bytes_get(message + RDMA_COUNT, 4)};
}

void header_template_init(struct header_template *template, const struct urds_addr *from,
                          const struct urds_addr *to, const struct plan *plan)
{
    bool ipv6 = !urds_addr_is_ipv4(from);
    *template = (struct header_template){.size = (uint32_t)message_header_size(ipv6),
                                         .checksum_mask = plan->stock ? 0 : UINT16_MAX,
                                         .has_rdma = plan->rdma_size || plan->stock};
    if (ipv6) {
        memcpy(template->bytes + HEADER_IPV6, &from->ip, sizeof(from->ip));
        memcpy(template->bytes + HEADER_IPV6 + sizeof(from->ip), &to->ip, sizeof(to->ip));
    } else {
        memcpy(template->bytes + HEADER_IPV4, from->ip.s6_addr + ADDRESS_IPV4_AT, 4);
        memcpy(template->bytes + HEADER_IPV4 + 4, to->ip.s6_addr + ADDRESS_IPV4_AT, 4);
    }
    bytes_put(template->bytes + HEADER_PORTS, 2, from->port);
    bytes_put(template->bytes + HEADER_PORTS + 2, 2, to->port);
}

void marker_write(uint8_t message[MARKER_SIZE], enum marker marker, uint64_t run_id,
                  uint32_t next_sequence)
{
    struct header checked = {.sequence = next_sequence, .slot = (uint16_t)marker};
    bytes_put(message + MARKER_RUN, 8, run_id);
    bytes_put(message + MARKER_SEQUENCE, 4, next_sequence);
    bytes_put(message + MARKER_KIND, 2, marker);
    bytes_put(message + MARKER_CHECKSUM, 2, header_checksum(checked));
}

enum marker marker_read(const uint8_t *message, size_t length, uint64_t run_id,
                        uint32_t *next_sequence)
{
    uint8_t expected[MARKER_SIZE];
    if (length != MARKER_SIZE || bytes_get(message + MARKER_KIND, 2) > MARKER_LAST_ACK)
        return MARKER_NONE;
    enum marker marker = (enum marker)bytes_get(message + MARKER_KIND, 2);
    *next_sequence = (uint32_t)bytes_get(message + MARKER_SEQUENCE, 4);
    marker_write(expected, marker, run_id, *next_sequence);
    return memcmp(message, expected, MARKER_SIZE) == 0 ? marker : MARKER_NONE;
}
