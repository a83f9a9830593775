/* Keeps a folder small by folding the files of ended endpoints into one totals file per network
 * namespace.
 *
 * An ended endpoint's file counts as it stands, so nobody has to wait for a fold. A fold renames
 * new totals into place and only then removes the files. The totals list the ids that they took in
 * last. So a reader that reads the files first and the totals second meets every endpoint in at
 * least one of them, and can tell when it met one in both. A fold that is killed is mended by the
 * next, by the same list. */
#pragma once

#define TOTALS_IDS_KEPT 2048
#define TOTALS_BATCH_MAX 512 /* endpoints taken in by one fold */
#define TOTALS_HISTORY_KEPT 1024
#define TOTALS_FILES_KEPT 256

/* Does nothing while another process is at it. */
void totals_fold(int own_folder);
