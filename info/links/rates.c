#include "info/links/rates.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "info/links/links.h"
#include "info/view/fields.h"

static int identity_order(const void *a, const void *b)
{
    const struct urds_link_view *x = ((const struct link_meter *)a)->link;
    const struct urds_link_view *y = ((const struct link_meter *)b)->link;

    return address_order(&x->info.local, &y->info.local)
               ?: address_order(&x->info.peer, &y->info.peer)
               ?: number_order(x->endpoint->owner.endpoint_id, y->endpoint->owner.endpoint_id);
}

bool link_is_in_trouble(const struct urds_link_view *link)
{
    return link->endpoint->stopped ||
           (link->info.state != URDS_LINK_UP && link->info.state != URDS_LINK_CLOSED);
}

/* The power of two of the byte rate, so that rows of like speed do not trade places each time. */
static uint64_t busyness(const struct rate_meter *meter)
{
    double bytes = meter->per_second[FLOW_SENT_BYTES] + meter->per_second[FLOW_RECEIVED_BYTES];

    return bytes >= 1 ? (uint64_t)ilogb(bytes) + 1 : 0;
}

static int interest_order(const void *a, const void *b)
{
    const struct link_meter *x = a, *y = b;

    return number_order(link_is_in_trouble(y->link), link_is_in_trouble(x->link))
               ?: number_order(busyness(&y->meter), busyness(&x->meter)) ?: identity_order(a, b);
}

/* If there are no earlier counts, or they are higher, the link is new and counts from 0. */
static void measure(struct rate_meter *meter, const struct rate_meter *earlier, double seconds)
{
    for (int flow = 0; flow < FLOWS; flow++) {
        uint64_t now = meter->counts[flow];
        uint64_t before = earlier && earlier->counts[flow] <= now ? earlier->counts[flow] : 0;

        meter->per_second[flow] = (double)(now - before) / seconds;
    }
}

static void measure_links(struct rates *next, struct rates *last, double seconds)
{
    if (last->count)
        qsort(last->links, last->count, sizeof(*last->links), identity_order);
    for (size_t i = 0; i < next->count; i++) {
        const struct urds_link_view *link = urds_snapshot_link(next->snapshot, i);
        const struct urds_link_info *info = &link->info;
        struct link_meter *item = &next->links[i];
        const struct link_meter *earlier = NULL;

        *item = (struct link_meter){
            link, {.counts = {info->sent, info->sent_bytes, info->received, info->received_bytes}}};
        if (last->count)
            earlier = bsearch(item, last->links, last->count, sizeof(*item), identity_order);
        measure(&item->meter, earlier ? &earlier->meter : NULL, seconds);
        next->up += link_is_up(info);
    }
    qsort(next->links, next->count, sizeof(*next->links), interest_order);
}

int rates_update(struct rates *rates, struct urds_snapshot *snapshot, int64_t now_ns)
{
    static const enum urds_counter counters[FLOWS] = {URDS_SEND_QUEUED, URDS_SEND_BYTES,
                                                      URDS_RECV_QUEUED, URDS_RECV_BYTES};
    struct rates next = {.snapshot = snapshot, .taken_ns = now_ns};
    double seconds = rates->snapshot ? (double)(now_ns - rates->taken_ns) / NS_PER_S : NAN;

    while (urds_snapshot_link(snapshot, next.count))
        next.count++;
    next.links = calloc(next.count + 1, sizeof(*next.links));
    if (!next.links) {
        urds_snapshot_free(snapshot);
        return -ENOMEM;
    }
    for (int flow = 0; flow < FLOWS; flow++)
        next.total.counts[flow] = urds_snapshot_counter(snapshot, counters[flow]);
    measure(&next.total, &rates->total, seconds);
    /* Totals go down only if state was deleted, and then nothing is known of the rate. */
    for (int flow = 0; flow < FLOWS; flow++)
        if (next.total.counts[flow] < rates->total.counts[flow])
            next.total.per_second[flow] = NAN;
    measure_links(&next, rates, seconds);
    rates_free(rates);
    *rates = next;
    return 0;
}

void rates_free(struct rates *rates)
{
    urds_snapshot_free(rates->snapshot);
    free(rates->links);
}

void meter_add_to_row(struct json_object *row, const struct rate_meter *meter)
{
    static const char *const keys[FLOWS] = {"sent_per_s", "sent_bytes_per_s", "received_per_s",
                                            "received_bytes_per_s"};

    for (int flow = 0; flow < FLOWS; flow++)
        jsonl_add_double(row, keys[flow], meter->per_second[flow]);
}

struct json_object *link_rate_row(const struct link_meter *item)
{
    struct json_object *row = link_row("link_rate", item->link);

    meter_add_to_row(row, &item->meter);
    return row;
}

const char *meter_text(const struct rate_meter *meter, char text[METER_TEXT])
{
    const double *rate = meter->per_second;

    if (isnan(rate[FLOW_SENT] + rate[FLOW_SENT_BYTES] + rate[FLOW_RECEIVED] +
              rate[FLOW_RECEIVED_BYTES]))
        snprintf(text, METER_TEXT, "rates not measured yet");
    else
        snprintf(text, METER_TEXT, "tx %.0f msg/s %.2f MB/s, rx %.0f msg/s %.2f MB/s",
                 rate[FLOW_SENT], rate[FLOW_SENT_BYTES] / 1e6, rate[FLOW_RECEIVED],
                 rate[FLOW_RECEIVED_BYTES] / 1e6);
    return text;
}
