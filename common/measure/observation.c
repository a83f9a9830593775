#include "common/measure/observation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/measure/components.h"
#include "common/output/json_read.h"
#include "common/output/jsonl.h"

/* A sample keeps a bad observation while one of its hosts has fewer than FEW_BAD kept already, and
 * neither has MANY_BAD. */
#define FEW_BAD 4U
#define MANY_BAD 64U

static const char *const measure_names[MEASURES] = {
    "contact", "large_messages", "loss", "bandwidth", "latency", "request_time", "breaks"};
static const char *const outcome_names[] = {"good", "bad", "recovery"};

static bool make_room(struct observations *list)
{
    struct observation *grown = array_grow(list->of, list->count, OBSERVATIONS_MAX, sizeof(*grown));
    if (grown)
        list->of = grown;
    return grown != NULL;
}

bool observations_put(struct observations *list, size_t index, const struct observation *seen)
{
    char safe[OBSERVATION_CAUSE_TEXT];
    if (index > list->count || (index == list->count && !make_room(list))) {
        list->overflowed |= seen->outcome == OBSERVED_BAD;
        return false;
    }
    struct observation copy = *seen;
    copy.revision = ++list->revision;
    copy.cause = seen->cause && seen->cause[0]
                     ? strdup(text_safe(safe, sizeof(safe), seen->cause, sizeof(safe)))
                     : NULL;
    if (index == list->count)
        list->count++;
    else
        free((void *)list->of[index].cause);
    list->of[index] = copy;
    return true;
}

bool observations_add(struct observations *list, const struct observation *seen)
{
    return observations_put(list, list->count, seen);
}

void observations_free(struct observations *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((void *)list->of[i].cause);
    free(list->of);
    *list = (struct observations){0};
}

uint32_t observations_next_episode(const struct observations *list)
{
    uint32_t last = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->of[i].episode > last)
            last = list->of[i].episode;
    return last + 1;
}

struct host_sample {
    uint32_t bad, good, kept_bad, kept_good;
};

struct sampling {
    struct observations *list;
    const struct observation_source *source;
    struct host_sample *hosts;
    uint32_t *components;
    bool any_bad, any_good;
    bool needs_components; /* some bad pair has two ends that are both good with others */
};

typedef void sampling_pass(struct sampling *sampling, const struct observation *seen,
                           struct host_sample *from, struct host_sample *to);

static void run_pass(struct sampling *sampling, sampling_pass *pass)
{
    const struct observation_source *source = sampling->source;
    struct observation seen;
    for (size_t i = 0; i < source->count; i++)
        if (source->get(source->context, i, &seen))
            pass(sampling, &seen, &sampling->hosts[seen.from], &sampling->hosts[seen.to]);
}

static void count_outcomes(struct sampling *sampling, const struct observation *seen,
                           struct host_sample *from, struct host_sample *to)
{
    bool bad = seen->outcome == OBSERVED_BAD;
    sampling->any_bad |= bad;
    ++*(bad ? &from->bad : &from->good);
    ++*(bad ? &to->bad : &to->good);
}

/* A host that is good with nobody is a suspect, so its first bad observation is always kept. */
static void keep_bad(struct sampling *sampling, const struct observation *seen,
                     struct host_sample *from, struct host_sample *to)
{
    bool first_of_suspect = (!from->good && !from->kept_bad) || (!to->good && !to->kept_bad);
    bool wanted = (from->kept_bad < FEW_BAD || to->kept_bad < FEW_BAD) &&
                  from->kept_bad < MANY_BAD && to->kept_bad < MANY_BAD;
    if (seen->outcome != OBSERVED_BAD || !(first_of_suspect || wanted))
        return;
    from->kept_bad++;
    to->kept_bad++;
    sampling->needs_components |= from->good && to->good;
    observations_add(sampling->list, seen);
}

/* The sample must agree with the whole on whether most of a host's pairs are bad. */
static bool needs_good(const struct host_sample *host)
{
    return host->kept_bad && host->kept_good < (host->good >= host->bad ? 2 * host->kept_bad : 1);
}

static void keep_good(struct sampling *sampling, const struct observation *seen,
                      struct host_sample *from, struct host_sample *to)
{
    if (seen->outcome == OBSERVED_BAD)
        return;
    bool joins = components_join(sampling->components, seen->from, seen->to);
    if (sampling->any_good && !needs_good(from) && !needs_good(to) &&
        !(joins && sampling->needs_components))
        return;
    from->kept_good++;
    to->kept_good++;
    sampling->any_good = true;
    observations_add(sampling->list, seen);
}

void observations_add_sample(struct observations *list, const struct observation_source *source)
{
    struct sampling sampling = {.list = list,
                                .source = source,
                                .hosts = calloc(source->host_count, sizeof(struct host_sample)),
                                .components = calloc(source->host_count, sizeof(uint32_t))};
    if (sampling.hosts && sampling.components)
        run_pass(&sampling, count_outcomes);
    else
        list->overflowed = true;
    if (sampling.any_bad) {
        components_init(sampling.components, source->host_count);
        run_pass(&sampling, keep_bad);
        run_pass(&sampling, keep_good);
    }
    free(sampling.hosts);
    free(sampling.components);
}

static void add_if_known(struct json_object *object, const char *key, double value)
{
    if (value > 0)
        jsonl_add_double(object, key, value);
}

struct json_object *observation_to_json(const struct observation *seen)
{
    struct json_object *object = json_object_new_object();
    jsonl_add_uint(object, "episode", seen->episode);
    jsonl_add_uint(object, "subnet_index", seen->subnet);
    jsonl_add_uint(object, "from_rank", seen->from);
    jsonl_add_uint(object, "to_rank", seen->to);
    jsonl_add_string(object, "measure", measure_names[seen->measure]);
    jsonl_add_string(object, "outcome", outcome_names[seen->outcome]);
    add_if_known(object, "value", seen->value);
    add_if_known(object, "reference", seen->reference);
    add_if_known(object, "limit", seen->limit);
    add_if_known(object, "first_s", seen->first_s);
    add_if_known(object, "last_s", seen->last_s);
    if (seen->alone)
        jsonl_add_bool(object, "alone", true);
    if (seen->directed)
        jsonl_add_bool(object, "directed", true);
    if (seen->cause)
        jsonl_add_string(object, "cause", seen->cause);
    return object;
}

/* Each of these two returns count for a value that is not valid. */
static uint32_t read_word(struct json_object *object, const char *key, const char *const *names,
                          uint32_t count)
{
    uint32_t i = 0;
    while (i < count && !string_is(object, key, names[i]))
        i++;
    return i;
}

static uint32_t read_index(struct json_object *object, const char *key, size_t count)
{
    return (uint32_t)fmin(number_at(object, key), (double)count);
}

bool observation_from_json(struct observation *seen, struct json_object *object, size_t host_count,
                           size_t subnet_count)
{
    *seen = (struct observation){
        .episode = read_index(object, "episode", INT32_MAX),
        .subnet = read_index(object, "subnet_index", subnet_count),
        .from = read_index(object, "from_rank", host_count),
        .to = read_index(object, "to_rank", host_count),
        .measure = (enum measure)read_word(object, "measure", measure_names, MEASURES),
        .outcome =
            (enum observed)read_word(object, "outcome", outcome_names, OBSERVED_RECOVERY + 1),
        .alone = flag_at(object, "alone"),
        .directed = flag_at(object, "directed"),
        .value = (float)fmax(number_at(object, "value"), 0),
        .reference = (float)fmax(number_at(object, "reference"), 0),
        .limit = (float)fmax(number_at(object, "limit"), 0),
        .first_s = fmax(seconds_at(object, "first_s"), 0),
        .last_s = fmax(seconds_at(object, "last_s"), 0),
        .cause = string_at(object, "cause"),
    };
    return seen->episode < INT32_MAX && seen->subnet < subnet_count && seen->from < host_count &&
           seen->to < host_count && seen->from != seen->to && seen->measure < MEASURES &&
           seen->outcome <= OBSERVED_RECOVERY;
}
