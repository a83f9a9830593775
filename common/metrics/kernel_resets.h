/* The resets of kernel RDS. Its endpoints publish no history, so this count is all that is known.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The kernel's conn_reset counter, which covers every network namespace since the module was
 * loaded. Returns false, with a count of 0, if there is no kernel RDS. */
bool kernel_resets_read(uint64_t *count);
