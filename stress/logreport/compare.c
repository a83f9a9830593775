/* --baseline: how a run differs from an earlier one. */
#include <json-c/linkhash.h>

#include "stress/logreport/facts.h"
#include "stress/logreport/ranking.h"
#include "stress/logreport/units.h"
#include "stress/logreport/value.h"

#define MAX_CHANGES_TOLD 10U
#define NOTABLE_FACTOR 1.1

static void add_change(struct fact *fact, struct words (*units)(double), double before, double now)
{
    if (!isnan(before) || !isnan(now))
        fact_add(fact, "%s before, %s now", units(before).text, units(now).text);
    if (before > 0 && !isnan(now))
        fact_add(fact, " (%s)", units_change(before, now).text);
}

static void add_metric_change(struct fact *fact, enum metric metric, double before, double now)
{
    add_change(fact, metric == METRIC_BANDWIDTH ? units_bandwidth : units_us, before, now);
}

static void tell_if_different(const char *label, const char *subject, const char *before,
                              const char *now, const struct teller *teller)
{
    struct fact fact = {""};
    if (strcmp(before, now) != 0)
        fact_add(&fact, "%s%s before; %s now", subject, before[0] ? before : "none",
                 now[0] ? now : "none");
    fact_tell(&fact, label, teller);
}

static void compare_setting(const struct record *before, const struct record *now,
                            const struct teller *teller)
{
    static const char *const keys[] = {"host", "kernel", "version"};
    struct fact was = {""}, is = {""};
    fact_add_load(&was, before);
    fact_add_load(&is, now);
    tell_if_different("caution", "the loads differ: ", was.text, is.text, teller);
    for (size_t i = 0; i < sizeof(keys) / sizeof(keys[0]); i++)
        if (value_at(before->start, keys[i]) && value_at(now->start, keys[i]))
            tell_if_different(keys[i], "", string_at(before->start, keys[i]),
                              string_at(now->start, keys[i]), teller);
    was.text[0] = is.text[0] = '\0';
    fact_add_list(&was, value_at(before->summary, "suspects"), ", ");
    fact_add_list(&is, value_at(now->summary, "suspects"), ", ");
    tell_if_different("suspects", "", was.text, is.text, teller);
}

static void compare_results(struct json_object *before, struct json_object *now,
                            const struct teller *teller)
{
    static const char *const percentiles[] = {"p50", "p99"};
    struct fact fact = {""};
    add_change(&fact, units_rate, number_at(before, "requests_per_s"),
               number_at(now, "requests_per_s"));
    fact_tell(&fact, "requests/s", teller);
    for (size_t i = 0; i < sizeof(percentiles) / sizeof(percentiles[0]); i++) {
        add_change(&fact, units_us, number_at(value_at(before, "rtt_us"), percentiles[i]),
                   number_at(value_at(now, "rtt_us"), percentiles[i]));
        fact_tell(&fact, percentiles[i], teller);
    }
}

static void compare_port(const char *host, const char *name, struct json_object *before,
                         struct json_object *now, const struct teller *teller)
{
    struct fact subject = {""}, was = {""}, is = {""};
    fact_add(&subject, "%s of %s: ", name, host);
    fact_add_link(&was, value_at(before, "after") ?: value_at(before, "before"));
    fact_add_link(&is, value_at(now, "after") ?: value_at(now, "before"));
    tell_if_different("port", subject.text, was.text, is.text, teller);
}

static void compare_ports(const struct run *baseline, const struct run *run,
                          const struct teller *teller)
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
                compare_port(record_name(record), name, before, port, teller);
        }
    }
    json_object_put(hosts);
}

/* Those that lost most, of the nodes that lost a tenth or more. */
static void tell_worse_nodes(const struct pairs *before, const struct pairs *now,
                             enum metric metric, const struct teller *teller)
{
    struct ranking worst = {.room = MAX_CHANGES_TOLD};
    struct fact fact = {""};
    for (const struct node *node = now->nodes; node < now->nodes + now->node_count; node++) {
        const struct node *was = pairs_find(before, node->name);
        double factor = was ? metric_badness(metric, node->median[metric], was->median[metric]) : 0;
        if (was && factor >= NOTABLE_FACTOR)
            ranking_add(&worst, (struct ranked){factor, node, was});
    }
    for (size_t i = 0; i < worst.count; i++) {
        const struct node *node = worst.of[i].item, *was = worst.of[i].owner;
        fact_add(&fact, "%s, %s: ", node->name, metric_name(metric));
        add_metric_change(&fact, metric, was->median[metric], node->median[metric]);
        fact_tell(&fact, "worse", teller);
    }
    if (worst.left_out)
        fact_add(&fact, "and %zu more nodes, in %s", worst.left_out, metric_name(metric));
    fact_tell(&fact, "worse", teller);
}

static void tell_only_in(const struct pairs *one, const struct pairs *other, const char *label,
                         const struct teller *teller)
{
    struct fact fact = {""};
    for (size_t i = 0; i < one->node_count; i++)
        if (!pairs_find(other, one->nodes[i].name))
            fact_add(&fact, "%s%s", fact.text[0] ? ", " : "", one->nodes[i].name);
    fact_tell(&fact, label, teller);
}

static void compare_clusters(const struct pairs *before, const struct pairs *now,
                             const struct teller *teller)
{
    struct fact fact = {""};
    for (enum metric metric = 0; metric < METRICS; metric++) {
        if (isnan(before->median[metric]) && isnan(now->median[metric]))
            continue;
        fact_add(&fact, "median %s ", metric_name(metric));
        add_metric_change(&fact, metric, before->median[metric], now->median[metric]);
        fact_tell(&fact, "pairs", teller);
    }
    for (enum metric metric = 0; metric < METRICS; metric++)
        tell_worse_nodes(before, now, metric, teller);
    tell_only_in(before, now, "nodes gone", teller);
    tell_only_in(now, before, "nodes new", teller);
}

void facts_of_change(const struct run *baseline, const struct run *run, const struct teller *teller)
{
    const struct record *before = baseline->lead, *now = run->lead;
    struct fact fact = {""};
    fact_add(&fact, "%s:%zu, from %s, which %s", before->file, before->line,
             units_moment(baseline->start_s).text, baseline->passed ? "passed" : "did not pass");
    fact_tell(&fact, "baseline", teller);
    compare_setting(before, now, teller);
    compare_results(before->summary, now->summary, teller);
    if (before->pairs && now->pairs)
        compare_clusters(before->pairs, now->pairs, teller);
    compare_ports(baseline, run, teller);
}
