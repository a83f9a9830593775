/* The inside of a relayed endpoint, which is a client of a gateway. The two share memory that holds
 * rings of messages, events and notices, and a socket carries calls and doorbells between them: see
 * rds/relay/format.h. A function here that takes a struct urds_endpoint is an operation of struct
 * backend_ops. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rds/backend/requests.h"
#include "rds/base/cookie.h"
#include "rds/base/error.h"
#include "rds/base/event_queue.h"
#include "rds/base/undelivered.h"
#include "rds/relay/format.h"

#define BOUNCE_SIZE_CLASSES 31

/* A peer that the endpoint has sent to. Each has a slot of completion counters in the shared
 * memory, which the gateway advances. At the limit on peers, an idle destination is reused for a
 * new address, and its running totals carry on from where they were. */
struct destination {
    struct urds_addr addr; /* first, because it is the key in the endpoint's tree */
    uint32_t slot;
    uint64_t total_messages, total_bytes; /* running totals, to compare with the slot's */
    uint64_t undelivered_seen;            /* the slot's count of losses, when we last read it */
    uint64_t first_id, last_id;           /* of the outstanding messages */
    uint64_t sent, sent_bytes, received, received_bytes; /* for the present address only */

    struct cds_list_head blocked; /* in the endpoint's list from -EAGAIN until there is room */
    uint32_t blocked_length;      /* of the message that was refused */
    bool blocked_on_request_id;   /* that message also needs a free request id */
};

/* A part of the bounce area in the shared memory. Its size is a power of two, so a free one fits
 * any later need of the same size class. */
struct bounce_buffer {
    struct bounce_buffer *next_free;
    uint64_t offset;
    unsigned order;
};

/* An open request. The gateway knows it by its place in the endpoint's array, plus 1. */
struct request_slot {
    struct pending_request *pending; /* NULL if the slot is free */
    struct bounce_buffer *bounce;    /* NULL unless it has a transfer */
};

struct relayed_endpoint {
    struct urds_endpoint base;
    struct urds_path path;
    struct private_gateway *private_gateway; /* NULL if the gateway is another process's */
    struct event_queue events;

    struct watch socket; /* inactive while there is no gateway */
    struct watch retry;  /* a timer, for looking for the next gateway */
    struct watch memory; /* the descriptor of the shared memory */
    struct relay relay;
    uint32_t serial;   /* of the last call */
    bool has_loopback; /* as the latest gateway said */
    uint64_t next_socket_poll, detached_at;

    void *destination_tree;
    struct destination *destinations[RELAY_FLOWS];
    uint32_t destination_count;
    struct undelivered undelivered;
    struct cds_list_head blocked;
    bool writable; /* URDS_WRITABLE has yet to be reported */
    uint64_t last_id;
    uint8_t *outgoing; /* what urds_send_reserve hands out; allocated when first needed */
    struct destination *reserved_for;
    uint32_t reserved_length;
    size_t borrowed_size; /* of the record that the program has borrowed, or 0 */
    uint64_t received_cookie;

    struct cds_list_head regions;
    struct request_queue requests;
    struct request_slot request_slots[RELAY_REQUEST_IDS];
    uint32_t next_request_slot;
    struct bounce_buffer *free_bounce[BOUNCE_SIZE_CLASSES];
    uint64_t bounce_used;
};

static inline struct relayed_endpoint *relayed_of(const struct urds_endpoint *endpoint)
{
    return (struct relayed_endpoint *)endpoint;
}

static inline bool relayed_is_attached(const struct relayed_endpoint *client)
{
    return client->socket.active;
}

static inline void relayed_count(struct relayed_endpoint *client, enum urds_counter counter,
                                 uint64_t amount)
{
    atomic_fetch_add(&client->relay.control->counters[counter], amount);
}

/* ---- private_gateway.c ---- */

/* Returns a socket to the gateway for the endpoint's address, after starting one in this process if
 * there is none. Fails through explain(). */
int relayed_find_gateway(struct relayed_endpoint *client);
/* Stops the gateway, if it is this process's and no other endpoint uses it. */
void relayed_leave_gateway(struct relayed_endpoint *client);

/* ---- attach.c ---- */

/* Takes over the socket, even if it fails. Fails through explain(). */
int relayed_attach(struct relayed_endpoint *client, int socket);
void relayed_detach(struct relayed_endpoint *client);
/* Asks the gateway, and waits for its reply, which may be NULL. Fails through explain(), with
 * -ECONNRESET if there is no gateway. */
int relayed_call(struct relayed_endpoint *client, struct relay_call call,
                 struct relay_reply *reply);
/* Finds out whether the gateway has gone or come back. That takes a system call, so it does nothing
 * until next_socket_poll. */
void relayed_poll_gateway(struct relayed_endpoint *client);

/* ---- events.c ---- */

/* Moves the gateway's events to the endpoint's own queue. */
void relayed_collect_events(struct relayed_endpoint *client);
/* Adds an event whose cause is that the gateway has gone, and fills in all that follows from that.
 */
void relayed_add_event(struct relayed_endpoint *client, const struct destination *destination,
                       struct urds_event event);
bool relayed_next_event(struct urds_endpoint *endpoint, struct urds_event *event);

/* ---- destinations.c ---- */

struct destination *destination_find(struct relayed_endpoint *client, const struct urds_addr *addr);
/* These two fail through explain(). */
int destination_check(const struct relayed_endpoint *client, const struct urds_addr *addr);
int destination_get(struct relayed_endpoint *client, const struct urds_addr *addr,
                    struct destination **found);
/* How many messages, and how many bytes of records, the gateway has not finished with. */
uint64_t destination_outstanding(const struct relayed_endpoint *client,
                                 const struct destination *destination);
uint64_t destination_outstanding_bytes(const struct relayed_endpoint *client,
                                       const struct destination *destination);
/* Whether the peer (NULL: any peer) has lost messages since this last said so. */
bool destinations_take_undelivered(struct relayed_endpoint *client, const struct urds_addr *peer);
/* Reports every outstanding message as undeliverable. There must be no gateway. */
void destinations_give_up(struct relayed_endpoint *client, bool in_doubt);
void destinations_free(struct relayed_endpoint *client);

/* ---- send.c ---- */

/* Finds or adds the destination, and fails unless a message of this length can go to it now. */
int relayed_prepare_send(struct relayed_endpoint *client, const struct urds_addr *to,
                         uint32_t length, bool needs_request_id, struct destination **found);
/* Writes a message, for which there is room, to the outgoing ring. The envelope has its length and
 * whatever concerns remote memory. */
int relayed_enqueue(struct relayed_endpoint *client, struct destination *destination,
                    struct relay_envelope envelope, const void *data);
/* Unblocks the destinations that have room again, and sets client->writable if there were any. */
void relayed_check_room(struct relayed_endpoint *client);
int relayed_send(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
                 size_t length, unsigned flags);
int relayed_reserve(struct urds_endpoint *endpoint, const struct urds_addr *to, size_t length,
                    void **data);
int relayed_commit(struct urds_endpoint *endpoint, size_t length, unsigned flags);

/* ---- receive.c ---- */

bool relayed_is_readable(struct relayed_endpoint *client);
ssize_t relayed_recv(struct urds_endpoint *endpoint, struct urds_addr *from, void *data,
                     size_t room);
ssize_t relayed_borrow(struct urds_endpoint *endpoint, struct urds_addr *from, const void **data);
void relayed_release(struct urds_endpoint *endpoint);

/* ---- links.c ---- */

int relayed_cancel(struct urds_endpoint *endpoint, const struct urds_addr *peer);
int relayed_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer);
int relayed_link(struct urds_endpoint *endpoint, const struct urds_addr *peer,
                 struct urds_link_info *info);

/* ---- wait.c ---- */

int relayed_wait(struct urds_endpoint *endpoint, unsigned wanted, int64_t timeout_ns);
int relayed_arm(struct urds_endpoint *endpoint, unsigned wanted);
int relayed_flush(struct urds_endpoint *endpoint, const struct urds_addr *peer, int64_t timeout_ns);
bool relayed_linger(struct urds_endpoint *endpoint);

/* ---- regions.c ---- */

struct relayed_region {
    struct backend_region base;
    uint32_t key;     /* 0 if it has none */
    uint32_t address; /* of its first byte, as peers name it */
    /* These two are NULL unless peers have access to the region. */
    struct bounce_buffer *bounce; /* the copy that the gateway registers */
    uint8_t *shadow;              /* the bytes on which the memory and that copy last agreed */
};

static inline uint64_t relayed_cookie(const struct relayed_region *region)
{
    return region->key ? cookie_make(region->key, region->address) : 0;
}

/* Returns NULL, after calling explain(), if the bounce area is full. */
struct bounce_buffer *bounce_alloc(struct relayed_endpoint *client, size_t length);
/* Does nothing with NULL. */
void bounce_free(struct relayed_endpoint *client, struct bounce_buffer *bounce);
/* Lets peers see what the program has written to the region, and gives it a key if it has none. */
int relayed_offer_region(struct relayed_endpoint *client, struct relayed_region *region);
/* Call it when the program receives the message of a transfer that used this key. */
void relayed_key_used(struct relayed_endpoint *client, uint32_t key);
void relayed_forget_keys(struct relayed_endpoint *client);
void relayed_free_regions(struct relayed_endpoint *client);
int relayed_region_register(struct urds_endpoint *endpoint, void *memory, size_t length,
                            unsigned flags, struct urds_region **region);
int relayed_region_release(struct urds_endpoint *endpoint, struct urds_region *region);
uint64_t relayed_region_cookie(struct urds_endpoint *endpoint, const struct urds_region *region);

/* ---- requests.c ---- */

/* Ends the requests that the gateway has sent notices of, and copies in the data of READs. */
void relayed_collect_notices(struct relayed_endpoint *client);
/* Ends every open request with URDS_STATUS_DROPPED. */
void relayed_drop_requests(struct relayed_endpoint *client);
int relayed_send_request(struct urds_endpoint *endpoint, const struct urds_request *request);
int relayed_next_notices(struct urds_endpoint *endpoint, struct urds_notice *notices,
                         unsigned count);
