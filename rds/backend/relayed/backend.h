#pragma once

#include "rds/backend/backend.h"

/* Endpoints that are opened with URDS_OPEN_KERNEL_PEERS. */
extern const struct backend_ops gateway_backend;
