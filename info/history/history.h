/* --history: when each link went down, for how long, how often and why. */
#pragma once

#include "info/view/report.h"

view_printer show_history;
