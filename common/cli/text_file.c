#include "common/cli/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/cli/signals.h"

#define FIRST_ROOM 65536U
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns the length, or -errno. Either way the caller frees the text. */
static ssize_t read_all(int fd, size_t limit, char **text)
{
    for (size_t length = 0, room = 0; length <= limit;) {
        if (length == room) {
            room = MIN(MAX(2 * room, FIRST_ROOM), limit + 1);
            char *grown = realloc(*text, room + 1);
            if (!grown)
                return -ENOMEM;
            *text = grown;
        }
        if (!signals_wait_for(fd, POLLIN, 0))
            return -EINTR;
        ssize_t got = read(fd, *text + length, room - length);
        if (got == 0) {
            (*text)[length] = '\0';
            return (ssize_t)length;
        }
        if (got < 0 && errno != EAGAIN && errno != EINTR)
            return -errno;
        if (got > 0 && memchr(*text + length, '\0', (size_t)got))
            return -EILSEQ;
        length += got > 0 ? (size_t)got : 0;
    }
    return -EFBIG;
}

static int explain(int result, size_t limit, char *error, size_t size)
{
    if (result == -EFBIG)
        snprintf(error, size, "larger than the limit of %zu MiB", limit >> 20);
    else if (result == -EILSEQ)
        snprintf(error, size,
                 "has NUL bytes, as UTF-16, compressed and binary files do; save it as UTF-8 text");
    else if (result == -EINTR)
        snprintf(error, size, "a signal came while waiting for its text");
    else
        snprintf(error, size, "%s", strerror(-result));
    return result;
}

int text_file_read(const char *path, size_t limit, char **text, char *error, size_t size)
{
    /* Without O_NONBLOCK, no signal could end the wait for the writer of a FIFO. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    size_t mark = strlen(BYTE_ORDER_MARK);

    *text = NULL;
    if (fd < 0)
        return explain(-errno, limit, error, size);
    ssize_t length = read_all(fd, limit, text);
    close(fd);
    if (length < 0) {
        free(*text);
        *text = NULL;
        return explain((int)length, limit, error, size);
    }
    if ((size_t)length >= mark && memcmp(*text, BYTE_ORDER_MARK, mark) == 0)
        memmove(*text, *text + mark, (size_t)length - mark + 1);
    return 0;
}

char *text_next_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");

    if (!*line)
        return NULL;
    *rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    while (end > line && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return line + strspn(line, " \t");
}
