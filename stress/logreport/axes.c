#include "stress/logreport/axes.h"

#include <math.h>

#define LEAST_LOGGED 1e-3
#define MAX_TICKS 40

static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static double clock_step(double least_s)
{
    static const double steps_s[] = {10,  15,   30,   60,   120,   300,   600,
                                     900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (size_t i = 0; least_s > 5 && i < sizeof(steps_s) / sizeof(steps_s[0]); i++)
        if (least_s <= steps_s[i])
            return steps_s[i];
    return least_s > 5 ? 86400 * round_step(fmax(least_s / 86400, 1)) : round_step(least_s);
}

struct axis axis_for(enum scale scale, bool vertical, double least, double most,
                     struct short_text (*units)(double))
{
    struct axis axis = {scale, vertical, 0, fmax(most, LEAST_LOGGED), 0, units};
    if (scale == SCALE_LOG) {
        axis.least = round_step(fmax(least, LEAST_LOGGED) / 2.5);
        axis.most = round_step(axis.most * 1.05);
    } else if (scale == SCALE_ELAPSED) {
        axis.step = clock_step(axis.most / 8);
    } else {
        axis.step = round_step(axis.most / 5);
        axis.most = axis.step * ceil(axis.most * 1.03 / axis.step);
    }
    return axis;
}

double axis_place(const struct axis *axis, double value)
{
    double share = axis->scale == SCALE_LOG
                       ? log(value / axis->least) / log(axis->most / axis->least)
                       : value / axis->most;
    share = fmin(fmax(share, 0), 1);
    return axis->vertical ? PLOT_BOTTOM - share * (PLOT_BOTTOM - PLOT_TOP)
                          : PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT);
}

static double next_tick(const struct axis *axis, double value)
{
    if (axis->scale != SCALE_LOG)
        return value + axis->step;
    bool crowded = axis->most / axis->least > (axis->vertical ? 500 : 20000);
    return crowded ? pow(10, floor(log10(value * 1.01)) + 1) : round_step(value * 1.5);
}

static void draw_axis(FILE *to, const struct axis *axis)
{
    double value = axis->least;
    for (int i = 0; i < MAX_TICKS && value <= axis->most * 1.0001; i++) {
        double at = axis_place(axis, value);
        if (axis->vertical)
            fprintf(
                to,
                "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text class=\"end\" x=\"%d\" y=\"%.1f\">",
                PLOT_LEFT, at, PLOT_RIGHT, PLOT_LEFT - 8, at + 4);
        else
            fprintf(
                to,
                "<path class=\"grid\" d=\"M%.1f %dV%d\"/><text class=\"mid\" x=\"%.1f\" y=\"%d\">",
                at, PLOT_TOP, PLOT_BOTTOM + 4, at, PLOT_BOTTOM + 18);
        fprintf(to, "%s</text>\n", axis->units(value).text);
        value = next_tick(axis, value);
    }
}

void plot_open(FILE *to, const char *title, const struct axis *x, const struct axis *y)
{
    fprintf(to, "<figure><h3>%s</h3><svg viewBox=\"0 0 970 %d\" role=\"img\" aria-label=\"%s\">\n",
            title, PLOT_BOTTOM + 24, title);
    draw_axis(to, x);
    if (y)
        draw_axis(to, y);
}

void plot_legend(FILE *to)
{
    fputs("</svg><figcaption>", to);
}

void plot_close(FILE *to)
{
    fputs("</figcaption></figure>\n", to);
}
