#include "stress/control/control.h"

#include <errno.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "stress/plan/address.h"

#define HEARTBEAT_NS (250 * NS_PER_MS)
/* Left alone, TCP would back off until long after the network is working again. */
#define REDIAL_SILENCE_NS (3 * NS_PER_S)
#define DIAL_TIMEOUT_NS (1500 * NS_PER_MS) /* the kernel repeats a lost SYN after 1 s */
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

void control_adopt(struct control *control, struct handshake *handshake)
{
    channel_move(&control->channel, &handshake->caller.channel);
    control->status_sent_ns = 0;
}

nfds_t control_poll_fds(const struct control *control, struct pollfd fds[CONTROL_FDS])
{
    fds[0] = channel_poll_fd(&control->channel);
    if (!control->listener)
        return 1;
    control_listener_poll_fds(control->listener, fds + 1);
    return CONTROL_FDS;
}

void control_receive(struct control *control, int64_t now_ns, struct verdict *why)
{
    struct channel *channel = &control->channel;
    bool was_open = channel->fd >= 0;
    channel_fill(channel);
    if (control->block.plan.stock) {
        control->stock_ready |= channel->length > 0;
        channel_skip(channel, channel->length);
        return;
    }
    if (control->awaiting_answer && channel->length) {
        channel_skip(channel, 1);
        control->awaiting_answer = false;
    }
    for (struct json_object *message; (message = channel_take(channel));) {
        if (!control->listener && message_is(message, "refusal")) {
            control->peer_gone = true;
        } else if (status_read(message, &control->peer, why)) {
            control->heard_ns = now_ns;
            control->hung_up = control->refused = control->peer_gone = false;
        }
        json_object_put(message);
    }
    control->hung_up |= was_open && channel->fd < 0;
}

static void redial(struct control *control, int64_t now_ns)
{
    struct channel *channel = &control->channel;
    int64_t timeout_ns = channel->connecting ? DIAL_TIMEOUT_NS : REDIAL_SILENCE_NS;
    if (now_ns - MAX(control->heard_ns, control->dialled_ns) > timeout_ns)
        channel_close(channel, ETIMEDOUT);
    if (channel->fd < 0 && now_ns - control->dialled_ns > REDIAL_PAUSE_NS) {
        struct urds_addr to = address_with_port(&control->block.passive, control->block.plan.port);
        channel_dial(channel, &control->block.active, &to);
        control->dialled_ns = now_ns;
    }
    if (channel->connecting && channel_connected(channel, 0)) {
        control_send_opening(control, true);
        control->awaiting_answer = true;
        control->status_sent_ns = 0;
    }
    control->refused = channel->fd < 0 && channel->error == ECONNREFUSED;
    control->peer_gone |= control->refused && control->hung_up;
}

static void answer_caller(struct control *control)
{
    char host[URDS_ADDR_TEXT];
    struct verdict why;
    verdict_clear(&why);
    struct handshake *handshake = handshake_next(control->listener, &why);
    if (!handshake)
        return;
    bool valid = verdict_passed(&why);
    if (valid && handshake->resuming && !control->block.plan.stock &&
        handshake->block.plan.run_id == control->block.plan.run_id) {
        control_adopt(control, handshake);
    } else if (valid && !handshake->resuming && control->peer.stage >= STAGE_JUDGED) {
        control->next_run_waits = true;
    } else {
        verdict_fail(&why, "it is busy with a run from %s: try later, or use another port",
                     urds_addr_host(&control->block.active, host));
        handshake_refuse(handshake, &why);
    }
}

void control_reconnect(struct control *control, int64_t now_ns)
{
    if (control->listener)
        answer_caller(control);
    else if (!control->block.plan.stock)
        redial(control, now_ns);
}

void control_send_status(struct control *control, const struct side_status *status, bool changed,
                         int64_t now_ns)
{
    if (changed)
        control->status_sent_ns = 0;
    if (!channel_flush(&control->channel) || control->block.plan.stock ||
        now_ns - control->status_sent_ns < HEARTBEAT_NS)
        return;
    control->status_sent_ns = now_ns;
    channel_send(&control->channel, status_message(status));
}
