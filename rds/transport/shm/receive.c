/* The receiving half of the shm fast path: which rings to look at, and when to free their cells.
 *
 * A new link uses its doorbell, which costs the writer two atomic operations for each frame, and
 * costs the reader nothing while the link is quiet. A link that stays busy between sleeps is polled
 * instead, which costs the writer nothing. */
#include "rds/base/barrier.h"
#include "rds/base/shared_memory.h"
#include "rds/transport/shm/link.h"

#define POLLED_MAX 32U
#define STREAK_TO_POLL 256U /* frames; enough to pay for the barrier that ends the polling */
/* A writer blocks only when the ring is nearly full, so delaying this much of a release never holds
 * it up. */
#define RELEASE_STEP (RING_BYTES / 8)

bool shm_register_barrier(void)
{
    return membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
}

/* ---- Freeing cells ---- */

static void schedule_release(struct shm *shm, struct shm_link *link)
{
    if (link->release_due)
        return;
    link->release_due = true;
    link->next_release_due = shm->release_due;
    shm->release_due = link;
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
        doorbell_ring(&link->peer_doorbell);
}

NOINLINE void shm_release_due(struct shm *shm)
{
    for (struct shm_link *link = shm->release_due; link; link = link->next_release_due) {
        link->release_due = false;
        release(shm, link);
    }
    shm->release_due = NULL;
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
        schedule_release(shm, link);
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

static NOINLINE void take_doorbells(struct shm *shm, struct doorbell_table *table)
{
    uint64_t words = atomic_exchange(&table->shared->summary, 0);
    for (; words; words &= words - 1) {
        unsigned word = (unsigned)__builtin_ctzll(words);
        uint64_t doorbells = atomic_exchange(&table->shared->words[word], 0) & table->taken[word];
        for (; doorbells; doorbells &= doorbells - 1)
            shm_activate(shm, table->links[word * 64 + (unsigned)__builtin_ctzll(doorbells)]);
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

/* While the page says that we are asleep, the transport is armed, and every link must keep using
 * its doorbell. */
static bool should_poll(const struct shm *shm, const struct shm_link *link)
{
    return link->streak >= STREAK_TO_POLL && shm->polled_count < POLLED_MAX && shm->has_barrier &&
           !atomic_load_explicit(&link->doorbell_table->shared->asleep, memory_order_relaxed);
}

static NOINLINE void after_doorbell_visit(struct shm *shm, struct shm_link *link, unsigned count,
                                          bool drained)
{
    if (link->streak_sleep != shm->sleeps) {
        link->streak_sleep = shm->sleeps;
        link->streak = 0;
    }
    link->streak += count;
    if (link->readable && should_poll(shm, link))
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
            schedule_release(shm, link);
        }
    }
    /* A seccomp filter may have forbidden the call since we registered. From then on, only
     * doorbells are safe. */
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
    for (struct doorbell_table *table = shm->doorbell_tables; table; table = table->next)
        atomic_store(&table->shared->asleep, shm->sleeps);
}

bool shm_stop_receiving(struct shm *shm, struct shm_link *link)
{
    set_polled(shm, link, false);
    cds_list_del_init(&link->active);
    if (link->release_due)
        shm_release_due(shm);
    if (link != shm->pinned_link)
        return false;
    shm->pinned_link = NULL;
    shm->pinned_memory = link->memory;
    shm->pin_held_back = true;
    return true;
}

/* ---- Reading ---- */

/* Continues reading at a record that is not a frame. `length` is that record's length field. */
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
        schedule_release(shm, link);
    if (unlikely(!link->polled))
        after_doorbell_visit(shm, link, count, count < max);
    return count;
}

unsigned shm_poll(struct transport *transport, struct frame *frames, unsigned max)
{
    struct shm *shm = shm_of(transport);
    if (unlikely(shm->release_due))
        shm_release_due(shm);
    for (struct doorbell_table *table = shm->doorbell_tables; table; table = table->next)
        if (unlikely(atomic_load(&table->shared->summary)))
            take_doorbells(shm, table);

    unsigned count = 0;
    struct cds_list_head *node = shm->active.next;
    while (node != &shm->active) {
        if (count == max) {
            /* Rotate the list, so that the next poll begins where this one had to stop. */
            cds_list_del(&shm->active);
            cds_list_add_tail(&shm->active, node);
            break;
        }
        struct shm_link *link = container_of(node, struct shm_link, active);
        node = node->next;
        count += visit(shm, link, frames + count, max - count);
    }
    /* If we return no frame, the engine need not poll again, so release now in case a writer is
     * waiting. */
    if (unlikely(shm->release_due) && count == 0)
        shm_release_due(shm);
    return count;
}
