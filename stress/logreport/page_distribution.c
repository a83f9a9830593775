/* The distribution of round trips. */
#include "common/output/html.h"
#include "stress/logreport/axes.h"
#include "stress/logreport/page.h"
#include <math.h>

#include "common/output/json_read.h"

#define MAX_BUCKETS 512U /* more than any log of ours has */
#define MARKS (sizeof(marks) / sizeof(marks[0]))

static const struct {
    const char *key, *name;
} marks[] = {{"min", "min"}, {"p50", "p50"}, {"p99", "p99"}, {"p999", "p99.9"}, {"max", "max"}};

struct distribution {
    struct bucket {
        double from_us, to_us, percent, height;
    } buckets[MAX_BUCKETS];
    size_t count;
    double marks_us[MARKS];
};

struct extent {
    double least_us, most_us, most_percent;
};

static void read_spread(struct distribution *spread, struct json_object *summary,
                        struct extent *extent)
{
    struct json_object *buckets = value_at(summary, "rtt_histogram");
    double total = 0;
    spread->count = 0;
    for (size_t i = 0; i < value_length(buckets) && spread->count < MAX_BUCKETS; i++) {
        double of[3];
        for (size_t j = 0; j < 3; j++)
            of[j] = value_number(value_item(value_item(buckets, i), j), VALUE_MAX);
        if (!(of[0] <= of[1] && of[2] >= 1))
            continue;
        spread->buckets[spread->count++] = (struct bucket){of[0], of[1], of[2], 0};
        total += of[2];
    }
    for (struct bucket *bucket = spread->buckets;
         bucket && bucket < spread->buckets + spread->count; bucket++) {
        bucket->percent *= 100 / total;
        /* The buckets differ in width on a logarithmic axis, so the height is a density. */
        bucket->height = bucket->percent / fmax(8 * log2(bucket->to_us / bucket->from_us), 0.5);
        extent->least_us = fmin(extent->least_us, bucket->from_us);
        extent->most_us = fmax(extent->most_us, bucket->to_us);
        extent->most_percent = fmax(extent->most_percent, bucket->height);
    }
    for (size_t i = 0; i < MARKS; i++) {
        spread->marks_us[i] = number_at(value_at(summary, "rtt_us"), marks[i].key);
        extent->least_us = fmin(extent->least_us, spread->marks_us[i]);
        extent->most_us = fmax(extent->most_us, spread->marks_us[i]);
    }
}

static struct short_text units_percent(double percent)
{
    struct short_text result;
    snprintf(result.text, sizeof(result.text), "%.3g%%", percent);
    return result;
}

/* However rare, a slow round trip stays visible. */
static void draw_bars(FILE *to, const struct distribution *spread, const struct axis *x,
                      const struct axis *y, const char *class)
{
    for (size_t i = 0; i < spread->count; i++) {
        const struct bucket *bucket = &spread->buckets[i];
        double left = axis_place(x, bucket->from_us);
        double top = fmin(axis_place(y, bucket->height), PLOT_BOTTOM - 1.5);
        fprintf(to,
                "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\">"
                "<title>%s to %s: %s</title></rect>\n",
                class, left, top, fmax(axis_place(x, bucket->to_us) - left - 0.6, 0.6),
                PLOT_BOTTOM - top, units_us(bucket->from_us).text, units_us(bucket->to_us).text,
                units_percent(bucket->percent).text);
    }
}

/* Each label has a height of its own, since percentiles may coincide. */
static void draw_marks(FILE *to, const struct distribution *spread, const struct axis *x)
{
    for (size_t i = 0; i < MARKS; i++) {
        if (isnan(spread->marks_us[i]))
            continue;
        double at = axis_place(x, spread->marks_us[i]);
        size_t top = PLOT_TOP + 16 * i;
        bool leftward = at > PLOT_RIGHT - 80;
        fprintf(to,
                "<path class=\"mark\" d=\"M%.1f %zuV%d\"/><text class=\"note%s\" x=\"%.1f\" "
                "y=\"%zu\">%s %s</text>\n",
                at, top, PLOT_BOTTOM, leftward ? " end" : "", at + (leftward ? -5 : 5), top + 10,
                marks[i].name, units_us(spread->marks_us[i]).text);
    }
}

void page_distribution(FILE *to, const struct run *run, const struct run *baseline)
{
    struct distribution now, before;
    struct extent extent = {NAN, NAN, 0};
    read_spread(&now, run->lead->summary, &extent);
    if (isnan(extent.least_us))
        return;
    read_spread(&before, baseline ? baseline->lead->summary : NULL, &extent);
    struct axis x = axis_for(SCALE_LOG, false, extent.least_us, extent.most_us, units_us);
    struct axis y = axis_for(SCALE_LINEAR, true, 0, extent.most_percent, units_percent);
    plot_open(to, "Distribution of round trips", &x, now.count + before.count ? &y : NULL);
    draw_bars(to, &before, &x, &y, "before");
    draw_bars(to, &now, &x, &y, "bar");
    draw_marks(to, &now, &x);
    plot_legend(to);
    if (now.count)
        html_key(to, "bar", record_name(run->lead));
    else
        fputs("This log has percentiles only. ", to);
    if (before.count)
        html_key(to, "before", "the baseline");
    if (now.count)
        fputs("The share of round trips in each eighth of a doubling.", to);
    plot_close(to);
}
