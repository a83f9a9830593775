/* Sends each line of its input to server.c, and prints the replies. It shows an endpoint in a poll
 * loop.
 *
 *     cc client.c $(pkg-config --cflags --libs urds) -o client && echo hello | ./client HOST PORT
 */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <urds.h>

#define REPLY_TIMEOUT_S 30

/* Borrowing needs no buffer, so no reply can be too long. */
static void print_reply(struct urds_endpoint *endpoint)
{
    const void *reply;
    ssize_t length = urds_recv_borrow(endpoint, NULL, &reply);

    if (length > 0)
        fwrite(reply, 1, (size_t)length, stdout);
    fflush(stdout);
    urds_recv_release(endpoint);
}

static void report_trouble(struct urds_endpoint *endpoint)
{
    struct urds_event event = {.size = sizeof(event)};
    char text[URDS_EVENT_TEXT];

    while (urds_next_event(endpoint, &event) == 0)
        if (event.type != URDS_EVENT_LINK_UP)
            warnx("%s", urds_event_text(&event, text));
}

/* urds_arm comes before every sleep, and the descriptor may wake us for nothing. Other descriptors
 * can go in the same poll. */
static void await_reply(struct urds_endpoint *endpoint)
{
    struct pollfd watched = {.fd = urds_fd(endpoint), .events = POLLIN};
    const time_t deadline = time(NULL) + REPLY_TIMEOUT_S;

    while (time(NULL) < deadline) {
        int ready = urds_arm(endpoint, URDS_READABLE | URDS_EVENT);

        if (ready < 0)
            errx(1, "%s", urds_last_error());
        if ((unsigned)ready & URDS_READABLE)
            return;
        if ((unsigned)ready & URDS_EVENT)
            report_trouble(endpoint);
        else
            poll(&watched, 1, 1000);
    }
    errx(1, "no reply in %d s", REPLY_TIMEOUT_S);
}

static void send_line(struct urds_endpoint *endpoint, const struct urds_addr *server,
                      const char *line, size_t length)
{
    int result;

    while ((result = urds_send(endpoint, server, line, length, 0)) == -EAGAIN)
        if (urds_wait(endpoint, URDS_WRITABLE, REPLY_TIMEOUT_S * 1000000000LL) == 0)
            errx(1, "the server takes no more messages");
    if (result) /* -EMSGSIZE, for a line above URDS_MAX_MESSAGE */
        errx(1, "%s", urds_last_error());
}

int main(int argc, char **argv)
{
    struct urds_attr attr = {.size = sizeof(attr)};
    struct urds_endpoint *endpoint;
    struct urds_addr server;
    char *line = NULL;
    size_t room = 0;

    if (argc != 3)
        errx(2, "usage: client HOST PORT");

    char *end;
    unsigned long port = strtoul(argv[2], &end, 10);

    if (end == argv[2] || *end || port > UINT16_MAX)
        errx(2, "the port must be a number up to 65535");
    /* The endpoint needs an address of its own: the one that the route to the server has. */
    if (urds_addr_resolve(&server, argv[1], (uint16_t)port) ||
        urds_addr_source_for(&attr.local, &server) || urds_open(&endpoint, &attr))
        errx(1, "%s", urds_last_error());

    for (ssize_t length; (length = getline(&line, &room, stdin)) > 0;) {
        send_line(endpoint, &server, line, (size_t)length);
        await_reply(endpoint);
        print_reply(endpoint);
    }
    free(line);
    if (urds_close(endpoint))
        errx(1, "%s", urds_last_error());
    return 0;
}
