/* The slow path for received frames. It checks every field, because the peer is not trusted. */
#include <stdatomic.h>
#include <string.h>

#include "rds/engine/copy.h"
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

static void receive_data(struct peer *peer, const struct wire_header *header,
                         const struct frame *frame)
{
    uint32_t length = be32toh(header->length);
    struct extension extension = extension_read(header);
    uint64_t received = peer->received;

    if (peer->receive_credits <= peer->grant)
        receive_reject(peer, "the peer sent a frame that it had no credit for");
    else if (header->flags & ~(WIRE_ACK_REQUIRED | WIRE_RETRANSMITTED | WIRE_EXTENDED))
        receive_reject(peer, "a message had a flag that only control frames may have");
    else if (extension.kind == EXTENSION_VOID)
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
    spend_receive_credit(peer);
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
        receive_data(peer, &header, frame);
    else if (header.sequence)
        /* We are closing, and the acknowledgement in our last frame tells the peer that this
         * message was not taken. */
        peer->receive_credits--;
    else if (header.flags & WIRE_EXTENDED)
        receive_transfer(peer, &header, frame);
    else
        receive_control(peer, &header, frame->length);
}
