/* A row for each node of a cluster, the worst first. */
#include "common/output/html.h"
#include "stress/logreport/describe.h"
#include "stress/logreport/page.h"
#include "stress/logreport/ranking.h"
#include "stress/logreport/units.h"
#include <math.h>

#include "common/output/json_read.h"

#define MAX_OTHER_ROWS 32U

/* A node with no figures at all is the worst. */
static double badness_of(const struct pairs *pairs, const struct logged_node *node)
{
    double worst = NAN;
    for (enum metric metric = 0; metric < METRICS; metric++)
        worst = fmax(worst, metric_badness(metric, node->median[metric], pairs->median[metric]));
    return isnan(worst) ? INFINITY : worst;
}

static void write_heading(FILE *to, const struct pairs *pairs)
{
    fputs("<table><tr><th>Node<th>Address<th>State", to);
    for (enum metric metric = 0; metric < METRICS; metric++)
        if (!isnan(pairs->median[metric]))
            fprintf(to, "<th class=\"n\" colspan=\"2\">Median %s, and against all",
                    metric_name(metric));
    fputs("<th class=\"n\">Pairs<th class=\"n\">Outliers<th class=\"n\">Failed<th>Untested ports\n",
          to);
}

static void write_row(FILE *to, const struct pairs *pairs, const struct logged_node *node)
{
    struct sentence untested = {""};
    fputs("<tr>", to);
    html_element(to, node->suspect ? "td class=\"bad\"" : "td", node->name);
    html_element(to, "td", string_at(node->entry, "address"));
    bool blamed = node->suspect && string_is(node->entry, "state", "ok");
    html_element(to, "td", blamed ? "suspect" : string_at(node->entry, "state"));
    for (enum metric metric = 0; metric < METRICS; metric++) {
        if (isnan(pairs->median[metric]))
            continue;
        html_element(to, "td class=\"n\"", units_metric(metric, node->median[metric]).text);
        html_element(to, "td class=\"n\"",
                     units_change(pairs->median[metric], node->median[metric]).text);
    }
    fprintf(to, "<td class=\"n\">%zu<td class=\"n\">%zu<td class=\"n\">%zu", node->pairs,
            node->outliers, node->failures);
    sentence_add_list(&untested, value_at(node->entry, "untested_ports"), ", ");
    html_element(to, "td", untested.text);
    fputc('\n', to);
}

void page_nodes(FILE *to, const struct pairs *pairs, bool suspects)
{
    struct ranking worst = {.room = suspects ? RANKING_MAX : MAX_OTHER_ROWS};
    for (const struct logged_node *node = pairs->nodes;
         node && node < pairs->nodes + pairs->node_count; node++)
        if (node->suspect == suspects)
            ranking_add(&worst, (struct ranked){badness_of(pairs, node), node, NULL});
    if (!worst.count)
        return;
    if (!suspects)
        fputs("<h3>Nodes that are not suspected, worst first</h3>", to);
    write_heading(to, pairs);
    for (size_t i = 0; i < worst.count; i++)
        write_row(to, pairs, worst.of[i].item);
    fputs("</table>\n", to);
    if (worst.left_out)
        fprintf(to, "<p class=\"aside\">The other %zu are no worse.</p>\n", worst.left_out);
}
