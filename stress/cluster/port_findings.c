#include "stress/cluster/port_findings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stress/cluster/rails.h"
#include "stress/cluster/subnets.h"

#define MAX_NAMED_PORTS 4U
#define NAMES_TEXT 600

enum port_setting {
    SETTING_RATE,
    SETTING_MTU,
    SETTING_FIRMWARE,
    SETTINGS
};

/* One port's value of the setting that is being compared. */
struct port_value {
    size_t rank;
    const struct node_port *port;
    const char *family; /* only values of one family are compared */
    uint64_t number;
    char text[PORT_FIRMWARE_TEXT + 16];
};

/* Consecutive values, in a sorted array. */
struct value_range {
    const struct port_value *of;
    size_t count;
};

struct rail_comparison {
    struct cluster_state *cluster;
    enum port_setting setting;
    char rail[SUBNET_NAME_TEXT];
    struct port_value *values; /* both have room for every rank */
    const char **hosts;
};

/* Returns false if the value is not known. Each model of adapter has firmware of its own. */
static bool read_value(struct port_value *value, enum port_setting setting)
{
    const struct node_port *port = value->port;
    value->family = setting == SETTING_FIRMWARE ? port->model : "";
    value->number = setting == SETTING_RATE  ? port->rate_mbps
                    : setting == SETTING_MTU ? port->mtu
                                             : 0;
    if (setting == SETTING_RATE)
        snprintf(value->text, sizeof(value->text), "a rate of %g Gb/s",
                 (double)value->number / MBPS_PER_GBPS);
    else if (setting == SETTING_MTU)
        snprintf(value->text, sizeof(value->text), "an MTU of %" PRIu64, value->number);
    else
        snprintf(value->text, sizeof(value->text), "firmware %s", port->firmware);
    return setting == SETTING_FIRMWARE ? port->firmware[0] != '\0' : value->number != 0;
}

static int value_order(const struct port_value *a, const struct port_value *b)
{
    return strcmp(a->family, b->family)
               ?: (a->number > b->number) - (a->number < b->number) ?: strverscmp(a->text, b->text);
}

static int value_then_rank(const void *a, const void *b)
{
    const struct port_value *x = a, *y = b;
    return value_order(x, y) ?: (x->rank > y->rank) - (x->rank < y->rank);
}

/* The values from this index on that equal the first of them. */
static struct value_range equal_from(struct value_range all, size_t index)
{
    struct value_range equal = {&all.of[index], 0};
    while (index + equal.count < all.count && value_order(equal.of, &equal.of[equal.count]) == 0)
        equal.count++;
    return equal;
}

static bool was_tested(const struct cluster_state *cluster, const struct port_value *value)
{
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        if (subnets_port(cluster, subnet, value->rank) == value->port)
            return true;
    return false;
}

/* A few ports that are slower than many of the same model have trained badly. Where many are
 * slower, or they are of another model, the cluster was more likely built that way. */
static bool is_degraded(const struct rail_comparison *comparison, struct value_range odd,
                        struct value_range usual, size_t total)
{
    bool degraded = comparison->setting == SETTING_RATE && odd.of->number < usual.of->number &&
                    odd.count < usual.count && odd.count <= MAX(total / 4, 1);
    for (size_t i = 0; degraded && i < odd.count; i++)
        degraded = strcmp(odd.of[i].port->model, usual.of->port->model) == 0 &&
                   was_tested(comparison->cluster, &odd.of[i]);
    return degraded;
}

static const char *name_ports(const struct cluster_state *cluster, struct value_range ports,
                              char text[NAMES_TEXT])
{
    size_t length = 0;
    for (size_t i = 0; i < MIN(ports.count, MAX_NAMED_PORTS); i++)
        length +=
            (size_t)snprintf(text + length, NAMES_TEXT - length, "%s%.40s of %.80s", i ? ", " : "",
                             ports.of[i].port->name, cluster->hosts.names[ports.of[i].rank]);
    if (ports.count > MAX_NAMED_PORTS)
        snprintf(text + length, NAMES_TEXT - length, " and %zu more",
                 ports.count - MAX_NAMED_PORTS);
    return text;
}

static void report_difference(const struct rail_comparison *comparison, struct value_range odd,
                              struct value_range usual, size_t total)
{
    struct cluster_state *cluster = comparison->cluster;
    bool degraded = is_degraded(comparison, odd, usual, total);
    char names[NAMES_TEXT], detail[VERDICT_REASON_TEXT];
    struct finding finding = {.kind = FINDING_PORT,
                              .fault = degraded ? FAULT_DEGRADED : FAULT_DIFFERS,
                              .fails = degraded,
                              .hosts = comparison->hosts,
                              .host_count = odd.count,
                              .port = odd.of->port->name,
                              .subnet = comparison->rail};
    for (size_t i = 0; i < odd.count; i++) {
        comparison->hosts[i] = cluster->hosts.names[odd.of[i].rank];
        cluster->nodes[odd.of[i].rank].suspect |= degraded;
        if (strcmp(odd.of[i].port->name, odd.of->port->name) != 0)
            finding.port = NULL;
    }
    snprintf(detail, sizeof(detail), "%s %s %s, whereas %zu of the %zu %sports on %s %s %s%s",
             name_ports(cluster, odd, names), odd.count == 1 ? "has" : "have", odd.of->text,
             usual.count, total, comparison->setting == SETTING_FIRMWARE ? "such " : "",
             comparison->rail, usual.count == 1 ? "has" : "have", usual.of->text,
             degraded ? ": check the cable and the switch port" : "");
    findings_add(&cluster->findings, &finding, "%s", detail);
    if (degraded)
        verdict_fail(&cluster->verdict, "%s", detail);
}

/* The usual value is the commonest, and in a tie the highest. */
static void compare_family(const struct rail_comparison *comparison, struct value_range family)
{
    struct value_range usual = {0}, each;
    for (size_t i = 0; i < family.count; i += each.count) {
        each = equal_from(family, i);
        if (each.count >= usual.count)
            usual = each;
    }
    for (size_t i = 0; i < family.count; i += each.count) {
        each = equal_from(family, i);
        if (each.of != usual.of)
            report_difference(comparison, each, usual, family.count);
    }
}

static void compare_rail(const struct rail_comparison *comparison, const struct rails *rails,
                         size_t rail)
{
    struct port_value *values = comparison->values;
    size_t count = 0;
    for (size_t rank = 0; rank < comparison->cluster->hosts.count; rank++) {
        values[count] = (struct port_value){.rank = rank, .port = rails_port(rails, rail, rank)};
        count += values[count].port && read_value(&values[count], comparison->setting);
    }
    qsort(values, count, sizeof(*values), value_then_rank);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(values[end].family, values[first].family) == 0)
            end++;
        compare_family(comparison, (struct value_range){&values[first], end - first});
    }
}

static void add_differences(struct rail_comparison *comparison, const struct rails *rails)
{
    for (size_t rail = 0; rail < rails->count; rail++) {
        if (rails->list[rail].members < 2)
            continue;
        rails_name(rails, rail, comparison->rail);
        for (comparison->setting = 0; comparison->setting < SETTINGS; comparison->setting++)
            compare_rail(comparison, rails, rail);
    }
}

static void add_skipped(struct cluster_state *cluster, const char **hosts)
{
    struct finding finding = {.kind = FINDING_PORT, .fault = FAULT_UNTESTED, .hosts = hosts};
    char text[SKIPPED_TEXT];
    if (!subnets_describe_skipped(cluster, text))
        return;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct node_port *port = subnets_skipped_port(cluster, rank);
        if (!port)
            continue;
        bool same_name = !finding.host_count || strcmp(finding.port ?: "", port->name) == 0;
        finding.port = same_name ? port->name : NULL;
        hosts[finding.host_count++] = cluster->hosts.names[rank];
    }
    findings_add(&cluster->findings, &finding, "%s", text);
}

/* A node can speak only of its own ports, whichever hosts its message names. */
static void add_own_faults(struct cluster_state *cluster, size_t rank)
{
    const struct findings *faults = &cluster->nodes[rank].port_faults;
    const char *host = cluster->hosts.names[rank];
    for (size_t i = 0; i < faults->count; i++) {
        struct finding finding = faults->of[i];
        finding.hosts = &host;
        finding.host_count = 1;
        finding.groups = NULL;
        findings_add(&cluster->findings, &finding, "%s", finding.detail);
    }
}

void port_findings_add(struct cluster_state *cluster)
{
    struct rails rails;
    struct rail_comparison comparison = {
        .cluster = cluster,
        .values = calloc(cluster->hosts.count, sizeof(*comparison.values)),
        .hosts = calloc(cluster->hosts.count, sizeof(*comparison.hosts)),
    };
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        add_own_faults(cluster, rank);
    if (rails_find(&rails, cluster) && comparison.values && comparison.hosts) {
        add_differences(&comparison, &rails);
        add_skipped(cluster, comparison.hosts);
    } else {
        verdict_fail(&cluster->verdict, "out of memory for comparing the nodes' ports");
    }
    rails_free(&rails);
    free(comparison.values);
    free((void *)comparison.hosts);
}

/* A rank of the first release sends reasons, but no findings. */
bool port_findings_blame_node(const struct cluster_node *node)
{
    const struct findings *faults = &node->port_faults;
    for (size_t i = 0; i < faults->count; i++)
        if (finding_names_suspects(&faults->of[i]))
            return true;
    return node->reasons.count >
           (faults->count ? verdict_count_of(&node->reasons, REASON_PORT_HEALTH) : 0);
}
