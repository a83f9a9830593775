/* The kernel transport: endpoints that are AF_RDS sockets. */
#pragma once

#include <stdbool.h>

#include "rds/backend/backend.h"

extern const struct backend_ops kernel_backend;

/* Whether auto means kernel from this address, whatever the destination. */
bool kernel_suits(const struct urds_addr *source);
