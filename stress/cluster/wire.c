#include "stress/cluster/wire.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "common/base/number.h"
#include "common/base/text.h"
#include "common/output/jsonl.h"
#include "stress/plan/address.h"
#include "stress/task/pattern.h"

#define MAX_STEP (UINT64_C(1) << 48)
#define MAX_FIGURE (UINT64_C(1) << 50)
#define PAIRS_AT_ONCE 64U

#define ORDER(member, max)                                                                         \
    {                                                                                              \
#member, offsetof(struct order, member), max                                               \
    }
static const struct field order_fields[] = {
    ORDER(step, MAX_STEP),
    ORDER(act, ACTS - 1),
    ORDER(run_id, INT64_MAX),
    ORDER(lane, MAX_LANES - 1),
    ORDER(lap, UINT32_MAX),
    ORDER(round, CLUSTER_MAX_NODES - 1),
    ORDER(retest, 1),
    ORDER(length_ns, NUMBER_MAX_TIME_NS),
    ORDER(elapsed_ns, NUMBER_MAX_TIME_NS),
    ORDER(stopping, 1),
    {0},
};

static const struct field progress_fields[] = {
    {"done", offsetof(struct headway, done), (MAX_STEP + 1) * ACTS},
    {"broken_lanes", offsetof(struct headway, broken_lanes), (1U << MAX_LANES) - 1},
    {"interrupted", offsetof(struct headway, interrupted), 1},
    {0},
};

/* A pair as it travels, in whole numbers. */
struct record {
    uint64_t to, lap, tests, breaks, rtt_ns, worst_rtt_ns, loaded_rtt_ns, bytes_per_s,
        worst_bytes_per_s;
};

#define RECORD(member, max)                                                                        \
    {                                                                                              \
#member, offsetof(struct record, member), max                                              \
    }
static const struct field record_fields[] = {
    RECORD(to, CLUSTER_MAX_NODES - 1),
    RECORD(lap, UINT32_MAX),
    RECORD(tests, UINT8_MAX),
    RECORD(breaks, UINT32_MAX),
    RECORD(rtt_ns, MAX_FIGURE),
    RECORD(worst_rtt_ns, MAX_FIGURE),
    RECORD(loaded_rtt_ns, MAX_FIGURE),
    RECORD(bytes_per_s, MAX_FIGURE),
    RECORD(worst_bytes_per_s, MAX_FIGURE),
    {0},
};

static uint64_t mix_bytes(uint64_t digest, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        digest = pattern_seed(digest, ((const uint8_t *)bytes)[i]);
    return digest;
}

static uint64_t hosts_digest(const struct hosts *hosts)
{
    uint64_t digest = 0;
    for (size_t rank = 0; rank < hosts->count; rank++)
        digest = mix_bytes(digest, hosts->names[rank], strlen(hosts->names[rank]) + 1);
    return digest & INT64_MAX;
}

/* Of all that shapes the traffic or the verdict. Output, CPUs and the device are a node's own. */
static uint64_t options_digest(const struct options *options)
{
    const struct plan *plan = &options->plan;
    const struct cluster_options *cluster = &options->cluster;
    const uint64_t values[] = {plan->depth,
                               plan->request_size,
                               plan->ack_size,
                               plan->tasks,
                               plan->tos,
                               plan->verify,
                               plan->async,
                               plan->pack,
                               plan->rate,
                               plan->rdma_size,
                               plan->rdma_buffers,
                               plan->rdma_mode,
                               plan->rdma_alignment,
                               plan->rdma_fence,
                               plan->rdma_once,
                               plan->rdma_get_mr,
                               plan->rdma_cache,
                               plan->limits.min_rate,
                               plan->limits.max_p99_ns,
                               plan->limits.max_outage_ns,
                               plan->limits.max_reconnects,
                               options->duration_ns,
                               options->endpoint.transport,
                               cluster->pattern,
                               cluster->under_load,
                               cluster->all_ports,
                               cluster->retests,
                               cluster->round_ns,
                               (uint64_t)(cluster->latency_factor * 1000),
                               (uint64_t)(cluster->bandwidth_percent * 1000)};
    uint64_t digest = 0;
    for (size_t i = 0; i < sizeof(values) / sizeof(values[0]); i++)
        digest = pattern_seed(digest, values[i]);
    return digest & INT64_MAX;
}

static void add_address(struct json_object *to, const char *key, const struct urds_addr *address)
{
    char text[INET6_ADDRSTRLEN];
    jsonl_add_string(to, key, inet_ntop(AF_INET6, &address->ip, text, sizeof(text)));
}

/* Never a name: a peer must not make us look one up. */
static bool read_address(struct json_object *value, struct urds_addr *address, struct verdict *why)
{
    *address = (struct urds_addr){0};
    return inet_pton(AF_INET6, field_as_text(value), &address->ip) == 1 ||
           field_is_bad(why, "address");
}

static void read_text(struct json_object *message, const char *key, char *text, size_t room)
{
    text_safe(text, room, field_text(message, key), room);
}

/* NULL for anything but an array of at most so many. */
static struct json_object *read_array(struct json_object *message, const char *key, size_t most,
                                      struct verdict *why)
{
    struct json_object *array = json_object_object_get(message, key);
    if (json_object_is_type(array, json_type_array) && json_object_array_length(array) <= most)
        return array;
    field_is_bad(why, key);
    return NULL;
}

/* The roster stops at the last rank that is not in good standing, so it is mostly empty. */
static void add_order(struct json_object *message, const struct order *order)
{
    size_t length = strlen(order->roster);
    while (length && order->roster[length - 1] == STANDING_OK)
        length--;
    fields_add(message, order_fields, order);
    json_object_object_add(message, "roster",
                           json_object_new_string_len(order->roster, (int)length));
}

static bool read_order(const struct roll *roll, struct json_object *message, struct order *order,
                       struct verdict *why)
{
    static const char letters[] = {STANDING_OK, STANDING_MISSING, STANDING_DIED, STANDING_BROKEN,
                                   0};
    const char *roster = field_text(message, "roster");
    size_t length = strlen(roster);
    if (length > roll->hosts.count || roster[strspn(roster, letters)])
        return field_is_bad(why, "roster");
    order->roster[roll->hosts.count] = '\0';
    memset(order->roster, STANDING_OK, roll->hosts.count);
    memcpy(order->roster, roster, length);
    return fields_read(message, order_fields, order, why);
}

static bool has_lane_for(const struct roll *roll, const struct order *order)
{
    return order->act == ACT_FINISH || order->lane < roll->lane_count;
}

struct json_object *wire_join(const struct roll *roll)
{
    const struct node *node = &roll->nodes[roll->rank];
    struct json_object *message = jsonl_line("join");
    jsonl_add_int(message, "protocol", WIRE_PROTOCOL);
    jsonl_add_string(message, "version", URDS_VERSION);
    jsonl_add_uint(message, "rank", roll->rank);
    jsonl_add_uint(message, "hosts", hosts_digest(&roll->hosts));
    jsonl_add_uint(message, "options", options_digest(roll->options));
    add_order(message, &roll->order);
    struct json_object *ports = jsonl_add_array(message, "ports");
    for (size_t i = 0; i < node->port_count; i++) {
        struct json_object *port = jsonl_add_object(ports, NULL);
        jsonl_add_string(port, "name", node->ports[i].name);
        add_address(port, "address", &node->ports[i].address);
        jsonl_add_uint(port, "prefix", node->ports[i].prefix);
    }
    return message;
}

bool wire_read_join(const struct roll *roll, struct json_object *message, size_t *rank,
                    struct verdict *why)
{
    const char *leader = roll->hosts.names[roll->rank];
    uint64_t protocol, claimed, hosts, options;
    if (!message_is(message, "join"))
        return field_is_bad(why, "type");
    if (!field_read(message, "protocol", INT64_MAX, &protocol, why) ||
        !field_read(message, "rank", CLUSTER_MAX_NODES, &claimed, why))
        return false;
    if (claimed < roll->hosts.count)
        *rank = claimed;
    if (protocol != WIRE_PROTOCOL)
        verdict_fail(why,
                     "it has rds-stress %.32s (protocol %" PRIu64 ") and %s has %s (protocol %d): "
                     "install the same version on all nodes",
                     field_text(message, "version"), protocol, leader, URDS_VERSION, WIRE_PROTOCOL);
    else if (!field_read(message, "hosts", INT64_MAX, &hosts, why) ||
             !field_read(message, "options", INT64_MAX, &options, why))
        return false;
    else if (hosts != hosts_digest(&roll->hosts) || claimed >= roll->hosts.count)
        verdict_fail(why, "its list of hosts is not that of %s: give all nodes the same one",
                     leader);
    else if (options != options_digest(roll->options))
        verdict_fail(why, "its options are not those of %s: give all nodes the same command",
                     leader);
    return verdict_passed(why);
}

static bool read_ports(struct node *node, struct json_object *message, struct verdict *why)
{
    struct json_object *ports = read_array(message, "ports", MAX_NODE_PORTS, why);
    node->port_count = 0;
    for (size_t i = 0; ports && i < json_object_array_length(ports); i++, node->port_count++) {
        struct json_object *port = json_object_array_get_idx(ports, i);
        if (!field_read(port, "prefix", 128, &node->ports[i].prefix, why) ||
            !read_address(json_object_object_get(port, "address"), &node->ports[i].address, why))
            return false;
        read_text(port, "name", node->ports[i].name, PORT_NAME_TEXT);
    }
    return ports != NULL;
}

/* The leader that was lost may have told only some ranks of an order, or of a loss. */
static void merge_order(struct roll *roll, struct order *order)
{
    bool later = order_serial(order) > order_serial(&roll->order) && has_lane_for(roll, order);
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        char *own = &roll->order.roster[rank];
        if (rank != roll->rank && roll_is_alive(roll, rank) && order->roster[rank] == STANDING_DIED)
            *own = STANDING_DIED;
        if (!later || rank == roll->rank || !roll_is_alive(roll, rank))
            order->roster[rank] = *own;
    }
    if (later)
        roll->order = *order;
}

bool wire_admit(struct roll *roll, size_t rank, struct json_object *message, struct verdict *why)
{
    struct order order = {0};
    if (!read_order(roll, message, &order, why))
        return false;
    if (!order.step != !roll->order.step || order.run_id != roll->order.run_id) {
        verdict_fail(why, "%s",
                     order.step ? "it belongs to another run" : "the run began without it");
        return false;
    }
    if (!read_ports(&roll->nodes[rank], message, why))
        return false;
    if (order.step)
        merge_order(roll, &order);
    return true;
}

struct json_object *wire_progress(const struct headway *progress)
{
    struct json_object *message = jsonl_line("progress");
    fields_add(message, progress_fields, progress);
    return message;
}

static struct json_object *with_text(const char *type, const char *text)
{
    struct json_object *message = jsonl_line(type);
    jsonl_add_string(message, "text", text);
    return message;
}

struct json_object *wire_reason(const char *text)
{
    return with_text("reason", text);
}

static uint64_t whole(double figure)
{
    return figure < (double)MAX_FIGURE ? (uint64_t)(figure + 0.5) : MAX_FIGURE;
}

static void add_pair(struct json_object *pairs, size_t to, const struct pair *pair)
{
    struct json_object *object = jsonl_add_object(pairs, NULL);
    fields_add(object, record_fields,
               &(struct record){to, pair->lap, pair->tests, pair->breaks,
                                whole(pair->rtt_us.best * 1e3), whole(pair->rtt_us.worst * 1e3),
                                whole(pair->loaded_rtt_us * 1e3), whole(pair->bytes_per_s.best),
                                whole(pair->bytes_per_s.worst)});
    if (pair->error)
        jsonl_add_string(object, "error", pair->error);
}

/* An error is long, so it ends its message. */
struct json_object *wire_pairs(struct roll *roll, size_t lane, size_t *next)
{
    struct json_object *message = NULL, *pairs = NULL;
    for (size_t room = PAIRS_AT_ONCE; room && *next < roll->hosts.count; ++*next) {
        struct pair *pair = roll_pair(roll, lane, roll->rank, *next);
        if (!pair || !pair->unsent)
            continue;
        if (!message) {
            message = jsonl_line("pairs");
            jsonl_add_uint(message, "lane", lane);
            pairs = jsonl_add_array(message, "pairs");
        }
        add_pair(pairs, *next, pair);
        pair->unsent = false;
        room = pair->error ? 0 : room - 1;
    }
    return message;
}

static bool read_pair(struct roll *roll, size_t lane, size_t from, struct json_object *object,
                      struct verdict *why)
{
    struct record record;
    if (!fields_read(object, record_fields, &record, why))
        return false;
    if (record.to >= roll->hosts.count || record.to == from ||
        address_is_any(&roll->lanes[lane].addresses[from]) ||
        address_is_any(&roll->lanes[lane].addresses[record.to]))
        return field_is_bad(why, "to");
    struct pair *pair = roll_make_pair(roll, lane, from, record.to);
    if (!pair)
        return true;
    pair->breaks = (uint32_t)record.breaks;
    if (field_text(object, "error")[0])
        roll_fail_pair(roll, from, pair, field_text(object, "error"));
    if (pair_is_outlier(pair))
        return true;
    pair->lap = (uint32_t)record.lap;
    pair->tests = (uint8_t)record.tests;
    pair->rtt_us = (struct spread){(float)record.rtt_ns / 1e3F, (float)record.worst_rtt_ns / 1e3F};
    pair->loaded_rtt_us = (float)record.loaded_rtt_ns / 1e3F;
    pair->bytes_per_s = (struct spread){(float)record.bytes_per_s, (float)record.worst_bytes_per_s};
    return true;
}

static bool read_pairs(struct roll *roll, size_t rank, struct json_object *message,
                       struct verdict *why)
{
    uint64_t lane;
    struct json_object *pairs = read_array(message, "pairs", PAIRS_AT_ONCE, why);
    if (!pairs || !field_read(message, "lane", MAX_LANES, &lane, why))
        return false;
    if (lane >= roll->lane_count)
        return field_is_bad(why, "lane");
    for (size_t i = 0; i < json_object_array_length(pairs); i++)
        if (!read_pair(roll, lane, rank, json_object_array_get_idx(pairs, i), why))
            return false;
    return true;
}

struct json_object *wire_totals(const struct totals *totals)
{
    struct json_object *message = jsonl_line("totals");
    fields_add_totals(message, totals);
    return message;
}

bool wire_read_member(struct roll *roll, size_t rank, struct json_object *message,
                      struct verdict *why)
{
    struct node *node = &roll->nodes[rank];
    if (message_is(message, "progress"))
        return fields_read(message, progress_fields, &node->progress, why);
    if (message_is(message, "pairs"))
        return read_pairs(roll, rank, message, why);
    if (message_is(message, "totals"))
        return node->totalled = fields_read_totals(message, &node->totals, why);
    if (!message_is(message, "reason"))
        return field_is_bad(why, "type");
    verdict_fail(&node->reasons, "%s", field_text(message, "text"));
    return true;
}

struct json_object *wire_lane(const struct roll *roll, size_t lane, size_t first)
{
    struct json_object *message = jsonl_line("lane");
    jsonl_add_uint(message, "lane", lane);
    jsonl_add_string(message, "name", roll->lanes[lane].name);
    jsonl_add_uint(message, "transport", roll->lanes[lane].transport);
    jsonl_add_uint(message, "first", first);
    struct json_object *addresses = jsonl_add_array(message, "addresses");
    for (size_t rank = first; rank < roll->hosts.count && rank < first + WIRE_ADDRESSES_AT_ONCE;
         rank++)
        add_address(addresses, NULL, &roll->lanes[lane].addresses[rank]);
    return message;
}

static bool read_lane(struct roll *roll, struct json_object *message, struct verdict *why)
{
    uint64_t index, transport, first;
    if (!field_read(message, "lane", MAX_LANES - 1, &index, why) ||
        !field_read(message, "transport", URDS_TRANSPORT_KERNEL, &transport, why) ||
        !field_read(message, "first", roll->hosts.count, &first, why))
        return false;
    struct json_object *addresses =
        read_array(message, "addresses", roll->hosts.count - first, why);
    struct lane *lane = addresses ? roll_make_lane(roll, index) : NULL;
    if (!lane)
        return field_is_bad(why, "lane");
    lane->transport = transport;
    read_text(message, "name", lane->name, sizeof(lane->name));
    for (size_t i = 0; i < json_object_array_length(addresses); i++)
        if (!read_address(json_object_array_get_idx(addresses, i), &lane->addresses[first + i],
                          why))
            return false;
    return true;
}

struct json_object *wire_order(const struct order *order)
{
    struct json_object *message = jsonl_line("order");
    add_order(message, order);
    return message;
}

static bool obey(struct roll *roll, struct json_object *message, struct verdict *why)
{
    struct order order = {0};
    if (!read_order(roll, message, &order, why))
        return false;
    if (!order.step || order_serial(&order) < order_serial(&roll->order) ||
        !has_lane_for(roll, &order))
        return field_is_bad(why, "step");
    if (order.roster[roll->rank] != STANDING_OK && order.roster[roll->rank] != STANDING_BROKEN)
        return field_is_bad(why, "roster");
    roll->order = order;
    return true;
}

struct json_object *wire_refusal(const char *text)
{
    return with_text("refusal", text);
}

struct json_object *wire_verdict(const struct roll *roll)
{
    char suspects[CLUSTER_MAX_NODES + 1] = "";
    struct json_object *message = jsonl_line("verdict");
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        suspects[rank] = roll->nodes[rank].suspect ? '1' : '0';
    jsonl_add_string(message, "verdict", verdict_passed(&roll->verdict) ? "pass" : "fail");
    jsonl_add_uint(message, "reasons_omitted", roll->verdict.omitted);
    jsonl_add_string(message, "suspects", suspects);
    return message;
}

static bool read_verdict(struct roll *roll, struct json_object *message, struct verdict *why)
{
    const char *suspects = field_text(message, "suspects");
    uint64_t omitted;
    if (!field_read(message, "reasons_omitted", UINT32_MAX, &omitted, why))
        return false;
    if (strlen(suspects) != roll->hosts.count)
        return field_is_bad(why, "suspects");
    if (verdict_passed(&roll->verdict) &&
        (strcmp(field_text(message, "verdict"), "pass") != 0 || !roll->nodes[roll->rank].totalled))
        return field_is_bad(why, "verdict");
    roll->verdict.omitted = (uint32_t)omitted;
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        roll->nodes[rank].suspect = suspects[rank] == '1';
    return true;
}

bool wire_read_leader(struct roll *roll, struct json_object *message, enum ending *ending,
                      struct verdict *why)
{
    if (message_is(message, "order"))
        return obey(roll, message, why);
    if (message_is(message, "lane"))
        return read_lane(roll, message, why);
    if (message_is(message, "reason")) {
        verdict_fail(&roll->verdict, "%s", field_text(message, "text"));
    } else if (message_is(message, "busy")) {
        *ending = ENDING_BUSY;
    } else if (message_is(message, "refusal")) {
        verdict_fail(&roll->verdict, "%s has no part in the run: %s", roll->hosts.names[roll->rank],
                     field_text(message, "text"));
        *ending = ENDING_REFUSED;
    } else if (message_is(message, "verdict")) {
        if (!read_verdict(roll, message, why))
            return false;
        *ending = ENDING_VERDICT;
    } else if (!message_is(message, "alive")) {
        return field_is_bad(why, "type");
    }
    return true;
}
