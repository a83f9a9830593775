/* The control connection of a run, which keeps each side's status known to the other. If it breaks
 * or falls silent, the active side redials and the passive side takes the new connection.
 * A stock peer has no status: all it does is send a byte to start, and hang up to stop. */
#pragma once

#include "stress/control/lobby.h"
#include "stress/control/messages.h"

#define CONTROL_FDS (1 + LOBBY_FDS)

struct control {
    struct channel channel;
    struct stock_block block; /* the agreed plan and addresses */
    struct lobby *lobby;      /* NULL on the active side */
    struct side_status peer;
    int64_t heard_ns, status_sent_ns, dialled_ns;
    enum {
        CONTROL_OPEN,
        CONTROL_DIALLING,
        CONTROL_AWAITING_ANSWER,
    } state;
    bool stock_ready; /* a stock peer has said that its tasks are bound */
    bool peer_gone;   /* the passive side's host says that it no longer has this run */
};

/* The active side's opening: the block and the go byte. Also its hello, when resuming. */
void control_send_opening(struct control *control, bool resuming);
/* Moves a caller's connection here. */
void control_adopt(struct control *control, struct caller *caller);

/* Returns how many descriptors to wait on. */
nfds_t control_poll_fds(const struct control *control, struct pollfd fds[CONTROL_FDS]);
/* Updates peer. Adds a reason if the peer breaks the protocol. */
void control_receive(struct control *control, int64_t now_ns, struct verdict *why);
/* Redials, or answers callers. */
void control_reconnect(struct control *control, int64_t now_ns);
/* Sends the status if it is news, or if a heartbeat is due. */
void control_send_status(struct control *control, const struct side_status *status, bool changed,
                         int64_t now_ns);
