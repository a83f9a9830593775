/* What rdsd --probe sees from this host: --mesh, and its part of --history. */
#pragma once

#include "info/view/report.h"

view_printer show_mesh;
/* Prints nothing if no mesh has ever had anything to tell. Returns 0 or -errno. */
int show_mesh_history(struct info_report *report);
