/* A dialler sends any bytes, handshake included, in pieces of any size. The frames that come out
 * must be exactly those that a plain reading of the stream finds. */
#include <endian.h>
#include <netinet/tcp.h>
#include <string.h>

#include "rds/transport/tcp/tcp.h"
#include "rds/transport/tcp/wire.h"
#include "tests/fuzz/fuzz.h"
#include "tests/transport/rig.h"

#define PIECES_MAX 16

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    static const uint32_t lengths[] = {FRAME_MIN, 113, FRAME_MAX, 50};
    static uint8_t input[2 * FRAME_MAX] = {5};
    struct tcp_handshake dial = {.magic = TCP_MAGIC, .kind = TCP_DIAL};
    memcpy(input + 1, &dial, sizeof(dial));
    size_t size = 1 + sizeof(dial);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        memcpy(input + size, &(uint64_t){htobe64(lengths[i])}, TCP_PREFIX);
        size += tcp_record_size(lengths[i]);
        emit(input, size);
    }
}

struct expected {
    const uint8_t *next, *end;
};

/* The length of the next frame, or 0 if there is no whole and proper one. */
static uint32_t next_length(const struct expected *expected)
{
    uint64_t length;
    if (expected->end - expected->next < TCP_PREFIX)
        return 0;
    memcpy(&length, expected->next, TCP_PREFIX);
    length = be64toh(length);
    bool proper = length >= FRAME_MIN && length <= FRAME_MAX;
    return proper && tcp_record_size(length) <= expected->end - expected->next ? length : 0;
}

static unsigned poll_and_compare(struct rig *rig, struct expected *expected)
{
    struct frame frames[3];
    unsigned count = rig_poll(rig, frames, COUNT_OF(frames));
    for (unsigned i = 0; i < count; i++) {
        rig_check_frame(&frames[i]);
        REQUIRE(frames[i].length == next_length(expected));
        REQUIRE(memcmp(frames[i].data, expected->next + TCP_PREFIX, frames[i].length) == 0);
        expected->next += tcp_record_size(frames[i].length);
    }
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct rig *rig;
    if (!rig)
        rig = rig_open(tcp_open);
    if (size < 1 + sizeof(struct tcp_handshake))
        return 0;
    struct expected expected = {data + 1 + sizeof(struct tcp_handshake), data + size};
    size_t piece = size / (1 + data[0] % PIECES_MAX) + 1;
    int fd = raw_tcp_connect(&rig->address);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (size_t at = 1; at < size; at += piece) {
        send(fd, data + at, min_u64(piece, size - at), MSG_NOSIGNAL);
        rig_run(rig);
        poll_and_compare(rig, &expected);
    }
    RIG_UNTIL(rig, rig->link_count || raw_is_closed(fd));
    if (rig->link_count)
        RIG_UNTIL(rig, !poll_and_compare(rig, &expected) && !next_length(&expected));
    raw_tcp_reset(fd);
    if (rig->link_count)
        RIG_UNTIL(rig, !poll_and_compare(rig, &expected) && rig_newest(rig)->failure);
    rig_drop_all(rig);
    return 0;
}
