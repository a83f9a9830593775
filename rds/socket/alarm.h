/* A one-shot timer whose handler runs as a WATCH_CONTROL one. */
#pragma once

#include "rds/base/clock.h"
#include "rds/base/loop.h"

int alarm_open(struct loop *loop, struct watch *alarm, void (*ready)(struct watch *, uint32_t));
/* Sets the alarm to a monotonic time, or cancels it with NEVER. The handler must call this, since
 * it also clears the expiry. */
void alarm_set(struct watch *alarm, uint64_t when);
/* Does nothing to a zeroed alarm. */
void alarm_close(struct loop *loop, struct watch *alarm);
