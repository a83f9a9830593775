/* --paths in rds-stress: one child process answers the peers' datagrams, and another surveys the
 * paths to them. They are processes because this one must stay free of RDMA resources to fork its
 * tasks, and must go on serving its control connections. */
#pragma once

#include <sys/types.h>

#include "common/paths/survey.h"

/* On each subnet. There are fewer if their flows would be more than FLOWS_MAX_A_PAIR. */
#define PATH_SURVEY_MAX_PEERS 8U
#define PATH_SURVEY_ACTIVITY "probing and tracing the paths"

/* This host's part on one subnet. The addresses have the ports on which the hosts answer. */
struct survey_subnet {
    struct urds_addr local;
    enum urds_transport transport;                   /* of the run */
    struct survey_peer peers[PATH_SURVEY_MAX_PEERS]; /* with their destination and numbers */
    size_t count;
};

/* All zeros has no processes. */
struct path_survey {
    pid_t responder, prober;
    struct survey_results *results; /* shared with them */
    size_t room;
    int64_t deadline_ns;
};

/* Starts to answer on each subnet, and goes on until path_survey_stop. */
void path_survey_answer(struct path_survey *survey, const struct survey_subnet *subnets,
                        size_t count, struct verdict *why);
/* Starts to probe. The peers must be answering already. */
void path_survey_begin(struct path_survey *survey, const struct survey_subnet *subnets,
                       size_t count, unsigned flows, uint8_t tos, struct loss_limit limit,
                       struct verdict *why);
/* Whether this host answers yet, or has failed to. */
bool path_survey_is_answering(struct path_survey *survey, struct verdict *why);
/* Whether the survey that was begun is over. The first time that it is, it adds the flows to the
 * list, or a reason. */
bool path_survey_collect(struct path_survey *survey, struct flows *flows, struct verdict *why);
void path_survey_stop(struct path_survey *survey);
