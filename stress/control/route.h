/* Which transport each side uses. The plan has the active side's choice. If that is kernel RDS's
 * protocol, each side speaks it through its own kernel or, with --peer kernel, the gateway. */
#pragma once

#include "stress/control/stock_block.h"

/* Sets the plan's transport. If it stays auto, it is not the kernel's. */
void route_choose(struct stock_block *block, const struct urds_attr *wanted);
/* Changes the plan to suit a stock passive side, or says why the options rule that out. */
bool route_to_stock(struct stock_block *block, const struct urds_attr *wanted, struct verdict *why);
/* Turns a side's options into what its tasks open. */
void route_apply(struct urds_attr *attr, const struct urds_addr *peer, const struct plan *plan);
