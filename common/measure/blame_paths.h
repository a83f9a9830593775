/* The part of blame that names links and switches, from observations that each carry a path. It is
 * a pure function, and the order of the observations does not change its result. blame() calls it
 * when it has a topology. A caller that has traced its own paths calls it directly. */
#pragma once

#include "common/measure/observation.h"
#include "common/output/finding.h"
#include "common/topology/path.h"

/* Of the observation it uses the measure, the outcome, the figures and the times. The steps are all
 * the links on which the fault could lie: for a round trip, those of both ways, each listed once.
 */
struct path_observation {
    const struct observation *seen;
    const struct path_step *steps;
    size_t step_count;
};

struct path_blame_input {
    const struct topology *topology; /* it gives the links' ends, and must have been indexed */
    const struct path_observation *observations; /* made while the same faults were present */
    size_t count;
    const uint64_t *errors;   /* by link: how far its error counters rose meanwhile; may be NULL */
    const char *const *hosts; /* the names of the observations' hosts; may be NULL */
    const char *subnet;       /* for the findings; may be NULL */
    bool nodes_are_ports;     /* so no result says anything of a whole switch */
};

/* Adds a finding that fails for each link between switches, or switch, that is to blame. Links that
 * the evidence cannot tell apart are the candidates of one finding. Unless it is NULL, explained[i]
 * is set for each bad observation that a finding accounts for. The others are best explained by a
 * host's own link, by a stretch that is not known or by nothing, and are the caller's to report.
 * Returns false if memory ran out. */
bool blame_paths(const struct path_blame_input *input, struct findings *findings, bool *explained);

/* A link's ends as findings give them. The names are the topology's own. */
struct link_ends link_ends_of(const struct topology *topology, uint32_t link);
