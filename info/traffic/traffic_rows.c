#include "info/traffic/traffic_rows.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "info/view/fields.h"

static const char *const message_keys[FLOWS] = {"sent", "sent_bytes", "received", "received_bytes"};
static const char *const packet_keys[FLOWS] = {"sent_packets", "sent_bytes", "received_packets",
                                               "received_bytes"};

struct interval {
    const struct usage *before, *after;
    uint64_t end_ns; /* since 1970 */
    struct json_object *rows;
};

/* A count goes down when somebody resets it, and then nothing is known of the interval. */
static struct share growth(const uint64_t before[FLOWS], const uint64_t after[FLOWS])
{
    struct share grown;

    for (enum flow flow = 0; flow < FLOWS; flow++)
        grown.counts[flow] = after[flow] == WIRE_UNKNOWN || after[flow] < before[flow]
                                 ? WIRE_UNKNOWN
                                 : after[flow] - before[flow];
    return grown;
}

static struct json_object *add_row(const struct interval *interval, size_t place, const char *part)
{
    const struct ports *ports = &interval->after->ports;
    const struct port *port = place < ports->count ? &ports->list[place] : NULL;
    struct json_object *row = jsonl_add_object(interval->rows, NULL);

    jsonl_add_string(row, "type", "traffic");
    field_time(row, "time_s", interval->end_ns);
    jsonl_add_double(row, "length_s",
                     (double)(interval->after->taken_ns - interval->before->taken_ns) / NS_PER_S);
    jsonl_add_string(row, "device", port ? port->device : NULL);
    jsonl_add_nonzero(row, "port", port ? port->number : 0);
    jsonl_add_string(row, "transport", usage_transport(place, ports));
    jsonl_add_string(row, "part", part);
    for (enum flow flow = 0; flow < FLOWS; flow++) {
        jsonl_add_null(row, message_keys[flow]);
        jsonl_add_null(row, packet_keys[flow]);
    }
    jsonl_add_null(row, "sent_mean_bytes");
    jsonl_add_null(row, "received_mean_bytes");
    jsonl_add_null(row, "source");
    jsonl_add_null(row, "note");
    return row;
}

static void set_counts(struct json_object *row, const char *const keys[FLOWS],
                       const struct share *share)
{
    for (enum flow flow = 0; flow < FLOWS; flow++)
        if (share->counts[flow] != WIRE_UNKNOWN)
            jsonl_add_uint(row, keys[flow], share->counts[flow]);
}

static void set_mean(struct json_object *row, const char *key, uint64_t bytes, uint64_t messages)
{
    if (bytes != WIRE_UNKNOWN && messages != WIRE_UNKNOWN && messages)
        jsonl_add_uint(row, key, (uint64_t)round((double)bytes / (double)messages));
}

/* Away from the ports there is a row only for what has moved. */
static void add_messages(const struct interval *interval, size_t place, const char *part,
                         const struct share *share, const char *source)
{
    const uint64_t *counts = share->counts;

    if (place >= interval->after->ports.count && !counts[FLOW_SENT] && !counts[FLOW_RECEIVED])
        return;
    struct json_object *row = add_row(interval, place, part);
    set_counts(row, message_keys, share);
    set_mean(row, "sent_mean_bytes", counts[FLOW_SENT_BYTES], counts[FLOW_SENT]);
    set_mean(row, "received_mean_bytes", counts[FLOW_RECEIVED_BYTES], counts[FLOW_RECEIVED]);
    jsonl_add_string(row, "source", source);
}

static const char *why_unknown(const struct wire *wire, const struct share *total)
{
    if (!wire->source)
        return "the port has no traffic counters";
    if (wire->counts[FLOW_SENT_BYTES] == WIRE_UNKNOWN ||
        wire->counts[FLOW_RECEIVED_BYTES] == WIRE_UNKNOWN)
        return "a counter is saturated; reset it with perfquery -R";
    if (total->counts[FLOW_SENT_BYTES] == WIRE_UNKNOWN ||
        total->counts[FLOW_RECEIVED_BYTES] == WIRE_UNKNOWN)
        return "the port is new, or its counters were reset";
    return NULL;
}

static struct share add_total(const struct interval *interval, size_t place)
{
    static const uint64_t unknown[FLOWS] = {WIRE_UNKNOWN, WIRE_UNKNOWN, WIRE_UNKNOWN, WIRE_UNKNOWN};
    const struct usage *before = interval->before;
    const struct port *port = &interval->after->ports.list[place];
    const struct port *earlier = ports_find(&before->ports, port->device, port->number);
    const struct wire *wire = &interval->after->wires[place];
    const struct wire *old = earlier ? &before->wires[earlier - before->ports.list] : NULL;
    struct share total =
        growth(old && old->source == wire->source ? old->counts : unknown, wire->counts);
    struct json_object *row = add_row(interval, place, "total");

    set_counts(row, packet_keys, &total);
    jsonl_add_string(row, "source", wire->source);
    jsonl_add_string(row, "note", why_unknown(wire, &total));
    return total;
}

/* The three are not counted at the same instant, so the parts can exceed the total a little. */
static void add_rest(const struct interval *interval, size_t place, const struct share *total,
                     const struct share *ours, const struct share *nfs)
{
    struct share rest;

    for (enum flow flow = 0; flow < FLOWS; flow++) {
        uint64_t left = total->counts[flow];
        bool known =
            flow_is_bytes(flow) && left != WIRE_UNKNOWN && ours->counts[flow] != WIRE_UNKNOWN;

        left -= MIN(left, ours->counts[flow]);
        left -= MIN(left, nfs->counts[flow]);
        rest.counts[flow] = known ? left : WIRE_UNKNOWN;
    }
    set_counts(add_row(interval, place, "other"), packet_keys, &rest);
}

/* A mount that is new, or has a dead one's number and lower counts, began at 0. */
static void share_out_nfs(const struct interval *interval, struct share *shares)
{
    for (size_t i = 0; i < interval->after->nfs.count; i++) {
        const struct nfs_mount *mount = &interval->after->nfs.list[i];
        const struct nfs_mount *old = nfs_find(&interval->before->nfs, mount->device);
        uint64_t *sums = shares[usage_place_of_mount(mount, &interval->after->ports)].counts;

        for (enum flow flow = 0; flow < FLOWS; flow++)
            sums[flow] += mount->counts[flow] -
                          (old && old->counts[flow] <= mount->counts[flow] ? old->counts[flow] : 0);
    }
}

static void add_place(const struct interval *interval, size_t place, const struct share *ours,
                      const struct share *nfs)
{
    bool is_port = place < interval->after->ports.count;
    struct share total = is_port ? add_total(interval, place) : (struct share){0};

    add_messages(interval, place, "urds", ours, "endpoints");
    add_messages(interval, place, "nfs", nfs, "mountstats");
    if (is_port)
        add_rest(interval, place, &total, ours, nfs);
}

struct json_object *traffic_rows(const struct usage *before, const struct usage *after)
{
    size_t places = after->ports.count + PLACES_BEYOND_PORTS;
    /* Both by today's addresses, so that one that has moved does not take its past along. */
    struct share *old = usage_of_ours(before->snapshot, &after->ports);
    struct share *now = usage_of_ours(after->snapshot, &after->ports);
    struct share *nfs = calloc(places, sizeof(*nfs));
    struct interval interval = {before, after, (uint64_t)clock_wall_ns(),
                                old && now && nfs ? json_object_new_array() : NULL};

    if (interval.rows)
        share_out_nfs(&interval, nfs);
    for (size_t place = 0; interval.rows && place < places; place++) {
        struct share ours = growth(old[place].counts, now[place].counts);

        add_place(&interval, place, &ours, &nfs[place]);
    }
    free(nfs);
    free(now);
    free(old);
    return interval.rows;
}
