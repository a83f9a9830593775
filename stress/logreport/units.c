#include "stress/logreport/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/number.h"
#include "stress/plan/when.h"

static const struct short_text unknown = {"-"};

struct short_text units_count(double count)
{
    struct short_text result;
    snprintf(result.text, sizeof(result.text), "%.0f", count);
    return isnan(count) ? unknown : result;
}

static struct short_text scaled(double value, const char *space, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    struct short_text result;
    size_t power = 0;
    for (; value >= 999.95 && power + 1 < sizeof(prefixes) / sizeof(prefixes[0]); power++)
        value /= 1000;
    snprintf(result.text, sizeof(result.text), "%.4g%s%s%s", value, space, prefixes[power], unit);
    return isnan(value) ? unknown : result;
}

struct short_text units_rate(double per_s)
{
    return scaled(per_s, "", "");
}

struct short_text units_bandwidth(double bytes_per_s)
{
    return scaled(bytes_per_s, " ", "B/s");
}

struct short_text units_us(double us)
{
    struct short_text result = unknown;
    if (us >= 0)
        number_duration_text(llround(fmin(us * NS_PER_US, (double)NUMBER_MAX_TIME_NS)),
                             result.text);
    char *nothing = strstr(result.text, " 0 "); /* as in "6 h 0 m" */
    if (nothing)
        *nothing = '\0';
    return result;
}

struct short_text units_seconds(double seconds)
{
    return seconds == 0 ? (struct short_text){"0 s"} : units_us(seconds * 1e6);
}

struct short_text units_metric(enum metric metric, double value)
{
    return metric == METRIC_BANDWIDTH ? units_bandwidth(value) : units_us(value);
}

struct short_text units_moment(double since_1970_s)
{
    struct short_text result = unknown;
    if (since_1970_s >= 0)
        when_wall_text((int64_t)(since_1970_s * NS_PER_S), result.text);
    return result;
}

struct short_text units_change(double before, double now)
{
    struct short_text result = unknown;
    if (before > 0 && now >= 3 * before)
        snprintf(result.text, sizeof(result.text), "%.4g times", now / before);
    else if (before > 0 && now >= 0)
        snprintf(result.text, sizeof(result.text), "%+.1f%%", 100 * (now - before) / before);
    return result;
}

const char *metric_name(enum metric metric)
{
    static const char *const names[METRICS] = {"idle round trip", "bandwidth", "loaded round trip"};
    return names[metric];
}

double metric_badness(enum metric metric, double value, double reference)
{
    return metric == METRIC_BANDWIDTH ? reference / value : value / reference;
}
