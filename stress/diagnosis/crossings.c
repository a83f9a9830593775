#include <stdlib.h>
#include <sys/param.h>

#include "stress/diagnosis/links.h"

/* The way to each host is followed from at most this many switches. */
#define MAX_SOURCES 256U

static uint32_t switch_of(const struct diagnosis *diagnosis, size_t host)
{
    return path_first_switch(diagnosis->setup.topology, diagnosis->setup.ports[host]);
}

static int by_switch(const void *first, const void *second, void *context)
{
    uint16_t a = *(const uint16_t *)first, b = *(const uint16_t *)second;
    uint32_t of_a = switch_of(context, a), of_b = switch_of(context, b);
    return of_a != of_b ? (of_a > of_b) - (of_a < of_b) : a - b;
}

/* Leaves one host of each switch in the diagnosis's scratch, and returns how many there are. */
static size_t sort_hosts(struct diagnosis *diagnosis)
{
    struct crossings *crossings = &diagnosis->links->crossings;
    uint16_t *hosts = crossings->hosts;
    uint32_t count = 0, switches = 0;
    for (size_t host = 0; host < diagnosis->setup.host_count; host++)
        if (switch_of(diagnosis, host) != TOPOLOGY_NONE)
            hosts[count++] = (uint16_t)host;
    qsort_r(hosts, count, sizeof(*hosts), by_switch, diagnosis);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               switch_of(diagnosis, hosts[end]) == switch_of(diagnosis, hosts[first]))
            end++;
        for (uint32_t i = first; i < end; i++)
            crossings->neighbours[hosts[i]] = (struct neighbours){first, end - first, i};
        diagnosis->scratch[switches++] = hosts[first];
    }
    crossings->host_count = count;
    return switches;
}

size_t exits_of(const struct diagnosis *diagnosis, struct host_pair pair, bool back,
                const struct path_exit **exits)
{
    const uint32_t *ports = diagnosis->setup.ports;
    return path_exits(diagnosis->links->crossings.finder, ports[back ? pair.b : pair.a],
                      ports[back ? pair.a : pair.b], exits);
}

/* Each exit keeps an even sample of its pairs. Returns whether the pair has only one path. */
static bool add_witness(struct diagnosis *diagnosis, struct host_pair pair)
{
    const struct topology *topology = diagnosis->setup.topology;
    const struct path_exit *exits;
    bool is_certain = true;
    for (size_t i = 1, count = exits_of(diagnosis, pair, false, &exits); i + 1 < count; i++) {
        struct witnesses *witnesses = &diagnosis->links->crossings.witnesses[exits[i].port];
        size_t place = witnesses->seen++;
        if (place >= WITNESSES)
            place = random_below(diagnosis, witnesses->seen);
        if (place < WITNESSES)
            witnesses->of[place] = pair;
        uint8_t *coverage = &diagnosis->setup.coverage[topology->ports[exits[i].port].link];
        *coverage = MAX(*coverage, (uint8_t)LINK_UNTESTED);
        is_certain &= exits[i].share >= 1;
    }
    return is_certain;
}

/* Without forwarding tables, the ways to all the hosts of a switch are the same. */
static void find_witnesses(struct diagnosis *diagnosis, size_t switches)
{
    const struct crossings *crossings = &diagnosis->links->crossings;
    const struct topology *topology = diagnosis->setup.topology;
    size_t sources = MIN(switches, MAX_SOURCES);
    for (size_t to = 0; to < switches; to++) {
        struct neighbours targets = crossings->neighbours[diagnosis->scratch[to]];
        for (size_t i = 1; i < sources; i++) {
            uint16_t from = (uint16_t)diagnosis->scratch[(to + i * switches / sources) % switches];
            bool goes_on = true;
            for (uint32_t j = 0; goes_on && j < targets.count; j++)
                goes_on =
                    add_witness(diagnosis,
                                (struct host_pair){from, crossings->hosts[targets.first + j]}) &&
                    topology->routing != ROUTING_ADAPTIVE &&
                    topology->nodes[switch_of(diagnosis, from)].routes;
        }
    }
}

bool links_open(struct diagnosis *diagnosis)
{
    const struct topology *topology = diagnosis->setup.topology;
    size_t hosts = diagnosis->setup.host_count, ports = topology->port_count + 1;
    size_t parts = part_count(topology) + 1;
    struct diagnosis_links *links = diagnosis->links = calloc(1, sizeof(*links));
    if (!links)
        return false;
    struct crossings *crossings = &links->crossings;
    *crossings = (struct crossings){.finder = path_finder_open(topology),
                                    .hosts = calloc(hosts, sizeof(uint16_t)),
                                    .neighbours = calloc(hosts, sizeof(struct neighbours)),
                                    .witnesses = calloc(ports, sizeof(struct witnesses)),
                                    .places = calloc(parts, sizeof(uint32_t)),
                                    .parts = calloc(parts, sizeof(struct path_part))};
    links->survey.exits = calloc(ports, sizeof(struct exit_state));
    links->survey.tests = calloc(hosts, sizeof(uint32_t));
    links->search.suspects = calloc(parts, sizeof(struct link_suspect));
    links->search.places = calloc(parts, sizeof(uint32_t));
    links->faults = calloc(parts, sizeof(uint16_t));
    if (!crossings->finder || !crossings->hosts || !crossings->neighbours ||
        !crossings->witnesses || !crossings->places || !crossings->parts || !links->survey.exits ||
        !links->survey.tests || !links->search.suspects || !links->search.places || !links->faults)
        return false;
    find_witnesses(diagnosis, sort_hosts(diagnosis));
    return true;
}

void links_close(struct diagnosis *diagnosis)
{
    struct diagnosis_links *links = diagnosis->links;
    if (!links)
        return;
    path_finder_close(links->crossings.finder);
    free(links->crossings.hosts);
    free(links->crossings.neighbours);
    free(links->crossings.witnesses);
    free(links->crossings.places);
    free(links->crossings.parts);
    free(links->survey.exits);
    free(links->survey.tests);
    free(links->search.suspects);
    free(links->search.places);
    free(links->faults);
    free(links);
}

bool can_test_links(const struct diagnosis *diagnosis, uint16_t host)
{
    return host != NOBODY && diagnosis->links->crossings.neighbours[host].count &&
           takes_part(diagnosis, host) && !diagnosis->nodes[host].confirmed;
}

bool are_next_to_each_other(const struct diagnosis *diagnosis, uint16_t a, uint16_t b)
{
    const struct neighbours *of = diagnosis->links ? diagnosis->links->crossings.neighbours : NULL;
    if (!of || !of[a].count || !of[b].count)
        return abs(a - b) == 1;
    return of[a].first == of[b].first &&
           (of[a].place == of[b].place + 1 || of[b].place == of[a].place + 1);
}

uint16_t random_neighbour(struct diagnosis *diagnosis, uint16_t host)
{
    const struct crossings *crossings = &diagnosis->links->crossings;
    struct neighbours neighbours = crossings->neighbours[host];
    return neighbours.count
               ? crossings->hosts[neighbours.first + random_below(diagnosis, neighbours.count)]
               : host;
}

struct host_pair random_witness(struct diagnosis *diagnosis, uint32_t port)
{
    const struct witnesses *witnesses = &diagnosis->links->crossings.witnesses[port];
    return witnesses->seen ? witnesses->of[random_below(diagnosis, MIN(witnesses->seen, WITNESSES))]
                           : (struct host_pair){NOBODY, NOBODY};
}

size_t parts_of(const struct diagnosis *diagnosis, struct host_pair pair,
                const struct path_part **parts)
{
    struct crossings *crossings = &diagnosis->links->crossings;
    const uint32_t *ports = diagnosis->setup.ports;
    if (!is_pair(pair.a, pair.b, crossings->listed.a, crossings->listed.b)) {
        const struct path_step *steps;
        size_t count = path_find(crossings->finder, ports[pair.a], ports[pair.b], true, &steps);
        crossings->part_count = path_list_parts(diagnosis->setup.topology, steps, count,
                                                crossings->parts, crossings->places);
        crossings->listed = pair;
    }
    *parts = crossings->parts;
    return crossings->part_count;
}

unsigned distance_of(const struct diagnosis *diagnosis, size_t from, size_t to)
{
    const uint32_t *ports = diagnosis->setup.ports;
    unsigned distance = path_distance(diagnosis->links->crossings.finder, ports[from], ports[to]);
    return MIN(distance, MAX_DISTANCE);
}

bool link_fault_lies_on_path(const struct diagnosis *diagnosis, const struct confirmed_fault *fault,
                             size_t from, size_t to)
{
    const struct path_part *parts;
    size_t count = parts_of(diagnosis, (struct host_pair){(uint16_t)from, (uint16_t)to}, &parts);
    for (size_t i = 0; i < count; i++)
        if (diagnosis->links->faults[parts[i].part] == fault->a)
            return true;
    return false;
}
