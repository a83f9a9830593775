#include "rds/engine/transmit.h"

#include <errno.h>
#include <string.h>

#include "rds/engine/announce.h"
#include "rds/engine/copy.h"
#include "rds/engine/credits.h"
#include "rds/engine/receive_queue.h"
#include "rds/engine/send_queue.h"

ALWAYS_INLINE bool add_frame(struct peer *peer, struct wire_header *header, uint32_t head_length,
                             const void *body, uint32_t body_length)
{
    stamp_header(peer, header);
    if (peer->transport->ops->batch_add(peer->link, header, head_length, body, body_length))
        return false;
    note_header_sent(peer);
    peer->send_credits--;
    return true;
}

/* Returns the last record that fits in one frame together with `first` and those between them. */
static uint8_t *last_to_pack(const struct peer *peer, uint8_t *first)
{
    const uint8_t *fill = chain_fill(&peer->send_queue, peer->unsent.block);
    uint32_t limit = peer->engine->config.pack_limit;

    if (record_length(first) > limit)
        return first;
    for (uint8_t *last = first;;) {
        uint8_t *end = last + HEADER_SIZE + record_length(last);
        uint8_t *next = last + record_size(record_length(last));

        if (next == fill || record_flags(next) || record_length(next) > limit ||
            (size_t)(next - first) + HEADER_SIZE + record_length(next) > FRAME_MAX)
            return last;
        /* The padding may still hold bytes of a message to another peer. */
        memset(end, 0, (size_t)(next - end));
        last = next;
    }
}

static bool should_pack(const struct peer *peer)
{
    const struct engine_config *config = &peer->engine->config;

    return config->pack_limit && (!peer->transport->frames_are_cheap || config->packs_cheap_frames);
}

static bool add_packed(struct peer *peer)
{
    uint8_t *first = peer->unsent.at;
    uint8_t *last = last_to_pack(peer, first);
    uint32_t length = (uint32_t)(last - first) + HEADER_SIZE + record_length(last);

    if (!add_frame(peer, (struct wire_header *)first, length, NULL, 0))
        return false;
    peer->started = record_sequence(last);
    cursor_advance(&peer->unsent, &peer->send_queue, align8(length));
    return true;
}

static bool can_send_in_place(const struct peer *peer, const uint8_t *record)
{
    return !record_flags(record) && record_length(record) <= peer->frame_payload;
}

/* Adds the next record to the batch, and the following ones in its block that can also be sent in
 * place. Sequence numbers only rise, so if the first is neither acknowledged nor a replay, the rest
 * are not either. */
static bool add_in_place(struct peer *peer)
{
    const uint8_t *fill = chain_fill(&peer->send_queue, peer->unsent.block);
    uint8_t *record = peer->unsent.at;

    do {
        uint32_t length = record_length(record);

        if (unlikely(!add_frame(peer, (struct wire_header *)record, HEADER_SIZE + length, NULL, 0)))
            return false;
        peer->started = record_sequence(record);
        peer->unsent.at = record += record_size(length);
    } while (record != fill && peer->send_credits && can_send_in_place(peer, record));
    cursor_advance(&peer->unsent, &peer->send_queue, 0);
    return true;
}

/* A replay is never sent in place. The acknowledgement of its first copy can free its block while
 * the device is still reading the second. */
static bool add_copy(struct peer *peer, bool replay)
{
    const uint8_t *record = peer->unsent.at;
    struct wire_header header = *(const struct wire_header *)record;
    uint32_t left = record_is_void(record) ? 0 : record_length(record) - peer->unsent_offset;
    uint32_t fragment = min_u32(left, peer->frame_payload);

    header.flags |= replay ? WIRE_RETRANSMITTED : 0;
    if (!left)
        header.length = 0;
    if (!add_frame(peer, &header, HEADER_SIZE, record + HEADER_SIZE + peer->unsent_offset,
                   fragment))
        return false;
    if (!replay)
        peer->started = record_sequence(record);
    else if (!peer->unsent_offset)
        peer->engine->counters[URDS_SEND_RETRANSMITTED]++;
    peer->unsent_offset += fragment;
    if (fragment == left) {
        peer->unsent_offset = 0;
        send_queue_next(peer, &peer->unsent);
    }
    return true;
}

static bool add_announcement(struct peer *peer, struct wire_header *frame)
{
    if (!add_frame(peer, frame, HEADER_SIZE, NULL, 0))
        return false;
    peer->started = record_sequence(peer->unsent.at);
    send_queue_next(peer, &peer->unsent);
    return true;
}

static bool add_next(struct peer *peer)
{
    uint64_t sequence = record_sequence(peer->unsent.at);
    bool replay = sequence <= peer->replay_until;
    struct wire_header announcement;

    if (sequence <= peer->acked && !peer->unsent_offset) {
        send_queue_next(peer, &peer->unsent);
        return true;
    }
    if (!replay && can_send_in_place(peer, peer->unsent.at))
        return should_pack(peer) ? add_packed(peer) : add_in_place(peer);
    if (!replay && announce_next(peer, &announcement))
        return add_announcement(peer, &announcement);
    return add_copy(peer, replay);
}

static bool may_send_next(const struct peer *peer)
{
    return peer->unsent.at && peer->send_credits && !(record_flags(peer->unsent.at) & RECORD_HELD);
}

/* Returns false if the link had no room. */
static bool send_messages(struct peer *peer)
{
    bool room = true;

    if (!may_send_next(peer))
        return true;
    if (peer->window > SMALL_WINDOW && peer->receive_credits < (int32_t)peer->window)
        credits_grant_early(peer);
    while (room && may_send_next(peer))
        room = add_next(peer);
    peer->transport->ops->batch_send(peer->link);
    if (peer->writer_blocked)
        send_queue_reclaim(peer);
    return room;
}

static bool must_ask_for_ack(const struct peer *peer)
{
    return !peer->ack_asked && peer->acked < peer->ack_wanted &&
           (!peer->unsent.at || record_sequence(peer->unsent.at) > peer->ack_wanted);
}

/* Sends a frame that is only a header. Returns false if the link had no room. */
ALWAYS_INLINE bool send_header(struct peer *peer, struct wire_header *header)
{
    stamp_header(peer, header);

    int result = peer->send(peer->link, header, HEADER_SIZE);

    if (unlikely(result > 0)) {
        result = peer->transport->ops->batch_add(peer->link, header, HEADER_SIZE, NULL, 0);
        peer->transport->ops->batch_send(peer->link);
    }
    if (result)
        return false;
    note_header_sent(peer);
    return true;
}

static NOINLINE bool send_decline(struct peer *peer)
{
    struct wire_header header = {0};

    extension_write(
        &header, (struct extension){.kind = EXTENSION_DECLINE, .address = peer->fetching.declined});
    if (!send_header(peer, &header))
        return false;
    peer->fetching.decline_owed = false;
    return true;
}

/* Control frames need no credit, so a peer whose program is not reading still receives and answers
 * them. */
static bool send_control(struct peer *peer)
{
    bool ask = must_ask_for_ack(peer);

    if (unlikely(peer->fetching.decline_owed) && !send_decline(peer))
        return false;
    if (!ask && !peer->control_owed && !peer->probe_owed && !peer->grant)
        return true;

    struct wire_header header = {.flags = peer->close_flag,
                                 .credits_returned = peer->credits_to_return};

    if (ask || peer->probe_owed)
        header.flags |= WIRE_ACK_REQUIRED;
    if (!cds_list_empty(&peer->held_back) && receive_queue_is_full(peer->engine))
        header.flags |= WIRE_NOT_READING;
    if (!send_header(peer, &header))
        return false;
    peer->ack_asked |= ask;
    peer->control_owed = peer->probe_owed = false;
    peer->credits_to_return = 0;
    peer->close_flag_sent = peer->close_flag != 0;
    peer->engine->counters[URDS_SEND_CONTROL]++;
    return true;
}

/* The buffers' registrations may have been lost with a device since the request was accepted. */
static int post_on_device(struct peer *peer, struct transfer *transfer)
{
    for (uint32_t i = 0; !transfer->done && i < transfer->sge_count; i++)
        if (region_register_memory(peer->engine, transfer->sges[i].registration))
            return -EFAULT;
    return peer->transport->ops->memory->post(peer->link, transfer);
}

/* Starts as many transfers as it can. Returns false if the link had no room. */
static bool post_transfers(struct peer *peer)
{
    struct requests *requests = peer->requests;

    while (requests && requests->unposted && requests->posted < TRANSFER_WINDOW) {
        struct request *request = requests->unposted;
        int result = peer->transport->ops->memory ? post_on_device(peer, &request->transfer)
                                                  : copy_post(peer, &request->transfer);

        if (!result || request->transfer.done)
            requests->last_begun = request->sequence;
        if (result == -EAGAIN)
            return false;
        if (result)
            request_end_transfer(peer, request, URDS_STATUS_FAILED);
        else
            requests_note_posted(requests);
    }
    return true;
}

static bool send_transfers(struct peer *peer)
{
    return peer->state != PEER_UP || (copy_answer(peer) && post_transfers(peer));
}

/* Messages and transfers go first at random. With a fixed order, the second would starve on a link
 * that is always full. */
static bool send_all(struct peer *peer)
{
    if (!peer->requests && !peer->answers)
        return send_messages(peer) && send_control(peer);
    if (peer->control_owed || engine_random(peer->engine) & 1)
        return send_messages(peer) && send_control(peer) && send_transfers(peer);

    bool room = send_transfers(peer);

    return send_messages(peer) && send_control(peer) && room;
}

static bool copy_to_self(struct peer *peer, const uint8_t *record)
{
    if (record_is_void(record))
        return true;
    if (receive_queue_is_full(peer->engine) ||
        !receive_queue_add(peer, record_sequence(record), record + HEADER_SIZE,
                           record_length(record)))
        return false;
    receive_queue_apply_extension(peer->engine, extension_read((const struct wire_header *)record));
    return true;
}

/* Messages to the endpoint's own address need no link. */
static void deliver_to_self(struct peer *peer)
{
    struct engine *engine = peer->engine;

    while (peer->unsent.at) {
        const uint8_t *record = peer->unsent.at;

        if (!copy_to_self(peer, record)) {
            list_add_once(&peer->held_back, &engine->awaiting_reader);
            break;
        }
        peer->acked = peer->started = record_sequence(record);
        send_queue_next(peer, &peer->unsent);
    }
    send_queue_reclaim(peer);
    requests_note_ack(peer);
}

void transmit(struct peer *peer)
{
    if (peer->is_self)
        deliver_to_self(peer);
    else if (!peer_is_linked(peer) || peer->failed || peer->close_flag_sent)
        return;
    else if (!send_all(peer))
        transmit_soon(peer);
}

void transmit_due(struct engine *engine)
{
    struct cds_list_head due;

    list_move_all(&due, &engine->due);
    /* The peer that went first goes last next time. Otherwise it would always be first to get the
     * transport's shared send buffers. */
    struct cds_list_head *first = due.next;

    while (!cds_list_empty(&due))
        transmit(cds_list_entry(list_pop(&due), struct peer, due));
    if (engine->due.next == first) {
        cds_list_del(first);
        cds_list_add_tail(first, &engine->due);
    }
}
