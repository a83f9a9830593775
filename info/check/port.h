/* The checks of one RDMA port.
 *
 * The problems are a port that is not active, is unsupported or cannot be opened; an InfiniBand
 * link of fewer than four lanes and under 100 Gb/s; a RoCE port whose packets do not fit one of
 * its interfaces; and only a link-local address, unless the port stands by in a bond. The
 * warnings are a link that is slower than another of the same model, InfiniBand at SDR, a bond
 * member that is down, and an MTU below 4096. A problem with a spare port, or with a port's
 * further addresses, is only a warning. */
#pragma once

#include "info/check/checklist.h"

/* Checks list->port: its link, MTU and addresses, and whether it answers pings. */
void check_port(struct checklist *list);
