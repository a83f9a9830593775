/* From the command line's names to an open endpoint. */
#ifndef PING_SETUP_H
#define PING_SETUP_H

#include "ping/run.h"

/* Resolves the addresses and opens the endpoint. A failure is reported and fails the verdict. */
int ping_setup(struct ping_run *run);
void ping_teardown(struct ping_run *run);
/* Whether an empty ping is answered. It takes a new endpoint, because on the run's own link it
 * would wait behind the pings that cannot get through. */
bool ping_probe_empty(const struct ping_run *run, int64_t timeout_ns);

#endif
