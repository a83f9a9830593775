/* A row for each finding of a run. */
#include <sys/param.h>

#include "stress/logreport/describe.h"
#include "stress/logreport/html.h"
#include "stress/logreport/page.h"
#include "stress/logreport/units.h"

#define MAX_HOSTS_NAMED 3U

static void add_part(struct sentence *part, const struct finding *finding)
{
    static const char *const ways[] = {"", ", sending", ", receiving"};
    sentence_add(part, "%s", finding_kind_name(finding->kind));
    if (finding->groups) {
        sentence_add(part, "s: %u, of %zu hosts", finding->groups[finding->host_count - 1] + 1,
                     finding->host_count);
        return;
    }
    for (size_t i = 0; i < 2 && finding->ends[i].name; i++)
        sentence_add(part, "%s %s port %u", i ? " to" : "", finding->ends[i].name,
                     finding->ends[i].port);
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
    struct sentence part = {""}, when = {""};
    add_part(&part, finding);
    if (finding->first_s > 0)
        sentence_add(&when, "%s", units_moment(finding->first_s).text);
    if (finding->first_s > 0 && finding->last_s >= finding->first_s + 1)
        sentence_add(&when, ", for %s", units_seconds(finding->last_s - finding->first_s).text);
    fputs(finding->fails ? "<tr><td class=\"bad\">fails" : "<tr><td>note", to);
    html_element(to, "td class=\"part\"", part.text);
    html_element(to, "td", fault_name(finding->fault));
    html_element(to, "td class=\"wide\"", finding->detail);
    if (timed)
        html_element(to, "td class=\"part\"", when.text);
    fputc('\n', to);
}

void page_findings(FILE *to, const struct findings *findings)
{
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
    if (findings->count + findings->omitted > written)
        fprintf(to, "<p class=\"aside\">There are %zu more, which --json lists.</p>\n",
                findings->count + findings->omitted - written);
}
