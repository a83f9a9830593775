/* Puts what one node sees through the same blame as a cluster run's. */
#pragma once

#include "common/output/finding.h"

/* lines are those of a mesh's note, and the first is of type "mesh". */
void mesh_find_faults(struct json_object *lines, struct findings *findings);
