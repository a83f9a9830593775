/* The verbs transport: RC queue pairs through rdma_cm. */
#pragma once

#include "rds/core/host.h"

transport_open_fn verbs_open;
