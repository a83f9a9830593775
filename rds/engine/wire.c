#include "rds/engine/wire.h"

#include <string.h>

#define HELLO_MAGIC 0x75524453U /* "uRDS" */

struct wire_hello {
    uint32_t magic;
    uint8_t version, kind, tos, reserved;
    uint16_t source_port, destination_port;
    uint32_t features;
    uint64_t incarnation;
    uint32_t attempt, large_frame;
};

_Static_assert(sizeof(struct wire_hello) == HELLO_SIZE, "a hello has no hidden padding");

void extension_write(struct wire_header *header, struct extension extension)
{
    _Static_assert(sizeof(extension) == sizeof(header->extensions), "it has no hidden padding");
    extension.key = htobe32(extension.key);
    extension.address = htobe64(extension.address);
    memcpy(header->extensions, &extension, sizeof(extension));
    header->flags |= WIRE_EXTENDED;
}

struct extension extension_read(const struct wire_header *header)
{
    struct extension extension = {0};

    if (header->flags & WIRE_EXTENDED)
        memcpy(&extension, header->extensions, sizeof(extension));
    extension.key = be32toh(extension.key);
    extension.address = be64toh(extension.address);
    return extension;
}

struct hello_bytes hello_encode(const struct hello *hello)
{
    const struct wire_hello wire = {
        .magic = htobe32(HELLO_MAGIC),
        .version = hello->version,
        .kind = hello->kind,
        .tos = hello->tos,
        .source_port = htobe16(hello->source_port),
        .destination_port = htobe16(hello->destination_port),
        .features = htobe32(hello->features),
        .incarnation = htobe64(hello->incarnation),
        .attempt = htobe32(hello->attempt),
        .large_frame = htobe32(hello->large_frame),
    };
    struct hello_bytes bytes;

    memcpy(&bytes, &wire, sizeof(bytes));
    return bytes;
}

bool hello_decode(struct hello *hello, const struct hello_bytes *bytes)
{
    struct wire_hello wire;

    memcpy(&wire, bytes, sizeof(wire));
    *hello = (struct hello){
        .version = wire.version,
        .kind = wire.kind,
        .tos = wire.tos,
        .source_port = be16toh(wire.source_port),
        .destination_port = be16toh(wire.destination_port),
        .features = be32toh(wire.features),
        .incarnation = be64toh(wire.incarnation),
        .attempt = be32toh(wire.attempt),
        .large_frame = be32toh(wire.large_frame),
    };
    return be32toh(wire.magic) == HELLO_MAGIC;
}
