#include "rdsd/mesh/drops.h"

#include <sys/param.h>

void drops_disturb(struct drops *drops)
{
    drops->disturbed_periods = 2;
}

void drops_restart(struct drops *drops)
{
    drops->seen[DROP_OUTBOUND] = drops->seen[DROP_INBOUND] = 0;
    drops_disturb(drops);
}

/* Returns the drops of the period before, and holds this period's. */
static uint64_t settle(struct drops *drops, enum drop_direction direction, uint64_t count)
{
    uint64_t seen = drops->seen[direction], held = drops->held[direction];
    drops->seen[direction] = count;
    drops->held[direction] = count > seen && !drops->disturbed_periods ? count - seen : 0;
    if (drops->disturbed_periods)
        return 0;
    return count < seen ? held - MIN(held, seen - count) : held;
}

struct drop_episode drops_end_period(struct drops *drops, const struct datagram_loss *loss)
{
    const uint64_t counts[DROP_DIRECTIONS] = {loss->outbound, loss->inbound};
    struct drop_episode *episode = &drops->episode, ended = {0};
    bool any = false;
    for (enum drop_direction direction = 0; direction < DROP_DIRECTIONS; direction++) {
        uint64_t dropped = settle(drops, direction, counts[direction]);
        drops->total[direction] += dropped;
        episode->dropped[direction] += dropped;
        any |= dropped != 0;
    }
    if (drops->disturbed_periods)
        drops->disturbed_periods--;
    if (any) {
        episode->periods += episode->quiet_periods + 1;
        episode->quiet_periods = 0;
    } else if (episode->periods && ++episode->quiet_periods == DROPS_QUIET_PERIODS) {
        ended = *episode;
        *episode = (struct drop_episode){0};
    }
    return ended;
}

double episode_loss_percent(const struct drop_episode *episode, unsigned probes)
{
    double dropped = (double)(episode->dropped[DROP_OUTBOUND] + episode->dropped[DROP_INBOUND]);
    double sent = (double)(episode->periods + episode->quiet_periods) * probes;
    return dropped > 0 ? 100 * dropped / MAX(sent, dropped) : 0;
}
