/* A task's start-up, main loop and exit. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/number.h"
#include "stress/plan/when.h"
#include "stress/task/internal.h"

#define ORPHAN_TIMEOUT_S 10
#define CHECK_INTERVAL_NS (50 * NS_PER_MS)
#define SETUP_SILENCE_NS (30 * NS_PER_S)
#define GIVE_UP_MARGIN_MS 60000
#define TASKS_PER_CHECK_INTERVAL 4U
#define MAX_CHECK_INTERVAL_FACTOR 5U
#define LINKS_PER_KEEPALIVE_S 16U
#define MAX_KEEPALIVE_S 15U
#define DEFAULT_MAX_PEERS 4096U
#define LARGEST_FRAME_PAYLOAD (URDS_MAX_FRAME_SIZE - URDS_FRAME_HEADER)
#define LINKS_AT_LARGEST_FRAME 4U
#define LONGEST_SPIN_NS (50 * NS_PER_US) /* of the library, with --wait auto */

static struct urds_endpoint *_Atomic endpoint_to_wake;
static atomic_bool woken, orphaned;

static void wake(int number)
{
    int saved_errno = errno;
    struct urds_endpoint *endpoint = endpoint_to_wake;
    if (number == TASK_ORPHAN_SIGNAL) {
        orphaned = true;
        /* A task ignores SIGTERM, so nothing else would end one that is blocked on its output. */
        signal(SIGALRM, SIG_DFL);
        alarm(ORPHAN_TIMEOUT_S);
    }
    woken = true;
    if (endpoint)
        urds_interrupt(endpoint);
    errno = saved_errno;
}

/* The process was forked with both signals blocked. */
static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = wake, .sa_flags = SA_RESTART};
    sigset_t none;
    sigaction(TASK_WAKE_SIGNAL, &action, NULL);
    sigaction(TASK_ORPHAN_SIGNAL, &action, NULL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int64_t task_silence_limit_ns(const struct plan *plan, enum task_phase phase)
{
    /* Tasks that open their endpoints together on one slow CPU all finish late. */
    int64_t setup_ns = SETUP_SILENCE_NS + (int64_t)plan->tasks * NS_PER_S;
    return MAX(limits_outage_ns(&plan->limits), phase < PHASE_RUN ? setup_ns : NS_PER_S);
}

/* The number of wake-ups and keepalives on a host grows with its tasks and links, and on a slow
 * host they would crowd out the run itself. So both are spaced out in a large run. --max-outage
 * finds a silent peer whatever the spacing. */
static int64_t check_interval_ns(const struct plan *plan)
{
    uint64_t factor =
        MIN(MAX(plan->tasks / TASKS_PER_CHECK_INTERVAL, 1), MAX_CHECK_INTERVAL_FACTOR);
    return CHECK_INTERVAL_NS * (int64_t)factor;
}

static uint32_t keepalive_ms(const struct task *task)
{
    uint64_t seconds = task->plan.tasks * task->remotes.count / LINKS_PER_KEEPALIVE_S;
    return 1000 * (uint32_t)MIN(MAX(seconds, 1), MAX_KEEPALIVE_S);
}

/* A message is fastest in a single frame. But the receive queue has a fixed size, so the frame size
 * is halved each time the number of links doubles. That leaves each link about ten buffers. */
static uint32_t frame_size(const struct task *task, uint32_t largest_message)
{
    uint32_t payload = LARGEST_FRAME_PAYLOAD;
    for (size_t links = LINKS_AT_LARGEST_FRAME; links < task->remotes.count; links *= 2)
        payload /= 2;
    return MAX(MIN(payload, largest_message) + URDS_FRAME_HEADER, URDS_MIN_FRAME_SIZE);
}

static bool open_endpoint(struct task *task)
{
    struct urds_attr attr = task->args.setup->endpoint;
    attr.local = task->local;
    attr.tos = (uint32_t)task->plan.tos;
    attr.keepalive_ms = keepalive_ms(task);
    if (task->remotes.count > DEFAULT_MAX_PEERS)
        attr.max_peers = (uint32_t)task->remotes.count;
    attr.flags |= task->plan.pack ? URDS_OPEN_PACK : URDS_OPEN_NO_PACK;
    attr.max_message = (uint32_t)MAX(task->plan.request_size, task->plan.ack_size);
    attr.frame_size = frame_size(task, attr.max_message);
    /* The library must not give up first: --max-outage decides when a peer has been away for too
     * long. */
    attr.give_up_ms = (uint32_t)MIN(
        limits_outage_ns(&task->plan.limits) / NS_PER_MS + GIVE_UP_MARGIN_MS, INT32_MAX);
    if (urds_open(&task->endpoint, &attr) < 0) {
        task_abort(task,
                   attr.transport == URDS_TRANSPORT_KERNEL
                       ? "open its endpoint on kernel RDS (a host without it needs --peer kernel)"
                       : "open its endpoint");
        return false;
    }
    endpoint_to_wake = task->endpoint;
    return true;
}

/* Call this before allocating anything, so that the task's memory is on the NUMA node of its
 * CPU. */
static bool pin(struct task *task)
{
    const struct task_setup *setup = task->args.setup;
    if (!setup->cpus->count && setup->near_device)
        cpus_keep_near(setup->near_device, (unsigned)task->plan.tasks);
    if (cpus_pin_task(setup->cpus, task->args.index))
        return true;
    task_fail(task, "a task cannot move to its CPU: %s; check --cpus", strerror(errno));
    return false;
}

static bool allocate(struct task *task)
{
    if (remote_table_init(&task->remotes, task->args.setup, &task->local) &&
        remote_queue_init(&task->ready, &task->remotes, 1) &&
        remote_queue_init(&task->blocked, &task->remotes, 2) &&
        remote_queue_init(&task->paced, &task->remotes, 4))
        return true;
    return task_fail_no_memory(task);
}

static void enter_phase(struct task *task, enum task_phase phase)
{
    if (task->phase == PHASE_BURN_IN)
        memset(&task->args.stats->rtt, 0, sizeof(task->args.stats->rtt));
    bool starting = !task_is_requesting(task);
    task->phase = phase;
    if (starting && task_is_requesting(task)) {
        task->requesting_ns = task->now_ns;
        task_start_pacing(task);
        peers_begin_requests(task);
    }
    if (task_is_requesting(task) || phase == PHASE_DRAIN)
        task_mark_all_ready(task);
    if (task->plan.stock && phase == PHASE_DRAIN)
        task_stop_stock_run(task);
}

/* If the tasks of a stopped parent kept sending, the peer would never notice that it had stopped.
 * A task that has drained sends nothing, so its parent may take its time. */
static void check_parent(struct task *task)
{
    char since[WHEN_TEXT];
    int64_t alive_ns = atomic_load_explicit(&task->args.commands->alive_ns, memory_order_relaxed);
    if (task->args.stats->state == TASK_DRAINED ||
        task->now_ns - alive_ns <= task_silence_limit_ns(&task->plan, task->phase))
        return;
    task_fail(task,
              "pid %d, the parent of the tasks, was stopped or blocked on its output from %s "
              "until past --max-outage",
              getppid(), when_text(alive_ns, since));
    task->broken = true;
}

static void run_checks(struct task *task)
{
    enum task_phase phase = atomic_load_explicit(&task->args.commands->phase, memory_order_relaxed);
    atomic_store_explicit(&task->args.stats->alive_ns, task->now_ns, memory_order_relaxed);
    if (task->args.setup->peer_count)
        peers_run_checks(task, phase);
    if (phase != task->phase)
        enter_phase(task, phase);
    if (phase == PHASE_GREET && !task->greeted &&
        task->args.index < task->args.commands->dial_limit)
        task_greet_next(task);
    if (task->plan.stock && task->args.stats->state < TASK_LINKED &&
        task->remotes.all[0].sequences.next != first_sequence(&task->plan))
        task_publish_linked(task);
    task_read_events(task);
    task_serve_reset(task);
    task_check_stalls(task);
    check_parent(task);
    task->broken |= orphaned;
}

/* A task that spins looks busy to the kernel. A wait also does real work, such as copying the parts
 * of a message, so only the time that it may have spun is put down to spinning. */
static int wait_and_count_spinning(struct task *task, unsigned wanted, int64_t timeout_ns)
{
    const struct task_setup *setup = task->args.setup;
    _Atomic int64_t *spun_ns = &task->args.stats->spun_ns;
    if (!setup->peer_count || setup->probing || setup->endpoint.wait_mode == URDS_WAIT_SLEEP)
        return urds_wait(task->endpoint, wanted, timeout_ns);
    int64_t start_ns = clock_now_ns();
    int found = urds_wait(task->endpoint, wanted, timeout_ns);
    int64_t most_ns = setup->endpoint.wait_mode == URDS_WAIT_SPIN ? INT64_MAX : LONGEST_SPIN_NS;
    int64_t waited_ns = clock_now_ns() - start_ns;
    atomic_store_explicit(spun_ns, *spun_ns + MIN(waited_ns, most_ns), memory_order_relaxed);
    return found;
}

static void wait_for_work(struct task *task, int64_t until_ns)
{
    int found = wait_and_count_spinning(
        task, URDS_READABLE | URDS_WRITABLE | URDS_EVENT | (task->extended ? URDS_NOTICE : 0),
        MAX(until_ns - task->now_ns, 0));
    if (found < 0 && found != -EINTR)
        task_abort(task, "wait");
    if (found <= 0)
        return;
    if ((unsigned)found & URDS_EVENT) {
        task_read_events(task);
        task_serve_reset(task);
    }
    while (((unsigned)found & URDS_WRITABLE) && remote_queue_length(&task->blocked))
        remote_queue_push(&task->ready, remote_queue_pop(&task->blocked));
}

static void run(struct task *task)
{
    int64_t checks_due_ns = 0;
    bool drained = false, probing = task->args.setup->probing;
    while (task->phase != PHASE_CLOSE && !task->broken) {
        bool bursty = task->plan.bursty;
        bool busy =
            task_receive(task, bursty && burst_is_filling(task) ? 0 : task->batch) == task->batch;
        if (task->extended)
            extended_read_notices(task);
        if (task->now_ns >= checks_due_ns || atomic_load_explicit(&woken, memory_order_relaxed)) {
            woken = false;
            run_checks(task);
            checks_due_ns = task->now_ns + check_interval_ns(&task->plan);
        }
        int64_t wake_ns = bursty ? burst_advance(task) : INT64_MAX;
        if (probing)
            peers_probe(task);
        task_send(task);
        if (task->drained == task->remotes.count && !drained) {
            drained = true;
            task_read_events(task);
            peers_publish_final_figures(task);
            task_publish_state(task, TASK_DRAINED);
        }
        busy = busy || remote_queue_length(&task->ready) || task->phase == PHASE_CLOSE;
        if (!busy)
            wait_for_work(task, MIN(MIN(checks_due_ns, wake_ns), task_next_paced_ns(task)));
        else if (remote_queue_length(&task->blocked))
            wait_for_work(task, 0);
    }
}

static void cancel_all(struct task *task)
{
    char host[URDS_ADDR_TEXT];
    for (size_t i = 0; i < task->remotes.count; i++) {
        const struct urds_addr *addr = &task->remotes.all[i].spec.addr;
        int64_t start_ns = clock_now_ns();
        urds_cancel(task->endpoint, addr);
        if (!task->args.setup->quiet)
            printf("RDS_CANCEL_SENT_TO(%s:%d)[%d] took %" PRId64 " msec\n",
                   urds_addr_host(addr, host), addr->port, getpid(),
                   (clock_now_ns() - start_ns) / NS_PER_MS);
    }
}

int task_main(const struct task_args *args)
{
    const struct task_setup *setup = args->setup;
    static struct task task;
    task.args = *args;
    task.plan = *setup->plan;
    task.local =
        address_with_port(&setup->endpoint.local, setup->endpoint.local.port + args->index);
    uint64_t fitting = 2 * BATCH_BYTES / (task.plan.request_size + task.plan.ack_size);
    task.batch = (unsigned)MAX(MIN(fitting, BATCH_MESSAGES), 2);
    task.plan.bursty &= setup->remotes[0].requested;
    task.request_limit = task.plan.bursty ? 0 : UINT64_MAX;
    task.hellos_awaited = setup->remote_count;
    catch_signals();
    if (!pin(&task) || !allocate(&task) || !open_endpoint(&task))
        return 1;
    task.broken = !extended_prepare(&task);
    if (!task.broken)
        task_publish_state(&task, TASK_BOUND);

    run(&task);
    if (setup->cancel_sent_to && (orphaned || args->commands->interrupted))
        cancel_all(&task);
    endpoint_to_wake = NULL;
    urds_close(task.endpoint);
    return task.broken;
}
