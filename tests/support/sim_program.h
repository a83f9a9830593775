/* Shorthand for tests that script a few engines on the simulated network. */
#pragma once

#include "tests/support/sim_net.h"

#define SIM_SETTLE (100 * MILLISECOND)

/* Returns a new network in which the first `count` nodes run with the default settings. */
struct sim_net *sim_net_of(unsigned count);
/* Sends a message of zeros, and returns what urds_send would. */
int sim_send_to(struct sim_node *from, const struct sim_node *to, size_t length);
/* Reads every waiting message, and returns how many there were. */
unsigned sim_read_all(struct sim_node *node);
/* Skips events up to one of this type. False if there is none. */
bool sim_next_event(struct sim_node *node, enum urds_event_type type, struct urds_event *event);
/* Whether a new message gets from one to the other. */
bool sim_link_works(struct sim_node *from, struct sim_node *to);
