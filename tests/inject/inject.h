/* build/tests/rds-stress-inject is rds-stress with some calls wrapped by the linker. The
 * environment picks the faults, and each task counts for itself, from 1.
 *
 *   FAULT=KIND FAULT_OP=request|ack FAULT_AT=N   the Nth such message to arrive suffers KIND: drop,
 *                    double, delay (behind the next), truncate, stale (the payload of the one
 *                    before) or flip (one bit of byte FAULT_BYTE)
 *   TRANSFER=KIND FAULT_AT=N   the Nth READ or WRITE is short (of its last 8 bytes) or has
 *                    the wrong key
 *   STOP_AT=N        the run ends with the Nth message sent
 *   BREAK_AT=N       links break at the Nth message sent, and nobody seems to have asked for it
 *   GOODBYE_FROM=HOST   the first event is a goodbye from this task's port on that host
 *   SLOW_MS=N        each request or ack leaves that much later
 *   OPEN_MS=N, CLOSE_MS=N   opening or closing an endpoint takes that much longer
 *   FIRST_ID=N       the library's first message id
 *   OVER_TCP=1       endpoints use tcp whatever they ask for, so made-up RDMA ports carry traffic
 *   DEVICE=NAME      links seem to run over this RDMA device, and over its port DEVICE_PORT
 *   STATISTIC=NAME   the first of an interface's statistics has this name, and rises by 5 a reading
 *   KERNEL=KIND      kernel RDS seems to be loaded: oracle, which can reset, or mainline
 *   CONTROL=KIND     what happens to this side's control messages: cut (the connection, once),
 *                    cut-verdict (once, as the verdict is sent), garbled-totals,
 *                    mute (for 4 s), no-verdict,
 *                    late-verdict (by 4 s), version (another one) or stock (the block's mark, so
 *                    that each side takes the other for the stock tool)
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline bool setting_is(const char *name, const char *value)
{
    const char *found = getenv(name);
    return found && strcmp(found, value) == 0;
}

/* 0 if it is not set. */
static inline uint64_t setting_number(const char *name)
{
    const char *found = getenv(name);
    return found ? strtoull(found, NULL, 0) : 0;
}
