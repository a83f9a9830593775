#include "stress/plan/loads.h"

#include <math.h>
#include <stdlib.h>

#include "common/measure/quantile.h"
#include "common/output/jsonl.h"

bool loads_init(struct loads *loads, size_t subnet_count, size_t node_count)
{
    loads->node_count = node_count;
    loads->subnets = calloc(subnet_count + 1, sizeof(*loads->subnets));
    for (size_t subnet = 0; loads->subnets && subnet < subnet_count; subnet++) {
        struct port_total *ports = calloc(node_count + 1, sizeof(*ports));
        if (!ports)
            return false;
        for (size_t node = 0; node < node_count; node++)
            ports[node] = (struct port_total){NULL, NULL, NAN, NAN, NAN, NAN, NAN};
        loads->subnets[loads->subnet_count++] = (struct subnet_load){"", subnet, ports};
    }
    return loads->subnets != NULL;
}

void loads_free(struct loads *loads)
{
    for (size_t subnet = 0; subnet < loads->subnet_count; subnet++)
        free(loads->subnets[subnet].ports);
    free(loads->subnets);
    *loads = (struct loads){0};
}

/* Where pairs share a port, their best tests need not have been at one time, and would add up to
 * more than the port ever moved. */
static float figure_of(const struct loads *loads, size_t subnet, const struct matrix_pair *pair)
{
    float best = pair->of[METRIC_BANDWIDTH];
    if (pair->subnet != subnet)
        return NAN;
    return loads->use == PORTS_ONE_PEER ? best : fminf(best, pair->worst[METRIC_BANDWIDTH]);
}

/* A node's pairs as requester are its list 2n, and those as responder its list 2n + 1. Leaves each
 * list in values, up to its place in ends. */
static void list_by_node(const struct loads *loads, size_t subnet, float *values, size_t *ends)
{
    const struct matrix_pair *first = loads->matrix->pairs,
                             *end = first ? first + loads->matrix->count : NULL;
    for (const struct matrix_pair *pair = first; pair < end; pair++) {
        bool counts = !isnan(figure_of(loads, subnet, pair));
        ends[2 * (size_t)pair->from + 1] += counts;
        ends[2 * (size_t)pair->to + 2] += counts;
    }
    for (size_t list = 1; list < 2 * loads->node_count; list++)
        ends[list] += ends[list - 1];
    for (const struct matrix_pair *pair = first; pair < end; pair++) {
        float figure = figure_of(loads, subnet, pair);
        if (!isnan(figure))
            values[ends[2 * (size_t)pair->from]++] = values[ends[2 * (size_t)pair->to + 1]++] =
                figure;
    }
}

/* Of two middle values the higher is taken, so that one slow peer of two does not count. */
static double combine(enum port_use use, float *values, size_t count)
{
    double sum = 0;
    if (use == PORTS_ONE_PEER) {
        quantile_sort(values, count);
        return quantile_from_top(values, count, 0.5);
    }
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum : NAN;
}

static void set_directions(const struct loads *loads, struct port_total *port, double requested,
                           double served)
{
    double back = loads->returned_share;
    if (isnan(requested) && isnan(served))
        return;
    requested = fmax(requested, 0);
    served = fmax(served, 0);
    port->sent = requested * (1 - back) + served * back;
    port->received = served * (1 - back) + requested * back;
}

static bool measure_subnet(const struct loads *loads, const struct subnet_load *load, float *values)
{
    size_t *ends = calloc(2 * loads->node_count + 1, sizeof(*ends));
    struct node_medians *medians =
        ends ? matrix_node_medians(loads->matrix, load->subnet, loads->node_count) : NULL;
    bool measured = medians != NULL;
    if (measured)
        list_by_node(loads, load->subnet, values, ends);
    for (size_t node = 0, start = 0; measured && node < loads->node_count; node++) {
        size_t middle = ends[2 * node], end = ends[2 * node + 1];
        struct port_total *port = &load->ports[node];
        set_directions(loads, port, combine(loads->use, values + start, middle - start),
                       combine(loads->use, values + middle, end - middle));
        port->idle_rtt_us = medians[node].of[METRIC_RTT];
        port->loaded_rtt_us = medians[node].of[METRIC_LOADED_RTT];
        start = end;
    }
    free(medians);
    free(ends);
    return measured;
}

bool loads_measure(struct loads *loads)
{
    float *values = calloc(2 * loads->matrix->count + 1, sizeof(*values));
    bool measured = values != NULL;
    for (size_t subnet = 0; measured && subnet < loads->subnet_count; subnet++)
        measured = measure_subnet(loads, &loads->subnets[subnet], values);
    free(values);
    return measured;
}

struct grand_total loads_total(const struct loads *loads)
{
    struct grand_total total = {0};
    for (size_t subnet = 0; subnet < loads->subnet_count; subnet++) {
        for (size_t node = 0; node < loads->node_count; node++) {
            const struct port_total *port = &loads->subnets[subnet].ports[node];
            if (!port->host || !(port->sent > 0))
                continue;
            total.sent += port->sent;
            total.rate += port->rate;
            total.ports++;
        }
    }
    return total.ports ? total : (struct grand_total){NAN, NAN, 0};
}

const char *loads_total_text(const struct loads *loads, char text[PORT_TOTAL_TEXT])
{
    char amount[BANDWIDTH_TEXT];
    struct grand_total total = loads_total(loads);
    snprintf(text, PORT_TOTAL_TEXT, "%s, sent by %zu %s",
             bandwidth_text(total.sent, total.rate, amount), total.ports,
             total.ports == 1 ? "port" : "ports");
    return total.ports ? text : NULL;
}

double loads_judged_figure(const struct loads *loads, const struct port_total *port)
{
    if (isnan(port->sent) || isnan(port->received))
        return NAN;
    return loads->use == PORTS_HUB || loads->use == PORTS_ONE_WAY
               ? fmax(port->sent, port->received)
               : fmin(port->sent, port->received);
}

void loads_write(struct json_object *line, const struct loads *loads)
{
    struct grand_total total = loads_total(loads);
    if (loads->use != PORTS_TWO_WAY && loads->use != PORTS_ONE_WAY) {
        jsonl_add_double(line, "total_gbps", total.sent / BYTES_PER_GBIT);
        jsonl_add_double(line, "total_percent", 100 * total.sent / total.rate);
    }
    struct json_object *ports = jsonl_add_array(line, "ports");
    size_t count = 0;
    for (size_t subnet = 0; ports && subnet < loads->subnet_count; subnet++) {
        const struct subnet_load *load = &loads->subnets[subnet];
        for (size_t node = 0; node < loads->node_count; node++)
            if (load->ports[node].host && count++ < LOADS_MAX_WRITTEN)
                json_object_array_add(ports, port_total_to_json(&load->ports[node], load->name));
    }
    if (count > LOADS_MAX_WRITTEN)
        jsonl_add_uint(line, "ports_omitted", count - LOADS_MAX_WRITTEN);
}
