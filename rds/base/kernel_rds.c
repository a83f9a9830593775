#include "rds/base/kernel_rds.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool kernel_has_rdma(void)
{
    return !access("/proc/sys/net/rds/ib", F_OK);
}

bool kernel_has_tcp(void)
{
    return !access("/proc/sys/net/rds/tcp", F_OK);
}

bool kernel_has_rdma_anywhere(void)
{
    return kernel_has_rdma() || !access("/sys/module/rds_rdma", F_OK);
}

bool kernel_has_rds(void)
{
    FILE *protocols = fopen("/proc/net/protocols", "re");
    char line[256];
    bool found = false;

    if (!protocols)
        return false;
    while (!found && fgets(line, sizeof(line), protocols))
        found = !strncmp(line, "RDS ", strlen("RDS "));
    fclose(protocols);
    return found;
}
