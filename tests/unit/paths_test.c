/* The findings of --paths, on made-up flows through leaves and spines. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "common/paths/hop_check.h"
#include "common/paths/path_verdict.h"

#define PROBES 300
#define LOST 15
#define FLOWS_A_SPINE 4
#define MAX_HOSTS 8

/* Host H is under leaf H / 2. */
struct fabric {
    unsigned hosts, spines;
    bool by_port; /* routers answer from the port by which a packet came in */
    bool silent_spines, one_prober, checks;
    bool loses_up, loses_down; /* between leaf 0 and spine 0 */
    bool loses_at_host;        /* on the way into the last host */
};

static const char *const names[MAX_HOSTS] = {"h0", "h1", "h2", "h3", "h4", "h5", "h6", "h7"};
static struct path_verdict verdict;

static struct flow_hop hop_at(unsigned second, unsigned third, unsigned fourth)
{
    return (struct flow_hop){.address.s6_addr = {[10] = 0xff, 0xff, 10, second, third, fourth}};
}

/* Leaf L is 10.9.0.L and spine S 10.9.1.S. The link between them has 10.L.S.0 at the leaf, and
 * 10.L.S.1 at the spine. */
static struct flow make_flow(const struct fabric *fabric, unsigned from, unsigned to,
                             unsigned spine)
{
    unsigned up = from / 2, down = to / 2;
    struct flow flow = {.from = from, .to = to, .sent = PROBES, .is_traced = true, .hop_count = 1};
    flow.hops[0] = hop_at(9, 0, up);
    bool is_lost_early = up != down && !spine && !up && fabric->loses_up;
    bool is_lost_late = (up != down && !spine && !down && fabric->loses_down) ||
                        (fabric->loses_at_host && to == fabric->hosts - 1);
    if (up != down) {
        flow.hop_count = 3;
        if (!fabric->silent_spines)
            flow.hops[1] = fabric->by_port ? hop_at(up, spine, 1) : hop_at(9, 1, spine);
        flow.hops[2] = fabric->by_port ? hop_at(down, spine, 0) : hop_at(9, 0, down);
    }
    if (is_lost_early || is_lost_late)
        flow.outbound = (struct flow_loss){LOST, 0x7ff};
    if (fabric->checks && flow.outbound.count)
        flow.hops[1].check = is_lost_early ? HOP_LOSSY : HOP_CLEAN;
    flow.received = PROBES - flow.outbound.count;
    return flow;
}

static void survey(struct fabric fabric)
{
    path_verdict_free(&verdict);
    verdict = (struct path_verdict){.names = {.hosts = names, .host_count = fabric.hosts},
                                    .subnet_count = 1,
                                    .limit = default_loss_limit};
    for (unsigned from = 0; from < (fabric.one_prober ? 1 : fabric.hosts); from++) {
        for (unsigned to = 0; to < fabric.hosts; to++) {
            for (unsigned i = 0; to != from && i < fabric.spines * FLOWS_A_SPINE; i++) {
                struct flow flow = make_flow(&fabric, from, to, i % fabric.spines);
                flow.source_port = 49152 + i;
                assert_true(flows_put(&verdict.flows, verdict.flows.count, &flow));
            }
        }
    }
}

static const struct finding *only_finding(enum finding_kind kind)
{
    path_verdict_judge(&verdict);
    for (size_t i = 0; verdict.findings.count != 1 && i < verdict.findings.count; i++)
        print_error("%s\n", verdict.findings.of[i].detail);
    assert_int_equal(verdict.findings.count, 1);
    assert_string_equal(finding_kind_name(verdict.findings.of->kind), finding_kind_name(kind));
    assert_true(verdict.findings.of->fails);
    return verdict.findings.of;
}

static void assert_link(const char *first, const char *second)
{
    const struct finding *finding = only_finding(FINDING_LINK);
    assert_int_equal(finding->candidate_count, 0);
    assert_string_equal(finding->ends[0].name, first);
    assert_string_equal(finding->ends[1].name, second);
}

static void a_healthy_fabric_has_every_link_covered_once_in_each_direction(void **state)
{
    (void)state;
    for (int by_port = 0; by_port < 2; by_port++) {
        survey((struct fabric){8, 3, .by_port = by_port});
        path_verdict_judge(&verdict);
        assert_int_equal(verdict.findings.count, 0);
        assert_int_equal(verdict.graph.covered_count, 2 * 4 * 3);
    }
}

static void a_third_leaf_tells_the_way_up_from_the_way_down(void **state)
{
    (void)state;
    for (unsigned ways = 1; ways < 4; ways++) {
        survey((struct fabric){8, 2, true, .loses_up = ways & 1, .loses_down = ways & 2});
        assert_link("10.0.0.0", "10.0.0.1");
        survey((struct fabric){8, 2, false, .loses_up = ways & 1, .loses_down = ways & 2});
        assert_link("10.9.0.0", "10.9.1.0");
    }
    assert_true(path_verdict_explains(&verdict, 0, 0, 5));
    assert_false(path_verdict_explains(&verdict, 0, 0, 1));
}

static void between_two_leaves_only_the_check_of_a_hop_does(void **state)
{
    (void)state;
    survey((struct fabric){4, 2, true, .one_prober = true, .loses_up = true});
    assert_int_equal(only_finding(FINDING_LINK)->candidate_count, 2);
    survey((struct fabric){4, 2, true, .one_prober = true, .loses_up = true, .checks = true});
    assert_link("10.0.0.1", "10.9.0.0");
    for (unsigned ways = 1; ways < 4; ways++) {
        struct fabric fabric = {
            4, 2, true, .checks = true, .loses_up = ways & 1, .loses_down = ways & 2};
        survey(fabric);
        assert_link("10.0.0.0", "10.0.0.1");
        fabric.by_port = false;
        survey(fabric);
        assert_link("10.9.0.0", "10.9.1.0");
    }
}

static void a_host_that_loses_on_every_path_is_the_suspect(void **state)
{
    (void)state;
    survey((struct fabric){6, 2, true, .loses_at_host = true});
    path_verdict_judge(&verdict);
    assert_int_equal(verdict.findings.count, 1);
    assert_true(findings_suspect(&verdict.findings, "h5"));
}

/* The one flow to h2 takes the bad spine, and that to h3 the good one. */
static void a_host_is_no_suspect_for_the_path_of_its_only_flow(void **state)
{
    (void)state;
    for (size_t silent = 0; silent < 2; silent++) {
        struct fabric fabric = {4, 2, true, silent, .one_prober = true, .loses_up = true};
        survey(fabric);
        flows_free(&verdict.flows);
        for (unsigned to = 1; to < fabric.hosts; to++) {
            struct flow flow = make_flow(&fabric, 0, to, to % 2);
            assert_true(flows_put(&verdict.flows, to - 1, &flow));
        }
        assert_non_null(strstr(only_finding(FINDING_PAIR)->detail, "a greater --paths"));
    }
}

static void with_silent_spines_no_link_and_no_host_is_blamed(void **state)
{
    (void)state;
    for (int by_port = 0; by_port < 2; by_port++) {
        survey((struct fabric){3, 2, by_port, .silent_spines = true, .one_prober = true,
                               .loses_up = true});
        assert_non_null(strstr(only_finding(FINDING_PAIR)->detail, "10.9.0.0 * 10."));
    }
}

static void one_burst_of_loss_counts_only_against_a_strict_limit(void **state)
{
    (void)state;
    for (size_t strict = 0; strict < 2; strict++) {
        survey((struct fabric){3, 2, true, .one_prober = true, .loses_up = true});
        for (size_t i = 0; i < verdict.flows.count; i++)
            verdict.flows.of[i].outbound.periods &= 3;
        verdict.limit.is_strict = strict;
        path_verdict_judge(&verdict);
        assert_int_equal(verdict.findings.count, strict);
    }
}

static void lost_replies_and_silent_flows_fail_the_pair(void **state)
{
    (void)state;
    survey((struct fabric){3, 2, true, .one_prober = true});
    struct flow *last = &verdict.flows.of[verdict.flows.count - 1];
    last->inbound = (struct flow_loss){LOST, 0x7ff};
    last->received -= LOST;
    assert_int_equal(only_finding(FINDING_PAIR)->fault, FAULT_LOSSY);
    survey((struct fabric){3, 2, true, .one_prober = true});
    verdict.flows.of[verdict.flows.count - 1].received = 0;
    assert_int_equal(only_finding(FINDING_PAIR)->fault, FAULT_UNREACHABLE);
}

static void lose_replies(size_t first, size_t step)
{
    for (size_t i = first; i < verdict.flows.count; i += step) {
        verdict.flows.of[i].inbound = (struct flow_loss){LOST, 0x7ff};
        verdict.flows.of[i].received -= LOST;
    }
}

static void good_flows_do_not_hide_the_lost_replies_of_a_path_or_a_flow(void **state)
{
    (void)state;
    for (unsigned limit = 4; limit <= 5; limit++) {
        survey((struct fabric){3, 2, true, .one_prober = true});
        verdict.limit = (struct loss_limit){limit, true};
        lose_replies((size_t)2 * FLOWS_A_SPINE, 2);
        path_verdict_judge(&verdict);
        assert_int_equal(verdict.findings.count, limit == 4);
    }
    survey((struct fabric){3, 16, true, .one_prober = true, .silent_spines = true});
    lose_replies(verdict.flows.count - 1, 1);
    assert_non_null(strstr(only_finding(FINDING_PAIR)->detail, "lost 5% of the replies"));
}

/* Makes the link between leaf 0 and spine 0 drop everything. A flow's replies take another spine in
 * each turn through the spines. */
static void survey_dead_link(struct fabric fabric, bool up, bool down)
{
    survey(fabric);
    for (struct flow *flow = verdict.flows.of; flow < verdict.flows.of + verdict.flows.count;
         flow++) {
        unsigned i = flow->source_port - 49152;
        bool leaves = flow->from < 2, arrives = flow->to < 2;
        if (leaves == arrives)
            continue;
        bool is_lost = i % fabric.spines == 0 && (leaves ? up : down);
        if (is_lost || (i / fabric.spines % fabric.spines == 0 && (leaves ? down : up)))
            flow->received = 0;
        if (is_lost)
            flow->hops[2] = (struct flow_hop){0};
        if (leaves && i % fabric.spines == 0)
            flow->hops[1] = (struct flow_hop){0};
    }
}

static void a_link_that_drops_everything_is_named_once(void **state)
{
    (void)state;
    for (unsigned hosts = 4; hosts <= 8; hosts += 4) {
        for (int up = 0; up < 2; up++) {
            survey_dead_link((struct fabric){hosts, 3, .by_port = false}, up, true);
            assert_link("10.9.1.0", "10.9.0.0");
            survey_dead_link((struct fabric){hosts, 3, .by_port = true}, up, true);
            assert_link(hosts == 4 ? "10.1.0.1" : "10.3.0.1", "10.9.0.0");
        }
    }
    assert_int_equal(verdict.findings.of->fault, FAULT_UNREACHABLE);
    assert_true(path_verdict_explains(&verdict, 0, 0, 5));
    assert_false(path_verdict_explains(&verdict, 0, 0, 1));
    survey_dead_link((struct fabric){8, 3, true, .one_prober = true}, true, true);
    assert_link("10.9.0.0", "*");
    survey_dead_link((struct fabric){8, 3, .by_port = true}, true, false);
    assert_link("10.9.0.0", "*");
}

static void silent_flows_blame_no_link_that_others_passed_or_that_chance_explains(void **state)
{
    (void)state;
    survey_dead_link((struct fabric){3, 2, true, true, .one_prober = true}, true, true);
    assert_int_equal(only_finding(FINDING_PAIR)->fault, FAULT_UNREACHABLE);
    survey_dead_link((struct fabric){3, 2, true, .one_prober = true}, false, true);
    assert_int_equal(only_finding(FINDING_PAIR)->fault, FAULT_UNREACHABLE);
    /* Nearly all the replies are lost, and so are the last router's answers by one spine. */
    survey((struct fabric){3, 2, true, .one_prober = true});
    for (size_t i = (size_t)2 * FLOWS_A_SPINE; i + 1 < verdict.flows.count; i++) {
        verdict.flows.of[i].received = 0;
        if (i % 2 == 0)
            verdict.flows.of[i].hops[2] = (struct flow_hop){0};
    }
    assert_int_equal(only_finding(FINDING_PAIR)->fault, FAULT_UNREACHABLE);
}

/* Each hop has a letter for its expired packets and one for its echoes: clean, lossy, rate-limited
 * or not sent. The result has one for each hop's check. */
static const char *checks_of(const char *expired, const char *echoes)
{
    static const struct hop_count kinds[] = {
        ['c'] = {400, 400}, ['l'] = {400, 380}, ['r'] = {50, 6}, ['-'] = {0, 0}};
    static char result[4];
    struct flow flow = {.hop_count = 3};
    struct hop_counts counts[FLOW_MAX_HOPS];
    for (unsigned i = 0; i < 3; i++)
        counts[i] = (struct hop_counts){kinds[(int)expired[i]], kinds[(int)echoes[i]]};
    hop_checks_from(&flow, counts, 0.05);
    for (unsigned i = 0; i < 3; i++)
        result[i] = "-cl"[flow.hops[i].check];
    return result;
}

static void a_limit_on_answers_is_not_taken_for_loss_nor_clean_echoes_for_proof(void **state)
{
    (void)state;
    assert_string_equal(checks_of("cll", "---"), "cll");
    assert_string_equal(checks_of("rrr", "---"), "---");
    assert_string_equal(checks_of("rrr", "cll"), "cl-");
    assert_string_equal(checks_of("rrr", "ccl"), "cc-");
    assert_string_equal(checks_of("rrr", "ccc"), "---");
    assert_string_equal(checks_of("lcl", "---"), "-cl");
}

static int free_verdict(void **state)
{
    (void)state;
    path_verdict_free(&verdict);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_healthy_fabric_has_every_link_covered_once_in_each_direction),
        cmocka_unit_test(a_third_leaf_tells_the_way_up_from_the_way_down),
        cmocka_unit_test(between_two_leaves_only_the_check_of_a_hop_does),
        cmocka_unit_test(a_host_that_loses_on_every_path_is_the_suspect),
        cmocka_unit_test(a_host_is_no_suspect_for_the_path_of_its_only_flow),
        cmocka_unit_test(with_silent_spines_no_link_and_no_host_is_blamed),
        cmocka_unit_test(one_burst_of_loss_counts_only_against_a_strict_limit),
        cmocka_unit_test(lost_replies_and_silent_flows_fail_the_pair),
        cmocka_unit_test(good_flows_do_not_hide_the_lost_replies_of_a_path_or_a_flow),
        cmocka_unit_test(a_link_that_drops_everything_is_named_once),
        cmocka_unit_test(silent_flows_blame_no_link_that_others_passed_or_that_chance_explains),
        cmocka_unit_test(a_limit_on_answers_is_not_taken_for_loss_nor_clean_echoes_for_proof),
    };
    return cmocka_run_group_tests(tests, NULL, free_verdict);
}
