/* Looks up members, and asks their rdsd for their ports, all at once. A dead host costs it about
 * a second. */
#pragma once

#include "rdsd/mesh/member.h"

/* There are at most MESH_MAX_PATHS members. */
void survey_members(struct member **members, size_t count, const struct local_host *host,
                    const struct mesh_shared *shared);
