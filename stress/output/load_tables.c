#include "stress/output/load_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/output/json_read.h"
#include "common/output/table.h"

#define MAX_PORTS_IN_FULL 64U
#define SLOWEST_PORTS 16U
#define MAX_MATRIX_NODES 12U

static void format_gbps(struct json_object *value, char text[CELL_TEXT])
{
    double gbps = json_object_get_double(value);
    snprintf(text, CELL_TEXT, "%.*f", gbps < 1 ? 4 : 2, gbps);
}

static void format_percent(struct json_object *value, char text[CELL_TEXT])
{
    snprintf(text, CELL_TEXT, "%.1f%%", json_object_get_double(value));
}

static void format_rate(struct json_object *value, char text[CELL_TEXT])
{
    snprintf(text, CELL_TEXT, "%g", json_object_get_double(value));
}

static const struct column port_columns[] = {
    {"host", "host", WIDTH_FITTED, .left = true},
    {"port", "port", WIDTH_FITTED, .left = true, .extra = "rate"},
    {"rate Gb/s", "rate_gbps", 10, .format = format_rate, .extra = "rate"},
    {"sent Gb/s", "sent_gbps", 10, .format = format_gbps},
    {"of rate", "sent_percent", 8, .format = format_percent, .extra = "rate"},
    {"received Gb/s", "received_gbps", 14, .format = format_gbps},
    {"of rate", "received_percent", 8, .format = format_percent, .extra = "rate"},
    {0},
};

static int slowest_first(const void *first, const void *second, void *loads)
{
    const struct port_total *a = first, *b = second;
    double x = fmax(loads_judged_figure(loads, a), -1), y = fmax(loads_judged_figure(loads, b), -1);
    return x != y ? (x > y) - (x < y) : strverscmp(a->host, b->host);
}

static void print_ports(const struct port_total *ports, size_t count, FILE *to)
{
    struct json_object *rows = json_object_new_array();
    struct layout layout;
    bool any_port = false;
    for (size_t i = 0; i < count; i++)
        any_port |= ports[i].port != NULL;
    layout_init(&layout, port_columns, (struct layout_style){.all_extras = any_port});
    for (size_t i = 0; rows && i < count; i++) {
        json_object_array_add(rows, port_total_to_json(&ports[i], NULL));
        layout_fit(&layout, value_item(rows, i));
    }
    layout_print(&layout, NULL, to);
    for (size_t i = 0; i < value_length(rows); i++)
        layout_print(&layout, value_item(rows, i), to);
    json_object_put(rows);
}

/* Returns whether the pair is marked as an outlier. */
static bool print_cell(const struct matrix_pair *pair, enum metric metric, FILE *to)
{
    char text[CELL_TEXT] = "-";
    double value = pair ? pair->of[metric] / (metric == METRIC_BANDWIDTH ? 1e6 : 1) : NAN;
    bool marked = pair && !pair->error && !isnan(value) && pair->outliers >> metric & 1;
    if (pair && pair->error)
        snprintf(text, sizeof(text), "failed");
    else if (!isnan(value))
        snprintf(text, sizeof(text), "%s%.*f", marked ? "*" : "", value < 1000 ? 2 : 0, value);
    fprintf(to, " %7s", text);
    return marked;
}

static void print_matrix(const struct loads *loads, const struct subnet_load *load,
                         enum metric metric, FILE *to)
{
    static const char *const titles[METRICS] = {"idle round trip in us", "bandwidth in MB/s",
                                                "loaded round trip in us"};
    char name[CELL_TEXT];
    bool marked = false;
    if (isnan(matrix_median(loads->matrix, load->subnet, metric)))
        return;
    fprintf(to, "\n%s, from each row to each column\n  ", titles[metric]);
    for (size_t column = 0; column < loads->node_count; column++)
        fprintf(to, " %7zu", column);
    for (size_t row = 0; row < loads->node_count; row++) {
        fprintf(to, "\n%2zu", row);
        for (size_t column = 0; column < loads->node_count; column++)
            marked |= print_cell(matrix_find(loads->matrix, load->subnet, row, column), metric, to);
        if (load->ports[row].host)
            fprintf(to, "  %s", text_safe(name, sizeof(name), load->ports[row].host, sizeof(name)));
    }
    fputs(marked ? "\n* an outlier\n" : "\n", to);
}

void load_tables_print(const struct loads *loads, size_t subnet, FILE *to)
{
    const struct subnet_load *load = &loads->subnets[subnet];
    struct port_total *ports = calloc(loads->node_count + 1, sizeof(*ports));
    size_t count = 0;
    for (size_t node = 0; ports && node < loads->node_count; node++)
        if (load->ports[node].host)
            ports[count++] = load->ports[node];
    if (count > MAX_PORTS_IN_FULL) {
        qsort_r(ports, count, sizeof(*ports), slowest_first, (void *)loads);
        fprintf(to, "the %u slowest of %zu ports; --json lists up to %u\n", SLOWEST_PORTS, count,
                LOADS_MAX_WRITTEN);
        count = SLOWEST_PORTS;
    }
    if (count)
        print_ports(ports, count, to);
    free(ports);
    for (enum metric metric = 0; metric < METRICS; metric++)
        if (loads->matrix && loads->node_count <= MAX_MATRIX_NODES)
            print_matrix(loads, load, metric, to);
}
