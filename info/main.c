#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/cli/limits.h"
#include "common/metrics/prometheus.h"
#include "info/check/check.h"
#include "info/fabric/fabric.h"
#include "info/namespaces.h"
#include "info/traffic/traffic.h"
#include "info/views.h"
#include "info/watch/watch.h"

static int show_metrics(void)
{
    struct traffic_sample sample;

    if (!sample_read(&sample, PORT_CONDITION))
        return EXIT_FAILURE;
    report_new_warnings(NULL, sample.snapshot);
    bool printed = prometheus_print(stdout, &sample);
    sample_free(&sample);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(const struct info_options *options)
{
    if (!options->command) /* a user's command keeps the limits that the user gave it */
        limits_raise();
    switch (options->task) {
    case TASK_TRAFFIC:
        return traffic_run(options);
    case TASK_PROMETHEUS:
        return show_metrics();
    case TASK_CHECK:
        return check_run(options);
    case TASK_FABRIC:
    case TASK_ROUTE:
        return fabric_run(options);
    default:
        if (options->all_namespaces)
            return namespaces_show(options);
        return options->watch_ns ? watch_run(options) : views_show(options);
    }
}

int main(int argc, char **argv)
{
    struct info_options options;
    int status = info_options_parse(&options, argc, argv);

    if (status == INFO_PROCEED)
        status = run(&options);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        warn("cannot write to standard output");
        return status ?: EXIT_FAILURE;
    }
    return status;
}
