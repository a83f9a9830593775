/* The passive side's listener, and the callers that have not finished their handshake. None of them
 * can hold up another, or a run. */
#pragma once

#include <poll.h>

#include "stress/control/channel.h"
#include "stress/control/stock_block.h"

#define LOBBY_SEATS 32U
#define LOBBY_FDS (1 + LOBBY_SEATS)

struct caller {
    struct channel channel;
    struct stock_block block; /* with all of the plan, once the handshake is over */
    bool answered;            /* its block has been read */
    bool resuming;
    int64_t arrived_ns;
};

enum handshake {
    HANDSHAKE_UNFINISHED, /* or, if the channel is closed, not from any rds-stress */
    HANDSHAKE_REFUSED,
    HANDSHAKE_DONE,
};

struct lobby {
    int listener;
    struct caller seats[LOBBY_SEATS];
};

/* Reads what the caller has sent so far. A plan that it lets through has passed plan_check. */
enum handshake caller_advance(struct caller *caller, struct verdict *why);
/* Tells the caller why, unless it is the stock tool, and hangs up. */
void caller_refuse(struct caller *caller, const struct verdict *why);

/* NULL on failure. */
struct lobby *lobby_open(const struct urds_addr *addr, struct verdict *why);
/* Closes only this process's descriptors, so a child can go on listening. */
void lobby_close(struct lobby *lobby);
void lobby_poll_fds(const struct lobby *lobby, struct pollfd fds[LOBBY_FDS]);
/* Returns a caller whose handshake is over, or NULL. If why is no longer empty it must be refused;
 * if not, it may be, or its channel taken. */
struct caller *lobby_next(struct lobby *lobby, struct verdict *why);
