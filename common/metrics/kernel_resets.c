#include "common/metrics/kernel_resets.h"

#include <string.h>
#include <urds_inspect.h>

static void take_counter(const struct urds_kernel_row *row, void *count)
{
    if (strcmp(row->counter.name, urds_counter_name(URDS_CONN_RESET)) == 0)
        *(uint64_t *)count = row->counter.value;
}

bool kernel_resets_read(uint64_t *count)
{
    *count = 0;
    return urds_kernel_visit(URDS_KERNEL_COUNTERS, false, take_counter, count) == 0;
}
