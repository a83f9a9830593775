/* rds-stress: loads the path between two hosts, and says whether it held. */
#include <stdio.h>

#include "common/signals.h"
#include "stress/pool/reset.h"
#include "stress/session/roles.h"

static int run(const struct options *options, struct report *report)
{
    struct verdict why = {0};
    struct block block;
    if (!options->send_name)
        return passive_run(options, report);
    if (options->sweep.count)
        return series_run(options, report);
    if (!active_plan(&block, options, &why))
        return report_no_run(report, &why);
    return options->local ? local_run(options, &block, report)
                          : active_run(options, &block, report);
}

/* Stderr has the cause already, and a reader of JSON still needs its summary. */
static int cannot_start(struct report *report, const char *problem, const char *name)
{
    struct verdict why = {0};
    verdict_fail(&why, "%s '%s'", problem, name);
    report->warnings = false;
    return report_no_run(report, &why);
}

int main(int argc, char **argv)
{
    struct options options;
    struct report report;
    setvbuf(stdout, NULL, _IOLBF, 0);
    int status = options_parse(&options, argc, argv);
    if (status != OPTIONS_RUN && !options.unknown_name)
        return status;
    if (options.reset && !options.unknown_name)
        return reset_command(&options);

    signals_install();
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, no death of a task would show */
    if (!report_open(&report, &options))
        status = cannot_start(&report, "cannot open the log", options.log_path);
    else if (options.unknown_name)
        status = cannot_start(&report, "invalid host name or address", options.unknown_name);
    else
        status = run(&options, &report);
    return report_close(&report) ? status : EXIT_FAIL;
}
