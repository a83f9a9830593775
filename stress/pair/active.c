/* The active side: it connects and dictates the run. */
#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/cli/signals.h"
#include "stress/control/stock_json.h"
#include "stress/control/transport_choice.h"
#include "stress/pair/roles.h"
#include "stress/pair/session.h"
#include "stress/plan/address.h"

#define HANDSHAKE_TIMEOUT_S 10
/* The passive side may still be closing the tasks of the step before. */
#define SWEEP_ANSWER_TIMEOUT_S 40
#define STEP_MS 100

bool active_plan(struct stock_block *block, const struct pair_settings *options,
                 struct verdict *why)
{
    struct plan *plan = &block->plan;
    bool ipv6 = !urds_addr_is_ipv4(&options->send_addr);
    *block = (struct stock_block){.plan = options->plan,
                                  .passive = options->send_addr,
                                  .active = options->receive_addr,
                                  .mark = BLOCK_MARK_OURS,
                                  .json = options->plan.bursty || options->plan.no_inq};
    if (!plan->ack_size)
        plan->ack_size = message_header_size(ipv6);
    plan->active_port = plan->port;
    plan->planned_ns = options->duration_ns;
    if (getrandom(&plan->run_id, sizeof(plan->run_id), GRND_NONBLOCK) < 0)
        plan->run_id = (uint64_t)clock_wall_ns();
    plan->run_id &= INT64_MAX;

    if (address_is_any(&block->passive))
        verdict_fail(why, "-s needs the address of one host, not %s", options->send_name);
    else if (options->local && !urds_addr_is_local(&block->passive))
        verdict_fail(why, "--local needs an address of this host, and %s is not",
                     options->send_name);
    if (!address_is_any(&block->active) && ipv6 == urds_addr_is_ipv4(&block->active))
        verdict_fail(why, "-r and -s must be of the same address family");
    else if (!address_is_any(&block->active) && !urds_addr_is_local(&block->active))
        verdict_fail(why, "-r needs an address of this host, and %s is not", options->receive_name);
    return verdict_passed(why) && plan_check(plan, ipv6, why);
}

static bool keep_waiting(struct channel *channel, int64_t deadline_ns)
{
    if (signals_stop_requested())
        channel_close(channel, EINTR);
    else if (clock_now_ns() > deadline_ns)
        channel_close(channel, ETIMEDOUT);
    return channel->fd >= 0;
}

static bool dial_once(struct control *control, const struct urds_addr *to)
{
    int64_t deadline_ns = clock_now_ns() + HANDSHAKE_TIMEOUT_S * NS_PER_S;
    channel_dial(&control->channel, &control->block.active, to);
    while (keep_waiting(&control->channel, deadline_ns))
        if (channel_connected(&control->channel, STEP_MS))
            return true;
    return false;
}

/* A passive side listens on one address family, which is IPv4 unless its -r says otherwise. So if
 * the peer's name has both and the first fails, the run takes the other. */
static bool dial_other_family(const struct pair_settings *options, struct control *control)
{
    const struct address_pair *other = &options->other_family;
    struct stock_block first = control->block, *block = &control->block;
    int first_error = control->channel.error;
    if (address_is_any(&other->destination) || first_error == EINTR)
        return false;
    block->active = other->source;
    block->passive = other->destination;
    if (!options->plan.ack_size)
        block->plan.ack_size = message_header_size(!urds_addr_is_ipv4(&block->passive));
    struct urds_addr to = address_with_port(&block->passive, block->plan.port);
    if (dial_once(control, &to))
        return true;
    *block = first;
    control->channel.error = first_error;
    return false;
}

static bool is_worth_retrying(int error)
{
    return error == ECONNREFUSED || error == EHOSTUNREACH || error == ENETUNREACH ||
           error == ETIMEDOUT;
}

static bool dial(const struct pair_settings *options, struct control *control,
                 struct run_report *report, struct verdict *why)
{
    char host[URDS_ADDR_TEXT];
    struct urds_addr to = address_with_port(&control->block.passive, control->block.plan.port);
    const struct channel *channel = &control->channel;
    report_line(report, "connecting to %s:%u", urds_addr_host(&to, host), to.port);
    for (uint64_t tries = 0; !dial_once(control, &to); tries++) {
        if (tries == 0)
            report_line(report, ": %s", channel_error_text(channel->error));
        if (dial_other_family(options, control)) {
            report_line(report, "\nconnecting to %s:%u",
                        urds_addr_host(&control->block.passive, host), to.port);
            break;
        }
        if (tries == control->block.plan.connect_retries || !is_worth_retrying(channel->error)) {
            report_line(report, "\n");
            verdict_fail(why, "connect(%s) failed: %s; is rds-stress waiting there, on port %u?",
                         host, channel_error_text(channel->error), to.port);
            return false;
        }
        report_line(report, tries ? "." : " - retrying.");
        sleep(1);
    }
    report_line(report, "\n");
    return true;
}

/* Returns false once nothing more can come. */
static bool await_input(struct channel *channel, int64_t deadline_ns)
{
    if (!keep_waiting(channel, deadline_ns))
        return false;
    struct pollfd wanted = channel_poll_fd(channel);
    poll(&wanted, 1, STEP_MS);
    channel_flush(channel);
    channel_fill(channel);
    return true;
}

static bool fail_handshake(const struct channel *channel, struct verdict *why, const char *advice)
{
    char peer[URDS_ADDR_TEXT];
    verdict_fail(why, "%s did not complete the handshake (%s): %s",
                 urds_addr_text(&channel->peer, peer), channel_error_text(channel->error), advice);
    return false;
}

/* Returns the byte, or -1. */
static int read_answer(struct channel *channel, int64_t deadline_ns, struct verdict *why)
{
    while (!channel->length) {
        if (!await_input(channel, deadline_ns)) {
            fail_handshake(channel, why,
                           "it may be stopped, or another program, or a stock rds-stress on a host "
                           "with no kernel RDS");
            return -1;
        }
    }
    int answer = channel->input[0];
    channel_skip(channel, 1);
    return answer;
}

/* Sends a message, and returns the reply or NULL. */
static struct json_object *ask(struct channel *channel, struct json_object *message,
                               struct verdict *why)
{
    int64_t deadline_ns = clock_now_ns() + HANDSHAKE_TIMEOUT_S * NS_PER_S;
    struct json_object *reply;
    channel_send(channel, message);
    while (!(reply = channel_take(channel))) {
        if (!await_input(channel, deadline_ns)) {
            fail_handshake(channel, why, "see what it printed");
            break;
        }
    }
    return reply;
}

static bool greet_ours(struct control *control, struct verdict *why)
{
    struct plan *plan = &control->block.plan;
    struct limits limits = {0};
    char peer[URDS_ADDR_TEXT];
    struct json_object *welcome = ask(&control->channel, hello_message(plan, false), why);
    if (welcome && plan->paired && is_old_refusal(welcome))
        verdict_fail(why,
                     "%s runs an older rds-stress, which has no --paired: upgrade it, or leave "
                     "that option out",
                     urds_addr_host(&control->block.passive, peer));
    bool welcomed = verdict_passed(why) && welcome && welcome_read(welcome, &limits, why);
    json_object_put(welcome);
    if (welcomed)
        limits_merge(&plan->limits, &limits);
    return welcomed;
}

static bool greet_stock(struct control *control, int answer, struct verdict *why)
{
    char peer[URDS_ADDR_TEXT];
    struct channel *channel = &control->channel;
    channel->stock = true;
    if (answer != BLOCK_GO && answer != BLOCK_GO_JSON)
        verdict_fail(why, "the program at %s is not rds-stress: check -s and -p",
                     urds_addr_text(&channel->peer, peer));
    else if (control->block.json && answer != BLOCK_GO_JSON)
        verdict_fail(why, "Remote server does not support json option exchange. Leave out "
                          "--disable-inq and the bursty modes, which need stock 2.3.9 or later");
    else if (control->block.json)
        json_object_put(ask(channel, stock_json_write(&control->block, true), why));
    return verdict_passed(why);
}

static bool handshake(const struct pair_settings *options, struct control *control,
                      struct verdict *why)
{
    struct stock_block *block = &control->block;
    block->active = address_with_port(&control->channel.local, 0);
    if (address_same_host(&block->active, &block->passive)) {
        /* The gateway would carry the messages itself, and the run would pass with no kernel. */
        if (options->endpoint.flags & URDS_OPEN_KERNEL_PEERS) {
            verdict_fail(why,
                         "--peer kernel is for another host, but -s names this side's address");
            return false;
        }
        block->plan.active_port = block->plan.port + block->plan.tasks;
    }
    transport_choose(block, &options->endpoint);
    if (!plan_check(&block->plan, !urds_addr_is_ipv4(&block->passive), why))
        return false;
    control_send_opening(control, false);
    int64_t timeout_s = options->sweep.count ? SWEEP_ANSWER_TIMEOUT_S : HANDSHAKE_TIMEOUT_S;
    int answer = read_answer(&control->channel, clock_now_ns() + timeout_s * NS_PER_S, why);
    if (answer == BLOCK_ANSWER_OURS)
        return greet_ours(control, why);
    return answer >= 0 && greet_stock(control, answer, why) &&
           transport_suit_stock(block, &options->endpoint, why);
}

int active_run(const struct pair_settings *options, const struct stock_block *block,
               struct run_report *report)
{
    struct control control = {.channel.fd = -1, .block = *block};
    struct verdict why = {0};
    if (block->plan.show_params)
        report_params(report, &block->plan);
    if (dial(options, &control, report, &why) && handshake(options, &control, &why))
        return session_run(options, &control, report);
    channel_close(&control.channel, 0);
    return report_no_run(report, &why);
}
