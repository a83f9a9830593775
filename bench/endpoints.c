/* endpoints COUNT TIMES
 *
 * Opens COUNT endpoints with the default attributes, closes them all, and does that TIMES times.
 * Prints the milliseconds of CPU time that it took, in all threads and in the kernel. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <urds.h>

#define MAX_ENDPOINTS 4096

static bool open_and_close(long count)
{
    static struct urds_endpoint *endpoints[MAX_ENDPOINTS];
    struct urds_attr attr = {.size = sizeof(attr)};

    if (urds_addr_resolve(&attr.local, "127.0.0.1", 0))
        return false;
    for (long i = 0; i < count; i++)
        if (urds_open(&endpoints[i], &attr))
            return false;
    for (long i = 0; i < count; i++)
        urds_close(endpoints[i]);
    return true;
}

static double cpu_ms(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 0) : 0;
    double start_ms = cpu_ms();

    if (count < 1 || count > MAX_ENDPOINTS) {
        fputs("usage: endpoints COUNT TIMES\n", stderr);
        return 2;
    }
    for (long left = strtol(argv[2], NULL, 0); left > 0; left--) {
        if (!open_and_close(count)) {
            fprintf(stderr, "endpoints: %s\n", urds_last_error());
            return 1;
        }
    }
    printf("%f\n", cpu_ms() - start_ms);
    return 0;
}
