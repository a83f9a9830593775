/* Zeroed memory for a device to work on, in huge pages where that wastes little.
 *
 * An adapter caches one translation for each page of a region, and uses huge ones if the whole
 * region has them. The kernel falls back to small pages by itself. */
#pragma once

#include <stddef.h>

/* Returns NULL, with errno set, on a failure. */
void *pages_map(size_t size);
/* Accepts NULL. */
void pages_unmap(void *pages, size_t size);
