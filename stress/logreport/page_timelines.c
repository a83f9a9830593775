/* Rate and round trip over time. */
#include <math.h>
#include <sys/param.h>

#include "common/output/html.h"
#include "stress/logreport/axes.h"
#include "stress/logreport/page.h"
#include "stress/logreport/ranking.h"

#define COLUMNS 432 /* two units of the plot each */
#define MAX_NAMED 4U
#define MAX_OUTAGES_LISTED 15U

static const char *const outage_classes[OUTAGE_KINDS] = {"reset", "stall", "break"};
static const char *const outage_names[OUTAGE_KINDS] = {"reset on request", "no answer",
                                                       "link failure"};

/* A figure across the plot, from one record or many. NAN where there is none. */
struct trace {
    double least[COLUMNS], most[COLUMNS], mean[COLUMNS], count[COLUMNS];
};

static double length_of(const struct run *run)
{
    return fmax(run->end_s - run->start_s, 1e-3);
}

static int column_of(const struct run *run, double time_s)
{
    return (int)fmin(fmax((time_s - run->start_s) / length_of(run) * COLUMNS, 0), COLUMNS - 1);
}

static void add_point(struct trace *trace, const struct run *run, const struct point *point,
                      enum figure figure)
{
    double value = point->of[figure];
    int first = column_of(run, point->start_s), end = column_of(run, point->end_s);
    for (int i = first; !isnan(value) && i < MAX(end, first + 1); i++) {
        trace->least[i] = fmin(trace->least[i], value);
        trace->most[i] = fmax(trace->most[i], value);
        trace->count[i]++;
        trace->mean[i] = trace->count[i] == 1
                             ? value
                             : trace->mean[i] + (value - trace->mean[i]) / trace->count[i];
    }
}

/* Of one record, or with NULL of all. Returns whether it has any value. */
static bool make_trace(struct trace *trace, const struct run *run, const struct record *only,
                       enum figure figure)
{
    for (int i = 0; i < COLUMNS; i++) {
        trace->least[i] = trace->most[i] = trace->mean[i] = NAN;
        trace->count[i] = 0;
    }
    for (const struct record *record = run->records; record < run->records + run->count; record++)
        for (size_t i = 0; (!only || record == only) && i < record->point_count; i++)
            add_point(trace, run, &record->points[i], figure);
    for (int i = 0; i < COLUMNS; i++)
        if (trace->count[i] > 0)
            return true;
    return false;
}

static int left_of(int column)
{
    return PLOT_LEFT + column * (PLOT_RIGHT - PLOT_LEFT) / COLUMNS;
}

static void draw_line(FILE *to, const double values[COLUMNS], const struct axis *y,
                      const char *class, unsigned colour)
{
    fprintf(to, "<path class=\"%s c%u\" d=\"", class, colour);
    for (int i = 0; i < COLUMNS; i++) {
        if (isnan(values[i]))
            continue;
        if (i == 0 || isnan(values[i - 1]))
            fprintf(to, "M%d %.1f", left_of(i), axis_place(y, values[i]));
        else if (values[i] != values[i - 1])
            fprintf(to, "V%.1f", axis_place(y, values[i]));
        if (i == COLUMNS - 1 || values[i + 1] != values[i])
            fprintf(to, "H%d", left_of(i + 1));
    }
    fputs("\"/>\n", to);
}

static void draw_range(FILE *to, const struct trace *trace, const struct axis *y, unsigned colour)
{
    fprintf(to, "<path class=\"range c%u\" d=\"", colour);
    for (int i = 0; i < COLUMNS; i++)
        if (trace->most[i] > trace->least[i])
            fprintf(to, "M%d %.1fV%.1f", left_of(i) + 1, axis_place(y, trace->least[i]),
                    axis_place(y, trace->most[i]));
    fputs("\"/>\n", to);
}

/* Resets are ticks along the top, since a soak may have thousands. Returns the kinds drawn. */
static unsigned draw_outages(FILE *to, const struct run *run)
{
    int begun[OUTAGE_KINDS][COLUMNS + 1] = {{0}};
    unsigned kinds = 0;
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        for (size_t i = 0; i < record->outage_count; i++) {
            const struct outage *outage = &record->outages[i];
            begun[outage->kind][column_of(run, outage->start_s)]++;
            begun[outage->kind][column_of(run, outage->start_s + outage->length_s) + 1]--;
            kinds |= 1U << outage->kind;
        }
    }
    for (enum outage_kind kind = 0; kind < OUTAGE_KINDS; kind++) {
        if (!(kinds & 1U << kind))
            continue;
        fprintf(to, "<path class=\"%s\" d=\"", outage_classes[kind]);
        for (int i = 0, open = 0; i <= COLUMNS; open += begun[kind][i++]) {
            if (!open && begun[kind][i] > 0)
                fprintf(to, "M%d %dV%d", left_of(i),
                        kind == OUTAGE_RESET ? PLOT_TOP - 2 : PLOT_BOTTOM, PLOT_TOP - 10);
            else if (open && open + begun[kind][i] == 0)
                fprintf(to, "H%dV%dZ", left_of(i),
                        kind == OUTAGE_RESET ? PLOT_TOP - 2 : PLOT_BOTTOM);
        }
        fputs("\"/>\n", to);
    }
    return kinds;
}

static void draw_traces(FILE *to, const struct run *run, enum figure figure, const struct axis *y)
{
    struct trace trace;
    bool named = run->count <= MAX_NAMED;
    for (unsigned i = 0; i < (named ? run->count : 1); i++) {
        const struct record *only = named ? &run->records[i] : NULL;
        if (figure == FIGURE_RTT && make_trace(&trace, run, only, FIGURE_TAIL))
            draw_line(to, trace.most, y, "tail", i);
        if (!make_trace(&trace, run, only, figure))
            continue;
        draw_range(to, &trace, y, i);
        draw_line(to, trace.mean, y, "line", i);
    }
}

static void write_legend(FILE *to, const struct run *run, enum figure figure, unsigned kinds)
{
    char class[16];
    for (unsigned i = 0; run->count <= MAX_NAMED && i < run->count; i++) {
        snprintf(class, sizeof(class), "c%u", i);
        if (run->records[i].point_count)
            html_key(to, class, record_name(&run->records[i]));
    }
    if (run->count > MAX_NAMED)
        html_key(to, "c0", "the mean of all logs, and their range");
    for (enum outage_kind kind = 0; kind < OUTAGE_KINDS; kind++)
        if (kinds & 1U << kind)
            html_key(to, outage_classes[kind], outage_names[kind]);
    if (figure == FIGURE_RTT)
        fputs(run->lead->has_medians      ? "Thick: the median. Thin: the worst 99th percentile. "
              : record_is_ping(run->lead) ? "Thick: the mean. Thin: the slowest reply. "
                                          : "The mean. ",
              to);
    fputs("Time since ", to);
    html_text(to, units_moment(run->start_s).text, HTML_NAME_BYTES);
    fputc('.', to);
}

static bool widen(const struct run *run, enum figure figure, double *least, double *most)
{
    struct trace trace;
    bool any = make_trace(&trace, run, NULL, figure);
    for (int i = 0; i < COLUMNS; i++) {
        *least = fmin(*least, trace.least[i]);
        *most = fmax(*most, trace.most[i]);
    }
    return any;
}

static void plot_figure(FILE *to, const struct run *run, enum figure figure, const char *title)
{
    double least = NAN, most = NAN;
    if (!widen(run, figure, &least, &most))
        return;
    if (figure == FIGURE_RTT)
        widen(run, FIGURE_TAIL, &least, &most);
    struct axis x = axis_for(SCALE_ELAPSED, false, 0, length_of(run), units_seconds);
    struct axis y = figure == FIGURE_RTT
                        ? axis_for(SCALE_LOG, true, least, most, units_us)
                        : axis_for(SCALE_LINEAR, true, 0, fmax(most, 1), units_rate);
    plot_open(to, title, &x, &y);
    unsigned kinds = draw_outages(to, run);
    draw_traces(to, run, figure, &y);
    plot_legend(to);
    write_legend(to, run, figure, kinds);
    plot_close(to);
}

void page_timelines(FILE *to, const struct run *run)
{
    plot_figure(to, run, FIGURE_RATE, "Requests a second");
    plot_figure(to, run, FIGURE_RTT, "Round trip over time");
}

void page_outages(FILE *to, const struct run *run)
{
    struct ranking longest = {.room = MAX_OUTAGES_LISTED};
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        for (size_t i = 0; i < record->outage_count; i++) {
            const struct outage *outage = &record->outages[i];
            if (outage->kind != OUTAGE_RESET)
                ranking_add(&longest, (struct ranked){outage->length_s, outage, record});
        }
    }
    if (!longest.count)
        return;
    fputs("<h3>Outages, longest first</h3><table><tr><th>From<th class=\"n\">Length<th>Seen by"
          "<th>What\n",
          to);
    for (size_t i = 0; i < longest.count; i++) {
        const struct outage *outage = longest.of[i].item;
        fputs("<tr>", to);
        html_element(to, "td", units_moment(outage->start_s).text);
        html_element(to, "td class=\"n\"", units_seconds(outage->length_s).text);
        html_element(to, "td", record_name(longest.of[i].owner));
        html_element(to, "td", outage->text);
    }
    fputs("</table>\n", to);
    if (longest.left_out)
        fprintf(to, "<p class=\"aside\">The logs have %zu more.</p>\n", longest.left_out);
}
