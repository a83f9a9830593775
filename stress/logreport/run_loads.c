/* The port totals of a logged run. Logs of the first release have none, so they are worked out. */
#include <math.h>

#include "common/output/json_read.h"
#include "stress/cluster/cluster_loads.h"
#include "stress/logreport/logs.h"
#include "stress/logreport/so_far.h"

static bool make_room(struct loads *loads, size_t subnets, size_t nodes, struct budget *budget)
{
    if (!budget_spend(budget, (subnets + 1) * (nodes + 1) * sizeof(struct port_total)))
        return false;
    if (!loads_init(loads, subnets, nodes))
        budget->exceeded = "out of memory";
    return !budget->exceeded;
}

/* Returns NULL if the run has no such node or subnet. */
static struct port_total *find_port(const struct run *run, const char *host, const char *subnet)
{
    const struct pairs *pairs = run->lead->pairs;
    const struct logged_node *node = pairs_find(pairs, host);
    size_t index = pairs_subnet(pairs, subnet);
    return node && index < pairs->subnet_count
               ? &run->loads.subnets[index].ports[node - pairs->nodes]
               : NULL;
}

/* A rank's own log tells its port's rate, but not which of several ports is on which subnet. */
static void take_rates_from_ranks(struct run *run)
{
    for (size_t i = 0; run->loads.subnet_count == 1 && i < run->count; i++) {
        struct port_total own = record_port(&run->records[i]);
        struct port_total *port = find_port(run, own.host, run->loads.subnets[0].name);
        if (port) {
            port->port = own.port;
            port->rate = own.rate;
        }
    }
}

static void take_logged_ports(struct run *run)
{
    struct json_object *ports = value_at(run->lead->summary, "ports");
    for (size_t i = 0; i < value_length(ports); i++) {
        struct port_total logged = port_total_from_json(value_item(ports, i));
        struct port_total *port =
            find_port(run, logged.host, string_at(value_item(ports, i), "subnet"));
        if (port && run->loads.use == PORTS_ONE_PEER) {
            port->port = logged.port;
            port->rate = logged.rate;
        } else if (port) {
            *port = logged; /* a log's pairs have only their best tests, which do not add up */
        }
    }
}

/* A log does not say which way transfers went, so this goes by the default, which is both. */
static void find_cluster_loads(struct run *run, struct budget *budget)
{
    const struct pairs *pairs = run->lead->pairs;
    struct loads *loads = &run->loads;
    enum pattern pattern = PATTERN_PAIRS;
    double transfer = number_at(run->lead->start, "rdma_bytes");
    pattern_parse(string_at(run->lead->summary, "pattern"), &pattern);
    loads->use = pattern_port_use(pattern);
    loads->matrix = &pairs->matrix;
    loads->returned_share =
        fmax(transfer / 2 / (transfer + number_at(run->lead->start, "request_bytes")), 0);
    if (!make_room(loads, pairs->subnet_count, pairs->node_count, budget))
        return;
    if (!loads_measure(loads))
        budget->exceeded = "out of memory";
    for (size_t i = 0; i < pairs->subnet_count; i++)
        loads->subnets[i].name = pairs->subnets[i];
    for (size_t i = 0; i < pairs->matrix.count; i++) {
        const struct matrix_pair *pair = &pairs->matrix.pairs[i];
        struct port_total *ports = loads->subnets[pair->subnet].ports;
        ports[pair->from].host = pairs->nodes[pair->from].name;
        ports[pair->to].host = pairs->nodes[pair->to].name;
    }
    take_rates_from_ranks(run);
    take_logged_ports(run);
}

static double rate_of_side(struct json_object *side)
{
    return number_at(side, "requests_sent") == 0 ? 0 : number_at(side, "requests_per_s");
}

/* Works out a port's total from the sides' counts. The log has no rate of transfers, so that is the
 * rate of requests times the share of them that had a transfer in each direction. */
static void derive_from_sides(const struct record *record, struct port_total *port)
{
    struct json_object *sides = value_at(record->summary, "sides");
    struct json_object *own = value_item(sides, 0);
    double asked = rate_of_side(own), served = rate_of_side(value_item(sides, 1));
    double request = number_at(record->start, "request_bytes");
    double ack = number_at(record->start, "ack_bytes");
    double each = (asked + served) * fmax(number_at(record->start, "rdma_bytes"), 0) /
                  (number_at(own, "acks_received") + number_at(own, "acks_sent"));
    port->sent = asked * request + served * ack + each * fmax(number_at(own, "transfers_out"), 0);
    port->received =
        served * request + asked * ack + each * fmax(number_at(own, "transfers_in"), 0);
    port->loaded_rtt_us = number_at(value_at(record->summary, "rtt_us"), "p50");
}

static struct port_total port_of_side(const struct record *record)
{
    struct json_object *ports = value_at(record->summary, "ports");
    struct port_total port = record_port(record);
    if (value_length(ports))
        port = port_total_from_json(value_item(ports, 0));
    else if (!ports && !record->swept)
        derive_from_sides(record, &port);
    if (isnan(port.sent))
        port.host = NULL;
    return port;
}

static void find_record_loads(struct run *run, struct budget *budget)
{
    const struct record *lead = run->lead;
    struct loads *loads = &run->loads;
    struct json_object *sides = value_at(lead->summary, "sides");
    loads->use = value_at(lead->start, "ranks")    ? PORTS_ALL_PEERS
                 : flag_at(lead->start, "one_way") ? PORTS_ONE_WAY
                                                   : PORTS_TWO_WAY;
    for (size_t i = 0; i < 2 && value_length(sides) == 2; i++) {
        struct json_object *side = value_item(sides, i);
        loads->sides[i] = string_at(side, value_at(side, "host") ? "host" : "name");
    }
    if (!make_room(loads, 1, run->count, budget))
        return;
    for (size_t i = 0; i < run->count; i++) {
        const struct record *record = &run->records[i];
        if (lead->summary)
            loads->subnets[0].ports[i] = port_of_side(record);
        else if (record->sums.seconds > 0)
            loads->subnets[0].ports[i] = so_far_of(record).port;
    }
}

void run_find_loads(struct run *run, struct budget *budget)
{
    if (budget->exceeded)
        return;
    run->min_bandwidth = bandwidth_limit_read(value_at(run->lead->start, "limits"));
    if (run->lead->pairs)
        find_cluster_loads(run, budget);
    else
        find_record_loads(run, budget);
}
