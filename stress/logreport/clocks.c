#include "stress/logreport/clocks.h"

#include <math.h>
#include <stdlib.h>

#include "common/output/json_read.h"
#include "common/output/jsonl.h"

#define KEY_TEXT 320

/* A map from text to a record. It is not charged to the budget, since its keys come from nodes that
 * were. */
struct record_map {
    struct record *records;
    struct json_object *indexes;
};

static struct record *map_find(const struct record_map *map, const char *key)
{
    struct json_object *index = value_at(map->indexes, key);
    return index ? &map->records[json_object_get_int64(index)] : NULL;
}

static void map_set(struct record_map *map, const char *key, const struct record *record)
{
    jsonl_add_int(map->indexes, key, record - map->records);
}

static void shift(struct record *record, double seconds)
{
    if (isnan(seconds))
        return;
    record->start_s += seconds;
    record->end_s += seconds;
    for (size_t i = 0; i < record->point_count; i++) {
        record->points[i].start_s += seconds;
        record->points[i].end_s += seconds;
    }
    for (size_t i = 0; i < record->outage_count; i++)
        record->outages[i].start_s += seconds;
}

/* The summary comes first, because a rank's knowledge of the start improves as the run goes on. */
static struct json_object *line_with_run_id(const struct record *record)
{
    return value_at(record->summary, "run_id") ? record->summary : record->start;
}

/* Returns NULL if the record has no run_id. */
static const char *run_key(const struct record *record, char key[KEY_TEXT])
{
    double run_id = number_at(line_with_run_id(record), "run_id");
    snprintf(key, KEY_TEXT, "%.0f", run_id);
    return isnan(run_id) ? NULL : key;
}

/* When the run began, by the clock of the record's own host. */
static double began_s(const struct record *record)
{
    struct json_object *line = line_with_run_id(record);
    return seconds_at(line, "time_s") - seconds_at(line, "run_elapsed_s");
}

static void align_by_run_id(struct record_map *map, size_t count)
{
    char key[KEY_TEXT];
    for (struct record *record = map->records; record < map->records + count; record++) {
        if (!run_key(record, key))
            continue;
        const struct record *best = map_find(map, key);
        if (!best || record_knows_more(record, best))
            map_set(map, key, record);
        if (!record->start)
            record->start_s = fmin(record->start_s, began_s(record));
    }
    for (struct record *record = map->records; record < map->records + count; record++) {
        const struct record *best = run_key(record, key) ? map_find(map, key) : NULL;
        if (best)
            shift(record, began_s(best) - began_s(record));
    }
}

/* Returns NULL if the summary or node has no rate. */
static const char *rate_key(struct json_object *figures, char key[KEY_TEXT])
{
    double rate = number_at(figures, "requests_per_s");
    snprintf(key, KEY_TEXT, "%.256s %.6f", string_at(figures, "host"), rate);
    return rate > 0 ? key : NULL;
}

/* The first release logs no run_id. But a leader's summary repeats the rate of each member to six
 * decimals, which tells just as well which run a member's log belongs to. */
static void align_by_rate(struct record_map *map, size_t count)
{
    char key[KEY_TEXT];
    for (const struct record *leader = map->records; leader < map->records + count; leader++) {
        struct json_object *nodes = value_at(leader->summary, "nodes");
        for (size_t i = 0; i < value_length(nodes); i++)
            if (rate_key(value_item(nodes, i), key))
                map_set(map, key, leader);
    }
    for (struct record *member = map->records; member < map->records + count; member++) {
        const struct record *leader =
            !member->group_size && rate_key(member->summary, key) ? map_find(map, key) : NULL;
        if (leader &&
            !(value_at(member->summary, "run_id") && value_at(leader->summary, "run_id")) &&
            (member->start_s > leader->end_s || member->end_s < leader->start_s))
            shift(member, leader->end_s - member->end_s);
    }
}

/* Records with no time come last. */
static int compare_starts(const void *first, const void *second)
{
    const struct record *a = first, *b = second;
    double a_s = fmin(a->start_s, INFINITY), b_s = fmin(b->start_s, INFINITY);
    return a_s != b_s ? (a_s > b_s) - (a_s < b_s) : (a->order > b->order) - (a->order < b->order);
}

/* Whether the record is of a rank that was refused, or that led nobody but itself. */
static bool never_joined(const struct record *record)
{
    return value_at(record->summary, "rank") && !record->start &&
           (record->group_size == 1 ||
            (!record->group_size && !value_at(record->summary, "run_id")));
}

static void note_missing_hosts(struct record_map *map, const struct record *leader)
{
    struct json_object *nodes = value_at(leader->summary, "nodes");
    for (size_t i = 0; i < value_length(nodes); i++)
        if (string_is(value_item(nodes, i), "state", "missing"))
            map_set(map, string_at(value_item(nodes, i), "host"), leader);
}

/* Goes through the sorted records in one direction. For each rank that never joined, it stores in
 * shifts the seconds to the last run that listed it as missing, unless a smaller shift is there
 * already. */
static void find_nearest_runs(struct record_map *map, size_t count, bool backwards, double *shifts)
{
    for (size_t step = 0; step < count; step++) {
        size_t i = backwards ? count - 1 - step : step;
        const struct record *record = &map->records[i];
        const struct record *leader = map_find(map, string_at(record->summary, "host"));
        if (never_joined(record) && leader) {
            double seconds =
                fmin(fmax(record->start_s, leader->start_s), leader->end_s) - record->start_s;
            if (!(fabs(shifts[i]) < fabs(seconds)))
                shifts[i] = seconds;
        }
        /* A rank that led only itself is no evidence of a run, except in a cluster of two. */
        if (record->group_size > 1 || value_length(value_at(record->summary, "nodes")) == 2)
            note_missing_hosts(map, record);
    }
}

static struct record_map *emptied(struct record_map *map, struct budget *budget)
{
    json_object_put(map->indexes);
    map->indexes = json_object_new_object();
    if (!map->indexes)
        budget->exceeded = "out of memory";
    return map;
}

static void place_those_that_never_joined(struct record_map *map, size_t count,
                                          struct budget *budget)
{
    double *shifts = calloc(count, sizeof(*shifts));
    if (!shifts) {
        budget->exceeded = "out of memory";
        return;
    }
    for (size_t i = 0; i < count; i++)
        shifts[i] = NAN;
    find_nearest_runs(emptied(map, budget), count, false, shifts);
    find_nearest_runs(emptied(map, budget), count, true, shifts);
    for (size_t i = 0; i < count; i++)
        shift(&map->records[i], shifts[i]);
    free(shifts);
}

void clocks_align(struct record *records, size_t count, struct budget *budget)
{
    struct record_map map = {.records = records};
    if (!count)
        return;
    align_by_run_id(emptied(&map, budget), count);
    align_by_rate(emptied(&map, budget), count);
    qsort(records, count, sizeof(*records), compare_starts);
    place_those_that_never_joined(&map, count, budget);
    qsort(records, count, sizeof(*records), compare_starts);
    json_object_put(map.indexes);
}
