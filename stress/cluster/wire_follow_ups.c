#include "stress/cluster/wire_follow_ups.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/number.h"
#include "common/output/jsonl.h"

#define MAX_CANDIDATES 12U /* of a finding, so that it fits in a message with any names */
#define TESTS_AT_ONCE 32U
#define OBSERVATIONS_AT_ONCE 12U
/* A list of ranks is a string, with two of these digits for each, so that thousands fit. */
static const char rank_digits[] =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";
#define RANK_BASE 64U
#define NEXT_GROUP ' '

#define FIELD(type, member, max)                                                                   \
    {                                                                                              \
#member, offsetof(type, member), max                                                       \
    }
static const struct field command_fields[] = {
    FIELD(struct follow_up_command, kind, ROUND_OF_CHECK),
    FIELD(struct follow_up_command, one_way, 1),
    FIELD(struct follow_up_command, pauses, 1),
    FIELD(struct follow_up_command, resumes, 1),
    FIELD(struct follow_up_command, link_timeout_ns, NUMBER_MAX_TIME_NS),
    {0},
};

#define PORT_FIELD(member)                                                                         \
    {                                                                                              \
#member, offsetof(struct host_figures, port.member), INT64_MAX                             \
    }
static const struct field host_fields[] = {
    FIELD(struct host_figures, probe_wait_ns, NUMBER_MAX_TIME_NS),
    FIELD(struct host_figures, load_wait_ppm, PARTS_PER_MILLION),
    FIELD(struct host_figures, breaks, INT64_MAX),
    PORT_FIELD(sent_packets),
    PORT_FIELD(received_packets),
    PORT_FIELD(lost_outbound),
    PORT_FIELD(lost_inbound),
    PORT_FIELD(resends),
    PORT_FIELD(duplicates),
    {0},
};

static char *put_rank(char *text, size_t rank)
{
    *text++ = rank_digits[rank / RANK_BASE];
    *text++ = rank_digits[rank % RANK_BASE];
    *text = '\0';
    return text;
}

/* Moves past the rank. Returns NO_INDEX unless the text begins with one of this cluster. */
static size_t take_rank(const struct cluster_state *cluster, const char **text)
{
    size_t rank = 0;
    for (size_t i = 0; i < 2; i++) {
        const char *digit = **text ? strchr(rank_digits, *(*text)++) : NULL;
        if (!digit)
            return NO_INDEX;
        rank = rank * RANK_BASE + (size_t)(digit - rank_digits);
    }
    return rank < cluster->hosts.count ? rank : NO_INDEX;
}

static void add_pairs(struct json_object *to, const char *key, const struct host_pair *pairs,
                      size_t count)
{
    char text[4 * FOLLOW_UP_MAX_PAIRS + 1], *end = text;
    for (size_t i = 0; i < count; i++)
        end = put_rank(put_rank(end, pairs[i].a), pairs[i].b);
    if (count)
        json_object_object_add(to, key, json_object_new_string(text));
}

static bool are_on_subnet(const struct cluster_state *cluster, const struct command *command,
                          size_t a, size_t b)
{
    /* A rank that has not yet been sent the subnets never acts on a command. */
    return a < cluster->hosts.count && b < cluster->hosts.count && a != b &&
           (command->subnet >= cluster->subnet_count ||
            (cluster_is_on_subnet(cluster, command->subnet, a) &&
             cluster_is_on_subnet(cluster, command->subnet, b)));
}

static bool read_pairs(const struct cluster_state *cluster, const struct command *command,
                       const char *text, struct host_pair *pairs, size_t room, size_t *count)
{
    for (*count = 0; *text; ++*count) {
        size_t a = take_rank(cluster, &text), b = take_rank(cluster, &text);
        if (*count == room || !are_on_subnet(cluster, command, a, b))
            return false;
        pairs[*count] = (struct host_pair){(uint16_t)a, (uint16_t)b};
    }
    return true;
}

void wire_add_follow_up(struct json_object *command, const struct follow_up_command *follow_up)
{
    if (!follow_up->enabled)
        return;
    struct json_object *object = jsonl_add_object(command, "follow_up");
    fields_add(object, command_fields, follow_up);
    add_pairs(object, "pairs", follow_up->pairs, follow_up->pair_count);
    add_pairs(object, "failed", follow_up->failed, follow_up->failed_count);
    struct json_object *retries =
        follow_up->retry_count ? jsonl_add_array(command, "retries") : NULL;
    for (const struct retry *each = follow_up->retries;
         each < follow_up->retries + follow_up->retry_count; each++) {
        struct json_object *retry = jsonl_add_array(retries, NULL);
        jsonl_add_uint(retry, NULL, each->node);
        jsonl_add_uint(retry, NULL, each->helper);
        jsonl_add_uint(retry, NULL, each->id);
        jsonl_add_uint(retry, NULL, (uint64_t)(each->timeout_s * 1000));
    }
}

static bool read_retries(const struct cluster_state *cluster, struct json_object *array,
                         struct command *command)
{
    struct follow_up_command *follow_up = &command->follow_up;
    follow_up->retry_count = MIN(value_length(array), MAX_RETRIES);
    for (size_t i = 0; i < follow_up->retry_count; i++) {
        uint32_t of[4];
        for (size_t j = 0; j < 4; j++)
            of[j] = (uint32_t)fmin(value_number(value_item(value_item(array, i), j), UINT32_MAX),
                                   UINT32_MAX);
        if (!are_on_subnet(cluster, command, of[0], of[1]))
            return false;
        follow_up->retries[i] =
            (struct retry){(uint16_t)of[0], (uint16_t)of[1], of[2], of[3] / 1e3};
    }
    return true;
}

bool wire_read_follow_up(const struct cluster_state *cluster, struct json_object *message,
                         struct command *command, struct verdict *why)
{
    struct follow_up_command *follow_up = &command->follow_up;
    struct json_object *object = value_at(message, "follow_up");
    follow_up->enabled = object != NULL;
    if (!object)
        return true;
    if (!read_pairs(cluster, command, string_at(object, "pairs"), follow_up->pairs,
                    FOLLOW_UP_MAX_PAIRS, &follow_up->pair_count) ||
        !read_pairs(cluster, command, string_at(object, "failed"), follow_up->failed,
                    MAX_FAILED_IN_COMMAND, &follow_up->failed_count) ||
        !read_retries(cluster, value_at(message, "retries"), command))
        return field_is_bad(why, "follow_up");
    return fields_read(object, command_fields, follow_up, why);
}

static void add_if_measured(struct json_object *object, const char *key, double value)
{
    if (value > 0)
        jsonl_add_double(object, key, value);
}

static void add_test(struct json_object *object, const struct pair_test *test)
{
    jsonl_add_uint(object, "to", test->to);
    add_if_measured(object, "failure", test->failure);
    add_if_measured(object, "rtt_us", test->rtt_us);
    add_if_measured(object, "bytes_per_s", test->bytes_per_s);
    add_if_measured(object, "request_us", test->request_us);
    add_if_measured(object, "answers", test->answers);
    add_if_measured(object, "packets", test->packets);
    add_if_measured(object, "lost", test->lost);
    add_if_measured(object, "datagrams", test->datagrams);
    add_if_measured(object, "lost_datagrams", test->lost_datagrams);
    add_if_measured(object, "link_s", test->link_s);
    jsonl_add_double(object, "first_s", test->first_s);
    jsonl_add_double(object, "last_s", test->last_s);
    if (test->cause)
        jsonl_add_string(object, "cause", test->cause);
}

/* A figure is NAN unless it is above 0, and a count is 0. */
static float figure_at(struct json_object *object, const char *key)
{
    double value = number_at(object, key);
    return value >= 1e-6 ? (float)value : NAN;
}

static float count_at(struct json_object *object, const char *key)
{
    return fmaxf(figure_at(object, key), 0);
}

static bool read_test(const struct cluster_state *cluster, size_t rank, struct json_object *object,
                      struct pair_test *test, struct verdict *why)
{
    uint64_t to;
    if (!field_read(object, "to", cluster->hosts.count - 1, &to, why))
        return false;
    *test = (struct pair_test){
        .from = (uint16_t)rank,
        .to = (uint16_t)to,
        .failure = (enum test_failure)fminf(count_at(object, "failure"), FAILURES),
        .rtt_us = figure_at(object, "rtt_us"),
        .bytes_per_s = figure_at(object, "bytes_per_s"),
        .request_us = figure_at(object, "request_us"),
        .answers = count_at(object, "answers"),
        .packets = count_at(object, "packets"),
        .lost = count_at(object, "lost"),
        .datagrams = count_at(object, "datagrams"),
        .lost_datagrams = count_at(object, "lost_datagrams"),
        .link_s = fminf(count_at(object, "link_s"), (float)VALUE_MAX_SECONDS),
        .first_s = seconds_at(object, "first_s"),
        .last_s = seconds_at(object, "last_s"),
        .cause = string_at(object, "cause")};
    return (to != rank && test->failure < FAILURES && test->first_s >= 0 && test->last_s >= 0) ||
           field_is_bad(why, "tests");
}

struct json_object *wire_results(struct cluster_state *cluster)
{
    struct node_results *results = &cluster->nodes[cluster->rank].results;
    if (!results->unsent)
        return NULL;
    struct json_object *message = jsonl_line("results");
    jsonl_add_uint(message, "step", results->step);
    jsonl_add_uint(message, "first", results->sent);
    fields_add(message, host_fields, &results->host);
    struct json_object *tests = jsonl_add_array(message, "tests");
    for (size_t room = TESTS_AT_ONCE; room && results->sent < results->count; room--)
        add_test(jsonl_add_object(tests, NULL), &results->tests[results->sent++]);
    if (results->retry_id) {
        jsonl_add_uint(message, "retry_id", results->retry_id);
        add_test(jsonl_add_object(message, "retry"), &results->retry);
    }
    results->unsent = results->sent < results->count;
    return message;
}

static bool read_retry_result(struct cluster_state *cluster, size_t rank,
                              struct json_object *message, struct verdict *why)
{
    struct node_results *results = &cluster->nodes[rank].results;
    struct pair_test test;
    uint64_t id;
    if (!field_read(message, "retry_id", UINT32_MAX, &id, why) ||
        !read_test(cluster, rank, value_at(message, "retry"), &test, why))
        return false;
    results->retry_id = (uint32_t)id;
    results->retry = test;
    results->retry.cause = NULL;
    return true;
}

bool wire_read_results(struct cluster_state *cluster, size_t rank, struct json_object *message,
                       struct verdict *why)
{
    struct node_results *results = &cluster->nodes[rank].results;
    struct json_object *tests = value_at(message, "tests");
    struct host_figures host;
    uint64_t step, first;
    if (!field_read(message, "step", INT64_MAX, &step, why) ||
        !field_read(message, "first", cluster->hosts.count, &first, why) ||
        !fields_read(message, host_fields, &host, why))
        return false;
    if (first + value_length(tests) > cluster->hosts.count)
        return field_is_bad(why, "tests");
    for (size_t i = 0; i < value_length(tests); i++) {
        struct pair_test test;
        if (!read_test(cluster, rank, value_item(tests, i), &test, why))
            return false;
        if (!results_put(results, step, first + i, &test))
            return field_is_bad(why, "first");
    }
    results_set_host(results, step, &host);
    return !value_at(message, "retry") || read_retry_result(cluster, rank, message, why);
}

struct json_object *wire_evidence(const struct cluster_state *cluster, uint64_t since, size_t *next)
{
    const struct observations *evidence = &cluster->evidence;
    struct json_object *message = NULL, *array = NULL;
    for (; *next < evidence->count && value_length(array) < OBSERVATIONS_AT_ONCE; ++*next) {
        if (evidence->of[*next].revision <= since)
            continue;
        if (!message) {
            message = jsonl_line("evidence");
            array = jsonl_add_array(message, "observations");
        }
        struct json_object *object = observation_to_json(&evidence->of[*next]);
        jsonl_add_uint(object, "index", *next);
        json_object_array_add(array, object);
    }
    return message;
}

bool wire_read_evidence(struct cluster_state *cluster, struct json_object *message,
                        struct verdict *why)
{
    struct json_object *array = value_at(message, "observations");
    for (size_t i = 0; i < value_length(array); i++) {
        struct observation seen;
        uint64_t index;
        if (!field_read(value_item(array, i), "index", cluster->evidence.count, &index, why))
            return false;
        if (!observation_from_json(&seen, value_item(array, i), cluster->hosts.count,
                                   cluster->subnet_count))
            return field_is_bad(why, "observations");
        observations_put(&cluster->evidence, index, &seen);
    }
    return true;
}

static size_t rank_of(const struct cluster_state *cluster, const char *name)
{
    size_t rank = 0;
    while (rank < cluster->hosts.count && strcmp(cluster->hosts.names[rank], name) != 0)
        rank++;
    return rank;
}

/* Candidates are nested deeper than a channel allows, so their ends travel in one array. */
static void flatten_candidates(struct json_object *message)
{
    struct json_object *links = value_at(message, "candidates");
    struct json_object *all = links ? jsonl_add_array(message, "candidate_ends") : NULL;
    for (size_t i = 0; all && i < 2 * value_length(links); i++)
        json_object_array_add(
            all, json_object_get(value_item(value_at(value_item(links, i / 2), "ends"), i % 2)));
    json_object_object_del(message, "candidates");
}

/* Ranks stand for the names of the hosts, which might not fit in a message. */
struct json_object *wire_finding(const struct cluster_state *cluster, size_t index)
{
    struct finding finding = cluster->findings.of[index];
    char ranks[3 * CLUSTER_MAX_NODES + 1] = "", *end = ranks;
    for (size_t i = 0; i < finding.host_count && i < CLUSTER_MAX_NODES; i++) {
        size_t rank = rank_of(cluster, finding.hosts[i]);
        if (i && finding.groups && finding.groups[i] != finding.groups[i - 1])
            *end++ = NEXT_GROUP;
        *end = '\0';
        if (rank < cluster->hosts.count)
            end = put_rank(end, rank);
    }
    finding.host_count = 0;
    finding.groups = NULL;
    finding.candidate_count = MIN(finding.candidate_count, MAX_CANDIDATES);
    struct json_object *message = finding_to_json(&finding);
    flatten_candidates(message);
    jsonl_add_string(message, "type", "finding");
    jsonl_add_uint(message, "index", index);
    jsonl_add_uint(message, "count", cluster->findings.count + cluster->findings.omitted);
    json_object_object_add(message, "ranks", json_object_new_string(ranks));
    return message;
}

static void pair_up_candidates(struct json_object *message)
{
    struct json_object *all = value_at(message, "candidate_ends");
    struct json_object *links = jsonl_add_array(message, "candidates");
    for (size_t i = 0; i + 1 < value_length(all) && i < 2 * MAX_CANDIDATES; i += 2) {
        struct json_object *ends = jsonl_add_array(jsonl_add_object(links, NULL), "ends");
        json_object_array_add(ends, json_object_get(value_item(all, i)));
        json_object_array_add(ends, json_object_get(value_item(all, i + 1)));
    }
}

/* Turns the ranks back into the members "hosts" and "groups". */
static bool name_hosts(const struct cluster_state *cluster, struct json_object *message)
{
    const char *text = string_at(message, "ranks");
    struct json_object *hosts = jsonl_add_array(message, "hosts");
    struct json_object *groups =
        strchr(text, NEXT_GROUP) ? jsonl_add_array(message, "groups") : NULL;
    struct json_object *group = groups ? jsonl_add_array(groups, NULL) : NULL;
    while (*text) {
        if (*text == NEXT_GROUP) {
            group = jsonl_add_array(groups, NULL);
            text++;
            continue;
        }
        size_t rank = take_rank(cluster, &text);
        if (rank == NO_INDEX)
            return false;
        jsonl_add_string(hosts, NULL, cluster->hosts.names[rank]);
        if (group)
            jsonl_add_null(group, NULL); /* only the size of each group is read */
    }
    return true;
}

/* After a redial the findings come again, from the first. */
bool wire_read_finding(struct cluster_state *cluster, struct json_object *message,
                       struct verdict *why)
{
    uint64_t index, count;
    if (!field_read(message, "index", WIRE_MAX_FINDINGS - 1, &index, why) ||
        !field_read(message, "count", UINT32_MAX, &count, why))
        return false;
    if (!index)
        findings_free(&cluster->findings);
    pair_up_candidates(message);
    if (index != cluster->findings.count || index >= count || !name_hosts(cluster, message) ||
        !findings_read(&cluster->findings, message))
        return field_is_bad(why, "finding");
    cluster->findings.omitted = count - MIN(count, cluster->findings.count);
    return true;
}
