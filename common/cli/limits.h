/* The process's resource limits. The soft ones are often far below what it is allowed to have. */
#pragma once

/* Raises the soft limits on locked memory and on open descriptors to the hard ones. A child
 * inherits them, so a program that runs a user's command must not call this first. */
void limits_raise(void);
