/* --paths: the pings of each target are spread over several flows, whose paths are judged. */
#pragma once

#include "ping/run.h"

/* Pings and diagnoses the targets that have a route, and sets run->paths. Returns 0, or -errno with
 * a sentence in error. */
int ping_paths_run(struct ping_run *run, char error[HOSTS_ERROR_TEXT]);
