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
    report->details = options->details || options->datagram || isatty(STDOUT_FILENO);
    jsonl_open(&report->json, options->json, NULL);
    setvbuf(stdout, NULL, _IOFBF, 0);
}

void ping_report_flush(struct ping_report *report)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || report->error)
        return;
    report->error = errno ? -errno : -EIO;
    if (errno != EPIPE) /* a reader such as head closes the pipe when it has enough */
        warn("cannot write to standard output");
}

void ping_report_json(struct ping_report *report, struct json_object *line)
{
    jsonl_write(&report->json, line);
    report->error = report->json.error;
}

void ping_report_timestamp(const struct ping_report *report, int64_t wall_ns)
{
    if (report->options->timestamps)
        printf("[%" PRId64 ".%06" PRId64 "] ", wall_ns / NS_PER_S, wall_ns % NS_PER_S / NS_PER_US);
}

static void begin_ping_text(const struct ping_report *report, uint64_t sequence)
{
    ping_report_timestamp(report, clock_wall_ns());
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

static void add_address(struct json_object *line, const char *key, const struct urds_addr *addr)
{
    char host[URDS_ADDR_TEXT];
    jsonl_add_string(line, key,
                     IN6_IS_ADDR_UNSPECIFIED(&addr->ip) ? NULL : urds_addr_host(addr, host));
}

static const char *path_text(const struct ping_report *report, const struct urds_path *path,
                             char text[SUMMARY_TEXT])
{
    return report->options->datagram && path->transport == URDS_TRANSPORT_TCP
               ? "UDP"
               : summary_path_text(path, text);
}

void ping_report_start(struct ping_report *report, const struct ping_target *target)
{
    if (report->options->json) {
        struct json_object *line = jsonl_line("start");
        summary_add_time(line, clock_wall_ns());
        add_address(line, "source", &target->source);
        add_address(line, "destination", &target->probe.address);
        jsonl_add_uint(line, "size_bytes", report->options->size);
        summary_add_path(line, &target->probe.link.path);
        ping_report_json(report, line);
    } else if (report->details) {
        char source[URDS_ADDR_TEXT], destination[URDS_ADDR_TEXT], path[SUMMARY_TEXT];
        printf("Pinging %s from %s with %u bytes over %s\n",
               urds_addr_host(&target->probe.address, destination),
               urds_addr_host(&target->source, source), report->options->size,
               path_text(report, &target->probe.link.path, path));
        ping_report_flush(report);
    }
}

static void write_reply_json(struct ping_report *report, const struct probe_reply *reply)
{
    static const char *const statuses[] = {[REPLY_IN_TIME] = "ok",
                                           [REPLY_LATE] = "late",
                                           [REPLY_DUPLICATE] = "duplicate",
                                           [REPLY_CORRUPT] = "corrupt"};
    struct json_object *line = ping_line("reply", reply->sequence);
    jsonl_add_string(line, "status", statuses[reply->kind]);
    jsonl_add_double(line, "rtt_us", reply->sequence ? (double)reply->rtt_ns / NS_PER_US : NAN);
    jsonl_add_double(line, "responder_us",
                     reply->has_responder_ns ? (double)reply->responder_ns / NS_PER_US : NAN);
    if (report->options->datagram) {
        const struct datagram_times *times = reply->times;
        jsonl_add_double(line, "network_us", times ? (double)times->network_ns / NS_PER_US : NAN);
        jsonl_add_double(line, "prober_us", times ? (double)times->prober_ns / NS_PER_US : NAN);
    }
    jsonl_add_uint(line, "size_bytes", reply->length);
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

void ping_report_reply(struct ping_report *report, const struct probe_reply *reply, int64_t now_ns)
{
    if (report->options->quiet)
        return;
    if (report->options->json) {
        write_reply_json(report, reply);
        return;
    }
    begin_ping_text(report, reply->sequence);
    if (reply->sequence) /* rounded up, because a script may take 0 to mean no reply */
        printf(" %" PRId64 " usec", (reply->rtt_ns + NS_PER_US - 1) / NS_PER_US);
    puts(reply_tail(report, reply->kind));
    if (!report->options->flood || now_ns >= report->flush_ns) {
        ping_report_flush(report);
        report->flush_ns = now_ns + FLOOD_FLUSH_NS;
    }
}

void ping_report_timeout(struct ping_report *report, uint64_t sequence)
{
    if (report->options->quiet)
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
    if (report->options->quiet)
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
        ping_report_timestamp(report, (int64_t)event->time_ns);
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

static void add_datagram_figures(struct json_object *line, const struct ping_result *result)
{
    bool is_timed = result->network.count;
    jsonl_add_uint(line, "lost_outbound", result->loss.outbound);
    jsonl_add_uint(line, "lost_inbound", result->loss.inbound);
    jsonl_add_uint(line, "declined", result->loss.declined);
    add_part(line, "network_us", &result->network);
    add_part(line, "prober_us", &result->prober);
    jsonl_add_string(line, "clock", is_timed ? datagram_clock_name(result->clock) : NULL);
    jsonl_add_string(line, "responder_clock",
                     is_timed ? datagram_clock_name(result->responder_clock) : NULL);
    jsonl_add_bool(line, "clock_rejected",
                   result->clock == DATAGRAM_CLOCK_REJECTED ||
                       result->responder_clock == DATAGRAM_CLOCK_REJECTED);
}

struct json_object *ping_summary_line(const struct ping_report *report,
                                      const struct ping_result *result)
{
    const struct probe_counts *counts = &result->counts;
    double seconds = counts->sent ? (double)result->duration_ns / NS_PER_S : NAN;
    struct json_object *line = summary_line(&(struct summary){
        .verdict = &result->verdict,
        .path = result->path,
        .sent = counts->sent,
        .received = counts->received,
        .lost = probes_lost(counts),
        .duplicated = counts->duplicated,
        .reordered = counts->reordered,
        .corrupt = counts->corrupt,
        .reconnects = result->reconnects,
        .rtt = &result->rtt,
        .requests_per_s = (double)counts->received / seconds,
    });
    jsonl_add_uint(line, "late", counts->late);
    add_address(line, "source", &result->source);
    add_address(line, "destination", &result->destination);
    jsonl_add_uint(line, "size_bytes", report->options->size);
    jsonl_add_double(line, "duration_s", seconds);
    jsonl_add_double(line, "connect_us",
                     result->connect_ns ? (double)result->connect_ns / NS_PER_US : NAN);
    jsonl_add_string(line, "diagnosis", diagnosis_name(result->diagnosis));
    add_part(line, "responder_us", &result->responder);
    add_part(line, "rest_us", &result->rest);
    if (report->options->datagram)
        add_datagram_figures(line, result);
    if (report->options->multicast)
        add_address(line, "group", &report->options->group);
    return line;
}

static void print_count_if_any(uint64_t count, const char *what)
{
    if (count)
        printf(", %" PRIu64 " %s", count, what);
}

static void print_directions(const struct ping_result *result)
{
    const struct datagram_loss *loss = &result->loss;
    uint64_t sent = result->counts.sent;
    printf("lost:       %" PRIu64 " outbound (%.3g%%), %" PRIu64 " inbound (%.3g%%)",
           loss->outbound, 100.0 * (double)loss->outbound / (double)sent, loss->inbound,
           100.0 * (double)loss->inbound / (double)MAX(sent - loss->outbound, 1));
    print_count_if_any(loss->declined, "declined by a responder at its limit");
    print_count_if_any(probes_lost(&result->counts) - loss->outbound - loss->inbound -
                           loss->declined,
                       "in an unknown direction");
    putchar('\n');
}

static const char *clock_text(enum datagram_clock clock)
{
    static const char *const texts[] = {[DATAGRAM_CLOCK_HOST] = "the host's clock",
                                        [DATAGRAM_CLOCK_REJECTED] =
                                            "the host's clock (the adapter's disagrees with it)",
                                        [DATAGRAM_CLOCK_KERNEL] = "the kernel's timestamps",
                                        [DATAGRAM_CLOCK_ADAPTER] = "the adapter's timestamps"};
    return texts[clock];
}

void ping_report_clocks(const struct ping_result *result)
{
    if (result->network.count)
        printf("timed by %s here, and by %s at the responder\n", clock_text(result->clock),
               clock_text(result->responder_clock));
}

static void print_summary(const struct ping_report *report, const struct ping_result *result)
{
    const struct probe_counts *counts = &result->counts;
    char time[NUMBER_TEXT], text[SUMMARY_TEXT];
    printf("%" PRIu64 " sent, %" PRIu64 " received, %" PRIu64 " lost (%.3g%%)", counts->sent,
           counts->received, probes_lost(counts),
           100.0 * (double)probes_lost(counts) / (double)counts->sent);
    print_count_if_any(counts->late, "late");
    print_count_if_any(counts->duplicated, "duplicated");
    print_count_if_any(counts->reordered, "reordered");
    print_count_if_any(counts->corrupt, "corrupt");
    print_count_if_any(result->reconnects, result->reconnects == 1 ? "reconnect" : "reconnects");
    printf(" in %s\n", number_duration_text(result->duration_ns, time));
    if (report->options->datagram)
        print_directions(result);

    if (counts->received)
        printf("round trip: %s\n", summary_rtt_text(&result->rtt, text));
    if (result->network.count) {
        printf("network:    %s\n", summary_rtt_text(&result->network, text));
        printf("prober:     %s\n", summary_rtt_text(&result->prober, text));
        printf("responder:  %s\n", summary_rtt_text(&result->responder, text));
        ping_report_clocks(result);
    } else if (result->responder.count) {
        printf("responder:  %s\n", summary_rtt_text(&result->responder, text));
        printf("the rest:   %s\n", summary_rtt_text(&result->rest, text));
    } else if (counts->received && report->options->details) {
        puts("responder:  not measured; a kernel or an older rdsd does not report its delay");
    }
    if (result->connect_ns)
        printf("connected in %s over %s\n", number_duration_text(result->connect_ns, time),
               summary_path_text(result->path, text));
    puts(verdict_passed(&result->verdict) ? "PASS" : "FAIL");
}

void ping_report_end(struct ping_report *report, const struct ping_result *result,
                     bool has_stock_reason)
{
    const struct verdict *verdict = &result->verdict;
    if (!report->options->json && (report->details || report->options->quiet) &&
        result->counts.sent)
        print_summary(report, result);
    ping_report_flush(report);
    for (uint32_t i = 0; i < verdict->count; i++) {
        if (i == 0 && has_stock_reason)
            fprintf(stderr, "%s\n", verdict->reasons[i]);
        else
            warnx("%s", verdict->reasons[i]);
    }
}

void ping_report_summary_json(struct ping_report *report, const struct ping_result *result)
{
    if (report->options->json)
        ping_report_json(report, ping_summary_line(report, result));
}
