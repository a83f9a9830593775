#include "common/measure/payload.h"

#include "common/measure/echo.h"

void payload_fill_timed(void *data, size_t length, uint64_t sequence)
{
    payload_fill(data, PAYLOAD_TAG_BYTES, sequence);
    echo_stamp_write(data, ECHO_NO_DELAY);
    payload_fill((struct echo_stamp *)data + 1, length - sizeof(struct echo_stamp), sequence);
}

bool payload_matches_timed(const void *data, size_t length, uint64_t sequence, uint64_t *delay_ns)
{
    return echo_stamp_read(data, length, delay_ns) && payload_sequence(data) == sequence &&
           payload_matches((const struct echo_stamp *)data + 1, length - sizeof(struct echo_stamp),
                           sequence);
}
