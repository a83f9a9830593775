/* The options of every program that opens an endpoint: --transport, --device and --wait, and
 * for those that dial, --peer. */
#pragma once

#include <getopt.h>
#include <stdbool.h>
#include <urds.h>

/* Clear of the codes that programs give their own long options, from 256 up. */
enum {
    ENDPOINT_OPTION_TRANSPORT = 0x1000,
    ENDPOINT_OPTION_DEVICE,
    ENDPOINT_OPTION_PEER,
    ENDPOINT_OPTION_WAIT
};

/* Entries for a getopt_long table. */
// clang-format off
#define ENDPOINT_LONG_OPTIONS                                                                      \
    {"transport", required_argument, NULL, ENDPOINT_OPTION_TRANSPORT},                             \
    {"device", required_argument, NULL, ENDPOINT_OPTION_DEVICE},                                   \
    {"wait", required_argument, NULL, ENDPOINT_OPTION_WAIT}
#define ENDPOINT_PEER_OPTION {"peer", required_argument, NULL, ENDPOINT_OPTION_PEER}
// clang-format on

#define ENDPOINT_OPTIONS_HELP                                                                      \
    " --transport NAME     auto, verbs, shm, tcp or kernel (default: $RDS_TRANSPORT, else auto)\n" \
    " --device DEV[:PORT]  the RDMA device that the local address must belong to\n"                \
    " --wait MODE          auto (spin briefly, then sleep), spin or sleep\n"
#define ENDPOINT_PEER_HELP                                                                         \
    " --peer kernel        the other host runs kernel RDS, and this one does not\n"

/* Zeroes attr and sets its size. Until endpoint_options_finish, its transport is not valid. */
void endpoint_options_init(struct urds_attr *attr);

static inline bool endpoint_options_has(int code)
{
    return code >= ENDPOINT_OPTION_TRANSPORT && code <= ENDPOINT_OPTION_WAIT;
}

/* These two return NULL, or a sentence that says what is wrong, valid until the next call. */
const char *endpoint_options_parse(struct urds_attr *attr, int code, const char *argument);
/* Call after the last option. Without --transport, it reads RDS_TRANSPORT. */
const char *endpoint_options_finish(struct urds_attr *attr);
