#include "info/traffic/traffic_rows.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "info/view/fields.h"

static const char *const message_keys[FLOWS] = {"sent", "sent_bytes", "received", "received_bytes"};
static const char *const packet_keys[FLOWS] = {"sent_packets", "sent_bytes", "received_packets",
                                               "received_bytes"};

struct traffic_interval {
    const struct traffic_sample *before, *after;
    uint64_t end_ns; /* since 1970 */
    struct json_object *rows;
};

/* A count goes down when somebody resets it, and then nothing is known of the interval. */
static struct traffic_share growth(const uint64_t before[FLOWS], const uint64_t after[FLOWS])
{
    struct traffic_share grown;

    for (enum flow_count flow = 0; flow < FLOWS; flow++)
        grown.counts[flow] = after[flow] == COUNTER_UNKNOWN || after[flow] < before[flow]
                                 ? COUNTER_UNKNOWN
                                 : after[flow] - before[flow];
    return grown;
}

struct json_object *traffic_row(const char *part, uint64_t end_ns, int64_t length_ns)
{
    struct json_object *row = jsonl_line("traffic");

    field_time(row, "time_s", end_ns);
    jsonl_add_double(row, "length_s", (double)length_ns / NS_PER_S);
    jsonl_add_null(row, "device");
    jsonl_add_null(row, "port");
    jsonl_add_null(row, "transport");
    jsonl_add_string(row, "part", part);
    for (enum flow_count flow = 0; flow < FLOWS; flow++) {
        jsonl_add_null(row, message_keys[flow]);
        jsonl_add_null(row, packet_keys[flow]);
    }
    jsonl_add_null(row, "sent_mean_bytes");
    jsonl_add_null(row, "received_mean_bytes");
    jsonl_add_null(row, "source");
    jsonl_add_null(row, "note");
    return row;
}

static struct json_object *add_row(const struct traffic_interval *interval, size_t place,
                                   const char *part)
{
    const struct ports *ports = &interval->after->ports;
    const struct port *port = place < ports->count ? &ports->list[place] : NULL;
    struct json_object *row =
        traffic_row(part, interval->end_ns, interval->after->taken_ns - interval->before->taken_ns);

    json_object_array_add(interval->rows, row);
    jsonl_add_string(row, "device", port ? port->device : NULL);
    jsonl_add_nonzero(row, "port", port ? port->number : 0);
    jsonl_add_string(row, "transport", sample_transport(place, ports));
    return row;
}

static void set_counts(struct json_object *row, const char *const keys[FLOWS],
                       const struct traffic_share *share)
{
    for (enum flow_count flow = 0; flow < FLOWS; flow++)
        if (share->counts[flow] != COUNTER_UNKNOWN)
            jsonl_add_uint(row, keys[flow], share->counts[flow]);
}

static void set_mean(struct json_object *row, const char *key, uint64_t bytes, uint64_t messages)
{
    if (bytes != COUNTER_UNKNOWN && messages != COUNTER_UNKNOWN && messages)
        jsonl_add_uint(row, key, (uint64_t)round((double)bytes / (double)messages));
}

void traffic_row_set_messages(struct json_object *row, const struct traffic_share *share)
{
    const uint64_t *counts = share->counts;

    set_counts(row, message_keys, share);
    set_mean(row, "sent_mean_bytes", counts[FLOW_SENT_BYTES], counts[FLOW_SENT]);
    set_mean(row, "received_mean_bytes", counts[FLOW_RECEIVED_BYTES], counts[FLOW_RECEIVED]);
}

/* A place that is not a port gets a row only if it had traffic. */
static void add_messages(const struct traffic_interval *interval, size_t place, const char *part,
                         const struct traffic_share *share, const char *source)
{
    const uint64_t *counts = share->counts;

    if (place >= interval->after->ports.count && !counts[FLOW_SENT] && !counts[FLOW_RECEIVED])
        return;
    struct json_object *row = add_row(interval, place, part);
    traffic_row_set_messages(row, share);
    jsonl_add_string(row, "source", source);
}

static const char *why_unknown(const struct port_traffic *traffic,
                               const struct traffic_share *total)
{
    if (!traffic->source)
        return "the port has no traffic counters";
    if (traffic->counts[FLOW_SENT_BYTES] == COUNTER_UNKNOWN ||
        traffic->counts[FLOW_RECEIVED_BYTES] == COUNTER_UNKNOWN)
        return "a counter is saturated; reset it with perfquery -R";
    if (total->counts[FLOW_SENT_BYTES] == COUNTER_UNKNOWN ||
        total->counts[FLOW_RECEIVED_BYTES] == COUNTER_UNKNOWN)
        return "the port is new, or its counters were reset";
    return NULL;
}

static struct traffic_share add_total(const struct traffic_interval *interval, size_t place)
{
    static const uint64_t unknown[FLOWS] = {COUNTER_UNKNOWN, COUNTER_UNKNOWN, COUNTER_UNKNOWN,
                                            COUNTER_UNKNOWN};
    const struct traffic_sample *before = interval->before;
    const struct port *port = &interval->after->ports.list[place];
    const struct port *earlier = ports_find(&before->ports, port->device, port->number);
    const struct port_traffic *traffic = &interval->after->totals[place];
    const struct port_traffic *old = earlier ? &before->totals[earlier - before->ports.list] : NULL;
    struct traffic_share total =
        growth(old && old->source == traffic->source ? old->counts : unknown, traffic->counts);
    struct json_object *row = add_row(interval, place, "total");

    set_counts(row, packet_keys, &total);
    jsonl_add_string(row, "source", traffic->source);
    jsonl_add_string(row, "note", why_unknown(traffic, &total));
    return total;
}

/* The total and its parts are not counted at the same instant, so the parts can exceed the total a
 * little. */
static void add_rest(const struct traffic_interval *interval, size_t place,
                     const struct traffic_share *total, const struct traffic_share *ours,
                     const struct traffic_share *nfs)
{
    struct traffic_share rest;

    for (enum flow_count flow = 0; flow < FLOWS; flow++) {
        uint64_t left = total->counts[flow];
        bool known =
            flow_is_bytes(flow) && left != COUNTER_UNKNOWN && ours->counts[flow] != COUNTER_UNKNOWN;

        left -= MIN(left, ours->counts[flow]);
        left -= MIN(left, nfs->counts[flow]);
        rest.counts[flow] = known ? left : COUNTER_UNKNOWN;
    }
    set_counts(add_row(interval, place, "other"), packet_keys, &rest);
}

/* A new mount counts from 0. One whose counts have fallen is new too, and has reused a number. */
static void share_out_nfs(const struct traffic_interval *interval, struct traffic_share *shares)
{
    for (size_t i = 0; i < interval->after->nfs.count; i++) {
        const struct nfs_mount *mount = &interval->after->nfs.list[i];
        const struct nfs_mount *old = nfs_find(&interval->before->nfs, mount->device);
        uint64_t *sums = shares[sample_place_of_mount(mount, interval->after)].counts;

        for (enum flow_count flow = 0; flow < FLOWS; flow++)
            sums[flow] += mount->counts[flow] -
                          (old && old->counts[flow] <= mount->counts[flow] ? old->counts[flow] : 0);
    }
}

static void add_place(const struct traffic_interval *interval, size_t place,
                      const struct traffic_share *ours, const struct traffic_share *nfs)
{
    bool is_port = place < interval->after->ports.count;
    struct traffic_share total = is_port ? add_total(interval, place) : (struct traffic_share){0};

    add_messages(interval, place, "urds", ours, "endpoints");
    add_messages(interval, place, "nfs", nfs, "mountstats");
    if (is_port)
        add_rest(interval, place, &total, ours, nfs);
}

struct json_object *traffic_rows(const struct traffic_sample *before,
                                 const struct traffic_sample *after)
{
    size_t places = after->ports.count + PLACES_BEYOND_PORTS;
    /* Both readings are divided by the present addresses. Otherwise, when an address moved, all of
     * its past traffic would seem to be new traffic on its new port. */
    struct traffic_share *old = sample_own_traffic(before->snapshot, after);
    struct traffic_share *now = sample_own_traffic(after->snapshot, after);
    struct traffic_share *nfs = calloc(places, sizeof(*nfs));
    struct traffic_interval interval = {before, after, (uint64_t)clock_wall_ns(),
                                        old && now && nfs ? json_object_new_array() : NULL};

    if (interval.rows)
        share_out_nfs(&interval, nfs);
    for (size_t place = 0; interval.rows && place < places; place++) {
        struct traffic_share ours = growth(old[place].counts, now[place].counts);

        add_place(&interval, place, &ours, &nfs[place]);
    }
    free(nfs);
    free(now);
    free(old);
    return interval.rows;
}
