/* The verdict on a list of hosts, and its rows as text or JSON. */
#include <inttypes.h>
#include <string.h>

#include "common/base/number.h"
#include "common/output/summary.h"
#include "ping/multi_host.h"

static bool has_passed(const struct survey_row *row)
{
    return verdict_passed(&row->result->verdict);
}

static void add_to_total(struct ping_run *total, const struct ping_run *run)
{
    struct ledger *sum = &total->ledger;
    const struct ledger *ledger = &run->ledger;
    sum->sent += ledger->sent;
    sum->received += ledger->received;
    sum->late += ledger->late;
    sum->duplicated += ledger->duplicated;
    sum->reordered += ledger->reordered;
    sum->corrupt += ledger->corrupt;
    sum->answered_corruptly += ledger->answered_corruptly;
    total->reconnects += run->reconnects;
    histogram_merge(&sum->rtt, &ledger->rtt);
    if (ledger->responder.count) {
        histogram_merge(&sum->responder, &ledger->responder);
        histogram_merge(&sum->rest, &ledger->rest);
    }
    if (run->has_path && !total->has_path) {
        total->path = run->path;
        total->has_path = true;
    }
}

/* Returns how many hosts failed. */
static size_t judge(const struct survey *survey)
{
    struct ping_run *total = survey->total;
    size_t failed = 0;
    for (size_t i = 0; i < survey->hosts.count; i++) {
        const struct survey_row *row = &survey->rows[i];
        const struct verdict *verdict = &row->result->verdict;
        add_to_total(total, row->own);
        if (has_passed(row))
            continue;
        failed++;
        /* A host's last reason is the one with the cause and the remedy. */
        verdict_fail(&total->verdict, "%s: %s", row->own->host,
                     verdict->reasons[verdict->count - 1]);
    }
    return failed;
}

static const char *result_word(const struct ping_run *run)
{
    if (verdict_passed(&run->verdict))
        return "ok";
    if (run->diagnosis)
        return run->diagnosis;
    return run->ledger.received ? "over_limit" : "not_tested";
}

static void print_time(const struct histogram *times, double percent)
{
    if (times->count)
        printf(" %10.1f", (double)histogram_percentile(times, percent) / NS_PER_US);
    else
        printf(" %10s", "-");
}

static const char *address_text(const struct ping_run *run, char text[URDS_ADDR_TEXT])
{
    return IN6_IS_ADDR_UNSPECIFIED(&run->destination.ip) ? "-"
                                                         : urds_addr_host(&run->destination, text);
}

static void print_row(const struct survey_row *row, int host_width, int address_width)
{
    const struct ping_run *run = row->result;
    char address[URDS_ADDR_TEXT];
    printf("%-*s %-*s %-6s %6" PRIu64 " %6" PRIu64, host_width, row->own->host, address_width,
           address_text(run, address),
           run->has_path ? urds_transport_name(run->path.transport) : "-", run->ledger.sent,
           run->ledger.received);
    print_time(&run->ledger.rtt, 0);
    print_time(&run->ledger.rtt, 50);
    print_time(&run->ledger.rtt, 100);
    if (run->options->details)
        print_time(&run->ledger.responder, 50);
    printf(" %s\n", result_word(run));
}

static void print_table(const struct survey *survey, size_t failed)
{
    const struct ping_options *options = &survey->options;
    char address[URDS_ADDR_TEXT], time[NUMBER_TEXT];
    int host_width = (int)strlen("Host"), address_width = (int)strlen("Address");
    for (size_t i = 0; i < survey->hosts.count; i++) {
        const struct ping_run *run = survey->rows[i].own;
        host_width = MAX(host_width, (int)strlen(run->host));
        address_width = MAX(address_width, (int)strlen(address_text(run, address)));
    }
    if (failed || !options->quiet)
        printf("%-*s %-*s Trans    Sent   Rcvd     Min_us     P50_us     Max_us%s Result\n",
               host_width, "Host", address_width, "Address", options->details ? "    Resp_us" : "");
    for (size_t i = 0; i < survey->hosts.count; i++)
        if (!options->quiet || !has_passed(&survey->rows[i]))
            print_row(&survey->rows[i], host_width, address_width);
    if (survey->total->report->details || options->quiet)
        printf("%zu of %zu hosts passed in %s\n%s\n", survey->hosts.count - failed,
               survey->hosts.count,
               number_duration_text(survey->total->end_ns - survey->total->start_ns, time),
               failed ? "FAIL" : "PASS");
}

static void write_rows(const struct survey *survey)
{
    for (size_t i = 0; i < survey->hosts.count; i++) {
        const struct survey_row *row = &survey->rows[i];
        if (survey->options.quiet && has_passed(row))
            continue;
        struct json_object *line = ping_summary_line(row->result);
        jsonl_add_string(line, "type", "host");
        jsonl_add_string(line, "host", row->own->host);
        ping_report_json(survey->total->report, line);
    }
}

static void write_summary(const struct survey *survey)
{
    struct json_object *line = ping_summary_line(survey->total);
    jsonl_add_uint(line, "hosts", survey->hosts.count);
    struct json_object *suspects = jsonl_add_array(line, "suspects");
    for (size_t i = 0; i < survey->hosts.count; i++)
        if (!has_passed(&survey->rows[i]))
            jsonl_add_string(suspects, NULL, survey->hosts.names[i]);
    ping_report_json(survey->total->report, line);
}

void survey_report(const struct survey *survey)
{
    size_t failed = judge(survey);
    if (survey->options.json)
        write_rows(survey);
    else
        print_table(survey, failed);
    ping_report_flush(survey->total->report);
    verdict_warn(&survey->total->verdict);
    if (survey->options.json)
        write_summary(survey);
}
