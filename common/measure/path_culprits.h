/* The inside of blame_paths. path_culprits.c finds the links and switches to blame, and
 * blame_paths.c makes a finding of each. */
#pragma once

#include "common/measure/blame_paths.h"
#include "common/measure/culprit.h"
#include "common/measure/path_parts.h"

#define PATH_MAX_CULPRITS 256U

struct path_culprit {
    struct culprit culprit; /* a link or a switch */
    /* One part, or the links that tie, in their order in the topology. The list owns them. */
    uint32_t *parts;
    size_t part_count;
    uint32_t tied_switch; /* a part that would explain as much, or TOPOLOGY_NONE */
    bool may_be_hosts;    /* each of its bad paths has a host that was never good */
};

/* All zeros is an empty list. */
struct path_culprits {
    struct path_culprit *of;
    size_t count;
};

/* What it takes to blame a part. */
struct path_standard {
    size_t least_pairs; /* of hosts, that were bad over it */
    /* Hosts that were never good may each be at fault, so the part must account for this many. */
    size_t least_silent_hosts;
    bool has_every_test; /* so a host that was never good here was never good at all */
};

/* A sample may lack the good pairs that would clear what lies near a few dead hosts. */
#define PATH_STANDARD_OF_ALL ((struct path_standard){2, 2, true})
#define PATH_STANDARD_OF_SAMPLE ((struct path_standard){2, 4, false})

/* Adds culprits, up to PATH_MAX_CULPRITS in the list. explained is as for blame_paths, but is not
 * cleared. Returns false if memory ran out. */
bool path_culprits_find(const struct path_blame_input *input, struct path_standard standard,
                        struct path_culprits *culprits, bool *explained);
void path_culprits_free(struct path_culprits *culprits);
bool path_culprit_has(const struct path_culprit *culprit, uint32_t part);
/* Uses the input's topology, errors, hosts and subnet. */
void path_culprit_report(const struct path_culprit *culprit, const struct path_blame_input *input,
                         struct findings *findings);
