/* The screen of --watch on a terminal. It changes no terminal mode, so there is none to restore.
 *
 * Links in trouble come first, and there are more columns from a width of 120. */
#pragma once

#include "info/links/rates.h"
#include "info/view/settings.h"
#include "info/watch/changes.h"

#define SCREEN_EVENTS_KEPT 64

/* All zeros is an empty screen. */
struct screen {
    char events[SCREEN_EVENTS_KEPT][CHANGE_TEXT + 16];
    size_t event_count;
};

void screen_add_event(struct screen *screen, uint64_t time_ns, const char *text);
void screen_draw(const struct screen *screen, const struct info_options *options,
                 const struct rates *rates, const struct ports *ports);
