#include <stdio.h>

#include "tests/conformance/cases/cases.h"

static int run_group(const struct case_group *group)
{
    char name[128];
    snprintf(name, sizeof(name), "%s cases, %s on %s", group->name,
             urds_transport_name(target.transport), target.address);
    print_message("%s\n", name);
    return _cmocka_run_group_tests(name, group->cases, group->count, NULL, NULL);
}

int conformance_run(const struct conformance_target *chosen)
{
    static const struct case_group *const groups[] = {&message_cases, &loan_cases,  &flow_cases,
                                                      &waiting_cases, &link_cases,  &endpoint_cases,
                                                      &remote_cases,  &notice_cases};
    target = *chosen;
    peer_process_serve();
    cmocka_set_test_filter(target.filter);
    cases_begun = 0;
    int failed = 0;
    for (size_t i = 0; i < LENGTH_OF(groups); i++)
        failed += run_group(groups[i]);
    if (!target.one_process)
        failed += run_group(&process_cases);
    if (cases_begun > 0)
        return failed;
    print_error("no case matches %s\n", target.filter);
    return 1;
}
