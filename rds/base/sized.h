/* Public structs begin with their size, so that programs built against an older or a newer header
 * keep working. */
#pragma once

#include <stddef.h>

/* Copies the program's struct to ours. Fields that it lacks become 0, and fields that this library
 * does not know must be 0. */
int sized_read(void *ours, size_t our_size, const void *theirs, const char *name);
int sized_check(const void *theirs, const char *name);
/* Copies as much of our struct as fits the program's, and sets its size field to that amount. */
void sized_write(void *theirs, const void *ours, size_t our_size);
