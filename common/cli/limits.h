/* The process's resource limits. The soft ones are often far below what it is allowed to have. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* An endpoint takes this many descriptors, and one more for each link over tcp or shm. */
#define ENDPOINT_DESCRIPTORS 18U
#define LIMITS_TEXT 160

/* Raises the soft limits on locked memory and on open descriptors to the hard ones. A child
 * inherits them, so a program that runs a user's command must not call this first. */
void limits_raise(void);
/* Whether the process can open this many more descriptors. If not, text gets the end of a sentence,
 * which begins "needs" and names the limit and the remedy. */
bool limits_allow_descriptors(size_t more, char text[LIMITS_TEXT]);
