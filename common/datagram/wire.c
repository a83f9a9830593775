#include "common/datagram/wire.h"

#include <endian.h>
#include <string.h>

#define MAGIC "uRDSdgrm"
#define MAX_NUMBER (UINT64_C(1) << 62) /* so that no sum of counts or times can overflow */
#define WINDOW_BITS 64U

/* All numbers are big-endian. */
struct header {
    char magic[8];
    uint8_t kind, tos, clock, member;
    uint16_t flow, length;
    uint32_t slot, ticket;
    uint64_t session, sequence, number, posted_ns, delay_ns;
    union {
        struct packet_count count;
        struct in6_addr addresses[2];
    };
};

_Static_assert(sizeof(struct header) == DATAGRAM_MIN_BYTES, "the header has no padding");

/* The same swap serves in both directions. */
static struct packet_count swap_count(const struct packet_count *count)
{
    return (struct packet_count){htobe64(count->epoch),    htobe64(count->first),
                                 htobe64(count->highest),  htobe64(count->received),
                                 htobe64(count->declined), htobe64(count->memory_ns)};
}

void packet_write(void *to, const struct packet *packet)
{
    struct header header = {.magic = MAGIC,
                            .kind = (uint8_t)packet->kind,
                            .tos = packet->tos,
                            .clock = (uint8_t)packet->clock,
                            .member = (uint8_t)packet->member,
                            .flow = htobe16(packet->flow),
                            .length = htobe16(packet->length),
                            .slot = htobe32(packet->slot),
                            .ticket = htobe32(packet->ticket),
                            .session = htobe64(packet->session),
                            .sequence = htobe64(packet->sequence),
                            .number = htobe64(packet->number),
                            .posted_ns = htobe64(packet->posted_ns),
                            .delay_ns = htobe64(packet->delay_ns),
                            .count = swap_count(&packet->count)};
    if (packet->kind == PACKET_INVITE) {
        header.addresses[0] = packet->group;
        header.addresses[1] = packet->invited;
    }
    memcpy(to, &header, sizeof(header));
}

static bool is_valid_count(const struct packet_count *count)
{
    return count->highest < MAX_NUMBER && count->first <= count->highest + 1 &&
           count->received < MAX_NUMBER && count->declined <= count->received;
}

bool packet_read(struct packet *packet, const void *from, size_t length)
{
    struct header header;
    if (length < sizeof(header))
        return false;
    memcpy(&header, from, sizeof(header));
    if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0 || header.kind < PACKET_PROBE ||
        header.kind > PACKET_GROUP || header.clock > DATAGRAM_CLOCK_ADAPTER ||
        header.member >= MEMBER_STATES)
        return false;
    *packet = (struct packet){.kind = header.kind,
                              .tos = header.tos,
                              .clock = header.clock,
                              .member = header.member,
                              .flow = be16toh(header.flow),
                              .length = be16toh(header.length),
                              .slot = be32toh(header.slot),
                              .ticket = be32toh(header.ticket),
                              .session = be64toh(header.session),
                              .sequence = be64toh(header.sequence),
                              .number = be64toh(header.number),
                              .posted_ns = be64toh(header.posted_ns),
                              .delay_ns = be64toh(header.delay_ns)};
    if (packet->kind == PACKET_INVITE) {
        packet->group = header.addresses[0];
        packet->invited = header.addresses[1];
    } else {
        packet->count = swap_count(&header.count);
    }
    return packet->number < MAX_NUMBER && packet->posted_ns < MAX_NUMBER &&
           packet->delay_ns < MAX_NUMBER && is_valid_count(&packet->count);
}

bool number_window_add(struct number_window *window, uint64_t number)
{
    if (number > window->highest) {
        uint64_t step = number - window->highest;
        window->seen = (step < WINDOW_BITS ? window->seen << step : 0) | 1;
        window->highest = number;
        return true;
    }
    uint64_t age = window->highest - number;
    uint64_t bit = age < WINDOW_BITS ? UINT64_C(1) << age : 0;
    bool is_new = !(window->seen & bit);
    window->seen |= bit;
    return is_new;
}
