/* The things that rds-info can show. A new one needs an id, an option and an entry in views. */
#pragma once

#include <urds_inspect.h>

#include "common/output/jsonl.h"
#include "info/options.h"

/* What a view reads, and where its JSON goes. */
struct report {
    const struct info_options *options;
    const struct urds_snapshot *snapshot;
    struct jsonl json;
};

struct view {
    const char *subject; /* for help and errors */
    /* Prints text, or JSON if that was asked for. Returns 0 or -errno. */
    int (*show)(struct report *report, enum view_id id);
    bool needs_snapshot;
};

extern const struct view views[VIEWS];

int show_stock_table(struct report *report, enum view_id id);
int show_paths(struct report *report, enum view_id id);
int show_links(struct report *report, enum view_id id);
int show_devices(struct report *report, enum view_id id);
int show_history(struct report *report, enum view_id id);

/* Prints on stderr the warnings of a snapshot that the one before, which may be NULL, lacked. */
void views_warn(const struct urds_snapshot *before, const struct urds_snapshot *now);
/* Shows the views that the options ask for, and returns the exit status. */
int views_show(const struct info_options *options);
