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
    free(pairs->all);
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
    if (pairs->node_count == PAIRS_MAX_NODES)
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

static int subnet_number(struct pairs *pairs, const char *name, struct budget *budget)
{
    for (size_t i = 0; i < pairs->subnet_count; i++)
        if (strcmp(pairs->subnets[i], name) == 0)
            return (int)i;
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
    if (!budget_grow(budget, &pairs->all, pairs->count, sizeof(*pairs->all)))
        return;
    struct logged_pair *pair = &pairs->all[pairs->count++];
    *pair = (struct logged_pair){.from = (uint16_t)from,
                                 .to = (uint16_t)to,
                                 .subnet = (uint8_t)subnet,
                                 .outlier = flag_at(object, "outlier"),
                                 .failed = flag_at(object, "error")};
    for (enum metric metric = 0; metric < METRICS; metric++)
        pair->of[metric] = (float)number_at(object, metric_keys[metric]);
    if (pair->outlier || pair->failed)
        flag(pairs, object, budget);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static double median_of(float *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare_floats);
    return count ? ((double)values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

/* Of one subnet, or with PAIRS_MAX_SUBNETS of all. */
static double median_in(const struct pairs *pairs, enum metric metric, size_t subnet, float *values)
{
    size_t count = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct logged_pair *pair = &pairs->all[i];
        if (!isnan(pair->of[metric]) && (subnet == PAIRS_MAX_SUBNETS || pair->subnet == subnet))
            values[count++] = pair->of[metric];
    }
    return median_of(values, count);
}

/* Each node gets a slice of the values, as long as its number of pairs. */
static void find_node_medians(struct pairs *pairs, enum metric metric, float *values, size_t *ends)
{
    for (size_t i = 0, start = 0; i < pairs->node_count; start += pairs->nodes[i++].pairs)
        ends[i] = start;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct logged_pair *pair = &pairs->all[i];
        if (!isnan(pair->of[metric])) {
            values[ends[pair->from]++] = pair->of[metric];
            values[ends[pair->to]++] = pair->of[metric];
        }
    }
    for (size_t i = 0, start = 0; i < pairs->node_count; start += pairs->nodes[i++].pairs)
        pairs->nodes[i].median[metric] = median_of(values + start, ends[i] - start);
}

static void find_medians(struct pairs *pairs, struct budget *budget)
{
    float *values = calloc(2 * pairs->count + 1, sizeof(*values));
    size_t *ends = calloc(pairs->node_count + 1, sizeof(*ends));
    if (!values || !ends)
        budget->exceeded = "out of memory";
    for (enum metric metric = 0; values && ends && metric < METRICS; metric++) {
        find_node_medians(pairs, metric, values, ends);
        pairs->median[metric] = median_in(pairs, metric, PAIRS_MAX_SUBNETS, values);
        for (size_t i = 0; i < pairs->subnet_count; i++)
            pairs->subnet_median[i][metric] = pairs->subnet_count == 1
                                                  ? pairs->median[metric]
                                                  : median_in(pairs, metric, i, values);
    }
    free(values);
    free(ends);
}

static void count_pair(struct logged_node *node, const struct logged_pair *pair)
{
    node->pairs++;
    node->outliers += pair->outlier;
    node->failures += pair->failed;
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

void pairs_complete(struct pairs **made, struct json_object *summary, struct budget *budget)
{
    if (!*made && !value_length(value_at(summary, "nodes")))
        return;
    struct pairs *pairs = pairs_made(made, budget);
    if (!pairs || budget->exceeded)
        return;
    place_nodes(pairs, summary, budget);
    for (size_t i = 0; i < pairs->count; i++) {
        count_pair(&pairs->nodes[pairs->all[i].from], &pairs->all[i]);
        count_pair(&pairs->nodes[pairs->all[i].to], &pairs->all[i]);
    }
    find_medians(pairs, budget);
}
