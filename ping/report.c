#include "ping/report.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/base/number.h"
#include "common/base/text.h"
#include "common/output/summary.h"

#define FLOOD_FLUSH_NS (100 * NS_PER_MS)

void ping_report_open(struct ping_report *report, const struct ping_options *options)
{
    *report = (struct ping_report){.options = options};
    report->details = options->details || isatty(STDOUT_FILENO);
    jsonl_open(&report->json, options->json, NULL);
    setvbuf(stdout, NULL, _IOFBF, 0);
}

void ping_report_flush(struct ping_report *report)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || report->error)
        return;
    report->error = errno ? -errno : -EIO;
    if (errno != EPIPE) /* a reader such as head has simply seen enough */
        warn("cannot write to standard output");
}

void ping_report_json(struct ping_report *report, struct json_object *line)
{
    jsonl_write(&report->json, line);
    report->error = report->json.error;
}

static bool is_quiet(const struct ping_report *report)
{
    return report->options->quiet || report->is_muted;
}

static void print_timestamp(const struct ping_report *report, int64_t wall_ns)
{
    if (report->options->timestamps)
        printf("[%" PRId64 ".%06" PRId64 "] ", wall_ns / NS_PER_S, wall_ns % NS_PER_S / NS_PER_US);
}

static void begin_ping_text(const struct ping_report *report, uint64_t sequence)
{
    print_timestamp(report, clock_wall_ns());
    if (sequence)
        printf(" %3" PRIu64 ":", sequence);
    else
        fputs("   ?:", stdout);
}

static struct json_object *ping_line(const char *type, uint64_t sequence)
{
    struct json_object *line = jsonl_line(type);
    summary_add_time(line, clock_wall_ns());
    jsonl_add_nonzero(line, "seq", sequence);
    return line;
}

void ping_report_refusal(struct ping_report *report, struct verdict *verdict, const char *text)
{
    verdict_fail(verdict, "%s", text);
    if (!report->is_muted)
        fprintf(stderr, "%s\n", verdict->reasons[report->refused++]);
}

static void add_addresses(struct json_object *line, const struct ping_run *run)
{
    char host[URDS_ADDR_TEXT];
    bool has_source = !IN6_IS_ADDR_UNSPECIFIED(&run->source.ip);
    bool has_destination = !IN6_IS_ADDR_UNSPECIFIED(&run->destination.ip);
    jsonl_add_string(line, "source", has_source ? urds_addr_host(&run->source, host) : NULL);
    jsonl_add_string(line, "destination",
                     has_destination ? urds_addr_host(&run->destination, host) : NULL);
    jsonl_add_uint(line, "size_bytes", run->options->size);
}

void ping_report_start(struct ping_report *report, const struct ping_run *run)
{
    if (report->options->json) {
        struct json_object *line = jsonl_line("start");
        summary_add_time(line, clock_wall_ns());
        add_addresses(line, run);
        summary_add_path(line, &run->path);
        ping_report_json(report, line);
    } else if (report->details) {
        char source[URDS_ADDR_TEXT], destination[URDS_ADDR_TEXT], path[SUMMARY_TEXT];
        printf("Pinging %s from %s with %u bytes over %s\n",
               urds_addr_host(&run->destination, destination), urds_addr_host(&run->source, source),
               run->options->size, summary_path_text(&run->path, path));
        ping_report_flush(report);
    }
}

static void write_reply_json(struct ping_report *report, const struct reply *reply, size_t length)
{
    static const char *const statuses[] = {[REPLY_IN_TIME] = "ok",
                                           [REPLY_LATE] = "late",
                                           [REPLY_DUPLICATE] = "duplicate",
                                           [REPLY_CORRUPT] = "corrupt"};
    struct json_object *line = ping_line("reply", reply->sequence);
    jsonl_add_string(line, "status", statuses[reply->kind]);
    jsonl_add_double(line, "rtt_us", reply->sequence ? (double)reply->rtt_ns / NS_PER_US : NAN);
    jsonl_add_double(line, "responder_us",
                     reply->is_split ? (double)reply->responder_ns / NS_PER_US : NAN);
    jsonl_add_uint(line, "size_bytes", length);
    ping_report_json(report, line);
}

static const char *reply_tail(const struct ping_report *report, enum reply_kind kind)
{
    if (kind == REPLY_DUPLICATE)
        return " DUP!";
    if (kind == REPLY_CORRUPT)
        return " ERROR: the reply differs from the ping";
    return kind == REPLY_LATE && report->details ? " LATE" : "";
}

void ping_report_reply(struct ping_report *report, const struct reply *reply, size_t length,
                       int64_t now_ns)
{
    if (is_quiet(report))
        return;
    if (report->options->json) {
        write_reply_json(report, reply, length);
        return;
    }
    begin_ping_text(report, reply->sequence);
    if (reply->sequence) /* rounded up, since a script may take 0 for no reply */
        printf(" %" PRId64 " usec", (reply->rtt_ns + NS_PER_US - 1) / NS_PER_US);
    puts(reply_tail(report, reply->kind));
    if (!report->options->flood || now_ns >= report->flush_ns) {
        ping_report_flush(report);
        report->flush_ns = now_ns + FLOOD_FLUSH_NS;
    }
}

void ping_report_timeout(struct ping_report *report, uint64_t sequence)
{
    if (is_quiet(report))
        return;
    if (report->options->json) {
        ping_report_json(report, ping_line("timeout", sequence));
        return;
    }
    if (report->details) {
        begin_ping_text(report, sequence);
        puts(" timeout");
    }
    ping_report_flush(report);
}

void ping_report_send_error(struct ping_report *report, uint64_t sequence, int error)
{
    if (is_quiet(report))
        return;
    if (report->options->json) {
        struct json_object *line = ping_line("send_error", sequence);
        jsonl_add_string(line, "error", strerror(error));
        ping_report_json(report, line);
        return;
    }
    begin_ping_text(report, sequence);
    printf(" ERROR: %s\n", strerror(error));
    ping_report_flush(report);
}

void ping_report_event(struct ping_report *report, const struct urds_event *event,
                       bool is_first_link)
{
    if (report->options->json) {
        ping_report_json(report, summary_event_line(event));
    } else if (report->details && !is_first_link) {
        char text[URDS_EVENT_TEXT];
        print_timestamp(report, (int64_t)event->time_ns);
        puts(text_safe(text, sizeof(text), urds_event_text(event, text), sizeof(text)));
        ping_report_flush(report);
    }
}

static void add_part(struct json_object *line, const char *key, const struct histogram *part)
{
    struct json_object *holder = json_object_new_object();
    summary_add_rtt(holder, part);
    json_object_object_add(
        line, key, part->count ? json_object_get(json_object_object_get(holder, "rtt_us")) : NULL);
    json_object_put(holder);
}

struct json_object *ping_summary_line(const struct ping_run *run)
{
    const struct ledger *ledger = &run->ledger;
    double seconds = ledger->sent ? (double)(run->end_ns - run->start_ns) / NS_PER_S : NAN;
    struct json_object *line = summary_line(&(struct summary){
        .verdict = &run->verdict,
        .path = run->has_path ? &run->path : NULL,
        .sent = ledger->sent,
        .received = ledger->received,
        .lost = ledger_lost(ledger),
        .duplicated = ledger->duplicated,
        .reordered = ledger->reordered,
        .corrupt = ledger->corrupt,
        .reconnects = run->reconnects,
        .rtt = &ledger->rtt,
        .requests_per_s = (double)ledger->received / seconds,
    });
    jsonl_add_uint(line, "late", ledger->late);
    add_addresses(line, run);
    jsonl_add_double(line, "duration_s", seconds);
    jsonl_add_double(line, "connect_us",
                     run->connect_ns ? (double)run->connect_ns / NS_PER_US : NAN);
    jsonl_add_string(line, "diagnosis", run->diagnosis);
    add_part(line, "responder_us", &ledger->responder);
    add_part(line, "rest_us", &ledger->rest);
    return line;
}

static void print_count_if_any(uint64_t count, const char *what)
{
    if (count)
        printf(", %" PRIu64 " %s", count, what);
}

static void print_summary(const struct ping_run *run)
{
    const struct ledger *ledger = &run->ledger;
    char time[NUMBER_TEXT], text[SUMMARY_TEXT];
    printf("%" PRIu64 " sent, %" PRIu64 " received, %" PRIu64 " lost (%.3g%%)", ledger->sent,
           ledger->received, ledger_lost(ledger),
           100.0 * (double)ledger_lost(ledger) / (double)ledger->sent);
    print_count_if_any(ledger->late, "late");
    print_count_if_any(ledger->duplicated, "duplicated");
    print_count_if_any(ledger->reordered, "reordered");
    print_count_if_any(ledger->corrupt, "corrupt");
    print_count_if_any(run->reconnects, run->reconnects == 1 ? "reconnect" : "reconnects");
    printf(" in %s\n", number_duration_text(run->end_ns - run->start_ns, time));

    if (ledger->received)
        printf("round trip: %s\n", summary_rtt_text(&ledger->rtt, text));
    if (ledger->responder.count) {
        printf("responder:  %s\n", summary_rtt_text(&ledger->responder, text));
        printf("the rest:   %s\n", summary_rtt_text(&ledger->rest, text));
    } else if (ledger->received && run->options->details) {
        puts("responder:  not measured; a kernel or an older rdsd does not report its delay");
    }
    if (run->connect_ns)
        printf("connected in %s over %s\n", number_duration_text(run->connect_ns, time),
               summary_path_text(&run->path, text));
    puts(verdict_passed(&run->verdict) ? "PASS" : "FAIL");
}

void ping_report_end(struct ping_report *report, const struct ping_run *run)
{
    if (!report->options->json && (report->details || report->options->quiet) && run->ledger.sent)
        print_summary(run);
    ping_report_flush(report);
    for (uint32_t i = report->refused; i < run->verdict.count; i++)
        warnx("%s", run->verdict.reasons[i]);
    /* After stderr, so that it is the last line even where the two streams are joined. */
    if (report->options->json)
        ping_report_json(report, ping_summary_line(run));
}
