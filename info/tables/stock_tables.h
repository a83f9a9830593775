/* The tables that the stock rds-info has. */
#pragma once

#include "info/view/report.h"

/* -p has a layout of its own, and show_stock_table prints any of the others. */
view_printer show_stock_table, show_paths;
