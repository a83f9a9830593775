/* Destinations that take no messages. The endpoint only says that one has no room, whereas the
 * kernel tells a full buffer from a congested port, and drops what is sent to an unbound one. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "preload/socket.h"

#define CHECK_INTERVAL (20 * NS_PER_MS)
#define LONG_CHECK_INTERVAL (200 * NS_PER_MS)

static bool is_peer(const struct stall *stall, const struct urds_addr *peer)
{
    return stall->peer.port == peer->port && IN6_ARE_ADDR_EQUAL(&stall->peer.ip, &peer->ip);
}

static struct stall *find(const struct stalls *stalls, const struct urds_addr *peer)
{
    for (unsigned i = 0; i < stalls->count; i++)
        if (is_peer(&stalls->list[i], peer))
            return &stalls->list[i];
    return NULL;
}

static struct stall *find_or_add(struct rds_socket *socket, const struct urds_addr *peer)
{
    struct stalls *stalls = &socket->stalls;
    struct stall *known = find(stalls, peer);

    if (known)
        return known;

    struct stall *list = reallocarray(stalls->list, stalls->count + 1, sizeof(*list));

    if (!list)
        return NULL;
    stalls->list = list;
    stalls->check_at = clock_now_ns() + CHECK_INTERVAL;
    list[stalls->count] = (struct stall){.peer = *peer, .kind = STALL_UNBOUND};
    /* Whoever is asleep must now wake in time for the checks. */
    socket->has_news |= !stalls->count;
    return &list[stalls->count++];
}

static bool is_unbound(const struct urds_link_info *link)
{
    return link->reason == URDS_REASON_NO_LISTENER &&
           (link->state == URDS_LINK_DOWN || link->state == URDS_LINK_CONNECTING);
}

/* Messages may go only if the port was unbound after the last of them was sent. A dial can also
 * fail because it crossed the peer's own, so it takes two. */
static void drop_if_unbound(struct rds_socket *socket, struct stall *stall,
                            const struct urds_link_info *link)
{
    if (!is_unbound(link) || link->sent != stall->sent) {
        stall->sent = link->sent;
        stall->attempts = link->attempts;
        stall->quiet_since = clock_now_ns();
    } else if (link->state == URDS_LINK_DOWN && link->attempts >= stall->attempts + 2 &&
               clock_now_ns() >= stall->quiet_since + UNBOUND_GRACE) {
        urds_cancel(socket->endpoint, &stall->peer);
    }
}

static void set_kind(struct stalls *stalls, struct stall *stall, enum stall_kind kind)
{
    stalls->full -= stall->kind == STALL_FULL;
    stalls->congested -= stall->kind == STALL_CONGESTED;
    stall->kind = kind;
    stalls->full += kind == STALL_FULL;
    stalls->congested += kind == STALL_CONGESTED;
}

static void end_congestion(struct rds_socket *socket, struct stall *stall)
{
    if (socket->monitors_congestion)
        socket->uncongested |= RDS_CONG_MONITOR_MASK(stall->peer.port);
    else
        socket->congestion_changed = true;
    socket->has_news = true;
    set_kind(&socket->stalls, stall, STALL_UNBOUND);
}

/* Returns whether the stall goes on. */
static bool check(struct rds_socket *socket, struct stall *stall)
{
    struct urds_link_info link = {.size = sizeof(link)};

    urds_link(socket->endpoint, &stall->peer, &link);
    if (stall->kind == STALL_FULL && link.state == URDS_LINK_CONGESTED)
        set_kind(&socket->stalls, stall, STALL_CONGESTED);
    else if (stall->kind == STALL_CONGESTED && link.state != URDS_LINK_CONGESTED)
        end_congestion(socket, stall);
    drop_if_unbound(socket, stall, &link);
    return stall->kind != STALL_UNBOUND || is_unbound(&link);
}

void stalls_check(struct rds_socket *socket)
{
    struct stalls *stalls = &socket->stalls;

    if (!stalls->count || clock_now_ns() < stalls->check_at)
        return;
    for (unsigned i = stalls->count; i--;)
        if (!check(socket, &stalls->list[i]))
            stalls->list[i] = stalls->list[--stalls->count];
    stalls->check_at =
        clock_now_ns() + (stalls->full || stalls->congested ? CHECK_INTERVAL : LONG_CHECK_INTERVAL);
}

int stalls_add_refusal(struct rds_socket *socket, const struct urds_addr *peer)
{
    struct stall *stall = find_or_add(socket, peer);

    if (stall && stall->kind == STALL_UNBOUND) {
        set_kind(&socket->stalls, stall, STALL_FULL);
        check(socket, stall);
    }
    return stall && stall->kind == STALL_CONGESTED ? -ENOBUFS : -EAGAIN;
}

bool stalls_is_congested(struct rds_socket *socket, const struct urds_addr *peer)
{
    struct stall *stall = find(&socket->stalls, peer);

    if (stall && stall->kind == STALL_CONGESTED)
        check(socket, stall);
    return stall && stall->kind == STALL_CONGESTED;
}

/* The endpoint does not say which destination has room, so all the full ones get another try. A
 * port can stay congested although late acknowledgements have made room for it. The next check
 * removes the stalls that are over. */
void stalls_release(struct rds_socket *socket)
{
    struct stalls *stalls = &socket->stalls;

    for (struct stall *stall = stalls->list; stall < stalls->list + stalls->count; stall++) {
        if (stall->kind == STALL_CONGESTED)
            check(socket, stall);
        else
            set_kind(stalls, stall, STALL_UNBOUND);
    }
    stalls->releases++;
    socket->has_news = true;
}

/* Whether the event tells of trouble that the kernel would not have, and that will not pass. */
static bool needs_remedy(const struct urds_event *event)
{
    enum urds_reason reason = event->reason;

    if (event->type == URDS_EVENT_UNDELIVERABLE)
        return reason != URDS_REASON_CLOSED && reason != URDS_REASON_NO_LISTENER &&
               reason != URDS_REASON_RESTARTED;
    return event->type == URDS_EVENT_LINK_DOWN && reason == URDS_REASON_RESOURCES;
}

static void note_no_listener(struct rds_socket *socket, const struct urds_addr *peer)
{
    char host[URDS_ADDR_TEXT], text[URDS_EVENT_TEXT];

    find_or_add(socket, peer);
    if (!socket->has_pinged || peer->port != URDS_PING_PORT)
        return;
    snprintf(text, sizeof(text), "nothing answers pings on %s", urds_addr_host(peer, host));
    socket_warn(socket, text, "start rdsd there");
}

void stalls_read_events(struct rds_socket *socket)
{
    struct urds_event event = {.size = sizeof(event)};
    char text[URDS_EVENT_TEXT];

    while (!urds_next_event(socket->endpoint, &event)) {
        if (event.type == URDS_EVENT_LINK_DOWN && event.reason == URDS_REASON_NO_LISTENER)
            note_no_listener(socket, &event.peer);
        if (needs_remedy(&event))
            socket_warn(socket, urds_event_text(&event, text), NULL);
    }
}
