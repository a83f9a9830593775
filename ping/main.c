/* rds-ping: checks that a host answers over RDS, and how fast. */
#include <errno.h>
#include <stdlib.h>

#include "common/cli/limits.h"
#include "common/cli/signals.h"
#include "ping/host_report.h"

static void print_version(FILE *to)
{
    fprintf(to, "rds-ping version %s\n", urds_version());
}

/* Reports a run that could not begin. The usage text has the stock tool's layout. */
static void refuse(struct ping_report *report, const char *complaint, bool with_usage)
{
    struct ping_result result = {0};
    verdict_fail(&result.verdict, "%s", complaint);
    if (with_usage)
        print_version(stderr);
    ping_report_end(report, &result, true);
    if (with_usage)
        ping_options_help(stderr);
    ping_report_summary_json(report, &result);
}

static bool report_destination(struct ping_report *report, const struct ping_target *target)
{
    struct ping_result result;
    ping_result_of(&result, target);
    ping_report_end(report, &result, target->has_stock_reason);
    ping_report_summary_json(report, &result);
    return target_passed(target);
}

/* Returns whether the run passed. */
static bool ping(struct ping_report *report)
{
    struct ping_run run;
    char error[HOSTS_ERROR_TEXT];
    bool passed = false;
    if (ping_run_open(&run, report, error) < 0 || ping_run_all(&run, error) < 0) {
        refuse(report, error, false);
    } else {
        passed = run.options.has_table ? host_report_print(&run)
                                       : report_destination(report, &run.targets[0]);
    }
    ping_run_close(&run);
    return passed;
}

int main(int argc, char **argv)
{
    struct ping_options options;
    struct ping_report report;
    int parsed = ping_options_parse(&options, argc, argv);
    if (options.help || options.version) {
        (options.help ? ping_options_help : print_version)(stdout);
        return EXIT_SUCCESS;
    }

    signals_install();
    limits_raise();
    ping_report_open(&report, &options);
    if (parsed < 0) {
        refuse(&report, options.complaint, options.wants_usage);
        return EXIT_FAILURE;
    }
    bool passed = ping(&report);
    bool output_lost = report.error && report.error != -EPIPE;
    return passed && !output_lost ? EXIT_SUCCESS : EXIT_FAILURE;
}
