#include "rds/relay/format.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "rds/base/error.h"
#include "rds/base/shared_memory.h"
#include "rds/socket/deferred_close.h"
#include "rds/socket/packet.h"

#define CONTROL_SPAN (4 * RELAY_PAGE)
#define MESSAGE_OVERHANG (KERNEL_MAX_MESSAGE + RELAY_PAGE)

_Static_assert(sizeof(struct relay_control) <= CONTROL_SPAN, "the control page fits its span");

/* Incoming messages are acknowledged as they are stored, so that ring must also hold all that
 * kernels have sent by the time they learn that the port is congested. */
static const struct {
    size_t size, overhang;
} shapes[RELAY_RINGS] = {
    [RELAY_OUTGOING] = {4U << 20, MESSAGE_OVERHANG},
    [RELAY_INCOMING] = {256U << 20, MESSAGE_OVERHANG},
    [RELAY_EVENTS] = {2U << 20, RELAY_PAGE},
    [RELAY_NOTICES] = {RELAY_PAGE, RELAY_PAGE},
};

_Static_assert(RELAY_REQUEST_IDS * sizeof(struct relay_notice) <= RELAY_PAGE,
               "every notice has room");

size_t relay_memory_size(void)
{
    size_t size = CONTROL_SPAN + RELAY_BOUNCE_SIZE;

    for (size_t i = 0; i < RELAY_RINGS; i++)
        size += shapes[i].size + shapes[i].overhang;
    return size;
}

int relay_map(struct relay *relay, int fd, bool is_gateway)
{
    void *memory;
    int result = shared_memory_map(fd, relay_memory_size(), &memory);

    if (result)
        return result;
    relay->control = memory;

    uint8_t *next = (uint8_t *)memory + CONTROL_SPAN;

    for (size_t i = 0; i < RELAY_RINGS; i++) {
        struct relay_ring *ring = &relay->rings[i];

        *ring = (struct relay_ring){
            .cursors = &relay->control->cursors[i], .bytes = next, .size = shapes[i].size};
        if ((i == RELAY_OUTGOING) == is_gateway)
            relay_ring_open_reader(ring);
        else
            relay_ring_open_writer(ring);
        next += shapes[i].size + shapes[i].overhang;
    }
    relay->bounce = next;
    return 0;
}

void relay_unmap(struct relay *relay)
{
    shared_memory_unmap(relay->control, relay_memory_size());
}

static bool is_well_formed(const struct relay_envelope *envelope)
{
    return envelope->length <= KERNEL_MAX_MESSAGE && envelope->flow < RELAY_FLOWS &&
           envelope->transfer <= URDS_TRANSFER_WRITE &&
           envelope->transfer_length <= KERNEL_MAX_MESSAGE &&
           relay_bounce_holds(envelope->bounce_offset, envelope->transfer_length) &&
           (envelope->transfer || !envelope->silent);
}

int relay_peek(struct relay_ring *ring, struct relay_envelope *envelope, const uint8_t **payload)
{
    const uint8_t *record = relay_ring_peek(ring, sizeof(*envelope));

    if (!record)
        return -EAGAIN;
    memcpy(envelope, record, sizeof(*envelope));
    atomic_signal_fence(memory_order_seq_cst); /* from here on, only the copy is read */
    if (!is_well_formed(envelope) ||
        relay_ring_peek(ring, relay_record_size(envelope->length)) != record)
        return -EPROTO;
    *payload = record + sizeof(*envelope);
    return 0;
}

int relay_check_transport(uint32_t transport)
{
    if (transport == URDS_TRANSPORT_AUTO || transport == URDS_TRANSPORT_VERBS ||
        transport == URDS_TRANSPORT_TCP)
        return 0;
    return explain(-EINVAL, "a gateway reaches kernel peers over verbs or tcp, not over %s",
                   urds_transport_name(transport));
}

static int open_socket(const struct urds_addr *local, int (*open_named)(const char *name))
{
    char name[PACKET_NAME_SIZE], host[URDS_ADDR_TEXT];

    snprintf(name, sizeof(name), "urds/gateway/%s", urds_addr_host(local, host));
    return open_named(name);
}

int relay_bind(const struct urds_addr *local)
{
    return open_socket(local, packet_bind);
}

int relay_connect(const struct urds_addr *local)
{
    int fd = open_socket(&(struct urds_addr){0}, packet_connect);

    return fd == -ECONNREFUSED ? open_socket(local, packet_connect) : fd;
}

/* A failure is ignored, because a socket that is too full for this is already readable. */
void relay_send_doorbell(int socket)
{
    packet_send(socket, "", RELAY_DOORBELL_SIZE, NULL, 0);
}

ssize_t relay_receive(int socket, void *packet, size_t size, int *memory)
{
    struct packet_ancillary ancillary;
    ssize_t length = packet_peek(socket, packet, size, &ancillary);

    if (length <= 0)
        return length ? length : -ECONNRESET;
    if ((ancillary.flags & (MSG_TRUNC | MSG_CTRUNC)) || ancillary.count != (memory ? 1 : 0) ||
        ((size_t)length != size && length != RELAY_DOORBELL_SIZE)) {
        deferred_close_all(ancillary.fds, ancillary.count);
        return -EPROTO;
    }
    if (memory)
        *memory = ancillary.fds[0];
    packet_take(socket);
    return length;
}
