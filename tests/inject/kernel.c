/* A kernel that has three RDS connections from 127.0.0.1: to 127.0.0.2 with ToS 0 and with ToS 4,
 * and to 127.0.0.3. Each reset is printed. */
#include <errno.h>
#include <stdio.h>
#include <urds_inspect.h>

#include "tests/inject/inject.h"

__typeof__(urds_kernel_visit) __real_urds_kernel_visit, __wrap_urds_kernel_visit;
__typeof__(urds_reset) __real_urds_reset, __wrap_urds_reset;

int __wrap_urds_kernel_visit(enum urds_kernel_table table, int with_ipv6,
                             urds_kernel_visitor *visit, void *context)
{
    if (!getenv("KERNEL") || table != URDS_KERNEL_CONNECTIONS)
        return __real_urds_kernel_visit(table, with_ipv6, visit, context);
    for (int i = 0; i < 3; i++) {
        struct urds_kernel_row row = {.tos = i == 1 ? 4 : 0, .connection.has_tos = 1};
        urds_addr_resolve(&row.local, "127.0.0.1", 0);
        urds_addr_resolve(&row.peer, i < 2 ? "127.0.0.2" : "127.0.0.3", 0);
        visit(&row, context);
    }
    return 0;
}

int __wrap_urds_reset(struct urds_endpoint *endpoint, const struct urds_addr *peer)
{
    char host[URDS_ADDR_TEXT];
    if (!getenv("KERNEL"))
        return __real_urds_reset(endpoint, peer);
    if (setting_is("KERNEL", "mainline"))
        return -EOPNOTSUPP;
    printf("reset %s\n", urds_addr_host(peer, host));
    return 0;
}
