/* Where the hosts of a logged cluster run are: in the topology of --report if it has one, and
 * otherwise as the run itself logged. */
#pragma once

#include "common/topology/placement.h"
#include "stress/logreport/logs.h"

/* node is one of the summary's nodes, or NULL, and subnet an index in the summary's subnets. */
uint32_t logged_port(const struct placement *placement, const char *host, struct json_object *node,
                     size_t subnet);
/* The index in the summary's subnets of the one that has this number among the record's pairs. */
size_t logged_subnet_index(const struct record *record, size_t subnet);
/* The name of the switch of one of the run's nodes, on a subnet of its pairs. "" if it is not
 * known. */
const char *logged_switch(const struct run *run, const struct logged_node *node, size_t subnet);
/* Whether the topology has at least two of the hosts of a cluster run. */
bool logged_hosts_are_placed(const struct run *run);
