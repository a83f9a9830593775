/* Chooses the next pair of a link search, as the best of a few dozen that are drawn at random. The
 * best is one that divides the suspects still in question most evenly. Otherwise pairs over the
 * leading suspect take turns with pairs that avoid it. */
#include <math.h>

#include "stress/diagnosis/links.h"

#define DRAWS 128U
/* An even division counts for more than all the other merits together, and so does the turn. */
#define MERIT_OF_DIVIDING 100.0F
#define MERIT_OF_EVENNESS 40.0F
#define MERIT_OF_TURN 10.0F
#define LEAST_WEIGHT 0.1F

void mark_suspects(struct diagnosis *diagnosis, struct host_pair pair)
{
    struct link_search *search = &diagnosis->links->search;
    const struct topology *topology = diagnosis->setup.topology;
    const struct path_part *parts;
    const struct path_exit *exits;
    for (size_t i = 0; i < search->suspect_count; i++)
        search->suspects[i].ways = 0;
    for (size_t i = 0, count = parts_of(diagnosis, pair, &parts); i < count; i++)
        if (search->places[parts[i].part])
            search->suspects[search->places[parts[i].part] - 1].ways =
                parts[i].is_certain ? CROSSES | CROSSES_FOR_CERTAIN : CROSSES;
    for (int back = 0; back < 2; back++) {
        for (size_t i = 0, count = exits_of(diagnosis, pair, back, &exits); i < count; i++) {
            uint32_t link = topology->ports[exits[i].port].link;
            if (search->places[link])
                search->suspects[search->places[link] - 1].ways |=
                    topology->links[link].ports[0] == exits[i].port ? CROSSES_FIRST_WAY
                                                                    : CROSSES_SECOND_WAY;
        }
    }
}

static bool is_in_question(const struct link_suspect *suspect, const struct link_suspect *leader)
{
    return suspect->score > leader->score - DECISIVE_LEAD;
}

static const struct link_suspect *draw_suspect(struct diagnosis *diagnosis,
                                               const struct link_suspect *leader)
{
    const struct link_search *search = &diagnosis->links->search;
    size_t start = random_below(diagnosis, search->suspect_count);
    for (size_t i = 0; i < search->suspect_count; i++)
        if (is_in_question(&search->suspects[(start + i) % search->suspect_count], leader))
            return &search->suspects[(start + i) % search->suspect_count];
    return leader;
}

/* Routes go by destination. So the destinations of a link's two exits cross it both ways. */
static struct host_pair draw_pair_over(struct diagnosis *diagnosis,
                                       const struct link_suspect *suspect)
{
    const struct topology *topology = diagnosis->setup.topology;
    const uint8_t both = CROSSES_FIRST_WAY | CROSSES_SECOND_WAY;
    uint32_t port;
    if (part_is_switch(topology, suspect->part)) {
        const struct topology_node *node = &topology->nodes[suspect->part - topology->link_count];
        port =
            topology->ports_by_node[node->first_port + random_below(diagnosis, node->port_count)];
    } else {
        port = topology->links[suspect->part].ports[!(suspect->first_ways & CROSSES_FIRST_WAY)];
    }
    struct host_pair pair = random_witness(diagnosis, port);
    if (pair.a == NOBODY)
        return pair;
    pair.a = (suspect->first_ways & both) == both && random_below(diagnosis, 2)
                 ? random_witness(diagnosis, topology_peer(topology, port)).b
                 : random_neighbour(diagnosis, pair.a);
    if (!random_below(diagnosis, 4))
        pair.b = random_neighbour(diagnosis, pair.b);
    return pair;
}

static uint16_t draw_tested_host(struct diagnosis *diagnosis)
{
    const struct link_search *search = &diagnosis->links->search;
    size_t place = random_below(diagnosis, 2) ? 0 : random_below(diagnosis, search->count);
    const struct trial *trial = &search->trials[place].trial;
    return random_below(diagnosis, 2) ? trial->a : trial->b;
}

static uint16_t draw_host(struct diagnosis *diagnosis)
{
    const struct crossings *crossings = &diagnosis->links->crossings;
    size_t kind = random_below(diagnosis, 3);
    if (!kind)
        return crossings->hosts[random_below(diagnosis, crossings->host_count)];
    return kind == 1 ? draw_tested_host(diagnosis)
                     : random_neighbour(diagnosis, draw_tested_host(diagnosis));
}

static struct host_pair draw_pair(struct diagnosis *diagnosis, const struct link_suspect *leader)
{
    if (random_below(diagnosis, 2))
        return draw_pair_over(diagnosis, draw_suspect(diagnosis, leader));
    uint16_t host = draw_host(diagnosis);
    return (struct host_pair){host, draw_host(diagnosis)};
}

/* The weight of the smaller half of the suspects in question, as a share of all. A fault may lie in
 * one direction only, so a pair that crosses a suspect in another way than the first trial did
 * would say nothing, and gives NAN. */
static float division_of(const struct link_search *search, const struct link_suspect *leader)
{
    float weights[2] = {0, 0};
    for (const struct link_suspect *each = search->suspects;
         each < search->suspects + search->suspect_count; each++) {
        if (!is_in_question(each, leader))
            continue;
        if (each->ways && each->first_ways & ~each->ways & (CROSSES_FIRST_WAY | CROSSES_SECOND_WAY))
            return NAN;
        weights[each->ways != 0] +=
            fmaxf(expf(fminf(each->score - leader->score, 0)), LEAST_WEIGHT);
    }
    return fminf(weights[0], weights[1]) / (weights[0] + weights[1]);
}

/* A host that has been good elsewhere cannot be the cause of a bad result, and a control shows that
 * of a host. Where the route is not known, a host that was bad is the likeliest to take it again.
 */
static float host_merit(const struct link_search *search, uint16_t host, uint8_t leader_ways)
{
    int bad = 0, good = 0, good_over_leader = 0;
    for (const struct link_trial *each = search->trials; each < search->trials + search->count;
         each++) {
        if (each->trial.a != host && each->trial.b != host)
            continue;
        bad += each->is_bad;
        good += each->is_good;
        good_over_leader += each->is_good && each->is_over_leader;
    }
    if (!leader_ways)
        return bad && !good ? 1.0F : 0;
    if (leader_ways & CROSSES_FOR_CERTAIN)
        return good ? 1.0F : 0;
    return fmaxf(fminf((float)(bad - 2 * good_over_leader), 2), -1);
}

static float pair_merit(const struct diagnosis *diagnosis, struct host_pair pair,
                        uint8_t leader_ways)
{
    const struct link_search *search = &diagnosis->links->search;
    const struct trial *first = &search->trials[0].trial;
    bool is_turn = search->trials[search->count - 1].is_over_leader != (leader_ways != 0),
         is_new = true;
    for (size_t i = 0; i < search->count; i++)
        is_new &= !is_pair(search->trials[i].trial.a, search->trials[i].trial.b, pair.a, pair.b);
    bool is_as_far =
        distance_of(diagnosis, pair.a, pair.b) == distance_of(diagnosis, first->a, first->b);
    return (is_turn ? MERIT_OF_TURN : 0) + (is_new ? 2.5F : 0) + (is_as_far ? 1.0F : 0) +
           host_merit(search, pair.a, leader_ways) + host_merit(search, pair.b, leader_ways);
}

struct trial_choice choose_link_trial(struct diagnosis *diagnosis,
                                      const struct link_suspect *leader)
{
    const struct link_search *search = &diagnosis->links->search;
    const struct trial *first = &search->trials[0].trial;
    struct trial_choice best = {{NOBODY, NOBODY}, false};
    float best_merit = -INFINITY;
    for (size_t i = 0; i < DRAWS; i++) {
        struct host_pair pair =
            i ? draw_pair(diagnosis, leader) : (struct host_pair){first->a, first->b};
        if (pair.a == pair.b || !can_test_links(diagnosis, pair.a) ||
            !can_test_links(diagnosis, pair.b) ||
            fault_explaining(diagnosis, pair.a, pair.b, diagnosis->inquiry.about.measure))
            continue;
        mark_suspects(diagnosis, pair);
        float division = division_of(search, leader);
        float merit = (division > 0 ? MERIT_OF_DIVIDING : 0) + MERIT_OF_EVENNESS * division +
                      pair_merit(diagnosis, pair, leader->ways);
        if (merit > best_merit) {
            best = (struct trial_choice){pair, division > 0};
            best_merit = merit;
        }
    }
    return best;
}
