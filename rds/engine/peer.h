/* What an endpoint knows of one other endpoint. It outlives the links between them. */
#pragma once

#include "rds/base/cause.h"
#include "rds/base/list.h"
#include "rds/engine/blocks.h"
#include "rds/engine/wire.h"

enum peer_state {
    PEER_DOWN,
    PEER_DIALING,
    PEER_ACCEPTED, /* we said yes, and await the dialler's first frame */
    PEER_UP,
    PEER_CLOSING, /* we say a farewell, take no more messages, and wait for the peer to hang up */
};

/* A message of several frames on its way in. */
struct assembly {
    struct queue_block *block; /* NULL while a duplicate is being skipped */
    uint64_t sequence;         /* 0 if there is none */
    uint32_t length, received;
    bool admitted; /* it has room for the whole message, not just for the frames in flight */
};

struct peer {
    /* ---- Used for every message ---- */
    struct urds_addr addr;
    struct peer *same_bucket;
    struct link *link;
    int (*send)(struct link *link, const void *frame, uint32_t length);
    struct chain send_queue;    /* wire-format records, from the oldest unacknowledged one */
    struct chain_cursor unsent; /* the next record for this link; at is NULL if all have left */
    /* acked <= started <= last_queued. A message has started once any of it was sent. */
    uint64_t acked, started, last_queued;
    uint64_t last_received, ack_sent;
    uint64_t sent, sent_bytes, received, received_bytes;
    uint16_t wire_ports[2];
    uint32_t send_credits;              /* 0 unless the link is up */
    int32_t receive_credits, low_water; /* frames that the peer may still send; when to add more */
    uint32_t plain_limit; /* the longest frame that may take the fast path; 0 bars all */
    uint8_t grant;        /* credits given and not yet told */
    union {
        struct {
            bool writer_blocked, awaits_ack; /* the second: for a notice */
        };
        uint16_t waits_for_ack; /* either, in one load */
    };

    /* ---- Sending ---- */
    struct engine *engine;
    struct cds_list_head due; /* on the engine's list while there may be something to send */
    uint32_t unsent_offset;   /* into the payload of a message of several frames */
    uint64_t replay_until, ack_wanted;
    bool control_owed, probe_owed, ack_asked, peer_not_reading;
    uint8_t credits_to_return;

    /* ---- Receiving ---- */
    struct assembly assembly;
    struct cds_list_head held_back; /* on one of the engine's lists of peers refused credits */
    uint32_t window;                /* its part of the transport's pool */
    bool has_share;                 /* it is sending, so it has a share of the pool */
    bool first_credits_withheld;    /* by our last hello */
    uint64_t other_frames;          /* received frames that completed no new message */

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
    uint64_t incarnation, remote_incarnation; /* the remote one is 0 before the first link */
    struct hello remote_hello;                /* the latest */
    uint8_t close_flag, peer_close_flag;      /* enum wire_flag */
    bool close_flag_sent, failed, broke_protocol;
    struct cds_list_head failing; /* on the engine's list between link_failed and the close */
    struct cause cause;           /* of the last failure */
    enum urds_reason reported_reason, outage_reason;

    /* ---- Timers ---- */
    struct cds_list_head all;
    uint64_t deadline; /* of the present state: the redial, the dial or the farewell */
    uint64_t down_since, trouble_since, acked_at_trouble;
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
