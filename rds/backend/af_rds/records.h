/* The records in the kernel's tables, as mainline and Oracle's kernels lay them out. */
#pragma once

#include "rds/backend/af_rds/socket.h"

/* Reads a table in its IPv6 form, which also lists IPv4, if *ipv6 is set. If the kernel has only
 * the IPv4 form, this reads that and clears *ipv6. */
int kernel_read(const struct kernel_socket *socket, enum urds_kernel_table which, bool *ipv6,
                struct kernel_table *table);
/* Decodes one record, of any table except URDS_KERNEL_PATHS, whose records hold several rows. */
void kernel_decode(enum urds_kernel_table which, bool ipv6, const struct kernel_table *table,
                   size_t index, struct urds_kernel_row *row);
void kernel_visit(enum urds_kernel_table which, bool ipv6, const struct kernel_table *table,
                  urds_kernel_visitor *visit, void *context);
