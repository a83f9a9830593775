/* rds_peer kernel|relayed verbs|tcp TOS ADDRESS PORT JOB...
 *
 *   echo                               returns each message, and serves "memory"
 *   sink COUNT SIZE                    checks what "send" sends, and answers only the last
 *   send HOST PORT COUNT SIZE          sends as fast as it may, and waits for that answer
 *   exchange HOST PORT COUNT SIZE      has each message echoed, a few at a time, and checks it
 *                                      (SIGUSR1 ends it after a few more)
 *   ping HOST COUNT                    one at a time
 *   memory HOST PORT COUNT SIZE        has a region read and written in turn, and checks both
 *   bad-key HOST PORT                  offers it with a spoilt cookie; "echo" then prints "refused"
 *
 * It prints "ready", "congested" the first time that the peer's port is, and "done". */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/pattern.h"
#include "tests/helpers/rds_peer/socket.h"

#define WINDOW_BYTES (128U << 10)
#define WINDOW_MESSAGES 16U

struct order {
    uint64_t number, length, writes, key_error;
};

struct job {
    struct urds_addr peer;
    uint64_t count, size;
};

static const struct socket_ops *ops;
static volatile sig_atomic_t enough;
static uint8_t incoming[MESSAGE_MAX], outgoing[MESSAGE_MAX], memory[MESSAGE_MAX];

static int try_send(const struct outgoing *message)
{
    static bool told;
    int result = ops->send(message);

    if (result == -ENOBUFS && !told)
        told = puts("congested");
    return result;
}

static int send_surely(const struct outgoing *message)
{
    int result;

    while ((result = try_send(message)) == -EAGAIN || result == -ENOBUFS)
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    return result;
}

static size_t receive_surely(struct urds_addr *from, uint64_t *cookie)
{
    ssize_t length;

    while ((length = ops->receive(from, incoming, cookie, true)) < 0)
        continue;
    return length;
}

static size_t receive_next(void)
{
    return receive_surely(&(struct urds_addr){0}, &(uint64_t){0});
}

static void check(const void *data, size_t length, size_t wanted, uint64_t number)
{
    if (length != wanted || !payload_matches(data, length, number))
        errx(1, "number %llu is wrong: %zu bytes, tagged %llu", (unsigned long long)number, length,
             (unsigned long long)payload_sequence(data));
}

/* The transfer's message is empty; a second says how it went. */
static void serve_memory(const struct urds_addr *owner, uint64_t cookie)
{
    struct order order;

    memcpy(&order, incoming, sizeof(order));
    payload_fill(memory, order.length, order.writes ? order.number : 0);

    int result = send_surely(&(struct outgoing){*owner, NULL, 0, memory, order.length,
                                                cookie ^ order.key_error, order.writes});

    if (result)
        puts("refused");
    if (!result && !order.writes)
        check(memory, order.length, order.length, order.number);
    send_surely(&(struct outgoing){.to = *owner, .data = &result, .length = sizeof(result)});
}

static void echo(void)
{
    for (;;) {
        struct outgoing reply = {.data = incoming};
        uint64_t cookie;

        reply.length = receive_surely(&reply.to, &cookie);
        if (cookie)
            serve_memory(&reply.to, cookie);
        else
            send_surely(&reply);
    }
}

static void sink(const struct job *job)
{
    struct outgoing answer = {0};

    for (uint64_t number = 1; number <= job->count; number++)
        check(incoming, receive_surely(&answer.to, &(uint64_t){0}), job->size, number);
    send_surely(&answer);
    puts("done");
    echo();
}

static struct outgoing numbered(const struct job *job, uint64_t number)
{
    payload_fill(outgoing, job->size, number);
    return (struct outgoing){.to = job->peer, .data = outgoing, .length = job->size};
}

static void send_all(const struct job *job)
{
    for (uint64_t number = 1; number <= job->count; number++) {
        const struct outgoing message = numbered(job, number);

        send_surely(&message);
    }
    receive_next();
}

static void have_enough(int number)
{
    enough = number;
}

static void exchange(const struct job *job)
{
    uint64_t window = job->size * WINDOW_MESSAGES < WINDOW_BYTES ? WINDOW_MESSAGES : 1;

    signal(SIGUSR1, have_enough);
    for (uint64_t sent = 0, received = 0, count = job->count; received < count;) {
        while (sent < count && sent - received < window) {
            const struct outgoing message = numbered(job, ++sent);

            send_surely(&message);
        }
        check(incoming, receive_next(), job->size, ++received);
        if (received == window)
            puts("flowing");
        if (enough && count > sent + window)
            count = sent + window;
    }
}

static void ping(const struct job *job)
{
    struct urds_addr from;

    for (uint64_t i = 0; i < job->count; i++) {
        send_surely(&(struct outgoing){.to = job->peer});
        if (receive_surely(&from, &(uint64_t){0}) || from.port)
            errx(1, "that was no pong");
    }
}

static int lend(const struct job *job, const struct order *order)
{
    uint8_t *region = memory + (job->size < MESSAGE_MAX ? 24 : 0); /* not on a page boundary */
    int result;

    payload_fill(region, job->size, order->writes ? 0 : order->number);
    send_surely(&(struct outgoing){job->peer, order, sizeof(*order), region, job->size, 0, false});
    while (receive_next() == 0)
        check(region, job->size, job->size, order->number);
    memcpy(&result, incoming, sizeof(result));
    if (!result)
        check(region, job->size, job->size, order->number);
    return result;
}

static void lend_all(const struct job *job)
{
    for (uint64_t number = 1; number <= job->count; number++)
        if (lend(job, &(struct order){number, job->size, number % 2, 0}))
            errx(1, "transfer %llu was refused", (unsigned long long)number);
}

static void run(const char *name, char **words, int count)
{
    struct job job = {.count = 1, .size = 4096};

    if (!strcmp(name, "echo"))
        echo();
    if (!strcmp(name, "sink") && count == 2)
        sink(&(struct job){.count = atol(words[0]), .size = atol(words[1])});
    if (count < 2 || urds_addr_resolve(&job.peer, words[0], atoi(words[1])))
        errx(2, "bad job");
    if (count == 4) {
        job.count = atol(words[2]);
        job.size = atol(words[3]);
    }
    if (!strcmp(name, "send")) {
        send_all(&job);
    } else if (!strcmp(name, "exchange")) {
        exchange(&job);
    } else if (!strcmp(name, "memory")) {
        lend_all(&job);
    } else if (!strcmp(name, "ping")) {
        job.count = job.peer.port;
        job.peer.port = 0;
        ping(&job);
    } else if (lend(&job, &(struct order){1, job.size, true, 0x55}) != -EACCES) {
        errx(1, "a spoilt key was not refused");
    }
}

int main(int argc, char **argv)
{
    struct urds_addr local;

    if (argc < 7 || urds_addr_resolve(&local, argv[4], atoi(argv[5])))
        errx(2, "bad usage; see the top of its source");
    setlinebuf(stdout);
    ops = strcmp(argv[1], "kernel") ? &relayed_socket : &kernel_socket;
    ops->open(&local, !strcmp(argv[2], "tcp"), atoi(argv[3]));
    puts("ready");
    run(argv[6], argv + 7, argc - 7);
    puts("done");
    return 0;
}
