#include "rds/engine/fetch.h"

#include <string.h>

#include "rds/engine/credits.h"
#include "rds/engine/fetch_buffers.h"
#include "rds/engine/receive_queue.h"
#include "rds/engine/schedule.h"

/* A peer's next fetch begins while it has less than this under way. That is four times what a link
 * of 400 Gb/s holds in a round trip of 10 us. More would only delay the link's probes. */
#define PEER_BYTES (2U << 20)
#define SLOW_PEER_BYTES (256U << 10)
#define PEER_FETCHES 32U

enum start {
    START_DONE,
    START_LATER,  /* the peer keeps its place in the line */
    START_NOT_YET /* the peer joins the line again when one of its fetches has ended */
};

static struct deferred_frame *frame_at(struct chain_cursor cursor)
{
    return (struct deferred_frame *)cursor.at;
}

static size_t deferred_size(uint32_t length)
{
    return align8(offsetof(struct deferred_frame, header) + length);
}

static bool is_announcement(const struct deferred_frame *frame)
{
    return extension_read(&frame->header).kind == EXTENSION_ANNOUNCEMENT;
}

static void step(const struct fetching *fetching, struct chain_cursor *cursor)
{
    cursor_advance(cursor, &fetching->frames, deferred_size(frame_at(*cursor)->length));
}

static void find_next_unstarted(struct fetching *fetching)
{
    do
        step(fetching, &fetching->unstarted);
    while (fetching->unstarted.at && !is_announcement(frame_at(fetching->unstarted)));
}

static void look_at_soon(struct peer *peer)
{
    list_add_once(&peer->fetching.ready, &peer->engine->fetches_ready);
    fetches_run_soon(peer->engine);
}

bool fetch_defer(struct peer *peer, const struct wire_header *header, const struct frame *frame)
{
    struct fetching *fetching = &peer->fetching;
    struct chain *chain = &fetching->frames;
    size_t size = deferred_size(frame->length);

    if (!chain_has_room(chain, size)) {
        struct queue_block *block = pool_take(&peer->engine->pool, size, false);

        if (!block)
            return false;
        chain_append(chain, block);
    }

    const struct chain_cursor place = {.at = chain->tail, .block = chain->last};
    struct deferred_frame *copy = frame_at(place);

    *copy = (struct deferred_frame){.length = frame->length, .header = *header};
    memcpy(copy + 1, frame->data + HEADER_SIZE, frame->length - HEADER_SIZE);
    chain->tail += size;
    if (!fetching->deferred++)
        fetching->oldest = place;
    if (!fetching->unstarted.at && is_announcement(copy)) {
        fetching->unstarted = place;
        look_at_soon(peer);
    }
    receive_update_plain(peer);
    return true;
}

void fetch_ended(struct link *link)
{
    link->peer->fetching.ended++;
    link->peer->other_frames++; /* the peer is alive, though its frames wait behind the data */
    look_at_soon(link->peer);
}

const struct deferred_frame *fetch_peek(const struct peer *peer)
{
    const struct deferred_frame *frame = frame_at(peer->fetching.oldest);

    return frame && (peer->fetching.ended || !is_announcement(frame)) ? frame : NULL;
}

static void set_slow(struct peer *peer, bool slow)
{
    peer->engine->slow_fetches += (uint32_t)slow - peer->fetching.slow;
    peer->fetching.slow = slow;
}

static void end_fetch(struct peer *peer, uint32_t length)
{
    struct fetching *fetching = &peer->fetching;

    fetching->begun--;
    fetching->ended--;
    fetching->bytes -= length;
    peer->engine->fetching_bytes -= length;
    if (fetching->watched && !--fetching->watched)
        set_slow(peer, peer->engine->now >= fetching->slow_at);
    if (!fetching->begun && !fetching->unstarted.at)
        set_slow(peer, false);
}

void fetch_pop(struct peer *peer)
{
    struct fetching *fetching = &peer->fetching;
    const struct deferred_frame *frame = frame_at(fetching->oldest);

    if (frame->buffer)
        end_fetch(peer, be32toh(frame->header.length));
    fetching->deferred--;
    step(fetching, &fetching->oldest);
    while (fetching->frames.first != fetching->oldest.block)
        chain_drop_first(&fetching->frames, &peer->engine->pool);
}

/* The message is the oldest deferred one, so no READ is under way. The peer will send it again in
 * frames, and all that it has sent since. */
static void decline(struct peer *peer, uint64_t sequence)
{
    peer->fetching.declined = sequence;
    peer->fetching.decline_owed = true;
    transmit_soon(peer);
    peer->fetching.unstarted = (struct chain_cursor){0};
    while (peer->fetching.deferred) {
        fetch_pop(peer);
        spend_receive_credit(peer);
    }
    set_slow(peer, false);
}

/* Any message may begin while the budget is not used up, so small ones cannot starve a large one.
 * But slow senders would make the others wait for as long as they take, so while there is one, the
 * higher limit applies, as it does to reassembly. */
static bool has_room(const struct engine *engine, uint32_t length)
{
    return engine->fetching_bytes < engine->config.fetch_budget ||
           (engine->slow_fetches &&
            engine->fetching_bytes + 4 * (size_t)length <= engine->config.assembly_limit);
}

static bool may_have_another(const struct peer *peer)
{
    const struct fetching *fetching = &peer->fetching;

    return peer->state == PEER_UP && !peer->failed && !peer->ignores_frames &&
           fetching->unstarted.at && fetching->begun < PEER_FETCHES &&
           fetching->bytes < (fetching->slow ? SLOW_PEER_BYTES : PEER_BYTES);
}

/* Returns false if the link had no room. It leaves frame->buffer NULL if there is no memory. */
static bool begin_fetch(struct peer *peer, const struct announcement *message,
                        struct deferred_frame *frame)
{
    const struct rendezvous_ops *ops = peer->transport->ops->rendezvous;

    if (ops->map) {
        frame->buffer = ops->map(peer->link, message, &frame->payload);
        if (frame->buffer)
            fetch_ended(peer->link);
        return true;
    }

    struct message_buffer *buffer = fetch_buffer_take(peer->link, message->length);

    if (!buffer)
        return true;
    if (ops->read(peer->link, message, buffer)) {
        fetch_buffer_give(peer->engine, buffer, 0);
        return false;
    }
    frame->buffer = buffer;
    frame->payload = buffer->bytes;
    return true;
}

static enum start start_next(struct peer *peer)
{
    if (!may_have_another(peer))
        return START_NOT_YET;

    struct fetching *fetching = &peer->fetching;
    struct deferred_frame *frame = frame_at(fetching->unstarted);
    struct extension extension = extension_read(&frame->header);
    const struct announcement message = {.sequence = be64toh(frame->header.sequence),
                                         .address = extension.address,
                                         .key = extension.key,
                                         .length = be32toh(frame->header.length)};

    if (!has_room(peer->engine, message.length))
        return START_LATER;
    if (!begin_fetch(peer, &message, frame)) {
        fetches_run_soon(peer->engine);
        return START_LATER;
    }
    if (!frame->buffer) {
        if (fetching->unstarted.at == fetching->oldest.at)
            decline(peer, message.sequence);
        return START_NOT_YET;
    }
    fetching->begun++;
    fetching->bytes += message.length;
    peer->engine->fetching_bytes += message.length;
    find_next_unstarted(fetching);
    return START_DONE;
}

void fetch_wait_for_turn(struct peer *peer)
{
    if (peer->fetching.unstarted.at)
        list_add_once(&peer->fetching.waiting, &peer->engine->fetches_waiting);
}

void fetches_start(struct engine *engine)
{
    struct cds_list_head *line = &engine->fetches_waiting, passed_over;

    CDS_INIT_LIST_HEAD(&passed_over);
    while (!cds_list_empty(line) && !receive_queue_is_full(engine) && has_room(engine, 1)) {
        struct peer *peer = cds_list_entry(list_pop(line), struct peer, fetching.waiting);
        enum start outcome = start_next(peer);

        if (outcome == START_DONE)
            fetch_wait_for_turn(peer);
        else if (outcome == START_LATER)
            cds_list_add_tail(&peer->fetching.waiting, &passed_over);
    }
    cds_list_splice(&passed_over, line);
}

void fetch_abort(struct peer *peer)
{
    struct engine *engine = peer->engine;
    struct fetching *fetching = &peer->fetching;

    for (struct chain_cursor cursor = fetching->oldest; cursor.at; step(fetching, &cursor))
        if (frame_at(cursor)->buffer)
            fetch_buffer_abandon(frame_at(cursor)->buffer);
    chain_clear(&fetching->frames, &engine->pool);
    engine->fetching_bytes -= fetching->bytes;
    set_slow(peer, false);
    cds_list_del(&fetching->ready);
    cds_list_del(&fetching->waiting);
    fetching_init(fetching);
    if (!cds_list_empty(&engine->fetches_waiting))
        fetches_run_soon(engine);
}

/* A peer is slow if the fetches that one sweep found under way have not all ended in time. It stays
 * so until a later set of them has. */
static void note_slowness(struct peer *peer)
{
    struct engine *engine = peer->engine;
    struct fetching *fetching = &peer->fetching;

    if (!fetching->watched) {
        fetching->watched = fetching->begun;
        fetching->slow_at = engine->now + SLOW_SENDER_TIME;
    }
    if (fetching->watched && !fetching->slow && engine_is_due(engine, fetching->slow_at)) {
        set_slow(peer, true);
        fetches_run_soon(engine);
    }
}

void fetch_sweep(struct peer *peer)
{
    if (!peer->fetching.deferred)
        return;
    note_slowness(peer);
    /* This holds the peer back, and tells it that our program is not reading. */
    if (!peer->fetching.begun && receive_queue_is_full(peer->engine))
        credits_replenish(peer);
}
