/* The native back end: our own reliability engine, over the verbs, shm and tcp transports. */
#pragma once

#include "rds/backend/backend.h"

extern const struct backend_ops native_backend;
