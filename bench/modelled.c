/* modelled GBPS ROUND_TRIP_US SENDERS BYTES [FRAME_SIZE]
 *
 * The senders, each on a modelled ConnectX of its own, send to one receiver as fast as the library
 * lets them. Prints the payload that reaches the receiving program, as a share of the link's rate.
 *
 * Time is virtual (see tests/fake/timed_wire.c), and the programs take none. So the figure shows
 * whether our windows and buffers can fill a link, and says nothing of whether a processor can. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <urds.h>

#include "bench/support/clock.h"
#include "tests/fake/fake.h"

#define MAX_SENDERS 200
#define PATIENCE 60000000000LL
#define STEP_NS 500U /* between two polls of each program */
#define LONGEST_NS 1000000000U
#define WARM_UP_BYTES (32U << 20)
#define MEASURED_BYTES (128U << 20)

struct stamp {
    uint32_t sender, number;
};

static struct sender {
    struct urds_endpoint *endpoint;
    uint32_t sent, received;
} senders[MAX_SENDERS];

static struct urds_endpoint *receiver;
static uint32_t gbps, sender_count, payload, frame_size;

static bool open_on_new_host(struct urds_endpoint **endpoint, uint32_t host, uint32_t frames)
{
    struct urds_attr attr = {.size = sizeof(attr),
                             .transport = URDS_TRANSPORT_VERBS,
                             .receive_frames = frames,
                             .frame_size = frame_size};
    char address[32];

    snprintf(address, sizeof address, "127.0.0.%u", host);
    fake_set_gid(fake_add_device(&(struct fake_settings){.profile = "mlx5", .gbps = gbps}), 1, 0,
                 address, IBV_GID_TYPE_ROCE_V2);
    return !urds_addr_resolve(&attr.local, address, 0) && !urds_open(endpoint, &attr);
}

static bool link_up(struct urds_endpoint *endpoint)
{
    return !urds_send(endpoint, urds_local(receiver), "", 0, 0) &&
           urds_wait(receiver, URDS_READABLE, PATIENCE) > 0 && !urds_recv(receiver, NULL, NULL, 0);
}

/* The senders stand for separate hosts, but here they share one process's locked memory. They get
 * only acknowledgements, so a crowd of them does with a short receive queue. */
static bool open_all(void)
{
    fake_reset();
    if (!open_on_new_host(&receiver, 1, 0))
        return false;
    for (uint32_t i = 0; i < sender_count; i++)
        if (!open_on_new_host(&senders[i].endpoint, 2 + i, sender_count > 1 ? 32 : 0) ||
            !link_up(senders[i].endpoint))
            return false;
    return true;
}

static bool send_all(uint32_t index)
{
    struct sender *sender = &senders[index];
    void *room;
    int result = urds_wait(sender->endpoint, URDS_WRITABLE, 0);

    if (result < 0 || (!result && sender->sent))
        return !result;
    while (!(result = urds_send_reserve(sender->endpoint, urds_local(receiver), payload, &room))) {
        memcpy(room, &(struct stamp){index, sender->sent++}, sizeof(struct stamp));
        if (urds_send_commit(sender->endpoint, payload, 0))
            return false;
    }
    return result == -EAGAIN;
}

static bool receive_all(uint64_t *bytes)
{
    const void *data;
    ssize_t length;

    while ((length = urds_recv_borrow(receiver, NULL, &data)) >= 0) {
        const struct stamp *stamp = data;

        if (length != (ssize_t)payload || stamp->sender >= sender_count ||
            stamp->number != senders[stamp->sender].received++) {
            fputs("modelled: a message was lost, repeated or damaged\n", stderr);
            return false;
        }
        *bytes += payload;
    }
    return length == -EAGAIN;
}

/* Runs until at least so many bytes have arrived. Returns their share of the link, or 0. */
static double run(uint64_t wanted)
{
    uint64_t bytes = 0, ns = 0;

    for (; bytes < wanted && ns < LONGEST_NS; ns += STEP_NS) {
        for (uint32_t i = 0; i < sender_count; i++)
            if (!send_all(i))
                return 0;
        clock_advance(STEP_NS);
        fake_advance(STEP_NS);
        if (!receive_all(&bytes))
            return 0;
    }
    return (double)bytes * 8 / (double)ns / gbps;
}

int main(int argc, char **argv)
{
    uint32_t round_trip_us = 0;
    uint32_t *const arguments[] = {&gbps, &round_trip_us, &sender_count, &payload, &frame_size};

    for (int i = 1; i < argc && argc <= 6; i++)
        *arguments[i - 1] = (uint32_t)strtoul(argv[i], NULL, 0);
    if (!gbps || !round_trip_us || !sender_count || sender_count > MAX_SENDERS ||
        payload < sizeof(struct stamp)) {
        fputs("usage: modelled GBPS ROUND_TRIP_US SENDERS BYTES [FRAME_SIZE]\n", stderr);
        return 2;
    }
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* most of the buffers are never touched */

    double share = 0;

    if (open_all()) {
        clock_stop();
        fake_start_timing(round_trip_us * 1000ULL);
        share = run(WARM_UP_BYTES) > 0 ? run(MEASURED_BYTES) : 0;
    }
    if (share > 0)
        printf("%.4f\n", share);
    else
        fprintf(stderr, "modelled: the run failed; the last error was: %s\n", urds_last_error());
    _exit(fflush(stdout) != 0 || share <= 0); /* closing needs a clock that runs */
}
