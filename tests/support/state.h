/* Made-up endpoints and links, for tests of the publisher and of rds-info. */
#pragma once

#include <limits.h>
#include <urds_inspect.h>

#include "rds/state/publisher.h"

struct urds_addr sample_addr(const char *host, uint16_t port);
/* An endpoint at 192.0.2.1:4000. */
struct publisher *sample_publisher(uint32_t max_peers);
/* A verbs link that is up, from that endpoint to port 5000 of the given host in 10.0.0.0/8. Every
 * figure is count, or a multiple of it, so that a torn record shows. */
struct urds_link_info sample_link(uint32_t host, uint64_t count);
struct urds_event sample_event(const struct urds_link_info *link, enum urds_event_type type,
                               enum urds_reason reason, uint64_t time_ns);
/* Publishes sample_link, and count for every counter. */
void sample_publish(struct publisher *publisher, uint32_t *slot, uint32_t host, uint64_t count);

/* Makes a private RDS_STATE_DIR, and returns it. */
const char *sample_root_make(void);
void sample_root_remove(void);
/* The path of this user's folder, or with a name, of that entry in it. Returns path. */
const char *sample_path(const char *name, char path[PATH_MAX]);
/* The path of the file of the endpoint with this id. Returns path. */
const char *sample_file_path(uint64_t id, char path[PATH_MAX]);
