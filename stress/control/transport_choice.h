/* Which transport each side uses. The plan holds the active side's choice. If that is kernel RDS's
 * protocol, each side speaks it through its own kernel or, with --peer kernel, through the
 * gateway. */
#pragma once

#include "stress/control/stock_block.h"

/* Sets the plan's transport. It is left as auto only if auto would not choose kernel RDS. */
void transport_choose(struct stock_block *block, const struct urds_attr *wanted);
/* Changes the plan to suit a stock passive side, or says why the options rule that out. */
bool transport_suit_stock(struct stock_block *block, const struct urds_attr *wanted,
                          struct verdict *why);
/* Adjusts the attributes with which a side's tasks open their endpoints, to match the plan. */
void transport_apply(struct urds_attr *attr, const struct urds_addr *peer, const struct plan *plan);
