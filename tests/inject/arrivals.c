/* Damages one message on its way up from the library. */
#include "stress/task/message.h"
#include "tests/inject/inject.h"

ssize_t __real_urds_recv_borrow(struct urds_endpoint *endpoint, struct urds_addr *from,
                                const void **data);

static struct {
    struct urds_addr from;
    ssize_t length;
    uint8_t bytes[URDS_MAX_MESSAGE];
} kept;

static enum {
    KEPT_UNUSED,
    KEPT_AFTER_NEXT,
    KEPT_NEXT,
} turn;

static ssize_t keep(const struct urds_addr *from, const void *data, ssize_t length)
{
    kept.from = *from;
    memcpy(kept.bytes, data, (size_t)length);
    return kept.length = length;
}

static bool is_counted(const uint8_t *message, ssize_t length)
{
    return length >= HEADER_SIZE_IPV4 &&
           message[HEADER_OP] == (setting_is("FAULT_OP", "ack") ? OP_ACK : OP_REQUEST);
}

/* Returns the length to deliver from kept, or -1 to deliver nothing for now. */
static ssize_t damage(const struct urds_addr *from, const void *data, ssize_t length)
{
    keep(from, data, setting_is("FAULT", "stale") ? HEADER_SIZE_IPV4 : length);
    if (setting_is("FAULT", "flip"))
        kept.bytes[setting_number("FAULT_BYTE")] ^= 1;
    if (setting_is("FAULT", "double"))
        turn = KEPT_NEXT;
    if (setting_is("FAULT", "delay"))
        turn = KEPT_AFTER_NEXT;
    if (setting_is("FAULT", "drop") || setting_is("FAULT", "delay"))
        return -1;
    return setting_is("FAULT", "truncate") ? length - 1 : length;
}

ssize_t __wrap_urds_recv_borrow(struct urds_endpoint *endpoint, struct urds_addr *from,
                                const void **data)
{
    static uint64_t seen;
    if (turn == KEPT_NEXT) {
        turn = KEPT_UNUSED;
        *from = kept.from;
        *data = kept.bytes;
        return kept.length;
    }
    for (;;) {
        ssize_t length = __real_urds_recv_borrow(endpoint, from, data);
        if (length >= 0 && turn == KEPT_AFTER_NEXT && from->port == kept.from.port)
            turn = KEPT_NEXT;
        if (length < 0 || !getenv("FAULT") || !is_counted(*data, length))
            return length;
        if (++seen + 1 == setting_number("FAULT_AT"))
            keep(from, *data, length);
        if (seen != setting_number("FAULT_AT"))
            return length;
        length = damage(from, *data, length);
        *data = kept.bytes;
        if (length >= 0)
            return length;
    }
}
