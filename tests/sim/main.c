/* simulation [SCHEDULES [FIRST_SEED]]: runs seeded schedules of faults against the engine. */
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "tests/sim/world.h"

#define ENOUGH_FOR_COVERAGE 1000

static uint64_t schedules = 10000, first_seed = 1;

/* Prints the seed if the simulation crashes, so that the crash can be repeated. */
static void name_the_seed(int signal_number)
{
    if (write(STDERR_FILENO, sim_context, strlen(sim_context)) >= 0)
        raise(signal_number);
    _exit(1);
}

static void every_schedule_keeps_the_promise(void **state)
{
    const struct sigaction action = {.sa_handler = name_the_seed,
                                     .sa_flags = SA_RESETHAND | SA_NODEFER};
    struct coverage seen = {0};

    (void)state;
    sigaction(SIGSEGV, &action, NULL);
    for (uint64_t i = 0; i < schedules; i++)
        run_schedule(first_seed + i, &seen);
    printf("# %" PRIu64 " schedules: %" PRIu64 " delivered, %" PRIu64 " fetched, %" PRIu64
           " replayed, %" PRIu64 " duplicates filtered, %" PRIu64 " in doubt, %" PRIu64 " unsent\n",
           schedules, seen.delivered, seen.fetched, seen.replayed, seen.duplicates, seen.in_doubt,
           seen.unsent);
    if (schedules < ENOUGH_FOR_COVERAGE)
        return;
    assert_true(seen.delivered && seen.replayed && seen.duplicates && seen.races);
    assert_true(seen.in_doubt && seen.unsent && seen.refused && seen.not_reading);
    assert_true(seen.fetched && seen.overlapped && seen.declined && seen.slow);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_schedule_keeps_the_promise)};

    if (argc > 1)
        schedules = strtoull(argv[1], NULL, 0);
    if (argc > 2)
        first_seed = strtoull(argv[2], NULL, 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
