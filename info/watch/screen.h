/* The screen of --watch on a terminal. It changes no terminal mode, so there is none to restore. */
#pragma once

#include "info/links/rates.h"
#include "info/options.h"
#include "info/watch/changes.h"

#define SCREEN_NEWS_KEPT 64

/* Begin with zeros. */
struct screen {
    char news[SCREEN_NEWS_KEPT][NEWS_TEXT + 16];
    size_t news_count;
};

void screen_add_news(struct screen *screen, uint64_t time_ns, const char *text);
void screen_draw(const struct screen *screen, const struct info_options *options,
                 const struct rates *rates, const struct ports *ports);
