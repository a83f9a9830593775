#include "stress/cluster/result.h"

#include <math.h>

#include "common/output/summary.h"
#include "stress/cluster/outliers.h"
#include "stress/cluster/subnets.h"
#include "stress/plan/address.h"

static void add_node(struct json_object *nodes, const struct roll *roll, size_t rank)
{
    char text[URDS_ADDR_TEXT];
    const char *names[MAX_NODE_PORTS];
    const struct node *node = &roll->nodes[rank];
    struct json_object *object = jsonl_add_object(nodes, NULL);
    jsonl_add_uint(object, "rank", rank);
    jsonl_add_string(object, "host", roll->hosts.names[rank]);
    jsonl_add_string(object, "address",
                     address_is_any(&node->address) ? NULL : urds_addr_host(&node->address, text));
    jsonl_add_string(object, "state", result_state(roll, rank));
    jsonl_add_double(object, "requests_per_s", totals_rate(&node->totals));
    struct json_object *untested = jsonl_add_array(object, "untested_ports");
    for (size_t i = 0, count = lanes_untested(roll, rank, names); i < count; i++)
        jsonl_add_string(untested, NULL, names[i]);
}

static void add_yardstick(struct json_object *to, const char *key, const struct yardstick *stick)
{
    struct json_object *object = jsonl_add_object(to, key);
    jsonl_add_double(object, "median", stick->median);
    jsonl_add_double(object, "reference", stick->reference);
    jsonl_add_double(object, "limit", stick->limit);
    jsonl_add_double(object, "noise_percent", 100 * stick->noise);
}

static void add_lane(struct json_object *lanes, const struct roll *roll, size_t lane)
{
    struct yardstick sticks[MEASURES];
    struct json_object *object = jsonl_add_object(lanes, NULL);
    outliers_measure(roll, lane, sticks);
    jsonl_add_string(object, "subnet", roll->lanes[lane].name);
    add_yardstick(object, "rtt_us", &sticks[MEASURE_LATENCY]);
    add_yardstick(object, "bytes_per_s", &sticks[MEASURE_BANDWIDTH]);
    jsonl_add_double(object, "loaded_rtt_us", outliers_loaded_median(roll, lane));
}

static double whole_ns(double us)
{
    return us > 0 ? round(us * NS_PER_US) / NS_PER_US : NAN;
}

static struct json_object *pair_object(const struct roll *roll, size_t lane, size_t from, size_t to)
{
    const struct pair *pair = roll_pair(roll, lane, from, to);
    struct json_object *object = json_object_new_object();
    jsonl_add_string(object, "from", roll->hosts.names[from]);
    jsonl_add_string(object, "to", roll->hosts.names[to]);
    jsonl_add_double(object, "rtt_us", whole_ns(pair->rtt_us.best));
    jsonl_add_nonzero(object, "bytes_per_s", (uint64_t)ceilf(pair->bytes_per_s.best));
    if (roll->lanes[lane].name[0])
        jsonl_add_string(object, "subnet", roll->lanes[lane].name);
    if (roll->options->cluster.under_load)
        jsonl_add_double(object, "loaded_rtt_us", whole_ns(pair->loaded_rtt_us));
    if (pair->tests > 1)
        jsonl_add_bool(object, "retested", true);
    if (pair_is_outlier(pair))
        jsonl_add_bool(object, "outlier", true);
    if (pair->breaks)
        jsonl_add_uint(object, "reconnects", pair->breaks);
    if (pair->error)
        jsonl_add_string(object, "error", pair->error);
    return object;
}

static void write_with_pairs(struct jsonl *out, const struct roll *roll, struct json_object *line)
{
    static struct jsonl_stream stream;
    struct json_object *nodes = jsonl_add_array(line, "nodes"),
                       *lanes = jsonl_add_array(line, "subnets");
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        add_node(nodes, roll, rank);
    for (size_t lane = 0; lane < roll->lane_count; lane++)
        add_lane(lanes, roll, lane);
    jsonl_stream_begin(&stream, out, line, "pairs");
    for (size_t lane = 0; lane < roll->lane_count; lane++)
        for (size_t from = 0; from < roll->hosts.count; from++)
            for (size_t to = 0; to < roll->hosts.count; to++)
                if (roll_pair(roll, lane, from, to))
                    jsonl_stream_add(&stream, pair_object(roll, lane, from, to));
    jsonl_stream_end(&stream);
}

/* "None" can be said only of messages that were sent, and "none lost" only of all of them. */
static uint64_t known(uint64_t count, bool measured)
{
    return count || measured ? count : SUMMARY_UNMEASURED;
}

void result_write(struct jsonl *out, const struct roll *roll, const struct worker *worker,
                  const struct grand_totals *grand)
{
    const struct totals *own = &roll->nodes[roll->rank].totals;
    const uint64_t *faults = grand ? grand->tally.of : own->tally.of;
    uint64_t breaks = own->tally.of[COUNT_BREAKS];
    bool ran = faults[COUNT_LINKS],
         complete = grand ? grand->complete : verdict_passed(&roll->verdict);
    if (!jsonl_enabled(out))
        return;
    struct json_object *line = summary_line(&(struct summary){
        .verdict = &roll->verdict,
        .path = worker->path.transport ? &worker->path : NULL,
        .sent = own->tally.of[COUNT_REQUESTS_SENT],
        .received = own->tally.of[COUNT_ACKS_RECEIVED],
        .lost = known(faults[COUNT_LOST], ran && complete),
        .duplicated = known(faults[COUNT_DUPLICATED], ran),
        .reordered = known(faults[COUNT_REORDERED], ran),
        .corrupt = known(faults[COUNT_CORRUPT], ran),
        .reconnects = known(grand ? grand->reconnects : breaks, ran),
        .rtt = &worker->rtt,
        .requests_per_s = totals_rate(own),
    });
    const struct report *report = worker->report;
    summary_add_time(line, clock_wall_ns());
    jsonl_add_double(line, "duration_s",
                     report->started ? (double)(worker->finished_ns - report->began_ns) / NS_PER_S
                                     : NAN);
    jsonl_add_string(line, "host", roll->hosts.names[roll->rank]);
    jsonl_add_uint(line, "rank", roll->rank);
    jsonl_add_string(line, "pattern", pattern_name(roll->options->cluster.pattern));
    struct json_object *suspects = jsonl_add_array(line, "suspects");
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        if (roll->nodes[rank].suspect)
            jsonl_add_string(suspects, NULL, roll->hosts.names[rank]);
    if (grand)
        write_with_pairs(out, roll, line);
    else
        jsonl_write(out, line);
}
