#include "stress/logreport/record.h"

#include <json-c/linkhash.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <urds.h>

#include "common/output/json_read.h"
#include "common/output/jsonl.h"
#include "common/output/summary.h"

#define KEY_TEXT 160
/* A requested reset that keeps the link down for this long counts as a stall. */
#define PROMPT_RESET_S 1

static float weighted_mean(float a, uint32_t a_weight, float b, uint32_t b_weight)
{
    if (isnan(a) || isnan(b))
        return fmaxf(a, b);
    return (float)(((double)a * a_weight + (double)b * b_weight) / ((double)a_weight + b_weight));
}

static void merge_points(struct point *into, const struct point *next)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        into->of[figure] = figure == FIGURE_TAIL ? fmaxf(into->of[figure], next->of[figure])
                                                 : weighted_mean(into->of[figure], into->merged,
                                                                 next->of[figure], next->merged);
    into->start_s = fmin(into->start_s, next->start_s);
    into->end_s = fmax(into->end_s, next->end_s);
    into->merged += next->merged;
}

/* No plot has room for more, so a log of any length takes the same memory. */
static void halve_points(struct record *record)
{
    record->point_count /= 2;
    record->stride *= 2;
    for (size_t i = 0; i < record->point_count; i++) {
        record->points[i] = record->points[2 * i];
        merge_points(&record->points[i], &record->points[2 * i + 1]);
    }
}

static void add_point(struct record *record, struct point point, struct budget *budget)
{
    point.merged = 1;
    record->stride = record->stride ?: 1;
    if (isnan(point.start_s))
        return;
    if (record->point_count && record->points[record->point_count - 1].merged < record->stride) {
        merge_points(&record->points[record->point_count - 1], &point);
        return;
    }
    if (record->point_count == RECORD_MAX_POINTS)
        halve_points(record);
    if (record->stride > 1 ||
        budget_grow(budget, &record->points, record->point_count, sizeof(point)))
        record->points[record->point_count++] = point;
}

static void sum_interval(struct interval_sums *sums, struct json_object *line)
{
    double seconds = fmax(seconds_at(line, "length_s"), 0);
    if (isnan(number_at(line, "requests_per_s")))
        return;
    sums->seconds += seconds;
    sums->answered += seconds * number_at(line, "requests_per_s");
    sums->served += seconds * fmax(number_at(line, "served_per_s"), 0);
    sums->rdma_in += seconds * fmax(number_at(line, "rdma_in_bytes_per_s"), 0);
    sums->rdma_out += seconds * fmax(number_at(line, "rdma_out_bytes_per_s"), 0);
}

static void add_interval(struct record *record, struct json_object *line, struct budget *budget)
{
    struct json_object *rtt = value_at(line, "rtt_us");
    double end_s = seconds_at(line, "time_s"), median = number_at(rtt, "p50");
    double rate = number_at(line, "requests_per_s");
    sum_interval(&record->sums, line);
    record->has_medians |= !isnan(median);
    add_point(record,
              (struct point){
                  .start_s = end_s - seconds_at(line, "length_s"),
                  .end_s = end_s,
                  .of = {(float)(rate > 0 ? rate : fmax(rate, number_at(line, "served_per_s"))),
                         (float)(isnan(median) ? number_at(line, "rtt_mean_us") : median),
                         (float)number_at(rtt, "p99")}},
              budget);
}

static void add_reply(struct record *record, struct json_object *line, struct budget *budget)
{
    double time_s = seconds_at(line, "time_s");
    float rtt = (float)number_at(line, "rtt_us");
    double since_s =
        record->point_count ? record->points[record->point_count - 1].end_s : record->start_s;
    add_point(
        record,
        (struct point){isnan(time_s) ? NAN : fmin(since_s, time_s), time_s, {NAN, rtt, rtt}, 0},
        budget);
}

static void add_outage(struct record *record, enum outage_kind kind, double start_s,
                       double length_s, const char *text, struct budget *budget)
{
    if (isnan(start_s + length_s) ||
        !budget_grow(budget, &record->outages, record->outage_count, sizeof(*record->outages)))
        return;
    struct outage *outage = &record->outages[record->outage_count++];
    *outage = (struct outage){.start_s = start_s, .length_s = fmax(length_s, 0), .kind = kind};
    snprintf(outage->text, sizeof(outage->text), "%s", text);
}

/* The enum urds_reason of a link event. Logs of the first release have only its words, and of those
 * the report needs these two. */
static double link_reason(struct json_object *line)
{
    if (value_at(line, "reason_code"))
        return number_at(line, "reason_code");
    if (string_is(line, "reason", "reset on request"))
        return URDS_REASON_RESET;
    return string_is(line, "reason", "closed") ? URDS_REASON_CLOSED : URDS_REASON_NONE;
}

static void add_link_outage(struct record *record, struct json_object *line, double start_s,
                            double end_s, const char *outcome, struct budget *budget)
{
    char text[256];
    bool requested = link_reason(line) == URDS_REASON_RESET;
    snprintf(text, sizeof(text), "the link to %.64s %s: %.80s", string_at(line, "peer"), outcome,
             string_at(line, "reason"));
    enum outage_kind reset = end_s - start_s < PROMPT_RESET_S ? OUTAGE_RESET : OUTAGE_STALL;
    add_outage(record, requested ? reset : OUTAGE_BREAK, start_s, end_s - start_s, text, budget);
}

/* Replaces the line that the map has under the key, or with keep false removes it. */
static void file_line(struct json_object **map, const char *key, const struct log_line *line,
                      bool keep, struct budget *budget)
{
    *map = *map ?: json_object_new_object();
    if (!*map)
        return;
    struct json_object *old = value_at(*map, key);
    budget->spent -= old ? (size_t)value_uint(value_at(old, "cost")) : 0;
    json_object_object_del(*map, key);
    if (!keep || !budget_spend(budget, line->cost))
        return;
    jsonl_add_uint(line->record, "cost", line->cost);
    json_object_object_add(*map, key, json_object_get(line->record));
}

static void add_link_event(struct record *record, const struct log_line *line, bool up,
                           struct budget *budget)
{
    char key[KEY_TEXT];
    struct json_object *event = line->record;
    double time_s = seconds_at(event, "time_s");
    snprintf(key, sizeof(key), "%s %s", string_at(event, "local"), string_at(event, "peer"));
    if (up)
        add_link_outage(record, event, time_s - seconds_at(event, "outage_s"), time_s, "was down",
                        budget);
    if (up || (flag_at(event, "was_up") && link_reason(event) != URDS_REASON_CLOSED))
        file_line(&record->down, key, line, !up, budget);
}

/* The peer is such as "192.0.2.1:4001" or "[2001:db8::1]:4001". */
static bool is_at_host(const char *peer, const char *host)
{
    size_t length = strlen(host);
    peer += peer[0] == '[';
    return strncmp(peer, host, length) == 0 && peer[length] && strchr(":]%", peer[length]);
}

/* A cluster's rank has given up a peer, and logs nothing more of these links to it. */
static void end_outages_with(struct record *record, struct json_object *dropped,
                             struct budget *budget)
{
    if (!record->down)
        return;
    json_object_object_foreach(record->down, key, line) {
        if (!is_at_host(string_at(line, "peer"), string_at(dropped, "address")))
            continue;
        add_link_outage(record, line, seconds_at(line, "time_s"), seconds_at(dropped, "time_s"),
                        "was down until the peer was given up", budget);
        budget->spent -= (size_t)value_uint(value_at(line, "cost"));
        json_object_object_del(record->down, key);
    }
}

/* Each rank gives a peer up after --max-outage, so only the leader knows how long it was away. */
static void add_found_outages(struct record *record, struct budget *budget)
{
    struct json_object *findings = value_at(record->summary, "findings");
    for (size_t i = 0; record->pairs && i < value_length(findings); i++) {
        struct json_object *finding = value_item(findings, i);
        double first_s = seconds_at(finding, "first_s");
        if (string_is(finding, "fault", "outage") && !(number_at(finding, "episodes") > 1))
            add_outage(record, OUTAGE_BREAK, first_s, seconds_at(finding, "last_s") - first_s,
                       string_at(finding, "detail"), budget);
    }
}

static void add_silence(struct record *record, struct json_object *line, struct budget *budget)
{
    char text[256];
    snprintf(text, sizeof(text), "the task at %s had no answer, with its links up",
             string_at(line, "local"));
    add_outage(record, OUTAGE_STALL, seconds_at(line, "outage_start_s"),
               seconds_at(line, "outage_s"), text, budget);
}

static void add_port(struct record *record, const struct log_line *line, struct budget *budget)
{
    char key[KEY_TEXT];
    snprintf(key, sizeof(key), "%.64s:%.0f", string_at(line->record, "device"),
             number_at(line->record, "port"));
    file_line(&record->ports, key, line, true, budget);
}

static void add_summary(struct record *record, struct log_line *line, struct budget *budget)
{
    if (number_at(line->record, "format") > SUMMARY_FORMAT)
        budget->exceeded = "this is a later format than 1: read it with the version that wrote it";
    budget_spend(budget, line->cost);
    record->summary = json_object_get(line->record);
    struct json_object *nodes = value_at(record->summary, "nodes");
    for (size_t i = 0; i < value_length(nodes); i++)
        record->group_size += string_is(value_item(nodes, i), "state", "ok");
    record->pairs = line->pairs;
    line->pairs = NULL;
    pairs_complete(&record->pairs, record->summary, budget);
    add_found_outages(record, budget);
}

void record_add(struct record *record, struct log_line *line, struct budget *budget)
{
    struct json_object *object = line->record;
    const char *type = string_at(object, "type");
    double time_s = seconds_at(object, "time_s");
    record->start_s = fmin(record->start_s, time_s);
    record->end_s = fmax(record->end_s, time_s);
    record->between_steps = strcmp(type, "step") == 0;
    record->swept |= record->between_steps;
    if (strcmp(type, "interval") == 0)
        add_interval(record, object, budget);
    else if (strcmp(type, "reply") == 0)
        add_reply(record, object, budget);
    else if (strcmp(type, "link_up") == 0 || strcmp(type, "link_down") == 0)
        add_link_event(record, line, strcmp(type, "link_up") == 0, budget);
    else if (strcmp(type, "peer_dropped") == 0)
        end_outages_with(record, object, budget);
    else if (strcmp(type, "stall") == 0)
        add_silence(record, object, budget);
    else if (strcmp(type, "timeout") == 0)
        add_outage(record, OUTAGE_STALL, time_s, 0, "a ping timed out", budget);
    else if (strcmp(type, "port") == 0)
        add_port(record, line, budget);
    else if (strcmp(type, "summary") == 0)
        add_summary(record, line, budget);
    else if (strcmp(type, "start") == 0 && !record->start && budget_spend(budget, line->cost))
        record->start = json_object_get(object);
    json_object_put(object);
    pairs_free(line->pairs);
}

void record_close(struct record *record, struct budget *budget)
{
    if (!record->down)
        return;
    json_object_object_foreach(record->down, link, line) {
        (void)link;
        add_link_outage(record, line, seconds_at(line, "time_s"), record->end_s, "never came back",
                        budget);
    }
}

void record_free(struct record *record)
{
    json_object_put(record->start);
    json_object_put(record->summary);
    json_object_put(record->ports);
    json_object_put(record->down);
    pairs_free(record->pairs);
    free(record->points);
    free(record->outages);
}

bool record_passed(const struct record *record)
{
    return string_is(record->summary, "verdict", "pass") &&
           !value_length(value_at(record->summary, "reasons"));
}

bool record_is_ping(const struct record *record)
{
    return value_at(record->start, "destination") || value_at(record->summary, "late");
}

static size_t knowledge(const struct record *record)
{
    return 16 * record->group_size + (record->pairs ? 8 : 0) + (record_is_ping(record) ? 0 : 4) +
           (record->summary ? 2 : 0) + (number_at(record->summary, "sent") > 0);
}

bool record_knows_more(const struct record *record, const struct record *other)
{
    return knowledge(record) != knowledge(other) ? knowledge(record) > knowledge(other)
                                                 : record->order < other->order;
}

const char *record_name(const struct record *record)
{
    const char *host = string_at(record->start, "host");
    return host[0] ? host : record->file;
}
