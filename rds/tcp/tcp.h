/* The tcp transport: TCP sockets. */
#pragma once

#include "rds/core/host.h"

transport_open_fn tcp_open;
