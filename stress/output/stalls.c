#include "stress/output/stalls.h"

bool stalls_close(struct stalls *stalls, int64_t now_ns, struct stall *stall)
{
    *stall = (struct stall){stalls->since_ns, now_ns - stalls->since_ns, stalls->task};
    stalls->since_ns = 0;
    return stall->start_ns && stalls->link_failed_ns < stall->start_ns;
}

bool stalls_check(struct stalls *stalls, const struct pool *pool, int64_t now_ns,
                  struct stall *stall)
{
    bool stalled = false;
    for (unsigned i = 0; i < pool->count; i++) {
        uint64_t sent = pool_task_count(pool, i, COUNT_REQUESTS_SENT);
        uint64_t answers = pool_task_count(pool, i, COUNT_ACKS_RECEIVED);
        int64_t *since_ns = &stalls->tasks[i].waiting_since_ns;
        if (answers >= sent || answers != stalls->tasks[i].answers || !*since_ns)
            *since_ns = now_ns;
        stalls->tasks[i].answers = answers;
        if (now_ns - *since_ns < STALL_LEAST_NS)
            continue;
        stalled = true;
        if (!stalls->since_ns) {
            stalls->since_ns = *since_ns;
            stalls->task = i;
        }
    }
    return !stalled && stalls_close(stalls, now_ns, stall);
}
