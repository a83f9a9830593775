#include "stress/logreport/describe.h"

#include <json-c/linkhash.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "common/base/text.h"
#include "common/output/json_read.h"
#include "common/output/jsonl.h"
#include "stress/logreport/ranking.h"
#include "stress/logreport/so_far.h"

#define MAX_PORTS_LISTED 16U
#define MAX_HOSTS_LISTED 6U

void sentence_add(struct sentence *sentence, const char *format, ...)
{
    size_t length = strlen(sentence->text);
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(sentence->text + length, SENTENCE_TEXT - length, format, arguments) >=
        SENTENCE_TEXT - length)
        memcpy(sentence->text + SENTENCE_TEXT - sizeof("..."), "...", sizeof("..."));
    va_end(arguments);
}

void sentence_print(struct sentence *sentence, const char *label, const struct printer *printer)
{
    if (sentence->text[0])
        printer->print(printer->to, label,
                       text_safe(sentence->text, SENTENCE_TEXT, sentence->text, SENTENCE_TEXT));
    sentence->text[0] = '\0';
}

void sentence_add_list(struct sentence *sentence, struct json_object *array, const char *separator)
{
    for (size_t i = 0; i < value_length(array); i++)
        sentence_add(sentence, "%s%s", i ? separator : "", value_string(value_item(array, i)));
}

static void add_if_given(struct sentence *sentence, const char *before, const char *text)
{
    if (text[0])
        sentence_add(sentence, "%s%s", sentence->text[0] ? before : before + strspn(before, ",; "),
                     text);
}

static void add_if_counted(struct sentence *sentence, const char *before, double count)
{
    if (count > 0)
        add_if_given(sentence, before, units_count(count).text);
}

static struct json_object *path_of(const struct record *record)
{
    return value_at(record->summary, "path") ?: value_at(record->start, "path");
}

void sentence_add_load(struct sentence *sentence, const struct record *record)
{
    struct json_object *start = record->start;
    add_if_given(sentence, ", transport ", string_at(path_of(record), "transport"));
    add_if_given(sentence, ", pattern ", string_at(record->summary, "pattern"));
    add_if_given(sentence, ", pings to ", string_at(start, "destination"));
    add_if_counted(sentence, ", bytes a ping ", number_at(start, "size_bytes"));
    add_if_counted(sentence, ", tasks ", number_at(start, "tasks"));
    add_if_given(sentence, ", ", flag_at(start, "paired") ? "paired" : "");
    add_if_counted(sentence, ", depth ", number_at(start, "depth"));
    add_if_counted(sentence, ", request bytes ", number_at(start, "request_bytes"));
    add_if_counted(sentence, ", ack bytes ", number_at(start, "ack_bytes"));
    add_if_counted(sentence, ", RDMA bytes ", number_at(start, "rdma_bytes"));
    add_if_counted(sentence, ", rate cap ", number_at(start, "rate_cap_per_s"));
    add_if_given(sentence, ", ", flag_at(start, "one_way") ? "one way" : "");
    add_if_given(sentence, ", ", flag_at(start, "verify") ? "verified" : "");
    add_if_given(sentence, ", ", flag_at(start, "pack") ? "packed" : "");
    add_if_given(sentence, ", ", flag_at(record->summary, "together") ? "all rails at once" : "");
}

static void describe_setting(const struct run *run, const struct printer *printer)
{
    const struct record *lead = run->lead;
    struct json_object *path = path_of(lead);
    struct sentence sentence = {""};
    double seconds = seconds_at(lead->summary, "duration_s");
    sentence_add(&sentence, "%s:%zu", lead->file, lead->line);
    add_if_counted(&sentence, "; logs of other sides or ranks: ", (double)run->count - 1);
    sentence_print(&sentence, "log", printer);
    if (!isnan(run->start_s))
        sentence_add(&sentence, "%s, for %s", units_moment(run->start_s).text,
                     units_seconds(isnan(seconds) ? run->end_s - run->start_s : seconds).text);
    if (seconds_at(lead->start, "planned_s") > 0)
        sentence_add(&sentence, " of %s planned",
                     units_seconds(seconds_at(lead->start, "planned_s")).text);
    sentence_print(&sentence, "started", printer);
    add_if_given(&sentence, ", ", string_at(lead->start, "host"));
    add_if_given(&sentence, ", Linux ", string_at(lead->start, "kernel"));
    add_if_given(&sentence, ", urds ", string_at(lead->start, "version"));
    sentence_print(&sentence, "host", printer);
    sentence_add_list(&sentence, value_at(lead->start, "arguments"), " ");
    sentence_print(&sentence, "options", printer);
    sentence_add_load(&sentence, lead);
    sentence_print(&sentence, "load", printer);
    add_if_given(&sentence, ", ", string_at(path, "device"));
    add_if_counted(&sentence, " port ", number_at(path, "port"));
    add_if_given(&sentence, ", GID ", string_at(path, "gid"));
    add_if_counted(&sentence, ", MTU ", number_at(path, "mtu"));
    add_if_counted(&sentence, ", ToS ", number_at(path, "tos"));
    sentence_print(&sentence, "path", printer);
}

static void describe_results(const struct record *record, const struct printer *printer)
{
    struct json_object *summary = record->summary;
    static const char *const faults[] = {"lost", "duplicated", "reordered", "corrupt"};
    struct json_object *rtt = value_at(summary, "rtt_us");
    struct sentence sentence = {""};
    sentence_add(&sentence, "%s sent, %s answered", units_count(number_at(summary, "sent")).text,
                 units_count(number_at(summary, "received")).text);
    if (number_at(summary, "requests_per_s") > 0)
        sentence_add(&sentence, ", %s a second",
                     units_rate(number_at(summary, "requests_per_s")).text);
    if (value_at(summary, "pattern"))
        sentence_add(&sentence, "; these and the round trips are this rank's own");
    sentence_print(&sentence, "requests", printer);
    if (!isnan(number_at(rtt, "p50")))
        sentence_add(&sentence, "min %s, p50 %s, p99 %s, p99.9 %s, max %s",
                     units_us(number_at(rtt, "min")).text, units_us(number_at(rtt, "p50")).text,
                     units_us(number_at(rtt, "p99")).text, units_us(number_at(rtt, "p999")).text,
                     units_us(number_at(rtt, "max")).text);
    if (sentence.text[0] && !record_is_ping(record))
        sentence_add(&sentence, " (loaded)");
    sentence_print(&sentence, "round trip", printer);
    for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++) {
        double count = number_at(summary, faults[i]);
        sentence_add(&sentence, "%s%s %s", i ? ", " : "",
                     isnan(count) ? "unknown" : units_count(count).text, faults[i]);
    }
    sentence_print(&sentence, "messages", printer);
    add_if_counted(&sentence, "", number_at(summary, "reconnects"));
    add_if_counted(&sentence, ", of which nobody asked for ",
                   number_at(summary, "unrequested_reconnects"));
    sentence_print(&sentence, "reconnects", printer);
}

static void describe_outages(const struct run *run, const struct printer *printer)
{
    static const char *const names[OUTAGE_KINDS] = {"resets on request", "stalls or timeouts",
                                                    "link failures"};
    size_t counts[OUTAGE_KINDS] = {0};
    double longest_s[OUTAGE_KINDS] = {0};
    struct sentence sentence = {""};
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        for (size_t i = 0; i < record->outage_count; i++) {
            const struct outage *outage = &record->outages[i];
            counts[outage->kind]++;
            longest_s[outage->kind] = fmax(longest_s[outage->kind], outage->length_s);
        }
    }
    for (enum outage_kind kind = OUTAGE_KINDS; kind--;) {
        if (counts[kind])
            sentence_add(&sentence, "%s%s: %zu", sentence.text[0] ? "; " : "", names[kind],
                         counts[kind]);
        if (longest_s[kind] > 0)
            sentence_add(&sentence, ", the longest %s", units_seconds(longest_s[kind]).text);
    }
    if (sentence.text[0] && run->count > 1)
        sentence_add(&sentence, " (each log counts its own)");
    sentence_print(&sentence, "outages", printer);
}

void sentence_add_link(struct sentence *sentence, struct json_object *reading)
{
    if (!reading) {
        sentence_add(sentence, "not read");
        return;
    }
    sentence_add(sentence, "%s at %s Gb/s (%sX %s)", string_at(reading, "state"),
                 units_rate(number_at(reading, "rate_gbps")).text,
                 units_count(number_at(reading, "width")).text, string_at(reading, "speed"));
    add_if_given(sentence, ", firmware ", string_at(reading, "firmware"));
}

static bool add_rises(struct sentence *sentence, const char *heading, struct json_object *rises)
{
    if (!json_object_is_type(rises, json_type_object))
        return false;
    const char *separator = heading;
    json_object_object_foreach(rises, name, rise) {
        sentence_add(sentence, "%s%s +%s", separator, name,
                     units_count(value_number(rise, VALUE_MAX)).text);
        separator = ", ";
    }
    return separator != heading;
}

/* Returns whether its link changed or it counted errors. */
static bool add_port(struct sentence *sentence, struct json_object *port)
{
    struct sentence before = {""}, after = {""};
    struct json_object *saturated = value_at(value_at(port, "after"), "saturated");
    sentence_add_link(&before, value_at(port, "before"));
    sentence_add_link(&after, value_at(port, "after"));
    bool changed = strcmp(before.text, after.text) != 0;
    sentence_add(sentence, "%s%s%s", before.text, changed ? "; afterwards " : "",
                 changed ? after.text : "");
    bool errors = add_rises(sentence, "; errors: ", value_at(port, "errors"));
    if (!errors && value_at(port, "after"))
        sentence_add(sentence, "; no new errors");
    add_rises(sentence, "; also rose: ", value_at(port, "other_rises"));
    if (value_length(saturated))
        sentence_add(sentence, "; stuck at their maximum: ");
    sentence_add_list(sentence, saturated, ", ");
    return changed || errors;
}

/* Prints the ports that changed or had errors, or else the others. Returns count plus their number.
 */
static size_t describe_ports(const struct run *run, bool troubled, size_t count,
                             const struct printer *printer)
{
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        if (!record->ports)
            continue;
        json_object_object_foreach(record->ports, name, port) {
            struct sentence sentence = {""};
            sentence_add(&sentence, "%s of %s: ", name, record_name(record));
            if (add_port(&sentence, port) == troubled && count++ < MAX_PORTS_LISTED)
                sentence_print(&sentence, "port", printer);
        }
    }
    return count;
}

static void describe_cluster(const struct pairs *pairs, const struct printer *printer)
{
    struct sentence sentence = {""};
    sentence_add(&sentence, "%zu nodes, %zu pairs", pairs->node_count, pairs->matrix.count);
    for (enum metric metric = 0; metric < METRICS; metric++)
        if (!isnan(pairs->median[metric]))
            sentence_add(&sentence, ", median %s %s", metric_name(metric),
                         units_metric(metric, pairs->median[metric]).text);
    sentence_print(&sentence, "cluster", printer);
}

/* Nodes of a cluster tend to have the same ports, so this prints a line for each port name, with
 * the first few nodes that left it untested. */
static void describe_untested(const struct pairs *pairs, const struct printer *printer)
{
    struct json_object *hosts_by_port = json_object_new_object();
    for (size_t i = 0; hosts_by_port && i < pairs->node_count; i++) {
        struct json_object *ports = value_at(pairs->nodes[i].entry, "untested_ports");
        for (size_t j = 0; j < value_length(ports); j++) {
            const char *port = value_string(value_item(ports, j));
            struct json_object *hosts = value_at(hosts_by_port, port);
            if (!hosts && json_object_object_length(hosts_by_port) < (int)MAX_PORTS_LISTED)
                hosts = jsonl_add_array(hosts_by_port, port);
            jsonl_add_string(hosts, NULL,
                             value_length(hosts) < MAX_HOSTS_LISTED ? pairs->nodes[i].name : NULL);
        }
    }
    if (!hosts_by_port)
        return;
    json_object_object_foreach(hosts_by_port, port, hosts) {
        struct sentence sentence = {""};
        sentence_add(&sentence, "%s of", port);
        for (size_t i = 0; i < value_length(hosts) && i < MAX_HOSTS_LISTED; i++)
            sentence_add(&sentence, "%s %s", i ? "," : "", value_string(value_item(hosts, i)));
        if (value_length(hosts) > MAX_HOSTS_LISTED)
            sentence_add(&sentence, " and %zu more", value_length(hosts) - MAX_HOSTS_LISTED);
        sentence_print(&sentence, "untested", printer);
    }
    json_object_put(hosts_by_port);
}

static void describe_bandwidth(const struct run *run, const struct printer *printer)
{
    const struct loads *loads = &run->loads;
    bool is_cluster = loads->use != PORTS_TWO_WAY && loads->use != PORTS_ONE_WAY;
    char text[PORT_TOTAL_TEXT];
    struct sentence sentence = {""};
    if (is_cluster && loads_total_text(loads, text))
        sentence_add(&sentence, "%s%s", text,
                     run->lead->summary ? ""
                                        : " so far, on average, with any pauses between rounds");
    sentence_print(&sentence, "total", printer);
    for (size_t i = 0; !is_cluster && run->lead->summary && i < loads->node_count; i++) {
        const struct port_total *port = &loads->subnets[0].ports[i];
        if (port->host && i < MAX_PORTS_LISTED)
            sentence_add(&sentence, "%s %s", port->host, port_total_text(port, text));
        sentence_print(&sentence, "bandwidth", printer);
    }
}

static void add_so_far(struct sentence *sentence, const struct record *record)
{
    char text[PORT_TOTAL_TEXT];
    struct so_far so_far = so_far_of(record);
    if (isnan(so_far.seconds)) {
        sentence_add(sentence, "%s has logged no interval", so_far.port.host);
        return;
    }
    sentence_add(sentence, "%s: %s requests answered in %s, %s a second; %s", so_far.port.host,
                 units_count(so_far.requests).text, units_seconds(so_far.seconds).text,
                 units_rate(so_far.requests_per_s).text, port_total_text(&so_far.port, text));
    if (!isnan(so_far.port.loaded_rtt_us))
        sentence_add(sentence, "; loaded round trip %s, p99 at worst %s",
                     units_us(so_far.port.loaded_rtt_us).text, units_us(so_far.worst_p99_us).text);
}

static void describe_so_far(const struct run *run, const struct printer *printer)
{
    struct ranking slowest = {.room = MAX_PORTS_LISTED};
    struct sentence sentence = {""};
    for (const struct record *record = run->records; record < run->records + run->count; record++)
        if (!record_is_ping(record))
            ranking_add(&slowest,
                        (struct ranked){-fmax(record->sums.answered / record->sums.seconds, -1),
                                        record, NULL});
    for (size_t i = 0; i < slowest.count; i++) {
        add_so_far(&sentence, slowest.of[i].item);
        sentence_print(&sentence, "so far", printer);
    }
    if (slowest.left_out)
        sentence_add(&sentence, "and %zu more, which are no slower", slowest.left_out);
    sentence_print(&sentence, "so far", printer);
}

void describe_run(const struct run *run, const struct printer *printer)
{
    struct sentence sentence = {""};
    describe_setting(run, printer);
    if (run->lead->pairs) {
        describe_cluster(run->lead->pairs, printer);
        describe_untested(run->lead->pairs, printer);
    }
    describe_bandwidth(run, printer);
    if (!run->lead->summary)
        describe_so_far(run, printer);
    if (run->lead->summary && (run->lead->start || number_at(run->lead->summary, "sent") > 0))
        describe_results(run->lead, printer);
    describe_outages(run, printer);
    size_t ports = describe_ports(run, false, describe_ports(run, true, 0, printer), printer);
    if (ports > MAX_PORTS_LISTED)
        sentence_add(&sentence, "and %zu more; those that changed or had errors come first",
                     ports - MAX_PORTS_LISTED);
    sentence_print(&sentence, "port", printer);
}
