#include "stress/control/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"

#define GREETING_TIMEOUT_NS (10 * NS_PER_S)
/* A turn fills at most this share of the slots, so a caller is read a few times before a flood can
 * push it out. */
#define TURNS_TO_FILL_SLOTS 8U

static struct caller *slot_at(const struct control_listener *listener, size_t slot)
{
    return (struct caller *)((char *)listener->slots + slot * listener->limits.slot_size);
}

struct caller *control_listener_caller(const struct control_listener *listener, size_t slot)
{
    struct caller *caller = slot_at(listener, slot);
    return caller->channel.fd >= 0 ? caller : NULL;
}

int control_listener_open(struct control_listener *listener, const struct urds_addr *addr,
                          struct listener_limits limits)
{
    *listener = (struct control_listener){.fd = channel_listen(addr), .limits = limits};
    if (listener->fd < 0)
        return listener->fd;
    listener->slots = calloc(limits.slots, limits.slot_size);
    if (!listener->slots) {
        close(listener->fd);
        return -ENOMEM;
    }
    for (size_t slot = 0; slot < limits.slots; slot++)
        slot_at(listener, slot)->channel.fd = -1;
    return 0;
}

void control_listener_close(struct control_listener *listener)
{
    if (!listener->slots)
        return;
    for (size_t slot = 0; slot < listener->limits.slots; slot++)
        channel_close(&slot_at(listener, slot)->channel, 0);
    close(listener->fd);
    free(listener->slots);
    listener->slots = NULL;
}

static bool should_go_first(const struct caller *caller, const struct caller *other)
{
    return caller->promising != other->promising ? other->promising
                                                 : caller->arrived_ns < other->arrived_ns;
}

/* Returns a free slot, or the caller to drop for a new one, or NULL if the new one must wait. */
static struct caller *find_slot(const struct control_listener *listener, int64_t now_ns)
{
    struct caller *found = NULL;
    for (size_t slot = 0; slot < listener->limits.slots; slot++) {
        struct caller *caller = slot_at(listener, slot);
        if (caller->channel.fd < 0)
            return caller;
        if (now_ns - caller->arrived_ns >= listener->limits.grace_ns &&
            (!found || should_go_first(caller, found)))
            found = caller;
    }
    return found;
}

void control_listener_poll_fds(const struct control_listener *listener, struct pollfd *fds)
{
    bool has_room = find_slot(listener, clock_now_ns());
    *fds++ = (struct pollfd){.fd = has_room ? listener->fd : -1, .events = POLLIN};
    for (size_t slot = 0; slot < listener->limits.slots; slot++)
        *fds++ = channel_poll_fd(&slot_at(listener, slot)->channel);
}

static bool accept_one(struct control_listener *listener, int64_t now_ns)
{
    struct caller *caller = find_slot(listener, now_ns);
    if (!caller || poll(&(struct pollfd){.fd = listener->fd, .events = POLLIN}, 1, 0) != 1)
        return false;
    channel_close(&caller->channel, 0);
    memset(caller, 0, listener->limits.slot_size);
    caller->channel.fd = -1;
    caller->arrived_ns = now_ns;
    return channel_accept(&caller->channel, listener->fd);
}

void control_listener_receive(struct control_listener *listener, int64_t now_ns)
{
    size_t accepts_left = listener->limits.slots / TURNS_TO_FILL_SLOTS;
    while (accepts_left-- && accept_one(listener, now_ns))
        continue;
    for (size_t slot = 0; slot < listener->limits.slots; slot++) {
        struct caller *caller = slot_at(listener, slot);
        size_t length = caller->channel.length;
        channel_flush(&caller->channel);
        channel_fill(&caller->channel);
        /* A greeting that waited unread while this process was held up still counts. */
        bool was_empty_until_now = !length && caller->channel.length;
        if (now_ns - caller->arrived_ns > GREETING_TIMEOUT_NS && !was_empty_until_now)
            channel_close(&caller->channel, ETIMEDOUT);
    }
}
