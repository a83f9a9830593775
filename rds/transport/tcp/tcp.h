/* The tcp transport: TCP sockets. */
#pragma once

#include "rds/base/loop.h"
#include "rds/transport/transport.h"

transport_open_fn tcp_open;
