/* The shm transport: rings in shared memory, between endpoints on one host. */
#pragma once

#include "rds/base/loop.h"
#include "rds/transport/transport.h"

transport_open_fn shm_transport_open;
