/* Tells the probes that the network dropped from the others that got no reply.
 *
 * A host that stalls overflows its own receive queue, and an outage loses everything. Neither is a
 * lossy link. So the responder's counts are read once a period, and a period's losses count only if
 * nothing disturbed the path in that period, the one before or the one after. The wait also lets an
 * overtaken reply arrive. */
#pragma once

#include "common/datagram/datagram.h"

enum drop_direction {
    DROP_OUTBOUND,
    DROP_INBOUND,
    DROP_DIRECTIONS
};

/* A run of periods with drops. It ends after DROPS_QUIET_PERIODS with none. */
struct drop_episode {
    uint64_t dropped[DROP_DIRECTIONS];
    unsigned periods, quiet_periods;
};

#define DROPS_QUIET_PERIODS 30U
#define DROPS_FOR_LOSSY 3U

/* It starts zeroed. */
struct drops {
    uint64_t total[DROP_DIRECTIONS];
    struct drop_episode episode;

    /* The rest is private. */
    uint64_t seen[DROP_DIRECTIONS], held[DROP_DIRECTIONS];
    unsigned disturbed_periods;
};

void drops_disturb(struct drops *drops);
/* Call this when the counts start again from 0. */
void drops_restart(struct drops *drops);
/* Returns the episode that this period ended, or all zeros. */
struct drop_episode drops_end_period(struct drops *drops, const struct datagram_loss *loss);

/* The share of the probes since the episode began, with so many sent in each period. */
double episode_loss_percent(const struct drop_episode *episode, unsigned probes);

static inline bool episode_is_lossy(const struct drop_episode *episode)
{
    return episode->dropped[DROP_OUTBOUND] + episode->dropped[DROP_INBOUND] >= DROPS_FOR_LOSSY;
}
