/* A peer passes any heap, announces any place in it, and says that it has finished with anything.
 */
#include <string.h>
#include <unistd.h>

#include "rds/base/shared_memory.h"
#include "rds/transport/shm/link.h"
#include "rds/transport/shm/shm.h"
#include "tests/fuzz/fuzz.h"
#include "tests/transport/rig.h"

#define HEAP_SIZE (64U << 20)
#define HELD 16U

enum action {
    PASS_HEAP,
    WAKE,
    MAP,
    UNMAP,
    ALLOCATE,
    FREE,
    FINISH,
    ACTIONS
};

struct step {
    uint8_t action, place;
    uint32_t length;
    uint64_t value;
};

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    const struct step steps[] = {
        {PASS_HEAP, 0, HEAP_SIZE, 1},
        {WAKE, 0, 0, 0},
        {MAP, 0, 1 << 20, 1 << 16},
        {UNMAP, 0, 0, 7},
        {ALLOCATE, 0, 1 << 20, 3},
        {ALLOCATE, 1, 1 << 21, 4},
        {FREE, 0, 0, 0},
        {FINISH, 1, 0, 3},
        {ALLOCATE, 2, 1 << 19, 5},
        {MAP, 1, 7, HEAP_SIZE - 8},
    };

    emit(steps, sizeof(steps));
}

struct session {
    struct raw_shm raw;
    struct link *link;
    unsigned packets;
    struct message_buffer *mapped[HELD], *own[HELD];
    const uint8_t *last_bytes[HELD]; /* of the mapped messages; NULL where there is none */
};

static void pass_heap(struct session *session, const struct step *step)
{
    int fd = shared_memory_create("fuzz", step->length);

    REQUIRE(fd >= 0);
    raw_send_with_fds(session->raw.socket, "", 1, (int[]){fd, fd, fd}, step->value % 4);
    close(fd);
}

static void unmap(struct session *session, unsigned place, uint64_t sequence)
{
    if (!session->last_bytes[place])
        return;
    (void)*(const volatile uint8_t *)session->last_bytes[place];
    shm_rendezvous_ops.unmap(session->mapped[place], sequence);
    session->last_bytes[place] = NULL;
}

static void map(struct session *session, unsigned place, const struct step *step)
{
    const struct announcement message = {.address = step->value,
                                         .length = 1 + step->length % URDS_MAX_MESSAGE};
    const uint8_t *payload;

    unmap(session, place, 0);

    struct message_buffer *heap = shm_rendezvous_ops.map(session->link, &message, &payload);

    if (!heap)
        return;
    REQUIRE(payload >= heap->bytes && payload + message.length <= heap->bytes + heap->size);
    session->mapped[place] = heap;
    session->last_bytes[place] = payload + message.length - 1;
}

static void free_own(struct session *session, unsigned place)
{
    if (session->own[place])
        shm_rendezvous_ops.free(session->own[place]);
    session->own[place] = NULL;
}

static void allocate(struct session *session, unsigned place, const struct step *step)
{
    free_own(session, place);

    struct message_buffer *buffer =
        shm_rendezvous_ops.allocate(session->link, 1 + step->length % (8U << 20), true);

    if (!buffer)
        return;
    REQUIRE(buffer->address + buffer->size <= HEAP_SIZE);
    for (unsigned i = 0; i < HELD; i++) {
        const struct message_buffer *other = session->own[i];

        REQUIRE(!other || other->address + other->size <= buffer->address ||
                buffer->address + buffer->size <= other->address);
    }
    buffer->last_announced = step->value;
    session->own[place] = buffer;
}

static void take_step(struct session *session, const struct step *step)
{
    unsigned place = step->place % HELD;
    enum action action = step->action % ACTIONS;

    if (action == PASS_HEAP && session->packets++ < HELD)
        pass_heap(session, step);
    else if (action == WAKE && session->packets++ < HELD)
        raw_send_with_fds(session->raw.socket, "", 1, &session->raw.page_fd, 0);
    else if (action == MAP)
        map(session, place, step);
    else if (action == UNMAP)
        unmap(session, place, step->value);
    else if (action == ALLOCATE)
        allocate(session, place, step);
    else if (action == FREE)
        free_own(session, place);
    else if (action == FINISH)
        shm_link_of(session->link)->writer.ring->finished = step->value;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct rig *rig;

    if (!rig)
        rig = rig_open(shm_transport_open);

    struct session session = {.raw = raw_shm_link(rig)};

    session.link = rig_newest(rig)->link;
    for (struct step step; size >= sizeof(step); data += sizeof(step), size -= sizeof(step)) {
        memcpy(&step, data, sizeof(step));
        take_step(&session, &step);
    }
    /* Messages and buffers outlive their link. */
    rig_drop_all(rig);
    for (unsigned place = 0; place < HELD; place++) {
        unmap(&session, place, 0);
        free_own(&session, place);
    }
    raw_shm_close(&session.raw);
    return 0;
}
