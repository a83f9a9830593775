/* A TCP connection that never blocks, and carries raw bytes or length-prefixed JSON objects. */
#pragma once

#include <json-c/json_object.h>
#include <stdbool.h>
#include <urds.h>

#define CHANNEL_MAX_MESSAGE 16384U
#define CHANNEL_MAX_FRAME (sizeof(uint32_t) + CHANNEL_MAX_MESSAGE)
#define CHANNEL_MAX_NESTING 4

struct channel {
    int fd;     /* -1 if closed. What had arrived can still be taken */
    int error;  /* the errno that closed it; 0 if the peer did */
    bool stock; /* lengths are in the host's byte order */
    struct urds_addr local, peer;
    size_t length;
    uint8_t input[CHANNEL_MAX_FRAME];
};

/* Returns a listening socket, or -errno. */
int channel_listen(const struct urds_addr *addr);
/* Returns false if nobody is waiting. */
bool channel_accept(struct channel *channel, int listener);
/* Begins to connect; from may be ::. A failure closes the channel. */
void channel_dial(struct channel *channel, const struct urds_addr *from,
                  const struct urds_addr *to);
/* Whether a dial has succeeded within the time. A failure closes the channel. */
bool channel_connected(struct channel *channel, int timeout_ms);
void channel_close(struct channel *channel, int error);
const char *channel_error_text(const struct channel *channel);

/* Reads once, so that a flood cannot hold up the caller. */
void channel_fill(struct channel *channel);
void channel_skip(struct channel *channel, size_t length);
/* The next whole message, which the caller frees, or NULL. A bad one closes the channel. */
struct json_object *channel_take(struct channel *channel);

/* Messages are small and few, so a full socket means a dead peer, and closes the channel. */
void channel_write(struct channel *channel, const void *bytes, size_t length);
/* Encodes the message and frees it. Returns the length, or 0 if it is too long. */
size_t channel_frame(uint8_t frame[CHANNEL_MAX_FRAME], struct json_object *message, bool stock);
/* Frees the message. */
void channel_send(struct channel *channel, struct json_object *message);
