/* An endpoint's state for one other endpoint. It outlives the links between the two. */
#pragma once

#include "rds/base/cause.h"
#include "rds/base/list.h"
#include "rds/engine/blocks.h"
#include "rds/engine/wire.h"

enum peer_state {
    PEER_DOWN,
    PEER_DIALING,
    PEER_ACCEPTED, /* we accepted, and wait for the dialler's first frame */
    PEER_UP,
    /* We send a goodbye or a reset, take no more messages, and wait for the peer to disconnect. */
    PEER_CLOSING,
};

/* A message of several frames that is being reassembled. */
struct assembly {
    struct queue_block *block; /* NULL while a duplicate is being skipped */
    uint64_t sequence;         /* 0 if there is none */
    uint32_t length, received;
    /* The block can hold the whole message. Otherwise it holds only the frames that the peer
     * already has credits for. */
    bool admitted;
    bool slow;        /* it has held its memory for SLOW_SENDER_TIME */
    uint64_t slow_at; /* when it will have; 0 until a sweep has seen it admitted */
    /* `received` when we last showed the sender that we are alive, and when we may do so again. */
    uint32_t answered;
    uint64_t answer_at;
};

/* See announce.h. */
struct announcing {
    struct queue_block *spares;
    uint64_t spares_expire_at; /* 0 until a sweep has seen them unused */
    uint64_t paused_until;     /* no block is allocated before then */
};

/* See fetch.h. */
struct fetching {
    struct chain frames; /* of struct deferred_frame */
    struct chain_cursor oldest;
    struct chain_cursor unstarted; /* the first announcement whose fetch has not begun */
    uint32_t deferred;             /* how many frames there are */
    /* The fetches of undelivered messages that have begun, how many of those have ended, and the
     * length of them all. */
    uint32_t begun, ended, bytes;
    uint32_t watched; /* how many of them must end by slow_at */
    bool slow, decline_owed;
    uint64_t slow_at;
    uint64_t declined; /* messages are dropped until this one comes again; 0 if there is none */
    struct cds_list_head ready, waiting; /* on the engine's fetches_ready and fetches_waiting */
};

static inline void fetching_init(struct fetching *fetching)
{
    *fetching = (struct fetching){0};
    CDS_INIT_LIST_HEAD(&fetching->ready);
    CDS_INIT_LIST_HEAD(&fetching->waiting);
}

struct peer {
    /* ---- Used for every message ---- */
    struct urds_addr addr;
    struct peer *same_bucket;
    struct link *link;
    int (*send)(struct link *link, const void *frame, uint32_t length);
    struct chain send_queue; /* wire-format records, from the oldest unacknowledged one */
    /* The next record to send on this link. Its `at` is NULL if all have been sent. */
    struct chain_cursor unsent;
    /* These are sequence numbers, and acked <= started <= last_queued. A message has started once
     * any part of it has been sent. */
    uint64_t acked, started, last_queued;
    uint64_t last_received, ack_sent;
    uint64_t sent, sent_bytes, received, received_bytes;
    uint16_t wire_ports[2];
    uint32_t send_credits; /* 0 unless the link is up */
    /* The peer may send receive_credits more frames. We grant more when that falls to low_water. */
    int32_t receive_credits, low_water;
    /* The longest frame that may take the fast path, or 0 if none may. */
    uint32_t plain_limit;
    uint8_t grant; /* credits that the next frame will grant */
    union {
        struct {
            /* A send has returned -EAGAIN; a notice is waiting for an acknowledgement. */
            bool writer_blocked, awaits_ack;
        };
        uint16_t waits_for_ack; /* tests both flags with one load */
    };
    struct engine *engine;
    /* The record that send_now is sending. Keeping it here spares saving a register. */
    uint8_t *sending;

    /* ---- Sending ---- */
    struct cds_list_head due; /* on the engine's list while there may be something to send */
    uint32_t unsent_offset;   /* into the payload of a message of several frames */
    uint64_t cancelled;       /* how many of `sent` were cut from the end of the send queue */
    uint64_t replay_until, ack_wanted;
    bool control_owed, probe_owed, ack_asked, peer_not_reading;
    uint8_t credits_to_return;
    struct announcing announcing;

    /* ---- Receiving ---- */
    struct assembly assembly;
    struct fetching fetching;
    /* While its credits are withheld, this is on the engine's awaiting_reader or awaiting_room
     * list. */
    struct cds_list_head held_back;
    uint32_t window;             /* its part of the transport's pool */
    bool has_share;              /* it is sending, so it has a share of the pool */
    bool first_credits_withheld; /* our last hello had HELLO_NO_CREDITS */
    uint64_t other_frames;       /* received frames that completed no new message */

    /* ---- Remote memory; NULL until needed ---- */
    struct requests *requests;
    struct answers *answers;

    /* ---- The link and the session ---- */
    enum peer_state state;
    struct transport *transport;
    struct urds_addr local;
    uint32_t frame_payload; /* of a full frame on this link */
    uint8_t tos;
    bool is_self;
    /* remote_incarnation is 0 until the first link is up. */
    uint64_t incarnation, remote_incarnation;
    struct hello remote_hello;           /* the last one that was received */
    uint8_t close_flag, peer_close_flag; /* enum wire_flag */
    bool close_flag_sent, failed, ignores_frames;
    bool refused_crossing_dial;   /* since our current dial began */
    struct cds_list_head failing; /* on the engine's list between link_failed and the close */
    struct cause cause;           /* of the last failure */
    enum urds_reason reported_reason, outage_reason;

    /* ---- Timers ---- */
    struct cds_list_head all;
    /* When to redial in PEER_DOWN. In the other states, when the handshake or the close times
     * out. */
    uint64_t deadline;
    uint64_t down_since, failing_since, acked_at_failure;
    uint32_t failures, probes_unanswered;
    uint64_t heard_at, probed_at, sent_at, received_at, ack_owed_since;
    uint64_t swept_frames, swept_sent, swept_received, swept_ack_sent;

    /* ---- Reports ---- */
    struct urds_path path;
    uint64_t attempts, resets, attempt_at, connected_at, reset_at;
    struct packet_counts packets;
    uint64_t packets_counted_at;
    uint32_t published_slot;
};

static inline bool peer_has_unacked(const struct peer *peer)
{
    return peer->acked < peer->last_queued;
}

static inline bool peer_is_linked(const struct peer *peer)
{
    return peer->state == PEER_UP || peer->state == PEER_CLOSING;
}

/* Every frame carries the acknowledgement and the new credits. */
ALWAYS_INLINE void stamp_header(const struct peer *peer, struct wire_header *header)
{
    header->ack = htobe64(peer->last_received);
    header->credits_granted = peer->grant;
}

ALWAYS_INLINE void note_header_sent(struct peer *peer)
{
    peer->ack_sent = peer->last_received;
    peer->grant = 0;
}

ALWAYS_INLINE void note_arrival(struct peer *peer, uint64_t sequence, uint32_t length)
{
    peer->last_received = sequence;
    peer->received++;
    peer->received_bytes += length;
}
