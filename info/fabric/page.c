#include "info/fabric/page.h"

#include "common/output/html.h"
#include "info/fabric/listing.h"
#include "info/view/fields.h"

#define MOST_LISTED 500U
#define MOST_ABOVE_DRAWING 12U

static const char style[] =
    ":root{color-scheme:light}"
    "body{font:14px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;margin:24px;"
    "overflow-wrap:break-word;print-color-adjust:exact}"
    "header{border-left:8px solid #1a7f4b;background:#eaf6ef;border-radius:4px;padding:12px 18px}"
    "header.fail{border-color:#b3202c;background:#fcecec}header p{margin:6px 0 0}"
    "h1{margin:0;font-size:24px}h2{font-size:18px;margin:28px 0 8px;padding-bottom:4px;"
    "border-bottom:1px solid #d5dae1}table{border-collapse:collapse}"
    "td{vertical-align:top;padding:3px 18px 3px 0;border-bottom:1px solid #eceff3}"
    "td:nth-child(-n+2){white-space:nowrap}tr:target{background:#fff6e0}"
    "tr.bad td:nth-child(-n+2){color:#b3202c;font-weight:700}"
    "tr.note td:nth-child(-n+2){color:#8a5a00}"
    "figure{margin:0;overflow-x:auto}figcaption{color:#566173;font-size:12px}"
    "svg{display:block;width:100%}";

static void write_header(FILE *to, const struct audit *audit)
{
    size_t notes = audit->findings.count - audit->failures;
    const char *word = audit->failures ? "Fail" : "Pass";
    char census[CENSUS_TEXT], time[TIME_TEXT];

    fprintf(to,
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>%s: InfiniBand fabric</title>\n<style>%s</style></head><body>\n"
            "<header class=\"%s\"><h1>%s: %zu finding%s, %zu note%s</h1><p>",
            word, style, audit->failures ? "fail" : "pass", word, audit->failures,
            plural(audit->failures), notes, plural(notes));
    html_text(to, listing_census_text(audit->inventory, census), HTML_TEXT_BYTES);
    fprintf(to, " at %.19s.", time_text_of_seconds(audit->inventory->time_s, time));
    if (audit->baseline)
        fprintf(to, " The baseline is from %.19s.",
                time_text_of_seconds(audit->baseline->time_s, time));
    fputs("</p></header>\n", to);
}

static void write_findings(FILE *to, const struct findings *findings)
{
    char rest[FINDING_TEXT];
    size_t listed = 0;

    if (!findings->count)
        return;
    fputs("<h2>Findings</h2><table>\n", to);
    for (; listed < findings->count && listed < MOST_LISTED; listed++) {
        const struct finding *finding = &findings->of[listed];
        fprintf(to, "<tr id=\"f%zu\" class=\"%s\"><td>%zu</td><td>%s, %s</td>", listed + 1,
                finding->fails ? "bad" : "note", listed + 1, finding_kind_name(finding->kind),
                fault_name(finding->fault));
        html_element(to, "td", finding->detail);
        fputs("</tr>\n", to);
    }
    fputs("</table>\n", to);
    if (findings_rest_text(findings, listed, rest))
        fprintf(to, "<p>And %s.</p>\n", rest);
}

bool fabric_page_write(FILE *to, const struct audit *audit)
{
    bool are_few = audit->findings.count <= MOST_ABOVE_DRAWING;

    write_header(to, audit);
    if (are_few)
        write_findings(to, &audit->findings);
    fputs("<h2>Switches by tier, with their hosts below</h2><figure>\n", to);
    bool drawn = fabric_draw(to, audit);
    fputs("<figcaption>Red fails the check, and amber is a note. A number is that of a finding. "
          "Each square is a host's port, and a dashed line a port with no link. Point at a part "
          "for its name.</figcaption></figure>\n",
          to);
    if (!are_few)
        write_findings(to, &audit->findings);
    fputs("</body></html>\n", to);
    return drawn;
}
