/* The control connection of a two-host run, over which each side keeps the other informed of its
 * status. If the connection breaks or falls silent, the active side redials and the passive side
 * takes the new connection. A stock peer has no status: it sends one byte to start the run, and
 * hangs up to stop it. */
#pragma once

#include "common/base/clock.h"
#include "stress/control/handshake.h"
#include "stress/control/messages.h"

#define CONTROL_FDS (1 + HANDSHAKE_FDS)
/* Once the network is back, a redial gets through within this time. */
#define CONTROL_RECOVERY_NS (3 * NS_PER_S)

struct control {
    struct channel channel;
    struct stock_block block;          /* the agreed plan and addresses */
    struct control_listener *listener; /* NULL on the active side */
    struct side_status peer;
    int64_t heard_ns, status_sent_ns, dialled_ns;
    bool awaiting_answer; /* the byte that answers a redial's options block has not come yet */
    bool stock_ready;     /* a stock peer has said that its tasks are bound */
    bool hung_up;         /* the last working connection was closed or reset from the other end */
    bool refused;         /* the last redial was refused, which a firewall can do too */
    bool peer_gone;       /* the passive side no longer has this run */
    bool next_run_waits;  /* a caller for another run is waiting for this one to end */
};

/* Sends the active side's opening: the options block and the go byte, and its hello if resuming. */
void control_send_opening(struct control *control, bool resuming);
/* Makes a caller's connection the control connection. */
void control_adopt(struct control *control, struct handshake *handshake);

/* Returns how many descriptors to wait on. */
nfds_t control_poll_fds(const struct control *control, struct pollfd fds[CONTROL_FDS]);
/* Updates the peer's status. Adds a reason if the peer breaks the protocol. */
void control_receive(struct control *control, int64_t now_ns, struct verdict *why);
/* On the active side, redials if that is needed. On the passive side, answers callers. */
void control_reconnect(struct control *control, int64_t now_ns);
/* Sends the status if it has changed, or if a heartbeat is due. */
void control_send_status(struct control *control, const struct side_status *status, bool changed,
                         int64_t now_ns);
