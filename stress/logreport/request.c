#include "stress/logreport/request.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "stress/plan/plan.h"

#define USAGE                                                                                      \
    "--report takes LOG... and then any of --html FILE, --baseline LOG..., --max-regression "      \
    "PERCENT, --min-bandwidth RATE, --min-rate N, --max-p99 TIME, --topology FILE and --json"
#define MEMBER(member, kind, value)                                                                \
    OPTION_MEMBER(struct report_request, member, option_read_##kind, value)

static void append(const char **list, const char *name)
{
    while (*list)
        list++;
    *list = name;
}

static bool option_read_name(struct option_parser *parser, void *member)
{
    append(*(const char ***)member, parser->value);
    return true;
}

/* The lines of --help for these are in stress/option_table.c. */
static const struct option_spec specs[] = {
    {"report", 0, MEMBER(names, name, "LOG"), .value_is_optional = true},
    {"baseline", 0, MEMBER(baseline_names, name, "LOG")},
    {"html", 0, MEMBER(html_path, text, "FILE")},
    {"topology", 0, MEMBER(topology_path, text, "FILE"), .release = OPTION_SECOND_RELEASE},
    {"min-rate", 0, MEMBER(min_rate, number, "N"), .max = PLAN_MAX_RATE,
     .complaint = "invalid number '%s' for --min-rate"},
    {"max-p99", 0, MEMBER(max_p99_ns, time, "TIME"), .min = 1,
     .complaint = "invalid time '%s': --max-p99 takes one above 0, such as 250us"},
    {"min-bandwidth", 0, MEMBER(min_bandwidth, bandwidth, "RATE"),
     .release = OPTION_SECOND_RELEASE},
    {"max-regression", 0, MEMBER(max_regression, percent, "PERCENT"),
     .release = OPTION_SECOND_RELEASE,
     .complaint = "invalid percentage '%s': --max-regression takes one from 0 to 100, such as 10"},
    {"json", 0, MEMBER(json, flag, NULL)},
    {"help", 0, MEMBER(help, flag, NULL)},
};

/* A name belongs to the --report or --baseline that it follows, as a shell's pattern needs. After
 * any other option it is a log of the run. */
static void add_operand(struct report_request *request, const struct option_spec *last,
                        const char *name)
{
    bool follows_list = last && last->read == option_read_name;
    if (follows_list && last->offset == offsetof(struct report_request, baseline_names)) {
        append(request->baseline_operands, name);
    } else {
        append(request->names, name);
        request->may_hold_baseline |= !follows_list && request->baseline_names[0];
    }
}

/* If the run has no other logs, the line is `--report --baseline OLD NEW`. */
static void place_baseline_operands(struct report_request *request)
{
    bool are_of_run = !request->names[0];
    for (const char **name = request->baseline_operands; *name; name++)
        append(are_of_run ? request->names : request->baseline_names, *name);
    request->may_hold_baseline |= are_of_run;
    request->may_hold_run = !are_of_run && request->baseline_operands[0];
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool is_among(const char *name, const char *const *list)
{
    while (*list && !is_same_file(name, *list))
        list++;
    return *list != NULL;
}

/* Refuses lists that partly overlap, as in `--report *.log --baseline before-*.log`. A run may
 * still be compared with itself. */
static void check_overlap(const struct report_request *request, struct verdict *why)
{
    const char *shared = NULL, *own = NULL;
    for (const char **name = request->names; *name && !(shared && own); name++)
        *(is_among(*name, request->baseline_names) ? &shared : &own) = *name;
    if (shared && own)
        verdict_fail(why,
                     "%s is among the logs of both --report and --baseline: leave it out of one",
                     shared);
}

/* Keeps a slip such as `--report --html a.log b.log` from overwriting a log with the page. */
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

static void check(const struct report_request *request, struct verdict *why)
{
    if (!request->names[0])
        verdict_fail(why, USAGE);
    if (!isnan(request->max_regression) && !request->baseline_names[0])
        verdict_fail(why, "--max-regression needs --baseline LOG... to compare with");
    if (request->html_path && is_a_log(request->html_path))
        verdict_fail(why, "--html would overwrite %s, which is a log", request->html_path);
    check_overlap(request, why);
}

bool request_parse(struct report_request *request, int argc, char **argv, struct verdict *why)
{
    static const struct option_table table = {OPTION_ROWS(specs), .operands = OPERANDS_IN_ORDER};
    struct option_parser parser;
    const struct option_spec *last = NULL;
    const char **names = calloc(3 * (size_t)argc, sizeof(*names));
    *request = (struct report_request){.names = names, .max_regression = NAN};
    if (!names) {
        verdict_fail(why, "out of memory");
        return false;
    }
    request->baseline_names = names + argc;
    request->baseline_operands = request->baseline_names + argc;
    options_begin(&parser, &table, request, argc, argv);
    for (enum option_result result; (result = options_next(&parser)) != OPTION_END;) {
        if (result == OPTION_TAKEN) {
            last = parser.spec;
        } else if (result == OPTION_OPERAND) {
            add_operand(request, last, parser.value);
        } else if (result == OPTION_BAD_VALUE) {
            verdict_fail(why, "%s", parser.complaint);
        } else {
            fprintf(stderr, "%s\n", parser.complaint);
            verdict_fail(why, USAGE);
        }
    }
    for (char **word = parser.operands; *word; word++)
        add_operand(request, last, *word);
    place_baseline_operands(request);
    if (!request->help)
        check(request, why);
    return verdict_passed(why);
}

void request_free(struct report_request *request)
{
    free((void *)request->names);
}
