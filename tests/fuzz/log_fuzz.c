/* Any saved log gives a refusal or a page, in which nothing of the log is markup. */
#include <stdlib.h>
#include <string.h>

#include "common/output/summary.h"
#include "stress/logreport/limits.h"
#include "stress/logreport/page.h"
#include "stress/logreport/regression.h"
#include "tests/fuzz/fuzz.h"

#define BAIT "<bait>"

static const char lines_of_a_run[] =
    "{\"type\":\"start\",\"time_s\":100,\"host\":\"" BAIT "\",\"arguments\":[\"" BAIT "\"]}\n"
    "{\"type\":\"port\",\"device\":\"d\",\"port\":1,\"before\":{\"width\":4},"
    "\"after\":{\"saturated\":[\"a\"]},\"errors\":{\"" BAIT "\":1}}\n"
    "{\"type\":\"interval\",\"time_s\":101,\"length_s\":1,\"requests_per_s\":5,"
    "\"rtt_us\":{\"p50\":2,\"p99\":3}}\n"
    "{\"type\":\"reply\",\"time_s\":102,\"rtt_us\":7}\n"
    "{\"type\":\"link_down\",\"time_s\":102,\"was_up\":true,\"peer\":\"" BAIT "\"}\n"
    "{\"type\":\"link_up\",\"time_s\":103,\"outage_s\":1,\"reason\":\"" BAIT "\"}\n"
    "{\"type\":\"stall\",\"time_s\":105,\"outage_start_s\":103,\"outage_s\":2}\n";

static const char cluster_summary[] =
    "{\"type\":\"summary\",\"verdict\":\"fail\",\"reasons\":[\"" BAIT "\"],\"suspects\":[\"" BAIT
    "\"],\"nodes\":[{\"host\":\"a\",\"untested_ports\":[\"" BAIT "\"]}],"
    "\"findings\":[{\"kind\":\"group\",\"hosts\":[\"a\",\"" BAIT "\"],\"groups\":[[1],[2]],"
    "\"port\":\"" BAIT "\",\"fails\":true,\"detail\":\"" BAIT "\"}],"
    "\"ports\":[{\"host\":\"a\",\"port\":\"" BAIT "\",\"rate_gbps\":1}],"
    "\"subnets\":[{\"rtt_us\":{\"reference\":1,\"limit\":1.5}}],\"pairs\":["
    "{\"from\":\"a\",\"to\":\"" BAIT "\",\"rtt_us\":2,\"bytes_per_s\":9,\"outlier\":true},"
    "{\"from\":\"" BAIT "\",\"to\":\"a\",\"subnet\":\"" BAIT "\",\"error\":\"" BAIT "\"}]}";

/* A leader, a member whose clock is ahead, and a rank that was cut off. */
static const char summaries_of_ranks[] =
    "{\"type\":\"summary\",\"time_s\":106,\"run_id\":7,\"run_elapsed_s\":6,\"host\":\"a\",\"rank\":"
    "0,"
    "\"nodes\":[{\"host\":\"a\",\"state\":\"ok\"},"
    "{\"host\":\"b\",\"state\":\"ok\",\"requests_per_s\":5},{\"host\":\"c\",\"state\":\"missing\"}]"
    "}\n"
    "{\"type\":\"summary\",\"time_s\":900,\"run_id\":7,\"run_elapsed_s\":6,\"host\":\"b\",\"rank\":"
    "1,"
    "\"requests_per_s\":5}\n"
    "{\"type\":\"summary\",\"time_s\":50,\"host\":\"c\",\"rank\":2,\"suspects\":[\"a\"]}";

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    static struct verdict verdict;
    static struct histogram rtt;
    char text[4096];
    histogram_add(&rtt, 2000);
    struct json_object *summary = summary_line(&(struct summary){.verdict = &verdict, .rtt = &rtt});
    const char *endings[] = {json_object_to_json_string(summary), cluster_summary, lines_of_a_run,
                             summaries_of_ranks};
    for (size_t i = 0; i < sizeof(endings) / sizeof(endings[0]); i++)
        emit(text, (size_t)snprintf(text, sizeof(text), "%s%s", lines_of_a_run, endings[i]));
    json_object_put(summary);
}

static void check_page(const struct logs *logs)
{
    static const struct report_request request = {.min_bandwidth.bits_per_s = 1000};
    struct comparison comparison = {
        .baseline = logs->runs, .run = &logs->runs[logs->run_count - 1], .max_percent = 5};
    struct verdict verdict = {0};
    char *page;
    size_t length;
    for (size_t i = 0; i < logs->run_count; i++) {
        run_judge(&logs->runs[i], &verdict);
        if (verdict_passed(&verdict) && !(logs->runs[i].passed && logs->runs[i].lead->summary))
            abort();
    }
    report_apply_limits(&request, comparison.run, &verdict);
    comparison_make(&comparison, &verdict);
    comparison_free(&comparison);
    FILE *to = open_memstream(&page, &length);
    page_write(to, logs, &logs->runs[0], &verdict);
    fclose(to);
    if (strstr(page, BAIT) || strlen(page) != length)
        abort();
    free(page);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct logs logs = {0};
    struct verdict why = {0};
    FILE *file = fmemopen((void *)data, size, "r");
    if (!file)
        return 0;
    if (logs_read(&logs, file, "log", &why) && logs_finish(&logs, &why))
        check_page(&logs);
    fclose(file);
    logs_free(&logs);
    return 0;
}
