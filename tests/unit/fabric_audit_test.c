/* The faults of a subnet that the simulator and OpenSM cannot be made to have. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "info/fabric/audit.h"
#include "tests/support/small_subnet.h"

static struct inventory subnet;

/* Audits the subnet, which must have just this finding, or none for NULL. Then makes a new one. */
static void expect(const char *words)
{
    struct thresholds thresholds = {0};
    struct audit audit = {.inventory = &subnet, .thresholds = &thresholds};
    struct verdict verdict = {0};
    char text[FINDING_TEXT];

    assert_true(audit_begin(&audit) && check_silence(&audit) && check_routes(&audit));
    check_states(&audit);
    check_rates(&audit, NULL);
    check_counters(&audit, NULL);
    audit_conclude(&audit, &verdict);
    assert_int_equal(audit.findings.count, words != NULL);
    if (words) {
        const struct finding *finding = &audit.findings.of[0];
        char line[FINDING_TEXT + 16];
        snprintf(line, sizeof(line), "%s: %s", finding_label(finding), finding_text(finding, text));
        if (!strstr(line, words))
            fail_msg("'%s' is not in: %s", words, line);
    }
    audit_free(&audit);
    inventory_free(&subnet);
    small_subnet(&subnet);
}

static void set_route(uint32_t node, unsigned lid, uint8_t port)
{
    ((uint8_t *)subnet.graph.nodes[node].routes)[lid] = port;
}

static void each_way_for_a_route_to_fail_names_the_switch(void **state)
{
    (void)state;
    expect(NULL);
    set_route(1, 4, TOPOLOGY_NO_ROUTE);
    expect("finding: switch, no_route: at s1 the routes to 1 LID lead nowhere. For example, the "
           "route from s0 to h3 "
           "(LID 4) ends at s1, whose table has no port for it");
    set_route(1, 4, 1);
    expect("leaves by s1 port 1, and so ends at h2");
    set_route(1, 4, 4);
    expect("leaves by s1 port 4, which has no link");
    set_route(1, 4, 200);
    expect("ends at s1, whose table has no port");
    set_route(1, 4, 3);
    expect("goes round in a loop");
    subnet.graph.ports[11].lid = 3;
    expect("finding: link, no_route: h3 port 1 to s1 port 2: h2 port 1 has the same LID, 3");
}

static void an_adapter_inside_a_switch_needs_no_routes(void **state)
{
    (void)state;
    set_route(0, 4, TOPOLOGY_NO_ROUTE);
    subnet.nodes[5].role = ROLE_BUILT_IN;
    expect(NULL);
}

/* It is the only link between switches, so there is no other to compare it with. */
static void a_link_that_trained_below_what_is_enabled_fails(void **state)
{
    (void)state;
    subnet.ports[2].rate.speed = subnet.ports[6].rate.speed = SPEED_EDR;
    expect("finding: link, degraded: s0 port 3 to s1 port 3: the link runs at 4x EDR, and both "
           "ends support 4x HDR. Reseat");
    subnet.ports[2].rate.speed = subnet.ports[6].rate.speed = SPEED_EDR;
    subnet.ports[6].enabled.speeds = 1 << SPEED_EDR;
    expect("note: fabric, degraded");
    subnet.ports[2].rate.speed = subnet.ports[6].rate.speed = SPEED_EDR;
    subnet.ports[6].supported.speeds = 1 << SPEED_EDR;
    expect(NULL);
}

static void a_port_that_cannot_train_fails_and_a_disabled_one_is_noted(void **state)
{
    (void)state;
    subnet.ports[3].physical = PHYSICAL_TRAINING;
    expect("finding: link, down: s0 port 4: the port is not active");
    subnet.ports[3].physical = PHYSICAL_DISABLED;
    expect("note: link, down: s0 port 4: the port is disabled");
}

static void what_was_not_seen_does_not_pass(void **state)
{
    (void)state;
    subnet.ports[6].counters.known = false;
    expect("finding: fabric, untested: the counters of 1 switch port could not be read");
    subnet.nodes[1].skipped = subnet.nodes[5].skipped = true;
    expect("finding: fabric, untested: the scan stopped asking after 20 s of queries that had no "
           "answer, so it lacks the routes, counters or subnet manager of 2 nodes, such as h3");
    subnet.nodes[2].manager = MANAGER_STANDBY;
    expect("finding: fabric, no_manager");
    subnet.ports[3].physical = subnet.ports[7].physical = PHYSICAL_LINK_UP;
    expect("finding: switch, silent: a switch, or else several adapters,");
}

static void a_baseline_is_suggested_only_where_none_was_given(void **state)
{
    struct audit audit = {.inventory = &subnet, .baseline = &subnet};
    (void)state;
    subnet.ports[3].physical = subnet.ports[7].physical = PHYSICAL_LINK_UP;
    assert_true(audit_begin(&audit) && check_silence(&audit));
    assert_int_equal(audit.findings.count, 1);
    assert_null(strstr(audit.findings.of[0].detail, "--baseline"));
    audit_free(&audit);
    expect("or give a --baseline");
}

static void errors_from_elsewhere_do_not_condemn_the_cable(void **state)
{
    (void)state;
    subnet.ports[6].counters.values[LINK_REMOTE_ERRORS] = 500;
    expect("The cause need not be this cable");
}

static void ranges_of_lids_that_overlap_are_one_finding(void **state)
{
    (void)state;
    subnet.graph.ports[10].lmc = 1;
    expect("finding: link, no_route: h3 port 1 to s1 port 2: h2 port 1 has the same LID, 4");
    subnet.graph.ports[10].lid = 4;
    subnet.graph.ports[11].lid = 3;
    subnet.graph.ports[11].lmc = 1;
    set_route(1, 3, 2);
    expect("h2 port 1 has the same LID, 4");
    subnet.graph.ports[11].lid = 3;
    subnet.graph.ports[10].lmc = subnet.graph.ports[11].lmc = 1;
    expect("h2 port 1 has the same LID, 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_for_a_route_to_fail_names_the_switch),
        cmocka_unit_test(an_adapter_inside_a_switch_needs_no_routes),
        cmocka_unit_test(a_link_that_trained_below_what_is_enabled_fails),
        cmocka_unit_test(a_port_that_cannot_train_fails_and_a_disabled_one_is_noted),
        cmocka_unit_test(what_was_not_seen_does_not_pass),
        cmocka_unit_test(a_baseline_is_suggested_only_where_none_was_given),
        cmocka_unit_test(errors_from_elsewhere_do_not_condemn_the_cable),
        cmocka_unit_test(ranges_of_lids_that_overlap_are_one_finding),
    };

    small_subnet(&subnet);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    inventory_free(&subnet);
    return failures;
}
