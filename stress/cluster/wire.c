#include "stress/cluster/wire.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/base/number.h"
#include "common/base/text.h"
#include "common/output/jsonl.h"
#include "stress/cluster/paths.h"
#include "stress/cluster/presence.h"
#include "stress/cluster/task_count.h"
#include "stress/cluster/wire_follow_ups.h"
#include "stress/control/messages.h"
#include "stress/plan/address.h"
#include "stress/task/payload.h"

#define MAX_STEP (UINT64_C(1) << 48)
#define MAX_PORT_FAULTS 8U /* so that they fit in one message with the totals */
#define MAX_FIGURE (UINT64_C(1) << 50)
#define LEAST_SILENCE_S 2
#define PAIRS_AT_ONCE 64U
#define MAX_LOSSES (2 * PRESENCE_NAMED_SINGLY)
#define MAX_RUN_NS (UINT64_C(1) << 60)
/* A heartbeat can only arrive late, so one that puts the start of the run later is believed only as
 * far as two clocks can drift apart. */
#define MAX_DRIFT_NS NS_PER_MS

#define COMMAND(member, max)                                                                       \
    {                                                                                              \
#member, offsetof(struct command, member), max                                             \
    }
static const struct field command_fields[] = {
    COMMAND(step, MAX_STEP),
    {"act", offsetof(struct command, phase), ROUND_PHASES - 1},
    COMMAND(run_id, INT64_MAX),
    {"lane", offsetof(struct command, subnet), MAX_SUBNETS - 1},
    COMMAND(lap, UINT32_MAX),
    COMMAND(round, CLUSTER_MAX_NODES - 1),
    COMMAND(retest, 1),
    COMMAND(length_ns, NUMBER_MAX_TIME_NS),
    COMMAND(elapsed_ns, NUMBER_MAX_TIME_NS),
    COMMAND(stopping, 1),
    {0},
};

static const struct field progress_fields[] = {
    {"done", offsetof(struct rank_progress, done), (MAX_STEP + 1) * ROUND_PHASES},
    {"broken_lanes", offsetof(struct rank_progress, broken_subnets), (1U << MAX_SUBNETS) - 1},
    {"interrupted", offsetof(struct rank_progress, interrupted), 1},
    {0},
};

/* The first release does not send these. */
static const struct field stop_fields[] = {
    {"stop_cause", offsetof(struct rank_progress, stop_cause), STOP_CAUSE_MAX},
    {"stopped_ns", offsetof(struct rank_progress, stopped_ns), MAX_RUN_NS},
    {0},
};

/* The first release does not send these either. */
static const struct field capacity_fields[] = {
    {"most_tasks", offsetof(struct cluster_node, most_tasks), TASK_COUNT_MOST},
    {"cpus", offsetof(struct cluster_node, cpus), CPU_SETSIZE},
    {0},
};

/* A pair as it travels, in whole numbers. */
struct wire_pair {
    uint64_t to, lap, tests, breaks, rtt_ns, worst_rtt_ns, loaded_rtt_ns, bytes_per_s,
        worst_bytes_per_s;
};

#define RECORD(member, max)                                                                        \
    {                                                                                              \
#member, offsetof(struct wire_pair, member), max                                           \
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
        digest = seed_mix(digest, ((const uint8_t *)bytes)[i]);
    return digest;
}

static uint64_t hosts_digest(const struct hosts *hosts)
{
    uint64_t digest = 0;
    for (size_t rank = 0; rank < hosts->count; rank++)
        digest = mix_bytes(digest, hosts->names[rank], strlen(hosts->names[rank]) + 1);
    return digest & INT64_MAX;
}

/* A digest of every option that affects the traffic or the verdict. Output, CPUs and the device may
 * differ between nodes. */
static uint64_t options_digest(const struct cluster_settings *options)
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
        digest = seed_mix(digest, values[i]);
    /* These count only when given, so that ranks of the first release can still join. */
    if (plan->paired)
        digest = mix_bytes(digest, "paired", strlen("paired"));
    if (cluster->together)
        digest = mix_bytes(digest, "together", strlen("together"));
    if (cluster->topology_path)
        digest = mix_bytes(digest, "topology", strlen("topology"));
    if (bandwidth_limit_is_given(&plan->limits.min_bandwidth))
        digest = mix_bytes(digest, &plan->limits.min_bandwidth, sizeof(plan->limits.min_bandwidth));
    if (plan->paths)
        digest = seed_mix(mix_bytes(digest, "paths", strlen("paths")), plan->paths);
    if (cluster->loss_percent >= 0)
        digest = seed_mix(digest, (uint64_t)(cluster->loss_percent * 1e6));
    return digest & INT64_MAX;
}

static void add_address(struct json_object *to, const char *key, const struct urds_addr *address)
{
    char text[INET6_ADDRSTRLEN];
    jsonl_add_string(to, key, inet_ntop(AF_INET6, &address->ip, text, sizeof(text)));
}

/* Accepts only a numeric address, so that a peer cannot make this host look up a name. */
static bool read_address(struct json_object *value, struct urds_addr *address, struct verdict *why)
{
    *address = (struct urds_addr){0};
    return inet_pton(AF_INET6, value_string(value), &address->ip) == 1 ||
           field_is_bad(why, "address");
}

static void read_text(struct json_object *message, const char *key, char *text, size_t room)
{
    text_safe(text, room, string_at(message, key), room);
}

/* Returns NULL, with a reason, unless the member is an array of at most that many items. */
static struct json_object *read_array(struct json_object *message, const char *key, size_t most,
                                      struct verdict *why)
{
    struct json_object *array = json_object_object_get(message, key);
    if (json_object_is_type(array, json_type_array) && json_object_array_length(array) <= most)
        return array;
    field_is_bad(why, key);
    return NULL;
}

/* The rank states end with the last rank that is not working, so they are usually empty. */
static void add_command(struct json_object *message, const struct command *command)
{
    size_t length = strlen(command->rank_states);
    while (length && command->rank_states[length - 1] == RANK_OK)
        length--;
    fields_add(message, command_fields, command);
    if (command->tasks)
        jsonl_add_uint(message, "tasks", command->tasks);
    wire_add_follow_up(message, &command->follow_up);
    json_object_object_add(message, "roster",
                           json_object_new_string_len(command->rank_states, (int)length));
}

static bool read_command(const struct cluster_state *cluster, struct json_object *message,
                         struct command *command, struct verdict *why)
{
    static const char letters[] = {RANK_OK, RANK_MISSING, RANK_DIED, RANK_BROKEN, RANK_ASIDE, 0};
    const char *rank_states = flag_at(message, "same_roster") ? cluster->command.rank_states
                                                              : string_at(message, "roster");
    size_t length = strlen(rank_states);
    if (length > cluster->hosts.count || rank_states[strspn(rank_states, letters)])
        return field_is_bad(why, "roster");
    command->rank_states[cluster->hosts.count] = '\0';
    memset(command->rank_states, RANK_OK, cluster->hosts.count);
    memcpy(command->rank_states, rank_states, length);
    return fields_read(message, command_fields, command, why) &&
           (!value_at(message, "tasks") ||
            field_read(message, "tasks", cluster->nodes[cluster->rank].most_tasks, &command->tasks,
                       why)) &&
           wire_read_follow_up(cluster, message, command, why);
}

static bool has_subnet_for(const struct cluster_state *cluster, const struct command *command)
{
    return command->phase == ROUND_FINISH || command->subnet < cluster->subnet_count;
}

struct json_object *wire_join(const struct cluster_state *cluster)
{
    const struct cluster_node *node = &cluster->nodes[cluster->rank];
    struct json_object *message = jsonl_line("join");
    jsonl_add_int(message, "protocol", WIRE_PROTOCOL);
    jsonl_add_string(message, "version", URDS_VERSION);
    jsonl_add_uint(message, "rank", cluster->rank);
    jsonl_add_uint(message, "instance", node->instance);
    jsonl_add_uint(message, "hosts", hosts_digest(&cluster->hosts));
    jsonl_add_uint(message, "options", options_digest(cluster->options));
    fields_add(message, capacity_fields, node);
    add_command(message, &cluster->command);
    struct json_object *ports = jsonl_add_array(message, "ports");
    for (size_t i = 0; i < node->port_count; i++) {
        struct json_object *port = jsonl_add_object(ports, NULL);
        jsonl_add_string(port, "name", node->ports[i].name);
        add_address(port, "address", &node->ports[i].address);
        jsonl_add_uint(port, "prefix", node->ports[i].prefix);
        node_port_add_details(port, &node->ports[i]);
    }
    return message;
}

bool wire_read_join(const struct cluster_state *cluster, struct json_object *message, size_t *rank,
                    struct verdict *why)
{
    const char *leader = cluster->hosts.names[cluster->rank];
    uint64_t protocol, claimed, hosts, options;
    if (!message_is(message, "join"))
        return field_is_bad(why, "type");
    if (!field_read(message, "protocol", INT64_MAX, &protocol, why) ||
        !field_read(message, "rank", CLUSTER_MAX_NODES, &claimed, why))
        return false;
    if (claimed < cluster->hosts.count)
        *rank = claimed;
    if (protocol != WIRE_PROTOCOL)
        verdict_fail_as(
            why, REASON_VERSION_DIFFERS,
            "it has rds-stress %.32s (protocol %" PRIu64 ") and %s has %s (protocol %d): "
            "install the same version on all nodes",
            string_at(message, "version"), protocol, leader, URDS_VERSION, WIRE_PROTOCOL);
    else if (!field_read(message, "hosts", INT64_MAX, &hosts, why) ||
             !field_read(message, "options", INT64_MAX, &options, why))
        return false;
    else if (hosts != hosts_digest(&cluster->hosts) || claimed >= cluster->hosts.count)
        presence_fail_mismatch(why, REASON_HOSTS_DIFFER, leader);
    else if (options != options_digest(cluster->options))
        presence_fail_mismatch(why, REASON_OPTIONS_DIFFER, leader);
    return verdict_passed(why);
}

static bool read_ports(struct cluster_node *node, struct json_object *message, struct verdict *why)
{
    struct json_object *ports = read_array(message, "ports", MAX_NODE_PORTS, why);
    node->port_count = 0;
    for (size_t i = 0; ports && i < json_object_array_length(ports); i++, node->port_count++) {
        struct json_object *port = json_object_array_get_idx(ports, i);
        if (!field_read(port, "prefix", 128, &node->ports[i].prefix, why) ||
            !read_address(json_object_object_get(port, "address"), &node->ports[i].address, why))
            return false;
        read_text(port, "name", node->ports[i].name, PORT_NAME_TEXT);
        node_port_read_details(&node->ports[i], port);
    }
    return ports != NULL;
}

/* The leader that was lost may have told only some ranks about a command, or about a dead rank. */
static void merge_command(struct cluster_state *cluster, struct command *command)
{
    bool later = command_serial(command) > command_serial(&cluster->command) &&
                 has_subnet_for(cluster, command);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        char *own = &cluster->command.rank_states[rank];
        if (rank != cluster->rank && cluster_is_alive(cluster, rank) &&
            command->rank_states[rank] == RANK_DIED)
            *own = RANK_DIED;
        if (!later || rank == cluster->rank || !cluster_is_alive(cluster, rank))
            command->rank_states[rank] = *own;
    }
    if (later)
        cluster->command = *command;
}

bool wire_join_has_begun(struct json_object *message)
{
    return number_at(message, "step") > 0;
}

bool wire_admit(struct cluster_state *cluster, size_t rank, struct json_object *message,
                struct verdict *why)
{
    struct cluster_node *node = &cluster->nodes[rank];
    struct command command = {0};
    uint64_t instance = 0;
    if (!read_command(cluster, message, &command, why) ||
        (value_at(message, "instance") &&
         !field_read(message, "instance", INT64_MAX, &instance, why)))
        return false;
    /* A member's connection may have failed just before the first command. */
    bool missed_start = !command.step && instance && instance == node->instance;
    if (!missed_start &&
        (!command.step != !cluster->command.step || command.run_id != cluster->command.run_id)) {
        verdict_fail(why, "%s",
                     command.step ? "it belongs to another run" : "the run began without it");
        return false;
    }
    node->most_tasks = node->cpus = 0;
    if (!read_ports(node, message, why) ||
        (value_at(message, "most_tasks") && !fields_read(message, capacity_fields, node, why)))
        return false;
    node->instance = instance;
    if (command.step)
        merge_command(cluster, &command);
    return true;
}

void wire_resend_all(struct cluster_state *cluster)
{
    cluster->nodes[cluster->rank].results.sent = 0;
    cluster->nodes[cluster->rank].results.unsent = cluster->command.follow_up.enabled;
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++) {
        for (size_t to = 0; to < cluster->hosts.count; to++) {
            struct matrix_pair *pair = cluster_pair(cluster, subnet, cluster->rank, to);
            if (pair)
                pair->unsent = true;
        }
    }
}

struct json_object *wire_progress(const struct rank_progress *progress)
{
    struct json_object *message = jsonl_line("progress");
    fields_add(message, progress_fields, progress);
    if (progress->interrupted)
        fields_add(message, stop_fields, progress);
    return message;
}

static bool read_progress(struct cluster_state *cluster, struct rank_progress *progress,
                          struct json_object *message, int64_t now_ns, struct verdict *why)
{
    /* A rank of the first release does not say when it was stopped, but says at once that it was.
     */
    if (!progress->interrupted)
        progress->stopped_ns = (uint64_t)cluster_run_ns(cluster, now_ns);
    return fields_read(message, progress_fields, progress, why) &&
           (!value_at(message, "stopped_ns") || fields_read(message, stop_fields, progress, why));
}

static struct json_object *with_reason(struct json_object *object, enum reason_code code,
                                       const char *text)
{
    jsonl_add_string(object, "text", text);
    jsonl_add_string(object, "code", reason_code_name(code));
    return object;
}

static enum reason_code read_code(struct json_object *object)
{
    return value_at(object, "code") ? reason_code_parse(string_at(object, "code"))
                                    : code_of_old_reason(string_at(object, "text"));
}

struct json_object *wire_reason(const struct verdict *verdict, uint32_t index)
{
    return with_reason(jsonl_line("reason"), verdict->codes[index], verdict->reasons[index]);
}

/* On the wire, 0 stands for a figure that was not measured. */
static float figure_of(uint64_t number, float unit)
{
    return number ? (float)number / unit : NAN;
}

static uint64_t whole(double figure)
{
    if (isnan(figure))
        return 0;
    return figure < (double)MAX_FIGURE ? (uint64_t)(figure + 0.5) : MAX_FIGURE;
}

static void add_pair(struct json_object *pairs, size_t to, const struct matrix_pair *pair)
{
    struct json_object *object = jsonl_add_object(pairs, NULL);
    fields_add(object, record_fields,
               &(struct wire_pair){
                   to, pair->lap, pair->tests, pair->breaks, whole(pair->of[METRIC_RTT] * 1e3),
                   whole(pair->worst[METRIC_RTT] * 1e3), whole(pair->of[METRIC_LOADED_RTT] * 1e3),
                   whole(pair->of[METRIC_BANDWIDTH]), whole(pair->worst[METRIC_BANDWIDTH])});
    if (pair->error)
        jsonl_add_string(object, "error", pair->error);
}

/* An error text is long, so a pair that has one is the last of its message. */
struct json_object *wire_pairs(struct cluster_state *cluster, size_t subnet, size_t *next)
{
    struct json_object *message = NULL, *pairs = NULL;
    for (size_t room = PAIRS_AT_ONCE; room && *next < cluster->hosts.count; ++*next) {
        struct matrix_pair *pair = cluster_pair(cluster, subnet, cluster->rank, *next);
        if (!pair || !pair->unsent)
            continue;
        if (!message) {
            message = jsonl_line("pairs");
            jsonl_add_uint(message, "lane", subnet);
            pairs = jsonl_add_array(message, "pairs");
        }
        add_pair(pairs, *next, pair);
        pair->unsent = false;
        room = pair->error ? 0 : room - 1;
    }
    return message;
}

static bool read_pair(struct cluster_state *cluster, size_t subnet, size_t from,
                      struct json_object *object, struct verdict *why)
{
    struct wire_pair record;
    if (!fields_read(object, record_fields, &record, why))
        return false;
    if (record.to >= cluster->hosts.count || record.to == from ||
        address_is_any(&cluster->subnets[subnet].addresses[from]) ||
        address_is_any(&cluster->subnets[subnet].addresses[record.to]))
        return field_is_bad(why, "to");
    struct matrix_pair *pair = cluster_make_pair(cluster, subnet, from, record.to);
    if (!pair)
        return true;
    pair->breaks = (uint32_t)record.breaks;
    if (string_at(object, "error")[0])
        cluster_fail_pair(cluster, from, pair, string_at(object, "error"));
    if (pair->outliers)
        return true;
    pair->lap = (uint32_t)record.lap;
    pair->tests = (uint8_t)record.tests;
    pair->of[METRIC_RTT] = figure_of(record.rtt_ns, NS_PER_US);
    pair->worst[METRIC_RTT] = figure_of(record.worst_rtt_ns, NS_PER_US);
    pair->of[METRIC_LOADED_RTT] = figure_of(record.loaded_rtt_ns, NS_PER_US);
    pair->of[METRIC_BANDWIDTH] = figure_of(record.bytes_per_s, 1);
    pair->worst[METRIC_BANDWIDTH] = figure_of(record.worst_bytes_per_s, 1);
    return true;
}

static bool read_pairs(struct cluster_state *cluster, size_t rank, struct json_object *message,
                       struct verdict *why)
{
    uint64_t subnet;
    struct json_object *pairs = read_array(message, "pairs", PAIRS_AT_ONCE, why);
    if (!pairs || !field_read(message, "lane", MAX_SUBNETS, &subnet, why))
        return false;
    if (subnet >= cluster->subnet_count)
        return field_is_bad(why, "lane");
    for (size_t i = 0; i < json_object_array_length(pairs); i++)
        if (!read_pair(cluster, subnet, rank, json_object_array_get_idx(pairs, i), why))
            return false;
    return true;
}

/* The faults go without their host, which is the sender. Its name would be nested deeper than a
 * channel allows. */
struct json_object *wire_totals(const struct cluster_node *node)
{
    struct json_object *message = jsonl_line("totals");
    totals_write(message, &node->totals);
    jsonl_add_uint(message, "busy_ppm", node->busy_ppm);
    struct json_object *faults = jsonl_add_array(message, "port_faults");
    for (size_t i = 0; i < node->port_faults.count && i < MAX_PORT_FAULTS; i++) {
        struct finding fault = node->port_faults.of[i];
        fault.host_count = 0;
        json_object_array_add(faults, finding_to_json(&fault));
    }
    return message;
}

/* The totals come again after a redial, so their faults replace any earlier ones. */
static bool read_totals(struct cluster_node *node, const char *host, struct json_object *message,
                        struct verdict *why)
{
    struct json_object *faults = value_at(message, "port_faults");
    findings_free(&node->port_faults);
    for (size_t i = 0; i < value_length(faults) && i < MAX_PORT_FAULTS; i++) {
        struct json_object *fault = value_item(faults, i);
        if (!json_object_is_type(fault, json_type_object))
            return field_is_bad(why, "port_faults");
        jsonl_add_string(jsonl_add_array(fault, "hosts"), NULL, host);
        findings_read(&node->port_faults, fault);
    }
    if (value_at(message, "busy_ppm") &&
        !field_read(message, "busy_ppm", PARTS_PER_MILLION, &node->busy_ppm, why))
        return false;
    node->totalled = totals_read(message, &node->totals, why);
    return node->totalled;
}

/* A member sends something every second, so a longer gap shows that it was out of touch. */
static void note_silence(struct cluster_node *node, double now_s)
{
    if (node->heard_s > 0 && now_s - node->heard_s > LEAST_SILENCE_S) {
        node->silent_from_s = node->heard_s;
        node->silent_until_s = now_s;
    }
    node->heard_s = now_s;
}

bool wire_read_member(struct cluster_state *cluster, size_t rank, struct json_object *message,
                      int64_t now_ns, struct verdict *why)
{
    struct cluster_node *node = &cluster->nodes[rank];
    note_silence(node, cluster_time_s(cluster, now_ns));
    if (message_is(message, "results"))
        return wire_read_results(cluster, rank, message, why);
    if (message_is(message, "progress"))
        return read_progress(cluster, &node->progress, message, now_ns, why);
    if (message_is(message, "pairs"))
        return read_pairs(cluster, rank, message, why);
    if (message_is(message, "flow"))
        return wire_read_flow(cluster, rank, message, why);
    if (message_is(message, "totals"))
        return read_totals(node, cluster->hosts.names[rank], message, why);
    if (!message_is(message, "reason"))
        return field_is_bad(why, "type");
    verdict_fail_as(&node->reasons, read_code(message), "%s", string_at(message, "text"));
    return true;
}

struct json_object *wire_heartbeat(const struct cluster_state *cluster, int64_t now_ns)
{
    struct json_object *message = jsonl_line("alive");
    jsonl_add_uint(message, "run_ns", (uint64_t)cluster_run_ns(cluster, now_ns));
    return message;
}

static bool read_heartbeat(struct cluster_state *cluster, struct json_object *message,
                           int64_t now_ns, struct leader_reply *reply, struct verdict *why)
{
    uint64_t run_ns = 0;
    reply->takes_redials = value_at(message, "run_ns");
    if (reply->takes_redials && !field_read(message, "run_ns", MAX_RUN_NS, &run_ns, why))
        return false;
    int64_t began_ns = now_ns - (int64_t)run_ns;
    if (run_ns)
        cluster->began_ns =
            cluster->began_ns ? MIN(began_ns, cluster->began_ns + MAX_DRIFT_NS) : began_ns;
    return true;
}

struct json_object *wire_subnet(const struct cluster_state *cluster, size_t subnet, size_t first)
{
    struct json_object *message = jsonl_line("lane");
    jsonl_add_uint(message, "lane", subnet);
    jsonl_add_string(message, "name", cluster->subnets[subnet].name);
    jsonl_add_uint(message, "transport", cluster->subnets[subnet].transport);
    jsonl_add_uint(message, "first", first);
    struct json_object *addresses = jsonl_add_array(message, "addresses");
    for (size_t rank = first; rank < cluster->hosts.count && rank < first + WIRE_ADDRESSES_AT_ONCE;
         rank++)
        add_address(addresses, NULL, &cluster->subnets[subnet].addresses[rank]);
    return message;
}

static bool read_subnet(struct cluster_state *cluster, struct json_object *message,
                        struct verdict *why)
{
    uint64_t index, transport, first;
    if (!field_read(message, "lane", MAX_SUBNETS - 1, &index, why) ||
        !field_read(message, "transport", URDS_TRANSPORT_KERNEL, &transport, why) ||
        !field_read(message, "first", cluster->hosts.count, &first, why))
        return false;
    struct json_object *addresses =
        read_array(message, "addresses", cluster->hosts.count - first, why);
    struct subnet *subnet = addresses ? cluster_make_subnet(cluster, index) : NULL;
    if (!subnet)
        return field_is_bad(why, "lane");
    subnet->transport = transport;
    read_text(message, "name", subnet->name, sizeof(subnet->name));
    for (size_t i = 0; i < json_object_array_length(addresses); i++)
        if (!read_address(json_object_array_get_idx(addresses, i), &subnet->addresses[first + i],
                          why))
            return false;
    return true;
}

struct json_object *wire_command(const struct command *command)
{
    struct json_object *message = jsonl_line("order");
    add_command(message, command);
    return message;
}

struct json_object *wire_short_command(const struct command *command)
{
    struct json_object *message = wire_command(command);
    json_object_object_del(message, "roster");
    jsonl_add_bool(message, "same_roster", true);
    return message;
}

static bool accept_command(struct cluster_state *cluster, struct json_object *message,
                           int64_t now_ns, struct verdict *why)
{
    struct command command = {0};
    if (!read_command(cluster, message, &command, why))
        return false;
    if (!command.step || command_serial(&command) < command_serial(&cluster->command) ||
        !has_subnet_for(cluster, &command))
        return field_is_bad(why, "step");
    if (command.rank_states[cluster->rank] == RANK_MISSING ||
        command.rank_states[cluster->rank] == RANK_DIED)
        return field_is_bad(why, "roster");
    cluster->command = command;
    cluster->began_ns = cluster->began_ns ?: now_ns;
    return true;
}

struct json_object *wire_losses(const struct cluster_state *cluster)
{
    struct json_object *message = jsonl_line("losses"),
                       *losses = jsonl_add_array(message, "losses");
    size_t died = 0, missing = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct cluster_node *node = &cluster->nodes[rank];
        size_t *count = cluster->command.rank_states[rank] == RANK_DIED ? &died : &missing;
        if (cluster_is_alive(cluster, rank) || ++*count > PRESENCE_NAMED_SINGLY)
            continue;
        struct json_object *loss = jsonl_add_object(losses, NULL);
        jsonl_add_uint(loss, "rank", rank);
        jsonl_add_uint(loss, "lost_ns", node->lost_ns);
        with_reason(loss, node->failure_code, node->failure);
    }
    return message;
}

static bool read_losses(struct cluster_state *cluster, struct json_object *message,
                        struct verdict *why)
{
    struct json_object *losses = read_array(message, "losses", MAX_LOSSES, why);
    for (size_t i = 0; i < value_length(losses); i++) {
        struct json_object *loss = value_item(losses, i);
        uint64_t rank;
        if (!field_read(loss, "rank", cluster->hosts.count - 1, &rank, why) ||
            !field_read(loss, "lost_ns", MAX_RUN_NS, &cluster->nodes[rank].lost_ns, why))
            return false;
        cluster->nodes[rank].failure_code = read_code(loss);
        read_text(loss, "text", cluster->nodes[rank].failure, NODE_FAILURE_TEXT);
    }
    return losses != NULL;
}

struct json_object *wire_refusal(enum reason_code code, const char *text, size_t group_size)
{
    struct json_object *message = with_reason(jsonl_line("refusal"), code, text);
    jsonl_add_uint(message, "group_size", group_size);
    return message;
}

/* A difference is this rank's fault only once half of the cluster is known to be on the other side.
 */
static void read_refusal(struct cluster_state *cluster, struct json_object *message,
                         struct leader_reply *reply)
{
    reply->mismatch = read_code(message);
    if (reason_is_mismatch(reply->mismatch) &&
        2 * number_at(message, "group_size") < (double)cluster->hosts.count) {
        reply->ending = ENDING_MISMATCH;
        return;
    }
    presence_judge_refused(cluster, reply->mismatch, string_at(message, "text"));
    reply->ending = ENDING_REFUSED;
}

struct json_object *wire_verdict(const struct cluster_state *cluster)
{
    char suspects[CLUSTER_MAX_NODES + 1] = "";
    struct json_object *message = jsonl_line("verdict");
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        suspects[rank] = cluster->nodes[rank].suspect ? '1' : '0';
    jsonl_add_string(message, "verdict", verdict_passed(&cluster->verdict) ? "pass" : "fail");
    jsonl_add_uint(message, "reasons_omitted", cluster->verdict.omitted);
    jsonl_add_string(message, "suspects", suspects);
    return message;
}

static bool read_verdict(struct cluster_state *cluster, struct json_object *message,
                         struct verdict *why)
{
    const char *suspects = string_at(message, "suspects");
    uint64_t omitted;
    if (!field_read(message, "reasons_omitted", UINT32_MAX, &omitted, why))
        return false;
    if (strlen(suspects) != cluster->hosts.count)
        return field_is_bad(why, "suspects");
    if (verdict_passed(&cluster->verdict) && (strcmp(string_at(message, "verdict"), "pass") != 0 ||
                                              !cluster->nodes[cluster->rank].totalled))
        return field_is_bad(why, "verdict");
    cluster->verdict.omitted = (uint32_t)omitted;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        cluster->nodes[rank].suspect = suspects[rank] == '1';
    return true;
}

bool wire_read_leader(struct cluster_state *cluster, struct json_object *message, int64_t now_ns,
                      struct leader_reply *reply, struct verdict *why)
{
    if (message_is(message, "alive"))
        return read_heartbeat(cluster, message, now_ns, reply, why);
    if (message_is(message, "order"))
        return accept_command(cluster, message, now_ns, why);
    if (message_is(message, "lane"))
        return read_subnet(cluster, message, why);
    if (message_is(message, "evidence"))
        return wire_read_evidence(cluster, message, why);
    if (message_is(message, "finding"))
        return wire_read_finding(cluster, message, why);
    if (message_is(message, "losses"))
        return read_losses(cluster, message, why);
    if (message_is(message, "reason"))
        verdict_fail_as(&cluster->verdict, read_code(message), "%s", string_at(message, "text"));
    else if (message_is(message, "busy"))
        reply->ending = ENDING_BUSY;
    else if (message_is(message, "refusal"))
        read_refusal(cluster, message, reply);
    else if (!message_is(message, "verdict"))
        return field_is_bad(why, "type");
    else if (read_verdict(cluster, message, why))
        reply->ending = ENDING_VERDICT;
    else
        return false;
    return true;
}
