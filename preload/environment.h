/* What urds-run and the library that it preloads agree on. The transport is in RDS_TRANSPORT. */
#pragma once

#define PRELOAD_LIBRARY "liburds-preload.so"
/* It is "kernel" if the peers are kernel RDS sockets. */
#define PRELOAD_PEER_VARIABLE "URDS_RUN_PEER"
/* It is "spin" or "sleep", or unset for auto. */
#define PRELOAD_WAIT_VARIABLE "URDS_RUN_WAIT"
