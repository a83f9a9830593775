/* The af_rds back end, which users know as the kernel transport: an endpoint that is an AF_RDS
 * socket of this host's kernel. */
#pragma once

#include "rds/backend/backend.h"

extern const struct backend_ops af_rds_backend;

/* Whether rds_rdma is loaded and the address belongs to an RDMA device. */
bool af_rds_has_rdma_for(const struct urds_addr *source);
/* Whether rds_tcp is loaded, and neither RDMA nor shared memory could reach the destination. */
bool af_rds_has_tcp_for(const struct urds_addr *source, const struct urds_addr *destination);
