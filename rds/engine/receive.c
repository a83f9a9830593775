#include "rds/engine/receive.h"

#include "rds/base/error.h"
#include "rds/engine/fetch.h"
#include "rds/engine/receive_queue.h"
#include "rds/engine/transmit.h"

/* This limit makes a call return even if frames without a message keep arriving. */
#define PEEK_POLLS 64

static NOINLINE void pin_borrowed_frame(struct engine *engine)
{
    struct link *link = engine->borrowed_frame->link;

    link->transport->ops->pin(link->transport, engine->borrowed_frame);
    engine->pinned_transport = link->transport;
    engine->pinned_link = link;
    engine->borrowed_frame = NULL;
    engine->receive_needs_slow_path = true;
}

bool receive_refill(struct engine *engine)
{
    if (unlikely(engine->borrowed_frame))
        pin_borrowed_frame(engine);
    if (unlikely(engine->fetches_due))
        receive_deferred(engine);
    if (!cds_list_empty(&engine->due))
        transmit_due(engine);
    for (unsigned left = engine->polled_count; left; left--) {
        if (++engine->poll_turn >= engine->polled_count)
            engine->poll_turn = 0;
        if (poll_transport(engine, engine->polled[engine->poll_turn]))
            return true;
    }
    /* The poll may have ended fetches, and made room for sends that were refused. */
    if (unlikely(engine->fetches_due))
        receive_deferred(engine);
    if (unlikely(!cds_list_empty(&engine->due)))
        transmit_due(engine);
    engine->drained = true;
    return false;
}

static bool find_message(struct engine *engine, struct plain_frame *plain)
{
    for (unsigned polls = 0; !engine->receive_queue.count;) {
        if (engine->next_frame == engine->frames_end &&
            (polls++ == PEEK_POLLS || !receive_refill(engine)))
            return engine->receive_queue.count != 0;
        if (frame_is_plain(engine->next_frame, plain))
            return true;
        receive_frame_slowly(engine->next_frame++);
    }
    return true;
}

bool receive_peek(struct engine *engine)
{
    struct plain_frame plain;

    return find_message(engine, &plain);
}

void receive_drain(struct engine *engine, unsigned polls)
{
    do {
        while (engine->next_frame != engine->frames_end)
            receive_frame_slowly(engine->next_frame++);
    } while (polls-- && receive_refill(engine));
    if (engine->borrowed_frame)
        pin_borrowed_frame(engine);
    for (unsigned i = 0; i < engine->polled_count; i++)
        engine->polled[i]->ops->poll(engine->polled[i], engine->frames, 0);
}

static void resume_after_read(struct engine *engine)
{
    credits_resume_after_read(engine);
    if (unlikely(!cds_list_empty(&engine->fetches_waiting)))
        fetches_start(engine);
}

void receive_release_borrowed(struct engine *engine)
{
    engine->borrowed_frame = NULL;
    if (engine->pinned_transport) {
        engine->pinned_transport->ops->unpin(engine->pinned_transport);
        engine->pinned_transport = NULL;
        engine->pinned_link = NULL;
    }
    receive_queue_reclaim(engine);
    resume_after_read(engine);
    engine->receive_needs_slow_path =
        engine->receive_queue.count || engine->received_cookie || engine->fetches_due;
}

static ssize_t receive_from_queue(struct engine *engine, struct urds_addr *from, size_t room,
                                  const void **data)
{
    const struct received_message *record =
        (const struct received_message *)engine->receive_queue.oldest.at;

    if (record->length > room)
        return refuse_short_buffer(record->length, room);
    if (from)
        *from = record->from;
    *data = received_message_payload(record);
    engine->received_cookie = record->cookie;
    receive_queue_pop(engine);
    resume_after_read(engine);
    return record->length;
}

ssize_t receive_slowly(struct engine *engine, struct urds_addr *from, size_t room,
                       const void **data)
{
    struct plain_frame plain = {0};

    if (engine->receive_needs_slow_path)
        receive_release_borrowed(engine);
    if (!find_message(engine, &plain))
        return -EAGAIN;
    if (engine->receive_queue.count)
        return receive_from_queue(engine, from, room, data);
    if (engine->next_frame->length - HEADER_SIZE > room)
        return refuse_short_buffer(engine->next_frame->length - HEADER_SIZE, room);
    engine->received_cookie = 0;
    return receive_plain(engine, &plain, from, data);
}
