/* What --datagram and --multicast add to a target: its route, and the direction of its loss. */
#pragma once

#include "common/fabric/addresses.h"
#include "common/output/finding.h"
#include "ping/options.h"
#include "ping/target.h"

/* It is read once for a group, whose targets all have one source. */
struct datagram_source {
    struct urds_path path; /* its transport is verbs, or 0 if the address has no RDMA port */
    char port_name[PORT_NAME_TEXT];
};

void datagram_source_read(struct datagram_source *source, const struct urds_addr *address);
/* Chooses between UD and UDP, and sets the target's route and path. Returns false if it has failed
 * the target. */
bool datagram_setup_path(struct ping_target *target, const struct ping_options *options,
                         const struct datagram_source *source);
/* Opens an endpoint that only probes. Returns NULL if it has failed all the targets. */
struct datagram_endpoint *datagram_setup_endpoint(struct ping_target **targets, size_t count);

/* The part of a target's lost probes whose direction is known. */
struct datagram_loss datagram_loss_of(const struct ping_target *target);
/* DIRECTION_SEND or DIRECTION_RECEIVE, as seen from this host, if nearly all of the loss is in that
 * direction. */
enum direction datagram_lossy_direction(const struct ping_target *target);
