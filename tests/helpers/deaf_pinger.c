/* deaf_pinger HOST COUNT BYTES: sends that many pings, says so, and never reads a reply. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <urds.h>

#define PATIENCE_NS 30000000000

int main(int argc, char **argv)
{
    static char data[URDS_MAX_MESSAGE];
    struct urds_endpoint *endpoint;
    struct urds_addr to;
    struct urds_attr attr = {.size = sizeof(attr)};
    if (argc != 4)
        errx(2, "usage: deaf_pinger HOST COUNT BYTES");
    if (urds_addr_resolve(&to, argv[1], 0) < 0 || urds_addr_source_for(&attr.local, &to) < 0 ||
        urds_open(&endpoint, &attr) < 0)
        errx(1, "%s", urds_last_error());

    size_t length = strtoul(argv[3], NULL, 0);
    for (size_t left = strtoul(argv[2], NULL, 0); left;) {
        int result = urds_send(endpoint, &to, data, length, 0);
        if (result == 0)
            left--;
        else if (result != -EAGAIN || urds_wait(endpoint, URDS_WRITABLE, PATIENCE_NS) <= 0)
            errx(1, "stuck with %zu pings left: %s", left, urds_last_error());
    }
    if (urds_flush(endpoint, &to, PATIENCE_NS) < 0)
        errx(1, "%s", urds_last_error());
    puts("sent");
    fflush(stdout);
    pause();
}
