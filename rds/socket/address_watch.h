/* Learns from the kernel when this host gains or loses an IP address. */
#pragma once

#include "rds/base/loop.h"

/* The handler runs as a WATCH_CONTROL one, and must call address_watch_drain. Returns -errno. */
int address_watch_open(struct loop *loop, struct watch *watch,
                       void (*changed)(struct watch *, uint32_t));
void address_watch_drain(const struct watch *watch);
void address_watch_close(struct loop *loop, struct watch *watch);
