#include "stress/pool/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/transport_kind.h"
#include "common/cli/limits.h"
#include "stress/plan/address.h"
#include "stress/plan/when.h"
#include "stress/pool/child.h"

#define UPDATE_PIPE_BYTES (1 << 20)
#define CHECK_INTERVAL_NS (50 * NS_PER_MS)
#define CLOSE_TIMEOUT_NS (20 * NS_PER_S) /* counted for each task in turn */
#define FAILED_CLOSE_TIMEOUT_NS NS_PER_S /* counted for all tasks together */
#define MAX_TASKS_REPORTED 2U
/* More dials at a time would time out on a slow host, and have to be made again. */
#define MAX_DIALS 4U

struct pool_memory {
    struct task_commands commands;
    struct task_stats all_stats[];
};

/* The shared memory holds the commands, each task's figures, each task's figures for each peer, and
 * a probe's histograms, in that order. */
static size_t memory_size(const struct pool *pool)
{
    const struct task_setup *setup = pool->setup;
    return sizeof(struct pool_memory) +
           setup->plan->tasks *
               (sizeof(struct task_stats) + setup->peer_count * sizeof(struct peer_stats)) +
           (setup->probing ? setup->peer_count * sizeof(struct histogram[WINDOWS]) : 0);
}

struct peer_stats *pool_peer_stats(const struct pool *pool, unsigned task)
{
    struct peer_stats *first = (void *)&pool->memory->all_stats[pool->setup->plan->tasks];
    return first + task * pool->setup->peer_count;
}

static void *probe_histograms(const struct pool *pool)
{
    return pool_peer_stats(pool, (unsigned)pool->setup->plan->tasks);
}

const struct histogram *pool_probe_rtt(const struct pool *pool, size_t peer,
                                       enum probe_window window)
{
    const struct histogram *all = probe_histograms(pool);
    return &all[peer * WINDOWS + window];
}

static int run_task(const void *args)
{
    return task_main(args);
}

static int fork_tasks(struct pool *pool, int update_fd)
{
    struct task_args args = {.setup = pool->setup,
                             .commands = &pool->memory->commands,
                             .all_stats = pool->memory->all_stats,
                             .probe_rtt = probe_histograms(pool),
                             .update_fd = update_fd};
    int death_signal = pool->setup->cancel_sent_to ? TASK_ORPHAN_SIGNAL : SIGKILL;
    for (; pool->count < pool->setup->plan->tasks; pool->count++) {
        args.index = pool->count;
        args.peers = pool_peer_stats(pool, pool->count);
        args.stats = &pool->memory->all_stats[pool->count];
        pool->memory->commands.alive_ns = args.stats->alive_ns = clock_now_ns();
        pid_t pid = child_start(run_task, &args, death_signal);
        if (pid < 0)
            return pid;
        pool->pids[pool->count] = pid;
    }
    return 0;
}

static int set_up(struct pool *pool)
{
    int ends[2];
    void *memory =
        mmap(NULL, memory_size(pool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -errno;
    pool->memory = memory;
    if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0)
        return -errno;
    pool->update_fd = ends[0];
    fcntl(ends[0], F_SETPIPE_SZ, UPDATE_PIPE_BYTES);
    int result = fork_tasks(pool, ends[1]);
    close(ends[1]);
    return result;
}

/* A task that runs out of descriptors cannot accept a link, and its peer would see only silence. */
static bool check_descriptors(const struct task_setup *setup, struct verdict *why)
{
    char text[LIMITS_TEXT], advice[PLAN_ADVICE_TEXT];
    uint32_t transport = setup->endpoint.transport;
    bool has_sockets = transport_uses_sockets(transport) ||
                       (transport == URDS_TRANSPORT_AUTO && setup->remote_count &&
                        urds_addr_is_local(&setup->remotes[0].addr));
    if (!has_sockets || limits_allow_descriptors(ENDPOINT_DESCRIPTORS + setup->remote_count, text))
        return true;
    verdict_fail(why, "a task with %zu links %s, or lower -t%s", (size_t)setup->remote_count, text,
                 plan_paired_advice(setup->plan, advice));
    return false;
}

bool pool_start(struct pool *pool, const struct task_setup *setup, struct verdict *why)
{
    *pool = (struct pool){.setup = setup, .update_fd = -1, .started_ns = clock_now_ns()};
    if (!check_descriptors(setup, why))
        return false;
    int result = set_up(pool);
    if (result < 0)
        verdict_fail(why, "cannot start task %u: %s; lower -t, or raise the limits (ulimit -a)",
                     pool->count, strerror(-result));
    return result == 0;
}

static void wake_all(const struct pool *pool)
{
    for (unsigned i = 0; i < pool->count; i++)
        if (pool->pids[i])
            kill(pool->pids[i], TASK_WAKE_SIGNAL);
}

/* Wakes the tasks whose turn has come, which would otherwise sleep until their next check. */
static void update_dial_limit(struct pool *pool)
{
    unsigned dial_limit = MAX_DIALS, before = pool->memory->commands.dial_limit;
    for (unsigned i = 0; i < pool->count; i++)
        dial_limit += pool->memory->all_stats[i].dialled_all;
    pool->memory->commands.dial_limit = dial_limit;
    for (unsigned i = MAX(before, MAX_DIALS); i < MIN(dial_limit, pool->count); i++)
        if (pool->pids[i])
            kill(pool->pids[i], TASK_WAKE_SIGNAL);
}

void pool_set_phase(struct pool *pool, enum task_phase phase)
{
    if (!pool->memory)
        return;
    update_dial_limit(pool);
    pool->memory->commands.alive_ns = clock_now_ns();
    pool->memory->commands.phase = phase;
    wake_all(pool);
}

void pool_set_probing(struct pool *pool, enum probe_window window, enum probe_pace pace)
{
    pool->memory->commands.pace = pace;
    pool->memory->commands.window = window;
}

void pool_abandon(struct pool *pool, size_t peer)
{
    for (unsigned i = 0; i < pool->count; i++)
        pool_peer_stats(pool, i)[peer].abandoned = true;
    wake_all(pool);
}

void pool_request_reset(struct pool *pool)
{
    pool->memory->commands.resets++;
    wake_all(pool);
}

bool pool_reset_done(const struct pool *pool)
{
    for (unsigned i = 0; i < pool->count; i++)
        if (pool->memory->all_stats[i].resets != pool->memory->commands.resets)
            return false;
    return true;
}

bool pool_reset_refused(const struct pool *pool)
{
    return pool->memory->all_stats[0].cannot_reset;
}

void pool_note_interrupt(struct pool *pool)
{
    if (pool->memory)
        pool->memory->commands.interrupted = true;
}

static const char *task_text(const struct pool *pool, unsigned task, char text[URDS_ADDR_TEXT])
{
    const struct urds_addr *first = &pool->setup->endpoint.local;
    struct urds_addr addr = address_with_port(first, first->port + task);
    return urds_addr_text(&addr, text);
}

static void report_exit(const struct pool *pool, unsigned task, int status, struct verdict *why)
{
    char addr[URDS_ADDR_TEXT], when[WHEN_TEXT];
    verdict_fail(why, "child pid %d exited with %s %d: it was the task at %s, at %s",
                 pool->pids[task], WIFEXITED(status) ? "status" : "signal",
                 WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                 task_text(pool, task, addr), when_text(clock_now_ns(), when));
}

static bool check_process(struct pool *pool, unsigned task, int64_t now_ns, struct verdict *why)
{
    const struct task_stats *stats = &pool->memory->all_stats[task];
    char addr[URDS_ADDR_TEXT], since[WHEN_TEXT];
    int status;
    if (waitpid(pool->pids[task], &status, WNOHANG) > 0) {
        if (stats->failed)
            verdict_fail_as(why, stats->failure_code, "%s", stats->failure);
        else
            report_exit(pool, task, status, why);
        pool->pids[task] = 0;
        return false;
    }
    int64_t alive_ns = stats->alive_ns;
    if (stats->state == TASK_DRAINED ||
        now_ns - alive_ns <= task_silence_limit_ns(pool->setup->plan, pool->memory->commands.phase))
        return true;
    verdict_fail(why, "the task at %s (pid %d) has not run since %s, which is past --max-outage",
                 task_text(pool, task, addr), pool->pids[task], when_text(alive_ns, since));
    return false;
}

void pool_check(struct pool *pool, int64_t now_ns, struct verdict *why)
{
    bool due = now_ns - pool->checked_ns >= CHECK_INTERVAL_NS;
    if (due)
        pool->checked_ns = now_ns;
    if (!pool->memory)
        return;
    pool->memory->commands.alive_ns = now_ns;
    update_dial_limit(pool);
    for (unsigned i = 0, reported = 0; i < pool->count && reported < MAX_TASKS_REPORTED; i++) {
        const struct task_stats *stats = &pool->memory->all_stats[i];
        if (stats->failed)
            verdict_fail_as(why, stats->failure_code, "%s", stats->failure);
        reported += stats->failed || (due && pool->pids[i] && !check_process(pool, i, now_ns, why));
    }
}

bool pool_next_update(struct pool *pool, struct task_update *update)
{
    ssize_t length = pool->update_fd < 0 ? -1 : read(pool->update_fd, update, sizeof(*update));
    if (length == 0) {
        close(pool->update_fd);
        pool->update_fd = -1;
    }
    return length == sizeof(*update);
}

unsigned pool_count_reached(const struct pool *pool, enum task_state state)
{
    unsigned count = 0;
    for (unsigned i = 0; i < pool->count; i++)
        count += pool->memory->all_stats[i].state >= state;
    return count;
}

bool pool_reached(const struct pool *pool, enum task_state state)
{
    return pool_count_reached(pool, state) == pool->setup->plan->tasks;
}

bool pool_has_paused(const struct pool *pool)
{
    for (unsigned i = 0; i < pool->count; i++)
        if (!pool->memory->all_stats[i].paused)
            return false;
    return true;
}

struct cpu_times {
    int64_t running_ns, waiting_ns;
};

/* These are the first two numbers in schedstat. A kernel that does not keep them gives 0. */
static struct cpu_times read_cpu_times(const struct pool *pool)
{
    struct cpu_times sum = {0};
    for (unsigned i = 0; i < pool->count; i++) {
        char text[96], *rest;
        snprintf(text, sizeof(text), "/proc/%d/schedstat", pool->pids[i]);
        FILE *file = pool->pids[i] ? fopen(text, "re") : NULL;
        if (file && fgets(text, sizeof(text), file)) {
            sum.running_ns += strtoll(text, &rest, 10);
            sum.waiting_ns += strtoll(rest, NULL, 10);
        }
        if (file)
            fclose(file);
    }
    return sum;
}

int64_t pool_cpu_wait_ns(const struct pool *pool)
{
    return read_cpu_times(pool).waiting_ns;
}

int64_t pool_busy_ns(const struct pool *pool)
{
    struct cpu_times times = read_cpu_times(pool);
    int64_t busy_ns = times.running_ns + times.waiting_ns;
    for (unsigned i = 0; i < pool->count; i++)
        busy_ns -= pool->memory->all_stats[i].spun_ns;
    return busy_ns;
}

bool pool_has_dialled(const struct pool *pool)
{
    for (unsigned i = 0; i < pool->count; i++)
        if (!pool->memory->all_stats[i].dialled_all)
            return false;
    return true;
}

bool pool_has_closed(const struct pool *pool)
{
    for (unsigned i = 0; i < pool->count; i++) {
        siginfo_t ended = {0};
        if (pool->pids[i] &&
            waitid(P_PID, (id_t)pool->pids[i], &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
            !ended.si_pid)
            return false;
    }
    return true;
}

uint64_t pool_task_count(const struct pool *pool, unsigned task, enum count count)
{
    return atomic_load_explicit(&pool->memory->all_stats[task].counts[count], memory_order_relaxed);
}

struct counts pool_counts(const struct pool *pool)
{
    struct counts sum = {0};
    for (unsigned i = 0; i < pool->count; i++)
        for (enum count count = 0; count < COUNTS; count++)
            sum.of[count] += pool_task_count(pool, i, count);
    return sum;
}

void pool_rtt(const struct pool *pool, struct histogram *rtt)
{
    *rtt = pool->earlier_rtt ? *pool->earlier_rtt : (struct histogram){0};
    for (unsigned i = 0; i < pool->count; i++)
        histogram_merge(rtt, &pool->memory->all_stats[i].rtt);
}

const struct urds_path *pool_path(const struct pool *pool)
{
    const struct task_stats *first = pool->count ? &pool->memory->all_stats[0] : NULL;
    return first && first->state >= TASK_LINKED && first->path.transport ? &first->path : NULL;
}

unsigned pool_stop(struct pool *pool, struct verdict *verdict)
{
    unsigned killed = 0;
    int64_t start_ns = clock_now_ns();
    pool_set_phase(pool, PHASE_CLOSE);
    for (unsigned i = 0; i < pool->count; i++) {
        bool passing = verdict_passed(verdict);
        if (!pool->pids[i])
            continue;
        int status =
            child_finish(pool->pids[i], passing && !killed ? clock_now_ns() + CLOSE_TIMEOUT_NS
                                                           : start_ns + FAILED_CLOSE_TIMEOUT_NS);
        if (status == CHILD_TOO_SLOW)
            killed++;
        else if (status && passing)
            report_exit(pool, i, status, verdict);
    }
    if (pool->update_fd >= 0)
        close(pool->update_fd);
    if (pool->memory)
        munmap(pool->memory, memory_size(pool));
    return killed;
}
