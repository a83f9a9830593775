/* The passive side refuses another protocol, a plan past the manual's limits, and a block whose
 * active address is not the one that connected. */
#include "stress/control/handshake.h"

#include <errno.h>

#include "common/base/clock.h"
#include "stress/control/messages.h"
#include "stress/control/stock_json.h"
#include "stress/plan/address.h"

static bool is_ipv6(const struct handshake *handshake)
{
    return !urds_addr_is_ipv4(&handshake->caller.channel.peer);
}

/* A stock caller that wants no JSON exchange gets its answer later, once our tasks are bound. */
static void read_block(struct handshake *handshake)
{
    struct channel *channel = &handshake->caller.channel;
    struct stock_block *block = &handshake->block;
    size_t size = block_decode(block, channel->input, channel->length, is_ipv6(handshake));
    if (size && block->mark != BLOCK_MARK_OURS && block->mark != BLOCK_MARK_STOCK) {
        channel_close(channel, EPROTO);
    } else if (size && channel->length > size) {
        channel_skip(channel, size + 1); /* the block and the go byte */
        handshake->answered = handshake->caller.promising = true;
        block->plan.planned_ns = block->plan.run_time_s * NS_PER_S; /* unless the hello has it */
        block->plan.stock = channel->stock = block->mark == BLOCK_MARK_STOCK;
        if (!channel->stock || block->json)
            channel_write(channel, &(uint8_t){channel->stock ? BLOCK_GO_JSON : BLOCK_ANSWER_OURS},
                          1);
    }
}

static enum handshake_state read_stock_options(struct handshake *handshake, struct verdict *why)
{
    struct plan *plan = &handshake->block.plan;
    if (handshake->block.json) {
        struct json_object *document = channel_take(&handshake->caller.channel);
        if (!document)
            return HANDSHAKE_UNFINISHED;
        stock_json_read(document, plan);
        json_object_put(document);
    }
    plan->active_port = plan->port;
    plan->transport = URDS_TRANSPORT_KERNEL;
    plan->limits.max_reconnects = PLAN_UNLIMITED;
    return plan_check(plan, is_ipv6(handshake), why) ? HANDSHAKE_DONE : HANDSHAKE_REFUSED;
}

static enum handshake_state read_hello(struct handshake *handshake, struct verdict *why)
{
    struct json_object *hello = channel_take(&handshake->caller.channel);
    if (!hello)
        return HANDSHAKE_UNFINISHED;
    bool valid = hello_read(hello, &handshake->block.plan, &handshake->resuming, why) &&
                 plan_check(&handshake->block.plan, is_ipv6(handshake), why);
    json_object_put(hello);
    return valid ? HANDSHAKE_DONE : HANDSHAKE_REFUSED;
}

enum handshake_state handshake_advance(struct handshake *handshake, struct verdict *why)
{
    if (!handshake->answered)
        read_block(handshake);
    if (handshake->answered && handshake->state == HANDSHAKE_UNFINISHED)
        handshake->state = handshake->block.plan.stock ? read_stock_options(handshake, why)
                                                       : read_hello(handshake, why);
    return handshake->state;
}

void handshake_refuse(struct handshake *handshake, const struct verdict *why)
{
    if (handshake->answered && !handshake->block.plan.stock)
        channel_send(&handshake->caller.channel, refusal_message(why));
    channel_close(&handshake->caller.channel, 0);
}

bool handshake_listen(struct control_listener *listener, const struct urds_addr *addr,
                      struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    struct listener_limits limits = {.slots = HANDSHAKE_SLOTS,
                                     .slot_size = sizeof(struct handshake)};
    int error = -control_listener_open(listener, addr, limits);
    if (error)
        verdict_fail(why, "cannot listen on %s: %s, errno: %d (%s)", urds_addr_text(addr, text),
                     error == EADDRNOTAVAIL ? "give -r an address of this host"
                                            : "give -p another port",
                     error, strerror(error));
    return !error;
}

struct handshake *handshake_next(struct control_listener *listener, struct verdict *why)
{
    struct handshake *done = NULL;
    control_listener_receive(listener, clock_now_ns());
    for (size_t slot = 0; slot < HANDSHAKE_SLOTS; slot++) {
        struct handshake *handshake = (struct handshake *)control_listener_caller(listener, slot);
        if (!handshake || handshake_advance(handshake, why) == HANDSHAKE_UNFINISHED)
            continue;
        if (handshake->state == HANDSHAKE_REFUSED || handshake->resuming)
            return handshake;
        done = done ?: handshake;
    }
    return done;
}
