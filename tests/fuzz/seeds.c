/* Linked into every fuzz target: writes its seeds to $FUZZ_SEED_DIR before libFuzzer reads it. */
#include "tests/fuzz/fuzz.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char *folder;

static void write_seed(const void *data, size_t size)
{
    static unsigned count;
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/seed-%u", folder, count++);
    FILE *file = fopen(path, "we");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file))
        err(1, "cannot write %s", path);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    folder = getenv("FUZZ_SEED_DIR");
    if (folder)
        fuzz_seeds(write_seed);
    return 0;
}
