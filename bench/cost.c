/* cost TRANSPORT PEERS BURST ROUNDS [BYTES]
 *
 * One thread has a hub send BURST messages to each peer in turn, and each peer answer as many.
 * They have 64 bytes unless BYTES is given. Those above LONGEST_COPIED go by reserve and borrow.
 *
 * It is run under callgrind, which counts only what happens inside `counted`. Verbs is the
 * fake provider here, so that no device is needed. Prints how many messages were counted. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <urds.h>
#include <valgrind/callgrind.h>

#include "bench/support/clock.h"

#define LONGEST_COPIED 8192
#define PATIENCE 60000000000LL
#define WARM_UP_ROUNDS 4
#define MAX_PEERS 1000

static struct urds_endpoint *hub, *peers[MAX_PEERS];
static size_t payload = 64;

static int send_one(struct urds_endpoint *from, const struct urds_addr *to)
{
    static const char message[LONGEST_COPIED];
    void *room;

    if (payload <= LONGEST_COPIED)
        return urds_send(from, to, message, payload, 0);
    return urds_send_reserve(from, to, payload, &room) ?: urds_send_commit(from, payload, 0);
}

static ssize_t receive_one(struct urds_endpoint *at)
{
    static char message[LONGEST_COPIED];
    struct urds_addr source;
    const void *borrowed;

    if (payload <= LONGEST_COPIED)
        return urds_recv(at, &source, message, payload);
    return urds_recv_borrow(at, &source, &borrowed);
}

static bool pass(struct urds_endpoint *from, struct urds_endpoint *to, long burst)
{
    const struct urds_addr *destination = urds_local(to);

    for (long i = 0; i < burst; i++)
        if (send_one(from, destination))
            return false;
    for (long i = 0; i < burst;) {
        ssize_t length = receive_one(to);

        if (length == (ssize_t)payload)
            i++;
        else if (length != -EAGAIN || urds_wait(to, URDS_READABLE, PATIENCE) <= 0)
            return false;
    }
    return true;
}

static bool exchange(long peer_count, long burst, long rounds)
{
    for (long i = 0; i < rounds * peer_count; i++)
        if (!pass(hub, peers[i % peer_count], burst) || !pass(peers[i % peer_count], hub, burst))
            return false;
    return true;
}

/* Valgrind slows the program some fifty times, so by the real clock a peer would look idle between
 * its turns, and the count would be that of waking it. */
static bool counted(long peer_count, long burst, long rounds)
{
    clock_stop();
    if (!exchange(peer_count, burst, WARM_UP_ROUNDS))
        return false;
    CALLGRIND_START_INSTRUMENTATION;

    bool done = exchange(peer_count, burst, rounds);

    CALLGRIND_DUMP_STATS;
    CALLGRIND_STOP_INSTRUMENTATION;
    clock_resume();
    return done;
}

static bool open_all(int transport, long peer_count)
{
    /* Packing would keep the first round from widening the windows. A later burst would then wait
     * for the control thread, whose clock has stopped. */
    struct urds_attr attr = {
        .size = sizeof(attr), .flags = URDS_OPEN_NO_PACK, .transport = (uint32_t)transport};

    if (urds_addr_resolve(&attr.local, "127.0.0.1", 0) || urds_open(&hub, &attr))
        return false;
    for (long i = 0; i < peer_count; i++)
        if (urds_open(&peers[i], &attr))
            return false;
    return true;
}

int main(int argc, char **argv)
{
    bool is_complete = argc == 5 || argc == 6;
    int transport = is_complete ? urds_transport_parse(argv[1]) : -1;
    long peer_count = is_complete ? strtol(argv[2], NULL, 0) : 0;

    if (transport < 0 || peer_count < 1 || peer_count > MAX_PEERS) {
        fputs("usage: cost TRANSPORT PEERS BURST ROUNDS [BYTES]\n", stderr);
        return 2;
    }

    long burst = strtol(argv[3], NULL, 0), rounds = strtol(argv[4], NULL, 0);

    if (argc == 6)
        payload = strtoul(argv[5], NULL, 0);
    if (!open_all(transport, peer_count) || !exchange(peer_count, burst, 1) ||
        !counted(peer_count, burst, rounds)) {
        fprintf(stderr, "cost: %s\n", urds_last_error());
        return 1;
    }
    printf("%ld\n", 2 * peer_count * burst * rounds);
    _exit(fflush(stdout) != 0); /* closing 1,000 endpoints would take longer than all the rest */
}
