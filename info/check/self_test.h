/* Tries what a program would do on an address: opens an endpoint, and pings this host's rdsd. */
#pragma once

#include <stdbool.h>
#include <urds.h>

struct trial {
    bool opened, answered;
    enum urds_reason reason;     /* why the dial failed, if that is known */
    char cause[URDS_EVENT_TEXT]; /* of the failure to open */
};

struct trial trial_run(const struct urds_addr *local, enum urds_transport transport);
