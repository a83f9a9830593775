#include "rds/base/sized.h"

#include <errno.h>
#include <string.h>

#include "rds/base/error.h"

#define SMALLEST 32U
#define LARGEST 4096U

static uint32_t size_of(const void *sized)
{
    return *(const uint32_t *)sized;
}

int sized_check(const void *theirs, const char *name)
{
    if (!theirs)
        return explain(-EINVAL, "the call needs a struct %s, not NULL", name);
    if (size_of(theirs) >= SMALLEST && size_of(theirs) <= LARGEST)
        return 0;
    return explain(-EINVAL, "struct %s has no valid size; set its size field to its sizeof", name);
}

int sized_read(void *ours, size_t our_size, const void *theirs, const char *name)
{
    int result = sized_check(theirs, name);

    if (result)
        return result;
    for (size_t i = our_size; i < size_of(theirs); i++)
        if (((const uint8_t *)theirs)[i])
            return explain(-E2BIG, "struct %s sets a field that this liburds lacks; upgrade it",
                           name);
    memset(ours, 0, our_size);
    memcpy(ours, theirs, min_u64(our_size, size_of(theirs)));
    return 0;
}

void sized_write(void *theirs, const void *ours, size_t our_size)
{
    uint32_t size = (uint32_t)min_u64(our_size, size_of(theirs));

    memcpy(theirs, ours, size);
    memcpy(theirs, &size, sizeof(size));
}
