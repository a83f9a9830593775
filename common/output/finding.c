#include "common/output/finding.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/output/json_read.h"
#include "common/output/jsonl.h"

#define MAX_PRINTED 40U
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static const char *const kind_names[FINDING_KINDS] = {"node",   "port", "pair",  "group",
                                                      "switch", "link", "fabric"};
static const char *const fault_names[FAULTS] = {
    [FAULT_FAILED] = "failed",
    [FAULT_MISSING] = "missing",
    [FAULT_DIED] = "died",
    [FAULT_CUT_OFF] = "cut_off",
    [FAULT_INTERRUPTED] = "interrupted",
    [FAULT_UNTESTED] = "untested",
    [FAULT_UNREACHABLE] = "unreachable",
    [FAULT_OUTAGE] = "outage",
    [FAULT_MTU] = "mtu",
    [FAULT_LOSSY] = "lossy",
    [FAULT_BANDWIDTH] = "bandwidth",
    [FAULT_LATENCY] = "latency",
    [FAULT_RECONNECTS] = "reconnects",
    [FAULT_BUSY] = "busy",
    [FAULT_ERRORS] = "errors",
    [FAULT_DEGRADED] = "degraded",
    [FAULT_DOWN] = "down",
    [FAULT_DIFFERS] = "differs",
    [FAULT_SILENT] = "silent",
    [FAULT_NO_ROUTE] = "no_route",
    [FAULT_NO_MANAGER] = "no_manager",
    [FAULT_TWO_MASTERS] = "two_masters",
    [FAULT_MOVED] = "moved",
    [FAULT_SLOWED] = "slowed",
    [FAULT_ADDED] = "added",
    [FAULT_REPLACED] = "replaced",
};
static const char *const direction_names[] = {"", "send", "receive"};

const char *finding_kind_name(enum finding_kind kind)
{
    return kind_names[kind];
}

const char *fault_name(enum fault fault)
{
    return fault_names[fault];
}

static size_t room_for(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *copy_text(char **next, const char *text)
{
    char *copy = *next;
    *next += room_for(text);
    return text && text[0] ? text_safe(copy, room_for(text), text, room_for(text)) : NULL;
}

static size_t room_for_ends(const struct link_end *ends)
{
    return room_for(ends[0].name) + room_for(ends[1].name);
}

static void copy_ends(char **next, struct link_end copy[2], const struct link_end from[2])
{
    for (size_t i = 0; i < 2; i++)
        copy[i] = (struct link_end){copy_text(next, from[i].name), from[i].port};
}

/* One block holds the array of hosts, then the candidates, the groups, and all the text. */
static bool copy_finding(struct finding *copy, const struct finding *from, const char *detail)
{
    size_t count = from->host_count;
    size_t size = count * (sizeof(char *) + sizeof(unsigned)) + room_for(detail) +
                  room_for(from->port) + room_for(from->subnet) + room_for_ends(from->ends);
    for (size_t i = 0; i < from->candidate_count; i++)
        size += sizeof(struct link_ends) + room_for_ends(from->candidates[i].ends);
    for (size_t i = 0; i < count; i++)
        size += room_for(from->hosts[i]);
    const char **hosts = malloc(size);
    if (!hosts)
        return false;
    struct link_ends *candidates = (struct link_ends *)(hosts + count);
    unsigned *groups = (unsigned *)(candidates + from->candidate_count);
    char *next = (char *)(groups + count);
    *copy = *from;
    copy->hosts = hosts;
    copy->groups = from->groups ? memcpy(groups, from->groups, count * sizeof(*groups)) : NULL;
    for (size_t i = 0; i < count; i++)
        hosts[i] = copy_text(&next, from->hosts[i]) ?: "";
    copy->detail = copy_text(&next, detail) ?: "";
    copy->port = copy_text(&next, from->port);
    copy->subnet = copy_text(&next, from->subnet);
    copy_ends(&next, copy->ends, from->ends);
    copy->candidates = candidates;
    for (size_t i = 0; i < from->candidate_count; i++)
        copy_ends(&next, candidates[i].ends, from->candidates[i].ends);
    return true;
}

static bool make_room(struct findings *findings)
{
    struct finding *grown = array_grow(findings->of, findings->count, FINDINGS_MAX, sizeof(*grown));
    if (grown)
        findings->of = grown;
    return grown != NULL;
}

void findings_add(struct findings *findings, const struct finding *finding, const char *format, ...)
{
    char detail[VERDICT_REASON_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);
    if (make_room(findings) && copy_finding(&findings->of[findings->count], finding, detail)) {
        findings->count++;
        return;
    }
    findings->omitted++;
    findings->omitted_fails |= finding->fails;
}

static bool same_text(const char *a, const char *b)
{
    return strcmp(a ?: "", b ?: "") == 0;
}

static bool same_ends(const struct link_end a[2], const struct link_end b[2])
{
    return same_text(a[0].name, b[0].name) && a[0].port == b[0].port &&
           same_text(a[1].name, b[1].name) && a[1].port == b[1].port;
}

static bool same_part_and_fault(const struct finding *a, const struct finding *b)
{
    bool same = a->kind == b->kind && a->fault == b->fault && a->fails == b->fails &&
                a->host_count == b->host_count && a->candidate_count == b->candidate_count &&
                same_ends(a->ends, b->ends);
    for (size_t i = 0; same && i < a->host_count; i++)
        same = same_text(a->hosts[i], b->hosts[i]);
    for (size_t i = 0; same && i < a->candidate_count; i++)
        same = same_ends(a->candidates[i].ends, b->candidates[i].ends);
    return same && same_text(a->port, b->port) && same_text(a->subnet, b->subnet);
}

bool findings_have(const struct findings *findings, const struct finding *finding)
{
    for (size_t i = 0; i < findings->count; i++)
        if (same_part_and_fault(&findings->of[i], finding))
            return true;
    return false;
}

void findings_merge(struct findings *into, const struct findings *from)
{
    size_t earlier = into->count;
    for (size_t i = 0; i < from->count; i++) {
        size_t match = 0;
        while (match < earlier && !same_part_and_fault(&into->of[match], &from->of[i]))
            match++;
        if (match == earlier)
            findings_add(into, &from->of[i], "%s", from->of[i].detail);
    }
    into->omitted += from->omitted;
    into->omitted_fails |= from->omitted_fails;
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        free((void *)findings->of[i].hosts);
    free(findings->of);
    *findings = (struct findings){0};
}

bool finding_names_suspects(const struct finding *finding)
{
    return finding->fails && (finding->kind == FINDING_NODE || finding->kind == FINDING_PORT);
}

bool findings_suspect(const struct findings *findings, const char *host)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->of[i];
        for (size_t j = 0; finding_names_suspects(finding) && j < finding->host_count; j++)
            if (strcmp(finding->hosts[j], host) == 0)
                return true;
    }
    return false;
}

void findings_judge(const struct findings *findings, struct verdict *verdict)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->of[i].fails)
            verdict_fail(verdict, "%s", findings->of[i].detail);
    if (findings->omitted_fails)
        verdict_fail(verdict, "there was no room for %zu more findings", findings->omitted);
}

static void add_groups(struct json_object *object, const struct finding *finding)
{
    struct json_object *groups = jsonl_add_array(object, "groups"), *group = NULL;
    for (size_t i = 0; i < finding->host_count; i++) {
        if (!i || finding->groups[i] != finding->groups[i - 1])
            group = jsonl_add_array(groups, NULL);
        jsonl_add_string(group, NULL, finding->hosts[i]);
    }
}

static void add_ends(struct json_object *object, const struct link_end *ends)
{
    struct json_object *array = jsonl_add_array(object, "ends");
    for (size_t i = 0; i < 2 && ends[i].name; i++) {
        struct json_object *end = jsonl_add_object(array, NULL);
        jsonl_add_string(end, "name", ends[i].name);
        jsonl_add_nonzero(end, "port", ends[i].port);
    }
}

static void add_candidates(struct json_object *object, const struct finding *finding)
{
    struct json_object *array = jsonl_add_array(object, "candidates");
    for (size_t i = 0; i < finding->candidate_count; i++)
        add_ends(jsonl_add_object(array, NULL), finding->candidates[i].ends);
}

struct json_object *finding_to_json(const struct finding *finding)
{
    struct json_object *object = json_object_new_object();
    jsonl_add_string(object, "kind", finding_kind_name(finding->kind));
    jsonl_add_string(object, "fault", fault_name(finding->fault));
    struct json_object *hosts = jsonl_add_array(object, "hosts");
    for (size_t i = 0; i < finding->host_count; i++)
        jsonl_add_string(hosts, NULL, finding->hosts[i]);
    if (finding->groups)
        add_groups(object, finding);
    if (finding->ends[0].name)
        add_ends(object, finding->ends);
    if (finding->candidate_count)
        add_candidates(object, finding);
    if (finding->port || finding->kind == FINDING_PORT)
        jsonl_add_string(object, "port", finding->port);
    if (finding->direction || finding->kind == FINDING_PORT)
        jsonl_add_string(object, "direction", direction_names[finding->direction]);
    if (finding->subnet)
        jsonl_add_string(object, "subnet", finding->subnet);
    jsonl_add_double(object, "first_s", finding->first_s > 0 ? finding->first_s : NAN);
    jsonl_add_double(object, "last_s", finding->last_s > 0 ? finding->last_s : NAN);
    if (finding->episodes > 1)
        jsonl_add_uint(object, "episodes", finding->episodes);
    jsonl_add_bool(object, "fails", finding->fails);
    jsonl_add_string(object, "detail", finding->detail);
    return object;
}

void findings_write(struct json_object *line, const struct findings *findings)
{
    struct json_object *array = jsonl_add_array(line, "findings");
    for (size_t i = 0; array && i < findings->count; i++)
        json_object_array_add(array, finding_to_json(&findings->of[i]));
    if (findings->omitted)
        jsonl_add_uint(line, "findings_omitted", findings->omitted);
}

/* Returns count if the word is not among the names. */
static size_t find_word(const char *word, const char *const *names, size_t count)
{
    size_t i = 0;
    while (i < count && strcmp(word, names[i]) != 0)
        i++;
    return i;
}

/* The hosts are listed group by group, so the groups' sizes say which host is in which. */
static bool read_groups(struct json_object *array, unsigned *groups, size_t host_count)
{
    size_t placed = 0;
    for (size_t group = 0; group < value_length(array); group++)
        for (size_t i = value_length(value_item(array, group)); i && placed < host_count; i--)
            groups[placed++] = (unsigned)group;
    return placed && placed == host_count;
}

static void read_ends(struct json_object *object, struct link_end ends[2])
{
    for (size_t i = 0; i < 2; i++) {
        struct json_object *end = value_item(value_at(object, "ends"), i);
        ends[i] = (struct link_end){string_at(end, "name"),
                                    (unsigned)fmax(value_number(value_at(end, "port"), 65535), 0)};
    }
}

static size_t read_candidates(struct json_object *array, struct link_ends *candidates)
{
    size_t count = 0;
    for (; count < value_length(array) && count < FINDING_MAX_CANDIDATES; count++)
        read_ends(value_item(array, count), candidates[count].ends);
    return count;
}

static struct finding read_plain_members(struct json_object *object)
{
    size_t fault = find_word(string_at(object, "fault"), fault_names, FAULTS);
    size_t direction =
        find_word(string_at(object, "direction"), direction_names, COUNT_OF(direction_names));
    struct finding finding = {
        .kind = (enum finding_kind)find_word(string_at(object, "kind"), kind_names, FINDING_KINDS),
        .fault = fault < FAULTS ? (enum fault)fault : FAULT_FAILED,
        .direction =
            direction < COUNT_OF(direction_names) ? (enum direction)direction : DIRECTION_NONE,
        .fails = flag_at(object, "fails"),
        .port = string_at(object, "port"),
        .subnet = string_at(object, "subnet"),
        .episodes = (unsigned)fmax(value_number(value_at(object, "episodes"), UINT32_MAX), 0),
        .first_s = fmax(seconds_at(object, "first_s"), 0),
        .last_s = fmax(seconds_at(object, "last_s"), 0),
    };
    read_ends(object, finding.ends);
    return finding;
}

bool findings_read(struct findings *findings, struct json_object *object)
{
    struct json_object *names = value_at(object, "hosts");
    struct finding finding = read_plain_members(object);
    size_t count = value_length(names);
    if (finding.kind == FINDING_KINDS || count > FINDING_MAX_HOSTS)
        return false;
    const char **hosts = calloc(count + 1, sizeof(*hosts) + sizeof(unsigned));
    if (!hosts)
        return false;
    unsigned *groups = (unsigned *)(hosts + count);
    for (size_t i = 0; i < count; i++)
        hosts[i] = value_string(value_item(names, i));
    struct link_ends candidates[FINDING_MAX_CANDIDATES];
    finding.candidates = candidates;
    finding.candidate_count = read_candidates(value_at(object, "candidates"), candidates);
    finding.hosts = hosts;
    finding.host_count = count;
    finding.groups = read_groups(value_at(object, "groups"), groups, count) ? groups : NULL;
    findings_add(findings, &finding, "%s", string_at(object, "detail"));
    free((void *)hosts);
    return true;
}

const char *finding_text(const struct finding *finding, char text[FINDING_TEXT])
{
    snprintf(text, FINDING_TEXT, "%s, %s: %s", finding_kind_name(finding->kind),
             fault_name(finding->fault), finding->detail);
    return text;
}

const char *finding_label(const struct finding *finding)
{
    return finding->fails ? "finding" : "note";
}

const char *findings_rest_text(const struct findings *findings, size_t shown,
                               char text[FINDING_TEXT])
{
    size_t kept = findings->count - shown, rest = kept + findings->omitted;
    if (!findings->omitted)
        snprintf(text, FINDING_TEXT, "%zu more, which --json lists", rest);
    else if (kept)
        snprintf(text, FINDING_TEXT, "%zu more, of which --json lists %zu", rest, kept);
    else
        snprintf(text, FINDING_TEXT, "%zu more, which --json does not list either", rest);
    return rest ? text : NULL;
}

void findings_print(const struct findings *findings, FILE *to)
{
    char text[FINDING_TEXT];
    size_t printed = 0;
    for (; printed < findings->count && printed < MAX_PRINTED; printed++) {
        const char *label = finding_label(&findings->of[printed]);
        fprintf(to, "%s:%*s%s\n", label, 11 - (int)strlen(label), "",
                finding_text(&findings->of[printed], text));
    }
    if (findings_rest_text(findings, printed, text))
        fprintf(to, "            and %s\n", text);
}
