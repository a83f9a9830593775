/* Turns the links and switches that are to blame into findings. */
#include "common/measure/blame_paths.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "common/measure/path_culprits.h"

#define MAX_LINKS_NAMED 3U

static struct link_end end_of(const struct topology *topology, uint32_t port)
{
    return (struct link_end){topology_node_of(topology, port)->name, topology->ports[port].number};
}

/* The order of the ends does not depend on which was read first. */
struct link_ends link_ends_of(const struct topology *topology, uint32_t link)
{
    struct link_end a = end_of(topology, topology->links[link].ports[0]);
    struct link_end b = end_of(topology, topology->links[link].ports[1]);
    int order = strverscmp(a.name, b.name) ?: (a.port > b.port) - (a.port < b.port);
    return order <= 0 ? (struct link_ends){{a, b}} : (struct link_ends){{b, a}};
}

static void say_link(struct detail *detail, const struct link_ends *link)
{
    for (size_t i = 0; i < 2; i++) {
        detail_add(detail, "%s%.100s", i ? " to " : "", link->ends[i].name);
        if (link->ends[i].port)
            detail_add(detail, " port %u", link->ends[i].port);
    }
}

static const char *switch_name(const struct topology *topology, uint32_t part)
{
    return topology->nodes[part - topology->link_count].name;
}

static void advise(struct detail *advice, const struct path_culprit *culprit,
                   const struct path_blame_input *input, const struct link_ends *links)
{
    uint64_t errors = 0;
    for (size_t i = 0; input->errors && i < culprit->part_count; i++)
        errors += MIN(input->errors[culprit->parts[i]], UINT32_MAX);
    if (errors)
        detail_add(advice, "; %s error counters rose by %" PRIu64,
                   culprit->part_count > 1 ? "their" : "its", errors);
    if (culprit->part_count == 1)
        detail_add(advice, input->topology->has_bundles
                               ? "; check the cables between those switches"
                               : "; check that cable and its two ports");
    else
        detail_add(advice, "; nothing tells these links apart, so check each: ");
    for (size_t i = 0; culprit->part_count > 1 && i < MIN(culprit->part_count, MAX_LINKS_NAMED);
         i++) {
        detail_add(advice, "%s", i ? ", " : "");
        say_link(advice, &links[i]);
    }
    if (culprit->part_count > MAX_LINKS_NAMED)
        detail_add(advice, " and %zu more", culprit->part_count - MAX_LINKS_NAMED);
    if (culprit->tied_switch != TOPOLOGY_NONE && !input->nodes_are_ports)
        detail_add(advice, "; nothing was good through %.100s, so it may also be that switch",
                   switch_name(input->topology, culprit->tied_switch));
}

void path_culprit_report(const struct path_culprit *path_culprit,
                         const struct path_blame_input *input, struct findings *findings)
{
    struct link_ends links[FINDING_MAX_CANDIDATES];
    struct detail part = {""}, advice = {""};
    struct culprit culprit = path_culprit->culprit;
    struct finding finding = culprit_finding(&culprit);
    size_t count = MIN(path_culprit->part_count, FINDING_MAX_CANDIDATES);
    finding.subnet = input->subnet && input->subnet[0] ? input->subnet : NULL;
    culprit.advice = advice.text;
    if (path_culprit->may_be_hosts)
        detail_add(&advice,
                   "; no test of the hosts beyond it was good, so first make sure that they work");
    if (culprit.kind == FINDING_SWITCH) {
        finding.ends[0].name = switch_name(input->topology, path_culprit->parts[0]);
        detail_add(&part, "the switch %s", finding.ends[0].name);
        detail_add(&advice, "; no one link explains that, so check the switch");
    } else {
        for (size_t i = 0; i < count; i++)
            links[i] = link_ends_of(input->topology, path_culprit->parts[i]);
        advise(&advice, path_culprit, input, links);
    }
    if (input->topology->routing == ROUTING_UNSTATED && topology_uses_tables(input->topology))
        detail_add(&advice, "; if routing is adaptive it may be another, so first state which with "
                            "rds-info --fabric --routing");
    if (culprit.kind == FINDING_LINK && count == 1) {
        memcpy(finding.ends, links[0].ends, sizeof(finding.ends));
        detail_add(&part, "the link from ");
        say_link(&part, &links[0]);
    } else if (culprit.kind == FINDING_LINK) {
        finding.candidates = links;
        finding.candidate_count = count;
        detail_add(&part, "one of %zu links", path_culprit->part_count);
    }
    culprit_report_part(&culprit, &finding, part.text, input->hosts, findings);
}

bool blame_paths(const struct path_blame_input *input, struct findings *findings, bool *explained)
{
    struct path_culprits culprits = {0};
    if (explained)
        memset(explained, false, input->count * sizeof(*explained));
    bool done =
        path_culprits_find(input, (struct path_standard){.least_pairs = 1, .least_silent_hosts = 2},
                           &culprits, explained);
    for (size_t i = 0; i < culprits.count; i++)
        path_culprit_report(&culprits.of[i], input, findings);
    path_culprits_free(&culprits);
    return done;
}
