/* A row for each port's total, the slowest first. */
#include <math.h>

#include "common/output/html.h"
#include "stress/logreport/page.h"
#include "stress/logreport/ranking.h"
#include "stress/logreport/units.h"

#define MAX_ROWS 16U

/* The columns that any port has something for. */
struct port_columns {
    bool subnet, port, rate, idle, loaded;
};

static void write_amount(FILE *to, double bytes_per_s, const struct port_total *port,
                         const struct port_columns *shown)
{
    char text[BANDWIDTH_TEXT];
    double percent = 100 * bytes_per_s / port->rate;
    html_element(to, "td class=\"n\"",
                 isnan(bytes_per_s) ? "-" : bandwidth_text(bytes_per_s, NAN, text));
    if (shown->rate && isnan(percent))
        fputs("<td class=\"n\">-", to);
    else if (shown->rate)
        fprintf(to, "<td class=\"n\">%.1f%%", percent);
}

static void write_row(FILE *to, const struct run *run, const struct subnet_load *load,
                      const struct port_total *port, const struct port_columns *shown)
{
    const struct logged_node *node =
        run->lead->pairs ? pairs_find(run->lead->pairs, port->host) : NULL;
    char text[BANDWIDTH_TEXT];
    fputs("<tr>", to);
    html_element(to, node && node->suspect ? "td class=\"bad\"" : "td", port->host);
    if (shown->port)
        html_element(to, "td", port->port ?: "-");
    if (shown->subnet)
        html_element(to, "td", load->name);
    if (shown->rate)
        html_element(to, "td class=\"n\"",
                     isnan(port->rate) ? "-" : bandwidth_text(port->rate, NAN, text));
    write_amount(to, port->sent, port, shown);
    write_amount(to, port->received, port, shown);
    if (shown->idle)
        html_element(to, "td class=\"n\"", units_us(port->idle_rtt_us).text);
    if (shown->loaded)
        html_element(to, "td class=\"n\"", units_us(port->loaded_rtt_us).text);
    fputc('\n', to);
}

static void write_heading(FILE *to, const struct port_columns *shown)
{
    const char *share = shown->rate ? "<th class=\"n\">of rate" : "";
    fprintf(to,
            "<h3>Ports, slowest first</h3><table><tr><th>Node%s%s%s<th class=\"n\">Sent%s<th "
            "class=\"n\">Received%s%s%s\n",
            shown->port ? "<th>Port" : "", shown->subnet ? "<th>Subnet" : "",
            shown->rate ? "<th class=\"n\">Rate" : "", share, share,
            shown->idle ? "<th class=\"n\">Idle round trip" : "",
            shown->loaded ? "<th class=\"n\">Loaded round trip" : "");
}

void page_ports(FILE *to, const struct run *run)
{
    const struct loads *loads = &run->loads;
    struct ranking slowest = {.room = MAX_ROWS};
    struct port_columns shown = {.subnet = loads->subnet_count > 1};
    for (const struct subnet_load *load = loads->subnets;
         load && load < loads->subnets + loads->subnet_count; load++) {
        for (const struct port_total *port = load->ports; port < load->ports + loads->node_count;
             port++) {
            if (!port->host)
                continue;
            ranking_add(&slowest,
                        (struct ranked){-fmax(loads_judged_figure(loads, port), -1), port, load});
            shown.port |= port->port != NULL;
            shown.rate |= !isnan(port->rate);
            shown.idle |= !isnan(port->idle_rtt_us);
            shown.loaded |= !isnan(port->loaded_rtt_us);
        }
    }
    if (!slowest.count)
        return;
    write_heading(to, &shown);
    for (size_t i = 0; i < slowest.count; i++)
        write_row(to, run, slowest.of[i].owner, slowest.of[i].item, &shown);
    fputs("</table>\n", to);
    if (slowest.left_out)
        fprintf(to, "<p class=\"aside\">The other %zu are no slower.</p>\n", slowest.left_out);
}
