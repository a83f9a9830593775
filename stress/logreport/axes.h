/* The frame of a plot. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "stress/logreport/units.h"

#define PLOT_LEFT 72
#define PLOT_RIGHT 936
#define PLOT_TOP 16
#define PLOT_BOTTOM 196

enum scale {
    SCALE_LINEAR, /* from 0 */
    SCALE_ELAPSED,
    SCALE_LOG,
};

struct axis {
    enum scale scale;
    bool vertical;
    double least, most, step;
    struct short_text (*units)(double);
};

/* Returns an axis that covers least to most, which must be finite and not negative. */
struct axis axis_for(enum scale scale, bool vertical, double least, double most,
                     struct short_text (*units)(double));
/* Returns the coordinate of a value, kept within the frame. */
double axis_place(const struct axis *axis, double value);
/* Opens the figure and its svg, and draws the grid. y may be NULL. */
void plot_open(FILE *to, const char *title, const struct axis *x, const struct axis *y);
/* Closes the svg and opens the legend. */
void plot_legend(FILE *to);
void plot_close(FILE *to);
