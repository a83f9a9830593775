/* Transfers by copying, for transports with no device. docs/internals/protocol.md has the
 * frames.
 *
 * They need no credit, so a full inbox does not stop them, just as it would not stop an adapter.
 * Their data goes straight to its place, and all that an owner keeps is one window of answers. */
#pragma once

#include "rds/engine/request.h"

/* Like memory_ops.post. */
int copy_post(struct peer *peer, struct transfer *transfer);
/* Sends what the peer's transfers are owed. False if the link had no room. */
bool copy_answer(struct peer *peer);
/* A frame with no sequence and an extension. Returns what was wrong with it, or NULL. */
const char *copy_receive_frame(struct peer *peer, const struct wire_header *header,
                               const uint8_t *data, uint32_t length);
/* A transfer from an endpoint to itself. */
enum urds_status copy_locally(const struct engine *engine, const struct transfer *transfer);
