/* The bytes and packets that have crossed a port, from the best counters that it has. */
#pragma once

#include "common/fabric/ports.h"
#include "info/links/rates.h"

#define WIRE_UNKNOWN UINT64_MAX

struct wire {
    const char *source;     /* "counters", "hw_counters", "interface", or NULL for none */
    uint64_t counts[FLOWS]; /* its messages are packets; WIRE_UNKNOWN if absent or saturated */
};

/* The interface's counters are read now, the others when the port was. */
struct wire wire_read(const struct port *port);
