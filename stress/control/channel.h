/* A TCP connection that never blocks. It carries raw bytes or length-prefixed JSON objects, and
 * queues whatever its socket will not take yet. Two-host runs and cluster runs both use it. */
#pragma once

#include <json-c/json_object.h>
#include <poll.h>
#include <stdbool.h>
#include <urds.h>

#define CHANNEL_MAX_MESSAGE 16384U
#define CHANNEL_MAX_FRAME (sizeof(uint32_t) + CHANNEL_MAX_MESSAGE)
#define CHANNEL_MAX_NESTING 4
/* Enough for all the results of one rank, on every subnet of the largest cluster. */
#define CHANNEL_MAX_QUEUE (16U << 20)

/* A channel that has never been opened needs fd set to -1, and the rest zero. */
struct channel {
    int fd;          /* -1 once closed. Messages that had already arrived can still be taken */
    int error;       /* the errno that closed it, or 0 if the peer closed it */
    bool stock;      /* lengths are in the host's byte order, as the stock tool sends them */
    bool connecting; /* it has been dialled, and channel_connected has not yet succeeded */
    struct urds_addr local, peer;
    int64_t heard_ns; /* when it was opened, or when the last message was taken */
    int64_t sent_ns;  /* when it was last written to, or 0 */
    struct {
        uint8_t *bytes; /* NULL while nothing is waiting */
        size_t start, end, room;
    } queue;
    size_t length; /* of the input */
    uint8_t input[CHANNEL_MAX_FRAME];
};

/* Returns a listening socket, or -errno. */
int channel_listen(const struct urds_addr *addr);
/* Returns false if nobody is waiting. The channel must be closed before this call and the next. */
bool channel_accept(struct channel *channel, int listener);
/* Begins to connect. The source address may be ::. A failure closes the channel. */
void channel_dial(struct channel *channel, const struct urds_addr *from,
                  const struct urds_addr *to);
/* Whether a dial has succeeded within the time. A failure closes the channel. */
bool channel_connected(struct channel *channel, int timeout_ms);
/* Drops any queued output that the socket does not take at once. */
void channel_close(struct channel *channel, int error);
/* Closes the first channel and gives it the connection of the second, which is left closed. */
void channel_move(struct channel *to, struct channel *from);
/* Words for the errno that closed a channel, where 0 means that the peer closed it. */
const char *channel_error_text(int error);
/* Whether a message closed the channel, so that sending it again after a redial would too. */
bool channel_error_would_recur(int error);
/* What to wait for before the next channel_connected, channel_fill or channel_flush. */
struct pollfd channel_poll_fd(const struct channel *channel);

/* Reads from the socket just once, so that a flood cannot hold up the caller. */
void channel_fill(struct channel *channel);
void channel_skip(struct channel *channel, size_t length);
/* Returns the next whole message, which the caller frees, or NULL. A malformed message closes the
 * channel. */
struct json_object *channel_take(struct channel *channel);

/* Sends or queues the bytes. The channel is closed if the queue would pass CHANNEL_MAX_QUEUE. */
void channel_write(struct channel *channel, const void *bytes, size_t length);
/* Encodes the message and frees it. Returns the length, or 0 if the message is too long. */
size_t channel_frame(uint8_t frame[CHANNEL_MAX_FRAME], struct json_object *message, bool stock);
/* The length of a frame that channel_frame has made for a peer of our own. */
size_t channel_frame_length(const uint8_t *frame);
/* Writes the message and frees it. */
void channel_send(struct channel *channel, struct json_object *message);
/* Sends as much of the queue as the socket takes. Returns whether the channel is connected and has
 * nothing queued, which is the time to send state that would otherwise pile up. */
bool channel_flush(struct channel *channel);
