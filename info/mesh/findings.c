#include "info/mesh/findings.h"

#include <string.h>

#include "common/measure/blame.h"
#include "common/measure/mesh_note.h"
#include "common/output/json_read.h"

/* Host 0 is this one, and each local port stands for a subnet. */
struct evidence {
    struct json_object *lines;
    const char *hosts[MESH_HISTORY_KEPT + 1], *ports[MESH_HISTORY_KEPT];
    size_t host_count, port_count, count;
    struct observation observations[2 * MESH_HISTORY_KEPT];
};

static uint32_t index_of(const char **names, size_t *count, const char *name)
{
    size_t index = 0;
    while (index < *count && strcmp(names[index], name) != 0)
        index++;
    names[index] = name;
    *count += index == *count;
    return (uint32_t)index;
}

static const char *port_name(const void *context, size_t subnet, size_t host)
{
    const struct evidence *evidence = context;
    for (size_t i = 0; host && i < value_length(evidence->lines); i++) {
        struct json_object *line = value_item(evidence->lines, i);
        if (string_is(line, "peer", evidence->hosts[host]) &&
            string_is(line, "port", evidence->ports[subnet]))
            return string_at(line, "peer_port");
    }
    return host ? NULL : evidence->ports[subnet];
}

static struct observation loss_on(struct json_object *line, const struct observation *contact)
{
    double percent = seconds_at(line, "loss_percent");
    return (struct observation){.subnet = contact->subnet,
                                .to = contact->to,
                                .measure = MEASURE_LOSS,
                                .outcome = flag_at(line, "lossy") ? OBSERVED_BAD : OBSERVED_GOOD,
                                .value = percent > 0 && percent <= 100 ? (float)percent : 0};
}

static void observe(struct evidence *evidence, struct json_object *line, double now_s)
{
    bool is_up = string_is(line, "state", "up");
    struct observation seen = {
        .subnet = index_of(evidence->ports, &evidence->port_count, string_at(line, "port")),
        .to = index_of(evidence->hosts, &evidence->host_count, string_at(line, "peer")),
        .measure = MEASURE_CONTACT,
        .outcome = is_up ? OBSERVED_GOOD : OBSERVED_BAD,
    };
    if (!is_up && seconds_at(line, "since_s") <= now_s) {
        seen.first_s = seconds_at(line, "since_s");
        seen.last_s = now_s;
        seen.value = (float)(now_s - seen.first_s);
        seen.cause = string_at(line, "detail");
    }
    if (!seen.to)
        return;
    evidence->observations[evidence->count++] = seen;
    if (is_up && !string_is(line, "transport", "kernel")) /* the kernel resends */
        evidence->observations[evidence->count++] = loss_on(line, &seen);
}

/* These states say by themselves whose fault it is, and nothing about the network. */
static void add_direct_finding(const struct evidence *evidence, struct json_object *line,
                               struct findings *findings)
{
    bool is_local = string_is(line, "state", "local_fault");
    const char *host = is_local ? evidence->hosts[0] : string_at(line, "peer");
    const char *port = is_local && string_at(line, "port")[0] ? string_at(line, "port") : NULL;
    struct findings one = {0};
    findings_add(&one,
                 &(struct finding){.kind = port ? FINDING_PORT : FINDING_NODE,
                                   .fault = is_local ? FAULT_DOWN : FAULT_MISSING,
                                   .fails = true,
                                   .hosts = &host,
                                   .host_count = 1,
                                   .port = port},
                 "%s: %s", host, string_at(line, "detail"));
    findings_merge(findings, &one);
    findings_free(&one);
}

void mesh_find_faults(struct json_object *lines, struct findings *findings)
{
    struct json_object *head = value_item(lines, 0);
    struct evidence evidence = {
        .lines = lines,
        .hosts = {string_at(head, "name")[0] ? string_at(head, "name") : "this host"},
        .host_count = 1};
    for (size_t i = 1; i < value_length(lines); i++) {
        struct json_object *line = value_item(lines, i);
        if (!message_is(line, "mesh_path") || string_is(line, "state", "starting") ||
            string_is(line, "state", "silent"))
            continue;
        if (string_is(line, "state", "up") || string_is(line, "state", "no_answer"))
            observe(&evidence, line, seconds_at(head, "time_s"));
        else
            add_direct_finding(&evidence, line, findings);
    }
    if (evidence.count)
        blame(&(struct blame_input){.observations = evidence.observations,
                                    .count = evidence.count,
                                    .hosts = evidence.hosts,
                                    .host_count = evidence.host_count,
                                    .port_name = port_name,
                                    .context = &evidence,
                                    .several_ports = evidence.port_count > 1},
              findings);
}
