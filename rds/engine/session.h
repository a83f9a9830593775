/* A peer's links, and the session that continues across them.
 *
 * A session is the two sides' record of what each has received. It lasts for as long as both keep
 * their incarnation numbers. */
#pragma once

#include "rds/engine/peers.h"

/* ---- dial.c: making links ---- */

/* Finds the transport that would reach a new peer. Fails through explain(). */
int session_route(struct engine *engine, const struct urds_addr *to, struct transport **transport);
/* Creates a peer that the program has named for the first time, and dials it. */
int session_add_peer(struct engine *engine, const struct urds_addr *to, struct peer **made);
void session_dial(struct peer *peer);

/* ---- session.c: links coming and going ---- */

/* Describes a link, or only the local end if link is NULL. */
struct urds_path session_path(struct transport *transport, const struct link *link, uint8_t tos);
void session_attach(struct peer *peer, struct link *link, enum peer_state state, uint64_t timeout);
/* Closes the peer's link without reporting anything or scheduling a redial. */
void session_detach(struct peer *peer);
void session_link_up(struct peer *peer);
/* Closes a failed link, reports it, and then schedules a redial or frees the peer. The engine must
 * hold no frame during this call or the next two. */
void session_end_link(struct peer *peer);
void session_give_up(struct peer *peer);
/* Reports the peer's messages as undeliverable and frees it, without a goodbye. */
void session_abandon(struct peer *peer);

/* Starts to close a working link in order. close_flag is one of WIRE_CLOSE_FLAGS. */
void session_close_link(struct peer *peer, uint8_t close_flag);
void session_receive_close(struct peer *peer, uint8_t close_flag);
/* Sends a goodbye to every peer. The close is complete when the engine has no peers left. */
void session_close_all(struct engine *engine);
