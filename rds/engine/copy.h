/* Emulates READ and WRITE with frames, for transports that have no RDMA device.
 * docs/internals/protocol.md describes the frames.
 *
 * They need no credit, so a full receive queue does not stop them, just as it would not stop an
 * adapter. Their data is copied straight to its destination. The region's owner keeps only a list
 * of the answers that it still has to send. */
#pragma once

#include "rds/engine/request.h"

/* This has the same contract as memory_ops.post. */
int copy_post(struct peer *peer, struct transfer *transfer);
/* Sends the answers to the peer's transfers. Returns false if the link had no room. */
bool copy_answer(struct peer *peer);
/* Handles a frame that has an extension and no sequence number. Returns NULL, or a description of
 * how it broke the protocol. */
const char *copy_receive_frame(struct peer *peer, const struct wire_header *header,
                               const uint8_t *data, uint32_t length);
/* Carries out a transfer from an endpoint to itself. */
enum urds_status copy_locally(const struct engine *engine, const struct transfer *transfer);
