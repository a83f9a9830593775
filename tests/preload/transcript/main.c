/* rds_transcript IPV4 IPV6 FIRST_SEED LAST_SEED, or rds_transcript IPV4 IPV6 differences */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/preload/transcript/transcript.h"

#define STEPS 250

struct slot slots[SLOTS];
union address host_addresses[2];

unsigned below(unsigned limit)
{
    return (unsigned)lrand48() % limit;
}

bool say(const struct slot *slot, long result, const char *format, ...)
{
    int error = errno;
    va_list arguments;

    printf("\ns%d ", (int)(slot - slots));
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    if (result < 0)
        printf(": %s", strerror(error));
    else
        printf(": %ld", result);
    return result >= 0;
}

static void take_step(void)
{
    static const struct {
        void (*run)(struct slot *slot);
        unsigned weight;
    } steps[] = {
        {step_send, 28}, {step_receive, 18},    {step_bind, 10},   {step_connect, 5},
        {step_name, 5},  {step_poll, 5},        {step_generic, 5}, {step_set, 6},
        {step_get, 5},   {step_ioctl, 4},       {step_close, 2},   {step_bad_control, 4},
        {step_dup, 2},   {step_unsupported, 1},
    };
    struct slot *slot = &slots[below(SLOTS)];
    unsigned i = 0;

    for (unsigned roll = below(100); roll >= steps[i].weight; i++)
        roll -= steps[i].weight;
    (slot->fd < 0 ? step_open : steps[i].run)(slot);
}

static void run(long seed)
{
    printf("\nseed %ld", seed);
    srand48(seed);
    for (int i = 0; i < SLOTS; i++)
        slots[i] = (struct slot){.fd = -1};
    for (int i = 0; i < STEPS; i++)
        take_step();
    for (int i = 0; i < SLOTS; i++)
        if (slots[i].fd >= 0)
            step_close(&slots[i]);
}

int main(int argc, char **argv)
{
    host_addresses[0].any.sa_family = AF_INET;
    host_addresses[1].any.sa_family = AF_INET6;
    if (argc < 4 || inet_pton(AF_INET, argv[1], &host_addresses[0].v4.sin_addr) != 1 ||
        inet_pton(AF_INET6, argv[2], &host_addresses[1].v6.sin6_addr) != 1)
        errx(2, "usage: rds_transcript IPV4 IPV6 FIRST_SEED LAST_SEED|differences");
    printf("transcript");
    if (argc == 4)
        print_differences();
    for (long seed = atol(argv[3]); argc > 4 && seed <= atol(argv[4]); seed++)
        run(seed);
    printf("\nend\n");
    return 0;
}
