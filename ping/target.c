#include "ping/target.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ping/datagram.h"

__attribute__((format(printf, 2, 0))) static void add_reason(struct ping_target *target,
                                                             const char *format, va_list arguments)
{
    char text[VERDICT_REASON_TEXT];
    vsnprintf(text, sizeof(text), format, arguments);
    if (target->reason_count < TARGET_MAX_REASONS)
        target->reasons[target->reason_count++] = strdup(text);
}

void target_fail(struct ping_target *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_reason(target, format, arguments);
    va_end(arguments);
}

void target_fail_as(struct ping_target *target, enum diagnosis_code diagnosis, const char *format,
                    ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_reason(target, format, arguments);
    va_end(arguments);
    target->diagnosis = diagnosis;
}

const char *diagnosis_name(enum diagnosis_code diagnosis)
{
    static const char *const names[] = {
        [DIAGNOSIS_UNKNOWN_HOST] = "unknown_host",
        [DIAGNOSIS_NO_ROUTE] = "no_route",
        [DIAGNOSIS_NO_TRANSPORT] = "no_transport",
        [DIAGNOSIS_NO_ANSWER] = "no_answer",
        [DIAGNOSIS_NO_RESPONDER] = "no_responder",
        [DIAGNOSIS_PORT_DOWN] = "port_down",
        [DIAGNOSIS_SILENT] = "silent",
        [DIAGNOSIS_MTU] = "mtu",
        [DIAGNOSIS_SLOW] = "slow",
        [DIAGNOSIS_CORRUPT] = "corrupt",
        [DIAGNOSIS_LOCAL_LIMIT] = "local_limit",
        [DIAGNOSIS_SETUP_FAILED] = "setup_failed",
        [DIAGNOSIS_LINK_FAILED] = "link_failed",
        [DIAGNOSIS_SEND_FAILED] = "send_failed",
        [DIAGNOSIS_PORTS_UNKNOWN] = "ports_unknown",
        [DIAGNOSIS_NO_ADDRESS] = "no_address",
        [DIAGNOSIS_NO_LOCAL_PORT] = "no_local_port",
        [DIAGNOSIS_NO_MULTICAST] = "no_multicast",
    };
    return names[diagnosis];
}

const char *target_reason(const struct ping_target *target, unsigned index)
{
    return target->reasons[index] ?: "out of memory";
}

void target_record_reply(struct ping_target *target, const struct probe_reply *reply)
{
    if (reply->kind != REPLY_IN_TIME && reply->kind != REPLY_LATE)
        return;
    bool stored = sparse_histogram_add(&target->rtt, (uint64_t)reply->rtt_ns);
    if (stored && reply->has_responder_ns)
        stored =
            sparse_histogram_add(&target->responder, (uint64_t)reply->responder_ns) &&
            sparse_histogram_add(&target->rest, (uint64_t)(reply->rtt_ns - reply->responder_ns));
    if (stored && reply->times) {
        stored = sparse_histogram_add(&target->network, (uint64_t)reply->times->network_ns) &&
                 sparse_histogram_add(&target->prober, (uint64_t)reply->times->prober_ns);
        target->clock = reply->times->prober_clock;
        target->responder_clock = reply->times->responder_clock;
    }
    if (!stored && target_passed(target))
        target_fail(target, "there is no memory left to record round trips");
}

void target_free(struct ping_target *target)
{
    free(target->ports);
    sparse_histogram_free(&target->rtt);
    sparse_histogram_free(&target->responder);
    sparse_histogram_free(&target->rest);
    sparse_histogram_free(&target->network);
    sparse_histogram_free(&target->prober);
    while (target->reason_count)
        free(target->reasons[--target->reason_count]);
}

static void add_datagram_figures(struct ping_result *sum, const struct ping_target *target)
{
    struct datagram_loss loss = datagram_loss_of(target);
    sum->loss.outbound += loss.outbound;
    sum->loss.inbound += loss.inbound;
    sum->loss.declined += loss.declined;
    if (!target->network.count)
        return;
    if (!sum->network.count || target->clock < sum->clock)
        sum->clock = target->clock;
    if (!sum->network.count || target->responder_clock < sum->responder_clock)
        sum->responder_clock = target->responder_clock;
    sparse_histogram_merge(&sum->network, &target->network);
    sparse_histogram_merge(&sum->prober, &target->prober);
}

void ping_result_add(struct ping_result *sum, const struct ping_target *target)
{
    add_datagram_figures(sum, target);
    probe_counts_add(&sum->counts, &target->probe.tracker.counts);
    sum->reconnects += target->probe.link.reconnects;
    sparse_histogram_merge(&sum->rtt, &target->rtt);
    sparse_histogram_merge(&sum->responder, &target->responder);
    sparse_histogram_merge(&sum->rest, &target->rest);
    if (target->has_path && !sum->path)
        sum->path = &target->probe.link.path;
}

void ping_result_of(struct ping_result *result, const struct ping_target *target)
{
    memset(result, 0, sizeof(*result));
    ping_result_add(result, target);
    for (unsigned i = 0; i < target->reason_count; i++)
        verdict_fail(&result->verdict, "%s", target_reason(target, i));
    result->diagnosis = target->diagnosis;
    result->source = target->source;
    result->destination = target->probe.address;
    result->duration_ns = target->probe.end_ns - target->probe.start_ns;
    result->connect_ns = target->probe.link.connect_ns;
}
