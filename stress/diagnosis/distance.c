/* A round trip grows with the switches that it crosses. Each distance has a scale, which is what
 * its quicker pairs take, divided by the same for the distance that the first round had most of.
 * Times are divided by it before they are compared, so each pair is judged against those as far
 * apart. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "common/measure/quantile.h"
#include "stress/diagnosis/links.h"

#define TYPICAL_SHARE 0.25 /* a bad host or link may be in many of the pairs */
#define LEAST_TIMES 4U
#define MAX_LOOKS_A_ROUND 256U

static struct distance_times *times_of(const struct diagnosis *diagnosis, enum measure measure)
{
    return &diagnosis->links->times[measure - MEASURE_LATENCY];
}

/* NAN if too few are known. */
static float typical_time(const struct recent_times *recent)
{
    float sorted[TIMES_KEPT];
    size_t count = MIN(recent->count, TIMES_KEPT);
    memcpy(sorted, recent->of, count * sizeof(*sorted));
    quantile_sort(sorted, count);
    return count < LEAST_TIMES ? NAN : (float)quantile_at(sorted, count, TYPICAL_SHARE);
}

static void choose_anchor(struct distance_times *times)
{
    size_t most = LEAST_TIMES - 1;
    for (unsigned distance = 1; distance <= MAX_DISTANCE; distance++) {
        if (times->recent[distance].count > most) {
            most = times->recent[distance].count;
            times->anchor = distance;
        }
    }
}

/* All the pairs of one distance may share a slow link, and must not set their own standard. So a
 * time may grow no faster than the distance, nor by more than the limit's own factor. */
static float most_growth(const struct diagnosis *diagnosis, unsigned near, unsigned far)
{
    return fminf((float)far / (float)near, (float)diagnosis->setup.latency_factor);
}

/* Works outwards from the anchor. A distance that is not yet known gets the mildest scale. */
static void set_scales(const struct diagnosis *diagnosis, struct distance_times *times, int step)
{
    unsigned known = times->anchor;
    float at_anchor = typical_time(&times->recent[known]);
    for (int at = (int)known + step; at >= 1 && at <= (int)MAX_DISTANCE; at += step) {
        unsigned distance = (unsigned)at;
        float scale = typical_time(&times->recent[distance]) / at_anchor,
              last = times->scales[known];
        float growth = most_growth(diagnosis, MIN(known, distance), MAX(known, distance));
        float least = step > 0 ? last : last / growth, most = step > 0 ? last * growth : last;
        times->scales[distance] = isnan(scale) ? most : fminf(fmaxf(scale, least), most);
        known = isnan(scale) ? known : distance;
    }
}

static void add_time(struct diagnosis *diagnosis, const struct pair_test *test)
{
    unsigned distance = distance_of(diagnosis, test->from, test->to);
    for (enum measure measure = MEASURE_LATENCY; measure <= MEASURE_REQUEST_TIME; measure++) {
        struct recent_times *recent = &times_of(diagnosis, measure)->recent[distance];
        float us = measure == MEASURE_LATENCY ? test->rtt_us : test->request_us;
        if (us > 0 && !test->failure && !fault_explaining(diagnosis, test->from, test->to, measure))
            recent->of[recent->count++ % TIMES_KEPT] = us;
    }
}

void distances_add_round(struct diagnosis *diagnosis, const struct pair_test *tests, size_t count)
{
    if (!diagnosis->links)
        return;
    for (size_t i = 0; i < MIN(count, MAX_LOOKS_A_ROUND); i++)
        add_time(diagnosis, &tests[count > MAX_LOOKS_A_ROUND ? random_below(diagnosis, count) : i]);
    for (struct distance_times *times = diagnosis->links->times;
         times < diagnosis->links->times + TIMED_MEASURES; times++) {
        if (!times->anchor)
            choose_anchor(times);
        if (!times->anchor)
            continue;
        times->scales[times->anchor] = 1;
        set_scales(diagnosis, times, 1);
        set_scales(diagnosis, times, -1);
    }
}

float distance_scale(const struct diagnosis *diagnosis, const struct pair_test *test,
                     enum measure measure)
{
    if (!diagnosis->links || measure < MEASURE_LATENCY || !times_of(diagnosis, measure)->anchor)
        return 1;
    unsigned distance = distance_of(diagnosis, test->from, test->to);
    return distance ? times_of(diagnosis, measure)->scales[distance] : 1;
}
