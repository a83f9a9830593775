/* rds-ping: checks that a host answers over RDS, and how fast. */
#include <errno.h>
#include <stdlib.h>

#include "common/cli/signals.h"
#include "ping/diagnosis.h"
#include "ping/group.h"
#include "ping/multi_host.h"
#include "ping/report.h"
#include "ping/setup.h"

static void print_version(FILE *to)
{
    fprintf(to, "rds-ping version %s\n", urds_version());
}

static void refuse_command_line(struct ping_run *run)
{
    if (run->options->wants_usage)
        print_version(stderr);
    ping_report_refusal(run->report, &run->verdict, run->options->complaint);
    if (run->options->wants_usage)
        ping_options_help(stderr);
}

static void ping(struct ping_run *run)
{
    if (ping_setup(run) < 0) {
        ping_diagnose_setup(run);
        ping_teardown(run);
        return;
    }
    ping_report_start(run->report, run);
    ping_run(run);
    ping_teardown(run);
    group_probe_empty(&(struct group){.runs = &run, .count = 1});
    ping_judge(run);
}

/* total gets the verdict, and the sums over all hosts. */
static void ping_hosts(struct ping_run *total)
{
    struct survey survey;
    char error[HOSTS_ERROR_TEXT];
    if (survey_open(&survey, total, error, sizeof(error)) < 0) {
        ping_report_refusal(total->report, &total->verdict, error);
        ping_report_end(total->report, total);
    } else {
        survey_run(&survey);
        survey_report(&survey);
    }
    survey_close(&survey);
}

int main(int argc, char **argv)
{
    static struct ping_options options;
    static struct ping_report report;
    static struct ping_run run;

    int parsed = ping_options_parse(&options, argc, argv);
    if (options.help || options.version) {
        (options.help ? ping_options_help : print_version)(stdout);
        return EXIT_SUCCESS;
    }

    signals_install();
    ping_report_open(&report, &options);
    run.options = &options;
    run.report = &report;
    run.host = options.destination;
    if (parsed == 0 && options.hosts_path) {
        ping_hosts(&run);
    } else {
        (parsed < 0 ? refuse_command_line : ping)(&run);
        ping_report_end(&report, &run);
    }

    bool output_lost = report.error && report.error != -EPIPE;
    return verdict_passed(&run.verdict) && !output_lost ? EXIT_SUCCESS : EXIT_FAILURE;
}
