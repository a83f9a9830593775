/* The shm transport: rings in shared memory, between endpoints on one host. */
#pragma once

#include "rds/core/host.h"

transport_open_fn shm_transport_open;
