/* The conformance suite: what urds.h promises, checked through urds.h alone on any transport.
 * To link it, add $(CONFORMANCE_OBJECTS) from mk/conformance.mk. */
#pragma once

#include <stdbool.h>
#include <urds.h>

struct conformance_target {
    enum urds_transport transport;
    const char *address; /* a local one, which every endpoint of the suite binds */
    const char *filter;  /* a pattern such as "*reset*" that picks cases, or NULL for all */
    bool one_process;    /* leave out the cases that fork or start a second process */
};

/* Returns how many cases failed. Unless one_process is set, the suite starts this program again as
 * its second process, so main must call this before it does anything else of note. */
int conformance_run(const struct conformance_target *target);
