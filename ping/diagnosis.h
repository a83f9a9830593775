/* Decides whether a target has passed, and explains a failure with its cause and a remedy.
 *
 * With --hosts, a host also fails if its last three pings went unanswered for the timeout and at
 * least 2 s. After a signal nothing more is sent, so one ping that was unanswered for that long
 * fails it. */
#pragma once

#include "ping/options.h"
#include "ping/target.h"

/* Call these two right after the failed library call, while urds_last_error still explains it. The
 * first is for a failure to find a route or to open the endpoint, and the second for urds_link. */
void diagnose_setup(struct ping_target *target, const struct ping_options *options, int error);
void diagnose_no_transport(struct ping_target *target, const struct ping_options *options,
                           int error);
/* Fails the target, and returns true, if the interface by which it would be reached is down. */
bool diagnose_port_down(struct ping_target *target, const struct ping_options *options);
/* Fails a target because the run ended before its first ping. That says nothing of the target. */
void diagnose_never_pinged(struct ping_target *target);
/* Fails a target that does not answer. */
void diagnose_silence(struct ping_target *target, const struct ping_options *options);
/* Applies the limits to a target whose pings have ended. */
void diagnose_pings(struct ping_target *target, const struct ping_options *options);
/* Whether so many of the last pings went unanswered, for so long, that no follow-up could clear it.
 */
bool diagnosis_is_long_silent(const struct ping_target *target, const struct ping_options *options);
/* Says on stderr what a follow-up has found, while the run goes on. It reads only the route. */
void diagnosis_warn_of_mtu(const struct ping_target *target,
                           const struct follow_up_result *follow_up);
