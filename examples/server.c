/* Echoes each message to its sender, until SIGINT or SIGTERM.
 *
 *     cc server.c $(pkg-config --cflags --libs urds) -o server && ./server ADDRESS PORT
 *
 * client.c is the other end. */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <urds.h>

static struct urds_endpoint *endpoint;
static volatile sig_atomic_t stopping;

static void stop(int signal)
{
    (void)signal;
    stopping = 1;
    /* This is safe in a handler, and also ends a wait that has not begun yet. */
    urds_interrupt(endpoint); // NOLINT(bugprone-signal-handler)
}

/* A message that does not fit stays queued, so the buffer can grow until it does. */
static ssize_t receive(struct urds_addr *from, void **data)
{
    static void *buffer;
    static size_t room;
    ssize_t length;

    while ((length = urds_recv(endpoint, from, buffer, room)) == -EMSGSIZE) {
        room = room ? 2 * room : 1024;
        free(buffer);
        buffer = malloc(room);
        if (!buffer)
            err(1, "cannot make room for a message");
    }
    *data = buffer;
    return length;
}

static void echo_one(void)
{
    char name[URDS_ADDR_TEXT];
    struct urds_addr from;
    void *data;
    ssize_t length = receive(&from, &data);
    int result = length < 0 ? 0 : urds_send(endpoint, &from, data, (size_t)length, 0);

    /* Waiting for a client that does not read would hold up all the others. */
    if (result)
        warnx("dropped a reply to %s: %s", urds_addr_text(&from, name),
              result == -EAGAIN ? "it is not reading" : urds_last_error());
}

/* A send does not fail because of the peer. Events tell of that. */
static void report_losses(void)
{
    struct urds_event event = {.size = sizeof(event)};
    char text[URDS_EVENT_TEXT];

    while (urds_next_event(endpoint, &event) == 0)
        if (event.type == URDS_EVENT_UNDELIVERABLE)
            warnx("%s", urds_event_text(&event, text));
}

int main(int argc, char **argv)
{
    struct urds_attr attr = {.size = sizeof(attr)};
    char name[URDS_ADDR_TEXT];

    if (argc != 3)
        errx(2, "usage: server ADDRESS PORT");

    char *end;
    unsigned long port = strtoul(argv[2], &end, 10);

    if (end == argv[2] || *end || port > UINT16_MAX)
        errx(2, "the port must be a number up to 65535");
    if (urds_addr_resolve(&attr.local, argv[1], (uint16_t)port) || urds_open(&endpoint, &attr))
        errx(1, "%s", urds_last_error());
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    printf("listening on %s\n", urds_addr_text(urds_local(endpoint), name));
    fflush(stdout);

    while (!stopping) {
        int ready = urds_wait(endpoint, URDS_READABLE | URDS_EVENT, -1);

        if (ready == -EINTR)
            continue;
        if (ready < 0)
            errx(1, "%s", urds_last_error());
        if ((unsigned)ready & URDS_READABLE)
            echo_one();
        if ((unsigned)ready & URDS_EVENT)
            report_losses();
    }
    /* The handler must not use the endpoint once it is freed. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (urds_close(endpoint))
        errx(1, "%s", urds_last_error());
    return 0;
}
