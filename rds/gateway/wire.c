#include "rds/gateway/wire.h"

#include <string.h>

enum gw_extension {
    GW_EXTENSION_END,
    GW_EXTENSION_VERSION,
    GW_EXTENSION_USED_KEY,
    GW_EXTENSION_COOKIE,
    GW_EXTENSION_TRANSFER_BYTES,
    GW_EXTENSION_PATHS,
    GW_EXTENSION_GENERATION,
    GW_EXTENSION_CAPABILITIES,
    GW_EXTENSION_PATH_INDEX,
    GW_EXTENSION_PAYLOAD_CHECKSUM,
    GW_EXTENSION_LIMIT,
};

/* An extension has no length field, so we need the size even of those that we skip. Types 4, 7, 8
 * and 9 are from Oracle's kernels, and the sizes of 4 and 9 include their structs' padding. */
static const uint8_t extension_sizes[GW_EXTENSION_LIMIT] = {
    [GW_EXTENSION_VERSION] = 4,
    [GW_EXTENSION_USED_KEY] = 4,
    [GW_EXTENSION_COOKIE] = 8,
    [GW_EXTENSION_TRANSFER_BYTES] = 8,
    [GW_EXTENSION_PATHS] = 2,
    [GW_EXTENSION_GENERATION] = 4,
    [GW_EXTENSION_CAPABILITIES] = 4,
    [GW_EXTENSION_PATH_INDEX] = 1,
    [GW_EXTENSION_PAYLOAD_CHECKSUM] = 8,
};

static uint16_t folded_sum(const uint8_t bytes[HEADER_SIZE])
{
    uint32_t sum = 0;

    for (size_t i = 0; i < HEADER_SIZE; i += 2)
        sum += (uint32_t)bytes[i] << 8 | bytes[i + 1];
    sum = (sum & UINT16_MAX) + (sum >> 16);
    return (uint16_t)(sum + (sum >> 16));
}

/* A cookie has its key in the low half, and the wire has the key first. */
static uint64_t swap_halves(uint64_t value)
{
    return value << 32 | value >> 32;
}

static uint8_t *put_extension(uint8_t *at, enum gw_extension type, uint64_t value)
{
    if (!value)
        return at;
    *at++ = (uint8_t)type;
    for (unsigned left = extension_sizes[type]; left; left--)
        *at++ = (uint8_t)(value >> 8 * (left - 1));
    return at;
}

void gw_header_encode(const struct gw_header *header, uint8_t bytes[HEADER_SIZE])
{
    struct wire_header wire = {
        .sequence = htobe64(header->sequence),
        .ack = htobe64(header->ack),
        .length = htobe32(header->length),
        .source_port = htobe16(header->source_port),
        .destination_port = htobe16(header->destination_port),
        .flags = header->flags,
    };

    /* All three would not fit, and a probe has no use for the other two. */
    if (header->paths)
        put_extension(wire.extensions, GW_EXTENSION_PATHS, header->paths);
    else
        put_extension(put_extension(wire.extensions, GW_EXTENSION_USED_KEY, header->used_key),
                      GW_EXTENSION_COOKIE, swap_halves(header->cookie));
    wire.checksum = htobe16((uint16_t)~folded_sum((const uint8_t *)&wire));
    memcpy(bytes, &wire, sizeof(wire));
}

/* Stops at an unknown type, since the bytes after it could be its body. */
static void read_extensions(struct gw_header *header, const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at != GW_EXTENSION_END && *at < GW_EXTENSION_LIMIT &&
           extension_sizes[*at] < end - at) {
        enum gw_extension type = *at++;
        uint64_t value = 0;

        for (unsigned left = extension_sizes[type]; left; left--)
            value = value << 8 | *at++;
        if (type == GW_EXTENSION_USED_KEY)
            header->used_key = (uint32_t)value;
        else if (type == GW_EXTENSION_COOKIE)
            header->cookie = swap_halves(value);
        else if (type == GW_EXTENSION_PATHS)
            header->paths = (uint16_t)value;
    }
}

bool gw_header_decode(struct gw_header *header, const uint8_t bytes[HEADER_SIZE])
{
    struct wire_header wire;

    memcpy(&wire, bytes, sizeof(wire));
    *header = (struct gw_header){
        .sequence = be64toh(wire.sequence),
        .ack = be64toh(wire.ack),
        .length = be32toh(wire.length),
        .source_port = be16toh(wire.source_port),
        .destination_port = be16toh(wire.destination_port),
        .flags = wire.flags,
    };
    read_extensions(header, wire.extensions, wire.extensions + sizeof(wire.extensions));
    return !wire.checksum || folded_sum((const uint8_t *)&wire) == UINT16_MAX;
}

/* The part of the private data after the two addresses. Offering no credits turns the kernel's flow
 * control off. */
struct private_data_tail {
    uint8_t major, minor;
    uint16_t minors;
    uint8_t tos, reserved[3], ack[8], credits[4], padding[4];
};

#define SUPPORTED_MINORS 0x0003U

static size_t address_size(bool is_ipv4)
{
    return is_ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

uint8_t gw_private_data_encode(const struct gw_private_data *private_data,
                               uint8_t bytes[GW_PRIVATE_DATA_MAX])
{
    const struct private_data_tail tail = {.major = private_data->major,
                                           .minor = private_data->minor,
                                           .minors = htobe16(SUPPORTED_MINORS),
                                           .tos = private_data->tos};
    size_t size = address_size(IN6_IS_ADDR_V4MAPPED(&private_data->sender));
    size_t skipped = sizeof(struct in6_addr) - size;

    memcpy(bytes, private_data->sender.s6_addr + skipped, size);
    memcpy(bytes + size, private_data->receiver.s6_addr + skipped, size);
    memcpy(bytes + 2 * size, &tail, sizeof(tail));
    return (uint8_t)(2 * size + sizeof(tail));
}

static struct in6_addr read_address(const uint8_t *bytes, size_t size)
{
    struct in6_addr ip = {.s6_addr = {[10] = 0xff, 0xff}};

    memcpy(ip.s6_addr + sizeof(ip) - size, bytes, size);
    return ip;
}

bool gw_private_data_decode(struct gw_private_data *private_data, const uint8_t *bytes,
                            size_t length, bool is_ipv4)
{
    size_t size = address_size(is_ipv4);
    struct private_data_tail tail;

    if (length < 2 * size + sizeof(tail) - sizeof(tail.padding))
        return false;
    memcpy(&tail, bytes + 2 * size, offsetof(struct private_data_tail, padding));
    *private_data = (struct gw_private_data){.sender = read_address(bytes, size),
                                             .receiver = read_address(bytes + size, size),
                                             .major = tail.major,
                                             .minor = tail.minor,
                                             .tos = tail.tos};
    return tail.minor <= 1 && (tail.major == 4 || (tail.major == 3 && tail.minor == 1));
}
