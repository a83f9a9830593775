/* The rows of the stock tables. */
#pragma once

#include "info/view/table.h"

/* Makes the rows of one stock table from the kernel's and then from the snapshot. */
row_source stock_rows;
