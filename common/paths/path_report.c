#include "common/paths/path_report.h"

#include <math.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/measure/quantile.h"
#include "common/output/table.h"

#define MAX_ROWS 64U
#define MAX_LISTED_LINKS 16384U /* so that --report can read the line */

static void add_rtt(struct json_object *to, const char *key, double ns)
{
    jsonl_add_double(to, key, ns > 0 ? ns / NS_PER_US : NAN);
}

static void add_counts(struct json_object *to, const struct flow *flow)
{
    jsonl_add_uint(to, "sent", flow->sent);
    jsonl_add_uint(to, "lost", flow->sent - flow->received);
    jsonl_add_uint(to, "lost_outbound", flow->outbound.count);
    jsonl_add_uint(to, "lost_inbound", flow->inbound.count);
    add_rtt(to, "p50_us", (double)flow->p50_ns);
    add_rtt(to, "p99_us", (double)flow->p99_ns);
}

/* Its round trips are the median of its flows' medians, and the greatest of their 99th percentiles.
 */
static struct flow sum_of(const struct flow_path *path)
{
    struct flow sum = {.sent = path->sent, .outbound = path->outbound};
    float medians[FLOWS_MAX_A_PAIR];
    size_t count = 0;
    for (const struct flow *flow = path->flows; flow < path->flows + path->count; flow++) {
        sum.received += flow->received;
        flow_loss_add(&sum.inbound, &flow->inbound);
        sum.p99_ns = MAX(sum.p99_ns, flow->p99_ns);
        if (flow->p50_ns && count < FLOWS_MAX_A_PAIR)
            medians[count++] = (float)flow->p50_ns;
    }
    quantile_sort(medians, count);
    sum.p50_ns = count ? (uint64_t)quantile_median(medians, count) : 0;
    return sum;
}

static bool has_lost(const struct flow_path *path)
{
    return sum_of(path).received < path->sent;
}

static void add_path(struct json_object *to, const struct path_verdict *verdict,
                     const struct flow_path *path)
{
    const struct blame_input *names = &verdict->names;
    const struct flow *flow = path->flows, sum = sum_of(path);
    jsonl_add_string(to, "from", names->hosts[flow->from]);
    jsonl_add_string(to, "to", names->hosts[flow->to]);
    jsonl_add_string(to, "subnet",
                     names->subnet_name ? names->subnet_name(names->context, flow->subnet) : NULL);
    add_counts(to, &sum);
}

static void add_hops(struct json_object *line, const struct flow *flow)
{
    static const char *const checks[] = {[HOP_CLEAN] = "clean", [HOP_LOSSY] = "lossy"};
    char text[URDS_ADDR_TEXT];
    struct json_object *hops = jsonl_add_array(line, "hops");
    for (const struct flow_hop *hop = flow->hops; hop < flow->hops + flow->hop_count; hop++) {
        struct json_object *object = jsonl_add_object(hops, NULL);
        jsonl_add_string(object, "address", hop_is_known(hop) ? hop_text(&hop->address, text) : "");
        jsonl_add_string(object, "check", checks[hop->check]);
    }
    if (!flow->is_traced)
        jsonl_add_null(line, "hops");
}

void path_report_write(const struct path_verdict *verdict, struct jsonl *out, bool only_lossy)
{
    for (size_t i = 0; jsonl_enabled(out) && i < verdict->path_count; i++) {
        const struct flow_path *path = &verdict->paths[i];
        if (only_lossy && !has_lost(path))
            continue;
        struct json_object *line = jsonl_line("path");
        add_path(line, verdict, path);
        add_hops(line, path->flows);
        struct json_object *flows = jsonl_add_array(line, "flows");
        for (const struct flow *flow = path->flows; flow < path->flows + path->count; flow++) {
            struct json_object *object = jsonl_add_object(flows, NULL);
            jsonl_add_nonzero(object, "source_port", flow->source_port);
            add_counts(object, flow);
        }
        jsonl_write(out, line);
    }
}

static size_t count_traced(const struct flows *flows)
{
    size_t traced = 0;
    for (size_t i = 0; i < flows->count; i++)
        traced += flow_is_traced_in_full(&flows->of[i]);
    return traced;
}

static struct json_object *link_row(const struct covered_link *link)
{
    char text[URDS_ADDR_TEXT];
    struct json_object *row = json_object_new_object();
    jsonl_add_string(row, "from", hop_text(&link->ends[0], text));
    jsonl_add_string(row, "to", hop_text(&link->ends[1], text));
    jsonl_add_uint(row, "flows", link->flows);
    jsonl_add_uint(row, "sent", link->sent);
    jsonl_add_uint(row, "lost_outbound", link->lost);
    return row;
}

void path_report_add_coverage(struct json_object *summary, const struct path_verdict *verdict)
{
    struct json_object *coverage = jsonl_add_object(summary, "coverage");
    jsonl_add_uint(coverage, "flows", verdict->flows.count);
    jsonl_add_uint(coverage, "traced_flows", count_traced(&verdict->flows));
    struct json_object *links = jsonl_add_array(coverage, "links");
    size_t listed = MIN(verdict->graph.covered_count, MAX_LISTED_LINKS);
    for (size_t i = 0; links && i < listed; i++)
        json_object_array_add(links, link_row(&verdict->graph.covered[i]));
    jsonl_add_uint(coverage, "links_omitted", verdict->graph.covered_count - listed);
}

static const struct column path_columns[] = {
    {"From", "from", .width = WIDTH_FITTED, .left = true},
    {"To", "to", .width = WIDTH_FITTED, .left = true},
    {"Flows", "flows", .width = 5},
    {"Sent", "sent", .width = 7},
    {"Lost", "lost", .width = 6},
    {"Out", "lost_outbound", .width = 6},
    {"Back", "lost_inbound", .width = 6},
    {"P50_us", "p50_us", .width = 9, .format = cell_one_decimal},
    {"P99_us", "p99_us", .width = 9, .format = cell_one_decimal},
    {"Hops", "hops", .left = true},
    {0},
};

static const struct column link_columns[] = {
    {"Link from", "from", .width = WIDTH_FITTED, .left = true},
    {"To", "to", .width = WIDTH_FITTED, .left = true},
    {"Flows", "flows", .width = 5},
    {"Sent", "sent", .width = 7},
    {"Out", "lost_outbound", .width = 6},
    {0},
};

/* It frees the rows. */
static void print_table(const struct column *columns, struct json_object *rows, FILE *to)
{
    if (value_length(rows)) {
        layout_print_rows(columns, (struct layout_style){0}, rows, to);
        fputc('\n', to);
    }
    json_object_put(rows);
}

/* Returns whether every path was shown. */
static bool print_paths(const struct path_verdict *verdict, FILE *to)
{
    char hops[FLOW_HOPS_TEXT];
    struct json_object *rows = json_object_new_array();
    for (size_t i = 0; rows && i < verdict->path_count && value_length(rows) < MAX_ROWS; i++) {
        const struct flow_path *path = &verdict->paths[i];
        if (verdict->path_count > MAX_ROWS && !has_lost(path))
            continue;
        struct json_object *row = jsonl_add_object(rows, NULL);
        add_path(row, verdict, path);
        jsonl_add_uint(row, "flows", path->count);
        jsonl_add_string(row, "hops", flow_hops_text(path->flows, hops));
    }
    print_table(path_columns, rows, to);
    return verdict->path_count <= MAX_ROWS;
}

void path_report_print(const struct path_verdict *verdict, FILE *to)
{
    size_t links = verdict->graph.covered_count;
    bool is_whole = print_paths(verdict, to) && links <= MAX_ROWS;
    struct json_object *rows = json_object_new_array();
    for (size_t i = 0; rows && links <= MAX_ROWS && i < links; i++)
        json_object_array_add(rows, link_row(&verdict->graph.covered[i]));
    print_table(link_columns, rows, to);
    fprintf(to,
            "coverage:   %zu flows, of which %zu were traced in full, crossed %zu links between "
            "routers%s\n",
            verdict->flows.count, count_traced(&verdict->flows), links,
            is_whole ? "" : " (--json lists the paths and links)");
}
