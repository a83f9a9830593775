/* The mesh's metrics. rdsd(8) lists them, and says how many series there can be. */
#pragma once

#include <stdio.h>

#include "rdsd/mesh/view.h"

void mesh_metrics_print(FILE *to, const struct list_view *list, const struct mesh_view *view);
