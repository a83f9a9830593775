/* Asks over TCP whether a host is up and whether its rdsd runs, without ever blocking. The host's
 * kernel accepts or refuses the connection even if rdsd is stopped. We then close our half, and
 * only an rdsd that runs closes the other. */
#pragma once

#include <stdbool.h>
#include <urds.h>

enum knock_answer {
    KNOCK_PENDING,
    KNOCK_SILENT,
    KNOCK_REFUSED,
    /* The connection is then kept until it ends, because new ones would fill the stopped rdsd's
     * backlog, and its host would seem dead. Keepalives notice if the host does die. */
    KNOCK_STALLED,
    KNOCK_ANSWERED,
};

/* All zeros is a check that is not under way. */
struct knock {
    bool is_open, is_connected;
    int fd;
    int64_t deadline_ns;
};

#define KNOCK_TIMEOUT_NS (1200 * INT64_C(1000000))

/* Begins a check unless one is under way, and returns what is known. The check is over once is_open
 * is false again. */
enum knock_answer knock_step(struct knock *knock, const struct urds_addr *source,
                             const struct urds_addr *host, int64_t now_ns);
void knock_end(struct knock *knock);
