#include "stress/logreport/pairs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/output/json_read.h"
#include "common/output/jsonl.h"

#define NODE_COST 512U /* its place in the index, and its medians */
#define UNPLACED UINT32_MAX

static const char *const metric_keys[METRICS] = {"rtt_us", "bytes_per_s", "loaded_rtt_us"};

static struct pairs *pairs_made(struct pairs **pairs, struct budget *budget)
{
    if (*pairs || !budget_spend(budget, sizeof(**pairs)))
        return *pairs;
    *pairs = calloc(1, sizeof(**pairs));
    if (!*pairs) {
        budget->exceeded = "out of memory";
        return NULL;
    }
    (*pairs)->index = json_object_new_object();
    (*pairs)->flagged = json_object_new_array();
    return *pairs;
}

void pairs_free(struct pairs *pairs)
{
    if (!pairs)
        return;
    for (size_t i = 0; i < pairs->node_count; i++)
        free(pairs->nodes[i].name);
    for (size_t i = 0; i < pairs->subnet_count; i++)
        free(pairs->subnets[i]);
    json_object_put(pairs->index);
    json_object_put(pairs->flagged);
    free(pairs->nodes);
    matrix_free(&pairs->matrix);
    free(pairs);
}

const struct logged_node *pairs_find(const struct pairs *pairs, const char *name)
{
    struct json_object *number = value_at(pairs->index, name);
    return number ? &pairs->nodes[json_object_get_int(number)] : NULL;
}

static char *copy(const char *text, struct budget *budget)
{
    char *copied = budget_spend(budget, 2 * strlen(text) + NODE_COST) ? strdup(text) : NULL;
    if (!copied && !budget->exceeded)
        budget->exceeded = "out of memory";
    return copied;
}

/* Returns -1 past a limit. */
static int node_number(struct pairs *pairs, const char *name, struct budget *budget)
{
    const struct logged_node *known = pairs_find(pairs, name);
    if (known)
        return (int)(known - pairs->nodes);
    if (pairs->node_count == MATRIX_MAX_NODES)
        budget->exceeded = "a run has at most 65536 nodes";
    if (!budget_grow(budget, &pairs->nodes, pairs->node_count, sizeof(*pairs->nodes)))
        return -1;
    pairs->nodes[pairs->node_count] =
        (struct logged_node){.name = copy(name, budget), .place = UNPLACED};
    if (!pairs->nodes[pairs->node_count].name)
        return -1;
    jsonl_add_uint(pairs->index, name, pairs->node_count);
    return (int)pairs->node_count++;
}

size_t pairs_subnet(const struct pairs *pairs, const char *name)
{
    size_t subnet = 0;
    while (subnet < pairs->subnet_count && strcmp(pairs->subnets[subnet], name) != 0)
        subnet++;
    return subnet;
}

static int subnet_number(struct pairs *pairs, const char *name, struct budget *budget)
{
    size_t known = pairs_subnet(pairs, name);
    if (known < pairs->subnet_count)
        return (int)known;
    if (pairs->subnet_count == PAIRS_MAX_SUBNETS) {
        budget->exceeded = "a run has at most 32 subnets";
        return -1;
    }
    pairs->subnets[pairs->subnet_count] = copy(name, budget);
    return pairs->subnets[pairs->subnet_count] ? (int)pairs->subnet_count++ : -1;
}

static void flag(struct pairs *pairs, struct json_object *object, struct budget *budget)
{
    char text[1024];
    const char *subnet = string_at(object, "subnet"), *error = string_at(object, "error");
    if (pairs->flagged_count++ >= PAIRS_MAX_FLAGGED || !budget_spend(budget, sizeof(text)))
        return;
    snprintf(text, sizeof(text), "%s to %s%s%s: %s%s", string_at(object, "from"),
             string_at(object, "to"), subnet[0] ? " on " : "", subnet,
             error[0] ? error : "an outlier", flag_at(object, "retested") ? " (retested)" : "");
    jsonl_add_string(pairs->flagged, NULL, text);
}

void pairs_add(struct pairs **made, struct json_object *object, struct budget *budget)
{
    struct pairs *pairs = pairs_made(made, budget);
    if (!pairs)
        return;
    int from = node_number(pairs, string_at(object, "from"), budget);
    int to = node_number(pairs, string_at(object, "to"), budget);
    int subnet = subnet_number(pairs, string_at(object, "subnet"), budget);
    if (++budget->pairs > BUDGET_PAIRS)
        budget->exceeded = "the logs have more than 40 million pairs: give fewer at a time";
    if (budget->exceeded)
        return;
    struct matrix_pair *pair = matrix_add(&pairs->matrix, (size_t)subnet, (size_t)from, (size_t)to);
    if (!pair) {
        budget->exceeded = "out of memory";
        return;
    }
    for (enum metric metric = 0; metric < METRICS; metric++)
        pair->of[metric] = (float)number_at(object, metric_keys[metric]);
    pair->tests = 1 + flag_at(object, "retested");
    pair->outliers = flag_at(object, "outlier");
    pair->error = flag_at(object, "error") ? "it failed" : NULL;
    if (pair->outliers || pair->error)
        flag(pairs, object, budget);
}

static void find_medians(struct pairs *pairs, struct budget *budget)
{
    const struct matrix *matrix = &pairs->matrix;
    struct node_medians *medians =
        matrix_node_medians(matrix, MATRIX_ALL_SUBNETS, pairs->node_count);
    if (!medians)
        budget->exceeded = "out of memory";
    for (enum metric metric = 0; medians && metric < METRICS; metric++) {
        for (size_t i = 0; i < pairs->node_count; i++)
            pairs->nodes[i].median[metric] = medians[i].of[metric];
        pairs->median[metric] = matrix_median(matrix, MATRIX_ALL_SUBNETS, metric);
        for (size_t i = 0; i < pairs->subnet_count; i++)
            pairs->subnet_median[i][metric] =
                pairs->subnet_count == 1 ? pairs->median[metric] : matrix_median(matrix, i, metric);
    }
    free(medians);
}

static void count_pair(struct logged_node *node, const struct matrix_pair *pair)
{
    node->pairs++;
    node->outliers += pair->outliers != 0;
    node->failures += pair->error != NULL;
}

static void place_nodes(struct pairs *pairs, struct json_object *summary, struct budget *budget)
{
    struct json_object *nodes = value_at(summary, "nodes"),
                       *suspects = value_at(summary, "suspects");
    uint32_t placed = 0;
    for (size_t i = 0; i < value_length(nodes); i++) {
        int number = node_number(pairs, string_at(value_item(nodes, i), "host"), budget);
        if (number >= 0 && pairs->nodes[number].place == UNPLACED) {
            pairs->nodes[number].place = placed++;
            pairs->nodes[number].entry = value_item(nodes, i);
        }
    }
    for (size_t i = 0; i < value_length(suspects); i++) {
        int number = node_number(pairs, value_string(value_item(suspects, i)), budget);
        if (number >= 0)
            pairs->nodes[number].suspect = true;
    }
    for (size_t i = 0; i < pairs->node_count; i++)
        if (pairs->nodes[i].place == UNPLACED)
            pairs->nodes[i].place = placed++;
}

static int by_place(const void *first, const void *second)
{
    const struct logged_node *a = first, *b = second;
    return (a->place > b->place) - (a->place < b->place);
}

/* Nodes were numbered as the pairs named them. From here on they are in the order of ranks. */
static void renumber(struct pairs *pairs, struct budget *budget)
{
    struct matrix ordered = {0};
    bool in_order = true;
    for (size_t i = 0; i < pairs->node_count; i++)
        in_order &= pairs->nodes[i].place == i;
    for (size_t i = 0; !in_order && i < pairs->matrix.count; i++) {
        struct matrix_pair pair = pairs->matrix.pairs[i];
        pair.from = (uint16_t)pairs->nodes[pair.from].place;
        pair.to = (uint16_t)pairs->nodes[pair.to].place;
        struct matrix_pair *moved = matrix_add(&ordered, pair.subnet, pair.from, pair.to);
        if (moved)
            *moved = pair;
        else
            budget->exceeded = "out of memory";
    }
    if (in_order)
        return;
    matrix_free(&pairs->matrix);
    pairs->matrix = ordered;
    qsort(pairs->nodes, pairs->node_count, sizeof(*pairs->nodes), by_place);
    for (size_t i = 0; i < pairs->node_count; i++)
        jsonl_add_uint(pairs->index, pairs->nodes[i].name, i);
}

static void read_limits(struct pairs *pairs, struct json_object *subnets)
{
    for (size_t subnet = 0; subnet < pairs->subnet_count; subnet++)
        for (enum metric metric = 0; metric < METRICS; metric++)
            pairs->limits[subnet][metric] = (struct logged_limit){NAN, NAN};
    for (size_t i = 0; i < value_length(subnets); i++) {
        size_t subnet = pairs_subnet(pairs, string_at(value_item(subnets, i), "subnet"));
        for (enum metric metric = 0; subnet < pairs->subnet_count && metric < METRICS; metric++) {
            struct json_object *figure = value_at(value_item(subnets, i), metric_keys[metric]);
            if (number_at(figure, "limit") > 0)
                pairs->limits[subnet][metric] = (struct logged_limit){
                    number_at(figure, "reference"), number_at(figure, "limit")};
        }
    }
}

/* A log says that a pair is an outlier, and the limits tell in which figure. */
static void narrow_outlier(const struct pairs *pairs, struct matrix_pair *pair)
{
    const struct logged_limit *limits = pairs->limits[pair->subnet];
    bool slow = pair->of[METRIC_RTT] > limits[METRIC_RTT].limit;
    bool narrow = pair->of[METRIC_BANDWIDTH] < limits[METRIC_BANDWIDTH].limit;
    if (pair->outliers)
        pair->outliers =
            (uint8_t)((slow << METRIC_RTT | narrow << METRIC_BANDWIDTH) ?: OUTLIER_WITHIN_LIMITS);
}

void pairs_complete(struct pairs **made, struct json_object *summary, struct budget *budget)
{
    if (!*made && !value_length(value_at(summary, "nodes")))
        return;
    struct pairs *pairs = pairs_made(made, budget);
    if (!pairs || budget->exceeded)
        return;
    place_nodes(pairs, summary, budget);
    renumber(pairs, budget);
    read_limits(pairs, value_at(summary, "subnets"));
    for (size_t i = 0; i < pairs->matrix.count; i++) {
        narrow_outlier(pairs, &pairs->matrix.pairs[i]);
        count_pair(&pairs->nodes[pairs->matrix.pairs[i].from], &pairs->matrix.pairs[i]);
        count_pair(&pairs->nodes[pairs->matrix.pairs[i].to], &pairs->matrix.pairs[i]);
    }
    find_medians(pairs, budget);
}
