#include "stress/logreport/logreport.h"

#include <err.h>
#include <errno.h>
#include <string.h>

#include "common/base/text.h"
#include "common/output/json_read.h"
#include "common/output/summary.h"
#include "common/topology/topology_file.h"
#include "stress/logreport/describe.h"
#include "stress/logreport/limits.h"
#include "stress/logreport/logged_switches.h"
#include "stress/logreport/page.h"
#include "stress/logreport/regression.h"
#include "stress/logreport/so_far.h"
#include "stress/output/load_tables.h"
#include "stress/plan/settings.h"

struct log_report {
    struct report_request request;
    struct topology topology;
    struct placement *placement;
    struct logs logs, baselines;
    struct comparison comparison; /* of the latest run of each */
    struct verdict verdict;
};

bool logreport_is_asked_for(char **argv)
{
    for (char **word = argv + 1; *word; word++)
        if (strcmp(*word, "--report") == 0 || strncmp(*word, "--report=", strlen("--report=")) == 0)
            return true;
    return false;
}

static bool read_logs(struct logs *logs, const char **names, struct verdict *why)
{
    for (const char **name = names; *name && verdict_passed(why); name++) {
        FILE *file = strcmp(*name, "-") == 0 ? stdin : fopen(*name, "re");
        if (!file)
            verdict_fail(why, "cannot read %s: %s", *name, strerror(errno));
        else
            logs_read(logs, file, *name, why);
        if (file && file != stdin)
            fclose(file);
    }
    return verdict_passed(why) && (!*names || logs_finish(logs, why));
}

static bool read_topology(struct log_report *report)
{
    char error[TOPOLOGY_ERROR_TEXT] = "out of memory for the topology";
    if (!report->request.topology_path)
        return true;
    if (topology_read(report->request.topology_path, &report->topology, error) == 0)
        report->logs.placement = report->placement = placement_open(&report->topology);
    if (!report->placement)
        verdict_fail(&report->verdict, "%s", error);
    return report->placement != NULL;
}

static struct run *latest(const struct logs *logs)
{
    return logs->run_count ? &logs->runs[logs->run_count - 1] : NULL;
}

/* The first release took a name after `--baseline LOG` for a log of the run. Such a log must not
 * quietly become the baseline, and so go unjudged. */
static bool check_baseline_is_earlier(struct log_report *report)
{
    const struct run *baseline = latest(&report->baselines), *run = latest(&report->logs);
    if (!report->request.may_hold_run || report->baselines.run_count < 2 ||
        baseline->end_s < run->start_s)
        return true;
    verdict_fail(&report->verdict,
                 "%s follows --baseline, but is no older than the run in %s: put the run's logs "
                 "straight after --report, and only the baseline's after --baseline",
                 baseline->lead->file, run->lead->file);
    return false;
}

/* As after `--report --baseline before-*.log`: the baseline's other ranks are not the run. */
static bool check_runs_are_not_baseline(struct log_report *report)
{
    const struct run *baseline = latest(&report->baselines);
    for (size_t i = 0; report->request.may_hold_baseline && i < report->logs.run_count; i++) {
        const struct run *run = &report->logs.runs[i];
        if (run->start_s > baseline->end_s || run->end_s < baseline->start_s)
            continue;
        verdict_fail(&report->verdict,
                     "%s was written at the same time as the baseline %s: put the run's logs "
                     "straight after --report, and the baseline's after --baseline",
                     run->lead->file, baseline->lead->file);
        return false;
    }
    return true;
}

static bool check_topology_fits(struct log_report *report)
{
    for (size_t i = 0; report->placement && i < report->logs.run_count; i++)
        if (logged_hosts_are_placed(&report->logs.runs[i]))
            return true;
    if (report->placement)
        verdict_fail(&report->verdict,
                     "the topology has no two hosts of a cluster run in these logs: give the "
                     "leader's log, and a topology with the hosts' names or their ports' GUIDs");
    return !report->placement;
}

static void judge(struct log_report *report)
{
    struct logs *logs = &report->logs;
    struct verdict *verdict = &report->verdict;
    for (struct run *run = logs->runs + logs->run_count; run-- != logs->runs;) {
        struct verdict own = {0};
        if (run == report->comparison.run)
            comparison_make(&report->comparison, &own);
        run_judge(run, &own);
        report_apply_limits(&report->request, run, &own);
        run_mark_nodes(run);
        run->passed = verdict_passed(&own);
        for (uint32_t i = 0; logs->run_count > 1 && i < own.count; i++)
            verdict_fail(verdict, "run %td: %s", run - logs->runs + 1, own.reasons[i]);
        if (logs->run_count > 1)
            verdict->omitted += own.omitted;
        else
            *verdict = own;
    }
}

static void print_labelled(FILE *to, const char *label, const char *text)
{
    fprintf(to, "%s:%*s%s\n", label, 11 - (int)strlen(label), "", text);
}

static void print_tables(const struct loads *loads)
{
    char name[SENTENCE_TEXT];
    for (size_t subnet = 0; loads->matrix && subnet < loads->subnet_count; subnet++) {
        if (loads->subnets[subnet].name[0])
            printf("subnet %s\n",
                   text_safe(name, sizeof(name), loads->subnets[subnet].name, sizeof(name)));
        load_tables_print(loads, subnet, stdout);
        putchar('\n');
    }
}

static void print_runs(const struct log_report *report)
{
    const struct printer printer = {print_labelled, stdout};
    const struct comparison *comparison = &report->comparison;
    const struct logs *logs = &report->logs;
    struct sentence sentence = {""};
    if (comparison->baseline) {
        describe_regressions(comparison->run, &printer);
        describe_change(comparison->baseline, comparison->run, &printer);
        putchar('\n');
    }
    for (size_t i = 0; i < logs->run_count; i++) {
        const struct run *run = &logs->runs[i];
        bool is_latest = i + 1 == logs->run_count;
        if (logs->run_count > 1)
            printf("run %zu of %zu: %s\n", i + 1, logs->run_count, run->passed ? "pass" : "FAIL");
        describe_run(run, &printer);
        putchar('\n');
        if (is_latest)
            print_tables(&run->loads);
        findings_print(&run->findings, stdout);
        if (run->findings.count && !is_latest)
            putchar('\n');
    }
    struct json_object *suspects = logs_suspects(logs);
    sentence_add_list(&sentence, suspects, ", ");
    json_object_put(suspects);
    sentence_print(&sentence, "suspects", &printer);
    print_labelled(stdout, "verdict", verdict_passed(&report->verdict) ? "pass" : "FAIL");
}

static void append_findings(struct json_object *array, const struct findings *findings)
{
    for (size_t i = 0; array && i < findings->count; i++)
        json_object_array_add(array, finding_to_json(&findings->of[i]));
}

static void add_latest_figures(struct json_object *line, const struct run *run)
{
    loads_write(line, &run->loads);
    struct json_object *so_far = run->lead->summary ? NULL : jsonl_add_array(line, "so_far");
    for (size_t i = 0; so_far && i < run->count; i++)
        json_object_array_add(so_far, so_far_to_json(&run->records[i]));
}

static bool print_json(const struct log_report *report)
{
    const struct logs *logs = &report->logs;
    struct jsonl out = {.to_stdout = true};
    struct json_object *line = jsonl_line("report"), *suspects = logs_suspects(logs);
    if (report->comparison.baseline)
        comparison_write(line, &report->comparison);
    summary_add_verdict(line, &report->verdict);
    jsonl_add_uint(line, "runs", logs->run_count);
    struct json_object *names = jsonl_add_array(line, "suspects");
    for (size_t i = 0; i < value_length(suspects); i++)
        jsonl_add_string(names, NULL, value_string(value_item(suspects, i)));
    json_object_put(suspects);
    struct json_object *findings = jsonl_add_array(line, "findings");
    size_t omitted = 0;
    for (size_t i = logs->run_count; i--;) {
        append_findings(findings, &logs->runs[i].regressions);
        append_findings(findings, &logs->runs[i].findings);
        omitted += logs->runs[i].regressions.omitted + logs->runs[i].findings.omitted;
    }
    if (omitted)
        jsonl_add_uint(line, "findings_omitted", omitted);
    if (latest(logs) && !logs->budget.exceeded)
        add_latest_figures(line, latest(logs));
    return jsonl_write(&out, line) == 0;
}

static bool write_page(const struct log_report *report)
{
    const char *path = report->request.html_path;
    FILE *file = fopen(path, "we");
    if (file)
        page_write(file, &report->logs, report->comparison.baseline, &report->verdict);
    bool written = file && !ferror(file);
    if ((file && fclose(file) != 0) || !written) {
        warn("cannot write to %s", path);
        return false;
    }
    return true;
}

static int examine(struct log_report *report)
{
    const struct report_request *request = &report->request;
    if (!read_topology(report) || !read_logs(&report->logs, request->names, &report->verdict) ||
        !read_logs(&report->baselines, request->baseline_names, &report->verdict))
        return EXIT_FAIL;
    if (!check_baseline_is_earlier(report) || !check_runs_are_not_baseline(report) ||
        !check_topology_fits(report))
        return EXIT_USAGE;
    if (latest(&report->baselines))
        report->comparison = (struct comparison){.baseline = latest(&report->baselines),
                                                 .run = latest(&report->logs),
                                                 .max_percent = request->max_regression};
    verdict_merge(&report->logs.notes, &report->baselines.notes);
    verdict_warn(&report->logs.notes);
    judge(report);
    if (!request->json)
        print_runs(report);
    bool written = !request->html_path || write_page(report);
    return written && verdict_passed(&report->verdict) ? EXIT_PASS : EXIT_FAIL;
}

int logreport_command(int argc, char **argv, void (*print_usage)(FILE *to))
{
    struct log_report report = {0};
    const struct report_request *request = &report.request;
    int status =
        request_parse(&report.request, argc, argv, &report.verdict) ? EXIT_PASS : EXIT_USAGE;
    if (request->help)
        print_usage(stdout);
    else if (status == EXIT_PASS)
        status = examine(&report);
    verdict_warn(&report.verdict);
    if (request->json && !request->help && !print_json(&report))
        status = status ?: EXIT_FAIL;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        warnx("cannot write to standard output");
        status = status ?: EXIT_FAIL;
    }
    comparison_free(&report.comparison);
    logs_free(&report.logs);
    logs_free(&report.baselines);
    placement_close(report.placement);
    topology_free(&report.topology);
    request_free(&report.request);
    return status;
}
