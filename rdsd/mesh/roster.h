/* The list of hosts as a ring, and this host's places in it. */
#pragma once

#include "common/fabric/addresses.h"
#include "rdsd/mesh/shared.h"

struct roster {
    struct hosts ring;
    size_t own[MESH_MAX_PORTS], own_count; /* the entries that name this host */
    /* The list has several of this host's addresses, so it names ports and not hosts. Each entry is
     * then probed at its own address alone. */
    bool names_ports;
};

/* Fails as hosts_read does. Call hosts_free on the ring. */
int roster_read(struct roster *roster, const char *path, char error[HOSTS_ERROR_TEXT]);
/* This can look up every name, so it may take long. It ends early if the mesh must stop. */
void roster_find_self(struct roster *roster, const struct local_addresses *addresses,
                      const struct mesh_shared *shared);
/* Fills in the places from which this host counts its steps round the ring. Returns how many. */
size_t roster_starts(const struct roster *roster, size_t starts[MESH_MAX_PORTS]);
/* The first entry from that step on that does not name this host. Returns false if all do. */
bool roster_peer(const struct roster *roster, size_t start, uint64_t step, size_t *peer);
