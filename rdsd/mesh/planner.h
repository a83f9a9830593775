/* The thread that decides what to probe. It does all that can block: it reads the list, looks up
 * names, and asks peers for their ports. */
#pragma once

#include "rdsd/mesh/member.h"
#include "rdsd/mesh/roster.h"

struct watched {
    struct member member;
    int64_t surveyed_ns; /* 0 if it never was */
};

struct planner {
    struct mesh_shared *shared;
    struct roster roster;
    struct local_host host;
    int64_t host_read_ns;
    struct watched *watched;
    size_t watched_count;
    uint64_t list_revision;
    uint64_t step;                           /* of the next visit, round the ring */
    int64_t next_search_ns, search_pause_ns; /* for this host in the list, while it is not found */
    struct member visited[MESH_QUEUED_VISITS];
};

/* It must start zeroed. Reads the list, and fails as hosts_read does. */
int planner_open(struct planner *planner, struct mesh_shared *shared, char error[HOSTS_ERROR_TEXT]);
/* Does what is due. Call it about once a second, and when the list must be read again. */
void planner_work(struct planner *planner);
void planner_close(struct planner *planner);
