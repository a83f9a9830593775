/* A link below what both of its ends support is a fault if it trained below what they have enabled,
 * or is below most links of its kind. If a whole fabric is set to a lower rate, somebody chose
 * that, and one note says so. */
#include "info/fabric/audit.h"

#define LEAST_NARROW_GBPS 100 /* no cable has fewer than 4 lanes below this rate */

/* The width and the speed that most links between switches have, or most links to hosts. */
static struct link_rate usual_rate(const struct inventory *inventory, bool between_switches)
{
    unsigned lanes[LINK_MAX_LANES + 1] = {0}, speeds[LANE_SPEEDS] = {0};
    struct link_rate usual = {0};

    for (uint32_t link = 0; link < inventory->graph.link_count; link++) {
        struct link_rate rate = inventory_link_rate(inventory, link);
        if (topology_joins_switches(&inventory->graph, link) == between_switches) {
            lanes[rate.lanes]++;
            speeds[rate.speed]++;
        }
    }
    for (unsigned count = 1; count <= LINK_MAX_LANES; count++)
        if (lanes[count] >= lanes[usual.lanes])
            usual.lanes = count;
    for (enum lane_speed speed = SPEED_SDR; speed < LANE_SPEEDS; speed++)
        if (speeds[speed] >= speeds[usual.speed])
            usual.speed = speed;
    return usual;
}

static bool falls_short(struct link_rate rate, struct link_rate best, struct link_rate aim)
{
    return (rate.lanes < best.lanes && rate.lanes < aim.lanes) ||
           (rate.speed < best.speed && rate.speed < aim.speed);
}

/* Returns false if the link is no fault. */
static bool report_fault(struct audit *audit, uint32_t link, struct link_rate usual)
{
    const struct inventory *inventory = audit->inventory;
    const uint32_t *ends = inventory->graph.links[link].ports;
    struct link_rate rate = inventory_link_rate(inventory, link),
                     best = inventory_link_best(inventory, link),
                     enabled = link_rate_best(inventory->ports[ends[0]].enabled,
                                              inventory->ports[ends[1]].enabled);
    bool trained_low = falls_short(rate, best, enabled);
    bool lacks_lanes =
        rate.lanes < 4 && best.lanes >= 4 && link_rate_gbps(rate) < LEAST_NARROW_GBPS;
    char now[LINK_RATE_TEXT], most[LINK_RATE_TEXT];

    if (!trained_low && !lacks_lanes && !falls_short(rate, best, usual))
        return false;
    audit_link(audit, inventory, ends[0], FAULT_DEGRADED, true,
               "the link runs at %s, and both ends support %s. %s", link_rate_text(rate, now),
               link_rate_text(best, most),
               trained_low ? "Reseat or replace the cable"
                           : "No more is enabled, so check the cable's type and the ports' "
                             "settings");
    return true;
}

void check_rates(struct audit *audit, const bool *wanted)
{
    const struct inventory *inventory = audit->inventory;
    struct link_rate usual[] = {usual_rate(inventory, false), usual_rate(inventory, true)};
    char now[LINK_RATE_TEXT], most[LINK_RATE_TEXT];
    size_t held_back = 0;

    for (uint32_t link = 0; link < inventory->graph.link_count; link++) {
        struct link_rate rate = inventory_link_rate(inventory, link),
                         best = inventory_link_best(inventory, link);

        if ((wanted && !wanted[link]) || !link_rate_is_below(rate, best) ||
            report_fault(audit, link, usual[topology_joins_switches(&inventory->graph, link)]))
            continue;
        if (!held_back++) {
            link_rate_text(rate, now);
            link_rate_text(best, most);
        }
    }
    if (held_back && !wanted)
        audit_add(audit, &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_DEGRADED},
                  "settings or cables hold %zu link%s below what both ends support, as they do "
                  "most others. The first runs at %s, and could run at %s",
                  held_back, plural(held_back), now, most);
}
