/* crowd share|memory PEERS
 *
 * Many peers send to one endpoint over shm. `share` has each send flat out from a process of its
 * own, and prints the slowest one's share of the mean. `memory` has each send one message, and
 * prints the KiB that the receiver holds for a peer once they are idle. */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <urds.h>

#include "common/base/clock.h"

#define HUB_PORT 17999
#define MAX_PEERS 4096
#define PATIENCE (60 * NS_PER_S)
#define PERIOD (3 * NS_PER_S)

static char message[64];
static long received[MAX_PEERS];

static struct urds_endpoint *open_at(long offset)
{
    struct urds_attr attr = {.size = sizeof(attr), .transport = URDS_TRANSPORT_SHM};
    struct urds_endpoint *endpoint = NULL;

    if (urds_addr_resolve(&attr.local, "127.0.0.1", (uint16_t)(HUB_PORT + offset)) ||
        urds_open(&endpoint, &attr))
        fprintf(stderr, "crowd: %s\n", urds_last_error());
    return endpoint;
}

/* Runs until the receiver's end kills it. */
static int be_senders(long first, long count, bool flat_out)
{
    struct urds_endpoint *endpoint = NULL;
    struct urds_addr hub;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    urds_addr_resolve(&hub, "127.0.0.1", HUB_PORT);
    for (long i = first; i < first + count; i++)
        if (!(endpoint = open_at(1 + i)) || urds_send(endpoint, &hub, message, sizeof(message), 0))
            return 1;
    for (int64_t end = clock_now_ns() + PATIENCE; clock_now_ns() < end;) {
        while (flat_out && !urds_send(endpoint, &hub, message, sizeof(message), 0))
            continue;
        urds_wait(endpoint, URDS_WRITABLE, PATIENCE);
    }
    return 1;
}

/* Reads until the deadline, or until so many peers have been heard from for the first time. */
static bool read_until(struct urds_endpoint *hub, int64_t deadline, long newcomers)
{
    struct urds_addr from;

    for (int64_t now; newcomers && (now = clock_now_ns()) < deadline;) {
        if (urds_recv(hub, &from, message, sizeof(message)) < 0)
            urds_wait(hub, URDS_READABLE, deadline - now);
        else if (!received[(from.port - HUB_PORT - 1U) % MAX_PEERS]++)
            newcomers--;
    }
    return !newcomers;
}

static double resident_kib(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    char line[256];
    double size = 0;

    while (file && fgets(line, sizeof(line), file))
        if (!strncmp(line, "Rss:", 4))
            size = strtod(line + 4, NULL);
    if (file)
        fclose(file);
    return size;
}

static double slowest_share(long peers)
{
    long least = received[0], total = 0;

    for (long i = 0; i < peers; i++) {
        least = received[i] < least ? received[i] : least;
        total += received[i];
    }
    return (double)least * (double)peers / (double)total;
}

int main(int argc, char **argv)
{
    long peers = argc == 3 ? strtol(argv[2], NULL, 0) : 0;

    if (peers < 1 || peers > MAX_PEERS) {
        fputs("usage: crowd share|memory PEERS\n", stderr);
        return 2;
    }

    bool share = !strcmp(argv[1], "share");
    struct urds_endpoint *hub = open_at(0);
    double before = resident_kib();

    for (long i = 0; hub && i < (share ? peers : 1); i++)
        if (!fork())
            return be_senders(i, share ? 1 : peers, share);
    if (!hub || !read_until(hub, clock_now_ns() + PATIENCE, peers))
        return 1;
    read_until(hub, clock_now_ns() + PERIOD / 3, -1);
    memset(received, 0, sizeof(received));
    read_until(hub, clock_now_ns() + PERIOD, -1);
    printf("%f\n", share ? slowest_share(peers) : (resident_kib() - before) / (double)peers);
    return 0;
}
