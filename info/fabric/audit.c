#include "info/fabric/audit.h"

#include <stdarg.h>
#include <stdlib.h>

bool audit_begin(struct audit *audit)
{
    audit->port_marks = calloc(audit->inventory->graph.port_count + 1, sizeof(struct mark));
    audit->node_marks = calloc(audit->inventory->graph.node_count + 1, sizeof(struct mark));
    return audit->port_marks && audit->node_marks;
}

void audit_conclude(struct audit *audit, struct verdict *verdict)
{
    audit->failures = audit->findings.count;
    for (size_t i = 0; i < audit->notes.count; i++)
        findings_add(&audit->findings, &audit->notes.of[i], "%s", audit->notes.of[i].detail);
    audit->findings.omitted += audit->notes.omitted;
    findings_free(&audit->notes);
    findings_judge(&audit->findings, verdict);
}

void audit_free(struct audit *audit)
{
    findings_free(&audit->findings);
    findings_free(&audit->notes);
    free(audit->port_marks);
    free(audit->node_marks);
}

size_t audit_number(const struct audit *audit, struct mark mark)
{
    return mark.place + (mark.fails ? 0 : audit->failures);
}

struct mark audit_add(struct audit *audit, const struct finding *finding, const char *format, ...)
{
    struct findings *list = finding->fails ? &audit->findings : &audit->notes;
    char detail[VERDICT_REASON_TEXT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);
    findings_add(list, finding, "%s", detail);
    return (struct mark){(uint32_t)(list->count + list->omitted), finding->fails};
}

uint32_t audit_port_before(const struct audit *audit, uint32_t port)
{
    const struct topology *graph = &audit->inventory->graph;
    const struct inventory *baseline = audit->baseline;
    uint32_t node =
        baseline ? inventory_find(baseline, topology_node_of(graph, port)->guid) : TOPOLOGY_NONE;

    return node == TOPOLOGY_NONE
               ? node
               : topology_port_at(&baseline->graph, node, graph->ports[port].number);
}

const char *port_text(const struct topology *graph, uint32_t port, char text[PORT_TEXT])
{
    snprintf(text, PORT_TEXT, "%s port %u", topology_node_of(graph, port)->name,
             graph->ports[port].number);
    return text;
}

static struct link_end end_at(const struct topology *graph, uint32_t port)
{
    if (port == TOPOLOGY_NONE)
        return (struct link_end){0};
    return (struct link_end){topology_node_of(graph, port)->name, graph->ports[port].number};
}

struct mark audit_link(struct audit *audit, const struct inventory *inventory, uint32_t port,
                       enum fault fault, bool fails, const char *format, ...)
{
    const struct topology *graph = &inventory->graph;
    uint32_t peer = topology_peer(graph, port);
    struct finding finding = {.kind = FINDING_LINK,
                              .fault = fault,
                              .fails = fails,
                              .ends = {end_at(graph, port), end_at(graph, peer)}};
    char detail[VERDICT_REASON_TEXT], near[PORT_TEXT], far[PORT_TEXT];
    bool is_alone = peer == TOPOLOGY_NONE;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);
    struct mark mark =
        audit_add(audit, &finding, "%s%s%s: %s", port_text(graph, port, near),
                  is_alone ? "" : " to ", is_alone ? "" : port_text(graph, peer, far), detail);
    if (inventory == audit->inventory)
        audit_mark_port(audit, port, mark);
    return mark;
}

static void set_mark(struct mark *on, struct mark mark)
{
    if (!on->place || (mark.fails && !on->fails))
        *on = mark;
}

void audit_mark_port(struct audit *audit, uint32_t port, struct mark mark)
{
    uint32_t peer = topology_peer(&audit->inventory->graph, port);

    set_mark(&audit->port_marks[port], mark);
    if (peer != TOPOLOGY_NONE)
        set_mark(&audit->port_marks[peer], mark);
}

void audit_mark_node(struct audit *audit, uint32_t node, struct mark mark)
{
    set_mark(&audit->node_marks[node], mark);
}
