/* Observations of the pairs in a matrix, for a run that made no follow-up tests: one with ranks of
 * the first release, or its log. They have no times. */
#pragma once

#include "common/measure/matrix.h"
#include "common/measure/observation.h"

struct matrix_judgement {
    const struct matrix *matrix;
    size_t subnet, host_count;
    const bool *counted; /* by host: its pairs say something about its peers */
    double references[METRICS], limits[METRICS];
};

/* These add a sample of the subnet's pairs, as new episodes. The first is for the pairs that failed
 * or are outliers, and the second for those whose links broke. */
void observations_of_failed_pairs(struct observations *list,
                                  const struct matrix_judgement *judgement);
void observations_of_broken_pairs(struct observations *list,
                                  const struct matrix_judgement *judgement);
