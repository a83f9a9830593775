#include "stress/cluster/line.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"

#define MAX_BACKLOG (16U << 20) /* all pairs of a rank, on every subnet of the largest cluster */

void line_flush(struct line *line)
{
    struct channel *channel = &line->channel;
    if (channel->fd < 0 || !line->length)
        return;
    ssize_t sent = send(channel->fd, line->backlog, line->length, MSG_NOSIGNAL);
    if (sent > 0) {
        line->length -= (size_t)sent;
        memmove(line->backlog, line->backlog + sent, line->length);
    } else if (errno != EAGAIN) {
        line->length = 0; /* reading will find the end, after the peer's last word */
    }
}

void line_write(struct line *line, const uint8_t *frame, size_t length)
{
    size_t needed = line->length + length;
    if (!length)
        channel_close(&line->channel, EMSGSIZE);
    if (line->channel.fd < 0)
        return;
    if (needed > line->room) {
        uint8_t *grown = needed <= MAX_BACKLOG ? realloc(line->backlog, 2 * needed) : NULL;
        if (!grown) {
            channel_close(&line->channel, ENOBUFS);
            return;
        }
        line->backlog = grown;
        line->room = 2 * needed;
    }
    memcpy(line->backlog + line->length, frame, length);
    line->length = needed;
    line->sent_ns = clock_now_ns();
}

void line_send(struct line *line, struct json_object *message)
{
    uint8_t frame[CHANNEL_MAX_FRAME];
    line_write(line, frame, channel_frame(frame, message, false));
}

struct json_object *line_take(struct line *line, int64_t now_ns)
{
    struct json_object *message = channel_take(&line->channel);
    if (message)
        line->heard_ns = now_ns;
    return message;
}

struct pollfd line_poll_fd(const struct line *line)
{
    if (!line)
        return (struct pollfd){.fd = -1};
    return (struct pollfd){.fd = line->channel.fd,
                           .events = line->length ? POLLIN | POLLOUT : POLLIN};
}

void line_close(struct line *line)
{
    line_flush(line);
    channel_close(&line->channel, 0);
    free(line->backlog);
    line->backlog = NULL;
    line->length = line->room = 0;
}
