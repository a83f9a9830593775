/* Healthy links are faint, so that thousands of them stay a background for the marked ones. In a
 * crowded tier the switches stand on end, and so keep their names. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/output/html.h"
#include "info/fabric/page.h"
#include "info/fabric/tiers.h"

/* All in pixels. */
#define LEAST_WIDTH 1100.0
#define LEAST_PITCH 13.0
#define MARGIN 38.0
#define TIER_GAP 130.0
#define BOX_THICKNESS 20.0
#define LETTER_WIDTH 6.4
#define HOST_PITCH 11.0
#define HOST_SIZE 9.0
#define BADGE_RADIUS 9.0
#define LOOSE_END 28.0

#define MOST_LETTERS 24U
#define MOST_BADGES 60U /* more would hide the drawing */

struct point {
    double x, y;
};

struct drawing {
    FILE *to;
    const struct audit *audit;
    const struct topology *graph;
    struct tiers tiers;
    double width, height, box_length, tier_pitch;
    bool upright;
    struct point *hosts; /* by port: the middle of its square, if it is a host's */
    struct badge {
        struct mark mark;
        struct point at;
    } badges[MOST_BADGES + 1]; /* by the number of the finding */
};

static const char style[] =
    "text{font:10.5px system-ui,sans-serif;fill:#1c2430;text-anchor:middle}"
    "rect{fill:#dcebf5;stroke:#6f9fcb;stroke-width:.7}rect.host{fill:#a9cbe6;stroke:none}"
    "rect.bad{fill:#f7b9b9;stroke:#b3202c;stroke-width:1.5}"
    "rect.note{fill:#fcd98a;stroke:#b97a00;stroke-width:1.5}"
    "rect.host.bad,circle.bad{fill:#b3202c}rect.host.note,circle.note{fill:#b97a00}"
    "path{fill:none;stroke:#7f93ab}path.bad{stroke:#b3202c;stroke-width:2.5}"
    "path.note{stroke:#d99100;stroke-width:2}circle{stroke:#fff}"
    "text.badge{fill:#fff;font-weight:700}";

static bool is_switch(const struct drawing *drawing, uint32_t node)
{
    return drawing->graph->nodes[node].kind == TOPOLOGY_SWITCH;
}

static double pitch_of(const struct drawing *drawing, uint32_t tier)
{
    return (drawing->width - 2 * MARGIN) / MAX(drawing->tiers.sizes[tier], 1);
}

static double box_height(const struct drawing *drawing)
{
    return drawing->upright ? drawing->box_length : BOX_THICKNESS;
}

static struct point middle_of(const struct drawing *drawing, uint32_t node)
{
    struct tier_place place = drawing->tiers.of[node];

    return (struct point){MARGIN + (place.column + 0.5) * pitch_of(drawing, place.tier),
                          MARGIN + box_height(drawing) / 2 +
                              (drawing->tiers.count - 1 - place.tier) * drawing->tier_pitch};
}

static void measure(struct drawing *drawing)
{
    uint32_t widest = 1;
    size_t letters = 4;

    for (uint32_t tier = 0; tier < drawing->tiers.count; tier++)
        widest = MAX(widest, drawing->tiers.sizes[tier]);
    for (uint32_t node = 0; node < drawing->graph->node_count; node++)
        if (is_switch(drawing, node))
            letters = MAX(letters, strnlen(drawing->graph->nodes[node].name, MOST_LETTERS));
    drawing->width = MAX(LEAST_WIDTH, widest * LEAST_PITCH + 2 * MARGIN);
    drawing->box_length = (double)letters * LETTER_WIDTH + 12;
    drawing->upright = (drawing->box_length + 4) * widest > drawing->width - 2 * MARGIN;
    drawing->tier_pitch = box_height(drawing) + TIER_GAP;
    drawing->height =
        2 * MARGIN + box_height(drawing) + (MAX(drawing->tiers.count, 1) - 1) * drawing->tier_pitch;
}

/* The squares of a switch's hosts fill rows below it, in the order of its ports. */
static void place_hosts(struct drawing *drawing, uint32_t index)
{
    const struct topology_node *node = &drawing->graph->nodes[index];
    const uint32_t *ports = drawing->graph->ports_by_node + node->first_port;
    struct point above = middle_of(drawing, index);
    uint32_t count = 0, placed = 0;

    for (uint32_t i = 0; i < node->port_count; i++)
        count += inventory_leads_to_host(drawing->audit->inventory, ports[i]);
    uint32_t fit = (uint32_t)fmin((pitch_of(drawing, 0) - 2) / HOST_PITCH, 8);
    uint32_t across = MAX(MIN(count, fit), 1);
    for (uint32_t i = 0; i < node->port_count; i++) {
        if (!inventory_leads_to_host(drawing->audit->inventory, ports[i]))
            continue;
        uint32_t row = placed / across, column = placed++ % across;
        struct point at = {above.x + (column - (across - 1) / 2.0) * HOST_PITCH,
                           above.y + box_height(drawing) / 2 + (row + 1) * HOST_PITCH};
        drawing->hosts[topology_peer(drawing->graph, ports[i])] = at;
        drawing->height = MAX(drawing->height, at.y + 2 * MARGIN);
    }
}

/* With no switch, two hosts are cabled to each other. */
static void place_all_hosts(struct drawing *drawing)
{
    for (uint32_t node = 0; node < drawing->graph->node_count; node++)
        if (is_switch(drawing, node))
            place_hosts(drawing, node);
    for (uint32_t port = 0; !drawing->tiers.count && port < drawing->graph->port_count; port++)
        drawing->hosts[port] = (struct point){MARGIN + port * HOST_PITCH, MARGIN};
}

static const char *class_of(struct mark mark)
{
    if (!mark.place)
        return "";
    return mark.fails ? "bad" : "note";
}

/* Writes the link as part of a path, and returns the point at that share of its length. A link
 * within a tier is an arc, and gives its middle. */
static struct point trace_link(const struct drawing *drawing, uint32_t link, double share)
{
    const uint32_t *ends = drawing->graph->links[link].ports;
    struct point a = middle_of(drawing, drawing->graph->ports[ends[0]].node),
                 b = middle_of(drawing, drawing->graph->ports[ends[1]].node);
    double edge = box_height(drawing) / 2, between = (a.x + b.x) / 2;

    if (a.y == b.y) {
        double top = a.y - edge;
        fprintf(drawing->to, "M%.0f %.0fQ%.0f %.0f %.0f %.0f", a.x, top, between, top - MARGIN, b.x,
                top);
        return (struct point){between, top - MARGIN / 2};
    }
    edge = copysign(edge, b.y - a.y);
    a.y += edge;
    b.y -= edge;
    fprintf(drawing->to, "M%.0f %.0fL%.0f %.0f", a.x, a.y, b.x, b.y);
    return (struct point){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share};
}

/* A finding gets one badge, on the first of its parts. */
static void place_badge(struct drawing *drawing, struct mark mark, struct point at)
{
    size_t number = audit_number(drawing->audit, mark);

    if (mark.place && number <= MOST_BADGES && !drawing->badges[number].mark.place)
        drawing->badges[number] = (struct badge){mark, at};
}

/* They come last, and the first on top, so that nothing of less weight hides one. */
static void draw_badges(const struct drawing *drawing)
{
    for (size_t number = MOST_BADGES; number; number--) {
        const struct badge *badge = &drawing->badges[number];
        if (badge->mark.place)
            fprintf(drawing->to,
                    "<a href=\"#f%zu\"><circle class=\"%s\" cx=\"%.0f\" cy=\"%.0f\" r=\"%.0f\"/>"
                    "<text class=\"badge\" x=\"%.0f\" y=\"%.0f\">%zu</text></a>\n",
                    number, class_of(badge->mark), badge->at.x, badge->at.y, BADGE_RADIUS,
                    badge->at.x, badge->at.y + 4, number);
    }
}

static void write_title(const struct drawing *drawing, const char *name, struct mark mark)
{
    const struct findings *findings = &drawing->audit->findings;
    size_t number = audit_number(drawing->audit, mark);

    fputs("<title>", drawing->to);
    html_text(drawing->to, name, HTML_TEXT_BYTES);
    if (mark.place && number <= findings->count) {
        fprintf(drawing->to, "%s%zu: ", name[0] ? "\n" : "", number);
        html_text(drawing->to, findings->of[number - 1].detail, HTML_TEXT_BYTES);
    }
    fputs("</title>", drawing->to);
}

static void draw_links(struct drawing *drawing)
{
    const struct topology *graph = drawing->graph;
    unsigned marked = 0;

    fprintf(drawing->to, "<path stroke-width=\"%.2f\" d=\"",
            fmax(0.12, fmin(1, 7 / sqrt(graph->link_count + 1.0))));
    for (uint32_t link = 0; link < graph->link_count; link++)
        if (topology_joins_switches(graph, link))
            trace_link(drawing, link, 0);
    fputs("\"/>\n", drawing->to);
    for (uint32_t link = 0; link < graph->link_count; link++) {
        struct mark mark = drawing->audit->port_marks[graph->links[link].ports[0]];
        if (!mark.place || !topology_joins_switches(graph, link))
            continue;
        fprintf(drawing->to, "<path class=\"%s\" d=\"", class_of(mark));
        /* Links that cross do so at their middles, so the badges take turns along them. */
        struct point at = trace_link(drawing, link, 0.26 + 0.16 * (marked++ % 4));
        fputs("\">", drawing->to);
        write_title(drawing, "", mark);
        fputs("</path>\n", drawing->to);
        place_badge(drawing, mark, at);
    }
}

/* A marked port with no link is a loose end above its switch, which is not itself at fault. */
static void draw_loose_end(struct drawing *drawing, uint32_t port)
{
    const struct topology_port *loose = &drawing->graph->ports[port];
    struct mark mark = drawing->audit->port_marks[port];

    if (!mark.place || loose->link != TOPOLOGY_NONE || !is_switch(drawing, loose->node))
        return;
    struct point at = middle_of(drawing, loose->node);
    at.y -= box_height(drawing) / 2;
    fprintf(drawing->to, "<path class=\"%s\" stroke-dasharray=\"4 2\" d=\"M%.0f %.0fv%.0f\">",
            class_of(mark), at.x, at.y, -LOOSE_END);
    write_title(drawing, "", mark);
    fputs("</path>\n", drawing->to);
    place_badge(drawing, mark, (struct point){at.x, at.y - LOOSE_END});
}

/* A long name loses its middle, since names tend to differ at one end or the other. */
static void write_label(FILE *to, const char *name)
{
    size_t length = strlen(name);
    const char *tail = name + length - MIN(length, MOST_LETTERS / 2);

    if (length <= MOST_LETTERS) {
        html_text(to, name, MOST_LETTERS);
        return;
    }
    while ((*tail & 0xc0) == 0x80)
        tail++;
    html_text(to, name, MOST_LETTERS / 2 - 1);
    html_text(to, tail, MOST_LETTERS);
}

static void draw_switch(const struct drawing *drawing, uint32_t node)
{
    struct mark mark = drawing->audit->node_marks[node];
    struct point at = middle_of(drawing, node);
    double thickness =
        drawing->upright ? fmin(BOX_THICKNESS, pitch_of(drawing, drawing->tiers.of[node].tier) - 1)
                         : BOX_THICKNESS;

    fprintf(drawing->to, "<g class=\"tier%u\" transform=\"translate(%.1f %.1f)%s\">",
            drawing->tiers.of[node].tier, at.x, at.y, drawing->upright ? " rotate(-90)" : "");
    write_title(drawing, drawing->graph->nodes[node].name, mark);
    fprintf(drawing->to,
            "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"2\"/>"
            "<text y=\"3.5\">",
            class_of(mark), -drawing->box_length / 2, -thickness / 2, drawing->box_length,
            thickness);
    write_label(drawing->to, drawing->graph->nodes[node].name);
    fputs("</text></g>\n", drawing->to);
}

static struct mark host_mark(const struct drawing *drawing, uint32_t port)
{
    struct mark own = drawing->audit->node_marks[drawing->graph->ports[port].node];

    return own.fails || !drawing->audit->port_marks[port].place ? own
                                                                : drawing->audit->port_marks[port];
}

static void draw_host(const struct drawing *drawing, uint32_t port)
{
    struct point at = drawing->hosts[port];
    char text[PORT_TEXT];

    fprintf(drawing->to,
            "<rect class=\"host %s\" x=\"%.1f\" y=\"%.1f\" width=\"%.0f\" height=\"%.0f\">",
            class_of(host_mark(drawing, port)), at.x - HOST_SIZE / 2, at.y - HOST_SIZE / 2,
            HOST_SIZE, HOST_SIZE);
    write_title(drawing, port_text(drawing->graph, port, text), host_mark(drawing, port));
    fputs("</rect>\n", drawing->to);
}

static void draw_parts(struct drawing *drawing)
{
    const struct topology *graph = drawing->graph;

    draw_links(drawing);
    for (uint32_t port = 0; port < graph->port_count; port++)
        draw_loose_end(drawing, port);
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (is_switch(drawing, node))
            draw_switch(drawing, node);
    for (uint32_t port = 0; port < graph->port_count; port++)
        if (drawing->hosts[port].y > 0)
            draw_host(drawing, port);
    for (uint32_t node = 0; node < graph->node_count; node++) {
        if (!is_switch(drawing, node))
            continue;
        struct point at = middle_of(drawing, node);
        at.y -= box_height(drawing) / 2 + BADGE_RADIUS;
        place_badge(drawing, drawing->audit->node_marks[node], at);
    }
    for (uint32_t port = 0; port < graph->port_count; port++)
        if (drawing->hosts[port].y > 0)
            place_badge(drawing, host_mark(drawing, port),
                        (struct point){drawing->hosts[port].x, drawing->height - MARGIN});
}

bool fabric_draw(FILE *to, const struct audit *audit)
{
    struct drawing drawing = {.to = to, .audit = audit, .graph = &audit->inventory->graph};

    drawing.hosts = calloc(drawing.graph->port_count + 1, sizeof(*drawing.hosts));
    bool has_room = tiers_find(&drawing.tiers, audit->inventory) && drawing.hosts;
    if (has_room) {
        measure(&drawing);
        place_all_hosts(&drawing);
        fprintf(to,
                "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %.0f %.0f\" "
                "style=\"min-width:%.0fpx;max-width:%.0fpx\"><style>%s</style>\n",
                drawing.width, drawing.height, drawing.width * 0.8, drawing.width * 1.2, style);
        draw_parts(&drawing);
        draw_badges(&drawing);
        fputs("</svg>\n", to);
    }
    tiers_free(&drawing.tiers);
    free(drawing.hosts);
    return has_room;
}
