#include "stress/cluster/retry.h"

/* The helper gives the node this long to replace its last retry's task by a new one. */
#define HEAD_START_NS (100 * NS_PER_MS)
#define CLOSE_TIMEOUT_NS (2 * NS_PER_S)

static const struct retry *own_retry(const struct cluster_state *cluster)
{
    const struct follow_up_command *follow_up = &cluster->command.follow_up;
    for (const struct retry *each = follow_up->retries;
         each < follow_up->retries + follow_up->retry_count; each++)
        if (each->node == cluster->rank || each->helper == cluster->rank)
            return each;
    return NULL;
}

static void enter(struct retry_worker *worker, unsigned state, enum task_phase phase,
                  int64_t now_ns)
{
    if (phase == PHASE_CLOSE)
        pool_abandon(&worker->group->pool, 0);
    pool_set_phase(&worker->group->pool, phase);
    worker->state = state;
    worker->entered_ns = now_ns;
}

void retry_stop(struct retry_worker *worker)
{
    /* A run that has failed does not wait for its tasks. */
    static struct verdict ignored = {.count = 1};
    if (worker->state != RETRY_IDLE)
        task_group_stop(worker->group, &ignored);
    worker->state = RETRY_IDLE;
}

/* If the task cannot start, there is no result, and the leader in time asks another helper. */
static void begin(struct retry_worker *worker, const struct cluster_state *cluster,
                  const struct plan *plan, const struct retry *retry, int64_t now_ns)
{
    struct verdict why;
    verdict_clear(&why);
    worker->retry = *retry;
    worker->peer =
        (struct round_peer){.rank = retry->node == cluster->rank ? retry->helper : retry->node,
                            .requested = true,
                            .served = true};
    worker->state = RETRY_BINDING;
    worker->began_ns = now_ns;
    struct task_group_spec spec = {TASKS_RETRY, cluster->command.subnet, plan, &worker->peer,
                                   1,           &worker->retry};
    if (!task_group_start(worker->group, cluster, &spec, &why))
        retry_stop(worker);
}

static void conclude(struct retry_worker *worker, struct cluster_state *cluster,
                     enum test_failure failure, int64_t now_ns)
{
    struct pair_test test = {.from = worker->retry.helper,
                             .to = worker->retry.node,
                             .failure = failure,
                             .link_s =
                                 (float)task_group_peer_status(worker->group, 0).link_ns / NS_PER_S,
                             .first_s = cluster_time_s(cluster, worker->began_ns),
                             .last_s = cluster_time_s(cluster, now_ns)};
    results_set_own_retry(cluster, worker->retry.id, &test);
    enter(worker, RETRY_CLOSING, PHASE_CLOSE, now_ns);
}

/* The retry has succeeded once a large message has arrived in each direction. */
static void check_as_helper(struct retry_worker *worker, struct cluster_state *cluster,
                            int64_t now_ns)
{
    struct counts counts = pool_counts(&worker->group->pool);
    bool late = now_ns - worker->entered_ns > (int64_t)(worker->retry.timeout_s * NS_PER_S);
    if (counts.of[COUNT_ACKS_RECEIVED] && counts.of[COUNT_REQUESTS_RECEIVED])
        conclude(worker, cluster, FAILURE_NONE, now_ns);
    else if (worker->state == RETRY_SENDING && late)
        conclude(worker, cluster, FAILURE_ONLY_SMALL, now_ns);
    else if (task_group_peer_status(worker->group, 0).failure)
        conclude(worker, cluster, FAILURE_NO_LINK, now_ns);
}

static void advance(struct retry_worker *worker, struct cluster_state *cluster, int64_t now_ns)
{
    struct pool *pool = &worker->group->pool;
    bool helps = worker->retry.helper == cluster->rank;
    struct verdict why;
    verdict_clear(&why);
    pool_check(pool, now_ns, &why);
    if (!verdict_passed(&why))
        enter(worker, RETRY_CLOSING, PHASE_CLOSE, now_ns);
    else if (worker->state == RETRY_BINDING && pool_reached(pool, TASK_BOUND) &&
             (!helps || now_ns - worker->began_ns >= HEAD_START_NS))
        enter(worker, RETRY_GREETING, PHASE_GREET, now_ns);
    else if (worker->state == RETRY_GREETING && task_group_peer_status(worker->group, 0).linked)
        enter(worker, RETRY_SENDING, PHASE_RUN, now_ns);
    else if (worker->state != RETRY_BINDING && helps)
        check_as_helper(worker, cluster, now_ns);
}

void retry_turn(struct retry_worker *worker, struct cluster_state *cluster, const struct plan *plan,
                bool has_round, int64_t now_ns)
{
    const struct retry *wanted = own_retry(cluster);
    bool current = wanted && wanted->id == worker->retry.id && wanted->node == worker->retry.node &&
                   wanted->helper == worker->retry.helper;
    struct task_update update;
    while (pool_next_update(&worker->group->pool, &update))
        continue;
    if (worker->state != RETRY_IDLE && worker->state != RETRY_CLOSING) {
        if (current)
            advance(worker, cluster, now_ns);
        else
            enter(worker, RETRY_CLOSING, PHASE_CLOSE, now_ns);
    }
    if (worker->state == RETRY_CLOSING &&
        (pool_has_closed(&worker->group->pool) || now_ns - worker->entered_ns > CLOSE_TIMEOUT_NS))
        retry_stop(worker);
    if (worker->state == RETRY_IDLE && wanted && !current &&
        !(has_round && wanted->node == cluster->rank))
        begin(worker, cluster, plan, wanted, now_ns);
}
