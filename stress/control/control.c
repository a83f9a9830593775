#include "stress/control/control.h"

#include <errno.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "stress/plan/address.h"

#define HEARTBEAT_NS (250 * NS_PER_MS)
/* TCP alone would back off for longer than the outage that made it start. */
#define REDIAL_SILENCE_NS (3 * NS_PER_S)
#define REDIAL_PAUSE_NS (200 * NS_PER_MS)

void control_send_opening(struct control *control, bool resuming)
{
    uint8_t bytes[BLOCK_MAX_SIZE + 1];
    size_t size = block_encode(bytes, &control->block);
    bytes[size] = BLOCK_GO;
    channel_write(&control->channel, bytes, size + 1);
    if (resuming)
        channel_send(&control->channel, hello_message(&control->block.plan, true));
}

void control_adopt(struct control *control, struct caller *caller)
{
    channel_close(&control->channel, 0);
    control->channel = caller->channel;
    caller->channel.fd = -1;
    control->status_sent_ns = 0;
}

nfds_t control_poll_fds(const struct control *control, struct pollfd fds[CONTROL_FDS])
{
    fds[0] = (struct pollfd){.fd = control->channel.fd,
                             .events = control->state == CONTROL_DIALLING ? POLLOUT : POLLIN};
    if (!control->lobby)
        return 1;
    lobby_poll_fds(control->lobby, fds + 1);
    return CONTROL_FDS;
}

void control_receive(struct control *control, int64_t now_ns, struct verdict *why)
{
    struct channel *channel = &control->channel;
    if (control->state == CONTROL_DIALLING)
        return;
    channel_fill(channel);
    if (control->block.plan.stock) {
        control->stock_ready |= channel->length > 0;
        channel_skip(channel, channel->length);
        return;
    }
    if (control->state == CONTROL_AWAITING_ANSWER && channel->length) {
        channel_skip(channel, 1);
        control->state = CONTROL_OPEN;
    }
    for (struct json_object *message; (message = channel_take(channel));) {
        if (!control->lobby && message_is(message, "refusal"))
            control->peer_gone = true;
        else if (status_read(message, &control->peer, why))
            control->heard_ns = now_ns;
        json_object_put(message);
    }
}

static void redial(struct control *control, int64_t now_ns)
{
    struct channel *channel = &control->channel;
    if (now_ns - MAX(control->heard_ns, control->dialled_ns) > REDIAL_SILENCE_NS)
        channel_close(channel, ETIMEDOUT);
    if (channel->fd < 0 && now_ns - control->dialled_ns > REDIAL_PAUSE_NS) {
        struct urds_addr to = address_with_port(&control->block.passive, control->block.plan.port);
        channel_dial(channel, &control->block.active, &to);
        control->state = CONTROL_DIALLING;
        control->dialled_ns = now_ns;
    }
    if (control->state != CONTROL_DIALLING)
        return;
    if (channel_connected(channel, 0)) {
        control_send_opening(control, true);
        control->state = CONTROL_AWAITING_ANSWER;
        control->status_sent_ns = 0;
    }
    control->peer_gone = channel->fd < 0 && channel->error == ECONNREFUSED;
}

static void answer_caller(struct control *control)
{
    char host[URDS_ADDR_TEXT];
    struct verdict why;
    verdict_clear(&why);
    struct caller *caller = lobby_next(control->lobby, &why);
    if (!caller)
        return;
    if (verdict_passed(&why) && caller->resuming && !control->block.plan.stock &&
        caller->block.plan.run_id == control->block.plan.run_id) {
        control_adopt(control, caller);
        return;
    }
    verdict_fail(&why, "it is busy with a run from %s: try later, or another port",
                 urds_addr_host(&control->block.active, host));
    caller_refuse(caller, &why);
}

void control_reconnect(struct control *control, int64_t now_ns)
{
    if (control->lobby)
        answer_caller(control);
    else if (!control->block.plan.stock)
        redial(control, now_ns);
}

void control_send_status(struct control *control, const struct side_status *status, bool changed,
                         int64_t now_ns)
{
    if (control->block.plan.stock || control->state == CONTROL_DIALLING ||
        (!changed && now_ns - control->status_sent_ns < HEARTBEAT_NS))
        return;
    control->status_sent_ns = now_ns;
    channel_send(&control->channel, status_message(status));
}
