/* Blame finds the fewest parts that explain the bad observations and agree with the good ones. It
 * is a pure function, and neither the order of the hosts nor that of the observations changes its
 * result. docs/user/cluster.md gives the rules. */
#pragma once

#include "common/measure/observation.h"
#include "common/output/finding.h"
#include "common/topology/topology.h"

/* Where the hosts are in a fabric. */
struct blame_topology {
    const struct topology *graph;
    const uint32_t *ports;       /* ports[subnet * host_count + host]: its own, or TOPOLOGY_NONE */
    const uint64_t *errors;      /* by link: how far its error counters rose; may be NULL */
    bool is_complete;            /* the observations are all that were made, and not a sample */
    bool limits_ignore_distance; /* times were judged without the topology */
};

struct blame_input {
    const struct observation *observations;
    size_t count;
    const char *const *hosts; /* their names */
    size_t host_count;
    /* These two may be NULL, and may return NULL or "" for what has no name. */
    const char *(*subnet_name)(const void *context, size_t subnet);
    const char *(*port_name)(const void *context, size_t subnet, size_t host);
    const void *context;
    bool several_ports; /* each host was tested on more than one, so a fault is a port's */
    struct blame_topology topology; /* its graph is NULL if none is known */
};

/* Adds the findings to the list. If memory runs out, it adds one that says so and fails. */
void blame(const struct blame_input *input, struct findings *findings);
