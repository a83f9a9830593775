/* The relayed back end: endpoints that are opened with URDS_OPEN_KERNEL_PEERS, and reach kernel RDS
 * on other hosts through a gateway on this one. */
#pragma once

#include "rds/backend/backend.h"

extern const struct backend_ops relayed_backend;
