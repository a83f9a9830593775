#include <inttypes.h>
#include <string.h>

#include "info/fabric/audit.h"

enum grade {
    GRADE_FINE,
    GRADE_NOTE,
    GRADE_FAULT,
};

/* The port's counters in the baseline, or NULL if that lacks them. */
static const struct link_counters *counters_before(const struct audit *audit, uint32_t port)
{
    const struct inventory *baseline = audit->baseline;
    uint32_t same = audit_port_before(audit, port);

    return same != TOPOLOGY_NONE && baseline->ports[same].counters.known
               ? &baseline->ports[same].counters
               : NULL;
}

/* With a baseline the threshold is for the rise, since nothing here clears a counter. One that is
 * stuck at its maximum would hide its rise, and so stays a fault. */
static enum grade grade_counter(const struct audit *audit, enum link_counter counter,
                                uint32_t value, const struct link_counters *before, char *text,
                                size_t room)
{
    uint64_t threshold = audit->thresholds->of[counter];
    uint64_t rise = counter_rise(before ? before->values[counter] : 0, value);
    const char *name = link_counter_name(counter);

    if (!value || (counter == LINK_SEND_WAITS && rise <= threshold))
        return GRADE_FINE;
    bool is_stuck = link_counter_make(counter, value).saturated;
    if (is_stuck)
        snprintf(text, room, "%s is stuck at %" PRIu32 " until it is cleared", name, value);
    else if (before && rise)
        snprintf(text, room, "%s rose by %" PRIu64 " to %" PRIu32, name, rise, value);
    else
        snprintf(text, room, "%s is %s%" PRIu32, name, before ? "still " : "", value);
    if (rise > threshold || (is_stuck && value > threshold))
        return counter == LINK_SEND_WAITS ? GRADE_NOTE : GRADE_FAULT;
    return is_stuck || (before && (rise || value > threshold)) ? GRADE_NOTE : GRADE_FINE;
}

/* These point at the cable. The others count what happened elsewhere, or congestion. */
static bool points_at_cable(enum link_counter counter)
{
    const struct counter_meaning *meaning = link_counter_make(counter, 0).meaning;

    return meaning->cause == CAUSE_LINK && meaning->limit != LIMIT_NONE;
}

static void check_port_counters(struct audit *audit, uint32_t port)
{
    const struct inventory *inventory = audit->inventory;
    const struct link_counters *now = &inventory->ports[port].counters,
                               *before = counters_before(audit, port);
    char list[VERDICT_REASON_TEXT] = "", text[128];
    enum grade worst = GRADE_FINE;
    enum link_counter first_worst = 0;
    bool blames_cable = false;

    for (enum link_counter counter = 0; now->known && counter < LINK_COUNTERS; counter++) {
        enum grade grade =
            grade_counter(audit, counter, now->values[counter], before, text, sizeof(text));

        if (grade == GRADE_FINE)
            continue;
        snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s", worst ? ", " : "", text);
        blames_cable |= grade == GRADE_FAULT && points_at_cable(counter);
        if (grade > worst) {
            worst = grade;
            first_worst = counter;
        }
    }
    if (worst == GRADE_NOTE)
        audit_link(audit, inventory, port, FAULT_ERRORS, false, "at %s, %s",
                   topology_node_of(&inventory->graph, port)->name, list);
    if (worst == GRADE_FAULT)
        audit_link(audit, inventory, port, FAULT_ERRORS, true, "at %s, %s. %s%s",
                   topology_node_of(&inventory->graph, port)->name, list,
                   blames_cable ? "Reseat or replace the cable"
                                : "The cause need not be this cable: ",
                   blames_cable ? "" : link_counter_make(first_worst, 0).meaning->text);
}

/* A link that is not active has a finding of its own. So has a silent node, if the whole subnet is
 * being checked. */
static bool is_unread(const struct inventory *inventory, uint32_t port, bool is_whole)
{
    const struct inventory_node *node = &inventory->nodes[inventory->graph.ports[port].node];

    return inventory->ports[port].state == STATE_ACTIVE && !inventory->ports[port].counters.known &&
           node->role == ROLE_SWITCH && !(is_whole && node->silent);
}

void check_counters(struct audit *audit, const bool *wanted)
{
    const struct inventory *inventory = audit->inventory;
    char first[PORT_TEXT];
    size_t unread = 0;

    for (uint32_t port = 0; port < inventory->graph.port_count; port++) {
        uint32_t link = inventory->graph.ports[port].link;

        if (wanted && (link == TOPOLOGY_NONE || !wanted[link]))
            continue;
        check_port_counters(audit, port);
        if (is_unread(inventory, port, !wanted) && !unread++)
            port_text(&inventory->graph, port, first);
    }
    if (unread)
        audit_add(audit,
                  &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_UNTESTED, .fails = true},
                  "the counters of %zu switch port%s could not be read, such as those of %s. They "
                  "need a switch that answers, and a working route from this host and back",
                  unread, plural(unread), first);
}
