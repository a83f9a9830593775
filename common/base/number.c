#include "common/base/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)

static const char *skip_plus_and_blanks(const char *text)
{
    text += strspn(text, " \t");
    return text + (*text == '+');
}

static int suffix_shift(const char *suffix)
{
    static const char *const suffixes[] = {"", "k", "m", "g"};
    for (int i = 0; i < 4; i++)
        if (strcasecmp(suffix, suffixes[i]) == 0)
            return 10 * i;
    return -EINVAL;
}

int number_parse(const char *text, uint64_t max, uint64_t *value)
{
    text = skip_plus_and_blanks(text);
    if (!isdigit((unsigned char)*text)) /* strtoull would wrap a negative number around */
        return -EINVAL;

    char *suffix;
    errno = 0;
    uint64_t number = strtoull(text, &suffix, 0);
    int overflowed = errno == ERANGE;
    int shift = suffix_shift(suffix);
    if (shift < 0)
        return shift;
    if (overflowed || number > max >> shift)
        return -ERANGE;
    *value = number << shift;
    return 0;
}

/* Returns the unit that follows the number, or NULL. Refuses signs, "nan" and "inf". */
static const char *parse_real(const char *text, double *value)
{
    text = skip_plus_and_blanks(text);
    if (!isdigit((unsigned char)*text) && *text != '.')
        return NULL;

    char *unit;
    *value = strtod(text, &unit);
    return unit == text ? NULL : unit + strspn(unit, " ");
}

static int64_t time_unit_ns(const char *name)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {
        {"", NS_PER_S},       {"us", NS_PER_US},   {"usec", NS_PER_US},
        {"ms", NS_PER_MS},    {"msec", NS_PER_MS}, {"s", NS_PER_S},
        {"m", NS_PER_MINUTE}, {"h", NS_PER_HOUR},  {"d", 24 * NS_PER_HOUR},
    };
    for (size_t i = 0; i < sizeof(units) / sizeof(units[0]); i++)
        if (strcasecmp(name, units[i].name) == 0)
            return units[i].ns;
    return 0;
}

int number_parse_time(const char *text, int64_t *ns)
{
    double value;
    const char *unit = parse_real(text, &value);
    int64_t scale = unit ? time_unit_ns(unit) : 0;
    if (!scale)
        return -EINVAL;

    value *= (double)scale;
    if (value > (double)NUMBER_MAX_TIME_NS)
        return -ERANGE;
    *ns = value > 0 && value < 1 ? 1 : llround(value);
    return 0;
}

int number_parse_percent(const char *text, double *percent)
{
    double value;
    const char *unit = parse_real(text, &value);
    if (!unit || (*unit && strcmp(unit, "%") != 0))
        return -EINVAL;
    if (value > 100)
        return -ERANGE;
    *percent = value;
    return 0;
}

const char *number_duration_text(int64_t ns, char text[NUMBER_TEXT])
{
    if (ns < NS_PER_US)
        snprintf(text, NUMBER_TEXT, "%" PRId64 " ns", ns);
    else if (ns < NS_PER_MS)
        snprintf(text, NUMBER_TEXT, "%.4g us", (double)ns / NS_PER_US);
    else if (ns < NS_PER_S)
        snprintf(text, NUMBER_TEXT, "%.4g ms", (double)ns / NS_PER_MS);
    else if (ns < 2 * NS_PER_MINUTE)
        snprintf(text, NUMBER_TEXT, "%.4g s", (double)ns / NS_PER_S);
    else if (ns < NS_PER_HOUR)
        snprintf(text, NUMBER_TEXT, "%d m %d s", (int)(ns / NS_PER_MINUTE),
                 (int)(ns / NS_PER_S % 60));
    else
        snprintf(text, NUMBER_TEXT, "%d h %d m", (int)(ns / NS_PER_HOUR),
                 (int)(ns / NS_PER_MINUTE % 60));
    return text;
}

const char *number_local_time(uint64_t wall_ns, char text[NUMBER_TEXT])
{
    time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct tm local = {.tm_zone = ""};

    localtime_r(&seconds, &local);
    size_t length = strftime(text, NUMBER_TEXT, "%F %T", &local);
    snprintf(text + length, NUMBER_TEXT - length, ".%03u", (unsigned)(wall_ns / NS_PER_MS % 1000));
    return local.tm_zone;
}
