/* The heat maps: a row for each sender, a column for each receiver. Colours follow the limits of
 * the verdict, so that a healthy fabric is blue, a bad node is a red cross, and groups are squares.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/output/html.h"
#include "stress/logreport/logged_switches.h"
#include "stress/logreport/page.h"
#include "stress/logreport/units.h"

#define MAX_CELLS 128U /* to a side; with more nodes, a cell is the worst of a block of pairs */
#define MAX_CELLS_WITH_TOOLTIPS 32U
#define MAX_CELLS_WITH_VALUES 6U
#define MAX_LABELS 24U
#define MAX_RINGS 64U
#define MAX_SUBNETS_DRAWN 4U
#define LABEL_BYTES 14U
#define MARGIN 104.0
#define SIDE 360.0
#define LETTER_WIDTH 8.5 /* of a label, at most */
#define MAX_GROUPINGS 3U
#define MAX_SWITCHES_DIVIDED 64U

/* A block of pairs takes the highest shade among them. */
enum {
    SHADE_UNTESTED,
    SHADE_GOOD,
    SHADE_FAIR,
    SHADE_POOR,      /* only of a figure that has no limit */
    SHADE_TOLERATED, /* past the limit, but the verdict does not hold that against the pair */
    SHADE_PAST,
    SHADE_FAR_PAST,
    SHADE_FAILED,
    SHADES
};

/* How many times worse than the median a figure with no limit may be, for each shade. */
#define GOOD_UNJUDGED 1.25
#define FAIR_UNJUDGED 2.0
#define FAR_PAST 2.0

/* A node's entry on both axes. */
struct axis_entry {
    const char *switch_name; /* "" if it is not known */
    unsigned groups[MAX_GROUPINGS];
    uint32_t node;
};

struct map {
    const struct run *run;
    const struct pairs *pairs;
    const struct axis_entry *entries; /* in their order */
    const uint32_t *places;           /* by node */
    enum metric metric;
    size_t subnet, cells, block; /* block: nodes to a cell */
    double unit;                 /* the side of a cell */
    struct logged_limit judged;  /* by the run, against the other pairs */
    bool has_min_bandwidth;      /* --min-bandwidth holds for each pair */
    unsigned used;               /* a bit for each shade that a cell has */
    uint8_t shades[MAX_CELLS][MAX_CELLS];
    const struct matrix_pair *worst[MAX_CELLS_WITH_TOOLTIPS][MAX_CELLS_WITH_TOOLTIPS];
    const struct logged_node *named[MAX_CELLS]; /* a suspect of the block, or else its first node */
};

static int group_order(const struct axis_entry *a, const struct axis_entry *b)
{
    if (a->switch_name[0] || b->switch_name[0])
        return strverscmp(a->switch_name, b->switch_name);
    for (size_t i = 0; i < MAX_GROUPINGS; i++)
        if (a->groups[i] != b->groups[i])
            return a->groups[i] < b->groups[i] ? -1 : 1;
    return 0;
}

static int by_group_then_rank(const void *first, const void *second)
{
    const struct axis_entry *a = first, *b = second;
    return group_order(a, b) ?: (a->node > b->node) - (a->node < b->node);
}

/* Sorts the nodes by switch, or else by the groups of the subnet's first few group findings, and
 * then by rank. */
static void arrange(const struct run *run, size_t subnet, struct axis_entry *entries,
                    uint32_t *places)
{
    const struct pairs *pairs = run->lead->pairs;
    size_t groupings = 0;
    for (uint32_t node = 0; node < pairs->node_count; node++)
        entries[node] = (struct axis_entry){
            .switch_name = logged_switch(run, &pairs->nodes[node], subnet), .node = node};
    for (size_t i = 0; i < run->findings.count && groupings < MAX_GROUPINGS; i++) {
        const struct finding *finding = &run->findings.of[i];
        if (!finding->groups || (finding->subnet && pairs_subnet(pairs, finding->subnet) != subnet))
            continue;
        for (size_t host = 0; host < finding->host_count; host++) {
            const struct logged_node *node = pairs_find(pairs, finding->hosts[host]);
            if (node)
                entries[node - pairs->nodes].groups[groupings] = finding->groups[host] + 1;
        }
        groupings++;
    }
    qsort(entries, pairs->node_count, sizeof(*entries), by_group_then_rank);
    for (uint32_t place = 0; place < pairs->node_count; place++)
        places[entries[place].node] = place;
}

static double min_bandwidth_of(const struct map *map, const struct matrix_pair *pair)
{
    const struct port_total *ports = map->run->loads.subnets[map->subnet].ports;
    double rate = fmin(ports[pair->from].rate, ports[pair->to].rate);
    return map->has_min_bandwidth ? bandwidth_limit_for(&map->run->min_bandwidth, rate) : NAN;
}

static bool is_held_against(const struct map *map, const struct matrix_pair *pair)
{
    const struct logged_node *from = &map->pairs->nodes[pair->from],
                             *to = &map->pairs->nodes[pair->to];
    return !map->run->passed &&
           (pair->outliers || from->suspect || to->suspect || (from->in_failure && to->in_failure));
}

static bool has_limit(const struct map *map)
{
    return map->has_min_bandwidth || !isnan(map->judged.limit);
}

static uint8_t shade_of(const struct map *map, const struct matrix_pair *pair)
{
    double value = pair->of[map->metric], minimum = min_bandwidth_of(map, pair);
    if (pair->error || isnan(value))
        return pair->error ? SHADE_FAILED : SHADE_UNTESTED;
    double median = map->pairs->subnet_median[map->subnet][map->metric];
    if (!has_limit(map)) {
        double badness = metric_badness(map->metric, value, median);
        return badness > FAIR_UNJUDGED   ? SHADE_POOR
               : badness > GOOD_UNJUDGED ? SHADE_FAIR
                                         : SHADE_GOOD;
    }
    double limit = fmax(map->judged.limit, minimum),
           past = metric_badness(map->metric, value, limit);
    if (past > 1 && !(value < minimum) && !is_held_against(map, pair))
        return SHADE_TOLERATED;
    if (past > 1)
        return past > FAR_PAST ? SHADE_FAR_PAST : SHADE_PAST;
    double good = map->judged.reference > 0 ? map->judged.reference : median;
    return metric_badness(map->metric, value, (good + limit) / 2) > 1 ? SHADE_FAIR : SHADE_GOOD;
}

/* Returns whether any pair has a shade. */
static bool fill(struct map *map)
{
    const struct pairs *pairs = map->pairs;
    bool any = false;
    for (const struct matrix_pair *pair = pairs->matrix.pairs;
         pair && pair < pairs->matrix.pairs + pairs->matrix.count; pair++) {
        size_t row = map->places[pair->from] / map->block;
        size_t column = map->places[pair->to] / map->block;
        uint8_t shade = pair->subnet == map->subnet ? shade_of(map, pair) : SHADE_UNTESTED;
        if (shade <= map->shades[row][column])
            continue;
        any = any || shade != SHADE_FAILED || map->metric == METRIC_RTT;
        map->shades[row][column] = shade;
        if (map->cells <= MAX_CELLS_WITH_TOOLTIPS)
            map->worst[row][column] = pair;
    }
    for (size_t place = 0; place < pairs->node_count; place++) {
        const struct logged_node *node = &pairs->nodes[map->entries[place].node];
        if (node->suspect || place % map->block == 0)
            map->named[place / map->block] = node;
    }
    for (size_t i = 0; i < map->cells * map->cells; i++)
        map->used |= 1U << map->shades[i / map->cells][i % map->cells];
    return any;
}

static void draw_pair(FILE *to, const struct map *map, size_t row, size_t column)
{
    const struct matrix_pair *pair = map->worst[row][column];
    double x = MARGIN + (double)column * map->unit, y = MARGIN + (double)row * map->unit;
    struct short_text value = pair->error ? (struct short_text){"failed"}
                                          : units_metric(map->metric, pair->of[map->metric]);
    fprintf(to, "<rect class=\"s%u\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"><title>",
            map->shades[row][column], x, y, map->unit - 1, map->unit - 1);
    html_text(to, map->pairs->nodes[pair->from].name, HTML_NAME_BYTES);
    fputs(" to ", to);
    html_text(to, map->pairs->nodes[pair->to].name, HTML_NAME_BYTES);
    fprintf(to, ": %s</title></rect>\n", value.text);
    if (map->cells <= MAX_CELLS_WITH_VALUES)
        fprintf(to, "<text class=\"mid cell%s\" x=\"%.1f\" y=\"%.1f\">%s</text>\n",
                map->shades[row][column] >= SHADE_PAST ? " light" : "", x + map->unit / 2,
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

static bool is_bad(const struct map *map, size_t row, size_t column)
{
    return row < map->cells && column < map->cells && map->shades[row][column] >= SHADE_PAST;
}

/* In a large map one cell is a speck, so a bad one with no bad neighbour gets a ring. */
static void draw_rings(FILE *to, const struct map *map)
{
    const size_t side = map->cells;
    for (size_t i = 0, rings = 0; side && i < side * side && rings < MAX_RINGS; i++) {
        size_t row = i / side, column = i % side;
        if (!is_bad(map, row, column) || is_bad(map, row - 1, column) ||
            is_bad(map, row + 1, column) || is_bad(map, row, column - 1) ||
            is_bad(map, row, column + 1))
            continue;
        fprintf(to, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"7\"/>\n",
                MARGIN + ((double)column + 0.5) * map->unit,
                MARGIN + ((double)row + 0.5) * map->unit);
        rings++;
    }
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

/* Nodes whose switch is not known come first. */
static bool is_by_switch(const struct map *map)
{
    return map->entries[map->pairs->node_count - 1].switch_name[0];
}

static void write_switches(FILE *to, const struct map *map)
{
    size_t named = 0;
    fputs(" The nodes are in order of switch: ", to);
    for (size_t place = 0; place < map->pairs->node_count && named <= MAX_SWITCHES_DIVIDED;
         place++) {
        const char *name = map->entries[place].switch_name;
        if (place && !group_order(&map->entries[place - 1], &map->entries[place]))
            continue;
        fputs(named++ ? ", " : "", to);
        html_text(to,
                  named > MAX_SWITCHES_DIVIDED ? "and more"
                  : name[0]                    ? name
                                               : "unknown",
                  HTML_NAME_BYTES);
    }
    fputc('.', to);
}

/* Returns whether it drew any. Where groups are too many to tell apart, it draws none. */
static bool draw_group_edges(FILE *to, const struct map *map)
{
    size_t count = map->pairs->node_count, edges = 0;
    size_t most = is_by_switch(map) ? MAX_SWITCHES_DIVIDED : MAX_LABELS;
    for (size_t place = 1; place < count; place++)
        edges += group_order(&map->entries[place - 1], &map->entries[place]) != 0;
    for (size_t place = 1; edges < most && place < count; place++) {
        double at = MARGIN + (double)place / (double)map->block * map->unit - 0.5;
        if (group_order(&map->entries[place - 1], &map->entries[place]))
            fprintf(to, "<path class=\"edge\" d=\"M%.1f %gv%gM%g %.1fh%g\"/>\n", at, MARGIN, SIDE,
                    MARGIN, at, SIDE);
    }
    return edges && edges < most;
}

static void write_limits(FILE *to, const struct map *map)
{
    char option[BANDWIDTH_TEXT];
    fputs("<br>", to);
    if (!isnan(map->judged.limit))
        fprintf(to, "The limit is %s. ", units_metric(map->metric, map->judged.limit).text);
    if (map->has_min_bandwidth)
        fprintf(to, "Pairs must %smeet %s. ", isnan(map->judged.limit) ? "" : "also ",
                bandwidth_limit_text(&map->run->min_bandwidth, option));
    if (!has_limit(map))
        fputs("This figure has no limit. ", to);
}

static void write_legend(FILE *to, const struct map *map, bool grouped)
{
    const char *const names[SHADES] = {
        [SHADE_UNTESTED] = "not tested",
        [SHADE_GOOD] = has_limit(map) ? "good" : "near the median, or better",
        [SHADE_FAIR] = has_limit(map) ? "nearer the limit" : "up to twice as bad",
        [SHADE_POOR] = "worse",
        [SHADE_TOLERATED] = "past the limit, but no failure",
        [SHADE_PAST] = "past the limit",
        [SHADE_FAR_PAST] = "over twice as bad as the limit",
        [SHADE_FAILED] = "failed"};
    char class[8];
    for (unsigned i = SHADE_GOOD; i <= SHADES; i++) {
        snprintf(class, sizeof(class), "s%u", i % SHADES);
        if (map->used >> i % SHADES & 1)
            html_key(to, class, names[i % SHADES]);
    }
    write_limits(to, map);
    fputs("Rows send, columns receive.", to);
    if (is_by_switch(map))
        write_switches(to, map);
    if (grouped)
        fprintf(to, " Dashed lines divide the %s.", is_by_switch(map) ? "switches" : "groups");
    if (map->block > 1)
        fprintf(to, " A cell shows the worst pair of %zu by %zu nodes.", map->block, map->block);
}

/* How much of the margin above the map short names leave empty. */
static double unused_margin(const struct pairs *pairs)
{
    size_t longest = 0;
    for (size_t i = 0; i < pairs->node_count; i++)
        longest = MAX(longest, strlen(pairs->nodes[i].name));
    return fmax(MARGIN - LETTER_WIDTH * (double)(longest + 1), 0);
}

static void draw_map(FILE *to, const struct map *map)
{
    double median = map->pairs->subnet_median[map->subnet][map->metric],
           top = unused_margin(map->pairs);
    const char *subnet = map->pairs->subnets[map->subnet];
    fprintf(to, "<figure><h3>Node by node: %s%s", metric_name(map->metric),
            subnet[0] ? " on " : "");
    html_text(to, subnet, HTML_NAME_BYTES);
    if (!isnan(median))
        fprintf(to, " (median %s)", units_metric(map->metric, median).text);
    fprintf(to,
            "</h3><svg viewBox=\"0 %g %g %g\" role=\"img\" aria-label=\"Heat map\">"
            "<rect class=\"s0\" x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\"/>\n",
            top, MARGIN + SIDE + 6, MARGIN + SIDE + 6 - top, MARGIN, MARGIN, SIDE - 1, SIDE - 1);
    for (unsigned shade = SHADE_GOOD; map->cells > MAX_CELLS_WITH_TOOLTIPS && shade < SHADES;
         shade++)
        draw_shade(to, map, shade);
    for (size_t i = 0; map->cells <= MAX_CELLS_WITH_TOOLTIPS && i < map->cells * map->cells; i++)
        if (map->worst[i / map->cells][i % map->cells])
            draw_pair(to, map, i / map->cells, i % map->cells);
    if (map->cells > MAX_CELLS_WITH_TOOLTIPS)
        draw_rings(to, map);
    bool grouped = draw_group_edges(to, map), labelled[MAX_CELLS] = {false};
    draw_labels(to, map, true, labelled); /* suspects get their place first */
    draw_labels(to, map, false, labelled);
    fputs("</svg><figcaption>", to);
    write_legend(to, map, grouped);
    fputs("</figcaption></figure>\n", to);
}

static void draw_subnet(FILE *to, const struct run *run, size_t subnet, struct axis_entry *entries,
                        uint32_t *places)
{
    const struct pairs *pairs = run->lead->pairs;
    size_t block = howmany(pairs->node_count, MAX_CELLS), cells = howmany(pairs->node_count, block);
    bool has_min_bandwidth =
        bandwidth_limit_is_given(&run->min_bandwidth) && run->loads.use == PORTS_ONE_PEER;
    arrange(run, subnet, entries, places);
    for (enum metric metric = 0; metric < METRICS; metric++) {
        struct map map = {.run = run,
                          .pairs = pairs,
                          .entries = entries,
                          .places = places,
                          .metric = metric,
                          .subnet = subnet,
                          .cells = cells,
                          .block = block,
                          .unit = SIDE / (double)cells,
                          .judged = pairs->limits[subnet][metric],
                          .has_min_bandwidth = has_min_bandwidth && metric == METRIC_BANDWIDTH};
        if (fill(&map))
            draw_map(to, &map);
    }
}

void page_heat_maps(FILE *to, const struct run *run)
{
    const struct pairs *pairs = run->lead->pairs;
    if (!pairs->matrix.count)
        return;
    struct axis_entry *entries = calloc(pairs->node_count, sizeof(*entries));
    uint32_t *places = calloc(pairs->node_count, sizeof(*places));
    fputs("<div class=\"maps\">", to);
    for (size_t subnet = 0;
         entries && places && subnet < MIN(pairs->subnet_count, MAX_SUBNETS_DRAWN); subnet++)
        draw_subnet(to, run, subnet, entries, places);
    fputs("</div>\n", to);
    free(entries);
    free(places);
    if (pairs->subnet_count > MAX_SUBNETS_DRAWN)
        fprintf(to, "<p class=\"aside\">%zu more subnets are not drawn.</p>\n",
                pairs->subnet_count - MAX_SUBNETS_DRAWN);
}
