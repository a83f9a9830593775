#include "stress/plan/bandwidth.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/output/json_read.h"
#include "common/output/jsonl.h"

#define PPM_PER_PERCENT 1e4
#define MAX_BITS_PER_S 1e15
#define EXAMPLES "such as 180Gb/s (bits), 22GB/s (bytes) or 90% (of the port's rate)"

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

/* Returns how many bits a second the unit stands for, 0 if it is no unit, or NAN if it is
 * ambiguous. Whoever writes "gbps" or "GBPS" has not used case to tell bits from bytes. */
static double bits_in_unit(const char *unit)
{
    static const char prefixes[] = "kmgt";
    static const char *const bits[] = {"bit", "bit/s", "bits/s", NULL};
    static const char *const bytes[] = {"byte/s", "bytes/s", NULL};
    const char *prefix = unit[0] ? strchr(prefixes, tolower((unsigned char)unit[0])) : NULL;
    bool binary = prefix && unit[1] == 'i';
    double scale = prefix ? pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1)) : 1;
    const char *rest = unit + (prefix != NULL) + binary;
    if (is_among(rest, bits) || is_among(rest, bytes))
        return is_among(rest, bits) ? scale : 8 * scale;
    if (!is_among(rest, (const char *const[]){"b/s", "bps", NULL}))
        return is_among(rest, (const char *const[]){"", "b", NULL}) ? NAN : 0;
    if (strchr("mgt", unit[0]) || rest[2] == 'S')
        return NAN;
    return rest[0] == 'B' ? 8 * scale : scale;
}

const char *bandwidth_limit_parse(const char *text, struct bandwidth_limit *limit)
{
    char *unit;
    text += strspn(text, " ");
    double value = strtod(text, &unit);
    if (unit == text || unit != text + strspn(text, "0123456789."))
        return "it takes a number and a unit, " EXAMPLES;
    unit += strspn(unit, " ");
    if (strcmp(unit, "%") == 0) {
        if (value > 100 || value * PPM_PER_PERCENT < 1)
            return "a share of the port's rate is above 0% and at most 100%";
        *limit = (struct bandwidth_limit){.share_ppm = (uint64_t)llround(value * PPM_PER_PERCENT)};
        return NULL;
    }
    double bits = bits_in_unit(unit);
    if (isnan(bits))
        return "that could be bits or bytes a second: write the unit in full, " EXAMPLES;
    if (bits == 0)
        return "it takes a number and a unit, " EXAMPLES;
    if (value * bits < 1 || value * bits > MAX_BITS_PER_S)
        return "a rate is above 0 and at most 1000Tb/s";
    *limit = (struct bandwidth_limit){.bits_per_s = (uint64_t)llround(value * bits)};
    return NULL;
}

bool option_read_bandwidth(struct option_parser *parser, void *member)
{
    const char *problem = bandwidth_limit_parse(parser->value, member);
    return !problem || options_refuse(parser, "invalid rate '%s' for --min-bandwidth: %s",
                                      parser->value, problem);
}

double bandwidth_limit_for(const struct bandwidth_limit *limit, double port_rate)
{
    if (limit->share_ppm && !(port_rate > 0))
        return NAN;
    return fmax((double)limit->bits_per_s / 8, port_rate * (double)limit->share_ppm / 1e6);
}

void bandwidth_limit_write(struct json_object *limits, const struct bandwidth_limit *limit)
{
    jsonl_add_double(limits, "min_bandwidth_gbps",
                     limit->bits_per_s ? (double)limit->bits_per_s / 1e9 : NAN);
    jsonl_add_double(limits, "min_bandwidth_percent",
                     limit->share_ppm ? (double)limit->share_ppm / PPM_PER_PERCENT : NAN);
}

struct bandwidth_limit bandwidth_limit_read(struct json_object *limits)
{
    double gbps = value_number(value_at(limits, "min_bandwidth_gbps"), MAX_BITS_PER_S / 1e9);
    double percent = value_number(value_at(limits, "min_bandwidth_percent"), 100);
    return (struct bandwidth_limit){(uint64_t)llround(fmax(gbps, 0) * 1e9),
                                    (uint64_t)llround(fmax(percent, 0) * PPM_PER_PERCENT)};
}

static int print_bits(char *text, size_t room, double bytes_per_s, int digits)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    double bits = 8 * bytes_per_s;
    size_t power = 0;
    for (; bits >= 999.95 && power + 1 < sizeof(prefixes) / sizeof(prefixes[0]); power++)
        bits /= 1000;
    return snprintf(text, room, "%.*g %sb/s", digits, bits, prefixes[power]);
}

const char *bandwidth_limit_text(const struct bandwidth_limit *limit, char text[BANDWIDTH_TEXT])
{
    char amount[BANDWIDTH_TEXT / 2];
    if (limit->share_ppm)
        snprintf(amount, sizeof(amount), "%g%%", (double)limit->share_ppm / PPM_PER_PERCENT);
    else
        print_bits(amount, sizeof(amount), (double)limit->bits_per_s / 8, 7);
    snprintf(text, BANDWIDTH_TEXT, "--min-bandwidth %s", amount);
    return text;
}

const char *bandwidth_text(double bytes_per_s, double port_rate, char text[BANDWIDTH_TEXT])
{
    char amount[24] = "an unknown amount", rate[24];
    if (!isnan(bytes_per_s))
        print_bits(amount, sizeof(amount), bytes_per_s, 4);
    print_bits(rate, sizeof(rate), port_rate, 4);
    if (port_rate > 0 && !isnan(bytes_per_s))
        snprintf(text, BANDWIDTH_TEXT, "%s (%.4g%% of %s)", amount, 100 * bytes_per_s / port_rate,
                 rate);
    else
        snprintf(text, BANDWIDTH_TEXT, "%s", amount);
    return text;
}

const char *port_total_text(const struct port_total *port, char text[PORT_TOTAL_TEXT])
{
    char sent[BANDWIDTH_TEXT], received[BANDWIDTH_TEXT];
    snprintf(text, PORT_TOTAL_TEXT, "sent %s, received %s",
             bandwidth_text(port->sent, port->rate, sent),
             bandwidth_text(port->received, port->rate, received));
    return text;
}

struct json_object *port_total_to_json(const struct port_total *port, const char *subnet)
{
    struct json_object *object = json_object_new_object();
    jsonl_add_string(object, "host", port->host);
    if (subnet && subnet[0])
        jsonl_add_string(object, "subnet", subnet);
    jsonl_add_string(object, "port", port->port);
    jsonl_add_double(object, "rate_gbps", port->rate / BYTES_PER_GBIT);
    jsonl_add_double(object, "sent_gbps", port->sent / BYTES_PER_GBIT);
    jsonl_add_double(object, "sent_percent", 100 * port->sent / port->rate);
    jsonl_add_double(object, "received_gbps", port->received / BYTES_PER_GBIT);
    jsonl_add_double(object, "received_percent", 100 * port->received / port->rate);
    jsonl_add_double(object, "idle_rtt_us", port->idle_rtt_us);
    jsonl_add_double(object, "loaded_rtt_us", port->loaded_rtt_us);
    return object;
}

struct port_total port_total_from_json(struct json_object *object)
{
    double rate = number_at(object, "rate_gbps") * BYTES_PER_GBIT;
    return (struct port_total){
        .host = string_at(object, "host"),
        .port = string_at(object, "port")[0] ? string_at(object, "port") : NULL,
        .rate = rate > 0 ? rate : NAN,
        .sent = number_at(object, "sent_gbps") * BYTES_PER_GBIT,
        .received = number_at(object, "received_gbps") * BYTES_PER_GBIT,
        .idle_rtt_us = number_at(object, "idle_rtt_us"),
        .loaded_rtt_us = number_at(object, "loaded_rtt_us"),
    };
}
