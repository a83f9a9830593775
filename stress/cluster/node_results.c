#include "stress/cluster/node_results.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "stress/cluster/state.h"

#define TESTS_WITH_A_CAUSE 4U

static void begin_step(struct node_results *results, uint64_t step)
{
    if (results->step == step)
        return;
    for (size_t i = 0; i < results->count && i < TESTS_WITH_A_CAUSE; i++)
        free((void *)results->tests[i].cause);
    results->step = step;
    results->count = results->sent = 0;
    results->host = (struct host_figures){0};
}

void results_free(struct node_results *results)
{
    begin_step(results, results->step + 1);
    free(results->tests);
    *results = (struct node_results){0};
}

bool results_put(struct node_results *results, uint64_t step, size_t index,
                 const struct pair_test *test)
{
    char safe[OBSERVATION_CAUSE_TEXT];
    begin_step(results, step);
    if (index != results->count)
        return index < results->count; /* it has been sent again */
    if (results->count == results->room) {
        size_t room = 2 * results->room + 2;
        struct pair_test *grown = reallocarray(results->tests, room, sizeof(*grown));
        if (!grown)
            return false;
        results->tests = grown;
        results->room = room;
    }
    results->tests[results->count++] = *test;
    results->tests[index].cause =
        index < TESTS_WITH_A_CAUSE && test->cause && test->cause[0]
            ? strdup(text_safe(safe, sizeof(safe), test->cause, sizeof(safe)))
            : NULL;
    return true;
}

void results_set_host(struct node_results *results, uint64_t step, const struct host_figures *host)
{
    begin_step(results, step);
    results->host = *host;
}

/* A change in its progress makes a member send at once. */
static struct node_results *change_own(struct cluster_state *cluster)
{
    struct cluster_node *node = &cluster->nodes[cluster->rank];
    if (!cluster->command.follow_up.enabled)
        return NULL;
    node->progress.changes++;
    node->results.unsent = true;
    return &node->results;
}

void results_add_own(struct cluster_state *cluster, uint64_t step, const struct pair_test *test)
{
    struct node_results *results = change_own(cluster);
    if (results && !results_put(results, step, results->step == step ? results->count : 0, test))
        verdict_fail(&cluster->nodes[cluster->rank].reasons, "out of memory for the results");
}

void results_set_own_host(struct cluster_state *cluster, uint64_t step,
                          const struct host_figures *host)
{
    struct node_results *results = change_own(cluster);
    if (results)
        results_set_host(results, step, host);
}

void results_set_own_retry(struct cluster_state *cluster, uint32_t id, const struct pair_test *test)
{
    struct node_results *results = change_own(cluster);
    if (!results)
        return;
    results->retry_id = id;
    results->retry = *test;
}
