#include "stress/logreport/page.h"

#include <math.h>
#include <string.h>
#include <urds.h>

#include "common/output/html.h"
#include "common/output/json_read.h"
#include "stress/logreport/describe.h"
#include "stress/logreport/units.h"

#define MAX_RUNS_DRAWN 8U
#define MAX_RUNS_LISTED 100U
#define MAX_SUSPECTS_NAMED 6U

static const char style[] =
    ":root{color-scheme:light}"
    "body{font:14px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1040px;"
    "margin:24px auto;padding:0 16px;overflow-wrap:break-word;print-color-adjust:exact}"
    "header{border-left:8px solid;border-radius:4px;padding:12px 18px}"
    "header.pass{border-color:#1a7f4b;background:#eaf6ef}"
    "header.fail{border-color:#b3202c;background:#fcecec}"
    "header.worse{border-color:#b97a00;background:#fff6e0}"
    ".findings td:first-child,.findings td:nth-child(3){white-space:nowrap}"
    ".when{white-space:nowrap;font-size:12px}header p{margin:6px 0 0}"
    ".part{min-width:130px}.wide{width:100%}.edge{stroke:#566173;stroke-dasharray:3 3}"
    "circle{fill:none;stroke:#b3202c;stroke-width:1.5}"
    "h1{margin:0;font-size:24px}h2{font-size:18px;margin:28px 0 8px;padding-bottom:4px;"
    "border-bottom:1px solid #d5dae1}h3{font-size:14px;margin:22px 0 4px}"
    "header ul{margin:8px 0 0;padding-left:20px}ul:empty{display:none}"
    "table{border-collapse:collapse;width:100%;display:block;overflow-x:auto}"
    "td,th{text-align:left;vertical-align:top;padding:3px 18px 3px 0;"
    "border-bottom:1px solid #eceff3}th{color:#566173;font-weight:600}"
    ".facts th{white-space:nowrap}.facts td{width:100%}"
    ".n{text-align:right;font-variant-numeric:tabular-nums}td.n{white-space:nowrap}"
    ".bad{color:#b3202c;font-weight:700}.aside,figcaption{color:#566173;font-size:12px}"
    "figure{margin:0;break-inside:avoid}svg{width:100%;display:block}"
    "figcaption span{margin-right:10px;display:inline-block}"
    "i{display:inline-block;width:11px;height:11px;margin:0 4px -1px 0;background:var(--c)}"
    "text{font-size:11px;fill:#566173}text.bad{fill:#b3202c}.end{text-anchor:end}"
    ".mid{text-anchor:middle}.cell{font-size:9px;fill:#1c2430;pointer-events:none}"
    ".light{fill:#fff}.note{fill:#1c2430;stroke:#fff;stroke-width:3;paint-order:stroke}"
    "rect,path{fill:var(--c)}.grid{stroke:#e4e8ed}.mark{stroke:#1c2430;stroke-dasharray:2 3}"
    ".line,.tail,.range{fill:none;stroke:var(--c);stroke-linejoin:round}.line{stroke-width:1.8}"
    ".tail{stroke-width:.8;opacity:.55}.range{stroke-width:2;opacity:.2}"
    ".c0{--c:#1f62b5}.c1{--c:#0e9488}.c2{--c:#7b4bb8}.c3{--c:#8a6d1d}"
    ".bar{--c:#1f62b5c0}.before{--c:#e8a33db0}"
    ".reset{--c:#8b95a5}.stall{--c:#f0a81e70}.break{--c:#d92d3a60}"
    ".maps{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(440px,100%),1fr));"
    "gap:0 32px}.maps path{shape-rendering:crispEdges}"
    ".s0{--c:#f5f6f8}.s1{--c:#dcebf5}.s2{--c:#a9cbe6}.s3{--c:#6f9fcb}.s4{--c:#fcd98a}"
    ".s5{--c:#d9432a}.s6{--c:#8f0f26}.s7{--c:#111}i.s0{outline:1px solid #d5dae1}";

static void write_head(FILE *to, const char *word)
{
    fprintf(to,
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>%s: rds-stress report</title>\n<style>%s</style></head><body>\n",
            word, style);
}

static void write_sentences(FILE *to, const char *tag, const struct verdict *sentences)
{
    for (uint32_t i = 0; i < sentences->count; i++)
        html_element(to, tag, sentences->reasons[i]);
    if (sentences->omitted)
        fprintf(to, "<%s>and %u more", tag, sentences->omitted);
}

static bool has_detail(const struct findings *findings, const char *text)
{
    for (size_t i = 0; i < findings->count && i < PAGE_MAX_FINDINGS; i++)
        if (strcmp(findings->of[i].detail, text) == 0)
            return true;
    return false;
}

static void write_item(FILE *to, const char *label, const char *text)
{
    fprintf(to, "<li><b>%s:</b> ", label);
    html_text(to, text, HTML_TEXT_BYTES);
}

/* What got worse comes first. The findings follow the header at once, so it does not repeat them.
 */
static void write_reasons(FILE *to, const struct run *latest, const struct verdict *verdict)
{
    fputs("<ul>", to);
    describe_regressions(latest, &(struct printer){write_item, to});
    for (uint32_t i = 0; i < verdict->count; i++)
        if (!has_detail(&latest->findings, verdict->reasons[i]) &&
            !has_detail(&latest->regressions, verdict->reasons[i]))
            html_element(to, "li", verdict->reasons[i]);
    if (verdict->omitted)
        fprintf(to, "<li>and %u more reasons", verdict->omitted);
    fputs("</ul>", to);
}

static void add_suspects(struct sentence *headline, struct json_object *names)
{
    size_t count = value_length(names);
    sentence_add(headline, count == 1 ? ": the suspect is" : ": the suspects are");
    for (size_t i = 0; i < count && i < MAX_SUSPECTS_NAMED; i++)
        sentence_add(headline, "%s %.80s", i ? "," : "", value_string(value_item(names, i)));
    if (count > MAX_SUSPECTS_NAMED)
        sentence_add(headline, " and %zu more", count - MAX_SUSPECTS_NAMED);
}

static void add_part_at_fault(struct sentence *headline, const struct findings *findings)
{
    static const char *const parts[FINDING_KINDS] = {[FINDING_NODE] = "a node",
                                                     [FINDING_PORT] = "a port",
                                                     [FINDING_PAIR] = "a pair of nodes",
                                                     [FINDING_GROUP] =
                                                         "the paths between groups of nodes",
                                                     [FINDING_SWITCH] = "a switch",
                                                     [FINDING_LINK] = "a link",
                                                     [FINDING_FABRIC] = "the fabric as a whole"};
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->of[i].fails) {
            sentence_add(headline, ": check %s", parts[findings->of[i].kind]);
            return;
        }
    }
}

static void write_verdict(FILE *to, const struct logs *logs, const struct verdict *verdict)
{
    const struct run *latest = &logs->runs[logs->run_count - 1];
    bool passed = verdict_passed(verdict), worse = latest->regressions.count;
    struct sentence headline = {""};
    char total[PORT_TOTAL_TEXT];
    struct json_object *names = logs_suspects(logs);
    sentence_add(&headline, passed ? "Pass" : "FAIL");
    write_head(to, headline.text);
    if (value_length(names))
        add_suspects(&headline, names);
    else if (worse && (passed || latest->regressions.of[0].fails))
        sentence_add(&headline, "%s worse than the baseline", passed ? ", but" : ":");
    else if (!latest->lead->summary)
        sentence_add(&headline, ": the run has not finished, and these are its figures so far");
    else
        add_part_at_fault(&headline, &latest->findings);
    json_object_put(names);
    fprintf(to, "<header class=\"%s\">", !passed ? "fail" : worse ? "worse" : "pass");
    html_element(to, "h1", headline.text);
    write_reasons(to, latest, verdict);
    if (latest->lead->pairs && loads_total_text(&latest->loads, total))
        fprintf(to, "<p>%zu nodes. Total: %s.</p>", latest->lead->pairs->node_count, total);
    fputs("</header>\n", to);
    write_sentences(to, "p class=\"aside\"", &logs->notes);
}

static void write_labelled(FILE *to, const char *label, const char *text)
{
    fputs("<tr>", to);
    html_element(to, "th", label);
    html_element(to, "td", text);
    fputc('\n', to);
}

static void write_suspects(FILE *to, const struct run *run)
{
    const struct pairs *pairs = run->lead->pairs;
    bool any = false;
    for (size_t i = 0; i < pairs->node_count; i++)
        any |= pairs->nodes[i].suspect;
    fputs(any ? "<h3>Suspects</h3>\n" : "<p>No node is suspected.</p>\n", to);
    page_nodes(to, pairs, true);
    if (!pairs->flagged_count)
        return;
    fprintf(to, "<details><summary>Pairs that failed or were outliers: %zu</summary><ul>",
            pairs->flagged_count);
    for (size_t i = 0; i < value_length(pairs->flagged); i++)
        html_element(to, "li", value_string(value_item(pairs->flagged, i)));
    if (pairs->flagged_count > PAIRS_MAX_FLAGGED)
        fprintf(to, "<li>and %zu more", pairs->flagged_count - PAIRS_MAX_FLAGGED);
    fputs("</ul></details>\n", to);
}

static void write_run(FILE *to, const struct logs *logs, const struct run *run,
                      const struct run *baseline)
{
    const struct printer printer = {write_labelled, to};
    const struct pairs *pairs = run->lead->pairs;
    if (logs->run_count > 1)
        fprintf(to, "<h2 id=\"run%td\">Run %td: %s</h2>\n", run - logs->runs + 1,
                run - logs->runs + 1, run->passed ? "pass" : "<span class=\"bad\">FAIL</span>");
    page_findings(to, &run->findings);
    if (pairs) {
        write_suspects(to, run);
        page_heat_maps(to, run);
    }
    page_ports(to, run);
    if (baseline) {
        fputs("<h3>Against the baseline</h3><table class=\"facts\">\n", to);
        describe_change(baseline, run, &printer);
        fputs("</table>\n", to);
    }
    fputs("<h3>The run</h3><table class=\"facts\">\n", to);
    describe_run(run, &printer);
    fputs("</table>\n", to);
    page_timelines(to, run);
    page_distribution(to, run, baseline);
    page_outages(to, run);
    if (pairs)
        page_nodes(to, pairs, false);
}

/* The latest run, since it is the one compared; then failures; then passes. Newer ones first. */
static size_t choose_runs(const struct logs *logs, const struct run *chosen[MAX_RUNS_LISTED])
{
    size_t count = 0, latest = logs->run_count - 1;
    chosen[count++] = &logs->runs[latest];
    for (int passed = 0; passed < 2; passed++)
        for (size_t i = latest; i-- && count < MAX_RUNS_LISTED;)
            if (logs->runs[i].passed == passed)
                chosen[count++] = &logs->runs[i];
    return count;
}

static void list_runs(FILE *to, const struct logs *logs, const struct run **chosen, size_t count)
{
    fprintf(to,
            "<h2>%zu runs</h2><table><tr><th>Run<th>Verdict<th>Started<th class=\"n\">Length"
            "<th class=\"n\">Requests/s<th class=\"n\">p99<th>Log\n",
            logs->run_count);
    for (size_t i = 0; i < count; i++) {
        const struct run *run = chosen[i];
        struct json_object *summary = run->lead->summary;
        ptrdiff_t number = run - logs->runs + 1;
        if (i < MAX_RUNS_DRAWN)
            fprintf(to, "<tr><td><a href=\"#run%td\">%td</a>", number, number);
        else
            fprintf(to, "<tr><td>%td", number);
        fputs(run->passed ? "<td>pass" : "<td class=\"bad\">FAIL", to);
        html_element(to, "td", units_moment(run->start_s).text);
        html_element(to, "td class=\"n\"", units_seconds(run->end_s - run->start_s).text);
        html_element(to, "td class=\"n\"", units_rate(number_at(summary, "requests_per_s")).text);
        html_element(to, "td class=\"n\"",
                     units_us(number_at(value_at(summary, "rtt_us"), "p99")).text);
        html_element(to, "td", run->lead->file);
    }
    fputs("</table><p class=\"aside\">The latest comes first, then failures, then passes.</p>\n",
          to);
}

void page_write(FILE *to, const struct logs *logs, const struct run *baseline,
                const struct verdict *verdict)
{
    const struct run *chosen[MAX_RUNS_LISTED];
    size_t count = choose_runs(logs, chosen);
    write_verdict(to, logs, verdict);
    if (count > 1)
        list_runs(to, logs, chosen, count);
    for (size_t i = 0; i < count && i < MAX_RUNS_DRAWN; i++)
        write_run(to, logs, chosen[i], i == 0 ? baseline : NULL);
    fputs("<p class=\"aside\">Made by rds-stress " URDS_VERSION ".</p></body></html>\n", to);
}
