/* The state of the network interface that a ping leaves by. */
#pragma once

#include <stdbool.h>
#include <urds.h>

#define INTERFACE_TEXT 64

/* Whether that interface is down or has no carrier; if so, text says which. It is the one that
 * holds the source address, or where source is all zeros, one on the destination's subnet. */
bool interface_is_down(const struct urds_addr *source, const struct urds_addr *destination,
                       char text[INTERFACE_TEXT]);
