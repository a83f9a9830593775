#include "stress/plan/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>
#include <urds.h>

#include "common/base/clock.h"

#define DEFAULT_OUTAGE_NS (10 * NS_PER_S)
#define SEND_BUFFER_BYTES (UINT64_C(4) << 20) /* the library's default, per destination */
#define LINK_BYTES 16384U
#define KERNEL_MAX_BYTES (UINT64_C(1) << 20) /* of a message or a transfer */
#define SLOT_BYTES (sizeof(int64_t) + sizeof(uint16_t))

static void check_range(struct verdict *why, const char *what, uint64_t value, uint64_t least,
                        uint64_t most, const char *unit)
{
    if (value < least || value > most)
        verdict_fail(why, "%s must be at %s %" PRIu64 "%s", what, value < least ? "least" : "most",
                     value < least ? least : most, unit);
}

uint64_t plan_transfer_room(const struct plan *plan)
{
    uint64_t page = (uint64_t)getpagesize();
    return plan->rdma_size ? roundup(plan->rdma_alignment + plan_transfer_bytes(plan), page) : 0;
}

const char *plan_paired_advice(const struct plan *plan, char text[PLAN_ADVICE_TEXT])
{
    uint64_t peers = MAX(plan->peers, 1);
    text[0] = '\0';
    if (plan_fan_out(plan) > 1 && !plan->stock)
        snprintf(text, PLAN_ADVICE_TEXT,
                 "; with --paired a host needs %" PRIu64 " links in place of %" PRIu64,
                 plan->tasks * peers, plan_links(plan) * peers);
    return text;
}

static void check_remote_memory(const struct plan *plan, struct verdict *why)
{
    check_range(why, "the number of RDMA buffers (-I)", plan->rdma_buffers, 1, URDS_MAX_BUFFERS,
                "");
    check_range(why, "an RDMA transfer (-D times -I)", plan_transfer_bytes(plan), 0,
                URDS_MAX_TRANSFER, " bytes");
    check_range(why, "the RDMA mode (-M)", plan->rdma_mode, 0, RDMA_WRITE_ONLY, "");
    check_range(why, "--rdma-alignment", plan->rdma_alignment, 0, (uint64_t)getpagesize(),
                " bytes");
    if (plan->rdma_cache && (!plan->rdma_get_mr || plan->rdma_once))
        verdict_fail(why, "--rdma-cache-mrs 1 needs --rdma-use-get-mr 1 and --rdma-use-once 0");
    if (plan->async && !plan->rdma_fence && plan->rdma_mode != RDMA_WRITE_ONLY)
        verdict_fail(
            why,
            "--async cannot be combined with --rdma-use-fence 0, unless -M 2 leaves out the READs");
}

static void check_kernel_limits(const struct plan *plan, struct verdict *why)
{
    check_range(why, "with kernel RDS, a message (-q, -a)", MAX(plan->request_size, plan->ack_size),
                0, KERNEL_MAX_BYTES, " bytes");
    check_range(why, "with kernel RDS, an RDMA transfer (-D times -I)", plan_transfer_bytes(plan),
                0, KERNEL_MAX_BYTES, " bytes");
}

static void check_memory(const struct plan *plan, struct verdict *why)
{
    char advice[PLAN_ADVICE_TEXT];
    uint64_t exchange = plan->request_size + plan->ack_size;
    uint64_t in_flight = MIN(plan->depth * exchange, SEND_BUFFER_BYTES + exchange);
    uint64_t slot = SLOT_BYTES + (plan->one_way ? 1 : 2) * plan_transfer_room(plan);
    uint64_t pair = in_flight + plan->depth * slot + LINK_BYTES;
    uint64_t needed = plan_links(plan) * (pair >> 10); /* in KiB, or it could overflow */
    needed = MIN(needed, UINT64_MAX >> 16) * MAX(plan->peers, 1);
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = MIN(PLAN_MAX_MEMORY, installed / 2);
    if (needed > limit >> 10)
        verdict_fail(why,
                     "the run needs %" PRIu64 " MiB of memory a side, and the limit is %" PRIu64
                     " MiB: lower -t, -d, %s%s",
                     needed >> 10, limit >> 20, plan->rdma_size ? "-D or -I" : "-q or -a",
                     plan_paired_advice(plan, advice));
}

bool plan_check(const struct plan *plan, bool ipv6, struct verdict *why)
{
    uint32_t reasons = why->count;
    size_t header = message_header_size(ipv6);
    check_range(why, "req size", plan->request_size, header, URDS_MAX_MESSAGE, " bytes");
    check_range(why, "ack size", plan->ack_size, header, URDS_MAX_MESSAGE, " bytes");
    check_range(why, "the number of tasks (-t)", plan->tasks, 1, PLAN_MAX_TASKS, "");
    check_range(why, "the depth (-d)", plan->depth, 1, PLAN_MAX_DEPTH, "");
    if (plan->rdma_size)
        check_remote_memory(plan, why);
    if (plan->transport == URDS_TRANSPORT_KERNEL)
        check_kernel_limits(plan, why);
    if (why->count != reasons)
        return false;

    uint64_t spread = plan->tasks + (plan->active_port != plan->port ? plan->tasks : 0);
    check_range(why, "with this many tasks, the port (-p)", plan->port, 1, UINT16_MAX - spread, "");
    if (plan->active_port != plan->port && plan->active_port != plan->port + plan->tasks)
        verdict_fail(why, "the active side's ports must equal or follow the passive side's");
    check_memory(plan, why);
    return why->count == reasons;
}

static uint64_t least_given(uint64_t a, uint64_t b)
{
    return a && b ? MIN(a, b) : a | b;
}

void limits_merge(struct limits *into, const struct limits *from)
{
    into->min_rate = MAX(into->min_rate, from->min_rate);
    into->max_p99_ns = least_given(into->max_p99_ns, from->max_p99_ns);
    into->max_outage_ns = least_given(into->max_outage_ns, from->max_outage_ns);
    into->max_reconnects = MIN(into->max_reconnects, from->max_reconnects);
    if (bandwidth_limit_is_given(&from->min_bandwidth))
        into->min_bandwidth = from->min_bandwidth;
}

int64_t limits_outage_ns(const struct limits *limits)
{
    return limits->max_outage_ns ? (int64_t)limits->max_outage_ns : DEFAULT_OUTAGE_NS;
}
