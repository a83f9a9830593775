#include "common/measure/matrix_observations.h"

#include <math.h>

struct matrix_source {
    const struct matrix_judgement *judgement;
    enum measure measure;
    uint32_t episode;
};

/* The limit may have moved since the pair was confirmed, and is then left out. */
static void observe_figure(const struct matrix_judgement *judgement, const struct matrix_pair *pair,
                           enum metric metric, struct observation *seen)
{
    double limit = judgement->limits[metric];
    seen->value = pair->of[metric];
    seen->outcome = pair->outliers >> metric & 1 ? OBSERVED_BAD : OBSERVED_GOOD;
    if (metric == METRIC_RTT ? seen->value > limit : seen->value < limit) {
        seen->limit = (float)limit;
        seen->reference = (float)fmax(judgement->references[metric], 0);
    }
}

/* A pair is good only if both directions are. */
static bool get_pair(const void *context, size_t index, struct observation *seen)
{
    const struct matrix_source *source = context;
    const struct matrix_judgement *judgement = source->judgement;
    const struct matrix_pair *pair = &judgement->matrix->pairs[index];
    if (pair->subnet != judgement->subnet || pair->from == pair->to ||
        !judgement->counted[pair->from] || !judgement->counted[pair->to] ||
        (!pair->tests && !pair->error && !pair->breaks))
        return false;
    const struct matrix_pair *back =
        matrix_find(judgement->matrix, pair->subnet, pair->to, pair->from) ?: pair;
    enum metric metric = source->measure == MEASURE_BANDWIDTH ? METRIC_BANDWIDTH : METRIC_RTT;
    *seen = (struct observation){.episode = source->episode,
                                 .subnet = pair->subnet,
                                 .from = pair->from,
                                 .to = pair->to,
                                 .measure = source->measure};
    if (source->measure == MEASURE_CONTACT) {
        seen->outcome = pair->error ? OBSERVED_BAD : OBSERVED_GOOD;
        seen->cause = pair->error;
        return pair->error || !back->error;
    }
    if (source->measure == MEASURE_BREAKS) {
        seen->outcome = pair->breaks ? OBSERVED_BAD : OBSERVED_GOOD;
        seen->value = (float)pair->breaks;
        return pair->breaks || !back->breaks;
    }
    observe_figure(judgement, pair, metric, seen);
    return !pair->error && !isnan(seen->value) &&
           (seen->outcome == OBSERVED_BAD || !(back->outliers >> metric & 1));
}

static void add_episode(struct observations *list, const struct matrix_judgement *judgement,
                        enum measure measure)
{
    struct matrix_source source = {judgement, measure, observations_next_episode(list)};
    observations_add_sample(list, &(struct observation_source){get_pair, &source,
                                                               judgement->matrix->count,
                                                               judgement->host_count});
}

static bool any_pair(const struct matrix *matrix, bool broken)
{
    for (const struct matrix_pair *pair = matrix->pairs;
         pair && pair < matrix->pairs + matrix->count; pair++)
        if (broken ? pair->breaks > 0 : pair->error || pair->outliers)
            return true;
    return false;
}

void observations_of_failed_pairs(struct observations *list,
                                  const struct matrix_judgement *judgement)
{
    if (!any_pair(judgement->matrix, false))
        return;
    add_episode(list, judgement, MEASURE_CONTACT);
    add_episode(list, judgement, MEASURE_BANDWIDTH);
    add_episode(list, judgement, MEASURE_LATENCY);
}

void observations_of_broken_pairs(struct observations *list,
                                  const struct matrix_judgement *judgement)
{
    if (any_pair(judgement->matrix, true))
        add_episode(list, judgement, MEASURE_BREAKS);
}
