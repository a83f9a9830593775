/* --local: both sides on this host. Only the active one reports, and its verdict covers both. */
#include <signal.h>

#include "common/base/clock.h"
#include "stress/pair/roles.h"
#include "stress/plan/address.h"
#include "stress/pool/child.h"

#define PASSED_TIMEOUT_NS (60 * NS_PER_S)
#define FAILED_TIMEOUT_NS (2 * NS_PER_S)

struct passive_half {
    struct pair_settings options;
    struct control_listener *listener;
};

static int run_passive_half(const void *argument)
{
    const struct passive_half *half = argument;
    struct run_report faults_only = {.faults = true};
    return passive_serve(&half->options, half->listener, &faults_only);
}

int local_run(const struct pair_settings *options, const struct stock_block *block,
              struct run_report *report)
{
    struct verdict why = {0};
    struct urds_addr addr = address_with_port(&block->passive, block->plan.port);
    struct control_listener listener;
    struct passive_half half = {.options = *options, .listener = &listener};
    if (!handshake_listen(&listener, &addr, &why))
        return report_no_run(report, &why);
    half.options.report_cpu = false;
    half.options.abort_after_s = half.options.outlier_us = 0;
    struct pair_settings active = *options;
    active.cpus = cpus_share(&options->cpus, 0);
    half.options.cpus = cpus_share(&options->cpus, 1);
    pid_t pid = child_start(run_passive_half, &half, SIGKILL);
    control_listener_close(half.listener);
    if (pid < 0) {
        verdict_fail(&why, "cannot start the passive side: %s", strerror(-pid));
        return report_no_run(report, &why);
    }
    int status = active_run(&active, block, report);
    child_finish(pid, clock_now_ns() + (status ? FAILED_TIMEOUT_NS : PASSED_TIMEOUT_NS));
    return status;
}
