#include "stress/logreport/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/number.h"
#include "stress/plan/when.h"

static const struct words unknown = {"-"};

struct words units_count(double count)
{
    struct words words;
    snprintf(words.text, sizeof(words.text), "%.0f", count);
    return isnan(count) ? unknown : words;
}

static struct words scaled(double value, const char *space, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    struct words words;
    size_t power = 0;
    for (; value >= 999.95 && power + 1 < sizeof(prefixes) / sizeof(prefixes[0]); power++)
        value /= 1000;
    snprintf(words.text, sizeof(words.text), "%.4g%s%s%s", value, space, prefixes[power], unit);
    return isnan(value) ? unknown : words;
}

struct words units_rate(double per_s)
{
    return scaled(per_s, "", "");
}

struct words units_bandwidth(double bytes_per_s)
{
    return scaled(bytes_per_s, " ", "B/s");
}

struct words units_us(double us)
{
    struct words words = unknown;
    if (us >= 0)
        number_duration_text(llround(fmin(us * NS_PER_US, (double)NUMBER_MAX_TIME_NS)), words.text);
    char *nothing = strstr(words.text, " 0 "); /* as in "6 h 0 m" */
    if (nothing)
        *nothing = '\0';
    return words;
}

struct words units_seconds(double seconds)
{
    return seconds == 0 ? (struct words){"0 s"} : units_us(seconds * 1e6);
}

struct words units_metric(enum metric metric, double value)
{
    return metric == METRIC_BANDWIDTH ? units_bandwidth(value) : units_us(value);
}

struct words units_moment(double since_1970_s)
{
    struct words words = unknown;
    if (since_1970_s >= 0)
        when_wall_text((int64_t)(since_1970_s * NS_PER_S), words.text);
    return words;
}

struct words units_change(double before, double now)
{
    struct words words = unknown;
    if (before > 0 && now >= 3 * before)
        snprintf(words.text, sizeof(words.text), "%.4g times", now / before);
    else if (before > 0 && now >= 0)
        snprintf(words.text, sizeof(words.text), "%+.1f%%", 100 * (now - before) / before);
    return words;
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
