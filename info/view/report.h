/* What every view is given. */
#pragma once

#include <urds_inspect.h>

#include "common/output/jsonl.h"
#include "info/view/settings.h"

/* What a view reads, and where its JSON goes. */
struct info_report {
    const struct info_options *options;
    const struct urds_snapshot *snapshot;
    struct jsonl json;
};

/* Prints one view as text, or as JSON if that was asked for. Returns 0 or -errno. */
typedef int view_printer(struct info_report *report, enum view_id id);

/* Prints on stderr each warning of a snapshot that the one before it lacked. That may be NULL. */
void report_new_warnings(const struct urds_snapshot *before, const struct urds_snapshot *now);
