#include "stress/logreport/facts.h"

#include <json-c/linkhash.h>
#include <stdarg.h>

#include "common/base/text.h"
#include "common/output/jsonl.h"
#include "stress/logreport/units.h"
#include "stress/logreport/value.h"

#define MAX_PORTS_TOLD 16U
#define MAX_HOSTS_TOLD 6U

void fact_add(struct fact *fact, const char *format, ...)
{
    size_t length = strlen(fact->text);
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(fact->text + length, FACT_TEXT - length, format, arguments) >=
        FACT_TEXT - length)
        memcpy(fact->text + FACT_TEXT - sizeof("..."), "...", sizeof("..."));
    va_end(arguments);
}

void fact_tell(struct fact *fact, const char *label, const struct teller *teller)
{
    if (fact->text[0])
        teller->tell(teller->to, label, text_safe(fact->text, FACT_TEXT, fact->text, FACT_TEXT));
    fact->text[0] = '\0';
}

void fact_add_list(struct fact *fact, struct json_object *array, const char *separator)
{
    for (size_t i = 0; i < value_length(array); i++)
        fact_add(fact, "%s%s", i ? separator : "", value_string(value_item(array, i)));
}

static void add_if_given(struct fact *fact, const char *before, const char *text)
{
    if (text[0])
        fact_add(fact, "%s%s", fact->text[0] ? before : before + strspn(before, ",; "), text);
}

static void add_if_counted(struct fact *fact, const char *before, double count)
{
    if (count > 0)
        add_if_given(fact, before, units_count(count).text);
}

static struct json_object *path_of(const struct record *record)
{
    return value_at(record->summary, "path") ?: value_at(record->start, "path");
}

void fact_add_load(struct fact *fact, const struct record *record)
{
    struct json_object *start = record->start;
    add_if_given(fact, ", transport ", string_at(path_of(record), "transport"));
    add_if_given(fact, ", pattern ", string_at(record->summary, "pattern"));
    add_if_given(fact, ", pings to ", string_at(start, "destination"));
    add_if_counted(fact, ", bytes a ping ", number_at(start, "size_bytes"));
    add_if_counted(fact, ", tasks ", number_at(start, "tasks"));
    add_if_counted(fact, ", depth ", number_at(start, "depth"));
    add_if_counted(fact, ", request bytes ", number_at(start, "request_bytes"));
    add_if_counted(fact, ", ack bytes ", number_at(start, "ack_bytes"));
    add_if_counted(fact, ", RDMA bytes ", number_at(start, "rdma_bytes"));
    add_if_counted(fact, ", rate cap ", number_at(start, "rate_cap_per_s"));
    add_if_given(fact, ", ", flag_at(start, "one_way") ? "one way" : "");
    add_if_given(fact, ", ", flag_at(start, "verify") ? "verified" : "");
    add_if_given(fact, ", ", flag_at(start, "pack") ? "packed" : "");
}

static void tell_setting(const struct run *run, const struct teller *teller)
{
    const struct record *lead = run->lead;
    struct json_object *path = path_of(lead);
    struct fact fact = {""};
    double seconds = seconds_at(lead->summary, "duration_s");
    fact_add(&fact, "%s:%zu", lead->file, lead->line);
    add_if_counted(&fact, "; logs of other sides or ranks: ", (double)run->count - 1);
    fact_tell(&fact, "log", teller);
    if (!isnan(run->start_s))
        fact_add(&fact, "%s, for %s", units_moment(run->start_s).text,
                 units_seconds(isnan(seconds) ? run->end_s - run->start_s : seconds).text);
    if (seconds_at(lead->start, "planned_s") > 0)
        fact_add(&fact, " of %s planned", units_seconds(seconds_at(lead->start, "planned_s")).text);
    fact_tell(&fact, "started", teller);
    add_if_given(&fact, ", ", string_at(lead->start, "host"));
    add_if_given(&fact, ", Linux ", string_at(lead->start, "kernel"));
    add_if_given(&fact, ", urds ", string_at(lead->start, "version"));
    fact_tell(&fact, "host", teller);
    fact_add_list(&fact, value_at(lead->start, "arguments"), " ");
    fact_tell(&fact, "options", teller);
    fact_add_load(&fact, lead);
    fact_tell(&fact, "load", teller);
    add_if_given(&fact, ", ", string_at(path, "device"));
    add_if_counted(&fact, " port ", number_at(path, "port"));
    add_if_given(&fact, ", GID ", string_at(path, "gid"));
    add_if_counted(&fact, ", MTU ", number_at(path, "mtu"));
    add_if_counted(&fact, ", ToS ", number_at(path, "tos"));
    fact_tell(&fact, "path", teller);
}

static void tell_results(struct json_object *summary, const struct teller *teller)
{
    static const char *const faults[] = {"lost", "duplicated", "reordered", "corrupt"};
    struct json_object *rtt = value_at(summary, "rtt_us");
    struct fact fact = {""};
    fact_add(&fact, "%s sent, %s answered", units_count(number_at(summary, "sent")).text,
             units_count(number_at(summary, "received")).text);
    if (number_at(summary, "requests_per_s") > 0)
        fact_add(&fact, ", %s a second", units_rate(number_at(summary, "requests_per_s")).text);
    if (value_at(summary, "pattern"))
        fact_add(&fact, "; these and the round trips are this rank's own");
    fact_tell(&fact, "requests", teller);
    if (!isnan(number_at(rtt, "p50")))
        fact_add(&fact, "min %s, p50 %s, p99 %s, p99.9 %s, max %s",
                 units_us(number_at(rtt, "min")).text, units_us(number_at(rtt, "p50")).text,
                 units_us(number_at(rtt, "p99")).text, units_us(number_at(rtt, "p999")).text,
                 units_us(number_at(rtt, "max")).text);
    fact_tell(&fact, "round trip", teller);
    for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++) {
        double count = number_at(summary, faults[i]);
        fact_add(&fact, "%s%s %s", i ? ", " : "",
                 isnan(count) ? "unknown" : units_count(count).text, faults[i]);
    }
    fact_tell(&fact, "messages", teller);
    add_if_counted(&fact, "", number_at(summary, "reconnects"));
    add_if_counted(&fact, ", of which nobody asked for ",
                   number_at(summary, "unrequested_reconnects"));
    fact_tell(&fact, "reconnects", teller);
}

static void tell_outages(const struct run *run, const struct teller *teller)
{
    static const char *const names[OUTAGE_KINDS] = {"resets on request", "stalls or timeouts",
                                                    "link failures"};
    size_t counts[OUTAGE_KINDS] = {0};
    double longest_s[OUTAGE_KINDS] = {0};
    struct fact fact = {""};
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        for (size_t i = 0; i < record->outage_count; i++) {
            const struct outage *outage = &record->outages[i];
            counts[outage->kind]++;
            longest_s[outage->kind] = fmax(longest_s[outage->kind], outage->length_s);
        }
    }
    for (enum outage_kind kind = OUTAGE_KINDS; kind--;) {
        if (counts[kind])
            fact_add(&fact, "%s%s: %zu", fact.text[0] ? "; " : "", names[kind], counts[kind]);
        if (longest_s[kind] > 0)
            fact_add(&fact, ", the longest %s", units_seconds(longest_s[kind]).text);
    }
    if (fact.text[0] && run->count > 1)
        fact_add(&fact, " (each log counts its own)");
    fact_tell(&fact, "outages", teller);
}

void fact_add_link(struct fact *fact, struct json_object *reading)
{
    if (!reading) {
        fact_add(fact, "not read");
        return;
    }
    fact_add(fact, "%s at %s Gb/s (%sX %s)", string_at(reading, "state"),
             units_rate(number_at(reading, "rate_gbps")).text,
             units_count(number_at(reading, "width")).text, string_at(reading, "speed"));
    add_if_given(fact, ", firmware ", string_at(reading, "firmware"));
}

static bool add_rises(struct fact *fact, const char *heading, struct json_object *rises)
{
    if (!json_object_is_type(rises, json_type_object))
        return false;
    const char *separator = heading;
    json_object_object_foreach(rises, name, rise) {
        fact_add(fact, "%s%s +%s", separator, name,
                 units_count(value_number(rise, VALUE_MAX)).text);
        separator = ", ";
    }
    return separator != heading;
}

/* Returns whether its link changed or it counted errors. */
static bool add_port(struct fact *fact, struct json_object *port)
{
    struct fact before = {""}, after = {""};
    struct json_object *saturated = value_at(value_at(port, "after"), "saturated");
    fact_add_link(&before, value_at(port, "before"));
    fact_add_link(&after, value_at(port, "after"));
    bool changed = strcmp(before.text, after.text) != 0;
    fact_add(fact, "%s%s%s", before.text, changed ? "; afterwards " : "",
             changed ? after.text : "");
    bool errors = add_rises(fact, "; errors: ", value_at(port, "errors"));
    if (!errors && value_at(port, "after"))
        fact_add(fact, "; no new errors");
    add_rises(fact, "; also rose: ", value_at(port, "other_rises"));
    if (value_length(saturated))
        fact_add(fact, "; stuck at their maximum: ");
    fact_add_list(fact, saturated, ", ");
    return changed || errors;
}

/* Returns how many ports have been come across, from the count so far. */
static size_t tell_ports(const struct run *run, bool troubled, size_t count,
                         const struct teller *teller)
{
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        if (!record->ports)
            continue;
        json_object_object_foreach(record->ports, name, port) {
            struct fact fact = {""};
            fact_add(&fact, "%s of %s: ", name, record_name(record));
            if (add_port(&fact, port) == troubled && count++ < MAX_PORTS_TOLD)
                fact_tell(&fact, "port", teller);
        }
    }
    return count;
}

static void tell_cluster(const struct pairs *pairs, const struct teller *teller)
{
    struct fact fact = {""};
    fact_add(&fact, "%zu nodes, %zu pairs", pairs->node_count, pairs->count);
    for (enum metric metric = 0; metric < METRICS; metric++)
        if (!isnan(pairs->median[metric]))
            fact_add(&fact, ", median %s %s", metric_name(metric),
                     units_metric(metric, pairs->median[metric]).text);
    fact_tell(&fact, "cluster", teller);
}

/* Nodes of a cluster are alike, so this goes by port, with the first few nodes that have it. */
static void tell_untested(const struct pairs *pairs, const struct teller *teller)
{
    struct json_object *hosts_by_port = json_object_new_object();
    for (size_t i = 0; hosts_by_port && i < pairs->node_count; i++) {
        struct json_object *ports = value_at(pairs->nodes[i].entry, "untested_ports");
        for (size_t j = 0; j < value_length(ports); j++) {
            const char *port = value_string(value_item(ports, j));
            struct json_object *hosts = value_at(hosts_by_port, port);
            if (!hosts && json_object_object_length(hosts_by_port) < (int)MAX_PORTS_TOLD)
                hosts = jsonl_add_array(hosts_by_port, port);
            jsonl_add_string(hosts, NULL,
                             value_length(hosts) < MAX_HOSTS_TOLD ? pairs->nodes[i].name : NULL);
        }
    }
    if (!hosts_by_port)
        return;
    json_object_object_foreach(hosts_by_port, port, hosts) {
        struct fact fact = {""};
        fact_add(&fact, "%s of", port);
        for (size_t i = 0; i < value_length(hosts) && i < MAX_HOSTS_TOLD; i++)
            fact_add(&fact, "%s %s", i ? "," : "", value_string(value_item(hosts, i)));
        if (value_length(hosts) > MAX_HOSTS_TOLD)
            fact_add(&fact, " and %zu more", value_length(hosts) - MAX_HOSTS_TOLD);
        fact_tell(&fact, "untested", teller);
    }
    json_object_put(hosts_by_port);
}

void facts_of_run(const struct run *run, const struct teller *teller)
{
    struct fact fact = {""};
    tell_setting(run, teller);
    if (run->lead->pairs) {
        tell_cluster(run->lead->pairs, teller);
        tell_untested(run->lead->pairs, teller);
    }
    if (run->lead->summary && (run->lead->start || number_at(run->lead->summary, "sent") > 0))
        tell_results(run->lead->summary, teller);
    tell_outages(run, teller);
    size_t ports = tell_ports(run, false, tell_ports(run, true, 0, teller), teller);
    if (ports > MAX_PORTS_TOLD)
        fact_add(&fact, "and %zu more; those that changed or had errors come first",
                 ports - MAX_PORTS_TOLD);
    fact_tell(&fact, "port", teller);
}
