/* The real scheduler, diagnosis and blame, on seeded and modelled fabrics of 4 to 1,024 nodes.
 *
 *   SCOREBOARD_SCALE=20    makes twenty times the runs of the table in docs/user/cluster.md
 *   SCOREBOARD_FIRST=N     begins with the seed N
 *   SCOREBOARD_MISSES=1    describes each run whose findings are not exactly the planted faults */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tests/support/fabric_model.h"
#include "tests/support/scoreboard_settings.h"

/* A build that is not optimised makes a share of the runs, and so allows a miss or two more. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
#define DEFAULT_SCALE 0.05
#else
#define DEFAULT_SCALE 1
#endif

static const char *const kind_names[PLANTED_KINDS] = {"dead node", "outage",    "small MTU",
                                                      "loss",      "bandwidth", "latency",
                                                      "flapping",  "pair",      "uplink"};

static struct cluster_rig rig;
static struct fabric_model model;
static char arguments[128];
static size_t all_runs, runs_with_innocents;

static size_t scaled(size_t runs)
{
    return (size_t)ceil((double)runs * setting("SCOREBOARD_SCALE", DEFAULT_SCALE));
}

static double between(double least, double most)
{
    return least + (most - least) * model_random(&model);
}

/* Each doubling of the size is as likely as the next. */
static void make_fabric(uint64_t seed, double least_nodes, double most_nodes)
{
    model.random = seed;
    model_init(&model, (size_t)lround(exp(between(log(least_nodes), log(most_nodes)))), seed);
}

static void run_model(void)
{
    cluster_free(&rig.cluster);
    cluster_rig_open(&rig, model.nodes, arguments);
    model_attach(&model, &rig);
    cluster_rig_run(&rig);
}

static size_t rank_of(const char *host)
{
    return strtoul(host + 1, NULL, 10);
}

/* One of the finding's groups must be the leaf, whole and alone. */
static bool names_leaf(const struct finding *finding, size_t leaf)
{
    size_t size = 0, inside = 0, strangers = 0;
    unsigned group = 0;
    for (size_t rank = 0; rank < model.nodes; rank++)
        size += model_leaf(&model, rank) == leaf;
    for (size_t i = 0; i < finding->host_count; i++)
        if (model_leaf(&model, rank_of(finding->hosts[i])) == leaf)
            group = finding->groups[i];
    for (size_t i = 0; i < finding->host_count; i++)
        if (finding->groups[i] == group)
            ++*(model_leaf(&model, rank_of(finding->hosts[i])) == leaf ? &inside : &strangers);
    return inside == size && !strangers;
}

/* Under --rate, a slow port that still makes the rate shows in the time that a request takes. */
static bool names(const struct finding *finding, const struct planted_fault *fault)
{
    static const enum fault words[PLANTED_KINDS] = {
        FAULT_UNREACHABLE, FAULT_OUTAGE,    FAULT_MTU,       FAULT_LOSSY,    FAULT_BANDWIDTH,
        FAULT_LATENCY,     FAULT_BANDWIDTH, FAULT_BANDWIDTH, FAULT_BANDWIDTH};
    bool paced = rig.options.plan.rate && words[fault->kind] == FAULT_BANDWIDTH;
    if (finding->fault != words[fault->kind] && !(paced && finding->fault == FAULT_LATENCY))
        return false;
    if (fault->kind == PLANTED_UPLINK)
        return finding->kind == FINDING_GROUP &&
               names_leaf(finding, model_leaf(&model, fault->node));
    if (fault->kind == PLANTED_PAIR)
        return finding->kind == FINDING_PAIR &&
               rank_of(finding->hosts[0]) + rank_of(finding->hosts[1]) ==
                   fault->node + fault->peer &&
               (rank_of(finding->hosts[0]) == fault->node ||
                rank_of(finding->hosts[0]) == fault->peer);
    return finding_names_suspects(finding) && rank_of(finding->hosts[0]) == fault->node &&
           (finding->direction == fault->direction ||
            (!finding->direction && (paced || fault->kind == PLANTED_FLAPPING)));
}

static void describe_miss(uint64_t seed)
{
    const struct findings *findings = &rig.cluster.findings;
    print_message("seed %u: %zu nodes, %zu a leaf with %zu uplinks%s, %s; %zu rounds, %.0f s\n",
                  (unsigned)seed, model.nodes, model.leaf_size, model.uplinks,
                  model.hashed_routes ? ", hashed" : "", arguments, rig.rounds, rig.now_s);
    for (const struct planted_fault *fault = model.faults; fault < model.faults + model.fault_count;
         fault++)
        print_message("  planted: %s at n%zu (n%zu), direction %d, size %.3f, %.0f s to %.0f s\n",
                      kind_names[fault->kind], fault->node, fault->peer, fault->direction,
                      fault->size, fault->when.from_s, fault->when.until_s);
    for (size_t i = 0; i < findings->count && i < 4; i++)
        print_message("  %s: %.230s\n", finding_label(&findings->of[i]), findings->of[i].detail);
    if (!findings->count && rig.cluster.verdict.count)
        print_message("  reason: %.200s\n", rig.cluster.verdict.reasons[0]);
}

static bool suspects_an_innocent(void)
{
    for (size_t rank = 0; rank < model.nodes; rank++) {
        bool guilty = false;
        for (size_t i = 0; i < model.fault_count; i++)
            guilty |= model.faults[i].kind < PLANTED_PAIR && model.faults[i].node == rank;
        if (rig.cluster.nodes[rank].suspect && !guilty)
            return true;
    }
    return false;
}

/* Whether the findings that fail the run are the planted faults, and nothing else. */
static bool run_is_exact(uint64_t seed)
{
    run_model();
    const struct findings *findings = &rig.cluster.findings;
    size_t failing = 0, named = 0;
    for (size_t i = 0; i < findings->count; i++)
        failing += findings->of[i].fails;
    for (const struct planted_fault *fault = model.faults; fault < model.faults + model.fault_count;
         fault++) {
        bool found = false;
        for (size_t i = 0; i < findings->count; i++)
            found |= findings->of[i].fails && names(&findings->of[i], fault);
        named += found;
    }
    bool exact = named == model.fault_count && failing == named &&
                 verdict_passed(&rig.cluster.verdict) == !model.fault_count;
    all_runs++;
    runs_with_innocents += suspects_an_innocent();
    if (!exact && setting("SCOREBOARD_MISSES", 0)) {
        describe_miss(seed);
        if (suspects_an_innocent())
            print_message("  an innocent host is suspected\n");
    }
    return exact;
}

struct scenario {
    enum pattern pattern;
    double duration_s;
    bool paced;
};

/* A pair's own fault shows only if the pattern has that pair, and contention does not hide it. A
 * fault that begins late, or comes and goes, needs a soak. */
static struct scenario choose_scenario(const enum planted_kind *kinds, size_t count)
{
    static const enum pattern patterns[] = {
        PATTERN_PAIRS,      PATTERN_PAIRS,     PATTERN_QUICK,      PATTERN_QUICK,
        PATTERN_RING,       PATTERN_QUICK,     PATTERN_ALL_TO_ALL, PATTERN_ONE_TO_ONE,
        PATTERN_ONE_TO_ALL, PATTERN_ALL_TO_ONE};
    struct scenario scenario = {patterns[(size_t)between(0, model.nodes > 96 ? 6 : 10)],
                                .paced = between(0, 1) < 0.2};
    bool soak = between(0, 1) < 0.3 && model.nodes <= 128;
    for (size_t i = 0; i < count; i++) {
        soak |= kinds[i] == PLANTED_OUTAGE || kinds[i] == PLANTED_FLAPPING;
        if (kinds[i] == PLANTED_PAIR ||
            (kinds[i] == PLANTED_UPLINK && !pattern_makes_laps(scenario.pattern)))
            scenario.pattern = PATTERN_PAIRS;
        if (kinds[i] == PLANTED_FLAPPING && !pattern_makes_laps(scenario.pattern))
            scenario.pattern = PATTERN_QUICK;
    }
    /* All pairs of a large cluster take long to model, so few runs have them. */
    if (scenario.pattern == PATTERN_PAIRS && kinds[0] != PLANTED_PAIR &&
        kinds[count - 1] != PLANTED_PAIR &&
        between(0, 1) > 128.0 * 128 / (double)(model.nodes * model.nodes))
        scenario.pattern = PATTERN_QUICK;
    scenario.duration_s = soak ? 300 : 0;
    snprintf(arguments, sizeof(arguments), "--pattern %s%s%s", pattern_name(scenario.pattern),
             soak ? " --duration 300" : "", scenario.paced ? " --rate 10000" : "");
    return scenario;
}

/* The sizes stay within what the manual says is found. */
static double choose_size(enum planted_kind kind, const struct scenario *scenario)
{
    double fair_share = 1.0 / (double)(model.nodes - 1);
    bool hub = scenario->pattern == PATTERN_ONE_TO_ALL || scenario->pattern == PATTERN_ALL_TO_ONE;
    if (kind == PLANTED_LOSS)
        return between(0.005, 0.05);
    if (kind == PLANTED_LATENCY)
        return between(2, 10);
    if (kind != PLANTED_BANDWIDTH || scenario->paced)
        return between(0.01, scenario->paced ? 0.05 : 0.1);
    if (hub)
        return between(0.1, 0.4) * fair_share;
    return scenario->pattern == PATTERN_ALL_TO_ALL ? between(0.02, 0.1) : between(0.1, 0.8);
}

static bool is_free(size_t node, size_t peer)
{
    const struct planted_fault *other = model.faults;
    if (!model.fault_count)
        return node != peer;
    return node != peer && node != other->node && peer != other->node && node != other->peer &&
           peer != other->peer &&
           (other->kind != PLANTED_UPLINK ||
            model_leaf(&model, node) != model_leaf(&model, other->node));
}

static void plant(enum planted_kind kind, const struct scenario *scenario)
{
    struct planted_fault fault = {kind, .size = choose_size(kind, scenario), .when = {0, INFINITY}};
    do {
        fault.node = (size_t)between(0, (double)model.nodes);
        fault.peer = (size_t)between(0, (double)model.nodes);
    } while (!is_free(fault.node, fault.peer));
    bool one_way =
        scenario->pattern == PATTERN_ONE_TO_ALL || scenario->pattern == PATTERN_ALL_TO_ONE;
    if (kind == PLANTED_LOSS || kind == PLANTED_BANDWIDTH)
        fault.direction = one_way ? DIRECTION_NONE : (enum direction)between(0, 3);
    if (scenario->duration_s && kind != PLANTED_PAIR)
        fault.when.from_s = between(0, kind == PLANTED_FLAPPING ? 30 : 200);
    if (kind == PLANTED_OUTAGE)
        fault.when.until_s = fault.when.from_s + between(18, 60);
    model.faults[model.fault_count++] = fault;
}

/* A leaf needs a third host to stay a group when another fault takes one of its hosts away. */
static void make_fabric_for(uint64_t seed, const enum planted_kind *kinds, size_t count)
{
    bool uplink = kinds[0] == PLANTED_UPLINK;
    bool costly = false; /* to model: it needs all pairs, or a soak */
    for (size_t i = 0; i < count; i++)
        costly |=
            kinds[i] == PLANTED_PAIR || kinds[i] == PLANTED_OUTAGE || kinds[i] == PLANTED_FLAPPING;
    uint64_t attempt = 0;
    do
        make_fabric(seed + (attempt++ << 48), count > 1 ? 6 : 4,
                    costly && seed % 16 ? 96 : MODEL_MAX_NODES);
    while (uplink &&
           (model.leaf_size == model.nodes || (count > 1 && model.leaf_size + 3 > model.nodes)));
}

static bool planted_run_is_exact(uint64_t seed, const enum planted_kind *kinds, size_t count)
{
    make_fabric_for(seed, kinds, count);
    struct scenario scenario = choose_scenario(kinds, count);
    for (size_t i = 0; i < count; i++)
        plant(kinds[i], &scenario);
    return run_is_exact(seed);
}

static void print_rate(const char *what, size_t count, size_t runs)
{
    print_message("%-28s %6zu of %6zu  %7.3f%%\n", what, count, runs,
                  100.0 * (double)count / (double)runs);
}

/* Fewer than a full table's runs cannot show a rate, so they are allowed one miss besides. */
static void assert_misses(const char *what, size_t misses, size_t runs, double share)
{
    double allowed = share * (double)runs + (scaled(100) < 100);
    print_rate(what, misses, runs);
    assert_true((double)misses <= allowed);
}

static void one_fault_is_named_exactly_in_99_percent_of_runs(void **state)
{
    (void)state;
    size_t runs = scaled(200), misses = 0;
    for (enum planted_kind kind = 0; kind < PLANTED_KINDS; kind++) {
        size_t exact = 0;
        for (size_t run = 0; run < runs; run++)
            exact += planted_run_is_exact(seed_of(kind, run), &kind, 1);
        print_rate(kind_names[kind], exact, runs);
        misses += runs - exact;
    }
    assert_misses("one fault, not exact", misses, runs * PLANTED_KINDS, 0.01);
}

static void two_faults_are_named_exactly_in_95_percent_of_runs(void **state)
{
    (void)state;
    size_t runs = scaled(720), misses = 0;
    for (size_t run = 0; run < runs; run++) {
        uint64_t seed = seed_of(20, run), number = (uint32_t)seed;
        enum planted_kind kinds[] = {number % PLANTED_KINDS,
                                     number / PLANTED_KINDS % PLANTED_UPLINK};
        misses += !planted_run_is_exact(seed, kinds, 2);
    }
    assert_misses("two faults, not exact", misses, runs, 0.05);
}

static void healthy_runs_pass(void **state)
{
    (void)state;
    size_t runs = scaled(1000), failures = 0;
    for (size_t run = 0; run < runs; run++) {
        make_fabric(seed_of(21, run), 4, MODEL_MAX_NODES);
        choose_scenario(&(enum planted_kind){PLANTED_DEAD}, 1);
        failures += !run_is_exact(seed_of(21, run));
    }
    assert_misses("healthy runs, failed", failures, runs, 0.001);
}

/* What it costs to model a soak grows with its rounds and its nodes. So most soaks here have long
 * rounds and few nodes, and one in fifty has the shipped round and up to 64. */
static void at_most_1_in_1000_healthy_soaks_of_8_hours_fails(void **state)
{
    (void)state;
    size_t runs = scaled(1000), failures = 0;
    for (size_t run = 0; run < runs; run++) {
        uint64_t seed = seed_of(22, run);
        bool full = seed % 50 == 0;
        make_fabric(seed, 4, full ? 64 : 16);
        snprintf(arguments, sizeof(arguments), "--duration 8h --pattern %s%s%s",
                 pattern_name((enum pattern)between(0, PATTERNS)), full ? "" : " --round-time 10",
                 between(0, 1) < 0.2 ? " --rate 10000" : "");
        failures += !run_is_exact(seed);
    }
    assert_misses("healthy soaks, failed", failures, runs, 0.001);
}

static void quick_names_a_bad_node_among_1024_within_60_s(void **state)
{
    (void)state;
    static const enum planted_kind kinds[] = {PLANTED_DEAD, PLANTED_MTU, PLANTED_LOSS,
                                              PLANTED_BANDWIDTH, PLANTED_LATENCY};
    size_t runs = scaled(100), misses = 0;
    double longest_s = 0, sum_s = 0;
    snprintf(arguments, sizeof(arguments), "--pattern quick");
    for (size_t run = 0; run < runs; run++) {
        model_init(&model, MODEL_MAX_NODES, seed_of(23, run));
        plant(kinds[seed_of(23, run) % 5], &(struct scenario){.pattern = PATTERN_QUICK});
        misses += !run_is_exact(seed_of(23, run));
        longest_s = fmax(longest_s, rig.now_s);
        sum_s += rig.now_s;
    }
    print_message("quick on 1,024 nodes: %.0f s on average, and %.0f s at most\n",
                  sum_s / (double)runs, longest_s);
    assert_misses("quick, not exact", misses, runs, 0.01);
    assert_true(longest_s <= 60);
}

static const struct smallest_fault {
    const char *text, *arguments;
    enum planted_kind kind;
    double size, length_s;
} smallest_faults[] = {
    {"a port at 90%", "--pattern quick", PLANTED_BANDWIDTH, 0.9, INFINITY},
    {"a port at 90%", "--pattern pairs", PLANTED_BANDWIDTH, 0.9, INFINITY},
    {"a port at 10%", "--pattern all-to-all", PLANTED_BANDWIDTH, 0.1, INFINITY},
    {"a port at 15%", "--pattern pairs --rate 10000", PLANTED_BANDWIDTH, 0.15, INFINITY},
    {"2.5 times the round trip", "--pattern pairs", PLANTED_LATENCY, 1.5, INFINITY},
    {"0.12% loss", "--pattern pairs", PLANTED_LOSS, 0.0012, INFINITY},
    {"a port at 20% for 45 s", "--pattern pairs --duration 120", PLANTED_BANDWIDTH, 0.2, 45},
    {"a port at 20% for 45 s", "--pattern ring --duration 120", PLANTED_BANDWIDTH, 0.2, 45},
};

static void the_smallest_faults_of_the_manual_are_named_in_95_percent_of_runs(void **state)
{
    (void)state;
    size_t runs = scaled(100);
    for (size_t i = 0; i < sizeof(smallest_faults) / sizeof(smallest_faults[0]); i++) {
        const struct smallest_fault *smallest = &smallest_faults[i];
        size_t misses = 0;
        snprintf(arguments, sizeof(arguments), "%s", smallest->arguments);
        print_message("%s, %s\n", smallest->text, arguments);
        for (size_t run = 0; run < runs; run++) {
            make_fabric(seed_of(30 + i, run), 4, 64);
            double from_s = isinf(smallest->length_s) ? 0 : between(20, 60);
            model.faults[model.fault_count++] = (struct planted_fault){
                smallest->kind, (size_t)between(0, (double)model.nodes), .size = smallest->size,
                .when = {from_s, from_s + smallest->length_s}};
            misses += !run_is_exact(seed_of(30 + i, run));
        }
        assert_misses("  not exact", misses, runs, 0.05);
    }
}

static void an_innocent_host_is_suspected_in_under_1_in_1000_runs(void **state)
{
    (void)state;
    print_rate("an innocent host suspected", runs_with_innocents, all_runs);
    assert_true(1000 * runs_with_innocents < all_runs);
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
        cmocka_unit_test(one_fault_is_named_exactly_in_99_percent_of_runs),
        cmocka_unit_test(two_faults_are_named_exactly_in_95_percent_of_runs),
        cmocka_unit_test(healthy_runs_pass),
        cmocka_unit_test(at_most_1_in_1000_healthy_soaks_of_8_hours_fails),
        cmocka_unit_test(quick_names_a_bad_node_among_1024_within_60_s),
        cmocka_unit_test(the_smallest_faults_of_the_manual_are_named_in_95_percent_of_runs),
        cmocka_unit_test(an_innocent_host_is_suspected_in_under_1_in_1000_runs),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, free_rig);
}
