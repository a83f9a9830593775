/* Names the links that drop everything while routers still send flows over them. Such a link never
 * shows in a trace, so it is known by the last router that answers, and by where the flows go. */
#pragma once

#include "common/paths/path_verdict.h"

/* Adds a finding for each such link, and sets is_dead for the paths that end at one. The verdict
 * must have its paths and its graph. Returns false if memory ran out. */
bool dead_links_find(struct path_verdict *verdict);
