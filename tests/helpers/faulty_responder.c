/* faulty_responder FAULT N: answers pings like rdsd, with one fault.
 *   drop, double, corrupt    the Nth ping's reply
 *   hold                     the Nth reply, until the next ping comes
 *   stop                     answers N pings, and no more
 *   slow                     takes N microseconds for each byte
 *   limit                    drops every ping of more than N bytes */
#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <urds.h>

static void answer(struct urds_endpoint *endpoint, const struct urds_addr *to, const void *data,
                   size_t length)
{
    int result = urds_send(endpoint, to, data, length, 0);
    if (result < 0 && result != -ENOTCONN) /* a pinger may leave before its reply */
        errx(1, "%s", urds_last_error());
}

static size_t receive(struct urds_endpoint *endpoint, struct urds_addr *from, void *data)
{
    ssize_t length;
    while ((length = urds_recv(endpoint, from, data, URDS_MAX_MESSAGE)) < 0)
        urds_wait(endpoint, URDS_READABLE, -1);
    return (size_t)length;
}

int main(int argc, char **argv)
{
    static unsigned char data[URDS_MAX_MESSAGE];
    struct urds_endpoint *endpoint;
    struct urds_attr attr = {.size = sizeof(attr), .local.port = URDS_PING_PORT};
    if (argc != 3)
        errx(2, "usage: faulty_responder FAULT N");
    if (urds_open(&endpoint, &attr) < 0)
        errx(1, "%s", urds_last_error());
    puts("ready");
    fflush(stdout);

    size_t n = strtoul(argv[2], NULL, 0);
    for (size_t count = 1;; count++) {
        struct urds_addr from;
        size_t length = receive(endpoint, &from, data);
        const char *fault = count == n ? argv[1] : "";
        if (strcmp(fault, "drop") == 0 || (strcmp(argv[1], "limit") == 0 && length > n))
            continue;
        if (strcmp(argv[1], "stop") == 0 && count > n)
            continue;
        if (strcmp(argv[1], "slow") == 0)
            usleep(n * length);
        if (strcmp(fault, "corrupt") == 0 && length)
            data[length - 1] ^= 1;
        if (strcmp(fault, "hold") == 0)
            urds_wait(endpoint, URDS_READABLE, -1);
        if (strcmp(fault, "double") == 0)
            answer(endpoint, &from, data, length);
        answer(endpoint, &from, data, length);
    }
}
