/* --min-bandwidth, for a live run and for --report. What was not measured never passes.
 *
 * Where ports are shared, a miss is blamed on the port, or on the fabric if half of the ports or
 * more miss the limit. */
#pragma once

#include "common/output/finding.h"
#include "stress/plan/loads.h"

/* Adds a reason, and returns false, if the limit is a share and the rate of a port is unknown. */
bool min_bandwidth_applies(const struct bandwidth_limit *limit, const struct loads *loads,
                           struct verdict *verdict);
/* Adds a finding for each part that is too slow, unless the list has a failing one of that part's
 * bandwidth already. Either way it adds reasons, whose code is REASON_BANDWIDTH. */
void min_bandwidth_judge(const struct bandwidth_limit *limit, const struct loads *loads,
                         struct findings *findings, struct verdict *verdict);
