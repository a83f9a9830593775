/* A row for each finding of a run. */
#include <sys/param.h>

#include "common/output/html.h"
#include "stress/logreport/describe.h"
#include "stress/logreport/page.h"
#include "stress/logreport/units.h"

#define MAX_HOSTS_NAMED 3U

static void add_part(struct sentence *part, const struct finding *finding)
{
    static const char *const ways[] = {"", ", sending", ", receiving"};
    if (finding->groups) {
        sentence_add(part, "%zu nodes in %u groups", finding->host_count,
                     finding->groups[finding->host_count - 1] + 1);
        return;
    }
    if (finding->kind != FINDING_NODE)
        sentence_add(part, "%s", finding_kind_name(finding->kind));
    for (size_t i = 0; i < 2 && finding->ends[i].name; i++) {
        sentence_add(part, "%s %s", i ? " to" : "", finding->ends[i].name);
        if (finding->ends[i].port)
            sentence_add(part, " port %u", finding->ends[i].port);
    }
    if (finding->candidate_count)
        sentence_add(part, ", one of %zu", finding->candidate_count);
    if (finding->port && finding->kind == FINDING_PORT)
        sentence_add(part, " %s", finding->port);
    if (finding->kind == FINDING_PORT && finding->host_count)
        sentence_add(part, " of");
    for (size_t i = 0; i < MIN(finding->host_count, MAX_HOSTS_NAMED); i++)
        sentence_add(part, "%s %s", i ? "," : "", finding->hosts[i]);
    if (finding->host_count > MAX_HOSTS_NAMED)
        sentence_add(part, " and %zu more", finding->host_count - MAX_HOSTS_NAMED);
    sentence_add(part, "%s", ways[finding->direction]);
}

static void write_row(FILE *to, const struct finding *finding, bool timed)
{
    struct sentence part = {""};
    add_part(&part, finding);
    fputs(finding->fails ? "<tr><td class=\"bad\">fails" : "<tr><td>note", to);
    html_element(to, "td class=\"part\"", part.text);
    html_element(to, "td", fault_name(finding->fault));
    html_element(to, "td class=\"wide\"", finding->detail);
    if (timed)
        fputs("<td class=\"when\">", to);
    if (finding->first_s > 0)
        fputs(units_moment(finding->first_s).text, to);
    if (finding->first_s > 0 && finding->last_s >= finding->first_s + 1)
        fprintf(to, "<br>for %s", units_seconds(finding->last_s - finding->first_s).text);
    fputc('\n', to);
}

void page_findings(FILE *to, const struct findings *findings)
{
    char rest[FINDING_TEXT];
    size_t written = 0;
    bool timed = false;
    if (!findings->count)
        return;
    for (size_t i = 0; i < findings->count; i++)
        timed |= findings->of[i].first_s > 0;
    fprintf(
        to,
        "<h3>Findings</h3><table class=\"findings\"><tr><th><th>Part<th>Fault<th>What was seen%s\n",
        timed ? "<th>From" : "");
    for (int fails = 1; fails >= 0; fails--) {
        for (size_t i = 0; i < findings->count && written < PAGE_MAX_FINDINGS; i++) {
            if (findings->of[i].fails != fails)
                continue;
            write_row(to, &findings->of[i], timed);
            written++;
        }
    }
    fputs("</table>\n", to);
    if (findings_rest_text(findings, written, rest))
        fprintf(to, "<p class=\"aside\">There are %s.</p>\n", rest);
}
