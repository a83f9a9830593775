/* Scripts expect one row of -n for each pair of addresses and ToS, but both the kernel and our own
 * endpoints can have a connection between the same two. */
#pragma once

#include "info/view/table.h"

/* Gives the sink the kernel's rows, and then those of our rows that the kernel lacks. Where both
 * have a row, ours is added to the kernel's if it has an open link, and is dropped otherwise. */
void connections_merge(const struct info_report *report, row_source *kernel, row_source *ours,
                       struct row_sink *sink);
