/* The records in the kernel's tables, as mainline and Oracle's kernels lay them out. */
#pragma once

#include "rds/backend/af_rds/socket.h"

/* A table's IPv6 form also lists IPv4. If the kernel has only the other, ipv6 is cleared. */
int kernel_read(const struct kernel_socket *socket, enum urds_kernel_table which, bool *ipv6,
                struct kernel_table *table);
/* For any table but the paths, which have several rows to a record. */
void kernel_decode(enum urds_kernel_table which, bool ipv6, const struct kernel_table *table,
                   size_t index, struct urds_kernel_row *row);
void kernel_visit(enum urds_kernel_table which, bool ipv6, const struct kernel_table *table,
                  urds_kernel_visitor *visit, void *context);
