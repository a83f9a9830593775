#include "rds/backend/af_rds/detect.h"

#include <limits.h>
#include <stdlib.h>

#include "rds/backend/af_rds/socket.h"
#include "rds/base/first_line.h"
#include "rds/rdma/lookup.h"

static int read_number(const char *name, int usual)
{
    char line[FIRST_LINE_SIZE];
    long number = strtol(read_first_line(line, "/proc/sys/net/rds/%s", name), NULL, 10);

    return number > 0 && number <= INT_MAX ? (int)number : usual;
}

int kernel_family(void)
{
    return read_number("pf_rds", AF_RDS);
}

int kernel_level(void)
{
    return read_number("sol_rds", SOL_RDS);
}

bool kernel_find_device(const struct urds_addr *local, struct urds_path *path)
{
    struct urds_path found = *path;

    if (address_find_port(local, &found) != ADDRESS_RDMA)
        return false;
    *path = found;
    return true;
}
