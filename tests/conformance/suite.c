#include <stdio.h>

#include "tests/conformance/cases/cases.h"

static const struct case_group *const groups[] = {
    &message_cases,  &zero_copy_cases, &large_cases,  &flow_cases,   &waiting_cases, &link_cases,
    &endpoint_cases, &error_cases,     &remote_cases, &notice_cases, &process_cases};

static void skip_known_gap(void **reason)
{
    cases_begun++;
    print_message("known gap: %s\n", (const char *)*reason);
    skip();
}

static int run_group(const struct case_group *group)
{
    struct CMUnitTest cases[group->count];
    for (size_t i = 0; i < group->count; i++) {
        const char *reason = gap_reason(group->cases[i].name);
        cases[i] = reason ? (struct CMUnitTest){.name = group->cases[i].name,
                                                .test_func = skip_known_gap,
                                                .initial_state = (void *)reason}
                          : group->cases[i];
    }
    char name[128];
    snprintf(name, sizeof(name), "%s cases, %s%s on %s", group->name,
             urds_transport_name(target.transport), target.kernel_peers ? " through a gateway" : "",
             target.address);
    print_message("%s\n", name);
    return _cmocka_run_group_tests(name, cases, group->count, NULL, NULL);
}

static bool case_exists(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(groups); i++)
        for (size_t j = 0; j < groups[i]->count; j++)
            if (!strcmp(groups[i]->cases[j].name, name))
                return true;
    return false;
}

static int count_stale_gaps(void)
{
    int count = 0;
    for (const struct gap *gap = gaps; gap->name; gap++) {
        if (!case_exists(gap->name)) {
            print_error("gaps.c names %s, which is not a case\n", gap->name);
            count++;
        }
    }
    return count;
}

int conformance_run(const struct conformance_target *chosen)
{
    target = *chosen;
    peer_process_serve();
    cmocka_set_test_filter(target.filter);
    cases_begun = 0;
    int failed = count_stale_gaps();
    for (size_t i = 0; i < LENGTH_OF(groups); i++)
        if (groups[i] != &process_cases || !target.one_process)
            failed += run_group(groups[i]);
    if (cases_begun > 0)
        return failed;
    print_error("no case matches %s\n", target.filter);
    return 1;
}
