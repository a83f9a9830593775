/* rdsd --probe: the threads of the mesh, and SIGHUP. docs/internals/mesh.md has the design. */
#pragma once

#include <stdio.h>

#include "rdsd/datagrams.h"
#include "rdsd/options.h"

struct mesh;

/* Reads the list, and takes SIGHUP over. A failure is reported on stderr. */
int mesh_open(struct mesh **mesh, const struct rdsd_options *options);
/* Starts its threads, and returns what the thread of datagrams must run. A failure is reported on
 * stderr, and returns NULL. */
const struct datagram_user *mesh_start(struct mesh *mesh);
/* NULL is allowed. The thread of datagrams must have ended. */
void mesh_close(struct mesh *mesh);

size_t mesh_host_count(struct mesh *mesh);
/* Any one thread may call this. */
void mesh_print_metrics(struct mesh *mesh, FILE *to);
