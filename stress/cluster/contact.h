/* The timing that a leader and its members agree on. */
#pragma once

#include <sys/param.h>

#include "common/base/clock.h"
#include "stress/cluster/state.h"

#define CONTACT_HEARTBEAT_NS NS_PER_S
#define CONTACT_DIAL_TIMEOUT_NS (1500 * NS_PER_MS) /* the kernel repeats a lost SYN after 1 s */
#define CONTACT_DIAL_PAUSE_NS (200 * NS_PER_MS)

/* How long a rank may be silent before it counts as dead. The silence that an outage causes begins
 * up to a heartbeat before it, and ends only when a redial has got through. */
static inline int64_t contact_silence_limit_ns(const struct cluster_state *cluster)
{
    return MAX(limits_outage_ns(&cluster->options->plan.limits), 10 * NS_PER_S) +
           2 * CONTACT_HEARTBEAT_NS + CONTACT_DIAL_TIMEOUT_NS;
}
