/* The conformance suite: what urds.h promises, checked through urds.h alone, on any back end and
 * transport. gaps.c lists the cases that a back end cannot pass, each with the reason.
 * To link it, add $(CONFORMANCE_OBJECTS) from mk/conformance.mk. */
#pragma once

#include <stdbool.h>
#include <urds.h>

#define GATEWAY_ADDRESSES 32

struct conformance_target {
    enum urds_transport transport;
    const char *address; /* a local one, which every endpoint of the suite binds */
    const char *filter;  /* a pattern such as "*reset*" that picks cases, or NULL for all */
    /* Open the endpoints with URDS_OPEN_KERNEL_PEERS. So that messages cross the transport,
     * each endpoint gets one of the GATEWAY_ADDRESSES addresses from `address` upwards. All must be
     * local. */
    bool kernel_peers;
    /* For the kernel transport, which takes a message to an unbound port as delivered: an address
     * that no host has. */
    const char *unreachable;
    bool one_process; /* leave out the cases that fork or start a second process */
};

/* Returns how many cases failed. Unless one_process is set, the suite starts this program again as
 * its second process, so main must call this before it does anything else of note. */
int conformance_run(const struct conformance_target *target);
