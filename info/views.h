/* The things that rds-info can show. A new one needs an id in view/settings.h, a row in options.c
 * and an entry in views. */
#pragma once

#include "info/view/report.h"

struct view {
    const char *subject; /* what help and error messages call it */
    view_printer *show;
    bool needs_snapshot;
};

extern const struct view views[VIEWS];

/* Shows the views that the options ask for, and returns the exit status. */
int views_show(const struct info_options *options);
