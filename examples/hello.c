/* Sends one message from one endpoint to another.
 *
 *     cc hello.c $(pkg-config --cflags --libs urds) && ./a.out [LOCAL_ADDRESS]
 *
 * Given the address of an RDMA interface, the message crosses that device. */
#include <stdio.h>
#include <urds.h>

#define SECOND 1000000000LL

static int fail(const char *what)
{
    fprintf(stderr, "cannot %s: %s\n", what, urds_last_error());
    return 1;
}

int main(int argc, char **argv)
{
    static const char greeting[] = "hello over urds";
    struct urds_attr attr = {.size = sizeof(attr)};
    struct urds_endpoint *sender, *receiver;
    struct urds_addr from;
    char text[64], name[URDS_ADDR_TEXT];

    /* Port 0 lets each endpoint pick a free one. */
    if (urds_addr_resolve(&attr.local, argc > 1 ? argv[1] : "127.0.0.1", 0))
        return fail("resolve");
    if (urds_open(&sender, &attr) || urds_open(&receiver, &attr))
        return fail("open");

    /* There is no connect call. The flush returns once the message has arrived. */
    if (urds_send(sender, urds_local(receiver), greeting, sizeof(greeting), 0) ||
        urds_flush(sender, NULL, 10 * SECOND))
        return fail("send");

    if (urds_wait(receiver, URDS_READABLE, 10 * SECOND) <= 0)
        return fail("wait");

    ssize_t length = urds_recv(receiver, &from, text, sizeof(text));

    if (length < 0)
        return fail("receive");
    printf("%s says: %.*s\n", urds_addr_text(&from, name), (int)length, text);

    return urds_close(sender) || urds_close(receiver) ? fail("close") : 0;
}
