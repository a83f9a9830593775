/* The file of --topology: the output of rds-info --fabric --json or of ibnetdiscover, or Slurm's
 * topology.conf. docs/user/topology.md describes them. */
#pragma once

#include "common/topology/topology.h"

#define TOPOLOGY_ERROR_TEXT 512

/* These tell the format from the text, and give an indexed graph with at least one host on a
 * switch. On failure they return -errno, leave the graph empty, and write one printable line to
 * error. */
int topology_read(const char *path, struct topology *topology, char error[TOPOLOGY_ERROR_TEXT]);
int topology_parse(const char *text, struct topology *topology, char error[TOPOLOGY_ERROR_TEXT]);

/* Adds its GUID to the name of each switch that shares one, as unmanaged switches do. Returns false
 * without memory. */
bool topology_name_switches_apart(struct topology *topology);
