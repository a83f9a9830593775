/* ring FILE HOST: prints the hosts that watch one in a mesh, and then those that it watches. */
#include <err.h>
#include <stdio.h>

#include "rdsd/mesh/ring.h"

int main(int argc, char **argv)
{
    struct hosts ring;
    char error[HOSTS_ERROR_TEXT];
    if (argc != 3)
        errx(2, "usage: ring FILE HOST");
    if (hosts_read(argv[1], &ring, error, sizeof(error)) < 0)
        errx(1, "%s", error);
    if (ring.count <= 2 * RING_WATCHED)
        errx(1, "the list needs more than %u hosts", 2 * RING_WATCHED);
    ring_sort(&ring);
    size_t place = ring_place(&ring, argv[2]);
    for (unsigned step = 0; step < 2 * RING_WATCHED; step++)
        puts(ring.names[ring_step(ring.count, place, ring.count - 1 - RING_WATCHED + step)]);
    hosts_free(&ring);
    return 0;
}
