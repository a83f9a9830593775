#include <sys/param.h>

#include "common/datagram/ud.h"

#define LEASE_NS (10 * NS_PER_S)

void membership_end(struct datagram_endpoint *endpoint, struct membership *membership)
{
    udp_release(endpoint, membership->socket);
    ud_leave(endpoint, membership);
    *membership = (struct membership){0};
}

void memberships_expire(struct datagram_endpoint *endpoint, int64_t now_ns)
{
    for (struct membership *each = endpoint->memberships;
         each < endpoint->memberships + MAX_MEMBERSHIPS; each++) {
        if (each->state && each->expiry_ns <= now_ns)
            membership_end(endpoint, each);
        else if (each->state)
            endpoint_wake_at(endpoint, each->expiry_ns);
    }
}

/* Only traffic that comes by the port that was invited counts for it. */
static struct membership *find_membership(struct datagram_endpoint *endpoint, uint64_t session,
                                          const struct arrival *arrival)
{
    for (struct membership *each = endpoint->memberships;
         each < endpoint->memberships + MAX_MEMBERSHIPS; each++)
        if (each->state && each->session == session && each->queue == arrival->queue &&
            each->interface == arrival->interface)
            return each;
    return NULL;
}

static enum datagram_member_state join(struct datagram_endpoint *endpoint,
                                       struct membership *membership, const struct packet *packet)
{
    const struct urds_addr group = {.ip = packet->group, .port = endpoint->settings.local.port};
    if (!datagram_is_group(&group))
        return MEMBER_FAILED;
    if (membership->queue)
        return ud_join(endpoint, membership, &group, &(struct urds_addr){.ip = packet->invited})
                   ? MEMBER_JOINING
                   : MEMBER_FAILED;
    membership->socket = udp_join(endpoint, &group, membership->interface);
    return membership->socket ? MEMBER_JOINED : MEMBER_FAILED;
}

static struct membership *begin_membership(struct datagram_endpoint *endpoint,
                                           const struct packet *packet,
                                           const struct arrival *arrival)
{
    for (struct membership *each = endpoint->memberships;
         each < endpoint->memberships + MAX_MEMBERSHIPS; each++) {
        if (each->state)
            continue;
        *each = (struct membership){.session = packet->sequence,
                                    .began_ns = arrival->taken_ns,
                                    .interface = arrival->interface,
                                    .queue = arrival->queue};
        each->state = join(endpoint, each, packet);
        return each;
    }
    return NULL;
}

static void answer_invitation(struct datagram_endpoint *endpoint, struct packet *packet,
                              const struct arrival *arrival)
{
    struct membership *membership = find_membership(endpoint, packet->sequence, arrival)
                                        ?: begin_membership(endpoint, packet, arrival);
    packet->count = (struct packet_count){0};
    packet->member = membership ? membership->state : MEMBER_BUSY;
    if (!membership)
        return;
    membership->expiry_ns = arrival->taken_ns + LEASE_NS;
    endpoint_wake_at(endpoint, membership->expiry_ns);
    packet->count.epoch = (uint64_t)membership->began_ns;
    packet->count.received = membership->received;
}

static void count_group_probe(struct datagram_endpoint *endpoint, const struct packet *packet,
                              const struct arrival *arrival)
{
    struct membership *membership = find_membership(endpoint, packet->session, arrival);
    if (membership && packet->length == arrival->length)
        membership->received += number_window_add(&membership->window, packet->number);
}

/* The answer is the request with a new header, so it is never longer. */
static int send_answer(struct datagram_endpoint *endpoint, struct packet *answer,
                       const struct arrival *arrival)
{
    struct ud_address *address = arrival->queue ? ud_address_of_sender(arrival, answer) : NULL;
    if (arrival->queue && !address)
        return -1;
    answer->flow = arrival->queue ? ud_source_port(arrival->queue, address) : arrival->to.port;
    answer->clock = arrival->clock;
    answer->delay_ns = (uint64_t)MAX(clock_now_ns() - arrival->arrived_ns, 0);
    packet_write(endpoint->buffer, answer);
    return arrival->queue ? ud_answer(endpoint, arrival, address)
                          : udp_answer(endpoint, arrival, answer->tos);
}

void answer_request(struct datagram_endpoint *endpoint, struct packet *packet,
                    const struct arrival *arrival)
{
    if (packet->kind == PACKET_GROUP) {
        count_group_probe(endpoint, packet, arrival);
        return;
    }
    if (arrival->queue ? !endpoint->settings.answers_ud : !udp_may_answer(arrival))
        return;
    struct session *session = sessions_answer(endpoint->sessions, packet, arrival->taken_ns);
    if (!session)
        return;
    if (packet->kind == PACKET_MEMBER)
        answer_invitation(endpoint, packet, arrival);
    if (send_answer(endpoint, packet, arrival) < 0)
        session_decline(session, packet);
}
