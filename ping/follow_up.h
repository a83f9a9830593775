/* Finds out why a target's last pings got no reply: the target is silent, the path drops large
 * packets, or it is only slow. It uses new links, because on the old ones a small ping would wait
 * behind a large one that cannot pass.
 *
 * A lone destination is followed up at its first timeout. With --hosts or a kernel peer the
 * follow-up comes after the run, and once -w has run out it is made only with --details. With
 * --hosts, a host that answered at first but not at the end is followed up with or without -s,
 * and fails unless it answers then. */
#pragma once

#include <stdatomic.h>

#include "ping/options.h"
#include "ping/target.h"

/* The targets share a source and a transport, and are in probe_address_order. It reads only their
 * routes, and sets results[i] for targets[i]. A signal or the flag, which may be NULL, ends it
 * early and leaves the results FOLLOW_UP_NONE. */
void follow_up_run(struct ping_target *const *targets, size_t count,
                   const struct ping_options *options, const atomic_bool *is_cancelled,
                   struct follow_up_result *results);
