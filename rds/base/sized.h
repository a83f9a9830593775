/* Public structs begin with their size, so that programs built against an older or a newer header
 * keep working. */
#pragma once

#include <stddef.h>

/* Missing fields become 0. Fields that this library does not know must be 0. */
int sized_read(void *ours, size_t our_size, const void *theirs, const char *name);
int sized_check(const void *theirs, const char *name);
/* Writes as much as fits, and the size of that. */
void sized_write(void *theirs, const void *ours, size_t our_size);
