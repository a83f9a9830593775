#include "stress/control/messages.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <urds.h>

#include "common/base/number.h"
#include "common/output/json_read.h"
#include "common/output/jsonl.h"

#define FLOWS_A_STATUS 8U

static const struct field plan_fields[] = {
    {"run_id", offsetof(struct plan, run_id), INT64_MAX},
    {"active_port", offsetof(struct plan, active_port), UINT16_MAX},
    {"pack", offsetof(struct plan, pack), 1},
    {"rate_per_s", offsetof(struct plan, rate), PLAN_MAX_RATE},
    {0},
};

/* These members are sent only in a bursty run. */
static const struct field burst_fields[] = {
    {"bursty", offsetof(struct plan, bursty), 1},
    {"bursts_in_step", offsetof(struct plan, bursts_in_step), 1},
    {0},
};

static const struct field limit_fields[] = {
    {"min_rate_per_s", offsetof(struct limits, min_rate), PLAN_MAX_RATE},
    {"max_p99_ns", offsetof(struct limits, max_p99_ns), NUMBER_MAX_TIME_NS},
    {"max_outage_ns", offsetof(struct limits, max_outage_ns), NUMBER_MAX_TIME_NS},
    {"max_reconnects", offsetof(struct limits, max_reconnects), PLAN_UNLIMITED},
    {0},
};

const char *stage_name(enum stage stage)
{
    static const char *const names[STAGES] = {"binding", "bound",    "linking", "linked",
                                              "running", "draining", "drained", "totalled",
                                              "judged",  "done"};
    return names[stage];
}

/* The first release sends no codes. It marks a fault of a port by these first words, and looks for
 * them. */
static const char port_health_words[] = "RDMA port ";

enum reason_code code_of_old_reason(const char *text)
{
    return strncmp(text, port_health_words, strlen(port_health_words)) == 0 ? REASON_PORT_HEALTH
                                                                            : REASON_OTHER;
}

static void add_reasons(struct json_object *message, const struct verdict *verdict)
{
    char text[VERDICT_REASON_TEXT + 32];
    struct json_object *reasons = jsonl_add_array(message, "reasons");
    struct json_object *codes = jsonl_add_array(message, "codes");
    for (uint32_t i = 0; i < verdict->count && i < STATUS_MAX_FAILURES; i++) {
        bool needs_mark = verdict->codes[i] == REASON_PORT_HEALTH &&
                          code_of_old_reason(verdict->reasons[i]) != REASON_PORT_HEALTH;
        snprintf(text, sizeof(text), "%s%s", needs_mark ? "RDMA port fault: " : "",
                 verdict->reasons[i]);
        jsonl_add_string(reasons, NULL, text);
        jsonl_add_string(codes, NULL, reason_code_name(verdict->codes[i]));
    }
}

static void read_reasons(struct json_object *message, struct verdict *into, const char *prefix)
{
    struct json_object *reasons = value_at(message, "reasons"), *codes = value_at(message, "codes");
    for (size_t i = 0; i < value_length(reasons) && i < STATUS_MAX_FAILURES; i++) {
        const char *text = value_string(value_item(reasons, i));
        enum reason_code code = codes ? reason_code_parse(value_string(value_item(codes, i)))
                                      : code_of_old_reason(text);
        verdict_fail_as(into, code, "%s%s", prefix, text);
    }
}

static struct json_object *versioned_message(const char *type, int protocol,
                                             const struct limits *limits)
{
    struct json_object *message = jsonl_line(type);
    jsonl_add_int(message, "protocol", protocol);
    jsonl_add_string(message, "version", URDS_VERSION);
    fields_add(message, limit_fields, limits);
    return message;
}

/* The sender and the reader are named "active" and "passive", so that the same sentence is right on
 * both sides. */
static bool read_versioned_message(struct json_object *message, const char *sender,
                                   const char *reader, struct limits *limits, struct verdict *why)
{
    uint64_t protocol;
    if (!field_read(message, "protocol", INT64_MAX, &protocol, why))
        return false;
    if (protocol == MESSAGES_PROTOCOL || protocol == MESSAGES_PROTOCOL_PAIRED)
        return fields_read(message, limit_fields, limits, why);
    verdict_fail(why,
                 "the %s side is rds-stress %.32s (protocol %" PRIu64 ") and the %s side is "
                 "%s (protocol %d): install the same version on both",
                 sender, string_at(message, "version"), protocol, reader, URDS_VERSION,
                 MESSAGES_PROTOCOL);
    return false;
}

struct json_object *hello_message(const struct plan *plan, bool resuming)
{
    struct json_object *message = versioned_message(
        resuming ? "resume" : "hello", plan->paired ? MESSAGES_PROTOCOL_PAIRED : MESSAGES_PROTOCOL,
        &plan->limits);
    fields_add(message, plan_fields, plan);
    if (plan->runs_to_follow)
        jsonl_add_uint(message, "runs_to_follow", plan->runs_to_follow);
    if (plan->planned_ns)
        jsonl_add_uint(message, "planned_ns", plan->planned_ns);
    if (plan->paths)
        jsonl_add_uint(message, "paths", plan->paths);
    if (plan->paired)
        jsonl_add_bool(message, "paired", true);
    if (plan->bursty)
        fields_add(message, burst_fields, plan);
    jsonl_add_string(message, "transport",
                     urds_transport_name((enum urds_transport)plan->transport));
    return message;
}

bool hello_read(struct json_object *message, struct plan *plan, bool *resuming, struct verdict *why)
{
    plan->runs_to_follow = value_uint(json_object_object_get(message, "runs_to_follow"));
    plan->paired = flag_at(message, "paired");
    *resuming = message_is(message, "resume");
    if (!*resuming && !message_is(message, "hello"))
        return field_is_bad(why, "type");
    if (!read_versioned_message(message, "active", "passive", &plan->limits, why) ||
        !fields_read(message, plan_fields, plan, why) ||
        (json_object_object_get(message, "bursty") &&
         !fields_read(message, burst_fields, plan, why)))
        return false;
    if (value_at(message, "planned_ns") &&
        !field_read(message, "planned_ns", INT64_MAX, &plan->planned_ns, why))
        return false;
    if (value_at(message, "paths") &&
        !field_read(message, "paths", FLOWS_MAX_A_PAIR, &plan->paths, why))
        return false;
    int transport = urds_transport_parse(string_at(message, "transport"));
    if (transport < 0) {
        verdict_fail(why, "rds-stress %.32s asks for the transport \"%.32s\", which %s lacks",
                     string_at(message, "version"), string_at(message, "transport"), URDS_VERSION);
        return false;
    }
    plan->transport = (uint64_t)transport;
    return true;
}

struct json_object *welcome_message(const struct limits *limits)
{
    return versioned_message("welcome", MESSAGES_PROTOCOL, limits);
}

bool welcome_read(struct json_object *message, struct limits *limits, struct verdict *why)
{
    uint32_t reasons = why->count;
    if (message_is(message, "welcome"))
        return read_versioned_message(message, "passive", "active", limits, why);
    if (message_is(message, "refusal"))
        read_reasons(message, why, "the passive side refused the run: ");
    return why->count == reasons && field_is_bad(why, "type");
}

bool is_old_refusal(struct json_object *message)
{
    return message_is(message, "refusal") && !value_at(message, "codes");
}

struct json_object *refusal_message(const struct verdict *reasons)
{
    struct json_object *message = jsonl_line("refusal");
    add_reasons(message, reasons);
    return message;
}

static void add_paths(struct json_object *message, const struct status_paths *paths)
{
    jsonl_add_uint(message, "flows_had", paths->had);
    if (!paths->is_surveyed)
        return;
    jsonl_add_uint(message, "flow_total", paths->total);
    jsonl_add_uint(message, "first_flow", paths->first);
    struct json_object *flows = jsonl_add_array(message, "flows");
    for (size_t i = paths->first; i < paths->count && i < paths->first + FLOWS_A_STATUS; i++)
        flow_write(jsonl_add_object(flows, NULL), &paths->flows[i]);
}

static bool read_paths(struct json_object *message, struct status_paths *paths, struct verdict *why)
{
    struct json_object *flows = value_at(message, "flows");
    uint64_t first;
    paths->is_known = value_at(message, "flows_had");
    if (paths->is_known && !field_read(message, "flows_had", FLOWS_MAX_A_PAIR, &paths->had, why))
        return false;
    if (!flows)
        return true;
    if (!field_read(message, "flow_total", FLOWS_MAX_A_PAIR, &paths->total, why) ||
        !field_read(message, "first_flow", paths->count, &first, why))
        return false;
    paths->is_surveyed = true;
    for (; paths->count < paths->total && paths->count - first < value_length(flows);
         paths->count++)
        if (!flow_read(value_item(flows, paths->count - first), &paths->flows[paths->count], why))
            return false;
    return true;
}

struct json_object *status_message(const struct side_status *status)
{
    struct json_object *message = jsonl_line("status");
    jsonl_add_string(message, "stage", stage_name(status->stage));
    jsonl_add_uint(message, "progress", status->progress);
    jsonl_add_uint(message, "faults", status->faults);
    if (status->stop_cause)
        jsonl_add_uint(message, "stop_cause", status->stop_cause);
    add_reasons(message, &status->failures);
    if (status->paths.is_known)
        add_paths(message, &status->paths);
    if (status->stage >= STAGE_TOTALLED)
        totals_write(message, &status->totals);
    if (status->stage >= STAGE_JUDGED)
        jsonl_add_string(message, "verdict", status->passed ? "pass" : "fail");
    return message;
}

bool status_read(struct json_object *message, struct side_status *status, struct verdict *why)
{
    enum stage stage = status->stage;
    struct totals totals = {0};
    if (!message_is(message, "status"))
        return field_is_bad(why, "type");
    while (stage < STAGES && strcmp(string_at(message, "stage"), stage_name(stage)) != 0)
        stage++;
    if (stage == STAGES)
        return field_is_bad(why, "stage");
    if (!field_read(message, "progress", INT64_MAX, &status->progress, why) ||
        !field_read(message, "faults", INT64_MAX, &status->faults, why) ||
        (stage >= STAGE_TOTALLED && !totals_read(message, &totals, why)))
        return false;
    if (value_at(message, "stop_cause") &&
        !field_read(message, "stop_cause", STOP_CAUSE_MAX, &status->stop_cause, why))
        return false;
    if (!read_paths(message, &status->paths, why))
        return false;
    status->stage = stage;
    status->totals = totals;
    status->passed = strcmp(string_at(message, "verdict"), "pass") == 0;
    read_reasons(message, &status->failures, "");
    return true;
}
