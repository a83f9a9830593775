/* rds-stress: loads the path between two hosts, and says whether it held. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli/limits.h"
#include "common/cli/signals.h"
#include "stress/cluster/cluster.h"
#include "stress/logreport/logreport.h"
#include "stress/option_table.h"
#include "stress/options.h"
#include "stress/pair/roles.h"
#include "stress/pool/reset.h"

static int run(const struct pair_settings *options, struct run_report *report)
{
    struct verdict why = {0};
    struct stock_block block;
    if (!options->send_name)
        return passive_run(options, report);
    if (options->sweep.count)
        return sweep_run(options, report);
    if (!active_plan(&block, options, &why))
        return report_no_run(report, &why);
    return options->local ? local_run(options, &block, report)
                          : active_run(options, &block, report);
}

/* Stderr has the cause already, and a reader of JSON still needs its summary. */
static int cannot_start(struct run_report *report, const char *problem, const char *name)
{
    struct verdict why = {0};
    verdict_fail(&why, "%s '%s'", problem, name);
    report->warnings = false;
    return report_no_run(report, &why);
}

/* The parser stops at the first mistake, which may come before --json. */
static int refuse_usage(char **argv, const char *complaint, int status)
{
    struct verdict why = {0};
    struct run_report report = {0};
    for (char **word = argv + 1; *word; word++)
        report.json.to_stdout |= strcmp(*word, "--json") == 0;
    verdict_fail(&why, "%s", complaint[0] ? complaint : "bad usage");
    report_no_run(&report, &why);
    return status;
}

int main(int argc, char **argv)
{
    struct options options;
    struct run_report report;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (logreport_is_asked_for(argv))
        return logreport_command(argc, argv, option_table_usage);
    int status = options_parse(&options, argc, argv);
    if (status != OPTIONS_RUN && !options.unknown_name)
        return status == EXIT_PASS ? status : refuse_usage(argv, options.complaint, status);
    if (options.reset && !options.unknown_name) {
        struct reset_settings reset = options_for_reset(&options);
        return reset_command(&reset);
    }

    signals_install();
    limits_raise();
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, no death of a task would show */
    if (options.cluster.given) {
        struct cluster_settings cluster = options_for_cluster(&options);
        return cluster_run(&cluster);
    }
    struct pair_settings pair = options_for_pair(&options);
    if (!report_open(&report, &options.output, &options.plan.limits))
        status = cannot_start(&report, "cannot open the log", options.output.log_path);
    else if (options.unknown_name)
        status = cannot_start(&report, "invalid host name or address", options.unknown_name);
    else
        status = run(&pair, &report);
    return report_close(&report) ? status : EXIT_FAIL;
}
