/* The receiving half of the shm fast path: which rings to look at, and when to free their cells.
 *
 * A link starts out on its bell, which costs the writer two atomic operations a frame and the
 * reader nothing while it is quiet. One that stays busy between sleeps is polled instead, which
 * costs the writer nothing. */
#include "rds/base/barrier.h"
#include "rds/base/shared_memory.h"
#include "rds/transport/shm/link.h"

#define POLLED_MAX 32U
#define STREAK_TO_POLL 256U /* frames; enough to pay for the barrier that ends the polling */
/* A writer is held up only by a nearly full ring, so it never waits for a release this small. */
#define RELEASE_STEP (RING_BYTES / 8)

bool shm_register_barrier(void)
{
    return membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
}

/* ---- Freeing cells ---- */

static void owe_release(struct shm *shm, struct shm_link *link)
{
    if (link->owing)
        return;
    link->owing = true;
    link->next_owing = shm->owing;
    shm->owing = link;
}

static void release(struct shm *shm, struct shm_link *link)
{
    uint64_t position = link->reader.position;
    link->release_at = position + (link->polled ? RELEASE_STEP : 1);
    if (link == shm->pinned_link) {
        position -= (uint32_t)position - shm->pinned_tag;
        shm->pin_held_back = true;
    }
    if (ring_release(link->reader.ring, position))
        bell_ring(&link->peer_bell);
}

NOINLINE void shm_settle(struct shm *shm)
{
    for (struct shm_link *link = shm->owing; link; link = link->next_owing) {
        link->owing = false;
        release(shm, link);
    }
    shm->owing = NULL;
}

void shm_pin(struct transport *transport, const struct frame *frame)
{
    struct shm *shm = shm_of(transport);
    shm->pinned_link = shm_link_of(frame->link);
    shm->pinned_tag = frame->tag;
}

static COLD void end_long_pin(struct shm *shm, struct shm_link *link)
{
    shm->pin_held_back = false;
    if (link)
        owe_release(shm, link);
    shared_memory_unmap(shm->pinned_memory, LINK_MEMORY);
    shm->pinned_memory = NULL;
}

void shm_unpin(struct transport *transport)
{
    struct shm *shm = shm_of(transport);
    struct shm_link *link = shm->pinned_link;
    shm->pinned_link = NULL;
    if (unlikely(shm->pin_held_back))
        end_long_pin(shm, link);
}

/* ---- Choosing rings ---- */

void shm_activate(struct shm *shm, struct shm_link *link)
{
    if (link->readable && cds_list_empty(&link->active))
        cds_list_add_tail(&link->active, &shm->active);
}

static NOINLINE void answer_bells(struct shm *shm, struct board *board)
{
    uint64_t words = atomic_exchange(&board->shared->summary, 0);
    for (; words; words &= words - 1) {
        unsigned word = (unsigned)__builtin_ctzll(words);
        uint64_t bells = atomic_exchange(&board->shared->words[word], 0) & board->taken[word];
        for (; bells; bells &= bells - 1)
            shm_activate(shm, board->links[word * 64 + (unsigned)__builtin_ctzll(bells)]);
    }
}

static void set_polled(struct shm *shm, struct shm_link *link, bool polled)
{
    if (link->polled == polled)
        return;
    link->polled = polled;
    shm->polled_count = polled ? shm->polled_count + 1 : shm->polled_count - 1;
    link->streak = 0;
    atomic_store_explicit(&link->reader.ring->polled, polled, memory_order_relaxed);
}

/* While the board says that we sleep, we are armed, and every link must keep ringing. */
static bool deserves_polling(const struct shm *shm, const struct shm_link *link)
{
    return link->streak >= STREAK_TO_POLL && shm->polled_count < POLLED_MAX && shm->has_barrier &&
           !atomic_load_explicit(&link->board->shared->asleep, memory_order_relaxed);
}

static NOINLINE void after_bell_visit(struct shm *shm, struct shm_link *link, unsigned count,
                                      bool drained)
{
    if (link->streak_sleep != shm->sleeps) {
        link->streak_sleep = shm->sleeps;
        link->streak = 0;
    }
    link->streak += count;
    if (link->readable && deserves_polling(shm, link))
        set_polled(shm, link, true);
    else if (drained)
        cds_list_del_init(&link->active);
}

/* A writer stores its record and then loads `polled`, with no fence. We clear `polled`, have the
 * kernel run a full fence on every running thread of the writers, and only then read their rings
 * once more. If a writer's load came before that fence, so did its store, and we find the record.
 * If it came after, it saw 0 and rings. A thread that is not running was fenced as it stopped. */
static void stop_polling(struct shm *shm, bool only_quiet)
{
    uint32_t before = shm->polled_count;
    struct shm_link *link;
    cds_list_for_each_entry(link, &shm->active, active) {
        bool quiet = link->reader.position == link->read_at_tick;
        link->read_at_tick = link->reader.position;
        if (link->polled && (quiet || !only_quiet)) {
            set_polled(shm, link, false);
            owe_release(shm, link);
        }
    }
    /* If a filter has since forbidden the call, bells alone are safe from now on. */
    if (shm->polled_count != before && !membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED))
        shm->has_barrier = false;
}

void shm_demote_quiet(struct shm *shm)
{
    if (shm->polled_count)
        stop_polling(shm, true);
}

void shm_arm(struct transport *transport)
{
    struct shm *shm = shm_of(transport);
    if (shm->polled_count)
        stop_polling(shm, false);
    shm->sleeps++;
    for (struct board *board = shm->boards; board; board = board->next)
        atomic_store(&board->shared->asleep, shm->sleeps);
}

bool shm_stop_receiving(struct shm *shm, struct shm_link *link)
{
    set_polled(shm, link, false);
    cds_list_del_init(&link->active);
    if (link->owing)
        shm_settle(shm);
    if (link != shm->pinned_link)
        return false;
    shm->pinned_link = NULL;
    shm->pinned_memory = link->memory;
    shm->pin_held_back = true;
    return true;
}

/* ---- Reading ---- */

/* Reads on from a record that is not a frame, whose length field is given. */
static COLD unsigned read_past_rewind(struct shm *shm, struct shm_link *link, uint64_t length,
                                      struct frame *frames, unsigned max)
{
    unsigned count = 0;
    while (count < max && length < RING_LENGTH_LIMIT) {
        if (!ring_follow_rewind(&link->reader, length)) {
            link->readable = false;
            set_polled(shm, link, false);
            link_failed(&link->link, URDS_REASON_PROTOCOL,
                        "the peer's ring holds a record of %u bytes", (unsigned)length);
            break;
        }
        count += ring_read(&link->reader, &link->link, frames + count, max - count, &length);
    }
    return count;
}

ALWAYS_INLINE unsigned visit(struct shm *shm, struct shm_link *link, struct frame *frames,
                             unsigned max)
{
    uint64_t next;
    unsigned count = ring_read(&link->reader, &link->link, frames, max, &next);
    if (unlikely(next < RING_LENGTH_LIMIT && count < max))
        count += read_past_rewind(shm, link, next, frames + count, max - count);
    if (unlikely(link->reader.position >= link->release_at))
        owe_release(shm, link);
    if (unlikely(!link->polled))
        after_bell_visit(shm, link, count, count < max);
    return count;
}

unsigned shm_poll(struct transport *transport, struct frame *frames, unsigned max)
{
    struct shm *shm = shm_of(transport);
    if (unlikely(shm->owing))
        shm_settle(shm);
    for (struct board *board = shm->boards; board; board = board->next)
        if (unlikely(atomic_load(&board->shared->summary)))
            answer_bells(shm, board);

    unsigned count = 0;
    struct cds_list_head *node = shm->active.next;
    while (node != &shm->active) {
        if (count == max) {
            /* Turn the list, so that the next poll begins where this one had to stop. */
            cds_list_del(&shm->active);
            cds_list_add_tail(&shm->active, node);
            break;
        }
        struct shm_link *link = container_of(node, struct shm_link, active);
        node = node->next;
        count += visit(shm, link, frames + count, max - count);
    }
    /* With no frame out, nothing obliges the engine to poll again, and a writer may be waiting. */
    if (unlikely(shm->owing) && count == 0)
        shm_settle(shm);
    return count;
}
