/* The matrix of a soak has only its latest figures, and outliers are relative. So neither shows a
 * slump: a stretch of rounds in which no port at all reached --min-bandwidth. */
#pragma once

#include "common/output/finding.h"
#include "stress/diagnosis/diagnosis.h"

struct slump {
    size_t rounds;
    double first_s, last_s;
    double best;              /* of any port, in bytes a second */
    uint16_t common_hosts[2]; /* those that were in every test, and so may be the whole cause */
    size_t common_count;
};

/* Of one subnet. All zeros is none. */
struct slumps {
    struct slump current, longest;
};

struct cluster_state;

/* Call with the results of each round, while the command is still that round's. */
void slump_add_round(struct cluster_state *cluster, const struct pair_test *tests, size_t count);
/* Adds a finding for each subnet's longest slump. Call it once the other findings are known. */
void slump_judge(struct cluster_state *cluster);
