#include "stress/cluster/loss_probes.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "common/datagram/datagram.h"
#include "stress/cluster/subnets.h"
#include "stress/pool/child.h"

/* A node sends this many to all its peers together. TCP counts its resends, so it needs fewer. */
#define UD_PROBES_PER_S 500
#define UDP_PROBES_PER_S 50
/* After so many probes in a row without a reply, it is an outage or a stalled process and not loss.
 * Only questions are then sent, so the probes of a stalled responder cannot overflow its queue. */
#define MAX_UNANSWERED 8U
#define CPU_SHARE 20 /* on a slow host they are sparser, to take one part in this many of a CPU */
#define ASK_NS (100 * NS_PER_MS)
#define TURN_NS (100 * NS_PER_MS)
#define END_TIMEOUT_NS (2 * NS_PER_S)
#define COUNT_BITS 32

/* No member publishes any other data, so every access is relaxed. The two counts of a peer share a
 * word, so that they are read together. They may wrap, since only their differences are used. */
struct loss_shared {
    atomic_bool is_sending, must_end;
    _Atomic uint64_t figures[CLUSTER_MAX_NODES];
    uint64_t taken[CLUSTER_MAX_NODES]; /* the rank's own */
};

struct probed_peer {
    struct datagram_peer *peer;
    size_t index;
    uint64_t sent, newest_answered;
    int64_t asked_ns;
    struct datagram_loss loss; /* at the last answer */
    uint32_t probes, lost;
};

struct loss_job {
    struct loss_shared *shared;
    const struct urds_addr *addresses; /* by rank */
    const struct round_peer *peers;
    size_t count;
    struct datagram_route route;
    int64_t interval_ns; /* between two probes to one peer */
};

static bool is_silent(const struct probed_peer *probed)
{
    return probed->sent - probed->newest_answered >= MAX_UNANSWERED;
}

static void take_answer(struct loss_shared *shared, const struct datagram_event *event)
{
    struct probed_peer *probed = event->context;
    const struct datagram_loss *loss = &datagram_status(event->peer)->loss;
    bool is_reply = event->kind == DATAGRAM_REPLY && event->sequence <= probed->sent;
    if (!is_reply && event->kind != DATAGRAM_COUNTED)
        return;
    if (!is_silent(probed) && is_reply) {
        /* A probe that was only overtaken is taken back, so the difference can be negative. */
        uint32_t outbound = (uint32_t)(loss->outbound - probed->loss.outbound);
        probed->lost += outbound;
        probed->probes += 1 + outbound + (uint32_t)(loss->inbound - probed->loss.inbound);
    }
    probed->loss = *loss;
    probed->newest_answered =
        is_reply ? MAX(probed->newest_answered, event->sequence) : probed->sent;
    atomic_store_explicit(&shared->figures[probed->index],
                          (uint64_t)probed->probes << COUNT_BITS | probed->lost,
                          memory_order_relaxed);
}

static void probe(struct probed_peer *probed, int64_t now_ns)
{
    if (!is_silent(probed)) {
        datagram_send(probed->peer, ++probed->sent, DATAGRAM_MIN_BYTES);
    } else if (now_ns - probed->asked_ns >= ASK_NS) {
        probed->asked_ns = now_ns;
        datagram_ask(probed->peer);
    }
}

static size_t add_peers(const struct loss_job *job, struct datagram_endpoint *endpoint,
                        struct probed_peer *probed)
{
    size_t count = 0;
    for (size_t i = 0; i < job->count; i++) {
        struct datagram_route route = job->route;
        route.destination.ip = job->addresses[job->peers[i].rank].ip;
        probed[count].index = i;
        count += job->peers[i].requested &&
                 datagram_add(endpoint, &route, &probed[count], &probed[count].peer) == 0;
    }
    return count;
}

static int64_t next_gap_ns(int64_t usual_ns, int64_t *cpu_ns)
{
    int64_t before_ns = *cpu_ns;
    *cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    return MAX(usual_ns, MIN(CPU_SHARE * (*cpu_ns - before_ns), TURN_NS));
}

static void ignore(int number)
{
    (void)number;
}

/* SIGUSR1 only ends a sleep. One that comes just before a sleep costs a turn. */
static void accept_wakes(void)
{
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, SIGUSR1);
    signal(SIGUSR1, ignore);
    sigprocmask(SIG_UNBLOCK, &wake, NULL);
}

static int run_probes(const void *argument)
{
    static struct probed_peer probed[CLUSTER_MAX_NODES];
    const struct loss_job *job = argument;
    struct datagram_endpoint *endpoint;
    char detail[DATAGRAM_DETAIL_TEXT];
    bool is_ud = job->route.transport == URDS_TRANSPORT_VERBS;
    const struct datagram_settings settings = {is_ud, !is_ud, job->route.source};
    if (datagram_open(&endpoint, &settings, detail) < 0)
        return 1;
    size_t count = add_peers(job, endpoint, probed), turn = 0;
    int64_t due_ns = 0, cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    accept_wakes();
    while (!atomic_load_explicit(&job->shared->must_end, memory_order_relaxed)) {
        for (struct datagram_event event; datagram_next(endpoint, &event);)
            take_answer(job->shared, &event);
        int64_t now_ns = clock_now_ns();
        bool is_sending =
            count && atomic_load_explicit(&job->shared->is_sending, memory_order_relaxed);
        if (is_sending && now_ns >= due_ns) {
            probe(&probed[turn++ % count], now_ns);
            due_ns = now_ns + next_gap_ns(job->interval_ns / (int64_t)count, &cpu_ns);
        }
        datagram_sleep(endpoint, is_sending ? MIN(due_ns, now_ns + TURN_NS) : now_ns + TURN_NS);
    }
    datagram_close(endpoint);
    return 0;
}

/* Returns auto where the load's path carries no datagram of ours. */
static enum urds_transport transport_on(const struct cluster_state *cluster, size_t subnet)
{
    if (subnets_port(cluster, subnet, cluster->rank))
        return URDS_TRANSPORT_VERBS;
    return cluster->subnets[subnet].transport == URDS_TRANSPORT_TCP ? URDS_TRANSPORT_TCP
                                                                    : URDS_TRANSPORT_AUTO;
}

/* The probes use the number of the control port, which is free for UD and UDP. The pattern's number
 * of peers sets the pace, so that a node that all others send to gets no more than any other. */
void loss_probes_start(struct loss_probes *probes, const struct cluster_state *cluster,
                       size_t subnet, const struct plan *plan, const struct round_peer *peers,
                       size_t count)
{
    struct loss_job job = {
        .addresses = cluster->subnets[subnet].addresses,
        .peers = peers,
        .count = count,
        .route = {.transport = transport_on(cluster, subnet), .tos = (uint8_t)plan->tos}};
    if (job.route.transport == URDS_TRANSPORT_AUTO)
        return;
    uint64_t rate = job.route.transport == URDS_TRANSPORT_TCP ? UDP_PROBES_PER_S : UD_PROBES_PER_S;
    job.interval_ns = NS_PER_S * (int64_t)MAX(plan->peers, count) /
                      (int64_t)(plan->rate ? MIN(plan->rate, rate) : rate);
    job.route.source = address_with_port(&job.addresses[cluster->rank], plan->port);
    if (IN6_IS_ADDR_LINKLOCAL(&job.route.source.ip))
        job.route.source.scope_id = cluster->nodes[cluster->rank].address.scope_id;
    job.route.destination = job.route.source;
    job.shared =
        mmap(NULL, sizeof(*job.shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (job.shared == MAP_FAILED)
        return;
    probes->shared = job.shared;
    probes->pid = child_start(run_probes, &job, SIGKILL);
}

void loss_probes_set_sending(struct loss_probes *probes, bool sending)
{
    if (probes->pid <= 0)
        return;
    atomic_store_explicit(&probes->shared->is_sending, sending, memory_order_relaxed);
    kill(probes->pid, SIGUSR1);
}

struct loss_figures loss_probes_take(struct loss_probes *probes, size_t peer)
{
    if (!probes->shared)
        return (struct loss_figures){0};
    uint64_t now = atomic_load_explicit(&probes->shared->figures[peer], memory_order_relaxed);
    uint64_t before = probes->shared->taken[peer];
    int32_t count = (int32_t)((now >> COUNT_BITS) - (before >> COUNT_BITS));
    int32_t lost = (int32_t)(now - before);
    probes->shared->taken[peer] = now;
    count = MAX(count, 0);
    return (struct loss_figures){(uint64_t)count, (uint64_t)MIN(MAX(lost, 0), count)};
}

void loss_probes_end(struct loss_probes *probes)
{
    if (probes->pid <= 0)
        return;
    atomic_store_explicit(&probes->shared->must_end, true, memory_order_relaxed);
    kill(probes->pid, SIGUSR1);
}

void loss_probes_stop(struct loss_probes *probes)
{
    loss_probes_end(probes);
    if (probes->pid > 0)
        child_finish(probes->pid, clock_now_ns() + END_TIMEOUT_NS);
    if (probes->shared)
        munmap(probes->shared, sizeof(*probes->shared));
    *probes = (struct loss_probes){0};
}
