/* What tasks send each other: requests and acks, which begin with the stock header, and markers.
 * docs/internals/stress.md has the layouts. */
#pragma once

#include <stdbool.h>
#include <urds.h>

#include "stress/plan/bytes.h"
#include "stress/plan/plan.h"

#define MARKER_SIZE 16U

enum header_offset {
    HEADER_SEQUENCE = 0,
    HEADER_IPV4 = 4,
    HEADER_PORTS = 12,
    HEADER_SLOT = 16,
    HEADER_OP = 18,
    HEADER_RDMA = 19,
    HEADER_RETRY = 60,
    HEADER_CHECKSUM = 61,
    HEADER_IPV6 = 64,
};

enum message_op {
    OP_REQUEST = 1,
    OP_ACK = 2,
};

/* The fields that differ from one header to the next. */
struct header {
    uint32_t sequence;
    uint16_t slot;
    uint8_t op;
};

/* The fields that are the same in every header from one task to another. */
struct header_template {
    uint8_t bytes[HEADER_SIZE_IPV6];
    uint32_t size;
    uint16_t checksum_mask; /* 0 for a stock peer, which has no check value */
    bool has_rdma;          /* the fields from HEADER_RDMA vary, and are checked elsewhere */
};

/* The fields for remote memory. An ack echoes those of its request, with the cookie filled in. */
struct rdma_fields {
    uint64_t address, offset, pattern, cookie;
    uint32_t size, count;
    uint8_t op; /* enum urds_transfer */
};

void rdma_fields_write(uint8_t *message, const struct rdma_fields *fields);
struct rdma_fields rdma_fields_read(const uint8_t *message);

void header_template_init(struct header_template *template, const struct urds_addr *from,
                          const struct urds_addr *to, const struct plan *plan);

/* Without this check value, a damaged sequence number would be counted as a loss and a
 * duplicate. */
static inline uint16_t header_checksum(struct header header)
{
    uint64_t fields = (uint64_t)header.sequence << 24 | (uint64_t)header.slot << 8 | header.op;
    return (uint16_t)(fields * UINT64_C(0x9e3779b97f4a7c15) >> 48);
}

static inline void header_write(uint8_t *message, const struct header_template *template,
                                struct header header)
{
    if (template->size == HEADER_SIZE_IPV4)
        memcpy(message, template->bytes, HEADER_SIZE_IPV4);
    else
        memcpy(message, template->bytes, HEADER_SIZE_IPV6);
    bytes_put(message + HEADER_SEQUENCE, 4, header.sequence);
    bytes_put(message + HEADER_SLOT, 2, header.slot);
    message[HEADER_OP] = header.op;
    bytes_put(message + HEADER_CHECKSUM, 2, header_checksum(header) & template->checksum_mask);
}

static inline bool header_fits(const uint8_t *message, const struct header_template *template,
                               size_t from, size_t to)
{
    return memcmp(message + from, template->bytes + from, to - from) == 0;
}

/* Whether the message begins with an undamaged header of this form. */
static inline __attribute__((always_inline)) bool
header_read(struct header *header, const struct header_template *template, const uint8_t *message,
            size_t length)
{
    if (length < template->size)
        return false;
    header->sequence = (uint32_t)bytes_get(message + HEADER_SEQUENCE, 4);
    header->slot = (uint16_t)bytes_get(message + HEADER_SLOT, 2);
    header->op = message[HEADER_OP];
    return (header->op == OP_REQUEST || header->op == OP_ACK) &&
           !((bytes_get(message + HEADER_CHECKSUM, 2) ^ header_checksum(*header)) &
             template->checksum_mask) &&
           header_fits(message, template, HEADER_IPV4, HEADER_SLOT) &&
           (header_fits(message, template, HEADER_RDMA, HEADER_CHECKSUM) || template->has_rdma) &&
           (template->size == HEADER_SIZE_IPV4 ||
            header_fits(message, template, HEADER_SIZE_IPV4, HEADER_SIZE_IPV6));
}

/* A task sends each of these markers to a remote task once, in this order. A marker carries the
 * next sequence number, so it reveals the loss of the last messages, which no later message
 * could. */
enum marker {
    MARKER_NONE,
    MARKER_HELLO,
    MARKER_LAST_REQUEST,
    MARKER_LAST_ACK,
};

/* next_sequence is what the sender's next message would carry. */
void marker_write(uint8_t message[MARKER_SIZE], enum marker marker, uint64_t run_id,
                  uint32_t next_sequence);
/* Returns MARKER_NONE if the message is not a marker of this run. */
enum marker marker_read(const uint8_t *message, size_t length, uint64_t run_id,
                        uint32_t *next_sequence);
