#include "info/fabric/fabric.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli/text_file.h"
#include "common/output/summary.h"
#include "common/subnet/name_map.h"
#include "common/subnet/subnet.h"
#include "common/topology/inventory_json.h"
#include "info/fabric/listing.h"
#include "info/fabric/page.h"
#include "info/fabric/trace.h"
#include "info/view/fields.h"

struct fabric_job {
    const struct fabric_options *options;
    struct name_map names;
    struct thresholds thresholds;
    struct inventory inventory, baseline;
    struct audit audit;
    struct jsonl json;
    struct verdict trouble; /* why the job could not be done; findings are in the audit */
};

static bool refuse_file(struct fabric_job *job, const char *what, const char *path,
                        const char *error)
{
    verdict_fail(&job->trouble, "cannot read the %s %s: %s", what, path, error);
    return false;
}

static bool read_files(struct fabric_job *job)
{
    const struct fabric_options *options = job->options;
    char error[INVENTORY_ERROR_TEXT], *text;

    if (name_map_read(options->name_map, &job->names, error, sizeof(error)))
        return refuse_file(job, "node name map", options->name_map ?: NAME_MAP_USUAL_PATH, error);
    if (thresholds_read(options->thresholds, &job->thresholds, error, sizeof(error)))
        return refuse_file(job, "thresholds", options->thresholds ?: THRESHOLDS_USUAL_PATH, error);
    if (!options->baseline)
        return true;
    int result = text_file_read(options->baseline, INVENTORY_MAX_FILE, &text, error, sizeof(error));
    result = result ?: inventory_parse(text, strlen(text), &job->baseline, error, sizeof(error));
    free(text);
    return !result || refuse_file(job, "baseline", options->baseline, error);
}

static bool shares_a_node(const struct inventory *one, const struct inventory *other)
{
    for (uint32_t node = 0; node < one->graph.node_count; node++)
        if (inventory_find(other, one->graph.nodes[node].guid) != TOPOLOGY_NONE)
            return true;
    return false;
}

static bool scan(struct fabric_job *job)
{
    const struct fabric_options *options = job->options;
    struct subnet_access access = {options->device[0] ? options->device : NULL, options->port,
                                   &job->names};
    char error[INVENTORY_ERROR_TEXT];

    if (subnet_scan(&access, &job->inventory, error))
        verdict_fail(&job->trouble, "%s", error);
    else if (options->baseline && !shares_a_node(&job->baseline, &job->inventory))
        verdict_fail(&job->trouble,
                     "the baseline %s is of another subnet, with no node of this one. It was saved "
                     "through %s:%u, and --adapter chooses the port",
                     options->baseline, job->baseline.device, job->baseline.device_port);
    job->inventory.graph.routing = options->routing;
    return verdict_passed(&job->trouble);
}

/* These two return false without memory. */
static bool show_fabric(struct fabric_job *job)
{
    struct audit *audit = &job->audit;

    if (jsonl_enabled(&job->json))
        inventory_write(&job->inventory, &job->json);
    else
        listing_print(&job->inventory);
    if ((audit->baseline && !check_changes(audit)) || !check_silence(audit))
        return false;
    check_states(audit);
    check_rates(audit, NULL);
    check_counters(audit, NULL);
    return check_routes(audit);
}

static bool show_route(struct fabric_job *job)
{
    char error[INVENTORY_ERROR_TEXT];
    struct place ends[2];

    for (size_t i = 0; i < 2; i++)
        if (!trace_find(&job->inventory, job->options->route[i], &ends[i], error))
            verdict_fail(&job->trouble, "%s", error);
    return !verdict_passed(&job->trouble) || trace_route(&job->audit, ends[0], ends[1], &job->json);
}

static void write_page(struct fabric_job *job)
{
    FILE *file = fopen(job->options->html, "we");
    bool written = file && fabric_page_write(file, &job->audit) && !ferror(file);

    if ((file && fclose(file) != 0) || !written)
        verdict_fail(&job->trouble, "cannot write to %s: %s", job->options->html, strerror(errno));
}

static void write_summary(struct fabric_job *job, const struct verdict *verdict)
{
    struct json_object *line = jsonl_line("summary");
    struct census census = listing_count(&job->inventory);

    jsonl_add_uint(line, "format", SUMMARY_FORMAT);
    summary_add_verdict(line, verdict);
    if (job->inventory.graph.node_count) {
        jsonl_add_uint(line, "switches", census.roles[ROLE_SWITCH]);
        jsonl_add_uint(line, "hosts", census.roles[ROLE_HOST]);
        jsonl_add_uint(line, "links", job->inventory.graph.link_count);
    }
    jsonl_add_array(line, "suspects");
    findings_write(line, &job->audit.findings);
    jsonl_write(&job->json, line);
}

static void print_summary(const struct fabric_job *job, const struct verdict *verdict)
{
    char census[CENSUS_TEXT], time[TIME_TEXT];

    putchar('\n');
    if (!job->options->route[0])
        printf("fabric:     %s\n", listing_census_text(&job->inventory, census));
    if (job->audit.baseline)
        printf("baseline:   from %.19s\n", time_text_of_seconds(job->baseline.time_s, time));
    findings_print(&job->audit.findings, stdout);
    printf("verdict:    %s\n", verdict_passed(verdict) ? "pass" : "fail");
}

/* Returns whether there is a result to show. */
static bool examine(struct fabric_job *job)
{
    if (!read_files(job) || !scan(job))
        return false;
    job->audit = (struct audit){.inventory = &job->inventory,
                                .baseline = job->options->baseline ? &job->baseline : NULL,
                                .thresholds = &job->thresholds};
    if (!audit_begin(&job->audit) || !(job->options->route[0] ? show_route(job) : show_fabric(job)))
        verdict_fail(&job->trouble, "out of memory");
    return verdict_passed(&job->trouble);
}

int fabric_run(const struct info_options *options)
{
    struct fabric_job job = {.options = &options->fabric, .json.to_stdout = options->json};
    struct verdict verdict = {0};
    bool has_result = examine(&job);

    audit_conclude(&job.audit, &verdict);
    if (has_result && job.options->html)
        write_page(&job);
    verdict_merge(&verdict, &job.trouble);
    if (options->json)
        write_summary(&job, &verdict);
    else if (has_result)
        print_summary(&job, &verdict);
    verdict_warn(&job.trouble);
    audit_free(&job.audit);
    inventory_free(&job.inventory);
    inventory_free(&job.baseline);
    name_map_free(&job.names);
    return verdict_passed(&verdict) && !job.json.error ? EXIT_SUCCESS : EXIT_FAILURE;
}
