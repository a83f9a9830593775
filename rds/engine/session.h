/* The life of a peer's links, and of the session that runs across them.
 *
 * A session is the two sides' memory of what each has received. It lasts while both keep their
 * incarnation numbers. */
#pragma once

#include "rds/engine/engine.h"

/* ---- dial.c: making links ---- */

/* Whether and how this endpoint could reach a new peer. Fails through explain(). */
int session_route(struct engine *engine, const struct urds_addr *to, struct transport **transport);
/* Makes the record of a peer that the program names for the first time, and dials it. */
int session_add_peer(struct engine *engine, const struct urds_addr *to, struct peer **made);
void session_dial(struct peer *peer);

/* ---- session.c: links coming and going ---- */

/* The path of a link, or with NULL the transport's own end. */
struct urds_path session_path(struct transport *transport, const struct link *link, uint8_t tos);
static inline bool session_wants_link(const struct peer *peer)
{
    return peer->remote_incarnation || peer_has_unacked(peer) ||
           peer->engine->reserved_peer == peer;
}

void session_attach(struct peer *peer, struct link *link, enum peer_state state, uint64_t patience);
/* Lets go of a link that is neither up nor at fault, to make way for another. */
void session_detach(struct peer *peer);
void session_link_up(struct peer *peer);
/* Closes the failed link and decides what follows, which may be to forget the peer. The engine
 * holds no frame, here and in the next two. */
void session_end_link(struct peer *peer);
void session_give_up(struct peer *peer);
/* Forgets the peer with no more said. */
void session_abandon(struct peer *peer);

/* Ends a working link by agreement. The farewell is one of WIRE_CLOSE_FLAGS. */
void session_close_link(struct peer *peer, uint8_t close_flag);
void session_receive_close(struct peer *peer, uint8_t close_flag);
/* Says goodbye to every peer. It is over when the engine has none left. */
void session_close_all(struct engine *engine);
