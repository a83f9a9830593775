/* Datagram probes beside a round's load. They measure loss where no counter does, and where the
 * counters miss it. A process of its own sends and answers them, because a rank forks its tasks and
 * so must not open an RDMA device itself.
 *
 * They are extra evidence: if they cannot be sent or get no answer, the round goes on without. */
#pragma once

#include <sys/types.h>

#include "stress/cluster/round.h"
#include "stress/plan/plan.h"

/* Of the probes to one peer whose fate is known. */
struct loss_figures {
    uint64_t probes, lost; /* lost on the way to the peer */
};

/* All zeros while there is no process. */
struct loss_probes {
    pid_t pid;
    struct loss_shared *shared;
};

void loss_probes_start(struct loss_probes *probes, const struct cluster_state *cluster,
                       size_t subnet, const struct plan *plan, const struct round_peer *peers,
                       size_t count);
/* The process answers from its start, and sends only while it is told to. */
void loss_probes_set_sending(struct loss_probes *probes, bool sending);
/* What has been learnt of a peer since the last call. */
struct loss_figures loss_probes_take(struct loss_probes *probes, size_t peer);
/* The first only tells the process to end, and the second waits for it. */
void loss_probes_end(struct loss_probes *probes);
void loss_probes_stop(struct loss_probes *probes);
