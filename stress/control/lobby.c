#include "stress/control/lobby.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "stress/control/messages.h"
#include "stress/control/stock_json.h"
#include "stress/plan/address.h"

#define HANDSHAKE_TIMEOUT_NS (10 * NS_PER_S)
#define MAX_ACCEPTS_A_TURN 4U

static bool is_ipv6(const struct caller *caller)
{
    return !urds_addr_is_ipv4(&caller->channel.peer);
}

/* A stock caller that wants no JSON exchange is answered only once our tasks are bound. */
static void read_block(struct caller *caller)
{
    struct channel *channel = &caller->channel;
    struct stock_block *block = &caller->block;
    size_t size = block_decode(block, channel->input, channel->length, is_ipv6(caller));
    if (size && block->mark != BLOCK_MARK_OURS && block->mark != BLOCK_MARK_STOCK) {
        channel_close(channel, EPROTO);
    } else if (size && channel->length > size) {
        channel_skip(channel, size + 1); /* and the go byte */
        caller->answered = true;
        block->plan.stock = channel->stock = block->mark == BLOCK_MARK_STOCK;
        if (!channel->stock || block->json)
            channel_write(channel, &(uint8_t){channel->stock ? BLOCK_GO_JSON : BLOCK_ANSWER_OURS},
                          1);
    }
}

static enum handshake advance_stock(struct caller *caller, struct verdict *why)
{
    struct plan *plan = &caller->block.plan;
    if (caller->block.json) {
        struct json_object *document = channel_take(&caller->channel);
        if (!document)
            return HANDSHAKE_UNFINISHED;
        stock_json_read(document, plan);
        json_object_put(document);
    }
    plan->active_port = plan->port;
    plan->transport = URDS_TRANSPORT_KERNEL;
    plan->limits.max_reconnects = PLAN_UNLIMITED;
    return plan_check(plan, is_ipv6(caller), why) ? HANDSHAKE_DONE : HANDSHAKE_REFUSED;
}

enum handshake caller_advance(struct caller *caller, struct verdict *why)
{
    if (!caller->answered)
        read_block(caller);
    if (caller->answered && caller->block.plan.stock)
        return advance_stock(caller, why);
    struct json_object *hello = caller->answered ? channel_take(&caller->channel) : NULL;
    if (!hello)
        return HANDSHAKE_UNFINISHED;
    bool valid = hello_read(hello, &caller->block.plan, &caller->resuming, why) &&
                 plan_check(&caller->block.plan, is_ipv6(caller), why);
    json_object_put(hello);
    return valid ? HANDSHAKE_DONE : HANDSHAKE_REFUSED;
}

void caller_refuse(struct caller *caller, const struct verdict *why)
{
    if (caller->answered && !caller->block.plan.stock)
        channel_send(&caller->channel, refusal_message(why));
    channel_close(&caller->channel, 0);
}

struct lobby *lobby_open(const struct urds_addr *addr, struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    struct lobby *lobby = calloc(1, sizeof(*lobby));
    int listener = lobby ? channel_listen(addr) : -ENOMEM;
    if (listener < 0) {
        verdict_fail(why, "cannot listen on %s: %s, errno: %d (%s)", urds_addr_text(addr, text),
                     listener == -EADDRNOTAVAIL ? "give -r an address of this host"
                                                : "give -p another port",
                     -listener, strerror(-listener));
        free(lobby);
        return NULL;
    }
    lobby->listener = listener;
    for (unsigned i = 0; i < LOBBY_SEATS; i++)
        lobby->seats[i].channel.fd = -1;
    return lobby;
}

void lobby_close(struct lobby *lobby)
{
    for (unsigned i = 0; i < LOBBY_SEATS; i++)
        channel_close(&lobby->seats[i].channel, 0);
    close(lobby->listener);
    free(lobby);
}

void lobby_poll_fds(const struct lobby *lobby, struct pollfd fds[LOBBY_FDS])
{
    for (unsigned i = 0; i < LOBBY_SEATS; i++)
        fds[i] = (struct pollfd){.fd = lobby->seats[i].channel.fd, .events = POLLIN};
    fds[LOBBY_SEATS] = (struct pollfd){.fd = lobby->listener, .events = POLLIN};
}

/* A free seat, or else that of the oldest caller among those who have got least far. */
static struct caller *cheapest_seat(struct lobby *lobby)
{
    struct caller *best = lobby->seats;
    for (struct caller *seat = lobby->seats; seat < lobby->seats + LOBBY_SEATS; seat++) {
        if (seat->channel.fd < 0)
            return seat;
        if (seat->answered != best->answered ? best->answered : seat->arrived_ns < best->arrived_ns)
            best = seat;
    }
    return best;
}

static void admit(struct lobby *lobby)
{
    struct pollfd listener = {.fd = lobby->listener, .events = POLLIN};
    for (unsigned i = 0; i < MAX_ACCEPTS_A_TURN && poll(&listener, 1, 0) == 1; i++) {
        struct caller *seat = cheapest_seat(lobby);
        channel_close(&seat->channel, 0);
        channel_accept(&seat->channel, lobby->listener);
        seat->answered = seat->resuming = false;
        seat->arrived_ns = clock_now_ns();
    }
}

struct caller *lobby_next(struct lobby *lobby, struct verdict *why)
{
    admit(lobby);
    for (struct caller *seat = lobby->seats; seat < lobby->seats + LOBBY_SEATS; seat++) {
        if (seat->channel.fd < 0)
            continue;
        channel_fill(&seat->channel);
        if (caller_advance(seat, why) != HANDSHAKE_UNFINISHED)
            return seat;
        if (clock_now_ns() - seat->arrived_ns > HANDSHAKE_TIMEOUT_NS)
            channel_close(&seat->channel, ETIMEDOUT);
    }
    return NULL;
}
