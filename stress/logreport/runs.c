/* Sorts records into runs, and decides which to believe where the records of a run disagree. */
#include <math.h>

#include "common/base/number.h"
#include "common/output/json_read.h"
#include "common/output/jsonl.h"
#include "stress/logreport/clocks.h"
#include "stress/logreport/logged_findings.h"
#include "stress/logreport/logs.h"

/* A rank's own duration leaves out the time that the cluster took to link up. */
#define CLUSTER_SHORTFALL_S 30.0
/* A passive side begins to count a little after the active side. */
#define PAIR_SHORTFALL_S 2.0
#define MAX_FINDINGS_MERGED 256U

static void join(struct run *run, const struct record *record)
{
    if (record_knows_more(record, run->lead))
        run->lead = record;
    run->count++;
    run->end_s = fmax(run->end_s, record->end_s);
    run->passed = run->passed && record_passed(record);
}

/* Whether the leader of the run had lost this record's rank, or never had it. */
static bool is_outside(const struct run *run, const struct record *record)
{
    struct json_object *nodes = value_at(run->lead->summary, "nodes");
    double rank = number_at(record->summary, "rank");
    struct json_object *node =
        rank < (double)value_length(nodes) ? value_item(nodes, (size_t)rank) : NULL;
    return string_is(node, "host", string_at(record->summary, "host")) &&
           (string_is(node, "state", "missing") || string_is(node, "state", "died"));
}

static bool blames_another(const struct record *record)
{
    struct json_object *suspects = value_at(record->summary, "suspects");
    for (size_t i = 0; i < value_length(suspects); i++)
        if (!string_is(record->summary, "host", value_string(value_item(suspects, i))))
            return true;
    return false;
}

/* Ranks that cannot reach each other form groups, and each group blames the rest. The largest is
 * believed. If two are as large, nothing tells which is right. */
static void overrule_smaller_groups(struct run *run)
{
    for (size_t i = 0; i < run->count; i++)
        run->is_split |= run->records[i].group_size == run->lead->group_size &&
                         is_outside(run, &run->records[i]);
    for (struct record *record = run->records; record < run->records + run->count; record++)
        record->overruled = run->is_split || (is_outside(run, record) && blames_another(record));
}

static void read_findings(const struct run *run, const struct record *record,
                          struct findings *findings)
{
    if (!record->overruled)
        logged_findings_add(findings, record, run->placement);
}

/* The lead record has the findings of the whole run. A rank that the leader had lost may know why,
 * so its findings are added. Merging takes quadratic time, so it stops once the list is long. */
static void gather_findings(struct run *run)
{
    read_findings(run, run->lead, &run->findings);
    /* Blame is made again from the log, and may have counted the same ones. */
    double omitted = fmin(fmax(number_at(run->lead->summary, "findings_omitted"), 0), 1e9);
    run->findings.omitted = (size_t)fmax(omitted, (double)run->findings.omitted);
    for (const struct record *record = run->records; record < run->records + run->count; record++) {
        struct findings own = {0};
        if (run->findings.count < MAX_FINDINGS_MERGED && record != run->lead &&
            (is_outside(run, record) || record_is_ping(record)))
            read_findings(run, record, &own);
        findings_merge(&run->findings, &own);
        findings_free(&own);
    }
}

static void mark_nodes(struct pairs *pairs, const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->of[i];
        for (size_t j = 0; finding->fails && j < finding->host_count; j++) {
            const struct logged_node *node = pairs_find(pairs, finding->hosts[j]);
            if (!node)
                continue;
            pairs->nodes[node - pairs->nodes].suspect |= finding_names_suspects(finding);
            pairs->nodes[node - pairs->nodes].in_failure = true;
        }
    }
}

void run_mark_nodes(const struct run *run)
{
    if (!run->lead->pairs)
        return;
    mark_nodes(run->lead->pairs, &run->findings);
    mark_nodes(run->lead->pairs, &run->regressions);
}

bool logs_finish(struct logs *logs, struct verdict *why)
{
    struct run *run = NULL;
    for (size_t i = 0; i < logs->record_count; i++)
        record_close(&logs->records[i], &logs->budget);
    clocks_align(logs->records, logs->record_count, &logs->budget);
    for (size_t i = 0; i < logs->record_count; i++) {
        struct record *record = &logs->records[i];
        if (!run || !(record->start_s <= run->end_s)) {
            if (!budget_grow(&logs->budget, &logs->runs, logs->run_count, sizeof(*run)))
                break;
            run = &logs->runs[logs->run_count++];
            *run = (struct run){.records = record,
                                .lead = record,
                                .placement = logs->placement,
                                .start_s = record->start_s,
                                .end_s = record->end_s,
                                .passed = true};
        }
        join(run, record);
    }
    for (size_t i = 0; i < logs->run_count; i++) {
        overrule_smaller_groups(&logs->runs[i]);
        gather_findings(&logs->runs[i]);
        run_find_loads(&logs->runs[i], &logs->budget);
        run_mark_nodes(&logs->runs[i]);
    }
    if (logs->budget.exceeded)
        verdict_fail(why, "%s", logs->budget.exceeded);
    return verdict_passed(why);
}

static void add_suspect(struct json_object *all, struct json_object *seen, const char *name)
{
    if (!name[0] || value_at(seen, name))
        return;
    jsonl_add_bool(seen, name, true);
    jsonl_add_string(all, NULL, name);
}

static void add_suspects_of(struct json_object *all, struct json_object *seen,
                            const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        for (size_t j = 0;
             finding_names_suspects(&findings->of[i]) && j < findings->of[i].host_count; j++)
            add_suspect(all, seen, findings->of[i].hosts[j]);
}

struct json_object *logs_suspects(const struct logs *logs)
{
    struct json_object *all = json_object_new_array(), *seen = json_object_new_object();
    for (size_t i = logs->record_count; i--;) {
        struct json_object *suspects = value_at(logs->records[i].summary, "suspects");
        for (size_t j = 0; !logs->records[i].overruled && j < value_length(suspects); j++)
            add_suspect(all, seen, value_string(value_item(suspects, j)));
    }
    for (size_t i = logs->run_count; i--;) {
        add_suspects_of(all, seen, &logs->runs[i].findings);
        add_suspects_of(all, seen, &logs->runs[i].regressions);
    }
    json_object_put(seen);
    return all;
}

static void judge_record(const struct record *record, struct verdict *verdict)
{
    struct json_object *reasons = value_at(record->summary, "reasons");
    for (size_t i = 0; i < value_length(reasons); i++)
        verdict_fail(verdict, "%s", value_string(value_item(reasons, i)));
    if (!record->summary)
        verdict_fail(verdict,
                     "the run at %s:%zu has no summary: it is still going, was killed, or could "
                     "not write its log",
                     record->file, record->line);
    else if (!record_passed(record) && !value_length(reasons))
        verdict_fail(verdict, "the run at %s:%zu did not pass, and gives no reason", record->file,
                     record->line);
}

/* The first release, whose logs have no run_id, passed a run that was stopped early. */
static void judge_length(const struct record *record, struct verdict *verdict)
{
    char lasted[NUMBER_TEXT], planned[NUMBER_TEXT];
    double planned_s = seconds_at(record->start, "planned_s");
    double lasted_s = seconds_at(record->summary, "duration_s");
    bool is_rank = value_at(record->summary, "rank");
    double allowed_s = is_rank ? fmin(CLUSTER_SHORTFALL_S, planned_s / 2) : 0;
    if (value_at(record->start, "run_id") || !record_passed(record) ||
        !(planned_s - lasted_s > fmax(allowed_s, PAIR_SHORTFALL_S)))
        return;
    verdict_fail_as(verdict, REASON_ENDED_EARLY,
                    "the run at %s:%zu ended early, after %s of the planned %s; its log does not "
                    "say who ended it",
                    record->file, record->line,
                    number_duration_text((int64_t)(lasted_s * 1e9), lasted),
                    number_duration_text((int64_t)(planned_s * 1e9), planned));
}

void run_judge(const struct run *run, struct verdict *verdict)
{
    if (run->is_split)
        verdict_fail(verdict, "the ranks split into groups of equal size that could not reach each "
                              "other, so no node stands out: check the network between them");
    judge_record(run->lead, verdict);
    judge_length(run->lead, verdict);
    verdict->omitted +=
        (uint32_t)fmin(fmax(number_at(run->lead->summary, "reasons_omitted"), 0), 1e6);
    for (const struct record *record = run->records; record < run->records + run->count; record++)
        if (record != run->lead && (run->is_split || !record->overruled))
            judge_record(record, verdict);
}
