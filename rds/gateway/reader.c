#include "rds/gateway/reader.h"

#include <stdlib.h>
#include <string.h>

static enum gw_read_result refuse(struct gw_reader *reader, const char *error)
{
    reader->header_filled = 0;
    reader->error = error;
    return GW_READ_MALFORMED;
}

static enum gw_read_result begin(struct gw_reader *reader, const struct gw_header *header)
{
    if (header->length > KERNEL_MAX_MESSAGE)
        return refuse(reader, "a message claims more than 1 MiB");
    if (header->length > reader->room) {
        free(reader->payload);
        reader->payload = malloc(header->length);
        reader->room = reader->payload ? header->length : 0;
        if (!reader->payload)
            return refuse(reader, "there is no memory for a message");
    }
    reader->header = *header;
    reader->header_filled = HEADER_SIZE;
    return GW_READ_MORE;
}

static enum gw_read_result append(struct gw_reader *reader, const uint8_t *bytes, uint32_t length)
{
    if (length)
        memcpy(reader->payload + reader->filled, bytes, length);
    reader->filled += length;
    return gw_reader_is_whole(reader) ? GW_READ_WHOLE : GW_READ_MORE;
}

static bool is_ack_only(const struct gw_header *header, size_t frame_length)
{
    return frame_length == HEADER_SIZE && !header->source_port && !header->destination_port &&
           !gw_header_is_heartbeat(header);
}

static bool is_same_message(const struct gw_header *first, const struct gw_header *next)
{
    return first->sequence == next->sequence && first->length == next->length &&
           first->source_port == next->source_port &&
           first->destination_port == next->destination_port;
}

enum gw_read_result gw_read_frame(struct gw_reader *reader, const uint8_t *frame, size_t length)
{
    struct gw_header header;

    if (length < HEADER_SIZE)
        return refuse(reader, "a frame is shorter than a header");
    if (!gw_header_decode(&header, frame))
        return refuse(reader, "a header has a wrong checksum");
    if (header.ack > reader->ack)
        reader->ack = header.ack;
    if (is_ack_only(&header, length))
        return GW_READ_MORE;
    if (!reader->header_filled && begin(reader, &header) == GW_READ_MALFORMED)
        return GW_READ_MALFORMED;
    if (!is_same_message(&reader->header, &header))
        return refuse(reader, "a fragment belongs to another message");

    uint32_t due = min_u32(header.length - reader->filled, GW_FRAGMENT_SIZE);

    if (length - HEADER_SIZE < due)
        return refuse(reader, "a fragment is too short");
    return append(reader, frame + HEADER_SIZE, due);
}

enum gw_read_result gw_read_stream(struct gw_reader *reader, const uint8_t *bytes, size_t *length)
{
    uint32_t of_header = (uint32_t)min_u64(HEADER_SIZE - reader->header_filled, *length);
    struct gw_header header;

    memcpy(reader->header_bytes + reader->header_filled, bytes, of_header);
    reader->header_filled += of_header;
    if (reader->header_filled < HEADER_SIZE)
        return GW_READ_MORE;
    if (of_header && !gw_header_decode(&header, reader->header_bytes))
        return refuse(reader, "a header has a wrong checksum");
    if (of_header && begin(reader, &header) == GW_READ_MALFORMED)
        return GW_READ_MALFORMED;

    uint32_t due = (uint32_t)min_u64(reader->header.length - reader->filled, *length - of_header);

    *length = of_header + due;
    return append(reader, bytes + of_header, due);
}

void gw_reader_next(struct gw_reader *reader)
{
    reader->header_filled = reader->filled = 0;
}

void gw_reader_clear(struct gw_reader *reader)
{
    free(reader->payload);
    *reader = (struct gw_reader){0};
}
