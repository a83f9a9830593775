#include "common/output/summary.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdio.h>

#include "common/base/number.h"

static const char *gid_text(const struct in6_addr *gid, char text[INET6_ADDRSTRLEN])
{
    return IN6_IS_ADDR_UNSPECIFIED(gid) ? NULL : inet_ntop(AF_INET6, gid, text, INET6_ADDRSTRLEN);
}

static double percentile_us(const struct histogram *rtt, double percent)
{
    return rtt && rtt->count ? (double)histogram_percentile(rtt, percent) / NS_PER_US : NAN;
}

void summary_add_path(struct json_object *to, const struct urds_path *path)
{
    if (!path) {
        jsonl_add_null(to, "path");
        return;
    }
    char gid[INET6_ADDRSTRLEN];
    struct json_object *object = jsonl_add_object(to, "path");
    jsonl_add_string(object, "transport", urds_transport_name(path->transport));
    jsonl_add_string(object, "device", path->device);
    jsonl_add_nonzero(object, "port", path->port);
    jsonl_add_string(object, "gid", gid_text(&path->gid, gid));
    jsonl_add_nonzero(object, "mtu", path->mtu);
    jsonl_add_uint(object, "tos", path->tos);
}

void summary_add_rtt(struct json_object *to, const struct histogram *rtt)
{
    struct json_object *object = jsonl_add_object(to, "rtt_us");
    jsonl_add_double(object, "min", percentile_us(rtt, 0));
    jsonl_add_double(object, "p50", percentile_us(rtt, 50));
    jsonl_add_double(object, "p99", percentile_us(rtt, 99));
    jsonl_add_double(object, "p999", percentile_us(rtt, 99.9));
    jsonl_add_double(object, "max", percentile_us(rtt, 100));
}

/* Eight buckets to a power of two draw a smooth curve, and keep the line short. */
static void add_histogram(struct json_object *to, const struct histogram *rtt)
{
    const unsigned merged = HISTOGRAM_STEPS / 8;
    struct json_object *buckets = jsonl_add_array(to, "rtt_histogram");
    for (unsigned first = 0; first + merged < HISTOGRAM_BUCKETS; first += merged) {
        uint64_t count = 0;
        for (unsigned i = first; i < first + merged; i++)
            count += rtt->buckets[i];
        if (!count)
            continue;
        struct json_object *bucket = jsonl_add_array(buckets, NULL);
        jsonl_add_double(bucket, NULL, (double)histogram_bucket_value(first) / NS_PER_US);
        jsonl_add_double(bucket, NULL, (double)histogram_bucket_value(first + merged) / NS_PER_US);
        jsonl_add_uint(bucket, NULL, count);
    }
}

void summary_add_time(struct json_object *to, int64_t wall_ns)
{
    jsonl_add_double(to, "time_s", (double)wall_ns / NS_PER_S);
}

static void add_count(struct json_object *to, const char *key, uint64_t count)
{
    if (count == SUMMARY_UNMEASURED)
        jsonl_add_null(to, key);
    else
        jsonl_add_uint(to, key, count);
}

void summary_add_verdict(struct json_object *to, const struct verdict *verdict)
{
    jsonl_add_string(to, "verdict", verdict_passed(verdict) ? "pass" : "fail");
    struct json_object *reasons = jsonl_add_array(to, "reasons");
    for (uint32_t i = 0; i < verdict->count; i++)
        jsonl_add_string(reasons, NULL, verdict->reasons[i]);
    if (verdict->omitted)
        jsonl_add_uint(to, "reasons_omitted", verdict->omitted);
}

struct json_object *summary_line(const struct summary *summary)
{
    struct json_object *line = jsonl_line("summary");
    jsonl_add_int(line, "format", SUMMARY_FORMAT);
    summary_add_verdict(line, summary->verdict);
    summary_add_path(line, summary->path);
    add_count(line, "sent", summary->sent);
    add_count(line, "received", summary->received);
    add_count(line, "lost", summary->lost);
    add_count(line, "duplicated", summary->duplicated);
    add_count(line, "reordered", summary->reordered);
    add_count(line, "corrupt", summary->corrupt);
    add_count(line, "reconnects", summary->reconnects);
    summary_add_rtt(line, summary->rtt);
    jsonl_add_double(line, "requests_per_s", summary->requests_per_s);
    if (summary->rtt && summary->rtt->count)
        add_histogram(line, summary->rtt);
    return line;
}

static struct json_object *peer_event_line(const char *type, const struct urds_event *event)
{
    char peer[URDS_ADDR_TEXT];
    struct json_object *line = jsonl_line(type);
    summary_add_time(line, (int64_t)event->time_ns);
    jsonl_add_string(line, "peer", urds_addr_text(&event->peer, peer));
    summary_add_path(line, &event->path);
    jsonl_add_string(line, "reason", event->reason ? urds_reason_name(event->reason) : NULL);
    jsonl_add_nonzero(line, "reason_code", event->reason);
    jsonl_add_string(line, "detail", event->detail);
    return line;
}

struct json_object *summary_event_line(const struct urds_event *event)
{
    struct json_object *line;
    switch (event->type) {
    case URDS_EVENT_LINK_UP:
        line = peer_event_line("link_up", event);
        jsonl_add_double(line, "outage_s",
                         event->outage_ns ? (double)event->outage_ns / NS_PER_S : NAN);
        return line;
    case URDS_EVENT_LINK_DOWN:
        line = peer_event_line("link_down", event);
        jsonl_add_bool(line, "was_up", event->was_up);
        jsonl_add_string(line, "remedy", urds_reason_remedy(event->reason));
        return line;
    case URDS_EVENT_UNDELIVERABLE:
        line = peer_event_line("undeliverable", event);
        jsonl_add_uint(line, "in_doubt", event->in_doubt);
        jsonl_add_uint(line, "unsent", event->unsent);
        return line;
    default:
        line = jsonl_line("events_dropped");
        summary_add_time(line, (int64_t)event->time_ns);
        jsonl_add_uint(line, "count", event->unsent);
        return line;
    }
}

const char *summary_path_text(const struct urds_path *path, char text[SUMMARY_TEXT])
{
    char gid[INET6_ADDRSTRLEN];
    int length = sprintf(text, "%.16s", urds_transport_name(path->transport));
    if (path->device[0])
        length += sprintf(text + length, ", %.63s", path->device);
    if (path->transport == URDS_TRANSPORT_KERNEL && path->peer_tcp_port)
        length += sprintf(text + length, ", TCP");
    if (path->port)
        length += sprintf(text + length, " port %u", path->port);
    if (gid_text(&path->gid, gid))
        length += sprintf(text + length, ", GID %s", gid);
    if (path->mtu)
        length += sprintf(text + length, ", MTU %u", path->mtu);
    if (path->tos)
        sprintf(text + length, ", ToS %u", path->tos);
    return text;
}

const char *summary_rtt_text(const struct histogram *rtt, char text[SUMMARY_TEXT])
{
    if (!rtt->count)
        snprintf(text, SUMMARY_TEXT, "not measured");
    else
        snprintf(text, SUMMARY_TEXT, "min %.1f, p50 %.1f, p99 %.1f, p99.9 %.1f, max %.1f usec",
                 percentile_us(rtt, 0), percentile_us(rtt, 50), percentile_us(rtt, 99),
                 percentile_us(rtt, 99.9), percentile_us(rtt, 100));
    return text;
}
