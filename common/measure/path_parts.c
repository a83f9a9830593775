#include "common/measure/path_parts.h"

#include <math.h>

#define STRAY_CHANCE 0.02F /* that a path is bad for some other reason */
/* Switches fail less often than cables, so where both fit the results the cable is named. */
#define SWITCH_PENALTY 3.5F
#define RATES 4U

/* The shares of the paths over a part that its fault may spoil. A fault that comes and goes spoils
 * only some of those that are certain to cross it, but that is rare, and so has a penalty. Where
 * the paths divide between several cables, any share is about as likely. */
static const float rates[RATES] = {0.97F, 0.5F, 0.25F, 0.1F};
static const float penalties[2][RATES] = {{0, 0.5F, 0.7F, 1}, {0, 2.5F, 4, 6}};

static size_t add_part(struct path_part added, struct path_part *parts, size_t count,
                       uint32_t *places)
{
    if (places[added.part]) {
        parts[places[added.part] - 1].is_certain |= added.is_certain;
        return count;
    }
    parts[count] = added;
    places[added.part] = (uint32_t)count + 1;
    return count + 1;
}

size_t path_list_parts(const struct topology *topology, const struct path_step *steps, size_t count,
                       struct path_part *parts, uint32_t *places)
{
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t link = steps[i].link;
        bool certain = steps[i].share >= 1;
        if (link >= topology->link_count)
            continue;
        bool bundle = topology->has_bundles && topology_joins_switches(topology, link);
        listed = add_part((struct path_part){link, certain && !bundle}, parts, listed, places);
        for (size_t end = 0; end < 2; end++) {
            uint32_t node = topology->ports[topology->links[link].ports[end]].node;
            if (topology->nodes[node].kind == TOPOLOGY_SWITCH)
                listed = add_part((struct path_part){topology->link_count + node, certain}, parts,
                                  listed, places);
        }
    }
    for (size_t i = 0; i < listed; i++)
        places[parts[i].part] = 0;
    return listed;
}

static float score_at(float rate, uint32_t bad, uint32_t good)
{
    return (float)bad * logf(1 + rate * (1 - STRAY_CHANCE) / STRAY_CHANCE) +
           (float)good * logf(1 - rate);
}

float part_score(const struct topology *topology, uint32_t part, const struct part_tally *tally)
{
    float score = part_is_switch(topology, part) ? -SWITCH_PENALTY : 0;
    for (size_t certain = 0; certain < 2; certain++) {
        float best = -INFINITY;
        for (size_t i = 0; i < RATES; i++)
            best = fmaxf(best, score_at(rates[i], tally->bad[certain], tally->good[certain]) -
                                   penalties[certain][i]);
        score += best;
    }
    return score;
}
