/* The options of every program that opens an endpoint: --transport, --device and --wait, and also
 * --peer in the programs that dial. They are stored in a struct urds_attr. */
#pragma once

#include <urds.h>

#include "common/cli/options.h"

option_reader endpoint_read_transport, endpoint_read_device, endpoint_read_wait_mode,
    endpoint_read_peer;

/* Rows for an option table. attr is the struct urds_attr member of the type. */
// clang-format off
#define ENDPOINT_TRANSPORT_OPTION(type, attr)                                                      \
    {"transport", 0, OPTION_MEMBER(type, attr, endpoint_read_transport, "NAME"),                   \
     .help = "auto, verbs, shm, tcp or kernel (default: $RDS_TRANSPORT, else auto)",               \
     .complaint = "Bad --transport <%s>: use " ENDPOINT_TRANSPORTS}
#define ENDPOINT_OPTIONS(type, attr)                                                               \
    ENDPOINT_TRANSPORT_OPTION(type, attr),                                                         \
    {"device", 0, OPTION_MEMBER(type, attr, endpoint_read_device, "DEV[:PORT]"),                   \
     .help = "the RDMA device that the local address must belong to",                              \
     .complaint = "Bad --device <%s>: use a name such as mlx5_0 or mlx5_0:1"},                     \
    {"wait", 0, OPTION_MEMBER(type, attr, endpoint_read_wait_mode, "MODE"),                        \
     .help = "auto (spin briefly, then sleep), spin or sleep",                                     \
     .complaint = "Bad --wait <%s>: use auto, spin or sleep"}
#define ENDPOINT_PEER_OPTION(type, attr)                                                           \
    {"peer", 0, OPTION_MEMBER(type, attr, endpoint_read_peer, "kernel"),                           \
     .help = "the other host runs kernel RDS, and this one does not",                              \
     .complaint = "Bad --peer <%s>: use kernel, or leave it out"}
// clang-format on
#define ENDPOINT_TRANSPORTS "auto, verbs, shm, tcp or kernel"

/* Zeroes attr and sets its size. Its transport is not valid until endpoint_options_finish. */
void endpoint_options_init(struct urds_attr *attr);
/* Call this after the last option. If there was no --transport, it reads RDS_TRANSPORT. Returns
 * NULL, or a sentence that says what is wrong. */
const char *endpoint_options_finish(struct urds_attr *attr);
