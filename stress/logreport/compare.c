/* --baseline: how a run differs from an earlier one. */
#include <json-c/linkhash.h>
#include <math.h>
#include <string.h>

#include "common/output/json_read.h"
#include "stress/logreport/describe.h"
#include "stress/logreport/units.h"

#define MAX_REGRESSIONS_LISTED 12U

void sentence_add_change(struct sentence *sentence, struct short_text (*units)(double),
                         double before, double now)
{
    if (!isnan(before) || !isnan(now))
        sentence_add(sentence, "%s before, %s now", units(before).text, units(now).text);
    if (before > 0 && !isnan(now))
        sentence_add(sentence, " (%s)", units_change(before, now).text);
}

static void add_metric_change(struct sentence *sentence, enum metric metric, double before,
                              double now)
{
    sentence_add_change(sentence, metric == METRIC_BANDWIDTH ? units_bandwidth : units_us, before,
                        now);
}

static void describe_if_different(const char *label, const char *subject, const char *before,
                                  const char *now, const struct printer *printer)
{
    struct sentence sentence = {""};
    if (strcmp(before, now) != 0)
        sentence_add(&sentence, "%s%s before; %s now", subject, before[0] ? before : "none",
                     now[0] ? now : "none");
    sentence_print(&sentence, label, printer);
}

static void compare_setting(const struct record *before, const struct record *now,
                            const struct printer *printer)
{
    static const char *const keys[] = {"host", "kernel", "version"};
    struct sentence was = {""}, is = {""};
    sentence_add_load(&was, before);
    sentence_add_load(&is, now);
    describe_if_different("caution", "the loads differ: ", was.text, is.text, printer);
    for (size_t i = 0; i < sizeof(keys) / sizeof(keys[0]); i++)
        if (value_at(before->start, keys[i]) && value_at(now->start, keys[i]))
            describe_if_different(keys[i], "", string_at(before->start, keys[i]),
                                  string_at(now->start, keys[i]), printer);
    was.text[0] = is.text[0] = '\0';
    sentence_add_list(&was, value_at(before->summary, "suspects"), ", ");
    sentence_add_list(&is, value_at(now->summary, "suspects"), ", ");
    describe_if_different("suspects", "", was.text, is.text, printer);
}

static void compare_results(struct json_object *before, struct json_object *now,
                            const struct printer *printer)
{
    static const char *const percentiles[] = {"p50", "p99"};
    struct sentence sentence = {""};
    sentence_add_change(&sentence, units_rate, number_at(before, "requests_per_s"),
                        number_at(now, "requests_per_s"));
    sentence_print(&sentence, "requests/s", printer);
    for (size_t i = 0; i < sizeof(percentiles) / sizeof(percentiles[0]); i++) {
        sentence_add_change(&sentence, units_us,
                            number_at(value_at(before, "rtt_us"), percentiles[i]),
                            number_at(value_at(now, "rtt_us"), percentiles[i]));
        sentence_print(&sentence, percentiles[i], printer);
    }
}

static void compare_port(const char *host, const char *name, struct json_object *before,
                         struct json_object *now, const struct printer *printer)
{
    struct sentence subject = {""}, was = {""}, is = {""};
    sentence_add(&subject, "%s of %s: ", name, host);
    sentence_add_link(&was, value_at(before, "after") ?: value_at(before, "before"));
    sentence_add_link(&is, value_at(now, "after") ?: value_at(now, "before"));
    describe_if_different("port", subject.text, was.text, is.text, printer);
}

static void compare_ports(const struct run *baseline, const struct run *run,
                          const struct printer *printer)
{
    struct json_object *hosts = json_object_new_object();
    for (size_t i = 0; hosts && i < baseline->count; i++)
        if (baseline->records[i].ports)
            json_object_object_add(hosts, record_name(&baseline->records[i]),
                                   json_object_get(baseline->records[i].ports));
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        if (!record->ports)
            continue;
        json_object_object_foreach(record->ports, name, port) {
            struct json_object *before = value_at(value_at(hosts, record_name(record)), name);
            if (before)
                compare_port(record_name(record), name, before, port, printer);
        }
    }
    json_object_put(hosts);
}

static void describe_only_in(const struct pairs *one, const struct pairs *other, const char *label,
                             const struct printer *printer)
{
    struct sentence sentence = {""};
    for (size_t i = 0; i < one->node_count; i++)
        if (!pairs_find(other, one->nodes[i].name))
            sentence_add(&sentence, "%s%s", sentence.text[0] ? ", " : "", one->nodes[i].name);
    sentence_print(&sentence, label, printer);
}

static void compare_clusters(const struct pairs *before, const struct pairs *now,
                             const struct printer *printer)
{
    struct sentence sentence = {""};
    for (enum metric metric = 0; metric < METRICS; metric++) {
        if (isnan(before->median[metric]) && isnan(now->median[metric]))
            continue;
        sentence_add(&sentence, "median %s ", metric_name(metric));
        add_metric_change(&sentence, metric, before->median[metric], now->median[metric]);
        sentence_print(&sentence, "pairs", printer);
    }
    describe_only_in(before, now, "nodes gone", printer);
    describe_only_in(now, before, "nodes new", printer);
}

void describe_regressions(const struct run *run, const struct printer *printer)
{
    const struct findings *worse = &run->regressions;
    struct sentence sentence = {""};
    char rest[FINDING_TEXT];
    size_t listed = 0;
    for (; listed < worse->count && listed < MAX_REGRESSIONS_LISTED; listed++)
        printer->print(printer->to, "worse", worse->of[listed].detail);
    if (findings_rest_text(worse, listed, rest))
        sentence_add(&sentence, "and %s", rest);
    sentence_print(&sentence, "worse", printer);
}

void describe_change(const struct run *baseline, const struct run *run,
                     const struct printer *printer)
{
    const struct record *before = baseline->lead, *now = run->lead;
    struct sentence sentence = {""};
    sentence_add(&sentence, "%s:%zu, from %s, which %s", before->file, before->line,
                 units_moment(baseline->start_s).text,
                 baseline->passed ? "passed" : "did not pass");
    sentence_print(&sentence, "baseline", printer);
    compare_setting(before, now, printer);
    if (before->pairs && now->pairs)
        compare_clusters(before->pairs, now->pairs, printer);
    else
        compare_results(before->summary, now->summary, printer);
    compare_ports(baseline, run, printer);
}
