/* The findings of one log. Those of a cluster's leader go through the same blame as the live run.
 */
#pragma once

#include "common/output/finding.h"
#include "common/topology/placement.h"
#include "stress/logreport/record.h"

/* Adds the findings that the summary lists, and any others that blame finds in its observations.
 * A summary of the first release has neither, so there blame works from its pairs. */
void logged_findings_add(struct findings *findings, const struct record *record,
                         const struct placement *placement);
