/* The passive side: it serves one run, or with --serve one after another. */
#include "common/cli/signals.h"
#include "stress/control/stock_json.h"
#include "stress/pair/roles.h"
#include "stress/pair/session.h"
#include "stress/plan/address.h"

#define STEP_MS 100
#define NEXT_RUN_TIMEOUT_NS (30 * NS_PER_S)
#define REFUSAL_REPORT_INTERVAL_NS NS_PER_S

/* Returns NULL at a signal or the deadline. */
static struct handshake *await_caller(struct control_listener *listener, int64_t deadline_ns,
                                      struct verdict *why)
{
    while (!signals_stop_requested() && clock_now_ns() < deadline_ns) {
        struct pollfd fds[HANDSHAKE_FDS];
        struct handshake *handshake = handshake_next(listener, why);
        if (handshake && !handshake->resuming)
            return handshake;
        if (handshake) {
            verdict_fail(why, "the run is over");
            handshake_refuse(handshake, why);
            why->count = 0;
        }
        control_listener_poll_fds(listener, fds);
        poll(fds, HANDSHAKE_FDS, STEP_MS);
    }
    return NULL;
}

static void check_caller(const struct pair_settings *options, struct handshake *handshake,
                         struct verdict *why)
{
    char claimed[URDS_ADDR_TEXT], actual[URDS_ADDR_TEXT];
    const struct channel *channel = &handshake->caller.channel;
    struct stock_block *block = &handshake->block;
    block->passive = address_with_port(&channel->local, 0);
    block->active.scope_id = channel->peer.scope_id;
    /* Without this check, any caller could make this host send its load to a third host. */
    if (!address_same_host(&block->active, &channel->peer))
        verdict_fail(why, "it sends only to the host that connected, which is %s and not %s",
                     urds_addr_host(&channel->peer, actual),
                     urds_addr_host(&block->active, claimed));
    else if (block->plan.port != options->plan.port)
        verdict_fail(why, "the two sides must have the same port (-p)");
    else if (options->plan.paths && !block->plan.paths)
        verdict_fail(why, "the passive side has --paths, so the active side needs it too");
    else if (address_same_host(&block->active, &block->passive) &&
             block->plan.active_port == block->plan.port)
        verdict_fail(why, "two sides on one address cannot have the same task ports");
}

static void report_caller(const struct pair_settings *options, const struct channel *channel,
                          struct run_report *report)
{
    char host[URDS_ADDR_TEXT];
    report_line(report, "accepted connection from %s:%u", urds_addr_host(&channel->peer, host),
                channel->peer.port);
    if (urds_addr_is_ipv4(&options->receive_addr) || address_is_any(&options->receive_addr))
        report_line(report, " on %s:%u", urds_addr_host(&channel->local, host),
                    channel->local.port);
    report_line(report, "\n");
}

static int run_with(const struct pair_settings *options, struct control_listener *listener,
                    struct handshake *handshake, struct run_report *report)
{
    struct control control = {.channel.fd = -1, .block = handshake->block, .listener = listener};
    limits_merge(&control.block.plan.limits, &options->plan.limits);
    control_adopt(&control, handshake);
    if (!control.block.plan.stock)
        channel_send(&control.channel, welcome_message(&options->plan.limits));
    else if (control.block.json)
        channel_send(&control.channel, stock_json_write(&control.block, false));
    report_caller(options, &control.channel, report);
    return session_run(options, &control, report);
}

static struct urds_addr listening_address(const struct pair_settings *options)
{
    struct urds_addr addr = options->receive_addr;
    if (!options->receive_name)
        urds_addr_resolve(&addr, "0.0.0.0", 0);
    return address_with_port(&addr, options->plan.port);
}

/* Returns NULL at a signal or the deadline. Without --serve it also returns NULL, with the reason,
 * after refusing a caller. */
static struct handshake *await_run(const struct pair_settings *options,
                                   struct control_listener *listener, int64_t deadline_ns,
                                   struct run_report *report, struct verdict *why)
{
    char host[URDS_ADDR_TEXT];
    struct urds_addr addr = listening_address(options);
    report_line(report, "waiting for incoming connection on %s:%d\n", urds_addr_host(&addr, host),
                addr.port);
    for (int64_t report_ns = 0;; why->count = 0) {
        struct handshake *handshake = await_caller(listener, deadline_ns, why);
        if (handshake && verdict_passed(why))
            check_caller(options, handshake, why);
        if (!handshake || verdict_passed(why))
            return handshake;
        handshake_refuse(handshake, why);
        if (!options->serve) {
            report_caller(options, &handshake->caller.channel, report);
            return NULL;
        }
        if (clock_now_ns() >= report_ns) {
            report_refusal(report, &handshake->caller.channel.peer, why);
            report_ns = clock_now_ns() + REFUSAL_REPORT_INTERVAL_NS;
        }
    }
}

int passive_serve(const struct pair_settings *options, struct control_listener *listener,
                  struct run_report *report)
{
    for (bool sweeping = false;;) {
        struct verdict why = {0};
        int64_t deadline_ns = sweeping ? clock_now_ns() + NEXT_RUN_TIMEOUT_NS : INT64_MAX;
        struct handshake *handshake = await_run(options, listener, deadline_ns, report, &why);
        if (!handshake && options->serve)
            return EXIT_PASS;
        if (!handshake && sweeping)
            verdict_fail(&why, "the sweep ended early: see what the active side printed");
        if (!handshake && verdict_passed(&why))
            verdict_fail(&why, "nothing moved: a signal came before any active side did");
        if (!handshake)
            return report_no_run(report, &why);
        sweeping = !options->serve && handshake->block.plan.runs_to_follow;
        int status = run_with(options, listener, handshake, report);
        if (sweeping && status == EXIT_PASS)
            continue;
        if (!options->serve || signals_stop_requested() || report_failed(report))
            return status;
    }
}

int passive_run(const struct pair_settings *options, struct run_report *report)
{
    struct verdict why = {0};
    struct urds_addr addr = listening_address(options);
    struct control_listener listener;
    if (!addr.port)
        verdict_fail(&why, "the port (-p) must be at least 1");
    if (!addr.port || !handshake_listen(&listener, &addr, &why))
        return report_no_run(report, &why);
    int status = passive_serve(options, &listener, report);
    control_listener_close(&listener);
    return status;
}
