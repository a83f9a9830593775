/* The packets that a port's reliable connections have lost or sent again, whatever its driver. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These are totals since the driver was loaded, and they cover every program that uses the port.
 * Some adapters count a gap once, and others count each packet that arrives after it, so a count
 * divided by the packets only estimates the share that was lost. */
struct port_loss {
    uint64_t sent_packets, received_packets;
    uint64_t lost_outbound; /* a peer reported a gap in what this port sent */
    uint64_t lost_inbound;  /* this port found a gap in what it received */
    /* It sent again, as after a timeout. The packet or its acknowledgement may have been lost, or
     * the peer may only have been slow, so this shows no direction. */
    uint64_t resends;
    uint64_t duplicates; /* it received a request twice, so a peer has sent again */
};

/* Reads only the counters above, and opens no device, so it is cheap enough for every round of a
 * test. Returns false, with all zeros, if the port is gone or its driver does not count loss. */
bool port_loss_read(const char *device, unsigned number, struct port_loss *loss);
/* How much each count rose between two readings. */
struct port_loss port_loss_since(const struct port_loss *before, const struct port_loss *after);
