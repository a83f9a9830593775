/* How high each counter of a link may be. The file is the one that ibqueryerrors reads: lines such
 * as SymbolErrorCounter=10. */
#pragma once

#include "common/topology/inventory.h"

#define THRESHOLDS_USUAL_PATH "/etc/infiniband-diags/error_thresholds"
#define THRESHOLDS_MAX_FILE (1U << 20) /* bytes */

struct thresholds {
    uint64_t of[LINK_COUNTERS];
};

/* These return 0, or -errno with the cause in error. A counter that is not named gets its default.
 * A NULL path reads the usual file if there is one. Parsing changes the text. */
int thresholds_read(const char *path, struct thresholds *thresholds, char *error, size_t size);
int thresholds_parse(char *text, struct thresholds *thresholds, char *error, size_t size);
