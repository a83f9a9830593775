/* The slow path for received frames. It checks every field, because the peer is not trusted. */
#include <stdatomic.h>
#include <string.h>

#include "rds/engine/announce.h"
#include "rds/engine/copy.h"
#include "rds/engine/fetch.h"
#include "rds/engine/receive.h"
#include "rds/engine/receive_queue.h"
#include "rds/engine/send_queue.h"
#include "rds/engine/session.h"
#include "rds/engine/transmit.h"

/* The message has not been acknowledged, so the peer will send it again on the next link. */
static void out_of_memory(struct peer *peer, uint32_t length)
{
    link_failed(peer->link, URDS_REASON_RESOURCES, "no memory for a message of %u bytes", length);
    receive_stop(peer);
}

void receive_unblock(struct peer *peer)
{
    if (peer->unsent.at)
        transmit_soon(peer);
    if (peer->writer_blocked)
        send_queue_reclaim(peer);
    if (peer->awaits_ack)
        requests_note_ack(peer);
}

/* The fence keeps the compiler from reading the frame again in place of the copy. */
static struct wire_header copy_header(const uint8_t *data)
{
    struct wire_header header;

    memcpy(&header, data, sizeof(header));
    atomic_signal_fence(memory_order_seq_cst);
    return header;
}

static void receive_control(struct peer *peer, const struct wire_header *header, uint32_t length)
{
    bool not_reading = header->flags & WIRE_NOT_READING;

    peer->engine->counters[URDS_RECV_CONTROL]++;
    if (length != HEADER_SIZE || header->length) {
        receive_reject(peer, "a control frame had a payload");
        return;
    }
    if (header->credits_returned && peer->state == PEER_UP &&
        !credits_take_back(peer, header->credits_returned)) {
        receive_reject(peer, "the peer returned credits that it did not have");
        return;
    }
    peer->engine->counters[URDS_CONG_SEND_BLOCKED] += not_reading && !peer->peer_not_reading;
    peer->peer_not_reading = not_reading;
    if (header->flags & WIRE_CLOSE_FLAGS) {
        session_receive_close(peer, header->flags & WIRE_CLOSE_FLAGS);
        receive_stop(peer);
    }
}

static void receive_fragment(struct peer *peer, const struct wire_header *header,
                             const struct frame *frame)
{
    const struct assembly *assembly = &peer->assembly;
    uint64_t sequence = be64toh(header->sequence);
    uint32_t length = be32toh(header->length), fragment = frame->length - HEADER_SIZE;

    if (!assembly->sequence && !assembly_begin(peer, sequence, length))
        out_of_memory(peer, length);
    else if (sequence != assembly->sequence || length != assembly->length)
        receive_reject(peer, "a message began in the middle of another");
    else if (fragment != min_u32(length - assembly->received, peer->frame_payload))
        receive_reject(peer, "a fragment had the wrong length");
    else if (!assembly_add(peer, frame->data + HEADER_SIZE, fragment))
        receive_reject(peer, "the peer sent fragments that it had no credit for");
    else if (!assembly->sequence)
        credits_resume_assemblies(peer->engine);
    receive_update_plain(peer);
}

/* One message, or several packed end to end, each with its header and padded to 8 bytes. */
static void receive_whole_messages(struct peer *peer, struct wire_header header,
                                   const struct frame *frame)
{
    for (size_t offset = 0;; header = copy_header(frame->data + offset)) {
        uint64_t sequence = be64toh(header.sequence);
        uint32_t length = be32toh(header.length);
        size_t end = offset + HEADER_SIZE + length;

        if (!sequence || length > peer->engine->config.max_message || end > frame->length ||
            (end < frame->length && align8(end) + HEADER_SIZE > frame->length)) {
            receive_reject(peer, "a message's length did not match its frame");
            return;
        }
        if (sequence <= peer->last_received) {
            peer->engine->counters[URDS_RECV_DROP_OLD_SEQ]++;
        } else if (!receive_queue_add(peer, sequence, frame->data + offset + HEADER_SIZE, length)) {
            out_of_memory(peer, length);
            return;
        }
        if (end == frame->length)
            return;
        offset = align8(end);
    }
}

static void receive_void(struct peer *peer, const struct wire_header *header, uint32_t length)
{
    if (length != HEADER_SIZE || header->length || peer->assembly.sequence)
        receive_reject(peer, "a void message had a payload, or came in the middle of another");
    else
        peer->last_received = max_u64(peer->last_received, be64toh(header->sequence));
}

static void receive_transfer(struct peer *peer, const struct wire_header *header,
                             const struct frame *frame)
{
    /* While we are closing the link, transfer frames are ignored. The next link repeats the
     * transfer. */
    const char *violation = peer->state == PEER_UP
                                ? copy_receive_frame(peer, header, frame->data + HEADER_SIZE,
                                                     frame->length - HEADER_SIZE)
                                : NULL;

    if (violation)
        receive_reject(peer, violation);
}

/* The peer has dropped this message and all after it. Nothing is announced twice, so it cannot make
 * us go back again. */
static void receive_decline(struct peer *peer, uint64_t sequence)
{
    struct chain_cursor oldest = send_queue_after(peer, peer->acked);

    if (!oldest.at || record_sequence(oldest.at) != sequence || sequence > peer->started ||
        sequence <= peer->replay_until || !oldest.block->home) {
        receive_reject(peer, "the peer declined a message that was not announced");
        return;
    }
    announce_revoke(peer);
    announce_pause(peer);
    peer->replay_until = peer->started;
    peer->ack_asked = false;
    send_queue_rewind(peer);
    transmit_soon(peer);
}

static void receive_unnumbered(struct peer *peer, const struct wire_header *header,
                               const struct frame *frame)
{
    struct extension extension = extension_read(header);

    if (!(header->flags & WIRE_EXTENDED))
        receive_control(peer, header, frame->length);
    else if (extension.kind != EXTENSION_DECLINE)
        receive_transfer(peer, header, frame);
    else if (peer->state == PEER_UP)
        receive_decline(peer, extension.address);
}

static void receive_data(struct peer *peer, const struct wire_header *header,
                         const struct frame *frame)
{
    uint32_t length = be32toh(header->length);
    struct extension extension = extension_read(header);
    uint64_t received = peer->received;

    if (extension.kind == EXTENSION_VOID)
        receive_void(peer, header, frame->length);
    else if (header->flags & WIRE_EXTENDED && extension.kind != EXTENSION_MESSAGE)
        receive_reject(peer, "a message had an unknown extension");
    else if (length > peer->engine->config.max_message)
        receive_reject(peer, "a message was longer than this endpoint's max_message");
    else if (peer->assembly.sequence || length > peer->frame_payload)
        receive_fragment(peer, header, frame);
    else
        receive_whole_messages(peer, *header, frame);
    if (extension.kind && peer->received != received)
        receive_queue_apply_extension(peer->engine, extension);
}

/* Returns how a frame with a sequence number breaks the protocol, or NULL. */
static const char *check_numbered(const struct peer *peer, const struct wire_header *header,
                                  uint32_t frame_length, bool announces)
{
    uint32_t length = be32toh(header->length);

    if (credits_unspent(peer) <= 0)
        return "the peer sent a frame that it had no credit for";
    if (header->flags & ~(WIRE_ACK_REQUIRED | WIRE_RETRANSMITTED | WIRE_EXTENDED))
        return "a message had a flag that only control frames may have";
    if (!announces)
        return NULL;
    if (!peer->transport->rendezvous_min)
        return "the peer announced a message, though this endpoint takes only frames";
    if (length > peer->engine->config.max_message)
        return "a message was longer than this endpoint's max_message";
    if (frame_length != HEADER_SIZE || length <= FRAME_PAYLOAD)
        return "an announcement had a payload, or was of a message that fits a frame";
    return NULL;
}

static void receive_numbered(struct peer *peer, const struct wire_header *header,
                             const struct frame *frame)
{
    struct fetching *fetching = &peer->fetching;
    bool announces =
        header->flags & WIRE_EXTENDED && extension_read(header).kind == EXTENSION_ANNOUNCEMENT;
    const char *violation = check_numbered(peer, header, frame->length, announces);

    if (violation) {
        receive_reject(peer, violation);
        return;
    }
    if (be64toh(header->sequence) == fetching->declined) {
        fetching->declined = 0;
        receive_update_plain(peer);
    }
    if (fetching->declined) {
        spend_receive_credit(peer);
    } else if (!announces && !fetching->deferred) {
        receive_data(peer, header, frame);
        spend_receive_credit(peer);
    } else if (!fetch_defer(peer, header, frame)) {
        out_of_memory(peer, frame->length);
    }
}

/* Returns false if the message was not taken, which leaves its buffer to fetch_abort. */
static bool receive_fetched(struct peer *peer, const struct deferred_frame *frame)
{
    const struct fetched_message message = {frame->buffer, frame->payload};
    uint64_t sequence = be64toh(frame->header.sequence);
    uint32_t length = be32toh(frame->header.length);

    if (sequence <= peer->last_received || peer->assembly.sequence)
        receive_reject(peer, "an announcement was a replay, or came in the middle of a message");
    else if (!receive_queue_add_fetched(peer, sequence, message, length))
        out_of_memory(peer, length);
    else
        transmit_control_soon(peer); /* the sender needs its buffer back */
    return !peer->ignores_frames;
}

/* Once a link is closing, its last acknowledgement is final, and nothing more may be delivered. */
static void receive_deferred_frames(struct peer *peer)
{
    const struct deferred_frame *next;

    while (peer->state == PEER_UP && !peer->ignores_frames && (next = fetch_peek(peer))) {
        const struct frame frame = {
            .data = (const uint8_t *)&next->header, .link = peer->link, .length = next->length};

        if (!next->buffer)
            receive_data(peer, &next->header, &frame);
        else if (!receive_fetched(peer, next))
            return;
        fetch_pop(peer);
        spend_receive_credit(peer);
    }
}

static void receive_from_ready_peers(struct engine *engine)
{
    while (!cds_list_empty(&engine->fetches_ready)) {
        struct peer *peer =
            cds_list_entry(list_pop(&engine->fetches_ready), struct peer, fetching.ready);

        receive_deferred_frames(peer);
        receive_update_plain(peer);
        fetch_wait_for_turn(peer);
    }
}

void receive_deferred(struct engine *engine)
{
    do {
        engine->fetches_due = false;
        receive_from_ready_peers(engine);
        fetches_start(engine);
    } while (!cds_list_empty(&engine->fetches_ready));
}

void receive_frame_slowly(const struct frame *frame)
{
    struct peer *peer = frame->link->peer;
    struct wire_header header = copy_header(frame->data);

    if (peer->ignores_frames)
        return;
    if (peer->state == PEER_ACCEPTED)
        session_link_up(peer);
    peer->other_frames++;
    if (peer->state == PEER_DIALING) {
        receive_reject(peer, "the peer sent a frame before it had accepted the link");
        return;
    }
    if (be64toh(header.ack) > peer->started) {
        receive_reject(peer, "the peer acknowledged a message that was never sent");
        return;
    }
    take_ack_and_credits(peer, be64toh(header.ack),
                         peer->state == PEER_UP ? header.credits_granted : 0);
    if (header.flags & WIRE_ACK_REQUIRED)
        transmit_control_soon(peer);
    if (header.sequence && peer->state == PEER_UP)
        receive_numbered(peer, &header, frame);
    else if (header.sequence)
        /* We are closing, and the acknowledgement in our last frame tells the peer that this
         * message was not taken. */
        peer->receive_credits--;
    else
        receive_unnumbered(peer, &header, frame);
}
