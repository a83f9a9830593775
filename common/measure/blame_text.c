/* Turns a culprit into a finding. Every figure in a sentence comes from one observation, together
 * with the limit that this observation was judged by. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/number.h"
#include "common/measure/culprit.h"

#define MAX_NAMED_IN_SET 4U
#define MAX_SETS_NAMED 3U

/* The hosts of a group, set by set. */
struct group_member {
    const char *name, *first_name; /* its own, and the least in its set */
    size_t set_size;
};

void detail_add(struct detail *detail, const char *format, ...)
{
    size_t length = strlen(detail->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail->text + length, sizeof(detail->text) - length, format, arguments);
    va_end(arguments);
}

static enum fault fault_of(const struct culprit *culprit)
{
    static const enum fault faults[MEASURES] = {
        [MEASURE_CONTACT] = FAULT_UNREACHABLE, [MEASURE_LARGE_MESSAGES] = FAULT_MTU,
        [MEASURE_LOSS] = FAULT_LOSSY,          [MEASURE_BANDWIDTH] = FAULT_BANDWIDTH,
        [MEASURE_LATENCY] = FAULT_LATENCY,     [MEASURE_REQUEST_TIME] = FAULT_LATENCY,
        [MEASURE_BREAKS] = FAULT_RECONNECTS};
    bool ended = culprit->measure == MEASURE_CONTACT && culprit->recovered;
    return ended ? FAULT_OUTAGE : faults[culprit->measure];
}

/* What the part does wrong, to follow its name. */
static const char *complaint(const struct culprit *culprit)
{
    static const char *const complaints[MEASURES] = {[MEASURE_CONTACT] = "had no contact",
                                                     [MEASURE_LARGE_MESSAGES] =
                                                         "could exchange only small messages",
                                                     [MEASURE_LOSS] = "lost packets",
                                                     [MEASURE_BANDWIDTH] = "had low bandwidth",
                                                     [MEASURE_LATENCY] = "had slow round trips",
                                                     [MEASURE_REQUEST_TIME] = "had slow requests",
                                                     [MEASURE_BREAKS] = "had links break"};
    return complaints[culprit->measure];
}

static const char *seconds_text(double seconds, char text[NUMBER_TEXT])
{
    return number_duration_text((int64_t)fmin(seconds * 1e9, 1e18), text);
}

/* Rounding must not make a value look equal to the limit that it is past. */
static int digits_to_tell_apart(double value, double limit)
{
    int digits = 3;
    while (digits < 8 && fabs(value - limit) < 2 * fmax(value, limit) * pow(10, 1 - digits))
        digits++;
    return digits;
}

static void say_number(struct detail *detail, double value, int digits, const char *unit)
{
    int whole_digits = value > 0 ? (int)floor(log10(value)) + 1 : 1;
    detail_add(detail, "%.*f%s", digits > whole_digits ? digits - whole_digits : 0, value, unit);
}

static void say_figures(struct detail *detail, const struct observation *seen, double scale,
                        const char *unit)
{
    int digits = digits_to_tell_apart(seen->value, seen->limit);
    say_number(detail, seen->value * scale, digits, unit);
    if (seen->reference > 0) {
        detail_add(detail, ", where good pairs have ");
        say_number(detail, seen->reference * scale, digits, unit);
    }
    if (seen->limit > 0) {
        detail_add(detail, seen->reference > 0 ? " and the limit is " : ", where the limit is ");
        say_number(detail, seen->limit * scale, digits, unit);
    }
}

static void say_silence(struct detail *detail, const struct culprit *culprit)
{
    char length[NUMBER_TEXT], limit[NUMBER_TEXT];
    seconds_text(round(culprit->longest_s * 10) / 10, length);
    if (culprit->episodes > 1)
        detail_add(detail, ", %zu times, the longest for %s", culprit->episodes, length);
    else if (culprit->longest_s >= 0.1)
        detail_add(detail, " for %s", length);
    if (!culprit->recovered && culprit->first_s > 0)
        detail_add(detail, ", and contact was not seen to return");
    else if (culprit->recovered && !culprit->past_limit)
        detail_add(detail, ", which is within the limit of %s",
                   seconds_text(culprit->example->limit, limit));
}

static void say_example(struct detail *detail, const struct observation *seen,
                        const struct blame_input *input)
{
    if (seen->measure == MEASURE_CONTACT && !seen->cause)
        return;
    if (input->hosts)
        detail_add(detail, "; from %s to %s%s: ", input->hosts[seen->from], input->hosts[seen->to],
                   seen->alone ? ", tested alone" : "");
    else
        detail_add(detail, "; at best: ");
    if (seen->measure == MEASURE_CONTACT)
        detail_add(detail, "%s", seen->cause);
    else if (seen->measure == MEASURE_LARGE_MESSAGES)
        detail_add(detail,
                   "messages of %.0f bytes got no answer, so check the MTU of the ports and of the "
                   "switches between them",
                   seen->value);
    else if (seen->measure == MEASURE_LOSS)
        say_figures(detail, seen, 1, "%");
    else if (seen->measure == MEASURE_BANDWIDTH)
        say_figures(detail, seen, 1e-6, " MB/s");
    else if (seen->measure == MEASURE_BREAKS)
        detail_add(detail, "the link broke %.0f %s, and rds-info --history gives the causes",
                   seen->value, seen->value == 1 ? "time" : "times");
    else
        say_figures(detail, seen, 1, " us");
}

static void say_node(struct detail *detail, const struct culprit *culprit,
                     const struct finding *finding)
{
    static const char *const ways[] = {"", " when sending,", " when receiving,"};
    detail_add(detail, "%s", finding->hosts[0]);
    if (finding->port)
        detail_add(detail, " port %s", finding->port);
    detail_add(detail, " %s%s", complaint(culprit), ways[finding->direction]);
    detail_add(detail, " with %s%zu %s",
               culprit->bad_pairs > 1 || culprit->episodes > 1 ? "at least " : "",
               culprit->bad_pairs, culprit->bad_pairs > 1 ? "peers" : "peer");
}

static int by_set(const void *first, const void *second)
{
    const struct group_member *a = first, *b = second;
    if (a->set_size != b->set_size)
        return a->set_size < b->set_size ? -1 : 1;
    return strcmp(a->first_name, b->first_name) ?: strverscmp(a->name, b->name);
}

/* members has room for twice the hosts: the second half describes each set. Returns their count. */
static size_t sort_members(const struct culprit *culprit, const struct blame_input *input,
                           struct group_member *members)
{
    struct group_member *sets = members + input->host_count;
    size_t count = 0;
    for (size_t host = 0; host < input->host_count; host++) {
        struct group_member *set = culprit->sets[host] ? &sets[culprit->sets[host] - 1] : NULL;
        if (set && (!set->set_size++ || strcmp(input->hosts[host], set->first_name) < 0))
            set->first_name = input->hosts[host];
    }
    for (size_t host = 0; host < input->host_count; host++) {
        if (!culprit->sets[host])
            continue;
        members[count] = sets[culprit->sets[host] - 1];
        members[count++].name = input->hosts[host];
    }
    qsort(members, count, sizeof(*members), by_set);
    return count;
}

static void say_sets(struct detail *detail, const struct group_member *members, size_t count)
{
    size_t sets = 0;
    detail_add(detail, "the groups");
    for (size_t first = 0; first < count; first += members[first].set_size) {
        size_t size = members[first].set_size;
        if (++sets > MAX_SETS_NAMED)
            continue;
        detail_add(detail, sets == 1 ? " [" : " and [");
        for (size_t i = 0; i < size && i < MAX_NAMED_IN_SET; i++)
            detail_add(detail, "%s%s", i ? ", " : "", members[first + i].name);
        if (size > MAX_NAMED_IN_SET)
            detail_add(detail, " and %zu more", size - MAX_NAMED_IN_SET);
        detail_add(detail, "]");
    }
    if (sets > MAX_SETS_NAMED)
        detail_add(detail, " and %zu others", sets - MAX_SETS_NAMED);
}

static const char *advice(const struct culprit *culprit)
{
    if (culprit->kind == FINDING_GROUP)
        return culprit_fails(culprit) || culprit->measure == MEASURE_CONTACT
                   ? "; check the links between their switches"
                   : "; that is normal if more switches lie between them";
    if (culprit->kind == FINDING_FABRIC)
        return "; no pair was good, so no node stands out";
    if (culprit->kind != FINDING_PAIR)
        return "";
    return culprit->tied ? "; nothing tells whether either node or the path is at fault"
                         : "; both do well with others, so check the path between them";
}

static void finish(struct detail *detail, const struct finding *finding,
                   const struct culprit *culprit, const struct blame_input *input,
                   struct findings *findings)
{
    if (finding->subnet)
        detail_add(detail, " on %s", finding->subnet);
    if (culprit->measure == MEASURE_CONTACT)
        say_silence(detail, culprit);
    say_example(detail, culprit->example, input);
    findings_add(findings, finding, "%s%s", detail->text, culprit->advice ?: advice(culprit));
}

static void report_group(struct finding finding, const struct culprit *culprit,
                         const struct blame_input *input, struct findings *findings)
{
    struct detail detail = {""};
    struct group_member *members = calloc(2 * input->host_count, sizeof(*members));
    const char **hosts = calloc(input->host_count, sizeof(*hosts));
    unsigned *groups = calloc(input->host_count, sizeof(*groups));
    size_t count = members && hosts && groups ? sort_members(culprit, input, members) : 0;
    for (size_t i = 0; i < count; i++) {
        hosts[i] = members[i].name;
        groups[i] = i ? groups[i - 1] + (members[i].first_name != members[i - 1].first_name) : 0;
    }
    finding.hosts = hosts;
    finding.host_count = count;
    finding.groups = groups;
    say_sets(&detail, members, count);
    detail_add(&detail, " do well inside, but %s between them", complaint(culprit));
    finish(&detail, &finding, culprit, input, findings);
    free(members);
    free((void *)hosts);
    free(groups);
}

static const char *unless_empty(const char *name)
{
    return name && name[0] ? name : NULL;
}

struct finding culprit_finding(const struct culprit *culprit)
{
    return (struct finding){
        .kind = culprit->kind,
        .fault = fault_of(culprit),
        .fails = culprit_fails(culprit),
        .direction = culprit->direction,
        .episodes = culprit->measure == MEASURE_CONTACT ? (unsigned)culprit->episodes : 0,
        .first_s = culprit->first_s,
        .last_s = culprit->last_s};
}

void culprit_report_part(const struct culprit *culprit, const struct finding *finding,
                         const char *part, const char *const *hosts, struct findings *findings)
{
    struct detail detail = {""};
    detail_add(&detail, "traffic over %s %s", part, complaint(culprit));
    finish(&detail, finding, culprit, &(struct blame_input){.hosts = hosts}, findings);
}

void culprit_report(const struct culprit *culprit, const struct blame_input *input,
                    struct findings *findings)
{
    struct detail detail = {""};
    const char *hosts[2] = {NULL, NULL};
    struct finding finding = culprit_finding(culprit);
    finding.hosts = hosts;
    if (input->subnet_name)
        finding.subnet = unless_empty(input->subnet_name(input->context, culprit->subnet));
    if (culprit->kind == FINDING_GROUP) {
        report_group(finding, culprit, input, findings);
        return;
    }
    finding.host_count = culprit->kind == FINDING_PAIR ? 2 : culprit->kind == FINDING_NODE;
    for (size_t i = 0; i < finding.host_count; i++)
        hosts[i] = input->hosts[culprit->ends[i]];
    if (culprit->kind == FINDING_NODE) {
        if (input->port_name)
            finding.port =
                unless_empty(input->port_name(input->context, culprit->subnet, culprit->ends[0]));
        if (finding.direction || input->several_ports)
            finding.kind = FINDING_PORT;
        say_node(&detail, culprit, &finding);
    } else if (culprit->kind == FINDING_PAIR) {
        detail_add(&detail, "%s and %s %s with each other", hosts[0], hosts[1], complaint(culprit));
    } else {
        detail_add(&detail, "at least %zu pairs %s", culprit->bad_pairs, complaint(culprit));
    }
    finish(&detail, &finding, culprit, input, findings);
}
