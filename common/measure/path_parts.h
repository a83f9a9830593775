/* The parts on which a path's fault could lie, and how far the results of the paths over a part
 * speak against it. A part is a link, or a switch: those are numbered after the links, by node. */
#pragma once

#include "common/topology/path.h"

/* One result that tells two parts apart changes their scores by more than this. */
#define PART_TIE_MARGIN 3.0F

struct path_part {
    uint32_t part;
    bool is_certain; /* the traffic crossed it, and not perhaps another cable beside it */
};

/* Numbers of paths. Each array is indexed by is_certain. */
struct part_tally {
    uint32_t bad[2], good[2];
};

static inline size_t part_count(const struct topology *topology)
{
    return (size_t)topology->link_count + topology->node_count;
}

static inline bool part_is_switch(const struct topology *topology, uint32_t part)
{
    return part >= topology->link_count;
}

/* A host's own link stands for the host. */
static inline bool part_is_host(const struct topology *topology, uint32_t part)
{
    return !part_is_switch(topology, part) && !topology_joins_switches(topology, part);
}

/* Lists the path's links and their switches, each once, and returns how many there are. parts needs
 * room for three times the steps, or for every part. places has an entry for each part, and is all
 * 0 between calls. */
size_t path_list_parts(const struct topology *topology, const struct path_step *steps, size_t count,
                       struct path_part *parts, uint32_t *places);

/* The logarithm of how much likelier the results are if the part is at fault than if none is. */
float part_score(const struct topology *topology, uint32_t part, const struct part_tally *tally);
