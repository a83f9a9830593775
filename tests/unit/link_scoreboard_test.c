/* The scoreboard with a topology: the real scheduler, diagnosis and blame, on modelled fat trees
 * with bad links. It takes the settings of scoreboard_test.c. SCOREBOARD_SCALE=30
 * SCOREBOARD_FIRST=300000 makes the table in docs/user/topology.md. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/fabric_model.h"
#include "tests/support/scoreboard_settings.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
#define DEFAULT_SCALE 0.2
#else
#define DEFAULT_SCALE 1
#endif

static struct cluster_rig rig;
static struct fabric_model model;
static enum model_description description;
static const char *arguments;
static size_t all_runs, runs_with_innocent_links, runs_with_innocent_hosts;

static size_t scaled(size_t runs)
{
    return (size_t)ceil((double)runs * setting("SCOREBOARD_SCALE", DEFAULT_SCALE));
}

static double between(double least, double most)
{
    return least + (most - least) * model_random(&model);
}

/* Forwarding tables route by destination. */
static void make_fabric(uint64_t table, size_t run, size_t nodes, enum model_description described)
{
    static const char *const commands[] = {"--pattern quick", "--pattern quick", "--pattern quick",
                                           "--pattern ring", "--pattern one-to-one"};
    uint64_t seed = seed_of(table, run);
    uint64_t attempt = 0;
    do
        model_init(&model, nodes, seed + (attempt++ << 48));
    while (model.leaf_size * 3 > nodes);
    model.hashed_routes = false;
    description = described;
    arguments =
        nodes <= 128 && between(0, 1) < 0.5 ? "--pattern pairs" : commands[(size_t)between(0, 5)];
}

/* The link is one that a route takes, and pods' uplinks are as likely as leaves'. */
static struct planted_link *plant_link(void)
{
    static const enum planted_kind kinds[] = {PLANTED_LOSS, PLANTED_BANDWIDTH, PLANTED_LATENCY};
    struct planted_link *link = &model.bad_links[model.bad_link_count++];
    size_t from, to;
    do {
        *link = (struct planted_link){.kind = kinds[(size_t)between(0, 3)]};
        from = (size_t)between(0, (double)model.nodes);
        to = (size_t)between(0, (double)model.nodes);
        bool at_sender = between(0, 1) < 0.5;
        link->is_of_pod = model_pod(&model, from) != model_pod(&model, to) && between(0, 1) < 0.5;
        link->below = (link->is_of_pod ? model_pod : model_leaf)(&model, at_sender ? from : to);
        link->uplink = model.places[to] % (model.uplinks * (link->is_of_pod ? model.pod_size : 1));
        if (link->kind != PLANTED_LATENCY && between(0, 1) < 0.5)
            link->direction = at_sender ? DIRECTION_SEND : DIRECTION_RECEIVE;
    } while (model_leaf(&model, from) == model_leaf(&model, to) ||
             (link > model.bad_links && link->is_of_pod == link[-1].is_of_pod &&
              link->below == link[-1].below && link->uplink == link[-1].uplink));
    link->size = link->kind == PLANTED_LOSS        ? between(0.005, 0.05)
                 : link->kind == PLANTED_BANDWIDTH ? between(0.1, 0.8)
                                                   : between(2, 10);
    return link;
}

static bool is_end(const struct link_end *end, const struct model_ends *ends, size_t which)
{
    return end->name && strcmp(end->name, ends->names[which]) == 0 &&
           end->port == ends->ports[which];
}

static bool are_ends(const struct link_end found[2], const struct planted_link *link)
{
    struct model_ends ends = model_ends_of(&model, description, link);
    if (link->is_whole_switch)
        return found[0].name && !found[1].name && strcmp(found[0].name, ends.names[1]) == 0;
    return (is_end(&found[0], &ends, 0) && is_end(&found[1], &ends, 1)) ||
           (is_end(&found[0], &ends, 1) && is_end(&found[1], &ends, 0));
}

static bool lists(const struct finding *finding, const struct planted_link *link)
{
    for (size_t i = 0; i < finding->candidate_count; i++)
        if (are_ends(finding->candidates[i].ends, link))
            return true;
    return are_ends(finding->ends, link);
}

static enum fault word_for(enum planted_kind kind)
{
    return kind == PLANTED_LOSS        ? FAULT_LOSSY
           : kind == PLANTED_BANDWIDTH ? FAULT_BANDWIDTH
                                       : FAULT_LATENCY;
}

static bool is_found(const struct planted_link *link, bool may_tie)
{
    const struct findings *findings = &rig.cluster.findings;
    for (const struct finding *each = findings->of; each && each < findings->of + findings->count;
         each++)
        if (each->fails && each->fault == word_for(link->kind) &&
            (may_tie ? lists(each, link) : are_ends(each->ends, link)))
            return true;
    return false;
}

/* A list of candidates is innocent if no bad link is in it. */
static bool is_innocent(const struct finding *finding)
{
    for (size_t i = 0; i < model.bad_link_count; i++)
        if (lists(finding, &model.bad_links[i]))
            return false;
    return finding->fails && (finding->kind == FINDING_LINK || finding->kind == FINDING_SWITCH);
}

static void describe_miss(size_t run)
{
    const struct findings *findings = &rig.cluster.findings;
    print_message("run %zu: %zu nodes, %zu a leaf with %zu uplinks, pods of %zu, %s; %zu rounds\n",
                  run, model.nodes, model.leaf_size, model.uplinks, model.pod_size, arguments,
                  rig.rounds);
    for (const struct planted_link *link = model.bad_links;
         link < model.bad_links + model.bad_link_count; link++) {
        struct model_ends ends = model_ends_of(&model, description, link);
        print_message("  planted: %s from %s port %u to %s port %u, direction %d, size %.3f\n",
                      fault_name(word_for(link->kind)), ends.names[0], ends.ports[0], ends.names[1],
                      ends.ports[1], link->direction, link->size);
    }
    for (size_t i = 0; i < findings->count && i < 4; i++)
        print_message("  %s: %.330s\n", finding_label(&findings->of[i]), findings->of[i].detail);
}

/* Whether the findings that fail the run are the planted faults, and nothing else. */
static bool run_is_exact(size_t run, bool may_tie)
{
    const struct findings *findings = &rig.cluster.findings;
    size_t failing = 0, named = 0, planted = model.bad_link_count + model.fault_count;
    bool innocent_link = false, innocent_host = false;
    cluster_free(&rig.cluster);
    cluster_rig_open(&rig, model.nodes, arguments);
    model_attach(&model, &rig);
    model_describe(&model, description, &rig.cluster.switches.inventory.graph);
    cluster_rig_run(&rig);
    for (size_t i = 0; i < findings->count; i++) {
        failing += findings->of[i].fails;
        innocent_link |= is_innocent(&findings->of[i]);
    }
    for (size_t i = 0; i < model.bad_link_count; i++)
        named += is_found(&model.bad_links[i], may_tie);
    for (size_t rank = 0; rank < model.nodes; rank++) {
        bool guilty = model.fault_count && model.faults[0].node == rank;
        named += guilty && rig.cluster.nodes[rank].suspect;
        innocent_host |= !guilty && rig.cluster.nodes[rank].suspect;
    }
    bool exact =
        named == planted && failing == planted && verdict_passed(&rig.cluster.verdict) == !planted;
    all_runs++;
    runs_with_innocent_links += innocent_link;
    runs_with_innocent_hosts += innocent_host;
    if (!exact && setting("SCOREBOARD_MISSES", 0))
        describe_miss(run);
    return exact;
}

/* Too few runs to show the rate are allowed one miss, unless that would be all of them. */
static void assert_misses(const char *what, size_t misses, size_t runs, double share)
{
    print_message("%-38s %5zu of %5zu  %7.3f%%\n", what, misses, runs,
                  100.0 * (double)misses / (double)runs);
    assert_true((double)misses <= fmax(share * (double)runs, runs > 4));
}

static void one_bad_link_among_1024_hosts_is_named_exactly_in_99_percent_of_runs(void **state)
{
    (void)state;
    size_t runs = scaled(10), misses = 0;
    double sum_s = 0;
    for (size_t run = 0; run < runs; run++) {
        make_fabric(40, run, MODEL_MAX_NODES, WITH_ROUTES);
        plant_link();
        misses += !run_is_exact(run, false);
        sum_s += rig.now_s;
    }
    print_message("a run takes %.0f s on average\n", sum_s / (double)runs);
    assert_misses("one link, not exact", misses, runs, 0.01);
}

static void two_bad_links_among_1024_hosts_are_named_exactly_in_95_percent_of_runs(void **state)
{
    (void)state;
    size_t runs = scaled(4), misses = 0;
    for (size_t run = 0; run < runs; run++) {
        make_fabric(41, run, MODEL_MAX_NODES, WITH_ROUTES);
        plant_link();
        plant_link();
        misses += !run_is_exact(run, false);
    }
    assert_misses("two links, not exact", misses, runs, 0.05);
    assert_misses("one or two, an innocent link named", runs_with_innocent_links, all_runs, 0.0099);
}

static size_t some_size(size_t run)
{
    static const size_t sizes[] = {12, 24, 48, 96, 192};
    return sizes[run % 5];
}

static void healthy_runs_pass_whatever_describes_the_fabric(void **state)
{
    (void)state;
    size_t runs = scaled(15), failures = 0;
    for (size_t run = 0; run < runs; run++) {
        make_fabric(42, run, run % 16 == 15 ? MODEL_MAX_NODES : some_size(run), run % 3);
        model.hashed_routes = description != WITH_ROUTES && between(0, 1) < 0.5;
        failures += !run_is_exact(run, false);
    }
    assert_misses("healthy runs, failed", failures, runs, 0.002);
}

static void a_bad_host_is_named_and_its_links_are_not(void **state)
{
    (void)state;
    static const struct planted_fault faults[] = {{PLANTED_DEAD, .size = 0},
                                                  {PLANTED_MTU, .size = 0},
                                                  {PLANTED_LOSS, .size = 0.02},
                                                  {PLANTED_BANDWIDTH, .size = 0.5},
                                                  {PLANTED_LATENCY, .size = 4}};
    size_t runs = scaled(10), misses = 0;
    for (size_t run = 0; run < runs; run++) {
        make_fabric(43, run, some_size(run), run % 3);
        model.faults[model.fault_count++] = faults[(size_t)between(0, 5)];
        model.faults[0].node = (size_t)between(0, (double)model.nodes);
        model.faults[0].when.until_s = INFINITY;
        misses += !run_is_exact(run, false);
    }
    assert_misses("a host, not exact", misses, runs, 0.02);
}

/* With two pods, or two leaves, some links carry just the same traffic. */
static void a_link_that_goes_bad_in_a_soak_is_found(void **state)
{
    (void)state;
    size_t runs = scaled(5), misses = 0;
    for (size_t run = 0; run < runs; run++) {
        make_fabric(44, run, some_size(run), WITH_ROUTES);
        arguments = "--pattern quick --duration 600";
        plant_link()->from_s = between(30, 200);
        misses += !run_is_exact(run, true);
    }
    assert_misses("a link in a soak, not listed", misses, runs, 0.05);
}

static void a_bad_switch_is_named_and_not_its_links(void **state)
{
    (void)state;
    size_t runs = scaled(4), misses = 0;
    for (size_t run = 0; run < runs; run++) {
        make_fabric(45, run, 256, WITH_ROUTES);
        model.pod_size = model.nodes;
        struct planted_link *link = plant_link();
        link->is_whole_switch = true;
        link->direction = DIRECTION_NONE;
        misses += !run_is_exact(run, false);
    }
    assert_misses("a spine, not exact", misses, runs, 0.05);
}

/* Only a pattern of all pairs is sure to take the bad link. */
static bool run_without_routes_is_exact(size_t run)
{
    size_t seed = run + (size_t)setting("SCOREBOARD_FIRST", 0);
    make_fabric(46, run, some_size(seed), seed % 2 ? TREE_ONLY : CABLES_ONLY);
    arguments = "--pattern pairs";
    plant_link();
    return run_is_exact(run, true);
}

static void without_routes_the_bad_link_is_among_those_listed(void **state)
{
    (void)state;
    size_t runs = scaled(6), misses = 0;
    size_t links = runs_with_innocent_links, hosts = runs_with_innocent_hosts;
    for (size_t run = 0; run < runs; run++)
        misses += !run_without_routes_is_exact(run);
    assert_misses("without routes, an innocent link named", runs_with_innocent_links - links, runs,
                  0.0099);
    assert_misses("without routes, a host suspected", runs_with_innocent_hosts - hosts, runs,
                  0.0099);
    assert_misses("a link without routes, not listed", misses, runs, 0.1);
}

/* In these fabrics the bad cable is easily taken for a leaf's uplink, for a host, or for noise. */
static void without_routes_a_cable_that_few_hosts_use_is_listed(void **state)
{
    (void)state;
    static const size_t seeds[] = {100029, 100161, 100162};
    for (size_t i = 0; i < sizeof(seeds) / sizeof(*seeds); i++)
        assert_true(run_without_routes_is_exact(seeds[i] - (size_t)setting("SCOREBOARD_FIRST", 0)));
}

static void an_innocent_link_or_host_is_named_in_under_1_percent_of_runs(void **state)
{
    (void)state;
    assert_misses("an innocent link or switch named", runs_with_innocent_links, all_runs, 0.0099);
    assert_misses("an innocent host suspected", runs_with_innocent_hosts, all_runs, 0.0099);
}

static int free_rig(void **state)
{
    (void)state;
    cluster_free(&rig.cluster);
    return 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_bad_link_among_1024_hosts_is_named_exactly_in_99_percent_of_runs),
        cmocka_unit_test(two_bad_links_among_1024_hosts_are_named_exactly_in_95_percent_of_runs),
        cmocka_unit_test(healthy_runs_pass_whatever_describes_the_fabric),
        cmocka_unit_test(a_bad_host_is_named_and_its_links_are_not),
        cmocka_unit_test(a_link_that_goes_bad_in_a_soak_is_found),
        cmocka_unit_test(a_bad_switch_is_named_and_not_its_links),
        cmocka_unit_test(without_routes_the_bad_link_is_among_those_listed),
        cmocka_unit_test(without_routes_a_cable_that_few_hosts_use_is_listed),
        cmocka_unit_test(an_innocent_link_or_host_is_named_in_under_1_percent_of_runs),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, free_rig);
}
