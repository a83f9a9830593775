/* A peer writes what it likes into a link's memory, between the owner's polls, sends and ticks. */
#include <string.h>

#include "rds/transport/shm/link.h"
#include "rds/transport/shm/shm.h"
#include "tests/fuzz/fuzz.h"
#include "tests/transport/rig.h"

enum action {
    NEXT_HEADER,
    ANY_WORD,
    CONSUMED,
    DOORBELL_WORD,
    POLL,
    SEND,
    ARM,
    TICK,
    PIN,
    ACTIONS
};

struct step {
    uint8_t action, repeats;
    uint16_t amount;
    uint32_t place;
    uint64_t value;
};

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    const struct step steps[] = {
        {NEXT_HEADER, 0, 112, 0, 0},
        {PIN, 0, 0, 0, 0},
        {NEXT_HEADER, 40, FRAME_MAX, 0, 0},
        {NEXT_HEADER, 0, RING_REWIND, 0, 0},
        {POLL, 9, 0, 0, 0},
        {SEND, 40, 8000, 0, 0},
        {CONSUMED, 0, 0, 0, 0},
        {TICK, 3, 0, 0, 0},
        {ARM, 0, 0, 0, 0},
    };
    emit(steps, sizeof(steps));
}

struct session {
    struct rig *rig;
    struct raw_shm raw;
    struct shm_link *link;
    uint64_t head;
    struct frame pinned;
};

static void poll_and_check(struct session *session, bool pin)
{
    struct transport *transport = session->rig->transport;
    struct frame frames[8];
    unsigned count = rig_poll(session->rig, frames, COUNT_OF(frames));
    const struct ring *ring = session->link->reader.ring;
    for (unsigned i = 0; i < count; i++) {
        rig_check_frame(&frames[i]);
        REQUIRE(frames[i].data > ring->cells &&
                frames[i].data + frames[i].length <= ring->cells + sizeof(ring->cells));
    }
    if (pin && count) {
        shm_unpin(transport);
        shm_pin(transport, &frames[0]);
        session->pinned = frames[0];
    }
}

static void take_step(struct session *session, const struct step *step)
{
    static uint64_t now;
    struct raw_shm *raw = &session->raw;
    switch (step->action % ACTIONS) {
    case NEXT_HEADER:
        *ring_header(raw->memory, session->head) = ring_stamp(session->head) + step->amount;
        session->head = step->amount == RING_REWIND
                            ? ring_next_lap(session->head)
                            : session->head + ring_record_size(step->amount);
        doorbell_ring(&raw->doorbell);
        break;
    case ANY_WORD:
        ((uint64_t *)raw->memory)[step->place % (LINK_MEMORY / 8)] = step->value;
        break;
    case CONSUMED:
        session->link->writer.ring->consumed =
            session->link->writer.head - RING_START - step->value;
        break;
    case DOORBELL_WORD:
        ((uint64_t *)raw->doorbell.page)[step->place % (sizeof(struct doorbell_page) / 8)] =
            step->value;
        break;
    case SEND:
        rig_send(rig_newest(session->rig), 0,
                 FRAME_MIN + step->amount % (FRAME_MAX - FRAME_MIN + 1));
        break;
    case ARM:
        shm_arm(session->rig->transport);
        break;
    case TICK:
        rig_poll(session->rig, NULL, 0);
        session->rig->transport->ops->tick(session->rig->transport, now += SECOND);
        break;
    default:
        poll_and_check(session, step->action % ACTIONS == PIN);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct rig *rig;
    if (!rig)
        rig = rig_open(shm_transport_open);
    struct session session = {.rig = rig, .raw = raw_shm_link(rig), .head = RING_START};
    session.link = shm_link_of(rig_newest(rig)->link);
    for (struct step step; size >= sizeof(step); data += sizeof(step), size -= sizeof(step)) {
        memcpy(&step, data, sizeof(step));
        for (int i = 0; i <= step.repeats % 64; i++)
            take_step(&session, &step);
    }
    rig_drop_all(rig);
    if (session.pinned.data)
        (void)*(const volatile uint8_t *)&session.pinned.data[session.pinned.length - 1];
    shm_unpin(rig->transport);
    raw_shm_close(&session.raw);
    return 0;
}
