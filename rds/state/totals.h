/* Keeps a folder small by merging ("folding") the files of closed endpoints into one totals file
 * for each network namespace.
 *
 * Readers count a closed endpoint's file as it is, so nobody has to wait for a fold. A fold renames
 * the new totals into place, and only then removes the files. The totals list the ids of the
 * endpoints that were folded most recently. So a reader that reads the files first and the totals
 * second finds every endpoint in at least one of them, and can tell when it has found one in both.
 * If a fold is killed, the next one uses the same list to finish its work.
 *
 * A fold has to look at every file, so among many open endpoints it is put off. One that finds n of
 * them lets the next n calls pass, but only while one of those endpoints, taken at random, stays
 * open. A call then looks at a few files on average, there are never many more ended files than
 * there were open ones, and the last endpoint to close leaves none. */
#pragma once

#define TOTALS_IDS_KEPT 2048
#define TOTALS_BATCH_MAX 512 /* endpoints taken in by one fold */
#define TOTALS_HISTORY_KEPT 1024
#define TOTALS_FILES_KEPT 256

/* Does nothing if another process is folding the same folder, or if the fold can be put off. */
void totals_fold(int own_folder);
