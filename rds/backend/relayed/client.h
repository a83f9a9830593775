/* An endpoint that reaches kernel peers: the program's side of the relay. A function that
 * takes the client as `void *state` is an operation of the backend as it stands. */
#pragma once

#include "rds/base/cookie.h"
#include "rds/gateway/gateway.h"

#define STAGE_CLASSES 31

/* The counts run on from one address to the next that has the same tally. */
struct destination {
    struct urds_addr addr; /* first, as it is the key */
    uint32_t index;
    uint64_t messages, bytes, undelivered_told;
    uint64_t first_id, last_id; /* of the messages under way */
    uint64_t sent, sent_bytes, received, received_bytes;
    struct cds_list_head blocked;
    uint32_t blocked_length;
};

/* A part of the stage. Its size is a power of two, so a free one fits the next of its class. */
struct span {
    struct span *next_free;
    uint64_t offset;
    unsigned order;
};

struct own_event {
    struct cds_list_head node;
    struct urds_event event;
};

struct client {
    struct urds_attr attr;
    struct urds_path path;
    struct cds_list_head in_process;
    struct private_gateway *private_gateway;
    struct publisher *publisher;
    atomic_bool interrupted;

    struct loop loop;
    struct watch socket; /* inactive while there is no gateway */
    struct watch retry;
    bool socket_ready;
    int memory;
    struct relay relay;
    uint32_t serial;
    uint64_t next_look, detached_at;
    struct cds_list_head own_events;

    void *destination_tree;
    struct destination *destinations[RELAY_FLOWS];
    uint32_t destination_count;
    struct cds_list_head blocked;
    uint64_t last_id;
    struct destination *reserved_for;
    uint8_t *reserved;
    size_t reserved_length;
    size_t loan; /* the size of the record that is lent */
    uint64_t received_cookie;

    struct cds_list_head regions, ended;
    struct errand *errands[RELAY_REQUEST_IDS];
    uint32_t errand_count, next_ticket;
    struct span *free_spans[STAGE_CLASSES];
    uint64_t stage_used;
};

/* ---- client_open.c ---- */

int client_open(struct client **client, const struct urds_attr *attr);
void client_free(struct client *client);

/* ---- client_attach.c ---- */

/* Takes over the socket. Fails through explain(). */
int client_attach(struct client *client, int socket);
void client_hang_up(struct client *client);
/* Asks the gateway, and waits for its answer. answer may be NULL. Fails through explain(). */
int client_call(struct client *client, struct relay_call call, struct relay_reply *answer);
/* Notices that the gateway has gone or come back. Unless told to, it looks only now and then. */
void client_tend(struct client *client, bool at_once);
void client_add_event(struct client *client, const struct destination *destination,
                      struct urds_event event);

static inline bool client_is_attached(const struct client *client)
{
    return client->socket.active;
}

/* ---- client_messages.c ---- */

struct destination *client_find(struct client *client, const struct urds_addr *addr);
int client_check_peer(const struct client *client, const struct urds_addr *peer);
int client_reserve(void *state, const struct urds_addr *to, size_t length, void **data);
/* The envelope has the length and whatever concerns remote memory. */
int client_commit(struct client *client, struct relay_envelope envelope);
/* Lends the next message if it is no longer than room. */
ssize_t client_borrow(struct client *client, struct urds_addr *from, size_t room,
                      const void **data);
void client_end_loan(void *state);
bool client_is_readable(struct client *client);
/* Whether a destination that gave -EAGAIN has room now. forget: the program is being told. */
bool client_is_writable(struct client *client, bool forget);
void client_block(struct client *client, struct destination *destination, uint32_t length);
uint64_t client_under_way(const struct client *client, const struct destination *destination);
/* Reports all that is under way as undeliverable. There must be no gateway. */
void client_abandon(struct client *client, bool in_doubt);
void client_forget_destinations(struct client *client);

/* ---- client_wait.c ---- */

int client_wait(void *state, unsigned wanted, int64_t timeout_ns);
int client_arm(void *state, unsigned wanted);
int client_flush(void *state, const struct urds_addr *peer, int64_t timeout_ns);
int client_next_event(void *state, struct urds_event *event);

/* ---- client_regions.c ---- */

struct staged_region {
    struct cds_list_head node;
    struct client *client;
    uint8_t *memory;
    size_t length;
    unsigned flags;
    uint32_t key, address, users;
    struct span *span; /* with twin, only if peers have access */
    uint8_t *twin;
};

struct span *client_take_span(struct client *client, size_t length);
void client_give_span(struct client *client, struct span *span);
int client_register(void *state, void *memory, size_t length, unsigned flags,
                    struct urds_region **region);
int client_release(void *state, struct urds_region *region);
/* Shows peers what the program has written. With renew it also gets a key if it has none. */
int client_publish_region(struct staged_region *region, bool renew);
/* The message of a transfer that used this key is being received. */
void client_key_used(struct client *client, uint32_t key);
void client_forget_keys(struct client *client);

/* 0 if the region has no key. */
static inline uint64_t client_region_cookie(const struct staged_region *region)
{
    return region->key ? cookie_make(region->key, region->address) : 0;
}

void client_free_regions(struct client *client);

/* ---- client_requests.c ---- */

int client_request(void *state, const struct urds_request *request);
/* Takes the gateway's notices, and with them the data of READs. */
void client_collect_notices(struct client *client);
int client_next_notices(void *state, struct urds_notice *notices, unsigned count);
void client_drop_errands(struct client *client);
