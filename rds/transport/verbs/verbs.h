/* The verbs transport: RC queue pairs through rdma_cm. */
#pragma once

#include "rds/base/loop.h"
#include "rds/transport/transport.h"

transport_open_fn verbs_open;
