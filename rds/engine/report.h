/* The engine's statistics, for the program and for rds-info. */
#pragma once

#include "rds/engine/engine.h"

void report_counters(const struct engine *engine, uint64_t values[URDS_COUNTERS]);
/* Brings peer->packets up to date, if the link is up. This may make a system call. */
void report_count_packets(struct peer *peer);
/* For urds_link. The packet counts are read afresh. */
void report_link(struct peer *peer, struct urds_link_info *info);
/* Adds the traffic of a peer that is about to be freed to the endpoint's totals. */
void report_peer_gone(struct peer *peer);

void publish_peer(struct peer *peer);
void publish_endpoint(struct engine *engine);
