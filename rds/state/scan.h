/* Collects the state files of every user, so that each endpoint is among them exactly once. */
#pragma once

#include "rds/state/contents.h"

/* These limit what one user's files can cost a reader. A user who exceeds them hides only their own
 * state. */
#define SCAN_USER_ENTRIES_MAX 32768
#define SCAN_USER_BYTES_MAX (128U << 20)

struct scan_warning {
    char text[256];
};

/* Appends to files (struct contents) and to warnings (struct scan_warning). */
int state_scan(struct array *files, struct array *warnings);
