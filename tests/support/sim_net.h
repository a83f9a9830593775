/* A network of engines on virtual time. Nothing moves until the test moves it, so any frame or
 * handshake step can be delayed, overtaken or lost. */
#pragma once

#include "rds/engine/engine.h"

#define SIM_NODES 16 /* in a network from sim_net_new */
#define SIM_PORT 7000
#define SIM_BUFFER_ADDRESS 0x123400000000ULL /* of every buffer, for peers */
#define SIM_READ_STEP 16384U                 /* the bytes of a READ that cross in one step */

struct sim_frame {
    struct cds_list_head node;
    /* A frame in the send arena is read only as it crosses, as a device would read it. */
    const uint8_t *in_place;
    uint8_t *data;
    uint32_t length;
};

enum sim_notice {
    SIM_NOTHING,
    SIM_REQUEST,
    SIM_ACCEPT,
    SIM_REJECT,
    SIM_NO_LISTENER,
};

/* One end of a link. */
struct sim_link {
    struct link link;
    struct cds_list_head all;
    struct sim_node *node;
    struct sim_link *other;
    struct cds_list_head flying, arrived; /* frames towards this end */
    unsigned flying_count;
    struct cds_list_head reads;       /* that this end has begun */
    unsigned read_count, reads_ended; /* the latter are yet to be polled */
    bool read_went_last, was_injected;
    enum sim_notice notice; /* on its way to this end */
    struct hello_bytes hello;
    struct urds_addr remote;
    bool known;       /* its engine has it */
    bool may_receive; /* the handshake has got far enough */
    /* `cut` means that nothing more crosses the link. `hang_up` means that this end has yet to be
     * told. */
    bool cut, hang_up;
};

struct sim_node {
    struct transport transport;
    struct transport_ops ops;
    struct engine engine;
    struct sim_net *net;
    struct urds_addr addr;
    struct cds_list_head lent; /* frames of the last poll */
    struct sim_frame *pinned;
    bool alive;
    bool unplugged; /* new dials from it and to it vanish */
};

struct sim_net {
    struct cds_list_head links;
    unsigned link_count;
    unsigned link_room;     /* frames in flight before a send gives -EAGAIN */
    uint32_t largest_frame; /* a longer one breaks its link, like a path with a small MTU */
    uint32_t credit_pool, large_frame, rendezvous_min; /* for the nodes that start from now on */
    bool maps_messages;             /* in place of READs; set it before any node starts */
    bool refuses_buffers;           /* as if no more memory could be locked or mapped */
    struct cds_list_head reachable; /* the buffers that have a key */
    uint32_t last_key;              /* counts all buffers */
    uint64_t fetched;
    uint64_t now;
    unsigned node_count;
    struct sim_node nodes[];
};

/* Prints the message and what sim_context holds, and aborts. */
PRINTF_LIKE(1) __attribute__((noreturn)) void sim_fail(const char *format, ...);
#define sim_check(condition, ...) ((condition) ? (void)0 : sim_fail(__VA_ARGS__))
extern char sim_context[128];

struct sim_net *sim_net_new(void);
/* At most 256 nodes. */
struct sim_net *sim_net_sized(unsigned node_count);
void sim_net_free(struct sim_net *net);
struct engine_config sim_default_config(void);
struct sim_node *sim_start(struct sim_net *net, unsigned index, struct engine_config config);
/* Its peers are told that their links broke, unless the whole host has crashed. */
void sim_kill(struct sim_node *node, bool host_crashed);
/* What the endpoint's driver does when it is due. */
void sim_service(struct sim_node *node);

/* Moves one frame, notice or part of a READ to this end, which may free it. Returns false if none
 * was waiting. */
bool sim_step(struct sim_link *end);
void sim_cut(struct sim_link *end, bool tell_this_end, bool tell_other_end);
/* Puts any bytes at this end, as if its peer had sent them. */
void sim_inject(struct sim_link *end, const void *frame, uint32_t length);
/* Moves everything that is on its way, once. True if there was anything. */
bool sim_step_all(struct sim_net *net);
/* Runs the network without faults for this long. The nodes take in frames, but their programs do
 * nothing. */
void sim_run(struct sim_net *net, uint64_t duration);
/* Fails if a peer could still reach a buffer of a link that has closed. */
void sim_check_keys(const struct sim_net *net);
/* The end at which a node receives from another, or NULL. */
struct sim_link *sim_end(struct sim_node *at, const struct sim_node *from);
