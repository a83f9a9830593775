/* Message and byte rates, from one snapshot to the next. */
#pragma once

#include <urds_inspect.h>

#include "common/metrics/flow.h"
#include "common/output/jsonl.h"

struct rate_meter {
    uint64_t counts[FLOWS];
    double per_second[FLOWS]; /* NAN until there have been two snapshots */
};

struct link_meter {
    const struct urds_link_view *link;
    struct rate_meter meter;
};

/* Set it to zeros before the first update. */
struct rates {
    struct urds_snapshot *snapshot;
    int64_t taken_ns;
    struct rate_meter total;
    struct link_meter *links; /* those in trouble first, then the busiest */
    size_t count, up;
};

/* Takes over the snapshot, even if it fails. Returns 0 or -ENOMEM. */
int rates_update(struct rates *rates, struct urds_snapshot *snapshot, int64_t now_ns);
void rates_free(struct rates *rates);

/* Whether the link is down, congested, or owned by a stopped process. */
bool link_is_in_trouble(const struct urds_link_view *link);
void meter_add_to_row(struct json_object *row, const struct rate_meter *meter);
struct json_object *link_rate_row(const struct link_meter *item);

#define METER_TEXT 128
/* "tx 1200 msg/s 1.23 MB/s, rx ...". Returns text. */
const char *meter_text(const struct rate_meter *meter, char text[METER_TEXT]);
