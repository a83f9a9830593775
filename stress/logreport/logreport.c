#include "stress/logreport/logreport.h"

#include <err.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/number.h"
#include "common/cli/options.h"
#include "common/measure/thresholds.h"
#include "common/output/json_read.h"
#include "common/output/summary.h"
#include "stress/logreport/describe.h"
#include "stress/logreport/page.h"
#include "stress/logreport/units.h"
#include "stress/plan/settings.h"

#define USAGE                                                                                      \
    "--report takes LOG... and then any of --html FILE, --baseline LOG, --min-rate N, --max-p99 "  \
    "TIME and --json"

struct report_request {
    const char **names, **baseline_names, *html_path; /* the lists end in NULL */
    uint64_t min_rate;
    int64_t max_p99_ns;
    bool json, help;
    struct logs logs, baselines;
};

bool logreport_is_asked_for(char **argv)
{
    for (char **word = argv + 1; *word; word++)
        if (strcmp(*word, "--report") == 0 || strncmp(*word, "--report=", strlen("--report=")) == 0)
            return true;
    return false;
}

#define MEMBER(member, kind, value)                                                                \
    OPTION_MEMBER(struct report_request, member, option_read_##kind, value)

static bool add_name(struct option_parser *parser, void *member)
{
    const char **end = *(const char ***)member;
    while (*end)
        end++;
    *end = parser->value;
    return true;
}

/* The lines of --help for these are in stress/option_table.c. */
static const struct option_spec specs[] = {
    {"report", 0, OPTION_MEMBER(struct report_request, names, add_name, "LOG"),
     .value_is_optional = true},
    {"baseline", 0, OPTION_MEMBER(struct report_request, baseline_names, add_name, "LOG")},
    {"html", 0, MEMBER(html_path, text, "FILE")},
    {"min-rate", 0, MEMBER(min_rate, number, "N"), .max = PLAN_MAX_RATE,
     .complaint = "invalid number '%s' for --min-rate"},
    {"max-p99", 0, MEMBER(max_p99_ns, time, "TIME"), .min = 1,
     .complaint = "invalid time '%s': --max-p99 takes one above 0, such as 250us"},
    {"json", 0, MEMBER(json, flag, NULL)},
    {"help", 0, MEMBER(help, flag, NULL)},
};

static bool parse(struct report_request *request, int argc, char **argv, struct verdict *why)
{
    static const struct option_table table = {OPTION_ROWS(specs), .operands = OPERANDS_IN_ORDER};
    struct option_parser parser;
    options_begin(&parser, &table, request, argc, argv);
    for (enum option_result result; (result = options_next(&parser)) != OPTION_END;) {
        if (result == OPTION_OPERAND) {
            add_name(&parser, &request->names);
        } else if (result == OPTION_BAD_VALUE) {
            verdict_fail(why, "%s", parser.complaint);
        } else if (result != OPTION_TAKEN) {
            fprintf(stderr, "%s\n", parser.complaint);
            verdict_fail(why, USAGE);
        }
    }
    while ((parser.value = *parser.operands++))
        add_name(&parser, &request->names);
    if (!request->names[0] && !request->help)
        verdict_fail(why, USAGE);
    return verdict_passed(why);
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

static void apply_min_rate(const struct report_request *request, const char *name,
                           struct json_object *figures, struct verdict *verdict)
{
    double rate = number_at(figures, "requests_per_s");
    if (request->min_rate && !(rate >= (double)request->min_rate))
        verdict_fail(verdict, "the requests a second of %s are %s, against --min-rate %s", name,
                     isnan(rate) ? "unknown" : units_rate(rate).text,
                     units_count((double)request->min_rate).text);
}

static void apply_max_p99(const struct report_request *request, const struct record *record,
                          struct verdict *verdict)
{
    double p99_us = number_at(value_at(record->summary, "rtt_us"), "p99");
    double limit_us = (double)request->max_p99_ns / NS_PER_US;
    if (p99_exceeds_limit(p99_us * NS_PER_US, request->max_p99_ns))
        verdict_fail(verdict, "the 99th percentile of %s is %s, against --max-p99 %s",
                     record_name(record), isnan(p99_us) ? "unknown" : units_us(p99_us).text,
                     units_us(limit_us).text);
}

/* The first rank's log has every node's rate. Returns whether it had any. */
static bool apply_min_rate_to_nodes(const struct report_request *request, struct json_object *nodes,
                                    struct verdict *verdict)
{
    bool found = false;
    for (size_t i = 0; i < value_length(nodes); i++) {
        struct json_object *node = value_item(nodes, i);
        if (isnan(number_at(node, "requests_per_s")))
            continue;
        found = true;
        apply_min_rate(request, string_at(node, "host"), node, verdict);
    }
    return found;
}

static bool has_sent(const struct record *record)
{
    return number_at(record->summary, "sent") > 0;
}

/* A side that only answered has no figures, but the run as a whole must have some. */
static void apply_limits(const struct report_request *request, const struct run *run,
                         struct verdict *verdict)
{
    struct json_object *nodes = value_at(run->lead->summary, "nodes");
    bool by_node = apply_min_rate_to_nodes(request, nodes, verdict), any_sent = false;
    for (size_t i = 0; i < run->count; i++)
        any_sent |= has_sent(&run->records[i]);
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        if (any_sent ? !has_sent(record) : record != run->lead)
            continue;
        if (!by_node)
            apply_min_rate(request, record_name(record), record->summary, verdict);
        apply_max_p99(request, record, verdict);
    }
    if (request->max_p99_ns && run->count < value_length(nodes))
        verdict_fail(verdict, "--max-p99 needs the logs of all %zu nodes, and has %zu",
                     value_length(nodes), run->count);
}

static void judge(struct report_request *request, struct verdict *verdict)
{
    struct logs *logs = &request->logs;
    for (struct run *run = logs->runs + logs->run_count; run-- != logs->runs;) {
        struct verdict own = {0};
        run_judge(run, &own);
        apply_limits(request, run, &own);
        run->passed = verdict_passed(&own);
        for (uint32_t i = 0; logs->run_count > 1 && i < own.count; i++)
            verdict_fail(verdict, "run %td: %s", run - logs->runs + 1, own.reasons[i]);
        if (logs->run_count > 1)
            verdict->omitted += own.omitted;
        else
            *verdict = own;
    }
}

static const struct run *latest(const struct logs *logs)
{
    return logs->run_count ? &logs->runs[logs->run_count - 1] : NULL;
}

static void print_labelled(FILE *to, const char *label, const char *text)
{
    fprintf(to, "%s:%*s%s\n", label, 11 - (int)strlen(label), "", text);
}

static void print_runs(const struct report_request *request, const struct verdict *verdict)
{
    const struct printer printer = {print_labelled, stdout};
    const struct logs *logs = &request->logs;
    struct sentence sentence = {""};
    for (size_t i = 0; i < logs->run_count; i++) {
        if (logs->run_count > 1)
            printf("run %zu of %zu: %s\n", i + 1, logs->run_count,
                   logs->runs[i].passed ? "pass" : "FAIL");
        describe_run(&logs->runs[i], &printer);
        putchar('\n');
    }
    if (latest(&request->baselines)) {
        describe_change(latest(&request->baselines), latest(logs), &printer);
        putchar('\n');
    }
    struct json_object *suspects = logs_suspects(logs);
    sentence_add_list(&sentence, suspects, ", ");
    json_object_put(suspects);
    sentence_print(&sentence, "suspects", &printer);
    print_labelled(stdout, "verdict", verdict_passed(verdict) ? "pass" : "FAIL");
}

static bool print_json(const struct report_request *request, const struct verdict *verdict)
{
    struct jsonl out = {.to_stdout = true};
    struct json_object *line = jsonl_line("report"), *suspects = logs_suspects(&request->logs);
    summary_add_verdict(line, verdict);
    jsonl_add_uint(line, "runs", request->logs.run_count);
    struct json_object *names = jsonl_add_array(line, "suspects");
    for (size_t i = 0; i < value_length(suspects); i++)
        jsonl_add_string(names, NULL, value_string(value_item(suspects, i)));
    json_object_put(suspects);
    return jsonl_write(&out, line) == 0;
}

/* As after `--report --html a.log b.log`: two days of results must not go by a slip. */
static bool is_a_log(const char *path)
{
    char head[256];
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    size_t length = fread(head, 1, sizeof(head), file);
    fclose(file);
    return memmem(head, length, "{\"", 2) != NULL;
}

static bool write_page(const struct report_request *request, const struct verdict *verdict)
{
    FILE *file = fopen(request->html_path, "we");
    if (file)
        page_write(file, &request->logs, latest(&request->baselines), verdict);
    bool written = file && !ferror(file);
    if ((file && fclose(file) != 0) || !written) {
        warn("cannot write to %s", request->html_path);
        return false;
    }
    return true;
}

static int examine(struct report_request *request, struct verdict *verdict)
{
    if (request->html_path && is_a_log(request->html_path)) {
        verdict_fail(verdict, "--html would overwrite %s, which is a log", request->html_path);
        return EXIT_USAGE;
    }
    if (!read_logs(&request->logs, request->names, verdict) ||
        !read_logs(&request->baselines, request->baseline_names, verdict))
        return EXIT_FAIL;
    verdict_merge(&request->logs.notes, &request->baselines.notes);
    verdict_warn(&request->logs.notes);
    judge(request, verdict);
    if (!request->json)
        print_runs(request, verdict);
    bool written = !request->html_path || write_page(request, verdict);
    return written && verdict_passed(verdict) ? EXIT_PASS : EXIT_FAIL;
}

int logreport_command(int argc, char **argv, void (*print_usage)(FILE *to))
{
    const char **names = calloc(2 * (size_t)argc, sizeof(*names));
    if (!names) {
        warnx("out of memory");
        return EXIT_FAIL;
    }
    struct report_request request = {.names = names, .baseline_names = names + argc};
    struct verdict verdict = {0};
    int status = parse(&request, argc, argv, &verdict) ? EXIT_PASS : EXIT_USAGE;
    if (request.help)
        print_usage(stdout);
    else if (status == EXIT_PASS)
        status = examine(&request, &verdict);
    verdict_warn(&verdict);
    if (request.json && !request.help && !print_json(&request, &verdict))
        status = status ?: EXIT_FAIL;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        warnx("cannot write to standard output");
        status = status ?: EXIT_FAIL;
    }
    logs_free(&request.logs);
    logs_free(&request.baselines);
    free(names);
    return status;
}
