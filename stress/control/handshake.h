/* The passive side's half of the handshake that opens a two-host run. */
#pragma once

#include "stress/control/listener.h"
#include "stress/control/stock_block.h"

#define HANDSHAKE_SLOTS 32U
#define HANDSHAKE_FDS (1 + HANDSHAKE_SLOTS)

enum handshake_state {
    HANDSHAKE_UNFINISHED, /* if the channel is closed too, the caller was no rds-stress */
    HANDSHAKE_REFUSED,
    HANDSHAKE_DONE,
};

/* One slot of the passive side's listener. */
struct handshake {
    struct caller caller;
    struct stock_block block; /* once the handshake is done, it has the whole plan */
    enum handshake_state state;
    bool answered; /* the options block has been read */
    bool resuming; /* the caller wants to replace the control connection of a run in progress */
};

/* Parses what the caller has sent so far. A plan that it lets through has passed plan_check. */
enum handshake_state handshake_advance(struct handshake *handshake, struct verdict *why);
/* Tells the caller why, unless it is the stock tool, and hangs up. */
void handshake_refuse(struct handshake *handshake, const struct verdict *why);

bool handshake_listen(struct control_listener *listener, const struct urds_addr *addr,
                      struct verdict *why);
/* Returns a handshake that is over, or NULL. One that resumes a run comes before the others. If a
 * reason was added to why, the handshake must be refused. Otherwise it is returned again until it
 * is refused or its channel is taken. */
struct handshake *handshake_next(struct control_listener *listener, struct verdict *why);
