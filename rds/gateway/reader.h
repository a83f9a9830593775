/* Reassembles a kernel's messages from RC frames or from a TCP stream. The input is not trusted. */
#pragma once

#include "rds/gateway/wire.h"

enum gw_read_result {
    GW_READ_MORE,
    GW_READ_WHOLE, /* header and payload hold a message until gw_reader_next */
    GW_READ_MALFORMED,
};

/* Starts zeroed. */
struct gw_reader {
    struct gw_header header; /* of the first frame */
    uint8_t *payload;
    uint32_t room, filled;
    uint32_t header_filled; /* HEADER_SIZE once a message has begun */
    uint8_t header_bytes[HEADER_SIZE];
    uint64_t ack;      /* the highest that any frame carried */
    const char *error; /* what was malformed */
};

enum gw_read_result gw_read_frame(struct gw_reader *reader, const uint8_t *frame, size_t length);
/* Stops at the end of a message. *length is the number of bytes available, and is set to the number
 * used. */
enum gw_read_result gw_read_stream(struct gw_reader *reader, const uint8_t *bytes, size_t *length);
void gw_reader_next(struct gw_reader *reader);
/* Frees its memory, and leaves it ready for a new link. */
void gw_reader_clear(struct gw_reader *reader);

static inline bool gw_reader_is_whole(const struct gw_reader *reader)
{
    return reader->header_filled == HEADER_SIZE && reader->filled == reader->header.length;
}
