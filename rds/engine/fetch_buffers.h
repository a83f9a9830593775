/* The buffers into which messages are fetched. All of an endpoint's peers share the spare ones. */
#pragma once

#include "rds/engine/engine.h"

/* Returns a buffer that the link can READ this many bytes into, or NULL. */
struct message_buffer *fetch_buffer_take(struct link *link, uint32_t length);
/* The program has finished with the fetched message that has this sequence number. */
void fetch_buffer_give(struct engine *engine, struct message_buffer *buffer, uint64_t sequence);
/* The buffer's link has closed before its message was delivered. */
void fetch_buffer_abandon(struct message_buffer *buffer);
/* Frees the spare buffers if none was taken since the last call. Returns true if they were kept. */
bool fetch_buffers_trim(struct engine *engine);
void fetch_buffers_destroy(struct engine *engine);
