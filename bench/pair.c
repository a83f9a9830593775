/* pair round-trip|rate TRANSPORT COUNT
 *
 * Two processes on two CPUs exchange 64-byte messages through urds.h. Prints the median round trip
 * in microseconds, or the one-way rate in messages a second. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <urds.h>

#include "common/base/clock.h"
#include "common/base/histogram.h"

#define PAYLOAD 64
#define PATIENCE (10 * NS_PER_S)
#define FIRST_PORT 17000
#define TRIES_BEFORE_WAIT 1000

struct side {
    struct urds_endpoint *endpoint;
    struct urds_addr peer;
    bool leads;
    long message[PAYLOAD / sizeof(long)];
};

static struct histogram round_trips;

static bool await(struct side *side, unsigned wanted)
{
    return urds_wait(side->endpoint, wanted, PATIENCE) > 0;
}

static inline bool put(struct side *side, long number)
{
    int result;

    side->message[0] = number;
    while ((result = urds_send(side->endpoint, &side->peer, side->message, PAYLOAD, 0)) == -EAGAIN)
        if (!await(side, URDS_WRITABLE))
            return false;
    return result == 0;
}

static inline bool get(struct side *side, long number)
{
    ssize_t length;

    for (int tries = 0;
         (length = urds_recv(side->endpoint, NULL, side->message, PAYLOAD)) == -EAGAIN;)
        if (++tries > TRIES_BEFORE_WAIT && !await(side, URDS_READABLE))
            return false;
    return length == PAYLOAD && side->message[0] == number;
}

static bool bounce(struct side *side, long count)
{
    int64_t last = clock_now_ns();

    for (long i = 0; i < count; i++) {
        if ((!side->leads && !get(side, i)) || !put(side, i))
            return false;
        if (side->leads) { /* from one send to the next, so the clock is read while one is away */
            int64_t now = clock_now_ns();

            histogram_add(&round_trips, (uint64_t)(now - last));
            last = now;
            if (!get(side, i))
                return false;
        }
    }
    return true;
}

/* The answer at the end means that every message has been read. */
static bool stream(struct side *side, long count)
{
    for (long i = 0; i < count; i++)
        if (side->leads ? !put(side, i) : !get(side, i))
            return false;
    return bounce(side, 1);
}

static bool open_side(struct side *side, int transport)
{
    struct urds_attr attr = {
        .size = sizeof(attr), .transport = (uint32_t)transport, .wait_mode = URDS_WAIT_SPIN};
    cpu_set_t cpu;

    CPU_ZERO(&cpu);
    CPU_SET(side->leads ? 1U : 0U, &cpu);
    return !sched_setaffinity(0, sizeof(cpu), &cpu) &&
           !urds_addr_resolve(&attr.local, "127.0.0.1", FIRST_PORT + side->leads) &&
           !urds_addr_resolve(&side->peer, "127.0.0.1", FIRST_PORT + !side->leads) &&
           !urds_open(&side->endpoint, &attr);
}

/* Returns the nanoseconds that the run took after its warm-up, or 0. */
static int64_t measure(struct side *side, int transport, bool (*run)(struct side *, long),
                       long count)
{
    if (!open_side(side, transport) || !run(side, count / 10))
        return 0;

    int64_t start = clock_now_ns();
    int64_t elapsed = run(side, count) ? clock_now_ns() - start : 0;

    return urds_close(side->endpoint) ? 0 : elapsed;
}

int main(int argc, char **argv)
{
    int transport = argc == 4 ? urds_transport_parse(argv[2]) : -1, status = 0;
    long count = argc == 4 ? strtol(argv[3], NULL, 0) : 0;

    if (transport < 0 || count <= 0) {
        fputs("usage: pair round-trip|rate TRANSPORT COUNT\n", stderr);
        return 2;
    }

    bool rate = !strcmp(argv[1], "rate");
    struct side side = {.leads = fork() != 0};

    prctl(PR_SET_PDEATHSIG, SIGKILL);

    int64_t elapsed = measure(&side, transport, rate ? stream : bounce, count);

    if (!elapsed || (side.leads && (wait(&status) < 0 || status))) {
        fprintf(stderr, "pair: a message was wrong or late, or a CPU is missing. %s\n",
                urds_last_error());
        return 1;
    }
    if (side.leads)
        printf("%f\n", rate ? (double)count * NS_PER_S / (double)elapsed
                            : (double)histogram_percentile(&round_trips, 50) / NS_PER_US);
    return 0;
}
