/* Node by node: a row for each sender, a column for each receiver. Colours say how much worse than
 * the median a pair is, so that a healthy fabric looks even and a bad node is a cross. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/logreport/html.h"
#include "stress/logreport/page.h"
#include "stress/logreport/units.h"

#define MAX_CELLS 128U /* to a side; with more nodes, a cell is the worst of a block of pairs */
#define MAX_TITLED 32U
#define MAX_FIGURED 6U
#define MAX_LABELS 24U
#define MAX_SUBNETS_DRAWN 4U
#define LABEL_BYTES 14U
#define MARGIN 104.0
#define SIDE 360.0
#define LEVELS 6U

enum {
    SHADE_UNTESTED,
    SHADE_BEST,
    SHADE_FAILED = SHADE_BEST + LEVELS,
    SHADES
};

struct scale_of_shades {
    double badness[LEVELS - 1]; /* the most of each level but the last */
    const char *names[LEVELS];
};

static const struct scale_of_shades latency_scale = {
    {1.1, 1.25, 1.5, 2, 4},
    {"up to 1.1 times the median", "1.25", "1.5", "2", "4", "more"},
};
static const struct scale_of_shades bandwidth_scale = {
    {1 / 0.97, 1 / 0.93, 1 / 0.85, 1 / 0.7, 1 / 0.5},
    {"at least 97% of the median", "93%", "85%", "70%", "50%", "less"},
};

struct map {
    const struct pairs *pairs;
    const struct scale_of_shades *scale;
    enum metric metric;
    size_t subnet, cells, block; /* block: nodes to a cell */
    double unit;                 /* the side of a cell */
    uint8_t shades[MAX_CELLS][MAX_CELLS];
    const struct matrix_pair *worst[MAX_TITLED][MAX_TITLED];
    const struct logged_node *named[MAX_CELLS]; /* a suspect of the block, or else its first node */
};

static uint8_t shade_of(const struct map *map, const struct matrix_pair *pair)
{
    double value = pair->of[map->metric];
    double badness =
        metric_badness(map->metric, value, map->pairs->subnet_median[map->subnet][map->metric]);
    uint8_t level = 0;
    if (pair->error || isnan(value))
        return pair->error ? SHADE_FAILED : SHADE_UNTESTED;
    while (level < LEVELS - 1 && badness > map->scale->badness[level])
        level++;
    return (uint8_t)(SHADE_BEST + level);
}

/* Returns whether any pair has a shade. */
static bool fill(struct map *map)
{
    const struct pairs *pairs = map->pairs;
    bool any = false;
    for (const struct matrix_pair *pair = pairs->matrix.pairs;
         pair < pairs->matrix.pairs + pairs->matrix.count; pair++) {
        size_t row = pairs->nodes[pair->from].place / map->block;
        size_t column = pairs->nodes[pair->to].place / map->block;
        uint8_t shade = pair->subnet == map->subnet ? shade_of(map, pair) : SHADE_UNTESTED;
        if (shade <= map->shades[row][column])
            continue;
        any = any || shade != SHADE_FAILED || map->metric == METRIC_RTT;
        map->shades[row][column] = shade;
        if (map->cells <= MAX_TITLED)
            map->worst[row][column] = pair;
    }
    for (const struct logged_node *node = pairs->nodes; node < pairs->nodes + pairs->node_count;
         node++) {
        const struct logged_node **named = &map->named[node->place / map->block];
        if (node->suspect || (node->place % map->block == 0 && !*named))
            *named = node;
    }
    return any;
}

static void draw_pair(FILE *to, const struct map *map, size_t row, size_t column)
{
    const struct matrix_pair *pair = map->worst[row][column];
    double x = MARGIN + (double)column * map->unit, y = MARGIN + (double)row * map->unit;
    struct words value =
        pair->error ? (struct words){"failed"} : units_metric(map->metric, pair->of[map->metric]);
    fprintf(to, "<rect class=\"s%u\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"><title>",
            map->shades[row][column], x, y, map->unit - 1, map->unit - 1);
    html_text(to, map->pairs->nodes[pair->from].name, HTML_NAME_BYTES);
    fputs(" to ", to);
    html_text(to, map->pairs->nodes[pair->to].name, HTML_NAME_BYTES);
    fprintf(to, ": %s</title></rect>\n", value.text);
    if (map->cells <= MAX_FIGURED)
        fprintf(to, "<text class=\"mid cell%s\" x=\"%.1f\" y=\"%.1f\">%s</text>\n",
                map->shades[row][column] >= SHADE_FAILED - 2 ? " light" : "", x + map->unit / 2,
                y + map->unit / 2 + 3, value.text);
}

/* One path for all cells of a shade, and one stroke for neighbours in a row. */
static void draw_shade(FILE *to, const struct map *map, unsigned shade)
{
    fprintf(to, "<path class=\"s%u\" transform=\"translate(%g %g) scale(%.4f)\" d=\"", shade,
            MARGIN, MARGIN, map->unit);
    for (size_t row = 0; row < map->cells; row++) {
        for (size_t column = 0, length = 0; column <= map->cells; column++) {
            bool inside = column < map->cells && map->shades[row][column] == shade;
            if (!inside && length)
                fprintf(to, "M%zu %zuh%zuv1h-%zuz", column - length, row, length, length);
            length = inside ? length + 1 : 0;
        }
    }
    fputs("\"/>\n", to);
}

static void draw_label(FILE *to, const struct map *map, size_t cell, bool across)
{
    const struct logged_node *node = map->named[cell];
    size_t length = strlen(node->name), domain = strcspn(node->name, ".");
    char name[LABEL_BYTES + 1];
    double at = MARGIN + ((double)cell + 0.5) * map->unit + 4;
    /* Names differ at the end of their first part, and addresses at their end. */
    if (strspn(node->name, "0123456789") < domain)
        length = domain;
    size_t skipped = length > LABEL_BYTES ? length - LABEL_BYTES + 1 : 0;
    snprintf(name, sizeof(name), "%.*s", (int)(length - skipped), node->name + skipped);
    fprintf(to, "<text class=\"%s%s\" transform=\"translate(%.1f %.1f) rotate(%d)\">%s",
            across ? "" : "end", node->suspect ? " bad" : "", across ? at : MARGIN - 6,
            across ? MARGIN - 6 : at, across ? -90 : 0, skipped ? "&hellip;" : "");
    html_text(to, name, LABEL_BYTES);
    fputs("</text>\n", to);
}

static bool is_crowded(const bool labelled[MAX_CELLS], size_t cell, size_t spacing)
{
    for (size_t i = cell - MIN(cell, spacing - 1); i < MIN(cell + spacing, MAX_CELLS); i++)
        if (labelled[i])
            return true;
    return false;
}

static void draw_labels(FILE *to, const struct map *map, bool suspects, bool labelled[MAX_CELLS])
{
    size_t spacing = 1 + (map->cells - 1) / MAX_LABELS;
    for (size_t cell = 0; cell < map->cells; cell += suspects ? 1 : spacing) {
        const struct logged_node *node = map->named[cell];
        if (!node || node->suspect != suspects || is_crowded(labelled, cell, spacing))
            continue;
        labelled[cell] = true;
        draw_label(to, map, cell, false);
        draw_label(to, map, cell, true);
    }
}

static void write_legend(FILE *to, const struct map *map)
{
    char class[8];
    for (unsigned shade = SHADE_BEST; shade <= SHADES; shade++) {
        snprintf(class, sizeof(class), "s%u", shade % SHADES);
        html_key(to, class,
                 shade < SHADE_FAILED    ? map->scale->names[shade - SHADE_BEST]
                 : shade == SHADE_FAILED ? "failed"
                                         : "not tested");
    }
    fputs("Rows send, columns receive.", to);
    if (map->block > 1)
        fprintf(to, " A cell shows the worst pair of %zu by %zu nodes.", map->block, map->block);
}

static void draw_map(FILE *to, const struct map *map)
{
    const char *subnet = map->pairs->subnets[map->subnet];
    fprintf(to, "<figure><h3>Node by node: %s%s", metric_name(map->metric),
            subnet[0] ? " on " : "");
    html_text(to, subnet, HTML_NAME_BYTES);
    fprintf(to,
            " (median %s)</h3><svg viewBox=\"0 0 %g %g\" role=\"img\" aria-label=\"Heat map\">"
            "<rect class=\"s0\" x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\"/>\n",
            units_metric(map->metric, map->pairs->subnet_median[map->subnet][map->metric]).text,
            MARGIN + SIDE + 6, MARGIN + SIDE + 6, MARGIN, MARGIN, SIDE - 1, SIDE - 1);
    for (unsigned shade = SHADE_BEST; map->cells > MAX_TITLED && shade < SHADES; shade++)
        draw_shade(to, map, shade);
    for (size_t i = 0; map->cells <= MAX_TITLED && i < map->cells * map->cells; i++)
        if (map->worst[i / map->cells][i % map->cells])
            draw_pair(to, map, i / map->cells, i % map->cells);
    bool labelled[MAX_CELLS] = {false};
    draw_labels(to, map, true, labelled); /* suspects get their place first */
    draw_labels(to, map, false, labelled);
    fputs("</svg><figcaption>", to);
    write_legend(to, map);
    fputs("</figcaption></figure>\n", to);
}

void page_heat_maps(FILE *to, const struct pairs *pairs)
{
    if (!pairs->matrix.count)
        return;
    size_t block = howmany(pairs->node_count, MAX_CELLS), cells = howmany(pairs->node_count, block);
    fputs("<div class=\"maps\">", to);
    for (size_t subnet = 0; subnet < MIN(pairs->subnet_count, MAX_SUBNETS_DRAWN); subnet++) {
        for (enum metric metric = 0; metric < METRICS; metric++) {
            struct map map = {.pairs = pairs,
                              .scale =
                                  metric == METRIC_BANDWIDTH ? &bandwidth_scale : &latency_scale,
                              .metric = metric,
                              .subnet = subnet,
                              .cells = cells,
                              .block = block,
                              .unit = SIDE / (double)cells};
            if (fill(&map))
                draw_map(to, &map);
        }
    }
    fputs("</div>\n", to);
    if (pairs->subnet_count > MAX_SUBNETS_DRAWN)
        fprintf(to, "<p class=\"aside\">%zu more subnets are not drawn.</p>\n",
                pairs->subnet_count - MAX_SUBNETS_DRAWN);
}
