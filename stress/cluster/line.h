/* A channel that keeps what its socket will not yet take, and knows when it was last used. */
#pragma once

#include <poll.h>

#include "stress/control/channel.h"

struct line {
    struct channel channel;
    int64_t heard_ns, sent_ns;
    uint8_t *backlog;
    size_t length, room;
};

/* A peer that lets more than a few MiB pile up loses the line. */
void line_write(struct line *line, const uint8_t *frame, size_t length);
/* Frees the message. */
void line_send(struct line *line, struct json_object *message);
void line_flush(struct line *line);
/* The next whole message, which the caller frees, or NULL. */
struct json_object *line_take(struct line *line, int64_t now_ns);
/* line may be NULL. */
struct pollfd line_poll_fd(const struct line *line);
void line_close(struct line *line);
