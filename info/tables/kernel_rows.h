/* The rows that kernel RDS adds to the stock tables.
 *
 * A mainline kernel gives less than Oracle's. It has no rows for -p, no queue pair numbers, no
 * process or congestion for a socket, and of the extra columns only Cache Allocs. Its IPv6 table
 * of connections has no ToS, and its IPv4 tables for -s and -t have 0.0.0.0 for the addresses.
 * Any kernel also lists the unbound socket with which we ask it. */
#pragma once

#include "info/view/table.h"

/* For any stock table but the counters. */
struct json_object *kernel_row(enum view_id id, const struct urds_kernel_row *row);
/* A kernel that has no RDS, or lacks the table, adds nothing, and that is no error. */
row_source kernel_rows;
/* Adds each counter to the member of totals that has its name. Returns 0 or -errno. */
int kernel_add_counters(struct json_object *totals);
void counter_add(struct json_object *totals, const char *name, uint64_t value);
