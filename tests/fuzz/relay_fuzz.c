/* Whatever an endpoint puts in its rings or on its socket, the gateway goes on serving another. */
#include <stdlib.h>

#include "rds/socket/packet.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/gateway_rig.h"

#define STEPS_MAX 12

enum kind {
    ENVELOPE,
    CALL,
    CURSORS,
    KINDS
};

struct step {
    uint64_t kind;
    union {
        struct relay_envelope envelope;
        struct relay_call call;
        uint64_t cursors[4]; /* which ring, then its head, start and tail */
    };
};

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    const struct urds_addr peer = {.ip.s6_addr = {[10] = 0xff, 0xff, 192, 0, 2, 2}, .port = 9};
    const struct step steps[] = {
        {ENVELOPE, .envelope = {.peer = peer, .length = 5000, .id = 1, .request_id = 1}},
        {ENVELOPE,
         .envelope = {peer, .id = 2, .transfer = URDS_TRANSFER_READ, .transfer_length = 9}},
        {CALL, .call = {.opcode = RELAY_LINK, .addr = peer}},
        {CALL, .call = {.opcode = RELAY_CANCEL}},
        {CURSORS, .cursors = {RELAY_INCOMING, 8, 8, 8}},
        {CALL, .call = {.opcode = RELAY_RESET}},
    };

    for (size_t count = 1; count <= COUNT_OF(steps); count++)
        emit(steps, count * sizeof(steps[0]));
}

static void perform(struct rig_client *client, const struct step *step)
{
    struct relay_ring *ring = &client->relay.rings[RELAY_OUTGOING];
    struct relay_ring_cursors *cursors =
        &client->relay.control->cursors[step->cursors[0] % RELAY_RINGS];

    if (step->kind % KINDS == ENVELOPE) {
        memcpy(relay_ring_reserved(ring), &step->envelope, sizeof(step->envelope));
        relay_ring_commit(ring, relay_record_size(step->envelope.length % (1U << 21)));
    } else if (step->kind % KINDS == CALL) {
        packet_send(client->socket, &step->call, sizeof(step->call), NULL, 0);
    } else {
        cursors->head = step->cursors[1];
        cursors->start = step->cursors[2];
        cursors->tail = step->cursors[3];
    }
    relay_send_doorbell(client->socket);
}

/* Plays the line: takes what is sent, and completes transfers. */
static void carry(struct gateway_rig *rig)
{
    static const uint8_t fetched[GW_FRAGMENT_SIZE];
    struct gw_fragment fragment;

    gateway_rig_take(rig, &(struct gw_header){0});
    for (int i = 0; i < 2 && gw_next_transfer(rig->connection, &fragment); i++)
        gw_transfer_advance(rig->connection, fetched, fragment.length);
}

static void kernel_sends(struct gateway_rig *rig, uint16_t port)
{
    gateway_rig_send(
        rig,
        (struct gw_header){.sequence = 1, .length = 3, .source_port = 9, .destination_port = port},
        NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct gateway_rig rig;
    struct rig_client rogue, honest;
    struct step step;

    gateway_rig_open(&rig, false);
    rig_client_attach(&rogue, &rig, 5000, 100);
    rig_client_attach(&honest, &rig, 5001, 100);
    gateway_rig_connect(&rig, 0);
    for (size_t i = 0; i < min_u64(size / sizeof(step), STEPS_MAX); i++) {
        memcpy(&step, data + i * sizeof(step), sizeof(step));
        perform(&rogue, &step);
        gateway_rig_run(&rig, 0);
        gateway_rig_run(&rig, 0);
        carry(&rig);
        kernel_sends(&rig, 5000);
        kernel_sends(&rig, 5001);
        if (rig_client_receive(&honest, &rig) != 3)
            abort();
    }
    rig_client_detach(&rogue, &rig);
    rig_client_detach(&honest, &rig);
    gateway_rig_close(&rig);
    return 0;
}
